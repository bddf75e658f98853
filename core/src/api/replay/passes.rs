//! The passes of a replay.
//!
//! A host step on the user's queue claims the range's memory, so that every other use is held behind
//! it. The passes run meanwhile on a side queue, as commands that name no memory and so wait for none.

use std::panic::Location;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use super::capture::Capture;
use super::{Decline, Dispatch, Pass, Replay};
use crate::api::queue::live::LiveQueue;
use crate::command::host_step::{Code, HostStep};
use crate::command::work::{Sequence, Work};
use crate::memory::allocation::Region;
use crate::sched::command::Operation;
use crate::sched::enqueue::Ties;
use crate::sched::timeline::Goal;
use crate::sched::wait::{self, Patience};
use crate::{BoxError, Device, Error, ErrorKind, Event, Queue, Result};

#[track_caller]
pub fn replay(
    device: &Device,
    queue: &LiveQueue,
    passes: usize,
    before_pass: impl FnMut(usize) -> Result<(), BoxError>,
) -> Result<Replay> {
    let location = Location::caller();
    let closed = queue.range.close(|mut capture| {
        // A claim would make this queue wait for the other's use, and share its failure.
        capture.decline_if_disturbed();
        let has_failed = capture.check_none_skipped(u64::MAX).is_err();
        let claim = (capture.declined.is_none() && !has_failed)
            .then(|| Claim::new(queue, &mut capture, location));
        (capture, claim)
    });
    let (mut capture, claim) = closed.expect("open until its handle ends");
    let mut report = Replay {
        dispatches: capture.dispatches,
        passes: Vec::new(),
        declined: capture.declined,
    };
    let Some(claim) = claim.transpose()? else {
        let end = queue.record()?;
        Event::new(end.clone()).wait()?;
        return capture.check_none_skipped(end.point.seq).map(|()| report);
    };
    let mut range = claim.goal.clone();
    range.point.seq -= 1;
    wait::wait(&range, Patience::UntilStalled)?;
    capture.check_none_skipped(range.point.seq)?;
    capture.decline_if_disturbed();
    let context = device.context();
    let room = (capture.snapshots.iter()).map(|(region, _)| Region::new(context, region.len));
    match room.collect::<Result<Vec<Region>>>() {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => {
            capture.decline(Decline::SnapshotDoesNotFit);
        }
        results if capture.declined.is_none() && passes > 0 => {
            let mut side = Side::new(device, queue, &capture, results?, claim)?;
            report.passes = side.run(passes, before_pass)?;
        }
        _ => {}
    }
    report.declined = capture.declined;
    Ok(report)
}

/// Holds the range's memory until it is dropped, and then until the event sent to it has ended.
struct Claim {
    goal: Goal,
    until: Sender<Result<Goal>>,
}

impl Claim {
    fn new(
        queue: &LiveQueue,
        capture: &mut Capture,
        location: &'static Location<'static>,
    ) -> Result<Self> {
        let (until, last_work) = mpsc::channel::<Result<Goal>>();
        let code = Code::Host(Box::new(move || {
            let Ok(goal) = last_work.recv() else {
                return Ok(());
            };
            // If the results cannot be put back, this step fails, and so they count as stale.
            let goal = goal?;
            // A time-out is not the end of the work; whoever waits behind this step gets their own.
            loop {
                match wait::wait(&goal, Patience::UntilStalled) {
                    Err(error) if error.kind() == ErrorKind::Timeout => {}
                    outcome => return Ok(outcome?),
                }
            }
        }));
        let accesses = std::mem::take(&mut capture.footprint).into_accesses();
        let accesses = accesses
            .into_iter()
            .map(|(region, mode)| (region, mode.as_kept()))
            .collect();
        let operation = HostStep::operation("range replay", location, code, accesses);
        let ties = Ties {
            observed: true,
            ..Ties::default()
        };
        let goal = queue.timeline.enqueue_without_waiting(operation, ties)?;
        let goal = goal.expect("asked for");
        Ok(Self { goal, until })
    }
}

/// The queue that runs the passes. Dropping it puts the first run's results back.
struct Side<'a> {
    queue: Queue,
    live: Arc<LiveQueue>,
    capture: &'a Capture,
    /// For each snapshot, room for what the first run left.
    results: Vec<Region>,
    has_saved: bool,
    claim: Claim,
}

impl<'a> Side<'a> {
    fn new(
        device: &Device,
        of: &LiveQueue,
        capture: &'a Capture,
        results: Vec<Region>,
        claim: Claim,
    ) -> Result<Self> {
        let label = format!("replay of {}", of.timeline.label);
        let live = LiveQueue::open(device.context(), label, None)?;
        Ok(Self {
            queue: Queue::live(device, live.clone()),
            live,
            capture,
            results,
            has_saved: false,
            claim,
        })
    }

    fn run(
        &mut self,
        passes: usize,
        mut before_pass: impl FnMut(usize) -> Result<(), BoxError>,
    ) -> Result<Vec<Pass>> {
        let written = self.capture.snapshots.iter().map(|(region, _)| region);
        self.copy(written.zip(&self.results))?;
        self.queue.finish()?;
        self.has_saved = true;
        let mut report: Vec<Pass> = Vec::new();
        for pass in 0..passes {
            let snapshots = self.capture.snapshots.iter();
            self.copy(snapshots.map(|(region, snapshot)| (snapshot, region)))?;
            self.queue.finish()?;
            // As the claim's own code, a wait in it for the range's memory is seen to be a deadlock.
            let prepared =
                wait::as_host_function(self.claim.goal.point.clone(), || before_pass(pass));
            prepared.map_err(|cause| {
                let message =
                    format!("the function before pass {pass} of a replay failed: {cause}");
                Error::with_source(ErrorKind::HostFunction, message, Some(cause))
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
        let copies = from_to.map(|(from, to)| Work::Copy {
            from: from.clone(),
            to: to.clone(),
        });
        self.submit(copies.collect())
    }

    fn submit(&self, works: Vec<Work>) -> Result<()> {
        if works.is_empty() {
            return Ok(());
        }
        let mut sequence = Sequence::new("replay", works);
        sequence.accesses.clear();
        let operation = Operation::Sequence(Arc::new(sequence));
        let timeline = &self.live.timeline;
        (timeline.enqueue_without_waiting(operation, Ties::default())).map(drop)
    }

    fn restore(&self) -> Result<Goal> {
        if self.live.timeline.lock_in_time()?.failure().is_some() {
            self.queue.recover()?;
        }
        let written = self.capture.snapshots.iter().map(|(region, _)| region);
        self.copy(self.results.iter().zip(written))?;
        self.live.record()
    }
}

impl Drop for Side<'_> {
    fn drop(&mut self) {
        let timeline = &self.live.timeline;
        let last_work = match self.has_saved {
            true => self.restore(),
            false => timeline
                .record()
                .map(|end| Goal::end_of(timeline, end.point.seq)),
        };
        _ = self.claim.until.send(last_work);
    }
}
