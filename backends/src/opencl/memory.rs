//! The three kinds of host memory.

use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::ptr::{NonNull, null, null_mut};
use std::sync::Arc;

use opencl_sys as cl;

use super::context::{Context, Handle};
use super::event::OpenClEvent;
use super::status::{create, explain};
use crate::{Error, ErrorKind, HostMemory, Owned, Result};

const ALIGN: usize = 128;

/// Runs a function when dropped.
struct Free<F: FnMut()>(F);

impl<F: FnMut()> Drop for Free<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

/// Wraps an allocation, which is null if it failed.
fn host_memory(
    pointer: *mut c_void,
    bytes: usize,
    free: impl Fn(*mut c_void) + Send + Sync + 'static,
) -> Result<HostMemory> {
    let address = pointer.expose_provenance();
    Ok(HostMemory {
        pointer: NonNull::new(pointer.cast()).ok_or_else(|| exhausted(bytes))?,
        device_address: address as u64,
        owner: Owned::new(Free(move || free(address as *mut c_void))),
    })
}

fn exhausted(bytes: usize) -> Error {
    let message = format!("cannot allocate {bytes} bytes of host memory");
    Error::new(ErrorKind::OutOfMemory, message)
}

/// Memory from the heap.
pub(super) fn ordinary(bytes: usize) -> Result<HostMemory> {
    let layout = Layout::from_size_align(bytes.max(1), ALIGN).map_err(|_| exhausted(bytes))?;
    // SAFETY: the size is not 0.
    let pointer = unsafe { alloc::alloc_zeroed(layout) };
    // SAFETY: the pointer came from this layout, and is freed once.
    let free = move |pointer: *mut c_void| unsafe { alloc::dealloc(pointer.cast(), layout) };
    host_memory(pointer.cast(), bytes, free)
}

/// Fine-grained shared memory with atomics, the only kind in which a running kernel sees the host.
pub(super) fn coherent(context: &Arc<Context>, bytes: usize) -> Result<HostMemory> {
    let Some(svm) = context.device.svm else {
        let message = "the device has no fine-grained shared virtual memory with atomics";
        return Err(Error::new(ErrorKind::Unsupported, message));
    };
    let flags = cl::CL_MEM_READ_WRITE | cl::CL_MEM_SVM_FINE_GRAIN_BUFFER | cl::CL_MEM_SVM_ATOMICS;
    // SAFETY: the device has these capabilities.
    let pointer = unsafe { svm.alloc(context.raw(), flags, bytes, ALIGN as u32) }.value;
    let context = context.clone();
    // SAFETY: the pointer is of this context, and its owner is dropped after the work that uses it.
    let free = move |pointer| unsafe { svm.free(context.raw(), pointer) }.value;
    host_memory(pointer, bytes, free)
}

/// A buffer that the driver placed in page-locked memory, and that stays mapped.
pub(super) fn mapped(
    context: &Arc<Context>,
    queue: &Arc<Handle>,
    bytes: usize,
) -> Result<HostMemory> {
    let cl = context.cl;
    let buffer = context.buffer(cl::CL_MEM_ALLOC_HOST_PTR, bytes)?;
    let access = cl::CL_MAP_READ | cl::CL_MAP_WRITE;
    let mut event = null_mut();
    // SAFETY: the range is the whole buffer, and the new event is ours.
    let (pointer, event) = unsafe {
        let (queue, buffer, out) = (queue.raw, buffer.raw, &raw mut event);
        let pointer = create(|status| {
            cl.enqueue_map(queue, buffer, 0, access, 0, bytes, 0, null(), out, status)
        });
        let pointer = pointer.map_err(|refusal| explain(cl, queue, refusal.error()))?;
        (pointer, OpenClEvent::new(cl, event))
    };
    let held = (buffer, queue.clone(), context.clone());
    let memory = host_memory(pointer, bytes, move |pointer| {
        let (buffer, queue, context) = &held;
        let cl = context.cl;
        // SAFETY: this is the buffer's one mapping, and nothing uses it any more.
        unsafe {
            (cl.enqueue_unmap(queue.raw, buffer.raw, pointer, 0, null(), null_mut())).log();
            cl.flush(queue.raw).log();
        }
    })?;

    event.finish(queue, format_args!("pin {bytes} bytes"))?;
    if pointer.addr().is_multiple_of(ALIGN) {
        Ok(memory)
    } else {
        // A driver that maps into the middle of a page has not locked it either.
        ordinary(bytes)
    }
}
