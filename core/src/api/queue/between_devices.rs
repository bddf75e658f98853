//! A copy with a buffer of another device than its queue's. Between two devices it goes through the host.

use std::sync::Arc;

use super::LiveQueue;
use crate::command::{Operation, Rows, Work};
use crate::error::Result;
use crate::memory::{Allocation, HostBytes, Region};
use crate::sched::{Ties, room};
use crate::sync::Completion;

/// Each buffer is used by one command, so no other comes between its parts.
pub fn copy(queue: &Arc<LiveQueue>, from: &Region, to: &Region, rows: Option<Rows>) -> Result<()> {
    let rows = rows.filter(|rows| from.len.max(to.len) > rows.count * rows.width);
    // A write that waits for a read of its own device would take the host's bytes too soon.
    if Arc::ptr_eq(from.context(), to.context()) {
        let work = rows.map_or_else(|| Work::copy((from, to)), |rows| strided(from, to, rows));
        return in_order(queue, [(&queue_for(queue, from)?, Operation::Work(work))]);
    }
    let len = rows.map_or(from.len, |rows| rows.count * rows.width);
    let (reader, writer) = (Side::new(queue, from, len)?, Side::new(queue, to, len)?);
    let bytes = HostBytes::owned(len)?;
    let mut steps = Vec::new();
    if let (Some(mut rows), Some(packed)) = (rows, &reader.packed) {
        rows.to_pitch = rows.width;
        steps.push((&reader.queue, Operation::Work(strided(from, packed, rows))));
    }
    steps.push((
        &reader.queue,
        Operation::Read(reader.dense(), bytes.clone()),
    ));
    steps.push((&writer.queue, Operation::Write(bytes, writer.dense())));
    if let (Some(mut rows), Some(packed)) = (rows, &writer.packed) {
        rows.from_pitch = rows.width;
        steps.push((&writer.queue, Operation::Work(strided(packed, to, rows))));
    }
    in_order(queue, steps)
}

fn strided(from: &Region, to: &Region, rows: Rows) -> Work {
    let (from, to) = (from.clone(), to.clone());
    Work::Copy2d { from, to, rows }
}

/// Enqueues each step behind the last, and all of them in their place in `queue`.
fn in_order<'a>(
    queue: &'a Arc<LiveQueue>,
    steps: impl IntoIterator<Item = (&'a Arc<LiveQueue>, Operation)>,
) -> Result<()> {
    let mut last: Completion = queue.record()?;
    for (on, operation) in steps.into_iter().chain([(queue, Operation::Barrier)]) {
        let ties = Ties {
            after: std::slice::from_ref(&last),
            ..Ties::OBSERVED
        };
        last = on.enqueue_owned(operation, ties)?.expect("asked for");
    }
    queue.force(Some(&last))
}

/// A region that is not on the copier's device gets a queue of its own, so that the copy waits for
/// nothing else and its failure sticks to nothing else.
fn queue_for(copier: &Arc<LiveQueue>, region: &Region) -> Result<Arc<LiveQueue>> {
    if Arc::ptr_eq(region.context(), &copier.context) {
        return Ok(copier.clone());
    }
    let label = format!("copy for {}", copier.timeline.label);
    LiveQueue::open(&region.block.allocator, label, None)
}

/// The source or the target.
struct Side<'a> {
    queue: Arc<LiveQueue>,
    region: &'a Region,
    /// Room for its rows with no gaps between them, if the region has gaps.
    packed: Option<Allocation>,
}

impl<'a> Side<'a> {
    /// `len` bytes of the region are copied.
    fn new(copier: &Arc<LiveQueue>, region: &'a Region, len: usize) -> Result<Self> {
        let (queue, allocator) = (queue_for(copier, region)?, &region.block.allocator);
        let packed = (region.len > len)
            .then(|| room::allocate(allocator, len, Some(&queue.timeline)))
            .transpose()?;
        Ok(Self {
            queue,
            region,
            packed,
        })
    }

    /// What goes to or comes from the host.
    fn dense(&self) -> Region {
        self.packed.as_deref().unwrap_or(self.region).clone()
    }
}
