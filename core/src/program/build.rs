//! Turns a program into a module.

use std::sync::Arc;

use polyqueue_backends::{self as backends, Device as _, DeviceKind, HostKernel, Source};
use polyqueue_frontend::checked::{self, Checked, Processor, Takes};
use polyqueue_frontend::{Input, Unit};

use super::cache::Cache;
use super::kernel::{self, Forms, Kernel, Role};
use super::module::Module;
use super::source::Parts;
use crate::config::Backend;
use crate::driver::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::sys::stack;

/// The driver may wait for the device meanwhile.
pub fn build(context: &Arc<Context>, parts: &Parts) -> Result<Module> {
    let source: Option<Arc<kernel::Source>> = parse(context, parts)?.map(|unit| {
        let (group_limits, forms) = Default::default();
        Arc::new(kernel::Source {
            unit,
            group_limits,
            forms,
        })
    });
    let unit: Option<&Unit> = source.as_ref().map(|own| &own.unit);
    let (driver, is_portable) = build_preferred(context, unit, parts)?;
    let Some(source) = &source else {
        return Module::new(context, driver, None, false, |_| (Role::Other, false));
    };
    let (signatures, checks_all) = (source.unit.kernels(), context.settings.check && is_portable);
    let role = |index: usize| {
        let mut in_rust = parts.host_kernels.iter().filter(|_| is_host(context));
        let is_in_rust: bool = in_rust.any(|(name, _)| *name == signatures[index].name);
        (
            Role::Plain(source.clone(), index),
            checks_all && !is_in_rust,
        )
    };
    let module = Module::new(context, driver, Some(signatures), is_portable, role)?;
    let limit = |kernel: &Result<Kernel>| Some(kernel.as_ref().ok()?.max_group_size());
    _ = source
        .group_limits
        .set(module.declared().map(limit).collect());
    // At a launch, a build could wait for a kernel that the program has yet to release.
    if module.declared().flatten().any(Kernel::is_always_checked) {
        build_checked(context, source)?;
    }
    Ok(module)
}

/// The first native code that the device takes, or else the portable source. Tells whether it was that.
fn build_preferred(
    context: &Arc<Context>,
    unit: Option<&Unit>,
    parts: &Parts,
) -> Result<(Box<dyn backends::Module>, bool)> {
    let mut refusal: Option<Error> = None;
    for (format, code) in &parts.native {
        let format = *format;
        match context.call(|device| device.build(&Source::Native { format, code }, None)) {
            Err(error) if error.kind() == ErrorKind::Unsupported => refusal = Some(error),
            module => return Ok((module?, false)),
        }
    }
    let unit: &Unit = unit.ok_or_else(|| refusal.expect("a program has source or native code"))?;
    Ok((build_portable(context, unit, &parts.host_kernels)?, true))
}

fn is_host(context: &Context) -> bool {
    context.hardware.backend == Backend::Host
}

/// Sets the source's forms. The driver may wait for the device meanwhile.
pub fn build_checked(context: &Arc<Context>, source: &kernel::Source) -> Result<()> {
    let signatures = source.unit.kernels();
    let checked: Checked = source.unit.checked(&checked::Device {
        processor: match context.properties().kind {
            _ if is_host(context) => Processor::Host,
            DeviceKind::Cpu => Processor::Cpu(stack::usual_bytes() as u64),
            _ => Processor::Gpu,
        },
        has_signals: context.properties().kernel_signals,
        group_limit: &|name| {
            let index: usize = signatures.iter().position(|own| own.name == name)?;
            source.group_limits.get()?[index]
        },
    });
    let kernels: Vec<&checked::Kernel> = checked.kernels.iter().flatten().collect();
    let load = |unit: &Unit, form: usize| {
        let role = |index: usize| {
            let role: Role = match kernels[index].takes[form] {
                Takes::Nothing => Role::Other,
                Takes::Record => Role::Checked(None),
                Takes::Lengths => Role::Checked(Some(checked.legend.clone())),
            };
            (role, false)
        };
        Module::new(
            context,
            build_portable(context, unit, &[])?,
            Some(unit.kernels()),
            true,
            role,
        )
    };
    let full: Option<Module> = (!kernels.is_empty())
        .then(|| load(&checked.full, 0))
        .transpose()?;
    let proved: Option<Module> = checked
        .proved
        .as_ref()
        .map(|unit| load(unit, 1))
        .transpose()?;
    let forms = checked
        .kernels
        .into_iter()
        .zip(signatures)
        .map(|(kernel, signature)| {
            let (name, advice) = (&signature.name, "`Queue::launch` runs it without checks");
            let proof = kernel.map(|own| own.proof).map_err(|why| {
                log::info!("kernel {name} cannot be checked\n{why}");
                Error::unsupported(format!("kernel {name} cannot be checked; {advice}\n{why}"))
            })?;
            let proved: Option<Kernel> = proved.as_ref().map(|own| own.find(name)).transpose()?;
            Ok(Forms {
                full: full.as_ref().expect("it has this kernel").find(name)?,
                proved: proved.map(|kernel| (proof, kernel)),
            })
        });
    _ = source.forms.set(forms.collect());
    Ok(())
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
    host_kernels: &[(String, HostKernel)],
) -> Result<Box<dyn backends::Module>> {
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
