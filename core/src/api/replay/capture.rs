//! Watches the commands of an open range, and saves the memory that they are about to write.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::Decline;
use crate::Error;
use crate::Result;
use crate::command::work::{Sequence, Work};
use crate::memory::access::Footprint;
use crate::memory::allocation::Region;
use crate::memory::ledger::Tripwire;
use crate::sched::command::Operation;
use crate::sched::enqueue::Ties;
use crate::sched::timeline::{Epoch, Goal, Timeline};
use crate::sys::process;

/// A queue's range, if it has one.
#[derive(Default)]
pub struct OpenRange {
    is_open: AtomicBool,
    capture: Mutex<Option<Capture>>,
}

pub struct Capture {
    pub dispatches: usize,
    pub declined: Option<Decline>,
    pub works: Vec<Work>,
    pub footprint: Footprint,
    /// Each region that the range writes, and a copy of what it held before.
    pub snapshots: Vec<(Region, Region)>,
    pub tripwire: Arc<Tripwire>,
    /// That of its first command, which keeps a failure in the range after the queue has recovered.
    pub epoch: Option<Arc<Epoch>>,
}

impl OpenRange {
    pub fn open(&self, timeline: &Timeline) -> Result<()> {
        let mut capture = self.capture.lock();
        if capture.is_some() {
            let message = format!("{timeline} has a range open already; end or drop that first");
            return Err(Error::invalid(message));
        }
        let tripwire = Tripwire {
            owner: timeline.id,
            tripped: AtomicBool::new(false),
        };
        *capture = Some(Capture {
            dispatches: 0,
            declined: None,
            works: Vec::new(),
            footprint: Footprint::default(),
            snapshots: Vec::new(),
            tripwire: Arc::new(tripwire),
            epoch: None,
        });
        self.is_open.store(true, Ordering::SeqCst);
        Ok(())
    }

    /// Ends the range. No command enters the queue until `last_step` has returned.
    pub fn close<T>(&self, last_step: impl FnOnce(Capture) -> T) -> Option<T> {
        if process::is_forked() {
            return None;
        }
        let mut capture = self.capture.lock();
        let result: Option<T> = capture.take().map(last_step);
        self.is_open.store(false, Ordering::SeqCst);
        result
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.is_open.load(Ordering::SeqCst)
    }

    pub fn enqueue(
        &self,
        timeline: &Arc<Timeline>,
        operation: Operation,
        ties: Ties<'_>,
    ) -> Result<Option<Goal>> {
        if !self.is_open() {
            return timeline.enqueue(operation, ties);
        }
        // Room first: a host function that enqueues must not find this lock held by a waiter.
        let epoch = timeline.lock_with_room()?.state.epoch.clone();
        let mut capture = self.capture.lock();
        match &mut *capture {
            Some(capture) => {
                capture.epoch.get_or_insert(epoch);
                capture.enqueue(timeline, operation, ties)
            }
            None => timeline.enqueue_without_waiting(operation, ties),
        }
    }
}

impl Capture {
    fn enqueue(
        &mut self,
        timeline: &Arc<Timeline>,
        operation: Operation,
        ties: Ties<'_>,
    ) -> Result<Option<Goal>> {
        let obstacle: Option<Decline> = obstacle(&operation);
        if self.declined.or(obstacle).is_none() {
            self.save_outputs(timeline, &operation, ties);
        }
        let mut works: Vec<Work> = operation.works().to_vec();
        let goal = timeline.enqueue_without_waiting(operation, ties)?;
        self.dispatches += works
            .iter()
            .filter(|w| matches!(w, Work::Launch(_)))
            .count();
        if let Some(reason) = obstacle {
            self.decline(reason);
        } else if self.declined.is_none() {
            // A pass would overwrite what the user has been handed back.
            works.retain(|work| !matches!(work, Work::ReadPinned { .. }));
            self.works.append(&mut works);
        }
        Ok(goal)
    }

    fn save_outputs(&mut self, timeline: &Arc<Timeline>, operation: &Operation, ties: Ties<'_>) {
        let mut unsaved: Vec<Region> = Vec::new();
        operation.accesses(&mut |(region, mode)| {
            if region.is_token() {
                return;
            }
            let mut ledger = region.allocation.ledger.lock();
            ledger.add_tripwire(region.range(), &self.tripwire);
            if mode.writes() {
                unsaved.extend(self.footprint.unwritten(region));
            }
            self.footprint.add((region, mode));
        });
        let mut copies: Vec<Work> = Vec::new();
        for region in unsaved {
            let Ok(snapshot) = Region::new_if_room(&timeline.context, region.len) else {
                return self.decline(Decline::SnapshotDoesNotFit);
            };
            let (from, to) = (region.clone(), snapshot.clone());
            copies.push(Work::Copy { from, to });
            self.snapshots.push((region, snapshot));
        }
        if copies.is_empty() {
            return;
        }
        let mut snapshot = Sequence::new("snapshot", copies);
        // Saving stale bytes is no failure: the range may be about to overwrite them.
        snapshot.needs_results = false;
        let ties = Ties {
            observed: false,
            ..ties
        };
        let saved = timeline.enqueue_without_waiting(Operation::Sequence(Arc::new(snapshot)), ties);
        if saved.is_err() {
            self.decline(Decline::SnapshotDoesNotFit);
        }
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
        (self.works, self.snapshots) = (Vec::new(), Vec::new());
        self.footprint = Footprint::default();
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
