//! Turns a program into a module.

use std::sync::Arc;

use polyqueue_backends::{self as backends, Device as _, Source};
use polyqueue_frontend::{Input, Unit};

use super::cache::Cache;
use super::module::Module;
use super::source::Parts;
use crate::driver::Context;
use crate::error::{Error, ErrorKind, Result};

/// The driver may wait for the device meanwhile.
pub fn build(context: &Arc<Context>, parts: &Parts) -> Result<Module> {
    let unit: Option<Unit> = parse(context, parts)?;
    let signatures = unit.as_ref().map(Unit::kernels);
    let mut refusal: Option<Error> = None;
    for (format, code) in &parts.native {
        let format = *format;
        match context.call(|device| device.build(&Source::Native { format, code }, None)) {
            Err(error) if error.kind() == ErrorKind::Unsupported => refusal = Some(error),
            module => return Module::new(context, module?, signatures, false),
        }
    }
    let Some(unit) = &unit else {
        return Err(refusal.expect("a program has source or native code"));
    };
    Module::new(
        context,
        build_portable(context, unit, parts)?,
        signatures,
        true,
    )
}

fn parse(context: &Context, parts: &Parts) -> Result<Option<Unit>> {
    let Some(source) = &parts.source else {
        return match parts.host_kernels.is_empty() {
            true => Ok(None),
            false => Err(Error::invalid(
                "a Rust host kernel needs portable source that declares it",
            )),
        };
    };
    let input = Input {
        source,
        defines: &parts.defines,
        includes: &parts.includes,
        include_dirs: &parts.include_dirs,
        features: context.properties().features(),
        fast_math: parts.fast_math,
    };
    let unit = polyqueue_frontend::parse(&input)
        .map_err(|error| Error::new(ErrorKind::Build, error.to_string()))?;
    for warning in unit.warnings() {
        log::warn!("{warning}");
    }
    // Checked on every backend, or a misspelt name would show only where there is no GPU.
    for (name, _) in &parts.host_kernels {
        if !unit.kernels().iter().any(|kernel| kernel.name == *name) {
            let message =
                format!("there is a Rust host kernel {name:?}, but no such kernel in the source");
            return Err(Error::new(ErrorKind::Build, message));
        }
    }
    Ok(Some(unit))
}

fn build_portable(
    context: &Arc<Context>,
    unit: &Unit,
    parts: &Parts,
) -> Result<Box<dyn backends::Module>> {
    let host_kernels = &parts.host_kernels;
    let source = Source::Portable { unit, host_kernels };
    let cache: Option<Cache> = context.settings.cache.as_deref().and_then(Cache::open);
    context.call(|device| {
        let Some(cache) = cache else {
            return device.build(&source, None);
        };
        let mut key = device.cache_key(unit);
        if unit.fast_math() {
            key += "\nfast maths";
        }
        let cached: Option<Vec<u8>> = cache.load(&key);
        let module = device.build(&source, cached.as_deref())?;
        // This also replaces an entry that the driver refused.
        if let Ok(Some(binary)) = module.binary()
            && !cached.is_some_and(|cached| binary.starts_with(&cached))
        {
            cache.store(&key, &binary);
        }
        Ok(module)
    })
}
