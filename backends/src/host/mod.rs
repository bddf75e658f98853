//! The host backend: this process's own threads, behaving as a device does.

mod compiler;
mod dispatch;
mod launch;
mod locale;
mod machine;
mod memory;
mod module;
mod pool;
mod process;
mod queue;
mod stream;
#[cfg(test)]
mod tests;
mod work;

use std::sync::{Arc, LazyLock, OnceLock};

pub use queue::{HostEvent, HostQueue};

use crate::{
    Adapter, AnyQueue, Device, Discovery, HostMemory, Memory, Module, Op, Owned, Result, Sharing,
    Source,
};
use compiler::Compiler;
use dispatch::Dispatcher;
use memory::Block;
use module::HostModule;
use pool::Pool;
use work::Work;

pub(crate) fn discover() -> Discovery {
    let properties = machine::properties();
    let cores = properties.compute_units;
    let open = move |_| Ok(HostDevice::new(cores).into());
    Discovery {
        adapters: vec![Adapter::new(properties, open)],
        problems: Vec::new(),
    }
}

/// What the queues of one device have in common.
struct Context {
    pool: Pool,
    dispatcher: Dispatcher,
    /// Why the device was lost. No work starts after that.
    fault: OnceLock<String>,
}

/// The host's processor and memory.
pub struct HostDevice {
    context: Arc<Context>,
    compiler: LazyLock<Result<Compiler>>,
}

impl HostDevice {
    fn new(cores: usize) -> Self {
        Self {
            context: Arc::new(Context {
                pool: Pool::new(cores),
                dispatcher: Dispatcher::default(),
                fault: OnceLock::new(),
            }),
            compiler: LazyLock::new(Compiler::find),
        }
    }
}

impl Device for HostDevice {
    fn create_queue(&self) -> Result<AnyQueue> {
        Ok(HostQueue::new(self.context.clone()).into())
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        let block = Block::zeroed(bytes)?;
        Ok(Memory::new(block.address(), Owned::new(block)))
    }

    fn alloc_host(&self, bytes: usize, _: Sharing) -> Result<HostMemory> {
        let block = Block::zeroed(bytes)?;
        Ok(HostMemory {
            pointer: block.start(),
            device_address: block.address(),
            owner: Owned::new(block),
        })
    }

    fn build(&self, source: &Source<'_>, cached: Option<&[u8]>) -> Result<Box<dyn Module>> {
        Ok(Box::new(HostModule::build(source, cached, &self.compiler)?))
    }

    fn cache_key(&self, unit: &polyqueue_frontend::Unit) -> String {
        // Rust functions build without a compiler, so lacking one is no error yet.
        let compiler = self.compiler.as_ref();
        compiler.map_or_else(|_| "no compiler".into(), Compiler::identity) + &unit.host_cpp()
    }

    unsafe fn record_graph(&self, ops: &[Op<'_>]) -> Result<Option<Owned>> {
        // SAFETY: the caller keeps what the ops name alive for as long as the graph.
        let steps = ops.iter().map(|op| unsafe { Work::new(op) });
        Ok(Some(Owned::new(steps.collect::<Result<Arc<[Work]>>>()?)))
    }
}
