//! The way out of the library, to a vendor's own.

use std::ffi::c_void;
use std::fmt;
use std::ptr;
use std::sync::Arc;

use bytemuck::Pod;
use polyqueue_backends::NativeHandles;

use super::buffer::Buffer;
use crate::error::{Error, Result};
use crate::memory::{Mode, Region};

/// The backend's own handles, valid during the closure of [`Queue::native`](crate::Queue::native).
/// A handle that the backend does not have is null.
pub struct Native {
    handles: NativeHandles,
    listed: Arc<[(Region, Mode)]>,
}

impl Native {
    pub(crate) fn new(handles: NativeHandles, listed: Arc<[(Region, Mode)]>) -> Self {
        Self { handles, listed }
    }

    /// The `hipStream_t`, `CUstream`, `ze_command_list_handle_t` or `cl_command_queue`.
    pub fn queue(&self) -> *mut c_void {
        self.handles.queue
    }

    /// The `CUcontext`, `ze_context_handle_t` or `cl_context`.
    pub fn context(&self) -> *mut c_void {
        self.handles.context
    }

    /// The `ze_device_handle_t` or `cl_device_id`, or the ordinal on HIP and CUDA.
    pub fn device(&self) -> *mut c_void {
        self.handles.device
    }

    /// The `cl_mem` or the base address behind `buffer`, and the buffer's offset in it, in bytes.
    /// An empty buffer gives null.
    ///
    /// # Errors
    /// `InvalidArgument` unless the buffer lies within one that was listed for this command.
    pub fn memory<T: Pod>(&self, buffer: &Buffer<T>) -> Result<(*mut c_void, usize)> {
        let wanted = &buffer.region;
        if wanted.len == 0 {
            return Ok((ptr::null_mut(), 0));
        }
        let contains = |listed: &Region| {
            Arc::ptr_eq(&listed.block, &wanted.block)
                && listed.offset <= wanted.offset
                && wanted.range().end <= listed.range().end
        };
        if !self.listed.iter().any(|(listed, _)| contains(listed)) {
            let message = "the buffer is not among the reads or writes of this native command";
            return Err(Error::invalid(message));
        }
        Ok((
            ptr::with_exposed_provenance_mut(wanted.native_base()),
            wanted.offset,
        ))
    }
}

impl fmt::Debug for Native {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.handles.fmt(f)
    }
}
