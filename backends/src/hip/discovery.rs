//! Listing a driver's devices.

use super::compiler::Compiler;
use super::device::HipDevice;
use super::driver::Driver;
use super::properties::{Found, describe};
use super::sys;
use super::vendor::Vendor;
use crate::{Adapter, Discovery, Error, ErrorKind, Result};

#[cfg(feature = "hip")]
pub(crate) fn discover_hip() -> Discovery {
    discover(Vendor::Amd).unwrap_or_else(Discovery::from)
}

#[cfg(feature = "cuda")]
pub(crate) fn discover_cuda() -> Discovery {
    discover(Vendor::Nvidia).unwrap_or_else(Discovery::from)
}

fn discover(vendor: Vendor) -> Result<Discovery> {
    let driver: &'static Driver = Box::leak(Box::new(Driver::load(vendor)?));
    #[cfg(all(feature = "hip", target_os = "linux", target_pointer_width = "64"))]
    if vendor == Vendor::Amd {
        super::exit::watch(driver);
    }
    let mut count = 0;
    // SAFETY: the driver writes one integer.
    let counted = unsafe { driver.api.device_count(&raw mut count) };
    if counted.value != sys::SUCCESS || count <= 0 {
        return Err(driver.no_device(Some(counted).filter(|call| call.value != sys::SUCCESS)));
    }
    // Without a compiler the GPU runs no portable program, but OpenCL may still reach it.
    let compiler =
        Compiler::load(vendor, driver.version, driver.library.path()).map_err(|why| {
            let message = format!("there is a GPU, but no run-time compiler for it: {why}");
            Error::new(ErrorKind::Driver, message)
        })?;
    let compiler: &'static Compiler = Box::leak(Box::new(compiler));

    let mut discovery = Discovery::default();
    for ordinal in 0..count {
        match describe(driver, compiler, ordinal) {
            Ok(found) => {
                let found: &'static Found = Box::leak(Box::new(found));
                let open = move |workarounds, context| {
                    Ok(HipDevice::open(found, workarounds, context)?.into())
                };
                let adapter = Adapter::new(found.properties.clone(), found.id as usize, open);
                discovery.adapters.push(adapter);
            }
            Err(why) => {
                let message = format!("GPU {ordinal}: {why}");
                discovery.problems.push(Error::new(why.kind, message));
            }
        }
    }
    Ok(discovery)
}
