//! Moves a queue on: polls its fences, for a waiter or on a progress thread.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::held::Held;
use super::host_call;
use super::in_flight::{Answer, InFlight, Submission};
use super::scheduler::{BRIEFLY, Locked, Scheduler};
use crate::command::Runner;
use crate::config::limits;
use crate::sync::{Producer, SyncPoint};
use crate::sys::{Pace, backoff, process, workers};

/// Looks for `point` to end, or for any progress if its number is 0. Then submits what can go and
/// tells the watchers. It waits for no longer than `pace` says. Returns whether anything ended.
pub fn poll(point: &SyncPoint, pace: Pace) -> bool {
    Scheduler::of(&point.timeline).is_some_and(|queue| queue.poll(point.seq, pace))
}

/// A poll that another thread's turn with the lock cannot make miss an end that the caller has
/// seen through another queue. Behind a blocked driver call, only the first one waits.
pub fn query(point: &SyncPoint) {
    let Some(queue) = Scheduler::of(&point.timeline) else {
        return;
    };
    let locked = queue.lock_within(match queue.seems_blocked.load(Relaxed) {
        true => Duration::ZERO,
        false => limits::QUERY,
    });
    queue.seems_blocked.store(locked.is_none(), Relaxed);
    if let Some(locked) = locked {
        poll_locked(locked, point.seq, Pace::ONCE, limits::QUERY);
    }
}

/// A poll of a queue that is locked already. It waits up to `lock_limit` to get the lock back.
pub fn poll_locked(locked: Locked<'_>, seq: u64, pace: Pace, lock_limit: Duration) -> bool {
    let queue = locked.queue;
    let before = queue.timeline.progress();
    // The next poll finds out again that work has ended, but a driver may give an error once.
    if let Some(answer) = ask(locked, seq, pace)
        && let limit = answer.has_ended.as_ref().map_or(BRIEFLY, |_| lock_limit)
        && let Some(mut locked) = queue.lock_within(limit)
    {
        locked.in_flight.settle(answer);
        locked.advance();
    }
    queue.timeline.progress() != before
}

impl Producer for Scheduler {
    fn look_for(self: Arc<Self>, seq: u64) {
        self.poll(seq, Pace::ONCE);
    }

    fn tend_batch(self: Arc<Self>) -> bool {
        self.try_lock()
            .is_none_or(|mut locked| locked.in_flight.tend_batch())
    }
}

impl Scheduler {
    pub fn poll(self: &Arc<Self>, seq: u64, pace: Pace) -> bool {
        let locked = self.lock_within(pace.sleep());
        locked.is_some_and(|locked| poll_locked(locked, seq, pace, pace.sleep()))
    }

    /// The progress thread: attends to the queue for as long as something depends on that. It also runs
    /// the host functions, since there is nothing to poll while one runs, and a hand-over costs time.
    pub fn make_progress(self: Arc<Self>) {
        let mut backoff = self.context.backoff();
        let mut still_locked: Option<Locked<'_>> = None;
        while process::is_running() {
            let mut locked = still_locked.take().unwrap_or_else(|| self.lock());
            if host_call::is_ready(&locked) {
                still_locked = Some(host_call::run(locked, Runner::Dedicated));
                backoff.reset();
            } else if locked.is_ready_to_close() {
                let queue = locked.in_flight.close();
                locked.held = Held::default();
                drop(locked);
                self.unregister();
                let deletions = &self.context.hardware.deletions;
                if deletions.has_spinner() {
                    deletions.release(queue);
                }
            } else if locked.needs_progress_thread() {
                let before = self.timeline.progress();
                let pace = match only_waits_for_room(&locked) {
                    true => backoff.easy_pace(),
                    false if is_far_from_any_wait(&locked) => backoff.distant_pace(),
                    false => backoff.pace(),
                };
                if let Some(answer) = ask(locked, 0, pace) {
                    let mut locked = self.lock();
                    locked.in_flight.settle(answer);
                    locked.advance();
                    still_locked = host_call::is_ready(&locked).then_some(locked);
                }
                match still_locked.is_some() || self.timeline.progress() != before {
                    true => backoff.reset(),
                    false => backoff.give_way(),
                }
            } else {
                locked.has_progress_thread = false;
                return;
            }
        }
    }
}

/// Whether the driver has a full queue's worth, and nobody is to be told when any of that ends.
fn only_waits_for_room(locked: &Locked<'_>) -> bool {
    let (in_flight, timeline) = (&locked.in_flight, &locked.queue.timeline);
    in_flight.is_far_ahead() && !timeline.is_watched_through(in_flight.submitted)
}

