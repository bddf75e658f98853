//! What a backend finds.

use crate::{AnyDevice, Error, ForeignContext, Properties, Result, Workarounds};

type Opener = dyn Fn(Workarounds, Option<ForeignContext>) -> Result<AnyDevice> + Send + Sync;

/// A device that could be opened.
pub struct Adapter {
    /// Its names, limits and capabilities.
    pub properties: Properties,
    /// As `NativeHandles::device` gives it.
    pub handle: usize,
    open: Box<Opener>,
}

impl Adapter {
    pub(crate) fn new(
        properties: Properties,
        handle: usize,
        open: impl Fn(Workarounds, Option<ForeignContext>) -> Result<AnyDevice> + Send + Sync + 'static,
    ) -> Self {
        Self {
            properties,
            handle,
            open: Box::new(open),
        }
    }

    /// Opens the device. A failure at any step releases what the earlier steps made.
    pub fn open(&self, workarounds: Workarounds) -> Result<AnyDevice> {
        (self.open)(workarounds, None)
    }

    /// Opens the device on another library's context, which is never destroyed.
    ///
    /// # Safety
    /// The handle is a context of this backend, and valid for as long as its owner lives.
    pub unsafe fn adopt(
        &self,
        workarounds: Workarounds,
        context: ForeignContext,
    ) -> Result<AnyDevice> {
        (self.open)(workarounds, Some(context))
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
