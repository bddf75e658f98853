//! What the backend needs to know of a device, asked once.

use std::ffi::CStr;

use opencl_sys::{self as cl, cl_bitfield, cl_device_id, cl_platform_id, cl_uint};
use polyqueue_frontend::{OpenClDialect, SubGroups};

use super::status::{Query, query, query_list, query_text};
use super::sys::{Core, Il, Svm};
use crate::{DeviceKind, Error, ErrorKind, Identity, Properties, Result};

/// NVIDIA's driver keeps a byte of local memory, which the alignment of what follows pads to this
/// at most.
const NVIDIA_LOCAL_RESERVE: usize = 128;

/// The library's functions. A loader exports the newer ones even for a driver that lacks them.
pub(super) struct Api {
    pub core: Core,
    pub svm: Option<Svm>,
    pub il: Option<Il>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Driver {
    IntelGpu,
    Nvidia,
    Pocl,
    Other,
}

/// A device, and what the backend needs to know of it.
pub(super) struct Found {
    pub api: &'static Api,
    pub platform: cl_platform_id,
    pub id: cl_device_id,
    pub properties: Properties,
    /// Present if the host and a running kernel can share atomics.
    pub svm: Option<&'static Svm>,
    /// Present if the device takes SPIR-V.
    pub il: Option<&'static Il>,
    /// The build option that gives a program its signals and its fences of device scope.
    pub ordering_option: &'static CStr,
    /// The build option for the newest OpenCL C that the device has.
    pub newest_language: &'static CStr,
    /// What the offset of a sub-buffer must be a multiple of, in bytes.
    pub sub_buffer_align: usize,
    /// Whether a marker behind a command completes sooner than the command's own event would.
    pub prefers_markers: bool,
    /// Whether queues that wait for each other run faster with barriers than with markers.
    pub hops_by_barriers: bool,
    /// Whether a launch takes less time with sub-buffers than with their parents.
    pub prefers_sub_buffers: bool,
    /// What its kernels are printed in.
    pub dialect: OpenClDialect,
    /// Whose driver it is, for the workarounds that others must not get.
    pub driver: Driver,
    /// Whether it gives all kernels one limit for their groups, below what they can run.
    pub understates_groups: bool,
    /// The most work-items along an axis of a grid that kernels number correctly.
    pub max_items: usize,
    /// Whether `printf` needs the callback of `cl_arm_printf`.
    pub prints_by_callback: bool,
    /// Changes with whatever makes a program's binary unusable.
    pub binary_format: String,
}

// SAFETY: platform and device ids are valid on every thread for the life of the process.
unsafe impl Sync for Found {}

/// The queries about one device.
pub(super) struct Questions {
    pub api: &'static Api,
    pub id: cl_device_id,
}

impl Questions {
    fn about(&self, name: cl_uint) -> impl Query {
        // SAFETY: the device is the driver's own, and a query passes a buffer of the stated size.
        move |room, value, size| unsafe {
            (self.api.core).get_device_info(self.id, name, room, value, size)
        }
    }

    fn number<T: Default>(&self, name: cl_uint) -> Result<T> {
        Ok(query(self.about(name))?)
    }

    fn text(&self, name: cl_uint) -> Result<String> {
        query_text(self.about(name))
    }

    /// Tells whether the device has an extension.
    fn extensions(&self) -> Result<impl Fn(&str) -> bool> {
        let list = self.text(cl::CL_DEVICE_EXTENSIONS)?;
        Ok(move |wanted: &str| list.split(' ').any(|name| name == wanted))
    }

