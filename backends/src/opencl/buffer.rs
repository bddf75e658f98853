//! Device memory.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl_sys as cl;

use super::context::{Context, Handle};
use super::event::OpenClEvent;
use super::properties::Driver;
use super::status::explain;
use crate::{DeviceKind, Memory, Owned, Properties, Result, Workaround};

/// What owns a `Memory`.
pub(super) struct Buffer {
    pub bytes: usize,
    /// A sub-buffer of all of it, where that is what kernels are given.
    pub for_kernels: Option<Handle>,
    _handle: Handle,
    _context: Arc<Context>,
}

/// `idle` is a queue that holds no work of the user's.
pub(super) fn allocate(
    context: &Arc<Context>,
    idle: Option<&Handle>,
    bytes: usize,
) -> Result<Memory> {
    let commits = context.workarounds.has(Workaround::CommitBuffers);
    let Properties { kind, vendor, .. } = &context.device.properties;
    // Arm and Intel advise this flag for buffers that are mapped. On AMD's it would slow kernels.
    let is_shared = match kind {
        DeviceKind::IntegratedGpu => !["AMD", "Advanced Micro"]
            .iter()
            .any(|own| vendor.contains(own)),
        // A driver must then allocate at once.
        kind => *kind == DeviceKind::Cpu && commits,
    };
    let flags = if is_shared {
        cl::CL_MEM_ALLOC_HOST_PTR
    } else {
        0
    };
    let handle = context.buffer(flags, bytes)?;
    // Other drivers could run the command behind another queue's kernels.
    if let (true, Driver::Nvidia, Some(queue)) = (commits, context.device.driver, idle) {
        commit(queue, &handle)?;
    }
    let raw = handle.raw as u64;
    // SAFETY: the range is the whole buffer.
    let whole = || unsafe { context.sub_buffer(handle.raw, 0, bytes) };
    let for_kernels = context.device.prefers_sub_buffers.then(whole);
    let buffer = Buffer {
        bytes,
        for_kernels: for_kernels.transpose()?,
        _handle: handle,
        _context: context.clone(),
    };
    Ok(Memory::new(raw, Owned::new(buffer)).mappable(is_shared))
}

/// Moves a new buffer to the device, for which the driver must find room.
fn commit(queue: &Handle, buffer: &Handle) -> Result<()> {
    let (cl, mut event) = (queue.cl, null_mut());
    let flags = cl::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    // SAFETY: the queue and the buffer are alive, and the new event is ours.
    unsafe {
        (cl.enqueue_migrate(queue.raw, 1, &buffer.raw, flags, 0, null(), &raw mut event)
            .check())
        .map_err(|refusal| explain(cl, queue.raw, refusal))?;
        OpenClEvent::new(cl, event).finish(queue, "allocate a buffer")
    }
}
