//! Allocating, and moving data between the host and the device.

use std::sync::Arc;
use std::time::{Duration, Instant};

use polyqueue_backends::HostMemory;

use super::Queue;
use super::live::LiveQueue;
use crate::api::buffer::bytes_of;
use crate::command::work::Work;
use crate::memory::allocation::Region;
use crate::memory::host_bytes::Loan;
use crate::memory::pool::{self, Lease};
use crate::sched::command::Operation;
use crate::sched::enqueue::Ties;
use crate::sched::timeline::{Goal, Timeline};
use crate::{Buffer, Error, ErrorKind, Event, Pending, Pinned, Pod, Result, limits};

impl Queue {
    /// A buffer of `len` elements, whose contents are unspecified but safe to read.
    /// Any queue of the device may use it.
    ///
    /// # Errors
    /// `OutOfMemory` above the device's largest allocation, or if there is no room even after work
    /// in flight has ended and unused memory has been freed.
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let (bytes, limit) = (bytes_of::<T>(len)?, self.device.info().max_allocation());
        if bytes as u64 > limit {
            let message = format!("{bytes} bytes exceed the largest allocation, {limit} bytes");
            return Err(Error::new(ErrorKind::OutOfMemory, message).at(self.device.info()));
        }
        Ok(Buffer::new(Region::new(self.context(), bytes)?, len))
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
        // SAFETY: the loan ends within this call, and the source of a write is only read.
        let loan = unsafe { Loan::new(data.as_ptr().cast_mut()) };
        let goal = submit_staged(queue, Ties::default(), || Operation::Write {
            from: loan.bytes.clone(),
            to: to.region.clone(),
        })?;
        stage_while_moving(&queue.timeline, &loan, data.len());
        loan.keep_rest(data)?;
        queue.force(goal.as_ref())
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
        let ties = Ties {
            observed: true,
            ..Ties::default()
        };
        let goal = submit_staged(queue, ties, || Operation::Read {
            from: from.region.clone(),
            to: to.bytes.clone(),
        })?;
        queue.force(goal.as_ref())?;
        Ok(Event::new(goal.expect("asked for")))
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
        self.copy_pinned(to, from, |to, from| Work::WritePinned { from, to })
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
        self.copy_pinned(from, to, |from, to| Work::ReadPinned { from, to })
    }

    fn copy_pinned<T: Pod>(
        &self,
        buffer: &Buffer<T>,
        pinned: Pinned<T>,
        work: fn(Region, Arc<Lease<HostMemory>>) -> Work,
    ) -> Result<Pending<Pinned<T>>> {
        let queue = self.running("a pinned copy")?;
        self.check_transfer(buffer, pinned.len())?;
        self.check_owns(&pinned.context, "the pinned memory")?;
        let goal = match pinned.memory.clone() {
            Some(memory) => {
                queue.observe(Operation::Work(work(buffer.region.clone(), memory)), None)
            }
            None => queue.record(),
        };
        Ok(Pending::new(Event::new(goal?), pinned, None))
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

/// Enqueues a copy, and if there is no memory for its staging, makes room and tries again.
fn submit_staged(
    queue: &LiveQueue,
    ties: Ties<'_>,
    copy: impl Fn() -> Operation,
) -> Result<Option<Goal>> {
    pool::with_room(&queue.timeline.context, || {
        queue.submit_unforced(copy(), ties)
    })
}

/// Lets a large write go through staging straight from the user's memory, which saves a heap copy.
/// It gives up as soon as the queue stands still, because a write must not wait for earlier work.
fn stage_while_moving(timeline: &Arc<Timeline>, loan: &Loan<'_>, len: usize) {
    const STANDSTILL: Duration = Duration::from_millis(20);
    let mut backoff = timeline.context.backoff();
    let mut moved = Instant::now();
    let mut progress = timeline.progress();
    while len - loan.taken() > limits::STAGING_CHUNK / 8 && moved.elapsed() < STANDSTILL {
        timeline.poll(0, backoff.pace());
        backoff.give_way();
        if std::mem::replace(&mut progress, timeline.progress()) != progress {
            moved = Instant::now();
            backoff.reset();
        } else if !timeline.is_busy() {
            return;
        }
    }
}
