//! Building programs.

use std::ffi::{CStr, CString};
use std::sync::Arc;

use polyqueue_frontend::{HiddenLayout, ParamKind, Unit};

use super::context::Context;
use super::loaded::Loaded;
use super::properties::Gpu;
use super::status::ask_list;
use super::types::*;
use super::{kernel, ocloc};
use crate::entries::Entries;
use crate::{Error, ErrorKind, Kernel, Module, NativeFormat, Result, Source};

/// OpenCL C. Intel's driver takes it, but it is in no specification.
const FORMAT_OPENCL_C: u32 = 3;

const SPIRV_MAGIC: u32 = 0x0723_0203;
const SPIRV_HEADER_WORDS: usize = 5;

pub(super) struct LevelZeroModule {
    loaded: Arc<Loaded>,
    entries: Entries,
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
                    .inspect_err(|error| log::debug!("compiling again, as {error}"))
                    .ok()
            });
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
                check_spirv(code)?;
                Loaded::new(context, ZE_MODULE_FORMAT_IL_SPIRV, code, flags)?
            }
            (None, Source::Native { format, .. }) => {
                let message =
                    format!("Level Zero takes portable programs and SPIR-V, not {format:?}");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        };
        Ok(Self {
            loaded: Arc::new(loaded),
            entries: Entries::of(source),
        })
    }
}

/// Prefers the offline compiler, because the validation layer refuses `FORMAT_OPENCL_C`.
fn compile(context: &Arc<Context>, unit: &Unit, flags: &CStr) -> Result<Loaded> {
    check_local_memory(&context.gpu, unit)?;
    let mut params = unit.kernels().iter().flat_map(|kernel| &kernel.params);
    let has_signals = params.any(|param| param.kind == ParamKind::Signal);
    let language = if has_signals { c"-cl-std=CL3.0" } else { c"" };
    let source = c_text(unit.opencl(HiddenLayout::Packed).into_bytes())?;
    let no_ocloc = match ocloc::compile(&source, language, &context.gpu) {
        Ok(spirv) => return Loaded::new(context, ZE_MODULE_FORMAT_IL_SPIRV, &spirv, flags),
        Err(error) if error.kind == ErrorKind::Build => return Err(error),
        Err(error) => error,
    };
    log::debug!("handing OpenCL C to the driver, for want of ocloc: {no_ocloc}");
    let flags = c_text([language.to_bytes(), flags.to_bytes()].join(&b' '))?;
    Loaded::new(context, FORMAT_OPENCL_C, source.as_bytes_with_nul(), &flags).map_err(
        |mut error| {
            if error.kind == ErrorKind::Unsupported {
                error.message = format!(
                    "the driver does not compile OpenCL C ({error}), so Intel's ocloc (the package \
                 intel-ocloc) must: {no_ocloc}"
                );
            }
            error
        },
    )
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

/// Catches the wrong file, on which a compiler may crash. Whatever has the header is trusted.
fn check_spirv(code: &[u8]) -> Result<()> {
    match code.as_chunks::<4>() {
        (words, [])
            if words.len() > SPIRV_HEADER_WORDS && words[0] == SPIRV_MAGIC.to_le_bytes() =>
        {
            Ok(())
        }
        _ => Err(Error::new(
            ErrorKind::Build,
            "the code is no little-endian SPIR-V module",
        )),
    }
}

impl Module for LevelZeroModule {
    fn kernel(&self, name: &str) -> Result<Option<Kernel>> {
        match self.entries.find(name) {
            Some((symbol, signature)) => kernel::create(&self.loaded, &symbol, signature),
            None => Ok(None),
        }
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        let (ze, module) = (self.loaded.context.ze(), self.loaded.handle);
        // SAFETY: the module is alive, and `ask_list` passes room for `size` bytes.
        match ask_list(|size, bytes| unsafe { ze.module_binary(module, size, bytes) }) {
            Err(error) if error.kind == ErrorKind::Unsupported => Ok(None),
            binary => Ok(Some(binary?).filter(|binary| !binary.is_empty())),
        }
    }
}
