//! Typed device memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use bytemuck::Pod;

use super::bounds::within;
use crate::error::{Error, Result};
use crate::memory::{Allocation, Region};
use crate::program::args::sealed::{Element, Given, Passed};

/// Memory on a device, or a view of part of it. A clone is another handle to the same memory.
///
/// Commands on different queues that touch overlapping memory, one of them writing, run in the
/// order they were enqueued. Dropping a buffer never waits: its memory is reused behind the work
/// that still uses it.
pub struct Buffer<T> {
    pub(crate) region: Allocation,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Buffer<T> {
    pub(crate) fn new(region: Allocation, len: usize) -> Self {
        Self {
            region,
            len,
            element: PhantomData,
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether it is imported memory that no command may write.
    pub fn is_read_only(&self) -> bool {
        self.region.is_read_only()
    }

    /// A view of the same memory. Any offset works, as a portable kernel's argument too.
    ///
    /// # Errors
    /// `InvalidArgument` if the range does not lie within the buffer.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Buffer<T>> {
        let range = within(range, self.len, "a buffer")?;
        let (start, len, size) = (range.start, range.len(), size_of::<T>());
        let region = Allocation::of(self.region.part(start * size, len * size));
        Ok(Self::new(region, len))
    }

    /// A view of the same memory as another type.
    ///
    /// # Errors
    /// `InvalidArgument` if the bytes are no whole number of `U`, or do not start aligned for one.
    pub fn cast<U: Pod>(&self) -> Result<Buffer<U>> {
        let Region { offset, len, .. } = *self.region;
        let (size, align) = (size_of::<U>(), align_of::<U>());
        if size == 0 || !len.is_multiple_of(size) || !self.region.is_aligned(align) {
            return Err(Error::invalid(format!(
                "cannot view {len} bytes at offset {offset} as {}, of size {size} and alignment {align}",
                std::any::type_name::<U>()
            )));
        }
        let region = Allocation::of(self.region.region());
        Ok(Buffer::new(region, len / size))
    }

    /// Whether the two have a byte in common. A safe function around a kernel asks this to rule out
    /// a race between its arguments.
    pub fn overlaps<U>(&self, other: &Buffer<U>) -> bool {
        self.region.overlaps(&other.region)
    }
}

impl<T> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        let region = Allocation::of(self.region.region());
        Self { region, ..*self }
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (element, device) = (std::any::type_name::<T>(), self.region.context().hardware);
        write!(f, "Buffer([{element}; {}] on {device})", self.len)
    }
}

crate::program::args::arguments! {
    <T: Pod> Buffer<T> => |buffer| Passed::Buffer(&buffer.region);
    <T: Pod> &Buffer<T> => |buffer| Passed::Buffer(&buffer.region);
}
