//! Allocating, and moving data between the host and the device.

use std::ops::RangeBounds;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytemuck::Pod;
use polyqueue_backends::SMALL_WRITE;

use super::{Queue, Target};
use crate::api::bounds::within;
use crate::api::{Buffer, Event, Pending, Pinned};
use crate::command::{Operation, Work};
use crate::config::limits;
use crate::error::{Error, ErrorKind, Result};
use crate::memory::{Lease, Loan, Region, bytes_of};
use crate::sched::{Scheduler, Ties, room};
use crate::sync::Timeline;

impl Queue {
    /// A buffer of `len` elements, whose contents are unspecified but safe to read.
    /// Any queue of the device may use it.
    ///
    /// While much memory of dropped buffers awaits release, this waits for the work that uses it.
    ///
    /// # Errors
    /// `OutOfMemory` above the device's largest allocation, or if live buffers leave no room.
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let (bytes, limit) = (bytes_of::<T>(len)?, self.device.info().max_allocation());
        if bytes as u64 > limit {
            let message = format!("{bytes} bytes exceed the largest allocation, {limit} bytes");
            return Err(Error::new(ErrorKind::OutOfMemory, message).at(self.device.info()));
        }
        let allocator = self.device.allocator();
        let allocation = match &self.target {
            Target::Live(queue) => room::allocate(allocator, bytes, Some(&queue.timeline))?,
            Target::Graph(recorder) => {
                recorder.note_allocation(room::allocate(allocator, bytes, None)?)
            }
        };
        Ok(Buffer::new(allocation, len))
    }

    /// A buffer of `len` zeroed elements.
    ///
    /// # Errors
    /// As for [`alloc`](Self::alloc), and those of [every enqueue](Queue#errors).
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer: Buffer<T> = self.alloc(len)?;
        self.fill(&buffer, T::zeroed())?;
        Ok(buffer)
    }

    /// A buffer with a copy of `data`, which the queue is done with on return.
    ///
    /// # Errors
    /// As for [`alloc`](Self::alloc), and those of [every enqueue](Queue#errors).
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        let buffer: Buffer<T> = self.alloc(data.len())?;
        self.write(&buffer, data)?;
        Ok(buffer)
    }

    /// Copies `data` into a buffer. The queue is done with `data` on return.
    ///
    /// # Errors
    /// `InvalidArgument` for unequal lengths, and those of [every enqueue](Queue#errors).
    pub fn write<T: Pod>(&self, to: &Buffer<T>, data: &[T]) -> Result<()> {
        let queue = self.running("a copy from the host")?;
        self.check_transfer(to, data.len())?;
        if to.region.len == 0 {
            return self.submit_nothing();
        }
        let data: &[u8] = bytemuck::cast_slice(data);
        if data.len() <= SMALL_WRITE {
            let mut bytes = [0_u8; SMALL_WRITE];
            bytes[..data.len()].copy_from_slice(data);
            let write = || Operation::SmallWrite(bytes, to.region.region());
            let enqueue = || queue.enqueue_owned(write(), Ties::default());
            return queue.force(room::with_room(self.device.allocator(), enqueue)?.as_ref());
        }
        if data.len() > limits::STAGED_COPY && to.region.place().memory.is_mappable {
            let_short_work_end(queue);
        }
        // Each attempt has a loan of its own, since one that is refused may have taken some bytes.
        let (loan, completion) = room::with_room(self.device.allocator(), || {
            // SAFETY: the loan ends within this call, and the source of a write is only read.
            let loan = unsafe { Loan::new(data.as_ptr().cast_mut()) };
            let (from, to) = (loan.bytes.clone(), to.region.region());
            let enqueued = queue.enqueue_owned(Operation::Write(from, to), Ties::default());
            enqueued.map(|completion| (loan, completion))
        })?;
        stage_while_moving(queue, &loan, data.len());
        loan.keep_rest(data)?;
        queue.force(completion.as_ref())
    }

    /// Starts copying a buffer to a new vector.
    ///
    /// # Errors
    /// `OutOfMemory` on the host, and those of [every enqueue](Queue#errors).
    pub fn download<T: Pod + Send>(&self, from: &Buffer<T>) -> Result<Pending<Vec<T>>> {
        let mut data: Vec<T> = bytemuck::try_zeroed_vec(from.len())
            .map_err(|()| Error::out_of_host_memory(from.region.len))?;
        // SAFETY: the `Pending` owns the vector's memory, and ends the loan before it lets go of that.
        let loan = unsafe { Loan::new(data.as_mut_ptr().cast()) };
        let event = self.start_read(from, from.len(), &loan)?;
        Ok(Pending::new(event, data, Some(loan)))
    }

    /// Copies a buffer to `to`, and waits for that. After an error nothing more is written to `to`.
    ///
    /// # Errors
    /// `InvalidArgument` for unequal lengths, those of [every enqueue](Queue#errors), and those of
    /// [`Event::wait`].
    pub fn read<T: Pod>(&self, from: &Buffer<T>, to: &mut [T]) -> Result<()> {
        // SAFETY: the loan ends within this call, during which `to` is borrowed exclusively.
        let loan = unsafe { Loan::new(to.as_mut_ptr().cast()) };
        self.start_read(from, to.len(), &loan)?.wait()
    }

    fn start_read<T: Pod>(&self, from: &Buffer<T>, len: usize, to: &Loan<'_>) -> Result<Event> {
        let queue = self.running("a copy to the host")?;
        self.check_transfer(from, len)?;
        if from.region.len == 0 {
            return self.record();
        }
        let completion = room::with_room(self.device.allocator(), || {
            let (from, to) = (from.region.region(), to.bytes.clone());
            queue.enqueue_owned(Operation::Read(from, to), Ties::OBSERVED)
        })?;
        queue.force(completion.as_ref())?;
        Ok(Event::new(completion.expect("asked for")))
    }

    /// Copies pinned memory into a buffer with no staging. The queue owns `from` until the copy is
    /// done, and then hands it back; after a failure it is released.
    ///
    /// # Errors
    /// `InvalidArgument` for unequal lengths, and those of [every enqueue](Queue#errors).
    pub fn write_pinned<T: Pod + Send>(
        &self,
        to: &Buffer<T>,
        from: Pinned<T>,
    ) -> Result<Pending<Pinned<T>>> {
        self.write_pinned_part(to, from, ..)
    }

    /// As [`write_pinned`](Self::write_pinned), from the elements in `part`. The queue owns all of `from`.
    ///
    /// # Errors
    /// `InvalidArgument` unless `part` lies within `from` and is as long as `to`, and those of
    /// [every enqueue](Queue#errors).
    pub fn write_pinned_part<T: Pod + Send>(
        &self,
        to: &Buffer<T>,
        from: Pinned<T>,
        part: impl RangeBounds<usize>,
    ) -> Result<Pending<Pinned<T>>> {
        self.copy_pinned(to, from, part, |to, from| Work::WritePinned { from, to })
    }

    /// Copies a buffer into pinned memory, which it treats as [`write_pinned`](Self::write_pinned) does.
    ///
    /// # Errors
    /// `InvalidArgument` for unequal lengths, and those of [every enqueue](Queue#errors).
    pub fn read_pinned<T: Pod + Send>(
        &self,
        from: &Buffer<T>,
        to: Pinned<T>,
    ) -> Result<Pending<Pinned<T>>> {
        self.read_pinned_part(from, to, ..)
    }

    /// As [`read_pinned`](Self::read_pinned), into the elements in `part`. The others keep their values.
    ///
    /// # Errors
    /// `InvalidArgument` unless `part` lies within `to` and is as long as `from`, and those of
    /// [every enqueue](Queue#errors).
    pub fn read_pinned_part<T: Pod + Send>(
        &self,
        from: &Buffer<T>,
        to: Pinned<T>,
        part: impl RangeBounds<usize>,
    ) -> Result<Pending<Pinned<T>>> {
        self.copy_pinned(from, to, part, |from, to| Work::ReadPinned { from, to })
    }

    fn copy_pinned<T: Pod>(
        &self,
        buffer: &Buffer<T>,
        pinned: Pinned<T>,
        part: impl RangeBounds<usize>,
        work: fn(Region, Arc<Lease>) -> Work,
    ) -> Result<Pending<Pinned<T>>> {
        let queue = self.running("a pinned copy")?;
        let part = within(part, pinned.len(), "pinned memory")?;
        self.check_transfer(buffer, part.len())?;
        self.check_owns(&pinned.context, "the pinned memory")?;
        let completion = match &pinned.memory {
            Some(whole) if buffer.region.len > 0 => {
                let memory = Arc::new(whole.part(part.start * size_of::<T>(), buffer.region.len));
                queue.observe(Operation::Work(work(buffer.region.region(), memory)))
            }
            _ => queue.record(),
        };
        Ok(Pending::new(Event::new(completion?), pinned, None))
    }

    fn check_transfer<T: Pod>(&self, buffer: &Buffer<T>, host_len: usize) -> Result<()> {
        self.check_owns(buffer.region.context(), "the buffer")?;
        if buffer.len() == host_len {
            return Ok(());
        }
        Err(self.invalid(format_args!(
            "the buffer has {} elements and the host's memory {host_len}; slice one to fit",
            buffer.len()
        )))
    }
}

