//! Building a program, and finding its kernels.

use std::sync::Arc;

use polyqueue_frontend::{ParamKind, Signature};

use super::code::Loaded;
use super::context::Context;
use super::function::Function;
use super::kernel::HipKernel;
use super::{sys, writer};
use crate::entries::Entries;
use crate::{Kernel, Module, NativeFormat, Owned, Result, Source};

pub(super) struct HipModule {
    loaded: Arc<Loaded>,
    entries: Entries,
    compiled: bool,
    writer: Option<Function>,
}

impl HipModule {
    pub fn build(
        context: &Arc<Context>,
        source: &Source<'_>,
        cached: Option<&[u8]>,
    ) -> Result<Self> {
        if let Some(image) = cached.filter(|image| !image.is_empty()) {
            match Self::load(context, source, [image, b"\0"].concat()) {
                Ok(module) => return Ok(module),
                Err(error) => log::debug!("the cached program was refused: {error}"),
            }
        }
        let image = (context.device.compiler).compile(source, &context.device.target)?;
        Self::load(context, source, image)
    }

    fn load(context: &Arc<Context>, source: &Source<'_>, image: Vec<u8>) -> Result<Self> {
        let compiled = !matches!(
            source,
            Source::Native {
                format: NativeFormat::CodeObject | NativeFormat::Ptx,
                ..
            }
        );
        let entries = Entries::of(source);
        let loaded = Arc::new(Loaded::new(context, image)?);
        // Loading one later could wait for a kernel that has started to spin since.
        for (symbol, _) in entries
            .declared()
            .iter()
            .flat_map(|k| entries.find(&k.name))
        {
            loaded.function(&symbol)?;
        }
        let handle = match source {
            Source::Portable { .. } => loaded.function(writer::NAME)?,
            Source::Native { .. } => None,
        };
        Ok(Self {
            writer: handle.map(|handle| Function::new(context.device, handle, true)),
            loaded,
            entries,
            compiled,
        })
    }
}

impl Module for HipModule {
    fn kernel(&self, name: &str) -> Result<Option<Kernel>> {
        let Some((symbol, signature)) = self.entries.find(name) else {
            return Ok(None);
        };
        let Some(function) = self.loaded.function(&symbol)? else {
            return Ok(None);
        };
        let attribute = |which| {
            let context = self.loaded.context();
            // SAFETY: the function is alive, and the driver writes one integer.
            let value =
                context.get(|api, out| unsafe { api.function_attribute(out, which, function) });
            value.map(|value| value.max(0) as usize)
        };
        let fixed: usize = attribute(sys::FUNCTION_LOCAL_MEMORY)?;
        let kernel = HipKernel::new(self.loaded.clone(), function, signature, self.writer);
        let is_lent = |own: &Signature| {
            own.params
                .iter()
                .any(|param| param.kind == ParamKind::Local)
        };
        if kernel.own_shared_bytes > 0 || signature.is_none_or(is_lent) {
            let most: usize = self.loaded.context().device.properties.local_memory;
            // SAFETY: the function is of this module.
            unsafe {
                self.loaded
                    .allow_local_memory(function, most.saturating_sub(fixed))?
            };
        }
        Ok(Some(Kernel {
            max_group_size: attribute(sys::FUNCTION_MAX_GROUP_SIZE)?,
            local_memory: fixed + kernel.own_shared_bytes,
            object: Owned::new(kernel),
        }))
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        Ok(self.compiled.then(|| self.loaded.image.clone()))
    }
}
