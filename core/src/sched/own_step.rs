//! Host steps whose code is the library's own, and uses the driver in its queue's turn.

use std::ptr::NonNull;
use std::sync::Arc;

use polyqueue_backends::{Mapping, Op};

use super::host_call;
use super::in_flight::InFlight;
use super::scheduler::Scheduler;
use crate::command::Code;
use crate::error::{BoxError, Error, Result};
use crate::memory::{Lease, Mode, Region};
use crate::sys::process;

/// The outer error is ours, and keeps its kind. The inner one is the user's.
pub type Outcome = Result<Result<(), BoxError>>;

/// The code of a step, which is given the queue that runs it.
pub fn code(run: impl FnOnce(&Arc<Scheduler>) -> Outcome + Send + 'static) -> Code {
    Code::Host(Box::new(move || {
        let queue: Arc<Scheduler> = host_call::current().expect("it runs as a host step");
        run(&queue).unwrap_or_else(|error| {
            fail(&queue, error);
            Ok(())
        })
    }))
}

fn fail(queue: &Arc<Scheduler>, cause: Error) {
    let locked = queue.lock();
    locked.in_flight.fail(locked.in_flight.submitted + 1, cause);
}

/// Gives `see` the bytes of a region at an address with this alignment: in place if it can, or else a
/// copy, which goes back if `mode` writes and `see` succeeds.
pub fn with_view(
    queue: &Arc<Scheduler>,
    (region, mode): (&Region, Mode),
    align: usize,
    see: impl FnOnce(NonNull<u8>) -> Result<(), BoxError>,
) -> Outcome {
    if region.place().memory.is_mappable {
        let mapping = if mode.writes() {
            Mapping::Update
        } else {
            Mapping::Read
        };
        // It outlives a panic in `see`, and a failure of the mapping's fence.
        let _unmap = Unmap(queue);
        let start: NonNull<u8> = finish(queue, |in_flight| in_flight.map(region, mapping))?;
        if start.addr().get().is_multiple_of(align) {
            return Ok(see(start));
        }
    }
    let copy = Pinned(
        Some(region.block.allocator.pinned.lease(region.len + align)?),
        queue,
    );
    let lease: &Lease = copy.0.as_ref().expect("present until dropped");
    let offset: usize = lease.pointer.align_offset(align);
    let (host, device, len) = (lease.at(offset), region.place(), region.len);
    let transfer = |op: Op<'_>| finish(queue, |in_flight| in_flight.submit(&op, None, true));
    transfer(Op::Read {
        from: device,
        to: host,
        len,
    })?;
    // SAFETY: the lease has room for the bytes at any alignment.
    let seen = see(unsafe { lease.pointer.add(offset) });
    if seen.is_ok() && mode.writes() {
        transfer(Op::Write {
            from: host,
            to: device,
            len,
        })?;
    }
    Ok(seen)
}

/// Makes a driver call for the running step, and waits until its work has ended, also if it is refused.
/// That has no limit, since whoever waits for the step has their own.
fn finish<T>(queue: &Arc<Scheduler>, call: impl FnOnce(&mut InFlight) -> Result<T>) -> Result<T> {
    let mut locked = queue.lock();
    let called: Result<T> = call(&mut locked.in_flight);
    let called = called.map_err(|error| queue.timeline.locate(error, &locked.held.entries[0]));
    locked.in_flight.fence();
    drop(locked);
    let backoff = queue.context.backoff();
    while queue.timeline.is_busy() {
        process::check()?;
        queue.poll(0, backoff.pace());
        backoff.give_way();
    }
    queue.context.check().and(called)
}

struct Unmap<'a>(&'a Arc<Scheduler>);

impl Drop for Unmap<'_> {
    fn drop(&mut self) {
        if let Err(error) = finish(self.0, InFlight::unmap) {
            fail(self.0, error);
        }
    }
}

/// Memory that is leaked if a copy may still be using it.
struct Pinned<'a>(Option<Lease>, &'a Scheduler);

impl Drop for Pinned<'_> {
    fn drop(&mut self) {
        if self.1.context.check().is_err() {
            std::mem::forget(self.0.take());
        }
    }
}
