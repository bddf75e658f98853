//! The passes of a replay.
//!
//! A host step on the user's queue claims the range's memory, so that every other use is held behind
//! it. The passes run meanwhile on a side queue, as commands that name no memory and so wait for none.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use super::{Dispatch, Pass, Replay};
use crate::api::{Device, Event, LiveQueue, Queue};
use crate::command::{Capture, Code, Decline, HostStep, Operation, Sequence, Work};
use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::memory::{Allocation, Mode, Region};
use crate::sched::{Entry, Scheduler, Ties, host_call, room, wait};
use crate::sync::Completion;

const AT_ONCE: Ties<'_> = Ties {
    after: &[],
    observed: false,
    ignores_limit: true,
    ticket: None,
};

#[track_caller]
pub fn replay(
    device: &Device,
    queue: &LiveQueue,
    passes: usize,
    before_pass: impl FnMut(usize) -> Result<(), BoxError>,
) -> Result<Replay> {
    // No command enters the queue between the range and its claim.
    let mut range = queue.range.lock();
    let mut capture: Capture = range.take().expect("open until its handle ends");
    // A claim would make this queue wait for the other's use, and share its failure.
    capture.decline_if_disturbed();
    let so_far: Result<()> = capture.check_none_skipped(u64::MAX);
    let claim = match capture.declined.is_none() && so_far.is_ok() {
        true => Some(Claim::new(queue, &mut capture)),
        false => None,
    };
    queue.has_range.store(false, Ordering::SeqCst);
    drop(range);
    let mut report = Replay {
        dispatches: capture.dispatches,
        passes: Vec::new(),
        declined: capture.declined,
    };
    let Some(claim) = claim.transpose()? else {
        let end = queue.record()?;
        Event::new(end.clone()).wait()?;
        so_far?;
        return capture.check_none_skipped(end.point.seq).map(|()| report);
    };
    let mut range = claim.completion.clone();
    range.point.seq -= 1;
    wait::until_stalled(std::slice::from_ref(&range))?;
    capture.check_none_skipped(range.point.seq)?;
    capture.decline_if_disturbed();
    if capture.declined.is_none() {
        // On OpenCL the claim also follows other queues' uses of other slices of its buffers.
        let mut locked = queue.lock_in_time()?;
        let step = locked.held.find(claim.completion.point.seq);
        let others = step.into_iter().flat_map(|step| &step.dependencies);
        let others: Vec<Completion> = others.map(|other| other.completion.clone()).collect();
        drop(locked);
        wait::until_stalled(&others)?;
    }
    let allocate = |(region, _): &(Region, _)| room::allocate(device.allocator(), region.len, None);
    let results: Result<Vec<Allocation>> = capture.snapshots.iter().map(allocate).collect();
    match results {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => {
            capture.decline(Decline::SnapshotDoesNotFit);
        }
        results if capture.declined.is_none() && passes > 0 => {
            let results: Vec<Allocation> = results?;
            claim.wait_until_held(queue)?;
            let label = format!("replay of {}", queue.timeline.label);
            let live = LiveQueue::open(device.allocator(), label, None)?;
            let mut side = Side {
                queue: Queue::live(device, live.clone()),
                live,
                of: queue,
                capture: &capture,
                results,
                has_saved: false,
                claim,
            };
            report.passes = side.run(passes, before_pass)?;
        }
        _ => {}
    }
    report.declined = capture.declined;
    Ok(report)
}

/// Holds the range's memory until it is dropped, and then until the event sent to it has ended.
struct Claim {
    completion: Completion,
    until: Sender<Result<Completion>>,
}

impl Claim {
    #[track_caller]
    fn new(queue: &LiveQueue, capture: &mut Capture) -> Result<Self> {
        let (until, last_work) = mpsc::channel::<Result<Completion>>();
        let code = Code::Host(Box::new(move || {
            let Ok(last) = last_work.recv() else {
                return Ok(());
            };
            // If the results cannot be put back, this step fails, and so they count as stale.
            Ok(wait::for_host_step(&last?)?)
        }));
        let mut accesses = std::mem::take(&mut capture.footprint).into_accesses();
        // The step relies on what the range left.
        let outputs = accesses.iter_mut().filter(|(_, mode)| mode.writes());
        outputs.for_each(|(_, mode)| *mode = Mode::Update);
        let mut step: Box<HostStep> = HostStep::new("range replay", code, accesses.into());
        step.restores = true;
        let mut ties: Ties<'_> = AT_ONCE;
        ties.observed = true;
        let completion = queue.admit(&mut Entry::new(Operation::Host(step).into()), ties)?;
        let completion: Completion = completion.expect("asked for");
        Ok(Self { completion, until })
    }

