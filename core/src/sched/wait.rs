//! Blocking waits, none of which is unbounded.

use std::sync::Arc;
use std::task::{Wake, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant};

use super::deadlock::Announcement;
use super::explain::{Chain, StallClock};
use super::scheduler::{BRIEFLY, Scheduler};
use super::watch::Watch;
use super::{polled, progress};
use crate::config::limits;
use crate::error::{Error, ErrorKind, Result};
use crate::sync::{Completion, Stage, SyncPoint, Watcher};
use crate::sys::{Pace, backoff, process, unique_id};

#[derive(Clone, Copy)]
pub enum Patience {
    /// Until the wait's own chain has made no progress for the device's time-out.
    UntilStalled,
    /// The same with this limit, for a caller who can do without.
    UntilStalledFor(Duration),
    /// For this long, progress or not.
    For(Duration),
    /// As `UntilStalled`, but it ends quietly behind anything that the caller may have to release.
    Forced,
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

pub fn until_stalled(completions: &[Completion]) -> Result<()> {
    wait(completions, Patience::UntilStalled)
}

/// For a host step of our own. A time-out is not the end of the work, and whoever waits behind the step
/// gets their own.
pub fn for_host_step(completion: &Completion) -> Result<()> {
    loop {
        match until_stalled(std::slice::from_ref(completion)) {
            Err(error) if error.kind() == ErrorKind::Timeout => {}
            outcome => return outcome,
        }
    }
}

/// Waits until all of `completions` have ended, or one has failed.
pub fn wait(completions: &[Completion], patience: Patience) -> Result<()> {
    process::check()?;
    let outcome = Completion::outcome_of(completions).unwrap_or_else(|| {
        let SyncPoint { timeline, seq } = &completions[0].point;
        let began = timeline.track.as_ref().map(|track| (track, Instant::now()));
        let outcome = block(completions, patience);
        if let Some((track, began)) = began {
            track.note_wait(&timeline.label, *seq, began);
        }
        outcome
    });
    outcome.map_err(Error::report)
}

#[inline(never)]
fn block(completions: &[Completion], patience: Patience) -> Result<()> {
    crate::sys::assert_none_held();
    let point @ SyncPoint { timeline, .. } = &completions[0].point;
    // With several queues, their progress threads poll.
    let can_poll = || completions.len() == 1 && timeline.is_unattended();
    if point.seq > timeline.last_ungated() && matches!(patience, Patience::UntilStalled) {
        polled::help(point);
    }
    // A short wait ends before it pays for a deadline.
    if can_poll()
        && progress::poll(point, Pace::Spin)
        && let Some(outcome) = completions[0].outcome()
    {
        return outcome;
    }
    let is_timed = matches!(patience, Patience::For(_) | Patience::UntilStalledFor(_));
    let _announcement = Announcement::new(completions, is_timed)?;
    let mut deadline = Deadline::new(completions, patience);
    let mut backoff = timeline.context.backoff();
    let mut watch: Option<Watch> = None;
    loop {
        let pace = match point.seq > timeline.completed() + limits::FENCE_STRIDE {
            true => backoff.distant_pace(),
            false => backoff.pace(),
        };
        let may_sleep = !pace.sleep().is_zero() || completions.len() > 1;
        if can_poll() {
            let pace = match may_sleep {
                true => Pace::Block(pace.sleep().min(deadline.time_to_next_check())),
                false => pace,
            };
            if progress::poll(point, pace) && !point.has_ended() {
                backoff.reset();
            }
        } else if may_sleep && watch.is_none() && is_about_to_end(point) {
            // Being woken would take as long as the rest.
        } else if may_sleep && watch.is_none() {
            let waker = Waker::from(Arc::new(Unpark(std::thread::current())));
            watch = Some(Watch::new(completions, waker));
        } else if may_sleep {
            std::thread::park_timeout(deadline.time_to_next_check());
        }
        if let Some(outcome) = Completion::outcome_of(completions) {
            return outcome;
        }
        process::check()?;
        if let Some(verdict) = deadline.check(completions, BRIEFLY) {
            return verdict;
        }
        backoff.give_way();
    }
}

/// Waits until command `seq` is no longer held, though it may not have started.
pub fn until_submitted(queue: &Arc<Scheduler>, seq: u64) -> Result<()> {
    let is_submitted = || Ok(queue.lock_in_time()?.in_flight.submitted >= seq);
    if is_submitted()? {
        return Ok(());
    }
    let (timeline, id) = (&queue.timeline, unique_id());
    let awaited = [Completion::from(SyncPoint::new(timeline, seq))];
    let _announcement = Announcement::new(&awaited, false)?;
    let mut deadline = Deadline::new(&awaited, Patience::UntilStalled);
    let waker = Waker::from(Arc::new(Unpark(std::thread::current())));
    timeline.watch(Stage::Submit, seq, id, Watcher::Task(waker));
    queue.nudge();
    let outcome: Result<()> = loop {
        match is_submitted() {
            Ok(false) => std::thread::park_timeout(deadline.time_to_next_check()),
            other => break other.map(drop),
        }
        if let Some(verdict) = deadline.check(&awaited, BRIEFLY) {
            break verdict;
        }
    };
    timeline.unwatch(Stage::Submit, seq, id);
    outcome
}

/// Whether few commands are left, and one of them ends within a moment.
fn is_about_to_end(SyncPoint { timeline, seq }: &SyncPoint) -> bool {
    let before = timeline.progress();
    (1..=limits::IN_FLIGHT).contains(&seq.saturating_sub(timeline.completed()))
        && backoff::spin_for(|| (timeline.progress() != before).then_some(())).is_some()
}

/// When a wait looks at its chain, and when it gives up.
pub struct Deadline {
    patience: Patience,
    clock: StallClock,
    pub next_check: Instant,
}

impl Deadline {
    /// Short waits end before they pay for a look at their chain.
    const FIRST_CHECK: Duration = Duration::from_millis(2);

