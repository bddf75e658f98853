//! Blocking waits, none of which is unbounded.

use std::cell::RefCell;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant};

use super::explain::{self, Chain, StallClock};
use super::timeline::{Goal, Point, Watcher};
use crate::sys::backoff::{self, Pace};
use crate::sys::{process, unique_id};
use crate::{Result, limits, trace};

#[derive(Clone, Copy)]
pub enum Patience {
    /// Until the goal's own chain has made no progress for the device's time-out.
    UntilStalled,
    /// For this long, progress or not.
    For(Duration),
    /// As `UntilStalled`, but it ends quietly behind anything that the caller may have to release.
    Forced,
}

/// A wait that a host function is in.
#[derive(Clone)]
pub struct HostWait {
    pub goal: Goal,
    /// It has a limit of the user's own, so it cannot be part of a proven deadlock.
    pub is_timed: bool,
}

thread_local! {
    /// The host function that this thread is running.
    static HOST_FUNCTION: RefCell<Option<Point>> = const { RefCell::new(None) };
}

fn host_function() -> Option<Point> {
    let current = HOST_FUNCTION.try_with(|point| point.borrow().clone());
    current.ok().flatten()
}

pub fn in_host_function() -> bool {
    host_function().is_some()
}

/// Runs `code` as the command at `point`, so that its waits are checked for deadlock.
pub fn as_host_function<T>(point: Point, code: impl FnOnce() -> T) -> T {
    struct Restore(Option<Point>);
    impl Drop for Restore {
        fn drop(&mut self) {
            HOST_FUNCTION.set(self.0.take());
        }
    }
    let _restore = Restore(HOST_FUNCTION.replace(Some(point)));
    code()
}

/// Shows a host function's wait to other threads' searches, until dropped.
pub struct Announcement(Option<Point>);

impl Announcement {
    /// Fails if this thread is in a host function that `goal` waits for.
    pub fn new(goal: &Goal, is_timed: bool) -> Result<Self> {
        let announcement = Self(host_function());
        if let Some(waiter) = &announcement.0 {
            // Announced before the search, so that of two such waits at least one sees the other.
            let goal = goal.clone();
            *waiter.timeline.host_wait.lock() = Some(HostWait { goal, is_timed });
        }
        match announcement
            .0
            .as_ref()
            .and_then(|waiter| explain::deadlock(goal, waiter))
        {
            Some(error) => Err(error),
            None => Ok(announcement),
        }
    }
}

impl Drop for Announcement {
    fn drop(&mut self) {
        if let Some(waiter) = &self.0 {
            *waiter.timeline.host_wait.lock() = None;
        }
    }
}

/// A waker that is woken when a point has ended or failed, until this is dropped.
pub struct Watch {
    point: Point,
    id: u64,
    waker: Waker,
}

impl Watch {
    pub fn new(goal: &Goal, waker: Waker) -> Self {
        let (point, goal, id) = (goal.point.clone(), goal.clone(), unique_id());
        let watcher = Watcher::Task(waker.clone());
        (point.timeline).soon(move |locked| locked.watch(&goal, id, watcher));
        Self { point, id, waker }
    }

