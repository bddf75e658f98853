//! Order between our commands and another library's, on a queue that both use.
//!
//! That library knows nothing of held commands, batches or faults. So what it must follow has to be in
//! the driver before it goes on, and what it has enqueued has to be given a number of ours.

use std::sync::Arc;

use smallvec::SmallVec;

use super::held::Entry;
use super::scheduler::{Locked, Scheduler};
use super::{progress, wait};
use crate::command::Operation;
use crate::error::Result;
use crate::memory::{Dependency, Mode, Reason, Region, User, access, tracker};
use crate::sync::{Completion, Fence, SyncPoint};
use crate::sys::Pace;

/// Commands of other queues that an adopted one follows already, and that cannot fault.
pub type Followed = SmallVec<[SyncPoint; 1]>;

impl Scheduler {
    /// Counts what the other library has enqueued so far as a use of `region`, behind `earlier` ones
    /// that its tracker does not know.
    pub fn take_over(self: &Arc<Self>, region: &Region, earlier: &[SyncPoint]) -> Result<()> {
        let mut locked = self.lock_and_look()?;
        locked.check()?;
        self.check_not_captured(&mut locked)?;
        let mut entry = enter_foreign_work(&mut locked, region);
        entry.dependencies.extend(earlier.iter().map(for_order));
        locked.submit_or_hold(&mut entry)
    }

    /// The same at the end of a loan, when nobody hands back afterwards: the driver's queue gets its
    /// fence now, and no call later. A failed queue must do this too, or the memory would be reused.
    pub fn take_back(self: &Arc<Self>, region: &Region, followed: &Followed) -> Result<()> {
        let mut locked = self.lock_in_time()?;
        let mut entry = enter_foreign_work(&mut locked, region);
        entry.dependencies.retain(|Dependency { completion, .. }| {
            let SyncPoint { timeline, seq } = &completion.point;
            !(followed.iter()).any(|known| known.is_on(timeline) && known.seq >= *seq)
        });
        entry.waits_on_host = true;
        locked.in_flight.fence();
        locked.submit_or_hold(&mut entry)
    }

    /// Returns once what the other library enqueues next follows all our commands on this queue, and
    /// those on `region` anywhere. That holds after a failure too, which is reported last.
    pub fn hand_back(self: &Arc<Self>, region: &Region) -> Result<Followed> {
        let mut uses = region.block.tracker.lock().pending_in(region.range());
        uses.retain(|point| !point.is_on(&self.timeline));
        let followed: Followed = match self.is_adopted {
            true => self.follow(uses)?,
            false => self.wait_for(uses).map(|()| Followed::new())?,
        };
        (region.failure()).map_or(Ok(followed), |cause| Err(cause.report()))
    }

    /// With no queue to share, the other library can follow only what has ended.
    fn wait_for(self: &Arc<Self>, uses: Followed) -> Result<()> {
        let last: Completion = self.record()?;
        for point in uses.into_iter().chain([last.point.clone()]) {
            wait::until_stalled(&[point.into()])?;
        }
        (last.failure()).map_or(Ok(()), |cause| Err(cause.clone().report()))
    }

    fn follow(self: &Arc<Self>, uses: Followed) -> Result<Followed> {
        let mut followed = Followed::new();
        for point in uses {
            let (fence, is_in_doubt) = fence_behind(&point)?;
            let mut locked = self.lock_in_time()?;
            self.check_not_captured(&mut locked)?;
            // It is no use of the memory, so our own later commands still wait for the verdict.
            let mut entry = locked.number(Operation::Barrier);
            entry.dependencies.push(for_order(&point));
            let may_wait = locked.held.is_empty() && !self.context.hardware.deletions.has_spinner();
            if let Some(fence) = fence.filter(|_| may_wait) {
                // After a refusal the dependency stays, and is met as any other.
                _ = locked.in_flight.wait_for(&mut entry, fence);
            }
            locked.submit_or_hold(&mut entry)?;
            followed.extend((!is_in_doubt).then_some(point));
        }
        let mut locked = self.lock_and_look()?;
        self.check_not_captured(&mut locked)?;
        // With this, nothing is left to put in the driver's queue, to learn when the work has ended.
        let last: u64 = locked.enqueued;
        locked.request_fence(last);
        if !locked.held.is_empty() {
            drop(locked);
            wait::until_submitted(self, last)?;
            locked = self.lock_in_time()?;
        }
        locked.check().map(|()| followed)
    }

    /// Nobody may ever wait on this queue, so each turn looks at the fence of the last: for a fault,
    /// and for memory whose owner can go.
    fn lock_and_look(self: &Arc<Self>) -> Result<Locked<'_>> {
        let locked = self.lock_in_time()?;
        let last: u64 = locked.in_flight.submitted;
        if locked.in_flight.covering(last).is_none() {
            return Ok(locked);
        }
        progress::poll_locked(locked, last, Pace::ONCE, std::time::Duration::ZERO);
        self.lock_in_time()
    }

    fn check_not_captured(&self, locked: &mut Locked<'_>) -> Result<()> {
        (locked.in_flight.capture()).map_or(Ok(()), |why| Err(why.at(self.timeline.place())))
    }
}

fn for_order(point: &SyncPoint) -> Dependency {
    let (completion, reason) = (point.clone().into(), Reason::Writer);
    Dependency { completion, reason }
}

/// The command for work that is in the driver already, whether the command is then held or skipped.
fn enter_foreign_work(locked: &mut Locked<'_>, region: &Region) -> Entry<'static> {
    let mut entry = locked.number(Operation::Foreign);
    locked.in_flight.count(1, 1);
    let mut user = User {
        timeline: &locked.queue.timeline,
        seq: entry.seq,
        dependencies: &mut entry.dependencies,
        has_crossed: false,
    };
    let mode = if region.is_read_only() {
        Mode::Read
    } else {
        Mode::Update
    };
    if region.len > 0 {
        access::enter_all(&[(region, mode)], &mut user);
    }
    tracker::keep_latest(&mut entry.dependencies, |own| &own.completion.point);
    entry
}

/// Gets a command into the driver, and sends its batch. Returns a fence behind it unless it has ended,
/// and whether it may yet turn out to have failed.
fn fence_behind(SyncPoint { timeline, seq }: &SyncPoint) -> Result<(Option<Fence>, bool)> {
    let Some(producer) = Scheduler::of(timeline) else {
        return Ok((None, false));
    };
    wait::until_submitted(&producer, *seq)?;
    let mut locked = producer.lock_in_time()?;
    locked.request_fence(*seq);
    let in_flight = &locked.in_flight;
    let behind = (in_flight.covering(*seq)).filter(|_| *seq > in_flight.completed);
    Ok((behind.map(|own| own.fence.clone()), in_flight.is_in_doubt()))
}
