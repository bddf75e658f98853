//! Building programs and loading kernels, where the caller can give up on the driver.

use std::sync::{Arc, Weak};

use crate::driver::Context;
use crate::error::Result;
use crate::program::{Kernel, Module, Parts, Program, build};
use crate::sched::load;
use crate::sys::{Mutex, exit, rank};

pub fn build(context: &Arc<Context>, program: &Program) -> Result<Module> {
    context.check()?;
    let (device, program) = (context.clone(), program.clone());
    let module = load::load(context, "building a program", move || {
        build::build(&device, &program.0)
    });
    exit::watch();
    module
}

impl Module {
    /// The kernel of this name. It keeps its code loaded after the module is dropped.
    ///
    /// # Errors
    /// `InvalidArgument` if there is none. `Unsupported` on the host, if it has no Rust function for
    /// the kernel and no C++ compiler.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.context().check()?;
        if !self.loads_on_demand() {
            return self.find(name);
        }
        let (module, name) = (self.clone(), name.to_owned());
        load::load(self.context(), "loading a kernel", move || {
            module.find(&name)
        })
    }
}

/// The modules that a device remembers, each for as long as its program lives.
#[derive(Default)]
pub struct SharedModules(Mutex<Vec<(Weak<Parts>, Module)>, { rank::HANDLE }>);

impl SharedModules {
    pub fn get_or_build(&self, context: &Arc<Context>, program: &Program) -> Result<Module> {
        context.check()?;
        let key: Weak<Parts> = Arc::downgrade(&program.0);
        let find = |modules: &[(Weak<Parts>, Module)]| {
            let entry = modules.iter().find(|(known, _)| known.ptr_eq(&key));
            entry.map(|(_, module)| module.clone())
        };
        if let Some(module) = find(&self.0.lock()) {
            return Ok(module);
        }
        let built = build(context, program)?;
        let mut modules = self.0.lock();
        modules.retain(|(program, _)| program.strong_count() > 0);
        Ok(find(&modules).unwrap_or_else(|| {
            modules.push((key.clone(), built.clone()));
            built
        }))
    }
}
