//! A loaded HIP runtime or CUDA driver, and the meaning of its statuses.

use std::ffi::{CStr, c_char};
use std::path::Path;
use std::{env, ptr};

use super::search;
use super::sys::{
    self, CudaEdges, CudaLoad, CudaOnly, Graphs, HipOnly, Interop, KernelNodes, Runtime, Status,
    StreamWrites,
};
use super::vendor::{Vendor, Version};
use crate::device_files::permission_remedy;
use crate::library::Library;
use crate::table::Called;
use crate::{Error, ErrorKind, Result};

/// The functions that only one vendor has.
pub(super) enum Own {
    Hip(HipOnly),
    Cuda(CudaOnly),
}

pub(super) struct Driver {
    pub vendor: Vendor,
    pub library: Library,
    pub version: Version,
    /// The version as the driver gives it, which on HIP includes the build.
    pub build: i32,
    pub api: Runtime,
    pub own: Own,
    pub interop: Interop,
    pub writes: Option<StreamWrites>,
    pub graphs: Option<Graphs>,
    pub kernel_nodes: Option<KernelNodes>,
    pub edges: Option<CudaEdges>,
    pub eager_load: Option<CudaLoad>,
    /// Whether submitted work may stay in the driver until its stream is queried.
    pub is_lazy: bool,
    /// Whether commands reach the hardware in the order of the calls, and not through a thread for
    /// each stream.
    pub dispatches_directly: bool,
}

/// The message for a failed call, given the name of its status or null.
///
/// # Safety
/// `name` is null, or text that ends in NUL.
pub(super) unsafe fn failure_text(called: Called<Status>, name: *const c_char) -> String {
    let Called { function, value } = called;
    if name.is_null() {
        return format!("{function} failed with status {value}");
    }
    // SAFETY: the caller vouches for the text.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    format!("{function} failed with {name} ({value})")
}

/// HIP's own setting. A spelling that HIP might read otherwise counts as off, which is always safe.
fn direct_dispatch() -> bool {
    env::var_os("AMD_DIRECT_DISPATCH").map_or(cfg!(target_os = "linux"), |value| {
        value == "1" || value == "true"
    })
}

impl Driver {
    /// Takes a reference to the runtime beneath HIP, if it has one, which is never given back.
    pub(super) fn keep_hsa_open(&self) {
        // SAFETY: `hsa_init` takes nothing, gives a status, and after HIP's own call only counts.
        unsafe {
            let open = (self.library).optional::<unsafe extern "C" fn() -> u32>("hsa_init");
            _ = open.map(|open| open());
        }
    }

    /// Loads and initialises the vendor's library.
    pub fn load(vendor: Vendor) -> Result<Self> {
        // Device addresses are passed as 64-bit words, and 32-bit arguments in their low halves.
        if !cfg!(all(target_pointer_width = "64", target_endian = "little")) {
            let message = "HIP and CUDA need a 64-bit little-endian program";
            return Err(Error::new(ErrorKind::NoDevice, message));
        }
        let (library, column) = (search::open_driver(vendor)?, vendor as usize);
        let mut driver = Self {
            vendor,
            version: Version { major: 0, minor: 0 },
            build: 0,
            api: Runtime::load(&library, column)?,
            own: match vendor {
                Vendor::Amd => Own::Hip(HipOnly::load(&library, 0)?),
                Vendor::Nvidia => Own::Cuda(CudaOnly::load(&library, 0)?),
            },
            interop: Interop::load(&library, column)?,
            writes: StreamWrites::load(&library, column).ok(),
            graphs: Graphs::load(&library, column).ok(),
            kernel_nodes: KernelNodes::load(&library, column).ok(),
            edges: CudaEdges::load(&library, 0).ok(),
            eager_load: CudaLoad::load(&library, 0).ok(),
            // CUDA is lazy only over Windows' driver model, which WSL reaches through this file.
            is_lazy: vendor == Vendor::Amd || cfg!(windows) || Path::new("/dev/dxg").exists(),
            dispatches_directly: vendor == Vendor::Nvidia || direct_dispatch(),
            library,
        };
        // SAFETY: 0 is the only valid flag.
        let started = unsafe { driver.api.init(0) };
        if started.value != sys::SUCCESS {
            return Err(driver.no_device(Some(started)));
        }
        // SAFETY: the driver writes one integer.
        let build = driver.get(|out| unsafe { driver.api.get_version(out) })?;
        let (major, minor) = match vendor {
            Vendor::Amd => (build / 10_000_000, build / 100_000 % 100),
            Vendor::Nvidia => (build / 1000, build / 10 % 100),
        };
        (driver.build, driver.version) = (build, Version { major, minor });
        // Early HIP 5 runs a module's kernel at once instead of capturing it.
        if vendor == Vendor::Amd && major < 6 {
            driver.graphs = None;
        }
        Ok(driver)
    }

