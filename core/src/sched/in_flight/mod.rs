//! What the driver holds of one queue: submissions, from their first operation to their outcome.

mod gather;
mod issue;
mod mapped;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use polyqueue_backends::{Event as _, Queue as _};

use super::batch::Batcher;
use super::checks::{Checks, RecordSlot};
use super::held::Entry;
use super::resources::{DeviceWait, Kept, Record, ResourceSet};
use crate::command::{Command, Operation, SpareLists, Work};
use crate::config::limits;
use crate::driver::DriverQueue;
use crate::error::{Error, ErrorKind, Result};
use crate::memory::Allocator;
use crate::program::Kernel;
use crate::sync::{Epoch, Fence, FencePool, Timeline};
use crate::sys::process;

/// All that lies before one fence. It retires as a whole.
#[derive(Clone)]
pub struct Submission {
    pub fence: Fence,
    /// Its last command.
    pub seq: u64,
    /// The operations before the fence.
    pub issued: u64,
    /// How many of those take no room in the driver, as they are batched.
    batched: u64,
}

/// What the driver said of the submission that ends after `issued` operations.
pub struct Answer {
    pub issued: u64,
    pub has_ended: Result<bool>,
}

impl Submission {
    /// Call under a queue's lock, or within `process::enter`.
    #[inline(always)]
    pub fn ask(&self, limit: Duration) -> Answer {
        let has_ended = process::call_entered(|| self.fence.wait(limit));
        let issued = self.issued;
        Answer { issued, has_ended }
    }
}

pub struct InFlight {
    /// The last command that is no longer held.
    pub submitted: u64,
    /// The last command that has ended.
    pub completed: u64,
    pub epoch: Arc<Epoch>,
    /// Calls for fences that failed in a row.
    pub strikes: u32,
    pub resources: ResourceSet,
    pub fences: FencePool,
    pub spare: SpareLists,
    pub timeline: Arc<Timeline>,
    pub record_slot: RecordSlot,
    queue: DriverQueue,
    batcher: Option<Box<Batcher>>,
    mapped: Option<mapped::Mapped>,
    allocator: Arc<Allocator>,
    submissions: VecDeque<Submission>,
    /// Operations handed to the driver, and those of them that have ended.
    issued: u64,
    retired: u64,
    /// How many of each take no room in the driver.
    batched: u64,
    batched_retired: u64,
    /// A guess at the length of the work behind the last fence, in small launches.
    unfenced_weight: u64,
    fence_stride: u64,
    is_profiling: bool,
    is_abandoned: bool,
    /// A native command has the driver's queue, which may not take calls from two threads.
    is_lent: bool,
}

impl InFlight {
    pub fn new(timeline: &Arc<Timeline>, allocator: &Arc<Allocator>, queue: DriverQueue) -> Self {
        Self {
            submitted: 0,
            completed: 0,
            epoch: Arc::default(),
            strikes: 0,
            // The other library's next call would overtake a batch.
            batcher: Batcher::new(&timeline.context).filter(|_| !queue.is_adopted()),
            queue,
            resources: ResourceSet::new(allocator),
            fences: FencePool::new(timeline.context.properties().inert_events),
            spare: SpareLists::for_new_queue(),
            timeline: timeline.clone(),
            record_slot: RecordSlot::default(),
            mapped: None,
            allocator: allocator.clone(),
            submissions: VecDeque::new(),
            issued: 0,
            retired: 0,
            batched: 0,
            batched_retired: 0,
            unfenced_weight: 0,
            fence_stride: timeline.context.fence_stride,
            is_profiling: false,
            is_abandoned: false,
            is_lent: false,
        }
    }

    #[inline]
    pub fn is_busy(&self) -> bool {
        self.issued != self.retired
    }

    #[inline]
    pub fn has_room(&self) -> bool {
        self.load() < limits::IN_FLIGHT
    }

    /// Whether as much is in flight as would fill the driver. Sending a batch makes room, and leaves
    /// this as it is.
    pub fn is_far_ahead(&self) -> bool {
        self.issued - self.retired >= limits::IN_FLIGHT
    }

