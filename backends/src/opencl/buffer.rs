//! Device memory.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl_sys as cl;

use super::context::{Context, Handle};
use super::event::OpenClEvent;
use super::properties::Driver;
use super::status::{explain, query};
use super::sys::Core;
use crate::foreign::unfit;
use crate::{DeviceKind, Import, Memory, Owned, Properties, Result, Workaround};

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

/// A sub-buffer is imported as a part of its parent, so that all views of one object are known as such.
///
/// # Safety
/// `raw` is a live memory object.
pub(super) unsafe fn import(
    context: &Arc<Context>,
    raw: cl::cl_mem,
    offset: usize,
    len: usize,
) -> Result<Import> {
    const WIDEST_TYPE: usize = 128;
    let cl = context.cl;
    let ask = |of, name| {
        // SAFETY: the object and its parent are alive, and the query passes a buffer of the stated size.
        move |room, value, size| unsafe { cl.get_buffer_info(of, name, room, value, size) }
    };
    let word = |of, name| query::<usize>(ask(of, name));
    let (flags, size) = (
        query::<cl::cl_bitfield>(ask(raw, cl::CL_MEM_FLAGS))?,
        word(raw, cl::CL_MEM_SIZE)?,
    );
    if query::<cl::cl_uint>(ask(raw, cl::CL_MEM_TYPE))? != cl::CL_MEM_OBJECT_BUFFER {
        return Err(unfit("the memory object is not a buffer"));
    } else if word(raw, cl::CL_MEM_CONTEXT)? != context.raw() as usize {
        return Err(unfit(
            "the memory object is of another context than the device",
        ));
    } else if flags & cl::CL_MEM_WRITE_ONLY != 0 {
        return Err(unfit(
            "the memory object is CL_MEM_WRITE_ONLY, so no kernel may read it",
        ));
    } else if offset + len > size {
        return Err(unfit(format!(
            "{len} bytes at offset {offset} do not fit a memory object of {size}"
        )));
    }
    let (whole, start) = match word(raw, cl::CL_MEM_ASSOCIATED_MEMOBJECT)? {
        0 => (raw, 0),
        parent => (parent as cl::cl_mem, word(raw, cl::CL_MEM_OFFSET)?),
    };
    // A driver may give kernels the very memory that the object was made from.
    let host: usize = match flags & cl::CL_MEM_USE_HOST_PTR {
        0 => 0,
        _ => word(whole, cl::CL_MEM_HOST_PTR)?,
    };
    let buffer = Buffer {
        bytes: word(whole, cl::CL_MEM_SIZE)?,
        for_kernels: None,
        // SAFETY: it is a live buffer.
        _handle: unsafe { Handle::retain(cl, whole, Core::retain_buffer, Core::release_buffer) }?,
        _context: context.clone(),
    };
    Ok(Import {
        size: buffer.bytes,
        memory: Memory::new(whole as u64, Owned::new(buffer)),
        offset: start + offset,
        alignment: 1 << (host | WIDEST_TYPE).trailing_zeros(),
        is_read_only: flags & cl::CL_MEM_READ_ONLY != 0,
        holds_reference: true,
    })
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
