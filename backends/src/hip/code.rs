//! Compiled code that the driver has loaded.

use std::ffi::{CStr, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::context::{Context, Object};
use super::driver::Own;
use super::sys::{self, Handle};
use crate::table::text;
use crate::{ErrorKind, Result};

/// A `hipModule_t` or `CUmodule`.
pub(super) struct Loaded {
    module: Object,
    /// HIP goes on reading the image after it has loaded it.
    pub image: Vec<u8>,
}

impl Loaded {
    pub fn new(context: &Arc<Context>, image: Vec<u8>) -> Result<Self> {
        let mut log = [0_u8; 4096];
        let mut options = [sys::CUDA_ERROR_LOG, sys::CUDA_ERROR_LOG_SIZE];
        let mut values: [*mut c_void; 2] =
            [log.as_mut_ptr().cast(), without_provenance_mut(log.len())];
        let code = image.as_ptr().cast();
        // SAFETY: the image outlives the module, the log has the stated size, and `module_unload`
        // frees what either call made.
        let module = unsafe {
            Object::new(
                context,
                |api, out| match &context.driver.own {
                    Own::Hip(_) => api.module_load(out, code),
                    Own::Cuda(cuda) => {
                        cuda.module_load(out, code, 2, options.as_mut_ptr(), values.as_mut_ptr())
                    }
                },
                |driver, module| driver.api.module_unload(module),
            )
        };
        let module = module.map_err(|mut error| {
            if error.kind == ErrorKind::Build {
                error.message = format!("{error}\n{}", text(&log)).trim_end().into();
            }
            error
        })?;
        // PTX and machine code both name the function.
        if image.windows(7).any(|name| name == b"vprintf") {
            context.prints.store(true, Relaxed);
        }
        Ok(Self { module, image })
    }

    pub fn context(&self) -> &Context {
        &self.module.context
    }

    /// Lets a function's launches have this much dynamic shared memory. CUDA's default is 48 KiB in all.
    ///
    /// # Safety
    /// The function is of this module.
    pub unsafe fn allow_local_memory(&self, function: Handle, bytes: usize) -> Result<()> {
        let context: &Context = self.context();
        let Own::Cuda(cuda) = &context.driver.own else {
            return Ok(());
        };
        let (which, _bound) = (sys::CUDA_MOST_DYNAMIC_LOCAL_MEMORY, context.bind()?);
        // SAFETY: the function is alive, and its context is bound.
        (context.driver).check(unsafe { cuda.set_function_attribute(function, which, bytes as _) })
    }

    /// The function of this symbol, with its code on the device.
    pub fn function(&self, symbol: &CStr) -> Result<Option<Handle>> {
        let Object { raw, context, .. } = &self.module;
        let (driver, _bound) = (context.driver, context.bind()?);
        let mut function = null_mut();
        // SAFETY: the module is alive, and the driver writes one handle.
        let found =
            unsafe { (driver.api).module_function(&raw mut function, *raw, symbol.as_ptr()) };
        if found.value == sys::NOT_FOUND {
            return Ok(None);
        }
        driver.check(found)?;
        if let Some(eager) = &driver.eager_load {
            // SAFETY: the function is of this module.
            driver.check(unsafe { eager.load_function(function) })?;
        }
        Ok(Some(function))
    }
}
