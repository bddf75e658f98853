//! Finding the loader, its drivers and their GPUs.

use std::sync::Arc;

use super::clock::Clock;
use super::device::LevelZeroDevice;
use super::status::{ask, ask_list};
use super::sys::{Core, Drivers, ListWait, Replay};
use super::types::*;
use crate::library::Library;
use crate::table::text;
use crate::{Adapter, DeviceKind, Discovery, Error, ErrorKind, Properties, Result};

#[cfg(windows)]
const LOADER_NAMES: &[&str] = &["ze_loader.dll"];
#[cfg(not(windows))]
const LOADER_NAMES: &[&str] = &["libze_loader.so.1", "libze_loader.so"];

const INTEL: u32 = 0x8086;
const REPLAY_EXTENSION: &str = "ZE_experimental_immediate_command_list_append";

/// Intel's driver gives its version as this plus its build number, whatever its release.
const INTEL_BUILD_BASE: u32 = 0x0103_0000;

/// Intel's driver had in-order lists long before it reported their API version, which it did in
/// 2025. This build, of release 24.35, is the oldest that they are tested on.
const INTEL_IN_ORDER_BUILD: u32 = 30_872;

/// The loader's functions.
pub(super) struct Loader {
    pub core: Core,
    pub list_wait: Option<ListWait>,
    pub replay: Option<Replay>,
}

/// A device, and what the backend needs to know of it.
pub(super) struct Gpu {
    pub loader: Arc<Loader>,
    pub driver: ze_driver_handle_t,
    pub handle: ze_device_handle_t,
    pub properties: Properties,
    /// The PCI id, if the device is Intel's.
    pub intel_id: Option<u32>,
    /// The ordinal of the queue group that runs kernels.
    pub engines: u32,
    pub max_groups: [u32; 3],
    pub clock: Clock,
    /// Whether lists can be in order of themselves. Otherwise a barrier follows each command.
    pub in_order_lists: bool,
    /// Whether an immediate list can run a recorded one.
    pub replays: bool,
    /// Changes with whatever makes a native binary unusable.
    pub binary_format: String,
}

struct Driver {
    handle: ze_driver_handle_t,
    api: u32,
    version: u32,
    replays: bool,
}

pub(crate) fn discover() -> Discovery {
    let (loader, drivers) = match load() {
        Ok(loaded) => loaded,
        Err(problem) => return problem.into(),
    };
    let mut found = Discovery::default();
    for (index, handle) in drivers.into_iter().enumerate() {
        let gpus = gpus(&loader, handle).unwrap_or_else(|problem| vec![Err(problem)]);
        for gpu in gpus {
            match gpu.map(Arc::new) {
                Ok(gpu) => found
                    .adapters
                    .push(Adapter::new(gpu.properties.clone(), move |workarounds| {
                        Ok(LevelZeroDevice::open(gpu.clone(), workarounds)?.into())
                    })),
                Err(Error { kind, message }) => {
                    let problem = Error::new(kind, format!("driver {index}: {message}"));
                    found.problems.push(problem);
                }
            }
        }
    }
    if found.adapters.is_empty() && found.problems.is_empty() {
        return no_device("no driver has a GPU").into();
    }
    found
}

fn load() -> Result<(Arc<Loader>, Vec<ze_driver_handle_t>)> {
    let library = Library::open("POLYQUEUE_LEVEL_ZERO_LIBRARY", LOADER_NAMES)?;
    let loader = Arc::new(Loader {
        core: Core::load(&library, 0)?,
        list_wait: ListWait::load(&library, 0).ok(),
        replay: Replay::load(&library, 0).ok(),
    });
    let drivers = drivers(&library, &loader.core)?;
    Ok((loader, drivers))
}

fn drivers(library: &Library, core: &Core) -> Result<Vec<ze_driver_handle_t>> {
    if let Ok(modern) = Drivers::load(library, 0) {
        let gpus = ze_init_driver_type_desc_t {
            flags: ZE_INIT_DRIVER_TYPE_FLAG_GPU,
            ..Default::default()
        };
        // SAFETY: `ask_list` passes room for `count` handles, and the description is a live copy.
        match ask_list(|count, drivers| unsafe { modern.init(count, drivers, &mut { gpus }) }) {
            Ok(drivers) if !drivers.is_empty() => return Ok(drivers),
            // A new loader shows a driver older than this function only in the old way.
            answer => log::debug!("zeInitDrivers found no driver ({:?})", answer.err()),
        }
    }
    // SAFETY: it takes no pointer. Asking for GPUs alone would hide other drivers from the rest of
    // the process, so no flag is set.
    let started = unsafe { core.init(0) };
    started
        .check()
        .map_err(|error| match no_device(&error.message) {
            absence if started.is_missing() => absence,
            // The driver is broken, and may well have the device that was asked for.
            breakage => Error::new(ErrorKind::Driver, breakage.message),
        })?;
    // SAFETY: `ask_list` passes room for `count` handles.
    ask_list(|count, drivers| unsafe { core.driver_get(count, drivers) })
}

/// The loader gives one code for no GPU, no driver and no permission.
fn no_device(symptom: &str) -> Error {
    let remedy = crate::device_files::permission_remedy().unwrap_or_else(|| {
        "an Intel GPU needs Intel's Level Zero driver (the package libze-intel-gpu1, or the \
         graphics driver on Windows), and in a container /dev/dri"
            .into()
    });
    Error::new(ErrorKind::NoDevice, format!("{symptom}; {remedy}"))
}

