//! Moves a timeline on: marks, polls, and the runner that does both in the background.

use std::sync::Arc;
use std::time::Duration;

use polyqueue_backends::Event as _;

use super::command::Operation;
use super::marks::Mark;
use super::timeline::{Locked, State, Timeline, Watchers};
use crate::driver::context::Context;
use crate::sys::backoff::{self, Pace};
use crate::sys::{process, workers};
use crate::{Error, ErrorKind, Result, limits};

impl Mark {
    /// Call under a timeline's lock, or within `process::enter`.
    #[inline(always)]
    fn wait(&self, limit: Duration) -> Answer {
        let completed = process::call_entered(|| self.event.wait(limit));
        let issued = self.issued;
        Answer { issued, completed }
    }
}

/// What a poll asks the driver about.
struct Question {
    oldest: Mark,
    /// The mark that the caller waits for, if that is another.
    wanted: Option<Mark>,
}

impl Question {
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
            completed: Ok(false),
        })
    }

    /// Inlined, since whatever stands between two queries makes a short wait end later.
    #[inline(always)]
    fn news(&self, limit: Duration) -> Option<Answer> {
        if let Some(wanted) = &self.wanted
            && let answer = wanted.wait(Duration::ZERO)
            && answer.is_news()
        {
            return Some(answer);
        }
        Some(self.oldest.wait(limit)).filter(Answer::is_news)
    }
}

/// What the driver said of the mark behind `issued` operations.
struct Answer {
    issued: u64,
    completed: Result<bool>,
}

impl Answer {
    #[inline]
    fn is_news(&self) -> bool {
        !matches!(self.completed, Ok(false))
    }
}

impl Timeline {
    /// Looks for command `seq` to end, or with 0 for any progress. Then submits what can go and
    /// tells the watchers. Returns whether anything ended.
    pub fn poll(self: &Arc<Self>, seq: u64, pace: Pace) -> bool {
        (self.lock_briefly()).is_some_and(|locked| locked.poll(seq, pace))
    }

    /// The runner: attends to the queue for as long as something depends on that. It also runs the
    /// host functions, since there is nothing to poll while one runs, and a hand-over costs time.
    pub fn run(self: Arc<Self>) {
        let mut backoff = self.context.backoff();
        let mut still_locked: Option<Locked<'_>> = None;
        while process::is_running() {
            let mut locked = still_locked.take().unwrap_or_else(|| self.lock());
            if let Some(call) = locked.start_host_step() {
                drop(locked);
                still_locked = Some(call.run(&self));
                backoff.reset();
            } else if locked.state.is_ready_to_close() {
                let queue = locked.state.flight.close();
                locked.state.held = Default::default();
                drop(locked);
                let hardware = self.context.hardware;
                hardware.unregister(&self);
                match hardware.has_spinner() {
                    true => hardware.when_idle(move || drop(queue)),
                    false => drop(queue),
                }
            } else if locked.state.needs_runner(&self.context) {
                let before = self.progress();
                let pace = match locked.state.only_waits_for_room() {
                    true => backoff.easy_pace(),
                    false => backoff.pace(),
                };
                if let Some(answer) = locked.ask(0, pace) {
                    let mut locked = self.lock();
                    locked.move_on(answer);
                    still_locked = locked.has_ready_host_step().then_some(locked);
                }
                match still_locked.is_some() || self.progress() != before {
                    true => backoff.reset(),
                    false => backoff.give_way(),
                }
            } else {
                locked.state.has_runner = false;
                return;
            }
        }
    }
}

impl State {
    fn waits_for_signal(&self) -> bool {
        self.held.front().is_some_and(|head| {
            matches!(head.operation, Operation::WaitSignal(..))
                && !head.dependencies.iter().any(|d| d.is_open())
        })
    }

    /// Whether the driver has all that it may, and nobody is to be told when any of that ends.
    fn only_waits_for_room(&self) -> bool {
        let watches_flight = |watchers: &Watchers| {
            (watchers.keys().next()).is_some_and(|(seq, _)| *seq <= self.flight.submitted)
        };
        !(self.flight.has_room()
            || watches_flight(&self.on_end)
            || watches_flight(&self.on_outcome))
    }

    fn is_ready_to_close(&self) -> bool {
        self.closed && self.flight.has_driver() && self.held.is_empty() && !self.flight.is_busy()
    }

    /// Whether, on a device that is not lost, it has no watcher to tell and needs no runner.
    #[inline(always)]
    pub fn is_left_alone(&self, context: &Context) -> bool {
        self.held.is_empty() && !(self.is_watched() || self.closed || context.hardware.is_loading())
    }

    #[inline]
    pub fn has_something_to_poll(&self) -> bool {
        self.flight.is_busy() || self.waits_for_signal()
    }

    pub fn needs_runner(&self, context: &Context) -> bool {
        let watched = self.is_watched();
        let Some(head) = self.held.front() else {
            let must_drain =
                watched || self.closed || context.lost().is_some() || context.hardware.is_loading();
            return must_drain && self.flight.is_busy() || self.is_ready_to_close();
        };
        match &head.operation {
            Operation::Host(step) if step.is_ready() => true,
            // A command that is just asking its producer for an event is about to go.
            _ if self.asking > 0 && !watched => false,
            _ => self.has_something_to_poll() && (watched || self.flight.has_driver()),
        }
    }
}

