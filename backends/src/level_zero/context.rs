//! The driver's context, which every other object keeps alive.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::properties::Gpu;
use super::status::ask;
use super::sys::Core;
use super::types::{ze_context_desc_t, ze_context_handle_t};
use crate::foreign::unfit;
use crate::{ForeignContext, Result, Workaround, Workarounds};

/// Asking for the device's status costs a system call per engine.
const STATUS_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Context {
    pub gpu: Arc<Gpu>,
    pub handle: ze_context_handle_t,
    pub workarounds: Workarounds,
    /// When the device was last found to be alive. Once it is lost, every wait asks for itself.
    checked: Mutex<Instant>,
    foreign: Option<ForeignContext>,
}

impl Context {
    pub fn new(
        gpu: Arc<Gpu>,
        workarounds: Workarounds,
        foreign: Option<ForeignContext>,
    ) -> Result<Arc<Self>> {
        let (ze, description) = (&gpu.loader.core, ze_context_desc_t::default());
        let handle = match foreign.as_ref().map(|own| own.handle) {
            Some(0) => return Err(unfit("the context is null")),
            Some(given) => ze_context_handle_t(given as _),
            // SAFETY: the driver is initialised, and both pointers are to live values.
            None => ask(|context| unsafe { ze.context_create(gpu.driver, &description, context) })?,
        };
        Ok(Arc::new(Self {
            gpu,
            handle,
            workarounds,
            checked: Mutex::new(Instant::now()),
            foreign,
        }))
    }

    pub fn ze(&self) -> &Core {
        &self.gpu.loader.core
    }

    /// Looks for a lost device now and then, on behalf of a wait that has not ended.
    pub fn check_device(&self) -> Result<()> {
        if self.workarounds.has(Workaround::PollDeviceStatus)
            && let Some(mut checked) = self.checked.try_lock()
            && checked.elapsed() >= STATUS_INTERVAL
        {
            // SAFETY: a device's handle lives as long as its driver.
            unsafe { self.ze().device_status(self.gpu.handle) }.check_if_present()?;
            *checked = Instant::now();
        }
        Ok(())
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.foreign.is_none() {
            // SAFETY: everything made in the context kept it alive, and so is gone.
            unsafe { self.ze().context_destroy(self.handle) }.log();
        }
    }
}
