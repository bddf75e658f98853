//! Built programs.

use std::fmt;
use std::sync::Arc;

use polyqueue_backends as backends;
use polyqueue_frontend::Signature;

use super::kernel::{Kernel, Role};
use crate::driver::{Context, Deferred};
use crate::error::{Error, ErrorKind, Result};

/// A program that is built and loaded on a device.
#[derive(Clone)]
pub struct Module(Arc<Loaded>);

struct Loaded {
    context: Arc<Context>,
    driver: Deferred<Box<dyn backends::Module>>,
    /// The kernels that the source declares, loaded in advance. None for native code alone.
    declared: Option<Vec<(String, Result<Kernel>)>>,
}

impl Module {
    /// `role` gives that of the kernel of an index, and whether every launch of it is checked.
    pub(crate) fn new(
        context: &Arc<Context>,
        driver: Box<dyn backends::Module>,
        signatures: Option<&[Signature]>,
        is_portable: bool,
        role: impl Fn(usize) -> (Role, bool),
    ) -> Result<Self> {
        let mut loaded = Loaded {
            context: context.clone(),
            driver: context.defer(driver),
            declared: None,
        };
        let load = |(index, signature): (usize, &Signature)| {
            let mut signature = signature.clone();
            // Native code has no guard against the extra work-items of a padded grid.
            signature.observes_groups |= !is_portable;
            let name = signature.name.clone();
            if !is_portable && signature.params.iter().any(|param| param.image.is_some()) {
                let message = format!("kernel {name} takes an image, which native code cannot");
                return Ok((name, Err(Error::unsupported(message))));
            }
            match loaded.load(&name, Some(signature), role(index)) {
                // The others may work: on a host with no compiler, those with Rust functions do.
                Err(error)
                    if !matches!(
                        error.kind(),
                        ErrorKind::Unsupported | ErrorKind::InvalidArgument
                    ) =>
                {
                    Err(error)
                }
                kernel => Ok((name, kernel)),
            }
        };
        loaded.declared = signatures
            .map(|all| all.iter().enumerate().map(load).collect())
            .transpose()?;
        Ok(Self(Arc::new(loaded)))
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.0.context
    }

    /// The kernels that its source declares, in that order.
    pub(super) fn declared(&self) -> impl Iterator<Item = &Result<Kernel>> {
        self.0.declared.iter().flatten().map(|(_, kernel)| kernel)
    }

    /// Whether `find` calls the driver, which may wait for the device.
    pub(crate) fn loads_on_demand(&self) -> bool {
        self.0.declared.is_none()
    }

    pub(crate) fn find(&self, name: &str) -> Result<Kernel> {
        let Some(declared) = &self.0.declared else {
            return self.0.load(name, None, (Role::Other, false));
        };
        if let Some((_, kernel)) = declared.iter().find(|(known, _)| known == name) {
            return kernel.clone();
        }
        let names: Vec<&str> = declared.iter().map(|(name, _)| name.as_str()).collect();
        let message = format!("the program has no kernel {name:?}; it has {names:?}");
        Err(Error::invalid(message))
    }
}

impl Loaded {
    fn load(&self, name: &str, signature: Option<Signature>, role: (Role, bool)) -> Result<Kernel> {
        let context = &self.context;
        let found = match name.contains('\0') {
            true => None,
            false => context.call(|_| self.driver.kernel(name))?,
        };
        let missing =
            || Error::invalid(format!("the program's native code has no kernel {name:?}"));
        Ok(Kernel::new(
            context,
            name,
            signature,
            found.ok_or_else(missing)?,
            role,
        ))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module(on {})", self.0.context.hardware)
    }
}
