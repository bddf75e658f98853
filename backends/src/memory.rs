//! Memory, and the ownership of driver objects.

use std::any::{Any, TypeId};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

/// A backend's own object. Dropping it releases its driver handles.
pub struct Owned {
    object: Box<dyn Any + Send + Sync>,
    /// The object would tell it too, but through an indirect call in every launch.
    type_id: TypeId,
}

impl Owned {
    /// Hides the type of `object`.
    pub fn new<T: Any + Send + Sync>(object: T) -> Self {
        Self {
            object: Box::new(object),
            type_id: TypeId::of::<T>(),
        }
    }

    /// The object again.
    ///
    /// # Panics
    /// If another backend made it, which the safety conditions of the traits rule out.
    #[inline]
    pub fn get<T: Any>(&self) -> &T {
        assert!(self.type_id == TypeId::of::<T>(), "another backend's");
        // SAFETY: the object is a `T`.
        unsafe { &*std::ptr::from_ref(&*self.object).cast() }
    }

    /// The same, to change it.
    pub fn get_mut<T: Any>(&mut self) -> &mut T {
        self.object.downcast_mut().expect("another backend's")
    }
}

/// An allocation on a device.
pub struct Memory {
    /// The device address, or the `cl_mem`.
    pub handle: u64,
    /// Never repeats, as a handle may after it is freed.
    pub id: u64,
    /// Whether `Queue::map` gives the host these very bytes.
    pub is_mappable: bool,
    /// Frees the memory when dropped.
    pub owner: Owned,
}

impl Memory {
    /// Wraps a new allocation.
    pub fn new(handle: u64, owner: Owned) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self {
            handle,
            id,
            is_mappable: false,
            owner,
        }
    }

    /// The same, saying whether the host can use it in place.
    #[must_use]
    pub fn mappable(self, is_mappable: bool) -> Self {
        Self {
            is_mappable,
            ..self
        }
    }
}

/// What the host does with mapped memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mapping {
    /// It only reads.
    Read,
    /// It may read and write.
    Update,
    /// It replaces every byte.
    Overwrite,
}

/// How the device reaches host memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// Page-locked, for copies that do not block.
    Pinned,
    /// The same, or whatever else the driver copies a few bytes from most quickly.
    SmallWrites,
    /// Seen by the host and by running kernels at once, for signals.
    Coherent,
}

/// Host memory that a device can reach.
pub struct HostMemory {
    /// The host's address.
    pub pointer: NonNull<u8>,
    /// The address by which kernels and signal writes reach coherent memory.
    pub device_address: u64,
    /// Frees the memory when dropped.
    pub owner: Owned,
}

// SAFETY: the pointer is to plain bytes that `owner` keeps alive, and is tied to no thread.
unsafe impl Send for HostMemory {}
// SAFETY: a shared reference only hands out the address; those who use it synchronise themselves.
unsafe impl Sync for HostMemory {}
