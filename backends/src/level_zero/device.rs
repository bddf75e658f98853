//! An open device.

use std::sync::Arc;

use polyqueue_frontend::{OpenClDialect, Unit};

use super::context::Context;
use super::graph::Graph;
use super::list::List;
use super::memory::{self, Allocation};
use super::module::{LevelZeroModule, build_flags};
use super::pool::EventPool;
use super::properties::Gpu;
use super::queue::LevelZeroQueue;
use super::types::ze_command_list_handle_t;
use crate::foreign::unfit;
use crate::{
    AnyQueue, Device, DeviceKind, ForeignContext, HostMemory, Import, Memory, Module, Op, Owned,
    Result, Sharing, Source, Workarounds,
};

/// A GPU with a Level Zero context.
pub struct LevelZeroDevice {
    context: Arc<Context>,
    events: Arc<EventPool>,
    /// For each compute engine a token, of which each of its queues holds a clone.
    engines: Vec<Arc<()>>,
}

impl LevelZeroDevice {
    pub(super) fn open(
        gpu: Arc<Gpu>,
        workarounds: Workarounds,
        context: Option<ForeignContext>,
    ) -> Result<Self> {
        let engines = (0..gpu.properties.hardware_queues).map(|_| Arc::new(()));
        let engines = engines.collect();
        let context = Context::new(gpu, workarounds, context)?;
        let events = EventPool::new(context.clone());
        let device = Self {
            context,
            events,
            engines,
        };
        // A context costs the driver nothing, so a broken device shows only now.
        device.create_queue()?;
        device.events.take()?;
        Ok(device)
    }
}

impl Device for LevelZeroDevice {
    fn create_queue(&self) -> Result<AnyQueue> {
        let users = |index: &usize| Arc::strong_count(&self.engines[*index]);
        let index = (0..self.engines.len()).min_by_key(users).unwrap_or(0);
        let engine = self.engines[index].clone();
        let list = List::immediate(&self.context, index as u32)?;
        Ok(LevelZeroQueue::new(list, self.events.clone(), engine).into())
    }

    unsafe fn adopt_queue(&self, handle: usize) -> Result<AnyQueue> {
        if handle == 0 {
            return Err(unfit("the command list is null"));
        }
        let list = List::foreign(&self.context, ze_command_list_handle_t(handle as _));
        Ok(LevelZeroQueue::new(list, self.events.clone(), Arc::default()).into())
    }

    fn native_context(&self) -> usize {
        self.context.handle.0 as usize
    }

    unsafe fn import(&self, handle: usize, offset: usize, len: usize) -> Result<Import> {
        let address: usize = handle + offset;
        memory::check_address(&self.context, address)?;
        Ok(Import::at_address(address, len))
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        // An integrated GPU's own memory is the host's too, but closed to the host.
        let is_shared = self.context.gpu.properties.kind == DeviceKind::IntegratedGpu;
        let memory = match is_shared {
            true => Allocation::on_host(&self.context, bytes, Sharing::Pinned)?.resident(bytes)?,
            false => Allocation::on_device(&self.context, bytes)?.resident(bytes)?,
        };
        Ok(Memory::new(memory.address(), Owned::new(memory)).mappable(is_shared))
    }

    fn alloc_host(&self, bytes: usize, sharing: Sharing) -> Result<HostMemory> {
        let memory = Allocation::on_host(&self.context, bytes, sharing)?;
        Ok(HostMemory {
            pointer: memory.pointer.cast(),
            device_address: memory.address(),
            owner: Owned::new(memory),
        })
    }

    fn build(&self, source: &Source<'_>, cached: Option<&[u8]>) -> Result<Box<dyn Module>> {
        Ok(Box::new(LevelZeroModule::build(
            &self.context,
            source,
            cached,
        )?))
    }

    fn cache_key(&self, unit: &Unit) -> String {
        let gpu = &self.context.gpu;
        format!(
            "{} {:?}\n{}",
            gpu.binary_format,
            build_flags(gpu),
            unit.opencl(OpenClDialect::Standard)
        )
    }

    unsafe fn record_graph(&self, ops: &[Op<'_>]) -> Result<Option<Owned>> {
        if !self.context.gpu.replays || ops.is_empty() {
            return Ok(None);
        }
        // SAFETY: the caller's promise is the same.
        Ok(unsafe { Graph::record(&self.context, ops) }?.map(Owned::new))
    }
}
