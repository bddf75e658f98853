//! The run-time half of `#[program]`.

use std::fmt;
use std::sync::Arc;

use polyqueue_frontend::interface::Interface;

use crate::error::{Error, ErrorKind, Result};
use crate::program::kernel::Role;
use crate::program::{Kernel, Module, Program};

/// A portable program from its embedded parts.
pub fn program(source: &str, defines: &[(&str, &str)], includes: &[(&str, &str)]) -> Program {
    let program = Program::portable(source);
    let program = (defines.iter()).fold(program, |all, (name, value)| all.define(name, value));
    (includes.iter()).fold(program, |all, (name, text)| all.include(name, text))
}

/// A kernel as it was when the crate was compiled.
#[derive(Debug)]
pub struct Expected {
    /// The name in the source.
    pub name: &'static str,
    /// As the front end spells it.
    pub declaration: &'static str,
    /// Whether its method makes a checked launch.
    pub is_checked: bool,
}

/// A module whose kernels are as expected.
#[derive(Clone)]
pub struct Typed {
    module: Module,
    kernels: Arc<[Kernel]>,
}

impl Typed {
    /// Compares the kernels, and then prepares their checked forms.
    pub fn new(module: Module, expected: &[Expected]) -> Result<Self> {
        let mut interface: Option<Interface> = None;
        let mut find = |expected: &Expected| {
            let kernel: Kernel =
                module
                    .kernel(expected.name)
                    .map_err(|error| match error.kind() {
                        ErrorKind::InvalidArgument => differs(expected, "no such kernel"),
                        _ => error,
                    })?;
            let Role::Plain(source, index) = kernel.role() else {
                return Err(differs(expected, "native code alone"));
            };
            let interface = interface.get_or_insert_with(|| source.unit.interface());
            match &interface.kernels[*index].declaration {
                found if found == expected.declaration => Ok(kernel),
                found => Err(differs(expected, found)),
            }
        };
        let kernels: Arc<[Kernel]> = expected.iter().map(&mut find).collect::<Result<_>>()?;
        for (kernel, _) in kernels.iter().zip(expected).filter(|own| own.1.is_checked) {
            kernel.prepare_checked()?;
        }
        Ok(Self { module, kernels })
    }

    /// The module that it was made from.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The kernel that was expected at this index.
    #[inline]
    pub fn kernel(&self, index: usize) -> &Kernel {
        &self.kernels[index]
    }
}

fn differs(expected: &Expected, found: &str) -> Error {
    let (name, declaration) = (expected.name, expected.declaration);
    let message = format!(
        "kernel {name} differs from the one that its method was made for\n\
         the method is for: {declaration}\n\
         the module has: {found}"
    );
    Error::new(ErrorKind::Build, message)
}

impl fmt::Debug for Typed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.module.fmt(f)
    }
}
