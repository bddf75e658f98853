//! Sharing memory with another library, in order with its work.

use bytemuck::Pod;
use polyqueue_backends::Device as _;

use super::Queue;
use crate::api::{Buffer, ForeignMemory, Loan};
use crate::error::Result;
use crate::memory::{self, Lent, bytes_of};
use crate::sys::{Foreign, Owner};

impl Queue {
    /// A buffer over `len` elements of another library's memory, which is never freed. Commands on it,
    /// on any queue, follow what that library has put in this [adopted](crate::Device::adopt_queue)
    /// queue so far. Call [`hand_back`](Self::hand_back) before it uses the memory again.
    ///
    /// `owner` is dropped once the buffer has been and our work on it has ended: by a later `import` or
    /// [`trim`](crate::Device::trim), or on a thread of the library's.
    ///
    /// Memory that lies within a live import becomes a view of that, and the owners go together. Memory
    /// within a [`Loan`] becomes a view of the lent buffer, which needs no owner.
    ///
    /// # Safety
    /// The memory is of this device's context, that long, and valid until our work on it has ended, which
    /// `owner` can see to. The other library's work on it has ended, or is in this queue. Until it is
    /// handed back nothing else writes it, nor reads it if we write: not through another `Device` either.
    ///
    /// # Errors
    /// `InvalidArgument` for memory that the driver does not know as this device's, that is not aligned
    /// for `T`, or that overlaps a live import in part. `Unsupported` while the stream is under capture.
    /// Also the queue's failure.
    pub unsafe fn import<T: Pod>(
        &self,
        memory: ForeignMemory,
        len: usize,
        owner: impl Send + 'static,
    ) -> Result<Buffer<T>> {
        let (queue, owner): (_, Owner) =
            (self.running("an import")?, Foreign(Some(Box::new(owner))));
        let (handle, offset, bytes) = (
            memory.handle.expose_provenance(),
            memory.offset,
            bytes_of::<T>(len)?,
        );
        if bytes == 0 {
            return self.submit_nothing().and_then(|()| self.alloc(len));
        }
        let end: Option<usize> = handle
            .checked_add(offset)
            .and_then(|start| start.checked_add(bytes));
        let limit: u64 = self.device.info().max_allocation();
        if handle == 0 || end.is_none() || bytes as u64 > limit {
            return Err(self.invalid(format_args!(
                "cannot import {bytes} bytes at offset {offset} of {handle:#x}: the handle must not be \
                 null, and the largest allocation has {limit} bytes"
            )));
        }
        // SAFETY: the caller vouches for the handle.
        let mut import =
            (self.context()).call(|device| unsafe { device.import(handle, offset, bytes) })?;
        import.is_read_only |= memory.is_read_only;
        let align: usize = align_of::<T>();
        if !(import.offset | import.alignment).is_multiple_of(align) {
            let element: &str = std::any::type_name::<T>();
            return Err(self.invalid(format_args!(
                "the memory at offset {offset} of {handle:#x} is not aligned for {element}, which needs {align} bytes"
            )));
        }
        let (claim, earlier) = memory::import(self.device.allocator(), import, bytes, owner)?;
        queue.take_over(&claim, &earlier)?;
        Ok(Buffer::new(claim, len))
    }

    /// Makes later commands on an imported buffer, on any queue, follow what the other library has put
    /// in this adopted queue so far. It is the opposite of [`hand_back`](Self::hand_back).
    ///
    /// # Errors
    /// `Unsupported` while the stream is under capture, and those of [every enqueue](Queue#errors).
    pub fn take_over<T: Pod>(&self, buffer: &Buffer<T>) -> Result<()> {
        self.check_owns(buffer.region.context(), "the buffer")?;
        self.running("a hand-over")?.take_over(&buffer.region, &[])
    }

    /// Makes what the other library puts in this adopted queue from now on follow our commands in it,
    /// and those on `buffer` in any queue. It waits while one of them is held, but not for the device.
    /// So a checked kernel may yet fault, which the other library will not hear of: our next call does.
    ///
    /// On a queue that is not adopted, as on the host, it waits for those commands to end.
    ///
    /// # Errors
    /// `Timeout`, `Deadlock`, or `Unsupported` while the stream is under capture: then the other library
    /// must not go on. The queue's failure, or what left the buffer stale: then order holds all the same.
    pub fn hand_back<T: Pod>(&self, buffer: &Buffer<T>) -> Result<()> {
        self.check_owns(buffer.region.context(), "the buffer")?;
        self.running("a hand-over")?
            .hand_back(&buffer.region)
            .map(drop)
    }

    /// Lends a buffer's memory to the library that this queue is shared with, in the order of
    /// [`hand_back`](Self::hand_back).
    ///
    /// # Safety
    /// The borrower stays within the buffer, and does not write it if it is read-only. Its work on it
    /// is in this adopted queue, or has ended, when the loan is dropped. Until then our commands use the
    /// buffer only between a [`take_over`](Self::take_over) and a `hand_back`.
    ///
    /// # Errors
    /// As for `hand_back`.
    pub unsafe fn lend<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Loan> {
        self.check_owns(buffer.region.context(), "the buffer")?;
        let queue = self.running("a loan")?;
        let followed = queue.hand_back(&buffer.region)?;
        Ok(Loan::new(
            Lent::new(&buffer.region),
            queue.clone(),
            followed,
        ))
    }
}