    /// Why the driver shows no device, and what to do.
    pub fn no_device(&self, refusal: Option<Called<Status>>) -> Error {
        let hiding: &[&str] = match self.vendor {
            Vendor::Amd => &["HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"],
            Vendor::Nvidia => &["CUDA_VISIBLE_DEVICES"],
        };
        let hidden = hiding.iter().find(|name| env::var_os(name).is_some());
        let status = refusal.map_or(sys::NO_DEVICE, |refusal| refusal.value);
        let remedy = match (status, hidden) {
            (sys::STUB_LIBRARY, _) => "this is the toolkit's stub; install NVIDIA's driver".into(),
            (sys::DRIVER_MISMATCH, _) => "the driver was updated; restart the machine".into(),
            (sys::NO_DEVICE | sys::INVALID_DEVICE, Some(variable)) => format!("check {variable}"),
            _ => permission_remedy().unwrap_or_else(|| {
                "check that a supported GPU is present and its kernel driver is loaded".into()
            }),
        };
        let cause = refusal.map_or(String::new(), |refusal| {
            format!(": {}", self.error(refusal))
        });
        let message = format!("{} found no device{cause}; {remedy}", self.library.path());
        match status {
            sys::NO_DEVICE | sys::INVALID_DEVICE | sys::STUB_LIBRARY => {
                Error::new(ErrorKind::NoDevice, message)
            }
            // The driver is broken, and may well have the device that was asked for.
            _ => Error::new(ErrorKind::Driver, message),
        }
    }

    /// This vendor's value of a constant that differs.
    pub fn pick<T: Copy>(&self, constant: [T; 2]) -> T {
        constant[self.vendor as usize]
    }

    #[inline]
    pub fn check(&self, called: Called<Status>) -> Result<()> {
        match called.value {
            sys::SUCCESS => Ok(()),
            _ => Err(self.error(called)),
        }
    }

    /// Calls a function that writes one value.
    #[inline]
    pub fn get<T: Default>(&self, call: impl FnOnce(*mut T) -> Called<Status>) -> Result<T> {
        let mut value = T::default();
        self.check(call(&raw mut value)).map(|()| value)
    }

    #[cold]
    pub fn error(&self, called: Called<Status>) -> Error {
        let kind = match called.value {
            sys::OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            sys::NOT_SUPPORTED => ErrorKind::Unsupported,
            sys::INVALID_IMAGE
            | sys::WRONG_TARGET
            | sys::INVALID_PTX
            | sys::NEWER_PTX
            | sys::INVALID_SOURCE => ErrorKind::Build,
            // Every later call in the context fails in the same way.
            sys::DEINITIALIZED
            | sys::BAD_MEMORY
            | sys::BAD_LINK
            | sys::CONTAINED
            | sys::ILLEGAL_ADDRESS
            | sys::WATCHDOG
            | sys::CONTEXT_DESTROYED
            | sys::ASSERTION
            | sys::STACK_FAULT..=sys::LAUNCH_FAILED => ErrorKind::DeviceLost,
            _ => ErrorKind::Driver,
        };
        let mut name = ptr::null();
        // SAFETY: both functions take any status, and give a static string or null.
        let message = unsafe {
            match &self.own {
                Own::Hip(hip) => name = hip.error_name(called.value).value,
                Own::Cuda(cuda) => _ = cuda.error_name(called.value, &raw mut name),
            }
            failure_text(called, name)
        };
        Error::new(kind, message)
    }
}
