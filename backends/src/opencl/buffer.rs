//! Device memory.

use std::sync::Arc;

use super::context::{Context, Handle};
use crate::{Memory, Owned, Result};

/// What owns a `Memory`.
pub(super) struct Buffer {
    pub bytes: usize,
    /// A sub-buffer of all of it, where that is what kernels are given.
    pub for_kernels: Option<Handle>,
    _handle: Handle,
    _context: Arc<Context>,
}

pub(super) fn allocate(context: &Arc<Context>, bytes: usize) -> Result<Memory> {
    let handle = context.buffer(0, bytes)?;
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
    Ok(Memory::new(raw, Owned::new(buffer)))
}