impl Locked<'_> {
    /// As `Timeline::poll`.
    pub fn poll(self, seq: u64, pace: Pace) -> bool {
        let timeline = self.timeline;
        let before = timeline.progress();
        if let Some(answer) = self.ask(seq, pace) {
            timeline.soon(move |locked| locked.move_on(answer));
        }
        timeline.progress() != before
    }

    /// The first half of a poll. Returns the driver's answer, if that changes anything.
    #[inline]
    fn ask(mut self, seq: u64, pace: Pace) -> Option<Answer> {
        let timeline = self.timeline;
        let before = timeline.progress();
        // A query might not return during a load, so a user's thread leaves it to the runner.
        let is_left_to_runner = timeline.context.hardware.is_loading()
            && !workers::on_worker()
            && process::is_running()
            && self.state.flight.is_busy();
        let question: Option<Question> = match is_left_to_runner {
            true => None,
            false => self.question(seq),
        };
        if question.is_none() && !is_left_to_runner {
            self.advance();
        }
        // Even "not ready" ends a run of failures.
        let has_strikes: bool = self.state.flight.strikes > 0;
        let pace = match pace {
            Pace::Spin if has_strikes => Pace::ONCE,
            pace => pace,
        };
        // The driver is asked with no lock held, so that others can enqueue meanwhile.
        drop(self);
        if question.is_none() && timeline.progress() == before {
            std::thread::sleep(pace.sleep());
        }
        Some(question?.ask(pace)).filter(|answer| answer.is_news() || has_strikes)
    }

    fn move_on(&mut self, answer: Answer) {
        self.take_answer(answer);
        self.advance();
    }

    /// Puts a mark behind what the driver has, which also flushes it.
    pub fn mark(&mut self) {
        if let Err(error) = self.state.flight.mark() {
            self.stumble(error, None);
        } else if let Some(mark) = self.state.flight.mark_to_catch_up() {
            self.take_answer(mark.wait(Duration::ZERO));
        }
    }

    #[inline]
    pub fn mark_if_due(&mut self) {
        if self.state.flight.is_mark_due() {
            self.mark();
        }
    }

    /// Sees to it that a driver event shows the end of command `seq`.
    pub fn request_mark(&mut self, seq: u64) {
        let flight = &self.state.flight;
        if seq > flight.submitted {
            let index = (seq - flight.submitted - 1) as usize;
            if let Some(command) = self.state.held.get_mut(index) {
                command.wants_mark = true;
            }
            self.mark();
        } else if seq > flight.completed && flight.mark_covering(seq).is_none() {
            self.mark();
        }
    }

    fn question(&mut self, seq: u64) -> Option<Question> {
        let seq = seq.min(self.state.flight.submitted);
        if self.state.flight.mark_covering(seq).is_none() {
            self.mark();
        }
        let oldest: &Mark = self.state.flight.mark_covering(0)?;
        let wanted = self.state.flight.mark_covering(seq);
        let wanted = wanted.filter(|mark| mark.issued != oldest.issued);
        Some(Question {
            oldest: oldest.clone(),
            wanted: wanted.cloned(),
        })
    }

    fn take_answer(&mut self, Answer { issued, completed }: Answer) {
        match completed {
            Ok(completed) => {
                self.state.flight.strikes = 0;
                if completed {
                    self.state.flight.retire(issued);
                }
            }
            Err(error) => self.stumble(error, Some(issued)),
        }
    }

    /// Where a fault that the driver reports late must lie.
    fn suspect(&self) -> String {
        let (flight, timeline) = (&self.state.flight, self.timeline);
        let hardware = timeline.context.hardware;
        match flight.commands().front() {
            None => timeline.place(),
            Some(only) if only.seq == flight.submitted => {
                format!("{timeline} {only} on {hardware}")
            }
            Some(first) => format!("{timeline} {first} or a later command on {hardware}"),
        }
    }

    /// Handles a failure to make an event, or to read the `mark` behind so many operations.
    /// Only a lost device shows that work has stopped; after any other error the queue fails but
    /// keeps what is in flight, and asks again.
    #[cold]
    fn stumble(&mut self, error: Error, mark: Option<u64>) {
        if process::enter().is_err() {
            return;
        }
        let context = &self.timeline.context;
        let place = self.suspect();
        let flight = &mut self.state.flight;
        let is_lost = error.kind() == ErrorKind::DeviceLost;
        let error = context.locate(error, place);
        flight.strikes += 1;
        match mark {
            Some(issued) if is_lost => flight.retire(issued),
            None if is_lost && flight.mark_covering(0).is_none() => flight.discard(),
            None if is_lost => {}
            _ if flight.strikes >= limits::DRIVER_STRIKES => {
                context.lose(error);
                log::warn!("leaking what {} has in flight", self.timeline);
                flight.abandon();
            }
            _ if flight.is_busy() => {
                let first = flight.completed + 1;
                self.fail(first, error);
            }
            _ => {}
        }
    }
}

#[cfg(all(test, feature = "host"))]
mod tests {
    use std::sync::{Arc, Barrier};

    use crate::{Backend, Device, Grid, Options, Program, limits};

    #[test]
    fn a_runner_is_at_ease_only_while_its_queue_is_full_of_unwatched_work() {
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
        let is_at_ease = || first.goal.point.timeline.lock().state.only_waits_for_room();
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
