//! Building programs.

use std::ffi::{CStr, CString};
use std::sync::Arc;

use polyqueue_frontend::{OpenClDialect, Unit};

use super::context::Context;
use super::loaded::{Loaded, Refusal};
use super::properties::Gpu;
use super::status::ask_list;
use super::types::*;
use super::{kernel, ocloc, spirv};
use crate::entries::Entries;
use crate::program::unit_options;
use crate::{Error, ErrorKind, Kernel, Module, NativeFormat, Result, Source, Workaround, intel};

/// OpenCL C. Intel's driver takes it, but it is in no specification.
const FORMAT_OPENCL_C: u32 = 3;

pub(super) struct LevelZeroModule {
    loaded: Arc<Loaded>,
    entries: Entries,
    is_reloaded: bool,
    /// Whether its launches need `Workaround::PollPrintingLaunches`.
    prints: bool,
}

/// Without this option, kernels address buffers with 32-bit offsets.
pub(super) fn build_flags(gpu: &Gpu) -> &'static CStr {
    match gpu.properties.max_allocation > 1 << 32 {
        true => c"-ze-opt-greater-than-4GB-buffer-required",
        false => c"",
    }
}

impl LevelZeroModule {
    pub fn build(
        context: &Arc<Context>,
        source: &Source<'_>,
        cached: Option<&[u8]>,
    ) -> Result<Self> {
        let flags = build_flags(&context.gpu);
        let reloaded = cached
            .filter(|binary| !binary.is_empty())
            .and_then(|binary| {
                let loaded = Loaded::new(context, ZE_MODULE_FORMAT_NATIVE, binary, flags);
                loaded
                    .map_err(Error::from)
                    .inspect_err(|error| log::debug!("compiling again, as {error}"))
                    .ok()
            });
        let is_reloaded = reloaded.is_some();
        let loaded = match (reloaded, source) {
            (Some(loaded), _) => loaded,
            (None, Source::Portable { unit, .. }) => compile(context, unit, flags)?,
            (
                None,
                &Source::Native {
                    format: NativeFormat::SpirV,
                    code,
                },
            ) => {
                spirv::check(code)?;
                Loaded::new(context, ZE_MODULE_FORMAT_IL_SPIRV, code, flags)?
            }
            (
                None,
                &Source::Native {
                    format: NativeFormat::OpenClSource,
                    code,
                },
            ) => compile_text(context, &c_text(code.into())?, c"-cl-std=CL3.0", flags)?,
            (None, Source::Native { format, .. }) => {
                let message = format!(
                    "Level Zero takes portable programs, OpenCL C and SPIR-V, not {format:?}"
                );
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        };
        Ok(Self {
            loaded: Arc::new(loaded),
            entries: Entries::of(source),
            is_reloaded,
            prints: context.workarounds.has(Workaround::PollPrintingLaunches) && may_print(source),
        })
    }
}

fn compile(context: &Arc<Context>, unit: &Unit, flags: &CStr) -> Result<Loaded> {
    check_local_memory(&context.gpu, unit)?;
    let language = if unit.orders_memory() {
        c"-cl-std=CL3.0"
    } else {
        c""
    };
    let source = c_text(unit.opencl(OpenClDialect::Standard).into_bytes())?;
    compile_text(context, &source, &unit_options(unit, language), flags)
}

/// Prefers the offline compiler, because the validation layer refuses `FORMAT_OPENCL_C`.
fn compile_text(
    context: &Arc<Context>,
    source: &CStr,
    language: &CStr,
    flags: &CStr,
) -> Result<Loaded> {
    let no_ocloc = match ocloc::compile(source, language, &context.gpu) {
        Ok(spirv) => {
            return Ok(Loaded::new(
                context,
                ZE_MODULE_FORMAT_IL_SPIRV,
                &spirv,
                flags,
            )?);
        }
        Err(error) if error.kind == ErrorKind::Build => return Err(error),
        Err(error) => error,
    };
    log::debug!("handing OpenCL C to the driver, for want of ocloc: {no_ocloc}");
    let flags = c_text([language.to_bytes(), flags.to_bytes()].join(&b' '))?;
    let built = Loaded::new(context, FORMAT_OPENCL_C, source.to_bytes_with_nul(), &flags);
    built.map_err(|refusal| match refusal {
        Refusal::NoFormat(error) => {
            let message = format!(
                "the driver does not compile OpenCL C ({error}), so Intel's ocloc (the package \
                 intel-ocloc) must: {no_ocloc}"
            );
            Error::new(ErrorKind::Unsupported, message)
        }
        // The part of the compiler that reads OpenCL C has a word to say on any real mistake.
        Refusal::NoLog(error) => intel::missing_compiler(&error),
        other => other.into(),
    })
}

/// A name that merely holds the word costs each launch an event, and does no harm.
fn may_print(source: &Source<'_>) -> bool {
    match source {
        Source::Portable { unit, .. } => unit.opencl(OpenClDialect::Standard).contains("printf"),
        Source::Native {
            format: NativeFormat::OpenClSource,
            code,
        } => String::from_utf8_lossy(code).contains("printf"),
        Source::Native { code, .. } => spirv::prints(code),
    }
}

/// Intel's driver answers "out of device memory" to this mistake, with no log.
fn check_local_memory(gpu: &Gpu, unit: &Unit) -> Result<()> {
    let limit = gpu.properties.local_memory;
    let Some(kernel) = unit.kernels().iter().find(|k| k.local_memory > limit) else {
        return Ok(());
    };
    let (name, bytes) = (&kernel.name, kernel.local_memory);
    let message =
        format!("kernel {name} declares {bytes} bytes of local memory, and the device has {limit}");
    Err(Error::new(ErrorKind::Build, message))
}

fn c_text(bytes: Vec<u8>) -> Result<CString> {
    CString::new(bytes)
        .map_err(|_| Error::new(ErrorKind::Build, "the program holds a NUL character"))
}

impl Module for LevelZeroModule {
    fn kernel(&self, name: &str) -> Result<Option<Kernel>> {
        match self.entries.find(name) {
            Some((symbol, signature)) => {
                kernel::create(&self.loaded, &symbol, signature, self.prints)
            }
            None => Ok(None),
        }
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        if self.is_reloaded {
            return Ok(None);
        }
        let (ze, module) = (self.loaded.context.ze(), self.loaded.handle);
        // SAFETY: the module is alive, and `ask_list` passes room for `size` bytes.
        match ask_list(|size, bytes| unsafe { ze.module_binary(module, size, bytes) }) {
            Err(error) if error.kind == ErrorKind::Unsupported => Ok(None),
            binary => Ok(Some(binary?).filter(|binary| !binary.is_empty())),
        }
    }
}
