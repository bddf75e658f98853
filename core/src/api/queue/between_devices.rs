//! A copy with a buffer of another device than its queue's.
//!
//! It is one command with both accesses, so nothing comes between its parts.

use std::sync::Arc;

use super::LiveQueue;
use super::relay::{self, Relay};
use crate::command::{Decline, HostStep, Operation, Rows, Work};
use crate::driver::Context;
use crate::error::{ErrorKind, Result};
use crate::memory::{Mode, Region};
use crate::sched::{Ties, load, own_step};
use crate::sync::Completion;

#[track_caller]
pub fn copy(queue: &Arc<LiveQueue>, from: &Region, to: &Region, rows: Option<Rows>) -> Result<()> {
    let rows = rows.filter(|rows| from.len.max(to.len) > rows.count * rows.width);
    let is_here = |region: &Region| Arc::ptr_eq(region.context(), &queue.context);
    if let Some(range) = queue.range.lock().as_mut() {
        range.decline(Decline::MemoryCopyInRange);
    }
    let (near, far) = if is_here(from) {
        (from, to)
    } else {
        (to, from)
    };
    let (on, operation) = if reaches(near.context(), far.context())? {
        let (from, to) = (from.clone(), to.clone());
        let work = match rows {
            Some(rows) => Work::Copy2d { from, to, rows },
            None => Work::Copy { from, to },
        };
        (near, Operation::Work(work))
    } else {
        // On the target's device, so that no piece can land after a loss has let later commands go.
        (to, through_the_host(&queue.timeline.label, from, to, rows))
    };
    if is_here(on) {
        return queue.submit(operation, Ties::default()).map(drop);
    }
    let aside = relay::open_aside(&queue.timeline.label, on)?;
    // A queue that has failed or is full refuses this, before the copy can no longer be taken back.
    let before = queue.enqueue_owned(Operation::Barrier, Ties::OBSERVED)?;
    let follow = |on: &LiveQueue, operation: Operation, earlier: Option<Completion>| {
        let ties = Ties {
            after: earlier.as_slice(),
            ignores_limit: true,
            ..Ties::OBSERVED
        };
        on.enqueue_owned(operation, ties)
    };
    let copied: Option<Completion> = follow(&aside, operation, before)?;
    match follow(queue, Operation::Barrier, copied) {
        // The copy came first, and an error would say that it is not made.
        Err(error) if error.kind() == ErrorKind::Cancelled => Ok(()),
        after => queue.force(after?.as_ref()),
    }
}

/// Whether the queues of one device can copy to and from the memory of another.
fn reaches(near: &Arc<Context>, far: &Arc<Context>) -> Result<bool> {
    if Arc::ptr_eq(near, far) {
        return Ok(true);
    }
    if let Some(known) = near.reaches(far) {
        return Ok(known);
    }
    // Mapping another device's memory may wait for every kernel on both.
    if [near, far]
        .iter()
        .any(|own| own.hardware.deletions.has_spinner())
    {
        return Ok(false);
    }
    let (own, other) = (near.clone(), far.clone());
    load::load(near, "reaching another device", move || own.connect(&other))
}

#[track_caller]
fn through_the_host(label: &str, from: &Region, to: &Region, rows: Option<Rows>) -> Operation {
    let mode = if rows.is_some() {
        Mode::Update
    } else {
        Mode::Overwrite
    };
    let accesses = [(from.clone(), Mode::Read), (to.clone(), mode)];
    let relay = Relay {
        label: label.to_owned(),
        from: from.clone(),
        to: to.clone(),
        rows: rows.unwrap_or(Rows {
            from_pitch: from.len,
            to_pitch: from.len,
            width: from.len,
            count: 1,
        }),
    };
    let code = own_step::code(move |_| relay.run().map(Ok));
    Operation::Host(HostStep::new("copy between devices", code, accesses.into()))
}
