//! Loading compiled code.

use std::ffi::{CStr, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;

use super::context::{Context, Object};
use super::discovery::Found;
use super::driver::Own;
use super::kernel::HipKernel;
use super::sys::{self, Handle};
use crate::entries::Entries;
use crate::table::text;
use crate::{ErrorKind, Kernel, Module, NativeFormat, Owned, Result, Source};

/// A `hipModule_t` or `CUmodule`.
pub(super) struct Loaded {
    module: Object,
    /// HIP goes on reading the image after it has loaded it.
    image: Vec<u8>,
}

pub(super) struct HipModule {
    loaded: Arc<Loaded>,
    entries: Entries,
    compiled: bool,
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
        let compiled = !matches!(
            source,
            Source::Native {
                format: NativeFormat::CodeObject | NativeFormat::Ptx,
                ..
            }
        );
        let entries = Entries::of(source);
        let loaded = Arc::new(Loaded { module, image });
        // Loading one later could wait for a kernel that has started to spin since.
        for (symbol, _) in entries
            .declared()
            .iter()
            .flat_map(|k| entries.find(&k.name))
        {
            loaded.function(&symbol)?;
        }
        Ok(Self {
            loaded,
            entries,
            compiled,
        })
    }
}

impl Loaded {
    pub fn device(&self) -> &'static Found {
        self.module.context.device
    }

    /// The function of this symbol, with its code on the device.
    fn function(&self, symbol: &CStr) -> Result<Option<Handle>> {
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

impl Module for HipModule {
    fn kernel(&self, name: &str) -> Result<Option<Kernel>> {
        let Some((symbol, signature)) = self.entries.find(name) else {
            return Ok(None);
        };
        let Some(function) = self.loaded.function(&symbol)? else {
            return Ok(None);
        };
        let attribute = |which| {
            let context = &self.loaded.module.context;
            // SAFETY: the function is alive, and the driver writes one integer.
            let value =
                context.get(|api, out| unsafe { api.function_attribute(out, which, function) });
            value.map(|value| value.max(0) as usize)
        };
        Ok(Some(Kernel {
            max_group_size: attribute(sys::FUNCTION_MAX_GROUP_SIZE)?,
            local_memory: attribute(sys::FUNCTION_LOCAL_MEMORY)?,
            object: Owned::new(HipKernel::new(self.loaded.clone(), function, signature)),
        }))
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        Ok(self.compiled.then(|| self.loaded.image.clone()))
    }
}