    /// The operations that take room in the driver.
    #[inline]
    fn load(&self) -> u64 {
        (self.issued - self.batched) - (self.retired - self.batched_retired)
    }

    pub fn is_open(&self) -> bool {
        self.queue.is_open()
    }

    /// Why an adopted queue takes no calls for now.
    #[inline]
    pub fn capture(&mut self) -> Option<Error> {
        self.queue.capture()
    }

    #[inline]
    pub fn progress(&self) -> u64 {
        self.retired + self.completed
    }

    /// Why the queue takes no more commands.
    #[inline]
    pub fn failure(&self) -> Option<&Error> {
        self.epoch.failure(u64::MAX)
    }

    /// Fails the commands from `seq` on, unless they have failed already.
    pub fn fail(&self, seq: u64, cause: Error) {
        if self.epoch.fail(seq, &cause) {
            let timeline = self.timeline.clone();
            timeline.context.note_failure(&cause);
            log::warn!("{timeline} fails from #{seq}: {cause}");
        }
    }

    /// The same for commands that the driver has, whose results are then not to be trusted.
    #[cold]
    fn spoil(&self, seq: u64, cause: Error) {
        self.resources.outputs.spoil(seq, &cause);
        self.fail(seq, cause);
    }

    /// Fails all that has not been seen to end. Nobody need be told, as the caller knows.
    pub fn cancel(&self) {
        let (place, advice) = (
            self.timeline.place(),
            "`Queue::recover` makes it usable again",
        );
        let cause = Error::new(
            ErrorKind::Cancelled,
            format!("{place} was cancelled; {advice}"),
        );
        self.spoil(self.completed + 1, cause.report());
    }

    /// Whether the driver has a checked launch, which may yet fault or be stopped halfway.
    #[inline]
    pub fn is_in_doubt(&self) -> bool {
        (self.resources.checks.as_ref()).is_some_and(|checks| checks.issued > self.retired)
    }

    /// Counts operations, also one that the driver may refuse: part of it could still run.
    #[inline(always)]
    pub fn count(&mut self, operations: u64, weight: u64) {
        if !self.is_busy() {
            self.timeline.context.hardware.deletions.queue_became_busy();
        }
        self.issued += operations;
        self.unfenced_weight += weight;
    }

    /// Makes the entry wait on the device for its next dependency, which stays if that is refused.
    #[inline(always)]
    pub fn wait_for(&mut self, entry: &mut Entry<'_>, fence: Fence) -> Result<()> {
        // A refusal has failed the queue, which the entry will find.
        _ = self.end_burst();
        // It weighs nothing, so that no fence parts it from the command that it guards.
        self.count(1, 0);
        // SAFETY: the fence is of this device, and is kept until the command has ended.
        (self.queue).call(|queue| unsafe { queue.wait_event(&fence) })?;
        self.resources.waits.push_back(DeviceWait {
            seq: entry.seq,
            dependency: entry.dependencies.pop().expect("it has one"),
            _fence: fence,
        });
        Ok(())
    }

    pub fn set_profiling(&mut self, on: bool) -> Result<()> {
        if self.is_profiling != on {
            self.end_burst()?;
            self.count(1, 1);
            self.queue.call(|queue| queue.set_profiling(on))?;
            self.is_profiling = on;
        }
        Ok(())
    }

    pub fn timestamp(&mut self) -> Result<Fence> {
        self.set_profiling(true)?;
        self.count(1, 1);
        self.close_submission(true).cloned()
    }

    /// Takes over a command whose parts have all been issued, or that was skipped.
    #[inline(always)]
    pub fn accept(&mut self, entry: &mut Entry<'_>) {
        self.submitted = entry.seq;
        if entry.parts_issued > 0 {
            let outputs = &mut self.resources.outputs;
            (entry.command).each_access(
                #[inline(always)]
                |access| outputs.note(entry.seq, access),
            );
        }
        let is_plain = entry.parts_issued > 0 && entry.span.is_none() && entry.spinner.is_none();
        match entry.command {
            Command::Borrowed(launch) if is_plain && self.continues_run(launch.kernel) => {}
            _ => self.record(entry),
        }
        if entry.wants_fence || self.is_fence_due() {
            self.fence();
        }
    }

