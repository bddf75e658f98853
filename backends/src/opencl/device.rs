//! An open OpenCL device.

use std::sync::Arc;

use super::context::{Context, Handle};
use super::properties::{Driver, Found};
use super::queue::OpenClQueue;
use super::{buffer, memory, module};
use crate::{
    AnyQueue, Device, DeviceKind, ForeignContext, HostMemory, Import, Memory, Module, Op, Owned,
    Result, Sharing, Source, Workarounds,
};

/// One device in a context.
pub struct OpenClDevice {
    /// Maps pinned memory and commits buffers, and does nothing else. A CPU needs neither.
    map_queue: Option<Arc<Handle>>,
    context: Arc<Context>,
}

impl OpenClDevice {
    pub(super) fn open(
        device: &'static Found,
        workarounds: Workarounds,
        context: Option<ForeignContext>,
    ) -> Result<Self> {
        let context = Arc::new(match context {
            // SAFETY: only `Adapter::adopt` gives one, whose caller vouches for it.
            Some(foreign) => unsafe { Context::adopt(device, workarounds, foreign) }?,
            None => Context::new(device, workarounds)?,
        });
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

    unsafe fn adopt_queue(&self, handle: usize) -> Result<AnyQueue> {
        // SAFETY: the caller's promise is the same.
        Ok(unsafe { OpenClQueue::adopt(self.context.clone(), handle as _) }?.into())
    }

    fn native_context(&self) -> usize {
        self.context.raw() as usize
    }

    unsafe fn import(&self, handle: usize, offset: usize, len: usize) -> Result<Import> {
        // SAFETY: the caller's promise is the same.
        unsafe { buffer::import(&self.context, handle as _, offset, len) }
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        buffer::allocate(&self.context, self.map_queue.as_deref(), bytes)
    }

    fn alloc_host(&self, bytes: usize, sharing: Sharing) -> Result<HostMemory> {
        match (sharing, &self.map_queue) {
            (Sharing::Coherent, _) => memory::coherent(&self.context, bytes),
            // NVIDIA's driver then puts the bytes in the command, which saves a microsecond.
            (Sharing::SmallWrites, _) if self.context.device.driver == Driver::Nvidia => {
                memory::ordinary(bytes)
            }
            (_, Some(queue)) => memory::mapped(&self.context, queue, bytes),
            // A CPU driver runs a map on the threads that run kernels, and so behind them.
            (_, None) => memory::ordinary(bytes),
        }
    }

    fn build(&self, source: &Source<'_>, cached: Option<&[u8]>) -> Result<Box<dyn Module>> {
        Ok(Box::new(module::build(&self.context, source, cached)?))
    }

    fn cache_key(&self, unit: &polyqueue_frontend::Unit) -> String {
        let Found {
            binary_format,
            ordering_option,
            dialect,
            ..
        } = self.context.device;
        format!(
            "OpenCL; {binary_format}; {ordering_option:?}\n{}",
            unit.opencl(*dialect)
        )
    }

    unsafe fn record_graph(&self, _ops: &[Op<'_>]) -> Result<Option<Owned>> {
        // Command buffers are still a provisional extension, whose signatures change.
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{AnyDevice, Event, Place, Queue, discover};

    /// Only a GPU takes this path, so it is forced on whatever device there is.
    #[test]
    fn mapped_memory_carries_a_copy_each_way() {
        let Some(adapter) = discover::opencl().adapters.first() else {
            assert_ne!(std::env::var("CI").as_deref(), Ok("true"));
            return eprintln!("skipped: there is no OpenCL device");
        };
        #[allow(irrefutable_let_patterns, reason = "when no other backend is on")]
        let AnyDevice::OpenCl(mut device) = adapter.open(Workarounds::default()).unwrap() else {
            panic!("not an OpenCL device");
        };
        device.map_queue = Some(Arc::new(device.context.queue(0).unwrap()));
        let (pinned, buffer) = (device.alloc_host(8, Sharing::Pinned), device.alloc(4));
        let (pinned, buffer) = (pinned.unwrap(), buffer.unwrap());
        let host = |offset| Place {
            memory: &pinned,
            offset,
        };
        let on_device = Place {
            memory: &buffer,
            offset: 0,
        };
        let (mut queue, bytes) = (
            device.create_queue().unwrap(),
            pinned.pointer.cast::<[u8; 8]>(),
        );
        // SAFETY: the ranges are in bounds, and the host touches them only while the queue is idle.
        let returned = unsafe {
            bytes.write(*b"ping....");
            queue
                .submit(
                    &Op::Write {
                        from: host(0),
                        to: on_device,
                        len: 4,
                    },
                    false,
                )
                .unwrap();
            queue
                .submit(
                    &Op::Read {
                        from: on_device,
                        to: host(4),
                        len: 4,
                    },
                    true,
                )
                .unwrap();
            let done = queue.sync_event().unwrap();
            assert!((0..60_000).any(|_| done.wait(Duration::from_millis(1)).unwrap()));
            bytes.read()
        };
        assert_eq!(&returned, b"pingping");
    }
}
