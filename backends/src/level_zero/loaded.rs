//! Code that the driver has loaded.

use std::ffi::CStr;
use std::sync::Arc;

use super::context::Context;
use super::status::ask_list;
use super::types::*;
use crate::Result;
use crate::table::text;

/// A module of the driver's.
pub(super) struct Loaded {
    pub context: Arc<Context>,
    pub handle: ze_module_handle_t,
}

impl Loaded {
    pub fn new(context: &Arc<Context>, format: u32, code: &[u8], flags: &CStr) -> Result<Self> {
        let (ze, device) = (context.ze(), context.gpu.handle);
        let description = ze_module_desc_t {
            format,
            inputSize: code.len(),
            pInputModule: code.as_ptr(),
            pBuildFlags: flags.as_ptr(),
            ..Default::default()
        };
        let (mut handle, mut log) = Default::default();
        // SAFETY: the handles are alive, and the pointers are to values that outlive the call.
        let status = unsafe {
            ze.module_create(context.handle, device, &description, &mut handle, &mut log)
        };
        let mut outcome = status.check();
        if !log.0.is_null() {
            if let Err(error) = &mut outcome {
                // SAFETY: the log is alive, and `ask_list` passes room for `size` bytes.
                let bytes =
                    ask_list(|size, text: *mut u8| unsafe { ze.log_text(log, size, text.cast()) });
                let lines = format!("{error}\n{}", text(&bytes.unwrap_or_default()));
                error.message = lines.trim_end().into();
            }
            // SAFETY: the log is ours to destroy, whether or not the build worked.
            unsafe { ze.log_destroy(log) }.log();
        }
        outcome.map(|()| Self {
            context: context.clone(),
            handle,
        })
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: each of its kernels kept it alive, and so is destroyed.
        unsafe { self.context.ze().module_destroy(self.handle) }.log();
    }
}
