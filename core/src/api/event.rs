//! Points in a queue, and results on their way.

use std::fmt;
use std::future::{Future, IntoFuture};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use smallvec::SmallVec;

use crate::error::{Error, Result};
use crate::memory::Loan;
use crate::sched::{Announcement, Deadline, Patience, Watch, callback, progress, wait};
use crate::sync::{Completion, SyncPoint};
use crate::sys::{Alarm, Pace, process};

/// A point in a queue. It completes when the commands before it have, and fails if one of them does.
///
/// Awaiting it needs no particular executor, and obeys the device's time-out.
#[derive(Clone)]
pub struct Event {
    /// One, unless it is made of others.
    pub(crate) completions: SmallVec<[Completion; 1]>,
}

impl Event {
    pub(crate) fn new(completion: Completion) -> Self {
        let completions = SmallVec::from_buf([completion]);
        Self { completions }
    }

    /// An event that is complete when all of `events` are, of any queues and devices. It fails as
    /// soon as one fails. With no events, it is complete.
    pub fn all(events: &[Event]) -> Event {
        let all = events.iter().flat_map(|event| &event.completions);
        let mut completions: SmallVec<[Completion; 1]> = all.cloned().collect();
        // Between two recoveries, a queue's last command ends last and shares every failure.
        let series = |c: &Completion| (c.point.timeline.id, c.epoch.as_ref().map(Arc::as_ptr));
        completions.sort_by_key(|c| (series(c), std::cmp::Reverse(c.point.seq)));
        completions.dedup_by_key(|c| series(c));
        Self { completions }
    }

    /// Whether it has completed. This never waits for the work, and polling it is enough for that to
    /// finish.
    ///
    /// # Errors
    /// The failure of the work, or `DeviceLost`.
    pub fn is_complete(&self) -> Result<bool> {
        self.look(progress::query)
    }

    fn look(&self, poll: fn(&SyncPoint)) -> Result<bool> {
        process::check()?;
        let outcome = Completion::outcome_of(&self.completions).or_else(|| {
            for open in self.completions.iter().filter(|c| !c.point.has_ended()) {
                poll(&open.point);
            }
            Completion::outcome_of(&self.completions)
        });
        Ok(outcome.transpose().map_err(Error::report)?.is_some())
    }

    /// Blocks until it has completed.
    ///
    /// # Errors
    /// The failure of the work, or `DeviceLost`. `Timeout` if what it waits for makes no progress
    /// for the device's time-out; the work goes on. `Deadlock` in a host function that it waits for.
    pub fn wait(&self) -> Result<()> {
        wait::until_stalled(&self.completions)
    }

    /// Blocks until it has completed, for `limit` at most, whatever the device's time-out.
    ///
    /// # Errors
    /// As for [`wait`](Self::wait). After `Timeout` the work goes on, and can be waited for again.
    pub fn wait_timeout(&self, limit: Duration) -> Result<()> {
        wait::wait(&self.completions, Patience::For(limit))
    }

    /// Calls `f` exactly once, on a thread of the library's, when the event completes or fails.
    /// It holds no queue back, and may block, panic and call the API. No time-out applies.
    pub fn on_complete(&self, f: impl FnOnce(Result<()>) + Send + 'static) {
        callback::add(&self.completions, Box::new(f));
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let points = self.completions.iter().map(|c| c.point.to_string());
        write!(f, "Event({})", Vec::from_iter(points).join(", "))
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Pending<()>;

    fn into_future(self) -> Pending<()> {
        Pending::new(self, (), None)
    }
}

/// A result on its way: call [`wait`](Self::wait), or await it. Safe to drop or forget at any time.
#[must_use = "the result is lost unless it is waited for"]
pub struct Pending<T> {
    event: Event,
    /// Lends the value's memory to the queue. It comes first, to end before the value is dropped.
    loan: Option<Loan<'static>>,
    value: Option<T>,
    deadline: Option<Deadline>,
    wake_ups: Option<(Watch, Alarm)>,
}

impl<T> Pending<T> {
    pub(crate) fn new(event: Event, value: T, loan: Option<Loan<'static>>) -> Self {
        Self {
            event,
            loan,
            value: Some(value),
            deadline: None,
            wake_ups: None,
        }
    }

    /// The event that completes when the result is there.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Blocks until the result is there, and hands it out.
    ///
    /// # Errors
    /// As for [`Event::wait`]; it may be called again after `Timeout`. `InvalidArgument` once the
    /// value has been handed out.
    pub fn wait(&mut self) -> Result<T> {
        self.event.wait()?;
        self.take()
    }

    fn take(&mut self) -> Result<T> {
        self.loan = None;
        let value: Option<T> = self.value.take();
        value.ok_or_else(|| Error::invalid("this result has been handed out already"))
    }

    fn poll_event(&mut self, context: &Context<'_>) -> Result<Poll<()>> {
        if self
            .event
            .look(|point| _ = progress::poll(point, Pace::ONCE))?
        {
            return Ok(Poll::Ready(()));
        }
        let completions: &[Completion] = &self.event.completions;
        drop(Announcement::new(completions, true)?);
        let new = || Deadline::new(completions, Patience::UntilStalled);
        let deadline: &mut Deadline = self.deadline.get_or_insert_with(new);
        if let Some(verdict) = deadline.check(completions, Duration::ZERO) {
            return verdict.map(Poll::Ready);
        }
        let waker = context.waker();
        let alarm = Alarm::set(deadline.next_check, waker.clone());
        let watch = match self.wake_ups.take() {
            Some((watch, _)) if watch.waker.will_wake(waker) => watch,
            _ => Watch::new(completions, waker.clone()),
        };
        self.wake_ups = Some((watch, alarm));
        Ok(Poll::Pending)
    }
}

// The value is never pinned: it is only moved out.
impl<T> Unpin for Pending<T> {}

impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let outcome: Result<T> = match self.poll_event(context) {
            Ok(Poll::Pending) => return Poll::Pending,
            Ok(Poll::Ready(())) => self.take(),
            Err(error) => Err(error.report()),
        };
        (self.deadline, self.wake_ups) = (None, None);
        Poll::Ready(outcome)
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pending").field(&self.event).finish()
    }
}
