//! Finding devices, once per process.

use std::sync::OnceLock;

use crate::{AnyDevice, Api, Error, ErrorKind, Properties, Result, Workarounds};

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

/// The devices of one backend. The first call loads its driver, and every caller gets that answer.
pub fn discover(api: Api) -> &'static Discovery {
    static FOUND: [OnceLock<Discovery>; 5] = [const { OnceLock::new() }; 5];
    FOUND[api as usize].get_or_init(|| match api {
        #[cfg(feature = "hip")]
        Api::Hip => crate::hip::discover_hip(),
        #[cfg(feature = "cuda")]
        Api::Cuda => crate::hip::discover_cuda(),
        #[cfg(feature = "level-zero")]
        Api::LevelZero => crate::level_zero::discover(),
        #[cfg(feature = "opencl")]
        Api::OpenCl => crate::opencl::discover(),
        #[cfg(feature = "host")]
        Api::Host => crate::host::discover(),
        #[allow(unreachable_patterns, reason = "reached when a feature is off")]
        _ => Error::new(
            ErrorKind::NoDevice,
            "this program was built without the backend's cargo feature",
        )
        .into(),
    })
}
