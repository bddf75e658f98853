//! What a backend finds.

use crate::{AnyDevice, Error, Properties, Result, Workarounds};

type Opener = dyn Fn(Workarounds) -> Result<AnyDevice> + Send + Sync;

/// A device that could be opened.
pub struct Adapter {
    /// Its names, limits and capabilities.
    pub properties: Properties,
    open: Box<Opener>,
}

impl Adapter {
    pub(crate) fn new(
        properties: Properties,
        open: impl Fn(Workarounds) -> Result<AnyDevice> + Send + Sync + 'static,
    ) -> Self {
        Self {
            properties,
            open: Box::new(open),
        }
    }

    /// Opens the device. A failure at any step releases what the earlier steps made.
    pub fn open(&self, workarounds: Workarounds) -> Result<AnyDevice> {
        (self.open)(workarounds)
    }
}

/// What one backend found.
#[derive(Default)]
pub struct Discovery {
    /// The devices, in the driver's order.
    pub adapters: Vec<Adapter>,
    /// Why there are none, or why a driver or device was left out.
    pub problems: Vec<Error>,
}

impl From<Error> for Discovery {
    fn from(problem: Error) -> Self {
        Self {
            adapters: Vec::new(),
            problems: vec![problem],
        }
    }
}