    /// Whether the last record is of this kernel, and no fence has followed it.
    #[inline(always)]
    fn continues_run(&self, kernel: &Kernel) -> bool {
        let fenced: u64 = self.submissions.back().map_or(0, |last| last.seq);
        self.resources.records.back().is_some_and(|last| {
            last.seq > fenced
                && last.is_issued
                && matches!(&last.kept, Kept::Kernel(known) if known.is(kernel))
        })
    }

    #[inline(never)]
    fn record(&mut self, entry: &mut Entry<'_>) {
        let kept = match &mut entry.command {
            Command::Borrowed(launch) if !launch.takes_signal => {
                Kept::Kernel(launch.kernel.for_queue(self.spare.queue_number))
            }
            Command::Owned(Operation::Host(step)) if step.only_enqueues => {
                Kept::LibraryCall(step.origin)
            }
            command => match command.take(&mut self.spare) {
                Operation::Work(Work::Launch(launch)) if !launch.takes_signal => {
                    Kept::Kernel(self.spare.reclaim(launch))
                }
                operation => Kept::Operation(Box::new(operation)),
            },
        };
        let record = Record {
            seq: entry.seq,
            kept,
            is_issued: entry.parts_issued > 0,
            spinner: entry.spinner.take(),
            span: entry.span.take(),
        };
        if self.is_abandoned && record.is_issued {
            return std::mem::forget(record);
        }
        self.resources.records.push_back(record);
        let issued: u64 = self.issued;
        if !self.is_busy() {
            self.retire_through(issued, entry.seq);
        } else if let Some(last) = self.submissions.back_mut().filter(|s| s.issued == issued) {
            last.seq = entry.seq;
        }
    }

    #[inline]
    pub fn is_fence_due(&self) -> bool {
        self.unfenced_weight >= self.fence_stride
    }

    /// Puts a fence behind all that the driver has, unless there is one. That also flushes it.
    #[inline(never)]
    pub fn fence(&mut self) {
        // Whoever polls asks again.
        if self.is_lent || self.capture().is_some() {
            return;
        }
        let fenced: Option<u64> = self.submissions.back().map(|last| last.issued);
        if fenced.unwrap_or(self.retired) != self.issued
            && let Err(error) = self.close_submission(false)
        {
            return self.stumble(error, None);
        }
        // Makes room before the queue is full, and frees graphs for the next batches.
        let count: usize = self.submissions.len();
        let awaits_runs = || self.batcher.as_ref().is_some_and(|own| own.awaits_runs());
        if count > 1 && (self.load() >= limits::IN_FLIGHT * 2 / 3 || awaits_runs()) {
            self.settle(self.submissions[(count - 1) * 2 / 3].ask(Duration::ZERO));
        }
    }

    #[inline(always)]
    fn close_submission(&mut self, is_timestamp: bool) -> Result<&Fence> {
        // After a refusal, what went before it still needs its fence.
        _ = self.send_batch();
        if let Some(checks) = &mut self.resources.checks {
            checks.fetch_report(&mut self.queue, self.issued)?;
        }
        let fence = self.fences.record(&mut self.queue, is_timestamp)?;
        let (seq, issued) = (self.submitted, self.issued);
        let submission = Submission {
            fence,
            seq,
            issued,
            batched: self.batched,
        };
        self.submissions.push_back(submission);
        self.unfenced_weight = 0;
        Ok(&self.submissions[self.submissions.len() - 1].fence)
    }

    /// The first submission that shows the end of command `seq`; for 0, the oldest.
    #[inline]
    pub fn covering(&self, seq: u64) -> Option<&Submission> {
        // The last is the one most often asked for.
        let (all, mut latest) = (&self.submissions, self.submissions.iter().rev());
        let last: &Submission = latest.next().filter(|last| last.seq >= seq)?;
        match latest.next() {
            Some(before) if before.seq >= seq => all.get(all.partition_point(|s| s.seq < seq)),
            _ => Some(last),
        }
    }