    pub fn describe(&self, platform: cl_platform_id, platform_name: &str) -> Result<Found> {
        let name = self.text(cl::CL_DEVICE_NAME)?;
        let device_version = self.text(cl::CL_DEVICE_VERSION)?;
        let version = version(&device_version);
        let unusable = |why| Err(Error::new(ErrorKind::NoDevice, format!("{name} {why}")));
        if version < (1, 2) {
            return unusable("is older than OpenCL 1.2; update its driver");
        }
        if self.number::<cl_uint>(cl::CL_DEVICE_AVAILABLE)? == 0 {
            return unusable("is not available; another process may hold it exclusively");
        }
        if self.number::<cl_uint>(cl::CL_DEVICE_COMPILER_AVAILABLE)? == 0 {
            return unusable("has no OpenCL C compiler; install the rest of its driver");
        }

        // Some drivers refuse the question about an optional feature that they lack.
        let coherent = cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER | cl::CL_DEVICE_SVM_ATOMICS;
        let svm = self.api.svm.as_ref().filter(|_| {
            let capabilities = || self.number::<cl_bitfield>(cl::CL_DEVICE_SVM_CAPABILITIES);
            version >= (2, 0) && capabilities().is_ok_and(|bits| bits & coherent == coherent)
        });
        let il = self.api.il.as_ref().filter(|_| {
            let languages = || self.text(cl::CL_DEVICE_IL_VERSION);
            version >= (2, 1) && languages().is_ok_and(|list| list.contains("SPIR-V"))
        });
        let driver_version = self.text(cl::CL_DRIVER_VERSION)?;
        let binary_format = format!("{platform_name}; {driver_version}; {device_version}; {name}");
        let driver = format!(
            "{platform_name} {}",
            release(&driver_version, &device_version)
        );
        let align_bits: cl_uint = self.number(cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN)?;
        let is_nvidia = platform_name.starts_with("NVIDIA");
        let properties = self.properties(name, driver, svm.is_some(), is_nvidia)?;
        let driver = match platform_name.starts_with("Intel") {
            true if properties.kind != DeviceKind::Cpu => Driver::IntelGpu,
            _ if is_nvidia => Driver::Nvidia,
            _ if platform_name.starts_with("Portable") => Driver::Pocl,
            _ => Driver::Other,
        };
        // Intel's GPU driver takes a larger grid, and cuts its size to 32 bits.
        let is_narrow = properties.address_bits == 32 || driver == Driver::IntelGpu;
        let newest_language = match version {
            (1, _) => c"",
            (2, _) => c"-cl-std=CL2.0",
            _ => c"-cl-std=CL3.0",
        };
        Ok(Found {
            api: self.api,
            platform,
            id: self.id,
            properties,
            driver,
            max_items: if is_narrow {
                u32::MAX as usize
            } else {
                usize::MAX
            },
            understates_groups: is_nvidia
                || platform_name == "rusticl" && driver_version.starts_with("22."),
            prints_by_callback: self.extensions()?("cl_arm_printf"),
            binary_format,
            svm,
            il,
            ordering_option: svm.map_or(c"", |_| newest_language),
            newest_language,
            prefers_markers: is_nvidia,
            hops_by_barriers: is_nvidia,
            prefers_sub_buffers: is_nvidia,
            dialect: match is_nvidia {
                true => OpenClDialect::Nvidia,
                false => OpenClDialect::Standard,
            },
            sub_buffer_align: (align_bits as usize / 8).max(1),
        })
    }

