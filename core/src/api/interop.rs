//! What is exchanged with other libraries.

use std::ffi::c_void;
use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::LiveQueue;
use crate::config::Backend;
use crate::memory::Lent;
use crate::sched::Followed;

/// A driver's context and a device in it, for [`Device::adopt`](crate::Device::adopt).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NativeContext {
    /// Whose handles these are.
    pub backend: Backend,
    /// The `CUcontext`, `ze_context_handle_t` or `cl_context`. Null on HIP and the host, and on CUDA
    /// for the primary context.
    pub context: *mut c_void,
    /// The `ze_device_handle_t` or `cl_device_id`, or the ordinal on HIP and CUDA.
    pub device: *mut c_void,
}

/// Where some memory begins, as its driver knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ForeignMemory {
    /// An address, or a `cl_mem`.
    pub handle: *mut c_void,
    /// The distance from there, in bytes.
    pub offset: usize,
    /// Whether it must not be written.
    pub is_read_only: bool,
}

impl ForeignMemory {
    /// Writable memory that begins at `handle`.
    pub fn new(handle: *mut c_void) -> Self {
        Self {
            handle,
            offset: 0,
            is_read_only: false,
        }
    }
}

/// A buffer's memory, in the hands of another library. It is not reused while this lives.
///
/// Dropping it ends the loan: later commands on the memory, and its reuse, follow what the borrower
/// has put in the queue of [`Queue::lend`](crate::Queue::lend) by then. That takes the queue's lock as
/// an enqueue does, and never waits for the device.
#[must_use = "the loan ends when this is dropped"]
pub struct Loan {
    memory: ManuallyDrop<Lent>,
    queue: Arc<LiveQueue>,
    followed: Followed,
}

impl Loan {
    pub(crate) fn new(memory: Lent, queue: Arc<LiveQueue>, followed: Followed) -> Self {
        let memory = ManuallyDrop::new(memory);
        Self {
            memory,
            queue,
            followed,
        }
    }

    /// Where the buffer begins. The handle of an empty one is null.
    pub fn memory(&self) -> ForeignMemory {
        ForeignMemory {
            handle: std::ptr::with_exposed_provenance_mut(self.memory.native_base()),
            offset: if self.memory.len == 0 {
                0
            } else {
                self.memory.offset
            },
            is_read_only: self.memory.is_read_only(),
        }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if self.queue.is_adopted
            && let Err(error) = self.queue.take_back(&self.memory, &self.followed)
            && self.queue.context.lost().is_none()
        {
            return log::warn!("leaking lent memory, whose borrower cannot be followed: {error}");
        }
        // SAFETY: it is not used again.
        unsafe { ManuallyDrop::drop(&mut self.memory) }
    }
}

impl fmt::Debug for Loan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Loan({} bytes on {})",
            self.memory.len,
            self.queue.timeline.place()
        )
    }
}
