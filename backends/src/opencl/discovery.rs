//! Loading OpenCL, and listing the devices of each platform.

use std::ffi::c_void;
use std::ptr::null_mut;

use opencl_sys::{self as cl, cl_int, cl_platform_id, cl_uint};

use super::device::OpenClDevice;
use super::properties::{Api, Found, Questions};
use super::status::query_text;
use super::sys::{Core, Il, Svm};
use crate::device_files::permission_remedy;
use crate::library::Library;
use crate::table::Called;
use crate::{Adapter, Discovery, Error, ErrorKind, Result};

const LIBRARIES: &[&str] = if cfg!(windows) {
    &["OpenCL.dll"]
} else if cfg!(target_os = "macos") {
    &["/System/Library/Frameworks/OpenCL.framework/OpenCL"]
} else if cfg!(target_os = "android") {
    &[
        "libOpenCL.so",
        "libGLES_mali.so",
        "libmali.so",
        "/vendor/lib64/libOpenCL.so",
        "/vendor/lib64/egl/libGLES_mali.so",
        "/system/vendor/lib64/libOpenCL.so",
        "/system/vendor/lib64/egl/libGLES_mali.so",
    ]
} else {
    &[
        "libOpenCL.so.1",
        "libOpenCL.so",
        "libmali.so.1",
        "libmali.so",
    ]
};

pub(crate) fn discover() -> Discovery {
    let (api, platforms) = match load() {
        Ok(loaded) => loaded,
        Err(problem) => return problem.into(),
    };
    let mut discovery = Discovery::default();
    for platform in platforms {
        if let Err(problem) = add_platform(api, platform, &mut discovery) {
            discovery.problems.push(problem);
        }
    }
    discovery
}

fn load() -> Result<(&'static Api, Vec<cl_platform_id>)> {
    let library = Library::open("POLYQUEUE_OPENCL_LIBRARY", LIBRARIES)?;
    let api = Box::leak(Box::new(Api {
        core: Core::load(&library, 0)?,
        svm: Svm::load(&library, 0).ok(),
        il: Il::load(&library, 0).ok(),
    }));
    // SAFETY: `list` passes room for as many ids as it says.
    let platforms =
        list(|room, ids, count| unsafe { api.core.get_platform_ids(room, ids, count) })?;
    if platforms.is_empty() {
        let what = format!("{} found no OpenCL platform", library.path());
        let remedy = "install the GPU vendor's OpenCL driver, or PoCL for the CPU";
        return Err(no_device(&what, remedy));
    }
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
                let open = move |workarounds| Ok(OpenClDevice::open(found, workarounds)?.into());
                let adapter = Adapter::new(found.properties.clone(), open);
                discovery.adapters.push(adapter);
            }
            Err(problem) => discovery.problems.push(named(problem)),
        }
    }
    Ok(())
}