/// Whether more than a fence's worth of commands has to end before anyone is to be told.
fn is_far_from_any_wait(locked: &Locked<'_>) -> bool {
    let horizon: u64 = locked.in_flight.completed + limits::FENCE_STRIDE;
    locked.in_flight.submitted > horizon && !locked.queue.timeline.is_watched_through(horizon)
}

/// The first half of a poll. Returns the driver's answer, if that changes anything.
#[inline]
fn ask(mut locked: Locked<'_>, seq: u64, pace: Pace) -> Option<Answer> {
    let (context, timeline) = (&locked.queue.context, &locked.queue.timeline);
    let before = timeline.progress();
    // A query might not return during a blocking call, so a user's thread leaves it to one of ours.
    let is_left_to_others = context.hardware.deletions.is_blocked()
        && !workers::on_worker()
        && process::is_running()
        && locked.in_flight.is_busy();
    let question: Option<Question> = match is_left_to_others {
        true => None,
        false => Question::new(&mut locked.in_flight, seq),
    };
    if question.is_none() && !is_left_to_others {
        locked.advance();
    }
    // Even "not ready" ends a run of failures.
    let has_strikes: bool = locked.in_flight.strikes > 0;
    let pace = match pace {
        Pace::Spin if has_strikes => Pace::ONCE,
        pace => pace,
    };
    // The driver is asked with no lock held, so that others can enqueue meanwhile.
    drop(locked);
    if question.is_none() && timeline.progress() == before {
        std::thread::sleep(pace.sleep());
    }
    Some(question?.ask(pace)).filter(|answer| is_news(answer) || has_strikes)
}

/// What a poll asks the driver about.
struct Question {
    oldest: Submission,
    /// The submission that the caller waits for, if that is another.
    wanted: Option<Submission>,
}

impl Question {
    fn new(in_flight: &mut InFlight, seq: u64) -> Option<Self> {
        let seq = seq.min(in_flight.submitted);
        if in_flight.covering(seq).is_none() {
            in_flight.fence();
        }
        let oldest: Submission = in_flight.covering(0)?.clone();
        let wanted = in_flight
            .covering(seq)
            .filter(|s| s.issued != oldest.issued);
        let wanted: Option<Submission> = wanted.cloned();
        Some(Self { oldest, wanted })
    }

    fn ask(self, pace: Pace) -> Answer {
        // If this is refused, so is each wait.
        let _access = process::enter();
        let news: Option<Answer> = match pace {
            Pace::Spin => backoff::spin_without_pause(
                #[inline(always)]
                || self.news(Duration::ZERO),
            ),
            Pace::Block(limit) => self.news(limit),
        };
        news.unwrap_or(Answer {
            issued: self.oldest.issued,
            has_ended: Ok(false),
        })
    }

    /// Inlined, since whatever stands between two queries makes a short wait end later.
    #[inline(always)]
    fn news(&self, limit: Duration) -> Option<Answer> {
        if let Some(wanted) = &self.wanted
            && let answer = wanted.ask(Duration::ZERO)
            && is_news(&answer)
        {
            return Some(answer);
        }
        Some(self.oldest.ask(limit)).filter(is_news)
    }
}

#[inline]
fn is_news(answer: &Answer) -> bool {
    !matches!(answer.has_ended, Ok(false))
}

#[cfg(all(test, feature = "host"))]
mod tests {
    use std::sync::{Arc, Barrier};

    use crate::config::limits;
    use crate::{Backend, Device, Grid, Options, Program};

    #[test]
    fn the_progress_thread_is_at_ease_only_while_its_queue_is_full_of_unwatched_work() {
        let options = Options::new().backends(&[Backend::Host]);
        let device = Device::open(&options.force_blocking(false)).unwrap();
        let gate = Arc::new(Barrier::new(2));
        let held = gate.clone();
        let program = Program::portable("kernel void hold() {} kernel void pass() {}")
            .host_kernel("hold", move |_| _ = held.wait())
            .host_kernel("pass", |_| ());
        let (module, queue) = (device.build(&program).unwrap(), device.queue().unwrap());
        let launch = |name| {
            // SAFETY: the kernels touch no memory.
            unsafe { queue.launch(&module.kernel(name).unwrap(), Grid::linear(1), ()) }.unwrap();
            queue.record().unwrap()
        };
        let first = launch("hold");
        let scheduler = super::Scheduler::of(&first.completions[0].point.timeline).unwrap();
        let is_at_ease = || super::only_waits_for_room(&scheduler.lock());
        assert!(!is_at_ease());
        (1..limits::IN_FLIGHT).for_each(|_| drop(launch("pass")));
        let last = launch("pass");
        last.on_complete(drop);
        assert!(is_at_ease());
        first.on_complete(drop);
        assert!(!is_at_ease());
        gate.wait();
        last.wait().unwrap();
    }
}