/// A write is made in place only on an idle queue, and the last such write leaves a little to end.
fn let_short_work_end(queue: &Arc<Scheduler>) {
    const PATIENCE: Duration = Duration::from_micros(200);
    let (began, backoff) = (Instant::now(), queue.context.backoff());
    while queue.timeline.is_busy() && began.elapsed() < PATIENCE {
        queue.poll(0, backoff.pace());
        backoff.give_way();
    }
}

/// Lets a large write go to staging or into place straight from the user's memory, which saves a heap copy.
/// It gives up as soon as the queue stands still, because a write must not wait for earlier work.
fn stage_while_moving(queue: &Arc<Scheduler>, loan: &Loan<'_>, len: usize) {
    const STANDSTILL: Duration = Duration::from_millis(20);
    let timeline: &Timeline = &queue.timeline;
    let mut backoff = timeline.context.backoff();
    let mut moved = Instant::now();
    // Another thread may be the one that copies.
    let look = || (loan.taken(), timeline.progress());
    let mut seen: (usize, u64) = look();
    while len - seen.0 > limits::STAGED_COPY && moved.elapsed() < STANDSTILL {
        queue.poll(0, backoff.pace());
        backoff.give_way();
        if std::mem::replace(&mut seen, look()) != seen {
            moved = Instant::now();
            backoff.reset();
        } else if !timeline.is_busy() {
            return;
        }
    }
}
