//! Zeroed memory whose allocation can fail, and addresses in it.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use polyqueue_frontend::HOST_STACK;

use super::machine::MEMORY;
use crate::{Error, ErrorKind, HostMemory, Place, Result};

/// The alignment of `double16`, the widest type of OpenCL C.
pub const ALIGNMENT: usize = 128;

/// What a block leaves of a limited address space, as a queue that cannot start a thread fails.
const ROOM_FOR_THREADS: usize = 8 * HOST_STACK;

/// A system that overcommits grants any number of blocks, and kills the process when they are
/// used. Counting them turns that into an error.
static IN_USE: AtomicU64 = AtomicU64::new(0);

/// An allocation that starts at a multiple of [`ALIGNMENT`].
pub struct Block {
    base: NonNull<u8>,
    layout: Layout,
}

// SAFETY: a block owns plain bytes, which are tied to no thread.
unsafe impl Send for Block {}
// SAFETY: a shared reference only hands out the address.
unsafe impl Sync for Block {}

impl Block {
    pub fn zeroed(bytes: usize) -> Result<Self> {
        let refusal = || {
            let (used, all) = (IN_USE.load(Relaxed), *MEMORY);
            let message = format!(
                "the host has no room for {bytes} bytes; buffers take {used} of its {all} bytes"
            );
            Error::new(ErrorKind::OutOfMemory, message)
        };
        // Aligned by hand, as the allocator then takes fresh zero pages and does not touch them.
        let layout = Layout::array::<u8>(bytes.saturating_add(ALIGNMENT)).map_err(|_| refusal())?;
        let mut room = Vec::<u8>::new();
        room.try_reserve_exact(ROOM_FOR_THREADS)
            .map_err(|_| refusal())?;
        // The optimiser would remove an allocation that nothing uses.
        let _room = std::hint::black_box(room);
        let size = layout.size() as u64;
        let reserve = |used: u64| used.checked_add(size).filter(|sum| *sum <= *MEMORY);
        IN_USE
            .fetch_update(Relaxed, Relaxed, reserve)
            .map_err(|_| refusal())?;
        // SAFETY: the size is not zero.
        let Some(base) = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }) else {
            IN_USE.fetch_sub(size, Relaxed);
            return Err(refusal());
        };
        Ok(Self { base, layout })
    }

    pub fn start(&self) -> NonNull<u8> {
        let padding = self.base.addr().get().wrapping_neg() % ALIGNMENT;
        // SAFETY: the allocation has `ALIGNMENT` bytes to spare.
        unsafe { self.base.add(padding) }
    }

    pub fn address(&self) -> u64 {
        self.start().as_ptr().expose_provenance() as u64
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `zeroed` allocated `base` with this layout.
        unsafe { alloc::dealloc(self.base.as_ptr(), self.layout) };
        IN_USE.fetch_sub(self.layout.size() as u64, Relaxed);
    }
}

/// An address in memory that the submitter keeps alive.
#[derive(Clone, Copy)]
pub struct Address(pub u64);

impl Address {
    pub fn at(self, offset: usize) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.0 as usize + offset)
    }
}

impl From<Place<'_>> for Address {
    fn from(place: Place<'_>) -> Self {
        Self(place.device_address())
    }
}

impl From<Place<'_, HostMemory>> for Address {
    fn from(place: Place<'_, HostMemory>) -> Self {
        Self(place.device_address())
    }
}
