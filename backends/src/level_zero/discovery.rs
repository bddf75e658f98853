//! Finding the loader, its drivers and their GPUs.

use std::sync::Arc;

use super::device::LevelZeroDevice;
use super::properties::{Driver, Gpu, Loader, describe, dotted};
use super::status::{ask, ask_list};
use super::sys::{Core, Drivers, ListWait, Pci, Replay};
use super::types::*;
use crate::library::Library;
use crate::table::text;
use crate::{Adapter, Discovery, Error, ErrorKind, Result};

#[cfg(windows)]
const LOADER_NAMES: &[&str] = &["ze_loader.dll"];
#[cfg(not(windows))]
const LOADER_NAMES: &[&str] = &["libze_loader.so.1", "libze_loader.so"];

const REPLAY_EXTENSION: &str = "ZE_experimental_immediate_command_list_append";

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
                Ok(gpu) => {
                    let (properties, handle) = (gpu.properties.clone(), gpu.handle.0 as usize);
                    let open = move |workarounds, context| {
                        Ok(LevelZeroDevice::open(gpu.clone(), workarounds, context)?.into())
                    };
                    found.adapters.push(Adapter::new(properties, handle, open));
                }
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
        pci: Pci::load(&library, 0).ok(),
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
