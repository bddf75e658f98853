//! Listing the platforms of the installed libraries, and their devices.

use std::ffi::c_void;
use std::ptr::null_mut;

use opencl_sys::{self as cl, cl_int, cl_platform_id, cl_uint};

use super::device::OpenClDevice;
use super::libraries::libraries;
use super::properties::{Api, Found, Questions};
use super::status::query_text;
use super::sys::{Core, Il, Svm};
use crate::device_files::permission_remedy;
use crate::library::Library;
use crate::table::Called;
use crate::{Adapter, DeviceKind, Discovery, Error, ErrorKind, Result};

/// An ICD loader's own, by which a user chooses among drivers.
const LOADER_VARIABLES: [&str; 2] = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"];

/// Tries one library after another until there is a GPU, since Mali's driver is often installed
/// beside an ICD loader that does not know of it.
pub(crate) fn discover() -> Discovery {
    let is_choosy = (LOADER_VARIABLES.iter()).any(|name| std::env::var_os(name).is_some());
    let suffices = |adapter: &Adapter| is_choosy || adapter.properties.kind != DeviceKind::Cpu;
    let mut discovery = Discovery::default();
    let (mut known, mut empty): (Vec<cl_platform_id>, Vec<String>) = Default::default();
    for library in libraries() {
        match library.and_then(|library| Ok((load(&library)?, library))) {
            Err(problem) => discovery.problems.push(problem),
            Ok(((_, platforms), library)) if platforms.is_empty() => {
                empty.push(library.path().into());
            }
            Ok(((api, mut platforms), _)) => {
                // Two names may lead to one driver.
                platforms.retain(|platform| !known.contains(platform));
                for &platform in &platforms {
                    let added = add_platform(api, platform, &mut discovery);
                    discovery.problems.extend(added.err());
                }
                known.extend(platforms);
            }
        }
        if discovery.adapters.iter().any(suffices) {
            break;
        }
    }
    if known.is_empty() && !empty.is_empty() {
        let what = format!("{} found no OpenCL platform", empty.join(", "));
        let remedy = "install the GPU vendor's OpenCL driver, or PoCL for the CPU";
        discovery.problems.insert(0, no_device(&what, remedy));
    }
    discovery
}

fn load(library: &Library) -> Result<(&'static Api, Vec<cl_platform_id>)> {
    let api = Box::leak(Box::new(Api {
        core: Core::load(library, 0)?,
        svm: Svm::load(library, 0).ok(),
        il: Il::load(library, 0).ok(),
    }));
    // SAFETY: `list` passes room for as many ids as it says.
    let platforms =
        list(|room, ids, count| unsafe { api.core.get_platform_ids(room, ids, count) })?;
    Ok((api, platforms))
}

fn no_device(what: &str, usual_remedy: &str) -> Error {
    let remedy = permission_remedy().unwrap_or_else(|| usual_remedy.into());
    Error::new(ErrorKind::NoDevice, format!("{what}; {remedy}"))
}

/// Asks for the number of platforms or devices, and then for their ids.
fn list(
    ask: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> Called<cl_int>,
) -> Result<Vec<*mut c_void>> {
    let mut count = 0;
    let counted = ask(0, null_mut(), &raw mut count);
    if let cl::CL_PLATFORM_NOT_FOUND_KHR | cl::CL_DEVICE_NOT_FOUND = counted.value {
        return Ok(Vec::new());
    }
    counted.check()?;
    let mut ids = vec![null_mut(); count as usize];
    if count > 0 {
        ask(count, ids.as_mut_ptr(), null_mut()).check()?;
    }
    Ok(ids)
}

fn add_platform(
    api: &'static Api,
    platform: cl_platform_id,
    discovery: &mut Discovery,
) -> Result<()> {
    // SAFETY: the platform is the driver's own, and the query passes a buffer of the stated size.
    let name = query_text(|room, value, size| unsafe {
        (api.core).get_platform_info(platform, cl::CL_PLATFORM_NAME, room, value, size)
    })?;
    let named = |error: Error| Error::new(error.kind, format!("platform {name}: {error}"));
    // SAFETY: `list` passes room for as many ids as it says.
    let devices = list(|room, ids, count| unsafe {
        (api.core).get_device_ids(platform, cl::CL_DEVICE_TYPE_ALL, room, ids, count)
    })
    .map_err(named)?;
    if devices.is_empty() {
        let remedy = match name.as_str() {
            "rusticl" => "name a Mesa driver in RUSTICL_ENABLE",
            _ => "check that its GPU is present and its kernel driver is loaded",
        };
        return Err(no_device(&format!("platform {name} has no device"), remedy));
    }
    for id in devices {
        match (Questions { api, id }).describe(platform, &name) {
            Ok(found) => {
                let found: &'static Found = Box::leak(Box::new(found));
                let open = move |workarounds, context| {
                    Ok(OpenClDevice::open(found, workarounds, context)?.into())
                };
                let adapter = Adapter::new(found.properties.clone(), id as usize, open);
                discovery.adapters.push(adapter);
            }
            Err(problem) => discovery.problems.push(named(problem)),
        }
    }
    Ok(())
}
