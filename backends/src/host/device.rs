//! The device.

use std::sync::{Arc, LazyLock};

use super::compiler::Compiler;
use super::context::Context;
use super::dispatch::Dispatcher;
use super::memory::Block;
use super::module::HostModule;
use super::queue::HostQueue;
use super::stream::Stream;
use super::work::Work;
use crate::foreign::unfit;
use crate::{
    AnyDevice, AnyQueue, Device, HostMemory, Import, Memory, Module, Op, Owned, Result, Sharing,
    Source,
};

/// The host's processor and memory.
pub struct HostDevice {
    pub(super) dispatcher: Arc<Dispatcher<Stream>>,
    compiler: LazyLock<Result<Compiler>>,
}

impl HostDevice {
    pub(super) fn new(cores: usize) -> Self {
        Self {
            dispatcher: Dispatcher::new(Context::new(cores)),
            compiler: LazyLock::new(Compiler::find),
        }
    }
}

impl Device for HostDevice {
    fn create_queue(&self) -> Result<AnyQueue> {
        Ok(HostQueue::new(self.dispatcher.clone()).into())
    }

    unsafe fn adopt_queue(&self, _handle: usize) -> Result<AnyQueue> {
        Err(unfit(
            "the host has no queues to adopt; import and lend on an ordinary one",
        ))
    }

    fn native_context(&self) -> usize {
        0
    }

    unsafe fn import(&self, handle: usize, offset: usize, len: usize) -> Result<Import> {
        let mut import = Import::at_address(handle + offset, len);
        import.memory.is_mappable = true;
        Ok(import)
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        let block = Block::zeroed(bytes)?;
        Ok(Memory::new(block.address(), Owned::new(block)).mappable(true))
    }

    fn connect(&self, other: &AnyDevice) -> Result<bool> {
        Ok(matches!(other, AnyDevice::Host(_)))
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
