//! Code that the driver has loaded.

use std::ffi::CStr;
use std::sync::Arc;

use super::context::Context;
use super::status::ask_list;
use super::types::*;
use crate::table::text;
use crate::{Error, ErrorKind, Result, intel};

/// A module of the driver's.
pub(super) struct Loaded {
    pub context: Arc<Context>,
    pub handle: ze_module_handle_t,
}

/// Why the driver made no module.
pub(super) enum Refusal {
    /// It does not take this kind of code.
    NoFormat(Error),
    /// The build failed without a word.
    NoLog(Error),
    Other(Error),
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let (Refusal::NoFormat(error) | Refusal::NoLog(error) | Refusal::Other(error)) = refusal;
        error
    }
}

impl Loaded {
    pub fn new(
        context: &Arc<Context>,
        format: u32,
        code: &[u8],
        flags: &CStr,
    ) -> Result<Self, Refusal> {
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
        let mut lines = String::new();
        if !log.0.is_null() {
            if status.code() != ZE_RESULT_SUCCESS {
                // SAFETY: the log is alive, and `ask_list` passes room for `size` bytes.
                let bytes =
                    ask_list(|size, text: *mut u8| unsafe { ze.log_text(log, size, text.cast()) });
                lines = text(&bytes.unwrap_or_default());
            }
            // SAFETY: the log is ours to destroy, whether or not the build worked.
            unsafe { ze.log_destroy(log) }.log();
        }
        let Err(mut error) = status.check() else {
            let context = context.clone();
            return Ok(Self { context, handle });
        };
        error.message = format!("{error}\n{lines}").trim_end().into();
        Err(match status.code() {
            ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE => {
                Refusal::Other(intel::missing_compiler(&error))
            }
            ZE_RESULT_ERROR_MODULE_BUILD_FAILURE if lines.is_empty() => Refusal::NoLog(error),
            _ if error.kind == ErrorKind::Unsupported => Refusal::NoFormat(error),
            _ => Refusal::Other(error),
        })
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: each of its kernels kept it alive, and so is destroyed.
        unsafe { self.context.ze().module_destroy(self.handle) }.log();
    }
}
