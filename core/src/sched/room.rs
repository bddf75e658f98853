//! Makes room for an allocation, by waiting for the work on buffers that have been dropped.

use std::sync::Arc;
use std::time::Duration;

use super::scheduler::{BRIEFLY, Scheduler};
use super::wait::Patience;
use super::{host_call, load, wait};
use crate::config::limits;
use crate::driver::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::memory::{Allocation, Allocator, MemoryUsage};
use crate::sync::{Completion, SyncPoint, Timeline};
use crate::sys::{Countdown, Errand};

/// `queue` is where the buffer is likely to be used first.
pub fn allocate(
    allocator: &Arc<Allocator>,
    len: usize,
    queue: Option<&Timeline>,
) -> Result<Allocation> {
    allocator.context.check()?;
    loop {
        let grant = (len > 0).then(|| allocator.reuse(len, queue));
        if grant.as_ref().is_none_or(Option::is_some) {
            return Ok(Allocation::new(allocator, len, grant.flatten()));
        }
        if !wait_for_bound(allocator, len) {
            break;
        }
    }
    let (context, own) = (&allocator.context, allocator.clone());
    let allocate = move || Allocation::if_room(&own, len, None);
    // The driver may keep every call out while it frees memory or loads code.
    let deletions = &context.hardware.deletions;
    let attempt = || match deletions.is_blocked() && !deletions.has_spinner() {
        true => load::supervise(context, "allocating", Errand::start(allocate.clone())),
        false => allocate(),
    };
    with_room(allocator, attempt).map_err(|error| match error.kind() {
        ErrorKind::OutOfMemory => out_of_memory(allocator, len, &error),
        _ => error,
    })
}

/// Keeps the reserve within its soft bound before it grows by `len` bytes. Returns whether work has
/// ended meanwhile, so that something may be there to reuse.
#[cold]
fn wait_for_bound(allocator: &Allocator, len: usize) -> bool {
    let deletions = &allocator.context.hardware.deletions;
    // A host function may be what the work waits for, and a spinning kernel may wait for the caller.
    let may_wait = !host_call::is_current() && !deletions.has_spinner();
    let time_for = |bytes: u64| limits::UNGATED_RELEASE + Duration::from_millis(bytes >> 20);
    if let Some((point, awaiting)) = allocator.make_way(len).filter(|_| may_wait) {
        let limit = if point.is_gated() {
            limits::GATED_RELEASE
        } else {
            time_for(awaiting)
        };
        if wait::wait(&[point.into()], Patience::UntilStalledFor(limit)).is_ok() {
            return true;
        }
        allocator.tolerate(awaiting);
    }
    if allocator.is_shedding()
        && let released = deletions.hurry()
        && may_wait
    {
        released.poll(time_for(len as u64));
    }
    false
}

/// Allocates, and if memory is short, tries again with all that nothing alive needs.
pub fn with_room<T>(allocator: &Allocator, allocate: impl Fn() -> Result<T>) -> Result<T> {
    let is_short =
        |result: &Result<T>| matches!(result, Err(e) if e.kind() == ErrorKind::OutOfMemory);
    let (context, mut latest) = (&allocator.context, allocate());
    // Nothing is freed while a kernel spins, and it might spin until this call returns.
    if !is_short(&latest) || context.hardware.deletions.has_spinner() {
        return latest;
    }
    let openings = Allocator::all_on(context.hardware);
    let shed = || Vec::from_iter(openings.iter().flat_map(|opening| opening.shed_all()));
    // Later commands are left out, or another thread could keep this one here for ever. Work that
    // cannot need the caller comes first, and may hold staging.
    let queues = Scheduler::all_on(context.hardware);
    let ungated = queues.iter().filter_map(|queue| {
        let last: u64 = queue.lock_within(BRIEFLY)?.enqueued;
        let ungated: u64 = last.min(queue.timeline.last_ungated());
        Some(SyncPoint::new(&queue.timeline, ungated))
    });
    let mut awaited = Vec::from_iter(ungated.chain(shed())).into_iter();
    loop {
        for mut locked in queues.iter().filter_map(|queue| queue.lock_within(BRIEFLY)) {
            locked.in_flight.fences.recall_lent();
        }
        shed();
        if let Err(error) = release(context) {
            return latest.map_err(|short| Error::new(short.kind(), format!("{short}; {error}")));
        }
        latest = allocate();
        let next: Option<SyncPoint> = awaited.find(|point| !point.has_ended());
        let Some(point) = next.filter(|_| is_short(&latest)) else {
            return latest;
        };
        if let Err(error) = wait::until_stalled(&[point.into()])
            && error.kind() == ErrorKind::Timeout
        {
            return latest.map_err(|short| Error::new(short.kind(), format!("{short}; {error}")));
        }
    }
}

/// Gives the driver back what no buffer uses, once the work on it has ended.
pub fn trim(allocator: &Allocator) -> Result<()> {
    let context: &Context = &allocator.context;
    context.check()?;
    let awaited = allocator.shed_all().into_iter().map(Completion::from);
    wait::until_stalled(&Vec::from_iter(awaited))?;
    allocator.shed_all();
    allocator.release_imports();
    // Not for long, as another thread's drop of an owner may need something that the caller holds.
    Countdown::new(limits::UNGATED_RELEASE).retry(|pause| match allocator.is_releasing_imports() {
        true => {
            std::thread::sleep(pause.min(Duration::from_millis(1)));
            None
        }
        false => Some(()),
    });
    release(context)
}

/// Has the driver free what has been shed, and waits for that unless a kernel is spinning.
fn release(context: &Context) -> Result<()> {
    let released = context.hardware.deletions.hurry();
    match context.hardware.deletions.has_spinner() {
        true => Ok(()),
        false => load::supervise(context, "freeing memory", released),
    }
}

#[cold]
fn out_of_memory(allocator: &Allocator, len: usize, cause: &Error) -> Error {
    let (context, MemoryUsage { live, reserved, .. }) = (&allocator.context, allocator.usage());
    let all: u64 = context.properties().memory;
    let spinner = match context.hardware.deletions.has_spinner() {
        true => ", and none is freed while a kernel spins on a signal",
        false => "",
    };
    let message = format!(
        "no room for {len} bytes: live buffers take {live}, and {reserved} of the device's {all} are reserved{spinner}; {cause}"
    );
    Error::new(ErrorKind::OutOfMemory, message)
}
