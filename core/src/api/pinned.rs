//! Page-locked host memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

use bytemuck::Pod;

use crate::driver::Context;
use crate::error::{Error, Result};
use crate::memory::{Allocator, Lease, bytes_of};
use crate::sched::room;

/// What backends promise for host memory.
const ALIGNMENT: usize = 128;

/// Page-locked host memory, which its device copies to and from with no staging. It has one owner:
/// a queue takes it for a copy, and hands it back afterwards.
pub struct Pinned<T> {
    pub(crate) context: Arc<Context>,
    /// None if there are no bytes.
    pub(crate) memory: Option<Arc<Lease>>,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Pinned<T> {
    pub(crate) fn new(allocator: &Arc<Allocator>, len: usize) -> Result<Self> {
        let context = &allocator.context;
        context.check()?;
        if align_of::<T>() > ALIGNMENT {
            let message = format!("pinned memory is aligned to no more than {ALIGNMENT} bytes");
            return Err(Error::invalid(message));
        }
        let bytes = bytes_of::<T>(len)?;
        let memory =
            (bytes > 0).then(|| room::with_room(allocator, || allocator.pinned.lease(bytes)));
        let pinned = Self {
            context: context.clone(),
            memory: memory.transpose()?.map(Arc::new),
            len,
            element: PhantomData,
        };
        // SAFETY: the block is ours alone and holds `len` elements, and zeros are a valid `Pod`.
        unsafe { pinned.start().write_bytes(0, len) };
        Ok(pinned)
    }
}

impl<T> Pinned<T> {
    fn start(&self) -> NonNull<T> {
        let memory = self.memory.as_ref();
        memory.map_or(NonNull::dangling(), |memory| memory.pointer.cast())
    }
}

impl<T> Deref for Pinned<T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        // SAFETY: the elements are initialised and aligned, and while a copy uses them, this value
        // is out of reach inside a `Pending`.
        unsafe { std::slice::from_raw_parts(self.start().as_ptr(), self.len) }
    }
}

impl<T> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and there is one owner.
        unsafe { std::slice::from_raw_parts_mut(self.start().as_ptr(), self.len) }
    }
}

impl<T> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pinned([{}; {}])", std::any::type_name::<T>(), self.len)
    }
}
