//! Notes the commands of an open range, and saves the memory that they are about to write.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::operation::Operation;
use super::work::{Sequence, Work};
use crate::error::Result;
use crate::memory::{Allocation, Footprint, Region, Tripwire};
use crate::sync::{Epoch, Timeline};

#[derive(Default)]
pub struct Capture {
    pub dispatches: usize,
    pub declined: Option<Decline>,
    pub works: Vec<Work>,
    pub footprint: Footprint,
    /// On all that `works` use, which the user may drop meanwhile.
    pub claims: Vec<Allocation>,
    /// Each region that the range writes, and a copy of what it held before.
    pub snapshots: Vec<(Region, Allocation)>,
    /// That of its first command, which keeps a failure in the range after the queue has recovered.
    pub epoch: Option<Arc<Epoch>>,
    tripwire: Arc<Tripwire>,
}

impl Capture {
    pub fn new(timeline: &Timeline) -> Self {
        let (owner, tripped) = (timeline.id, AtomicBool::new(false));
        let tripwire = Arc::new(Tripwire { owner, tripped });
        Self {
            tripwire,
            ..Self::default()
        }
    }

    /// Gives `operation` to `enqueue`, behind a command that saves what it is the first to write.
    pub fn enqueue<T>(
        &mut self,
        operation: Operation,
        enqueue: impl Fn(Operation) -> Result<T>,
    ) -> Result<T> {
        let obstacle: Option<Decline> = obstacle(&operation);
        if self.declined.or(obstacle).is_none() {
            let copies: Result<Option<Operation>> = self.snapshot(&operation);
            if copies.and_then(|c| c.map(&enqueue).transpose()).is_err() {
                self.decline(Decline::SnapshotDoesNotFit);
            }
        }
        let mut works: Vec<Work> = operation.works().to_vec();
        let enqueued: T = enqueue(operation)?;
        self.dispatches += works.iter().filter_map(Work::kernel).count();
        if let Some(reason) = obstacle {
            self.decline(reason);
        } else if self.declined.is_none() {
            // A pass would overwrite what the user has been handed back.
            works.retain(|work| !matches!(work, Work::ReadPinned { .. }));
            self.works.append(&mut works);
        }
        Ok(enqueued)
    }

    fn snapshot(&mut self, operation: &Operation) -> Result<Option<Operation>> {
        let mut copies: Vec<Work> = Vec::new();
        for (region, mode) in operation.memory() {
            (region.block.tracker.lock()).add_tripwire(region.range(), &self.tripwire);
            self.claims.push(Allocation::of(region.clone()));
            for unsaved in self.footprint.add((region, mode)) {
                let snapshot = Allocation::if_room(&region.block.allocator, unsaved.len, None)?;
                copies.push(Work::copy((&unsaved, &snapshot)));
                self.snapshots.push((unsaved, snapshot));
            }
        }
        Ok((!copies.is_empty()).then(|| {
            let mut snapshot = Sequence::new("snapshot", copies);
            // Saving stale bytes is no failure: the range may be about to overwrite them.
            snapshot.needs_results = false;
            Operation::Sequence(Arc::new(snapshot))
        }))
    }

    pub fn decline_if_disturbed(&mut self) {
        if self.tripwire.tripped.load(Ordering::Relaxed) {
            self.decline(Decline::UsedByAnotherQueue);
        }
    }

    /// Fails if a command was skipped. A pass would run it, on inputs that were never written.
    pub fn check_none_skipped(&self, last: u64) -> Result<()> {
        let failure = self.epoch.as_ref().and_then(|epoch| epoch.failure(last));
        failure.map_or(Ok(()), |cause| Err(cause.clone()))
    }

    pub fn decline(&mut self, reason: Decline) {
        self.declined.get_or_insert(reason);
        (self.works, self.snapshots, self.claims, self.footprint) = Default::default();
    }
}

fn obstacle(operation: &Operation) -> Option<Decline> {
    match operation {
        Operation::Host(step) if step.is_native => Some(Decline::NativeCommandInRange),
        Operation::Host(_) => Some(Decline::HostFunctionInRange),
        Operation::WriteSignal(..) | Operation::WaitSignal(..) => Some(Decline::SignalInRange),
        _ if operation.may_spin() => Some(Decline::SignalInRange),
        _ if operation.copies_to_device() => Some(Decline::MemoryCopyInRange),
        _ => None,
    }
}

/// Why a range cannot be replayed. If there are several reasons, the first met is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Decline {
    /// A copy in it writes device memory. Downloads and fills do not count.
    MemoryCopyInRange,
    /// It holds a host function.
    HostFunctionInRange,
    /// It writes or waits for a signal, or holds a launch that takes one.
    SignalInRange,
    /// It holds a native command.
    NativeCommandInRange,
    /// Another queue used memory that the range had used, before the range ended.
    UsedByAnotherQueue,
    /// There is no room for copies of the memory that it writes.
    SnapshotDoesNotFit,
}

impl fmt::Display for Decline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::MemoryCopyInRange => "a copy in the range writes device memory",
            Self::HostFunctionInRange => "the range holds a host function",
            Self::SignalInRange => "the range uses a signal",
            Self::NativeCommandInRange => "the range holds a native command",
            Self::UsedByAnotherQueue => "another queue used the range's buffers",
            Self::SnapshotDoesNotFit => "there is no room for a snapshot of the range's buffers",
        })
    }
}
