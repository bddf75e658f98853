//! Building programs and loading kernels, where the caller can give up on the driver.

use std::sync::{Arc, Weak};

use crate::driver::Context;
use crate::error::{Error, Result};
use crate::program::kernel::{Forms, Role, Source};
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

impl Kernel {
    /// Builds and loads the checked forms now. Otherwise the first [checked launch](crate::Queue::launch_checked)
    /// of a kernel of its module does. That may wait for the device, so call this before a kernel
    /// starts that runs until the program releases it.
    ///
    /// # Errors
    /// `Unsupported` if it cannot be checked, with the line that prevents that, and those of
    /// [`Device::build`](crate::Device::build).
    pub fn prepare_checked(&self) -> Result<()> {
        self.context().check()?;
        self.forms().map(drop)
    }

    #[inline]
    pub(crate) fn forms(&self) -> Result<&Forms> {
        let Role::Plain(source, index) = self.role() else {
            let (name, why) = (self.name(), "its program has no portable source");
            return Err(Error::unsupported(format!(
                "kernel {name} cannot be checked: {why}"
            )));
        };
        if source.forms.get().is_none() {
            build_checked(self.context(), source)?;
        }
        let forms = source.forms.get().expect("they have been built");
        forms[*index].as_ref().map_err(Error::clone)
    }
}

#[cold]
fn build_checked(context: &Arc<Context>, source: &Arc<Source>) -> Result<()> {
    let (device, source) = (context.clone(), source.clone());
    let build = move || build::build_checked(&device, &source);
    let built = load::load(context, "building a program's checked forms", build);
    exit::watch();
    built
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
