//! Building programs.

use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl_sys::{self as cl, cl_int, cl_program};

use super::context::{Context, Handle};
use super::properties::Driver;
use super::status::{create, query_text};
use super::sys::Core;
use crate::table::Called;
use crate::{Error, ErrorKind, NativeFormat, Result, Workaround, intel};

/// A built `cl_program`.
pub(super) struct Program {
    pub handle: Handle,
    pub context: Arc<Context>,
}

impl Program {
    pub fn from_text(context: &Arc<Context>, text: &[u8], options: &CStr) -> Result<Self> {
        // A length of 0 would mean that the text ends in NUL.
        let text = if text.is_empty() { b"\n" } else { text };
        let (pointer, len) = (text.as_ptr().cast(), text.len());
        let build = || {
            // SAFETY: there is one text, of the stated length.
            Self::new(context, options, |status| unsafe {
                (context.cl).create_program_with_source(context.raw(), 1, &pointer, &len, status)
            })
        };
        let may_race = context.device.driver == Driver::Pocl
            && context.workarounds.has(Workaround::BuildAgain);
        build().or_else(|error| match error.kind {
            ErrorKind::Build if may_race => build(),
            _ => Err(error),
        })
    }

    pub fn from_binary(context: &Arc<Context>, binary: &[u8], options: &CStr) -> Result<Self> {
        let (cl, raw, device) = (context.cl, context.raw(), context.device.id);
        let (pointer, len) = (binary.as_ptr(), binary.len());
        // SAFETY: there is one device, and one binary of the stated length.
        Self::new(context, options, |status| unsafe {
            cl.create_program_with_binary(raw, 1, &device, &len, &pointer, null_mut(), status)
        })
    }

    pub fn from_native(context: &Arc<Context>, format: NativeFormat, code: &[u8]) -> Result<Self> {
        if format == NativeFormat::OpenClSource {
            return Self::from_text(context, code, context.device.newest_language);
        }
        let (NativeFormat::SpirV, Some(il)) = (format, context.device.il) else {
            let message = format!("this OpenCL device does not take {format:?} code");
            return Err(Error::new(ErrorKind::Unsupported, message));
        };
        // SAFETY: the code has the stated length.
        Self::new(context, c"", |status| unsafe {
            il.create_program(context.raw(), code.as_ptr().cast(), code.len(), status)
        })
    }

    /// Builds the program that `make` creates.
    fn new(
        context: &Arc<Context>,
        options: &CStr,
        make: impl FnOnce(*mut cl_int) -> Called<cl_program>,
    ) -> Result<Self> {
        let (cl, device) = (context.cl, context.device.id);
        let raw = create(make).map_err(|refusal| match refusal.value {
            cl::CL_INVALID_VALUE | cl::CL_INVALID_BINARY => {
                Error::new(ErrorKind::Build, refusal.error().message)
            }
            _ => refusal.error(),
        })?;
        // SAFETY: the new program is ours.
        let handle = unsafe { Handle::new(cl, raw, Core::release_program) };
        // SAFETY: the device is the program's, and with no callback the build is done on return.
        let built =
            unsafe { cl.build_program(raw, 1, &device, options.as_ptr(), null(), null_mut()) };
        if let cl::CL_OUT_OF_HOST_MEMORY | cl::CL_COMPILER_NOT_AVAILABLE = built.value
            && context.device.driver == Driver::IntelGpu
        {
            return Err(intel::missing_compiler(&built.error()));
        }
        if let cl::CL_BUILD_PROGRAM_FAILURE | cl::CL_INVALID_BINARY = built.value {
            // SAFETY: the query passes a buffer of the stated size.
            let log = query_text(|room, value, size| unsafe {
                cl.get_program_build_info(raw, device, cl::CL_PROGRAM_BUILD_LOG, room, value, size)
            });
            let message = format!("{}\n{}", built.error(), log.unwrap_or_default());
            return Err(Error::new(ErrorKind::Build, message.trim_end()));
        }
        built.check()?;
        let context = context.clone();
        Ok(Self { handle, context })
    }
}
