//! One experiment for each quirk.

use std::time::Duration;

use polyqueue_backends::{Device, Event, Queue, Result, Workaround};

use super::Answer::{self, No, Skipped, Yes};
use super::busy::Busy;
use super::rig::{Lane, Rig, Subject, await_end, has_ended, leak, within};

/// Twice the four hardware queues that HIP shares out.
const QUEUES: usize = 8;

/// Too large for the pools from which drivers serve small requests.
const FREED_BYTES: usize = 32 << 20;

const TIMESTAMP_PAIRS: usize = 20;

/// `None` stands for a queue that could not be made busy.
fn answer(
    has_quirk: impl Into<Option<bool>>,
    yes: impl Into<String>,
    no: impl Into<String>,
) -> Result<Answer> {
    Ok(match has_quirk.into() {
        Some(true) => Yes(yes.into()),
        Some(false) => No(no.into()),
        None => {
            Skipped("the driver runs kernels inside its calls, so no queue is ever busy".into())
        }
    })
}

pub fn needs_flush(subject: &Subject, patience: Duration) -> Result<Answer> {
    let mut lane = Rig::open(subject, &[Workaround::FlushSyncEvent])?.lane()?;
    lane.show(1)?;
    let end = lane.event()?;
    // A poll may flush, so there is just one, for drivers that show results only after it.
    let ran = within(patience, || Ok(lane.shown() == 1))? || has_ended(end)?;
    lane.finish()?;
    answer(
        !ran,
        "work did not start until its queue was flushed",
        "work ran without a flush",
    )
}

/// Makes one queue wait for the work of another, and flushes only the one that waits.
fn consumer_ends(rig: &Rig, patience: Duration) -> Result<(bool, [Lane; 2])> {
    let (mut producer, mut consumer) = (rig.lane()?, rig.lane()?);
    producer.show(1)?;
    consumer.follow(producer.event()?)?;
    consumer.show(1)?;
    let end = consumer.event()?;
    consumer.queue.flush()?;
    Ok((within(patience, || has_ended(end))?, [producer, consumer]))
}

pub fn needs_producer_flush(subject: &Subject, patience: Duration) -> Result<Answer> {
    let rig = Rig::open(subject, &[Workaround::FlushSyncEvent])?;
    let (ended, mut lanes) = consumer_ends(&rig, patience)?;
    lanes.iter_mut().try_for_each(Lane::finish)?;
    answer(
        !ended,
        "a queue waited for another's event until that queue was flushed too",
        "flushing the queue that waits was enough",
    )
}

pub fn misses_events(subject: &Subject, patience: Duration) -> Result<Answer> {
    let rig = Rig::open(subject, &[Workaround::HostWaitBeforeBarrier])?;
    let (ended, _) = consumer_ends(&rig, patience)?;
    answer(
        !ended,
        "a queue never saw a flushed event that the host had not waited on",
        "a queue saw another's event without help from the host",
    )
}

pub fn queues_not_independent(subject: &Subject, patience: Duration) -> Result<Answer> {
    let rig = Rig::open(subject, &[])?;
    let mut busy = Busy::new(&rig)?;
    let mut others = (1..QUEUES)
        .map(|_| rig.lane())
        .collect::<Result<Vec<_>>>()?;
    let run_others = |(), _: &mut Lane| {
        others
            .iter_mut()
            .try_for_each(|lane| lane.show(1).and_then(|()| lane.finish()))
    };
    answer(
        busy.holds_up(patience, || Ok(()), run_others)?,
        format!("among {QUEUES} queues, one waited for the kernels of another"),
        format!("{} queues went on while another was busy", QUEUES - 1),
    )
}

pub fn free_blocks(subject: &Subject, patience: Duration) -> Result<Answer> {
    let rig = Rig::open(subject, &[])?;
    let bytes = FREED_BYTES.min(rig.properties.max_allocation as usize);
    let free = |memory, _: &mut Lane| {
        drop(memory);
        Ok(())
    };
    answer(
        Busy::new(&rig)?.holds_up(patience, || rig.device.alloc(bytes), free)?,
        "freeing unused memory waited for running kernels",
        "memory was freed while kernels ran",
    )
}

pub fn copy_blocks(subject: &Subject, patience: Duration) -> Result<Answer> {
    let rig = Rig::open(subject, &[Workaround::CopyWaitsForEvent])?;
    answer(
        Busy::new(&rig)?.holds_up(patience, || Ok(()), |(), lane| lane.write())?,
        "enqueueing a small copy of pinned memory waited for the kernels before it",
        "a small copy was enqueued while kernels ran",
    )
}

pub fn timestamps_out_of_order(subject: &Subject, _: Duration) -> Result<Answer> {
    let rig = Rig::open(subject, &[])?;
    if !rig.properties.profiling {
        return Ok(Skipped("the device has no profiling".into()));
    }
    let mut lane = rig.lane()?;
    lane.queue.set_profiling(true)?;
    let mut unusable = 0;
    for _ in 0..TIMESTAMP_PAIRS {
        let before = leak(lane.queue.timestamp()?);
        lane.show(1)?;
        let after = leak(lane.queue.timestamp()?);
        await_end(before)?;
        await_end(after)?;
        unusable += usize::from(after.since(before)?.is_none());
    }
    answer(
        unusable > 0,
        format!("{unusable} of {TIMESTAMP_PAIRS} pairs ran backwards or had no time"),
        format!("all {TIMESTAMP_PAIRS} pairs were in order"),
    )
}
