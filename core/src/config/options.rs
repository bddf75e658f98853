//! What a program asks of a device.

use std::time::Duration;

use super::backend::Backend;
use super::limits;

/// What the program asks for. A `POLYQUEUE_*` variable that is set wins over it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) backends: Option<Vec<Backend>>,
    pub(crate) selector: Option<Selector>,
    pub(crate) place: usize,
    pub(crate) timeout: Option<Duration>,
    pub(crate) force_blocking: bool,
}

/// A device that is named in advance. The index is tried first.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Selector {
    pub index: Option<usize>,
    pub name: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            backends: None,
            selector: None,
            place: 0,
            timeout: Some(limits::DEFAULT_TIMEOUT),
            force_blocking: false,
        }
    }
}

impl Options {
    /// The best device of any backend, with a time-out of 60 s.
    pub fn new() -> Self {
        Self::default()
    }

    /// The backends allowed, in order. One left out is never used, the host too.
    pub fn backends(mut self, in_order: &[Backend]) -> Self {
        self.backends = Some(in_order.to_vec());
        self
    }

    /// Asks for the device with this index within its backend, in place of any name.
    pub fn device_index(mut self, index: usize) -> Self {
        let (index, name) = (Some(index), None);
        self.selector = Some(Selector { index, name });
        self
    }

    /// Asks for a device whose name contains `part`, in any letter case, in place of any index.
    pub fn device_name(mut self, part: &str) -> Self {
        let (index, name) = (None, Some(part.trim().to_owned()));
        self.selector = Some(Selector { index, name });
        self
    }

    /// Among equally good devices, those of one backend and kind, prefers the one at this place, and
    /// counts round if there are fewer. Processes that give different places spread over the devices.
    pub fn device_place(mut self, place: usize) -> Self {
        self.place = place;
        self
    }

    /// How long a wait may see no progress. `None` waits for ever.
    pub fn timeout(mut self, limit: Option<Duration>) -> Self {
        self.timeout = limit;
        self
    }

    /// Makes every enqueue wait for its command, so that a fault is reported by the call that caused it.
    pub fn force_blocking(mut self, on: bool) -> Self {
        self.force_blocking = on;
        self
    }
}