    pub fn new(completions: &[Completion], patience: Patience) -> Self {
        let timeout = |c: &Completion| c.point.timeline.context.settings.timeout;
        let clock = StallClock::new(match patience {
            Patience::For(limit) | Patience::UntilStalledFor(limit) => limit,
            _ => completions
                .iter()
                .flat_map(timeout)
                .min()
                .unwrap_or(Duration::MAX),
        });
        let next_check = Instant::now() + clock.countdown.pause().min(Self::FIRST_CHECK);
        Self {
            patience,
            clock,
            next_check,
        }
    }

    fn time_to_next_check(&self) -> Duration {
        self.next_check.saturating_duration_since(Instant::now())
    }

    /// What the wait returns, if it is over. It waits up to `lock_limit` for a queue's lock.
    pub fn check(&mut self, awaited: &[Completion], lock_limit: Duration) -> Option<Result<()>> {
        if Instant::now() < self.next_check {
            return None;
        }
        let trace = || Chain::trace(awaited.iter().map(|c| &c.point), lock_limit);
        let limit: Duration = self.clock.countdown.limit;
        let mut longest_pause = Duration::MAX;
        let verdict: Option<Result<()>> = if let Patience::For(_) = self.patience {
            (!self.clock.countdown.look()).then(|| Err(trace().timeout(limit, "wait again")))
        } else {
            let chain = trace();
            let has_stalled = self.clock.has_stalled(&chain);
            match self.patience {
                Patience::Forced if chain.needs_caller(has_stalled) => Some(Ok(())),
                Patience::UntilStalled | Patience::Forced if has_stalled => {
                    chain.suspect_kernels();
                    let advice = "wait again, or raise POLYQUEUE_TIMEOUT";
                    Some(Err(chain.timeout(limit, advice)))
                }
                _ if has_stalled => Some(Err(chain.timeout(limit, "wait again"))),
                Patience::Forced => {
                    longest_pause = limits::FORCED_HOST_WAIT / 50;
                    None
                }
                _ => None,
            }
        };
        self.next_check = Instant::now() + self.clock.countdown.pause().min(longest_pause);
        // Tracing the chain polls it, so the outcome may be there now.
        Completion::outcome_of(awaited).or(verdict)
    }
}