    /// Until its step runs, a cancel would skip that and let other uses in. Nothing is ahead of it.
    fn wait_until_held(&self, queue: &LiveQueue) -> Result<()> {
        let (seq, backoff) = (self.completion.point.seq, queue.context.backoff());
        let runs = |own: &mut Entry<'_>| own.command.host_step().is_some_and(HostStep::is_running);
        while !queue.lock_in_time()?.held.find(seq).is_some_and(runs) {
            Event::new(self.completion.clone()).is_complete()?;
            std::thread::sleep(backoff.pace().sleep());
            backoff.give_way();
        }
        Ok(())
    }
}

/// The queue that runs the passes. Dropping it puts the first run's results back.
struct Side<'a> {
    queue: Queue,
    live: Arc<LiveQueue>,
    of: &'a Scheduler,
    capture: &'a Capture,
    /// For each snapshot, room for what the first run left.
    results: Vec<Allocation>,
    has_saved: bool,
    claim: Claim,
}

impl Side<'_> {
    fn run(
        &mut self,
        passes: usize,
        mut before_pass: impl FnMut(usize) -> Result<(), BoxError>,
    ) -> Result<Vec<Pass>> {
        let written = self.capture.snapshots.iter().map(|(region, _)| region);
        self.copy(written.zip(self.results.iter().map(Deref::deref)))?;
        self.queue.finish()?;
        self.has_saved = true;
        let mut report: Vec<Pass> = Vec::new();
        for pass in 0..passes {
            let snapshots = self.capture.snapshots.iter();
            self.copy(snapshots.map(|(region, snapshot)| (&**snapshot, region)))?;
            self.queue.finish()?;
            // As the claim's own code, a wait in it for the range's memory is seen to be a deadlock.
            let prepared = host_call::run_as(self.of, || before_pass(pass));
            prepared.map_err(|cause| {
                let message =
                    format!("the function before pass {pass} of a replay failed: {cause}");
                Error::with_source(ErrorKind::HostFunction, message, Some(Box::new(cause)))
            })?;
            report.push(self.pass()?);
        }
        Ok(report)
    }

    fn pass(&self) -> Result<Pass> {
        let mut pass = Pass {
            elapsed: Duration::ZERO,
            dispatches: Vec::new(),
            by_host_clock: false,
        };
        for work in &self.capture.works {
            let (by_device, by_host) = self.time(work)?;
            let elapsed = by_device.unwrap_or(by_host);
            pass.elapsed += elapsed;
            pass.by_host_clock |= by_device.is_none();
            if let Work::Launch(launch) = work {
                let name = launch.kernel.name().to_owned();
                pass.dispatches.push(Dispatch { name, elapsed });
            }
        }
        Ok(pass)
    }

    /// Runs `work` alone, and gives its time by the device's clock, if any, and by the host's.
    /// A driver may withhold any one time, and by then it is too late to run the work again.
    fn time(&self, work: &Work) -> Result<(Option<Duration>, Duration)> {
        let has_clock = self.queue.device().info().profiling();
        let stamp = || has_clock.then(|| self.queue.timestamp()).transpose();
        let (start, began) = (stamp()?, Instant::now());
        self.submit(vec![work.clone()])?;
        let end = stamp()?;
        self.queue.finish()?;
        let by_host = began.elapsed();
        match end.zip(start).map(|(end, start)| end.since(&start)) {
            Some(Err(error)) if error.kind() == ErrorKind::Unsupported => Ok((None, by_host)),
            by_device => Ok((by_device.transpose()?, by_host)),
        }
    }

    fn copy<'r>(&self, from_to: impl Iterator<Item = (&'r Region, &'r Region)>) -> Result<()> {
        self.submit(from_to.map(Work::copy).collect())
    }

    fn submit(&self, works: Vec<Work>) -> Result<()> {
        if works.is_empty() {
            return Ok(());
        }
        let mut sequence = Sequence::new("replay", works);
        let hidden = sequence.accesses.drain(..);
        sequence.claims = hidden.map(|(region, _)| Allocation::of(region)).collect();
        let operation = Operation::Sequence(Arc::new(sequence));
        self.live.enqueue_owned(operation, AT_ONCE).map(drop)
    }

    fn restore(&self) -> Result<Completion> {
        if self.live.lock_in_time()?.in_flight.failure().is_some() {
            self.queue.recover()?;
        }
        let written = self.capture.snapshots.iter().map(|(region, _)| region);
        self.copy(self.results.iter().map(Deref::deref).zip(written))?;
        self.live.record()
    }
}

impl Drop for Side<'_> {
    fn drop(&mut self) {
        let last_work = match self.has_saved {
            true => self.restore(),
            false => self.live.0.record().map(|end| end.point.into()),
        };
        _ = self.claim.until.send(last_work);
    }
}