    fn properties(
        &self,
        name: String,
        driver: String,
        kernel_signals: bool,
        is_nvidia: bool,
    ) -> Result<Properties> {
        let extents: Vec<usize> = query_list(self.about(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES))?;
        let queue_modes: cl_bitfield = self.number(cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES)?;
        let has = self.extensions()?;
        let local_memory = self.number::<u64>(cl::CL_DEVICE_LOCAL_MEM_SIZE)? as usize;
        let address_bits: cl_uint = self.number(cl::CL_DEVICE_ADDRESS_BITS)?;
        // A device with 32-bit pointers may have more memory than they reach.
        let reach = u64::MAX >> (64 - address_bits.clamp(32, usize::BITS));
        Ok(Properties {
            name,
            vendor: self.text(cl::CL_DEVICE_VENDOR)?,
            driver,
            identity: self.identity(&has),
            kind: self.kind()?,
            memory: self.number(cl::CL_DEVICE_GLOBAL_MEM_SIZE)?,
            max_allocation: reach.min(self.number(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?),
            compute_units: self.number::<cl_uint>(cl::CL_DEVICE_MAX_COMPUTE_UNITS)? as usize,
            max_group_size: self.number(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
            max_group_extent: std::array::from_fn(|axis| extents.get(axis).map_or(1, |&n| n)),
            local_memory: local_memory.saturating_sub(if is_nvidia {
                NVIDIA_LOCAL_RESERVE
            } else {
                0
            }),
            max_fill_pattern: 128,
            double: has("cl_khr_fp64"),
            sub_groups: self.sub_groups(is_nvidia)?,
            int64_base_atomics: has("cl_khr_int64_base_atomics"),
            int64_extended_atomics: has("cl_khr_int64_extended_atomics"),
            address_bits,
            profiling: queue_modes & cl::CL_QUEUE_PROFILING_ENABLE != 0,
            // OpenCL leaves it undefined when two queues use one buffer and either writes it.
            disjoint_access: false,
            kernel_signals,
            live_writes: is_nvidia,
            signal_writes: false,
            // Elsewhere they are commands' own events, which may keep those commands' buffers.
            inert_events: is_nvidia,
            batching: None,
            hardware_queues: 1,
        })
    }

    /// A device works without its identifiers, so a failure only leaves one out.
    fn identity(&self, has: impl Fn(&str) -> bool) -> Identity {
        let uuid = has("cl_khr_device_uuid").then(|| self.number(cl::CL_DEVICE_UUID_KHR));
        let pci = has("cl_khr_pci_bus_info").then(|| self.number(cl::CL_DEVICE_PCI_BUS_INFO_KHR));
        Identity::new(uuid.and_then(Result::ok), pci.and_then(Result::ok))
    }

    /// Elsewhere a kernel cannot fix their size. PoCL's is that of a row of the work-group.
    fn sub_groups(&self, is_nvidia: bool) -> Result<SubGroups> {
        let needed = [
            "cl_intel_subgroups",
            "cl_intel_required_subgroup_size",
            "cl_khr_subgroup_ballot",
        ];
        let has = self.extensions()?;
        Ok(if is_nvidia && has("cl_nv_device_attribute_query") {
            SubGroups::Warps(32)
        } else if needed.into_iter().all(has)
            && self.text(cl::CL_DEVICE_VENDOR)?.starts_with("Intel")
        {
            SubGroups::intel(query_list::<usize>(
                self.about(cl::CL_DEVICE_SUB_GROUP_SIZES_INTEL),
            )?)
        } else {
            SubGroups::Absent
        })
    }

    fn kind(&self) -> Result<DeviceKind> {
        let bits: cl_bitfield = self.number(cl::CL_DEVICE_TYPE)?;
        // A simulator claims every type, and must not be preferred to a real GPU.
        Ok(if bits & cl::CL_DEVICE_TYPE_CPU != 0 {
            DeviceKind::Cpu
        } else if bits & cl::CL_DEVICE_TYPE_GPU == 0 {
            DeviceKind::Accelerator
        } else if matches!(self.number(cl::CL_DEVICE_HOST_UNIFIED_MEMORY), Ok(1_u32)) {
            DeviceKind::IntegratedGpu
        } else {
            DeviceKind::DiscreteGpu
        })
    }
}

/// Mali's driver gives "3.0" as its own version, and its release as "OpenCL 3.0 v1.r40p0-…".
fn release<'a>(driver_version: &'a str, device_version: &'a str) -> &'a str {
    match device_version.strip_prefix("OpenCL ") {
        Some(fuller) if fuller.starts_with(&format!("{driver_version} v")) => fuller,
        _ => driver_version,
    }
}

/// Reads "OpenCL 3.0 …" as (3, 0), and anything else as (0, 0).
fn version(text: &str) -> (u32, u32) {
    let parse = || {
        let (major, minor) = text.split_whitespace().nth(1)?.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    };
    parse().unwrap_or_default()
}
