//! Picks a device: the best that opens. A driver is loaded only when its turn comes.

use std::collections::HashMap;
use std::fmt::Write as _;

use polyqueue_backends::DeviceKind;

use super::Device;
use super::info::{DeviceInfo, Skipped, devices_of};
use crate::config::{Backend, Options, Selector, Settings, settings};
use crate::error::{Error, ErrorKind, Result};
use crate::sys::process;
use crate::trace::TraceFile;

const KINDS: [DeviceKind; 4] = [
    DeviceKind::DiscreteGpu,
    DeviceKind::IntegratedGpu,
    DeviceKind::Accelerator,
    DeviceKind::Cpu,
];

pub fn open(options: &Options) -> Result<Device> {
    process::check()?;
    let options = settings::with_choice_from_environment(options)?;
    let mut search = Search {
        order: order(options.backends.as_deref()),
        place: options.place,
        settings: Settings::new(&options)?,
        found: HashMap::new(),
        tried: Vec::new(),
        skipped: Vec::new(),
    };
    TraceFile::of(&search.settings)?;
    let named: Option<Device> = match &options.selector {
        Some(selector) => search.named(selector)?,
        None => None,
    };
    match named.or_else(|| search.first(|_| true)) {
        Some(device) => Ok(device),
        None if search.order.is_empty() => Err(search.failure("the list of backends is empty")),
        None => Err(search.failure("no device could be opened")),
    }
}

/// A user's order of backends comes before the kind of device; ours comes after it.
fn order(backends: Option<&[Backend]>) -> Vec<(Backend, DeviceKind)> {
    match backends {
        Some(listed) => (listed.iter())
            .flat_map(|&backend| KINDS.map(|kind| (backend, kind)))
            .collect(),
        None => (KINDS.into_iter())
            .flat_map(|kind| Backend::ALL.iter().map(move |&backend| (backend, kind)))
            .collect(),
    }
}

struct Search {
    order: Vec<(Backend, DeviceKind)>,
    place: usize,
    settings: Settings,
    found: HashMap<Backend, Vec<DeviceInfo>>,
    tried: Vec<(Backend, usize)>,
    skipped: Vec<Skipped>,
}

impl Search {
    /// Opens the best device that is `wanted` and has not been tried.
    fn first(&mut self, wanted: impl Fn(&DeviceInfo) -> bool) -> Option<Device> {
        for &(backend, kind) in &self.order {
            let load = || devices_of(backend, &mut self.skipped);
            let found = self.found.entry(backend).or_insert_with(load).iter();
            let mut equals =
                Vec::from_iter(found.filter(|info| info.kind() == kind && wanted(info)));
            let first: usize = self.place.checked_rem(equals.len()).unwrap_or(0);
            equals.rotate_left(first);
            for info in equals {
                let key = (backend, info.index());
                if self.tried.contains(&key) {
                    continue;
                }
                self.tried.push(key);
                match Device::new(info.0, self.settings.clone(), None, &mut self.skipped) {
                    Ok(device) => return Some(device),
                    Err(reason) => {
                        log::warn!("passing over a device: {reason}");
                        self.skipped.push(Skipped { backend, reason });
                    }
                }
            }
        }
        None
    }

    /// `None` if the device that was named is there, or may be, but does not work.
    fn named(&mut self, selector: &Selector) -> Result<Option<Device>> {
        let mut opened = self.first(|info| selector.index == Some(info.index()));
        if let Some(part) = selector.name.as_ref().filter(|_| self.tried.is_empty()) {
            let part = part.to_lowercase();
            opened = self.first(|info| info.name().to_lowercase().contains(&part));
        }
        // A driver that failed while listing its devices may be hiding the one that was meant.
        let mut kinds = self.skipped.iter().map(|skipped| skipped.reason.kind());
        let is_broken = |kind| !matches!(kind, ErrorKind::NoDevice | ErrorKind::Unsupported);
        if !self.tried.is_empty() || kinds.any(is_broken) {
            return Ok(opened);
        }
        Err(self.failure(&match (selector.index, &selector.name) {
            (_, Some(name)) => format!("no device matches {name:?}"),
            (index, None) => format!("no device has the index {}", index.unwrap_or(0)),
        }))
    }

    fn failure(&self, headline: &str) -> Error {
        let mut message = headline.to_owned();
        let found = Backend::ALL.iter().filter_map(|b| self.found.get(b));
        for info in found.flatten() {
            _ = write!(message, "\n  found {info}");
        }
        for skipped in &self.skipped {
            _ = write!(message, "\n  skipped {skipped}");
        }
        message += "\nPOLYQUEUE_BACKEND and POLYQUEUE_DEVICE override the program's choice";
        Error::new(ErrorKind::NoDevice, message)
    }
}
