//! What belongs to another library: its context, and its memory.

use crate::{Error, ErrorKind, Memory, Owned};

/// A context to open a device on.
pub struct ForeignContext {
    /// As `NativeHandles::context` gives it.
    pub handle: usize,
    /// Keeps it valid, and is dropped after all that was made in it.
    pub owner: Owned,
}

/// Another library's memory, in the form that operations take.
pub struct Import {
    /// Dropping it frees nothing.
    pub memory: Memory,
    /// The length of `memory`, of which only the imported bytes may be used.
    pub size: usize,
    /// Where those begin.
    pub offset: usize,
    /// A power of two that divides the real address of the start of `memory`.
    pub alignment: usize,
    /// Whether the driver forbids kernels to write it.
    pub is_read_only: bool,
    /// Whether dropping `memory` calls the driver, and so may wait for the device.
    pub holds_reference: bool,
}

impl Import {
    /// Bytes that are known by their address. The memory starts at an aligned address below them, so
    /// that an offset in it is aligned exactly as the real address is.
    #[cfg(any(
        feature = "cuda",
        feature = "hip",
        feature = "host",
        feature = "level-zero"
    ))]
    pub(crate) fn at_address(address: usize, len: usize) -> Self {
        const ALIGNMENT: usize = 4096;
        let offset: usize = address % ALIGNMENT;
        Self {
            memory: Memory::new((address - offset) as u64, Owned::new(())),
            size: offset + len,
            offset,
            alignment: ALIGNMENT,
            is_read_only: false,
            holds_reference: false,
        }
    }
}

/// The refusal of a handle that cannot be what the caller takes it for.
#[cold]
pub(crate) fn unfit(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}
