//! Programs: for each kernel a Rust function, or else compiled C++.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use polyqueue_frontend::{HostEntry, Signature, Unit, entry_name};

use super::compiler::{Compiler, SharedObject};
use super::machine::MAX_GROUP_SIZE;
use crate::{Error, ErrorKind, HostKernel, Kernel, Module, Owned, Result, Source};

/// A kernel that can run.
pub struct Function {
    pub name: String,
    pub code: Code,
    pub local_memory: usize,
}

pub enum Code {
    Rust(HostKernel),
    Compiled {
        entry: HostEntry,
        _keeps_entry_loaded: Arc<SharedObject>,
    },
}

pub struct HostModule {
    /// Each kernel of the program, or why it cannot run.
    functions: HashMap<String, Result<Arc<Function>>>,
    object: Option<Arc<SharedObject>>,
}

impl HostModule {
    pub fn build(
        source: &Source<'_>,
        cached: Option<&[u8]>,
        compiler: &LazyLock<Result<Compiler>>,
    ) -> Result<Self> {
        let (unit, host_kernels) = match *source {
            Source::Portable { unit, host_kernels } => (unit, host_kernels),
            Source::Native { format, .. } => {
                let message = format!("the host runs portable programs, not {format:?}");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        };
        let mut object = None;
        let mut functions = HashMap::new();
        for signature @ Signature { name, .. } in unit.kernels() {
            let code = match host_kernels.iter().rfind(|(other, _)| other == name) {
                Some((_, function)) => Ok(Code::Rust(function.clone())),
                None => object
                    .get_or_insert_with(|| load(unit, cached, compiler).map(Arc::new))
                    .clone()
                    .and_then(|object| compiled(object, name)),
            };
            let function = match code {
                Ok(code) => Ok(Arc::new(Function {
                    name: name.clone(),
                    code,
                    local_memory: signature.local_memory,
                })),
                // The kernels that have Rust functions are still of use.
                Err(error) if error.kind == ErrorKind::Unsupported => {
                    let message = format!("kernel {name} has no Rust function, and {error}");
                    Err(Error::new(error.kind, message))
                }
                Err(error) => return Err(error),
            };
            functions.insert(name.clone(), function);
        }
        if let Some(first) = unit.kernels().first()
            && functions.values().all(Result::is_err)
        {
            functions[&first.name].clone()?;
        }
        let object = object.and_then(Result::ok);
        Ok(Self { functions, object })
    }
}

fn load(unit: &Unit, cached: Option<&[u8]>, compiler: &Result<Compiler>) -> Result<SharedObject> {
    match cached.map(SharedObject::load) {
        Some(Ok(object)) => return Ok(object),
        Some(Err(error)) => log::debug!("compiling again, as {error}"),
        None => {}
    }
    let compiler = compiler.as_ref().map_err(Error::clone)?;
    SharedObject::load(&compiler.compile(&unit.host_cpp(), unit.fast_math())?)
}

fn compiled(object: Arc<SharedObject>, kernel: &str) -> Result<Code> {
    Ok(Code::Compiled {
        entry: object.entry(&entry_name(kernel))?,
        _keeps_entry_loaded: object,
    })
}

impl Module for HostModule {
    fn kernel(&self, name: &str) -> Result<Option<Kernel>> {
        let function = self.functions.get(name).cloned().transpose()?;
        Ok(function.map(|function| Kernel {
            max_group_size: MAX_GROUP_SIZE,
            local_memory: function.local_memory,
            object: Owned::new(function),
        }))
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        Ok(self.object.as_ref().map(|object| object.bytes().to_vec()))
    }
}
