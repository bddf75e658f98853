//! Building programs.

use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl_sys::{self as cl, cl_int, cl_program};
use polyqueue_frontend::ParamKind;

use super::context::{Context, Handle};
use super::kernel::OpenClKernel;
use super::status::{create, query, query_text};
use super::sys::Core;
use crate::entries::Entries;
use crate::table::Called;
use crate::{Error, ErrorKind, Kernel, Module, NativeFormat, Result, Source};

/// A built `cl_program`.
pub(super) struct Program {
    pub handle: Handle,
    pub context: Arc<Context>,
}

pub(super) struct OpenClModule {
    program: Arc<Program>,
    entries: Entries,
}

pub(super) fn build(
    context: &Arc<Context>,
    source: &Source<'_>,
    cached: Option<&[u8]>,
) -> Result<OpenClModule> {
    let entries = Entries::of(source);
    let mut params = entries.declared().iter().flat_map(|kernel| &kernel.params);
    let options = match params.any(|param| param.kind == ParamKind::Signal) {
        true => context.device.signal_option,
        false => c"",
    };
    let reloaded = cached.and_then(|binary| {
        Program::from_binary(context, binary, options)
            .inspect_err(|error| log::debug!("the cached program was refused: {error}"))
            .ok()
    });
    let program = match (reloaded, source) {
        (Some(program), _) => program,
        (None, Source::Portable { unit, .. }) => {
            let text = unit.opencl(context.device.hidden_layout);
            Program::from_text(context, &text, options)?
        }
        (None, Source::Native { format, code }) => Program::from_native(context, *format, code)?,
    };
    Ok(OpenClModule {
        program: Arc::new(program),
        entries,
    })
}

impl Program {
    fn from_text(context: &Arc<Context>, text: &str, options: &CStr) -> Result<Self> {
        // A length of 0 would mean that the text ends in NUL.
        let text = if text.is_empty() { "\n" } else { text };
        let (pointer, len) = (text.as_ptr().cast(), text.len());
        // SAFETY: there is one text, of the stated length.
        Self::new(context, options, |status| unsafe {
            (context.cl).create_program_with_source(context.raw(), 1, &pointer, &len, status)
        })
    }

    fn from_binary(context: &Arc<Context>, binary: &[u8], options: &CStr) -> Result<Self> {
        let (cl, raw, device) = (context.cl, context.raw(), context.device.id);
        let (pointer, len) = (binary.as_ptr(), binary.len());
        // SAFETY: there is one device, and one binary of the stated length.
        Self::new(context, options, |status| unsafe {
            cl.create_program_with_binary(raw, 1, &device, &len, &pointer, null_mut(), status)
        })
    }

    fn from_native(context: &Arc<Context>, format: NativeFormat, code: &[u8]) -> Result<Self> {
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

impl Module for OpenClModule {
    fn kernel(&self, name: &str) -> Result<Option<Kernel>> {
        let Some((symbol, signature)) = self.entries.find(name) else {
            return Ok(None);
        };
        OpenClKernel::load(self.program.clone(), symbol, signature.cloned())
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        let Handle { cl, raw, .. } = self.program.handle;
        // SAFETY: the program has one device, so there is one size.
        let len: usize = query(|room, value, size| unsafe {
            cl.get_program_info(raw, cl::CL_PROGRAM_BINARY_SIZES, room, value, size)
        })?;
        if len == 0 {
            return Ok(None);
        }
        let mut binary = vec![0_u8; len];
        let mut targets = [binary.as_mut_ptr()];
        let (room, value) = (size_of_val(&targets), targets.as_mut_ptr().cast());
        // SAFETY: the one target has the size that the driver gave.
        unsafe { cl.get_program_info(raw, cl::CL_PROGRAM_BINARIES, room, value, null_mut()) }
            .check()?;
        Ok(Some(binary))
    }
}