fn gpus(loader: &Arc<Loader>, handle: ze_driver_handle_t) -> Result<Vec<Result<Gpu>>> {
    let ze = &loader.core;
    // SAFETY: the handle is the loader's, and `ask` and `ask_list` pass room for each answer.
    let (api, properties, extensions, devices) = unsafe {
        (
            ask(|version| ze.driver_api_version(handle, version))?,
            ask(|properties| ze.driver_properties(handle, properties))?,
            ask_list(|count, list| ze.driver_extensions(handle, count, list))?,
            ask_list(|count, list| ze.device_get(handle, count, list))?,
        )
    };
    if api < ZE_API_VERSION_1_2 {
        let message = format!(
            "Level Zero {} is older than 1.2; update the driver",
            dotted(api)
        );
        return Err(Error::new(ErrorKind::NoDevice, message));
    }
    let driver = Driver {
        handle,
        api,
        version: properties.driverVersion,
        replays: extensions.iter().any(|e| text(&e.name) == REPLAY_EXTENSION),
    };
    Ok(devices
        .iter()
        .map(|&d| describe(loader, &driver, d))
        .collect())
}

fn describe(loader: &Arc<Loader>, driver: &Driver, handle: ze_device_handle_t) -> Result<Gpu> {
    let ze = &loader.core;
    // SAFETY: the handle is the driver's, and `ask` passes room for the answer.
    let device = ask(|properties| unsafe { ze.device_properties(handle, properties) })?;
    let name = text(&device.name);
    let unusable = |why: &str| Error::new(ErrorKind::NoDevice, format!("{name} {why}"));
    if device.r#type != ZE_DEVICE_TYPE_GPU {
        return Err(unusable("is no GPU"));
    }
    // SAFETY: as above, and `ask_list` passes room for `count` answers.
    let (compute, modules, access, groups, memories) = unsafe {
        (
            ask(|properties| ze.device_compute(handle, properties))?,
            ask(|properties| ze.device_modules(handle, properties))?,
            ask(|properties| ze.device_memory_access(handle, properties))?,
            ask_list(|count, list| ze.device_queue_groups(handle, count, list))?,
            ask_list(|count, list| ze.device_memories(handle, count, list))?,
        )
    };
    let (engines, group) = (0..)
        .zip(groups)
        .find(|(_, group)| group.flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE != 0)
        .ok_or_else(|| unusable("has no queue that runs kernels"))?;

    let is_intel = device.vendorId == INTEL;
    let version = driver.version;
    let intel_build = version.checked_sub(INTEL_BUILD_BASE).filter(|_| is_intel);
    let in_order_lists =
        driver.api >= ZE_API_VERSION_1_7 || intel_build >= Some(INTEL_IN_ORDER_BUILD);
    let clock = Clock::new(device.timerResolution, device.timestampValidBits);
    let memory: u64 = memories.iter().map(|memory| memory.totalSize).sum();
    let extent = [
        compute.maxGroupSizeX,
        compute.maxGroupSizeY,
        compute.maxGroupSizeZ,
    ];
    let properties = Properties {
        name,
        vendor: match is_intel {
            true => "Intel".into(),
            false => format!("PCI vendor {:#06x}", device.vendorId),
        },
        driver: format!(
            "Level Zero {}.{}",
            dotted(driver.api),
            intel_build.unwrap_or(version)
        ),
        kind: match device.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED {
            0 => DeviceKind::DiscreteGpu,
            _ => DeviceKind::IntegratedGpu,
        },
        memory: memory.max(device.maxMemAllocSize),
        max_allocation: device.maxMemAllocSize,
        compute_units: (device.numSlices as usize * device.numSubslicesPerSlice as usize).max(1),
        max_group_size: compute.maxTotalGroupSize as usize,
        max_group_extent: extent.map(|items| items as usize),
        local_memory: compute.maxSharedLocalMemory as usize,
        max_fill_pattern: 1 << group.maxMemoryFillPatternSize.clamp(1, 128).ilog2(),
        double: modules.flags & ZE_DEVICE_MODULE_FLAG_FP64 != 0,
        int64_base_atomics: modules.flags & ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS != 0,
        int64_extended_atomics: modules.flags & ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS != 0,
        address_bits: usize::BITS,
        profiling: clock.runs(),
        disjoint_access: true,
        kernel_signals: access.hostAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT != 0,
        // Level Zero has no command that stores a word at once, and Intel's fills and copies write
        // short runs byte by byte. A reader could see half a value, so the host does the store.
        signal_writes: false,
        inert_events: false,
        hardware_queues: group.numQueues.max(1) as usize,
    };
    let target = (
        device.vendorId,
        device.deviceId,
        modules.nativeKernelSupported,
    );
    Ok(Gpu {
        loader: loader.clone(),
        driver: driver.handle,
        handle,
        intel_id: is_intel.then_some(device.deviceId),
        engines,
        max_groups: [
            compute.maxGroupCountX,
            compute.maxGroupCountY,
            compute.maxGroupCountZ,
        ],
        clock,
        in_order_lists,
        replays: in_order_lists && driver.replays && loader.replay.is_some(),
        // Not the driver's UUID, in which Intel's driver puts the time at which it started.
        binary_format: format!("{} {target:x?}", properties.driver),
        properties,
    })
}

fn dotted(api: u32) -> String {
    format!("{}.{}", api >> 16, api & 0xffff)
}