    /// Decides the outcome of a submission, and of those before it, from what the driver said.
    pub fn settle(&mut self, Answer { issued, has_ended }: Answer) {
        match has_ended {
            Ok(true) if self.is_in_doubt() => self.judge(issued),
            Ok(true) => self.retire(issued),
            Ok(false) => {}
            Err(error) => return self.stumble(error, Some(issued)),
        }
        self.strikes = 0;
    }

    /// Retires a submission, once it is known whether its checked launches ran to their end.
    #[inline(never)]
    fn judge(&mut self, issued: u64) {
        let checks: &mut Checks = self.resources.checks.as_mut().expect("it is in doubt");
        let (fault, is_stopped) = (
            checks.fault(issued, &self.timeline),
            checks.record.is_stopped(),
        );
        // Whoever stopped it may still be waiting for the lock.
        if is_stopped && self.epoch.failure(self.completed + 1).is_none() {
            self.cancel();
        } else if let Some((seq, cause)) = fault.filter(|own| self.epoch.failure(own.0).is_none()) {
            self.spoil(seq, cause);
        }
        self.retire(issued);
    }

    fn retire(&mut self, issued: u64) {
        if issued <= self.retired {
            return;
        }
        let mut seq: u64 = self.completed;
        while let Some(ended) = self.submissions.pop_front_if(|s| s.issued <= issued) {
            (seq, self.batched_retired) = (ended.seq, ended.batched);
            self.fences.give_back(ended.fence);
        }
        self.retire_through(issued, seq);
        self.fences.recall_lent();
        if !self.is_busy() {
            self.batched_retired = self.batched;
            self.timeline.context.hardware.deletions.queue_became_idle();
        }
    }

    fn retire_through(&mut self, issued: u64, seq: u64) {
        let track = self.timeline.track.as_deref();
        self.resources.retire(issued, seq, track);
        (self.retired, self.completed) = (issued, seq);
    }

    /// Handles a failure to make a fence, or to read the one behind so many `issued` operations.
    /// Only a lost device shows that work has stopped; after any other error the queue fails but
    /// keeps what is in flight, and asks again.
    #[cold]
    fn stumble(&mut self, error: Error, issued: Option<u64>) {
        if process::enter().is_err() {
            return;
        }
        let (timeline, is_lost) = (self.timeline.clone(), error.kind() == ErrorKind::DeviceLost);
        let error = match self.resources.records.front() {
            None => timeline.context.locate(error, timeline.place()),
            Some(only) if only.seq == self.submitted => timeline.locate(error, only),
            Some(first) => timeline.locate(error, format_args!("{first} or a later command")),
        };
        self.strikes += 1;
        match issued {
            Some(issued) if is_lost => self.retire(issued),
            None if is_lost && self.submissions.is_empty() => self.discard(),
            None if is_lost => {}
            _ if self.strikes >= limits::DRIVER_STRIKES => {
                timeline.context.lose(error);
                log::warn!("leaking what {timeline} has in flight");
                self.abandon();
            }
            _ if self.is_in_doubt() => self.spoil(self.completed + 1, error),
            _ if self.is_busy() => self.fail(self.completed + 1, error),
            _ => {}
        }
    }

    /// Lets go of everything, with no fence to show that it has ended.
    fn discard(&mut self) {
        self.retire(self.issued);
        self.retire_through(self.issued, self.submitted);
    }

    /// Leaks everything, when there is no way to learn whether it still runs: the device's memory
    /// too, whose allocator the resources keep, and a held command of which the driver has a part.
    fn abandon(&mut self) {
        std::mem::forget((
            std::mem::replace(&mut self.resources, ResourceSet::new(&self.allocator)),
            std::mem::take(&mut self.submissions),
            std::mem::take(&mut self.queue),
            self.batcher.take(),
        ));
        self.is_abandoned = true;
        self.discard();
    }

    /// Gives up the driver's queue, which has drained.
    pub fn close(&mut self) -> DriverQueue {
        (self.fences, self.spare, self.resources.checks, self.batcher) = Default::default();
        std::mem::take(&mut self.queue)
    }
}