    pub fn wakes(&self, waker: &Waker) -> bool {
        self.waker.will_wake(waker)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if !self.point.has_ended() {
            let key = (self.point.seq, self.id);
            self.point.timeline.soon(move |locked| locked.unwatch(key));
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

pub fn wait(goal: &Goal, patience: Patience) -> Result<()> {
    process::check()?;
    let outcome = goal.outcome().unwrap_or_else(|| {
        let trace = goal.point.timeline.context.settings.trace;
        let began = trace.map(|file| (file, Instant::now()));
        let outcome = block(goal, patience);
        if let Some((file, began)) = began {
            trace::note_wait(file, &goal.point, began);
        }
        outcome
    });
    outcome.map_err(|error| error.report())
}

#[inline(never)]
fn block(goal: &Goal, patience: Patience) -> Result<()> {
    let Point { timeline, seq } = &goal.point;
    // A short wait ends before it pays for a deadline.
    if timeline.is_unattended()
        && timeline.poll(*seq, Pace::Spin)
        && let Some(outcome) = goal.outcome()
    {
        return outcome;
    }
    let _announcement = Announcement::new(goal, matches!(patience, Patience::For(_)))?;
    let mut deadline = Deadline::new(goal, patience);
    let mut backoff = timeline.context.backoff();
    let mut watch: Option<Watch> = None;
    loop {
        let pace = backoff.pace();
        let may_sleep = !pace.sleep().is_zero();
        if timeline.is_unattended() {
            let pace = match may_sleep {
                true => Pace::Block(pace.sleep().min(deadline.time_to_next_check())),
                false => pace,
            };
            if timeline.poll(*seq, pace) && !goal.point.has_ended() {
                backoff.reset();
            }
        } else if may_sleep && watch.is_none() && is_about_to_end(&goal.point) {
            // Being woken would take as long as the rest.
        } else if may_sleep && watch.is_none() {
            let waker = Waker::from(Arc::new(Unpark(std::thread::current())));
            watch = Some(Watch::new(goal, waker));
        } else if may_sleep {
            std::thread::park_timeout(deadline.time_to_next_check());
        }
        if let Some(outcome) = goal.outcome() {
            return outcome;
        }
        process::check()?;
        if let Some(verdict) = deadline.check(goal) {
            return goal.outcome().unwrap_or(verdict);
        }
        backoff.give_way();
    }
}

/// Whether few commands are left, and one of them ends within a moment.
fn is_about_to_end(point @ Point { timeline, .. }: &Point) -> bool {
    let before = timeline.progress();
    point.commands_left() <= limits::IN_FLIGHT
        && backoff::spin_for(|| (timeline.progress() != before).then_some(())).is_some()
}

/// When a wait looks at its chain, and when it gives up.
pub struct Deadline {
    patience: Patience,
    began: Instant,
    next_check: Instant,
    stall: StallClock,
}

impl Deadline {
    /// Short waits end before they pay for a look at their chain.
    const FIRST_CHECK: Duration = Duration::from_millis(2);
    const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

    pub fn new(goal: &Goal, patience: Patience) -> Self {
        let began = Instant::now();
        let pause = match patience {
            Patience::For(limit) => limit.min(Self::LONGEST_PAUSE),
            _ => Self::FIRST_CHECK,
        };
        Self {
            patience,
            began,
            next_check: began + pause,
            stall: StallClock::new(goal.point.timeline.context.settings.timeout),
        }
    }

    pub fn next_check(&self) -> Instant {
        self.next_check
    }

    fn time_to_next_check(&self) -> Duration {
        self.next_check.saturating_duration_since(Instant::now())
    }

    /// What the wait returns, if it is over.
    pub fn check(&mut self, goal: &Goal) -> Option<Result<()>> {
        if Instant::now() < self.next_check {
            return None;
        }
        let chain = Chain::trace(&goal.point);
        let pause = match (self.patience, self.stall.observe(&chain)) {
            (Patience::For(limit), _) => match limit.checked_sub(self.began.elapsed()) {
                Some(left) => left,
                None => return Some(Err(chain.timeout(limit, "wait again"))),
            },
            (Patience::Forced, stall) if chain.needs_caller(stall.is_err()) => return Some(Ok(())),
            (Patience::Forced, Ok(pause)) => pause.min(limits::FORCED_HOST_WAIT / 50),
            (_, Ok(pause)) => pause,
            (_, Err(limit)) => {
                let advice = "wait again, or raise POLYQUEUE_TIMEOUT";
                return Some(Err(chain.timeout(limit, advice)));
            }
        };
        self.next_check = Instant::now() + pause.min(Self::LONGEST_PAUSE);
        None
    }
}
