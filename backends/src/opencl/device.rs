//! An open OpenCL device.

use std::sync::Arc;

use super::context::{Context, Handle};
use super::discovery::Found;
use super::{OpenClQueue, memory, program};
use crate::{
    AnyQueue, Device, DeviceKind, HostMemory, Memory, Module, Op, Owned, Result, Sharing, Source,
    Workarounds,
};

/// A context with one device in it.
pub struct OpenClDevice {
    /// Maps pinned memory and does nothing else. A CPU has none, as it needs no pinning.
    map_queue: Option<Arc<Handle>>,
    context: Arc<Context>,
}

impl OpenClDevice {
    pub(super) fn open(device: &'static Found, workarounds: Workarounds) -> Result<Self> {
        let context = Arc::new(Context::new(device, workarounds)?);
        let map_queue = match device.properties.kind {
            DeviceKind::Cpu => None,
            _ => Some(Arc::new(context.queue(0)?)),
        };
        Ok(Self { map_queue, context })
    }
}

impl Device for OpenClDevice {
    fn create_queue(&self) -> Result<AnyQueue> {
        Ok(OpenClQueue::new(self.context.clone())?.into())
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        let buffer = self.context.buffer(0, bytes)?;
        let handle = buffer.raw as u64;
        let owner = Owned::new((buffer, self.context.clone()));
        Ok(Memory::new(handle, owner))
    }

    fn alloc_host(&self, bytes: usize, sharing: Sharing) -> Result<HostMemory> {
        match (sharing, &self.map_queue) {
            (Sharing::Coherent, _) => memory::coherent(&self.context, bytes),
            (Sharing::Pinned, Some(queue)) => memory::mapped(&self.context, queue, bytes),
            // A CPU driver runs a map on the threads that run kernels, and so behind them.
            (Sharing::Pinned, None) => memory::ordinary(bytes),
        }
    }

    fn build(&self, source: &Source<'_>, cached: Option<&[u8]>) -> Result<Box<dyn Module>> {
        Ok(Box::new(program::build(&self.context, source, cached)?))
    }

    fn cache_key(&self, unit: &polyqueue_frontend::Unit) -> String {
        let Found {
            properties,
            signal_option,
            ..
        } = self.context.device;
        let (driver, name) = (&properties.driver, &properties.name);
        format!(
            "OpenCL; {driver}; {name}; {signal_option:?}\n{}",
            unit.opencl()
        )
    }

    unsafe fn record_graph(&self, _ops: &[Op<'_>]) -> Result<Option<Owned>> {
        // Command buffers are still a provisional extension, whose signatures change.
        Ok(None)
    }
}
