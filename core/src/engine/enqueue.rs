//! The one way into a queue.

use std::sync::Arc;

use super::command::{Command, Dependencies, Operation};
use super::dependency::{Dependency, Reason};
use super::launch::LaunchRef;
use super::submit::Verdict;
use super::timeline::{Goal, Locked, Timeline};
use super::wait::{self, Patience};
use super::work::Work;
use crate::memory::access::Access;
use crate::memory::ledger;
use crate::trace::Span;
use crate::{ErrorKind, Result, limits};

/// How a command is tied to the world beyond its own buffers.
#[derive(Clone, Copy, Default)]
pub struct Ties<'a> {
    /// An event that it waits for, and fails with.
    pub after: Option<&'a Goal>,
    /// The token by which the default queue takes turns with its partners.
    pub turn: Option<Access<'a>>,
    /// The caller wants a goal for the command.
    pub observed: bool,
}

impl Timeline {
    /// Appends a command, and submits it if it can go. Returns a goal if `ties.observed`.
    /// After an error nothing was enqueued.
    pub fn enqueue(self: &Arc<Self>, operation: Operation, ties: Ties<'_>) -> Result<Option<Goal>> {
        self.lock_with_room()?.enqueue(operation, ties)
    }

    /// As `enqueue`, with a short cut for the usual launch: one that nobody watches, that nothing
    /// stands in the way of, and whose buffers this queue has just used in the same way.
    pub fn enqueue_launch(
        self: &Arc<Self>,
        launch: &LaunchRef<'_>,
        ties: Ties<'_>,
    ) -> Result<Option<Goal>> {
        let mut locked = self.lock_with_room()?;
        let seq = locked.state.enqueued + 1;
        if !(ties.observed || ties.after.is_some() || launch.takes_signal)
            && locked.is_clear_for_launch()
            && ledger::register_repeat(&mut launch.accesses().chain(ties.turn), self, seq)
        {
            locked.state.enqueued = seq;
            return locked.launch_now(seq, launch).map(|()| None);
        }
        let launch = launch.to_launch(&mut locked.state.flight.spare_lists);
        locked.enqueue(Operation::Work(Work::Launch(launch)), ties)
    }

    /// As `enqueue`, but it goes past the limit on held commands.
    pub fn enqueue_without_waiting(
        self: &Arc<Self>,
        operation: Operation,
        ties: Ties<'_>,
    ) -> Result<Option<Goal>> {
        let mut locked = self.lock_in_time()?;
        locked.check()?;
        locked.enqueue(operation, ties)
    }

    /// Locks a queue that has not failed, once it holds fewer commands than its limit.
    #[inline(always)]
    pub fn lock_with_room(self: &Arc<Self>) -> Result<Locked<'_>> {
        loop {
            let locked = self.lock_in_time()?;
            locked.check()?;
            // A host function that waited for room might be what everything is held behind.
            if !locked.is_full() || wait::in_host_function() {
                return Ok(locked);
            }
            let first_held = locked.goal(locked.state.flight.submitted + 1);
            drop(locked);
            wait_for_room(first_held)?;
        }
    }

    /// A goal for everything enqueued so far, which the driver is made to start.
    pub fn record(self: &Arc<Self>) -> Result<Goal> {
        let mut locked = self.lock_in_time()?;
        let seq = locked.state.enqueued;
        locked.request_mark(seq);
        Ok(locked.goal(seq))
    }

    /// Waits for everything enqueued to end or be skipped, and then clears the failure.
    pub fn recover(self: &Arc<Self>) -> Result<()> {
        let mut last = self.record()?.point.seq;
        loop {
            wait::wait(&Goal::end_of(self, last), Patience::UntilStalled)?;
            let mut locked = self.lock_in_time()?;
            let Some(cause) = locked.failure().cloned() else {
                return Ok(());
            };
            // Commands may have come in since; a failed queue takes no more.
            last = locked.state.enqueued;
            if locked.state.flight.completed == last {
                cause.report();
                locked.state.epoch = Arc::default();
                return Ok(());
            }
        }
    }
}

#[cold]
fn wait_for_room(first_held: Goal) -> Result<()> {
    wait::wait(&first_held, Patience::UntilStalled).map_err(|error| match error.kind() {
        ErrorKind::Timeout => error.at("the queue is full, so nothing was enqueued"),
        _ => error,
    })
}

impl Locked<'_> {
    #[inline]
    fn is_full(&self) -> bool {
        let state = &*self.state;
        state.held.len() >= limits::HELD_COMMANDS || state.held_bytes >= limits::HELD_BYTES
    }

    /// Refuses to go on if the queue has failed.
    #[inline]
    pub fn check(&self) -> Result<()> {
        self.failure()
            .map_or(Ok(()), |cause| Err(cause.clone().report()))
    }

    fn enqueue(&mut self, operation: Operation, ties: Ties<'_>) -> Result<Option<Goal>> {
        self.state.enqueued += 1;
        let seq = self.state.enqueued;
        let mut dependencies = Dependencies::new();
        let crossed =
            ledger::register(&operation, ties.turn, self.timeline, seq, &mut dependencies);
        if let Some(goal) = ties.after {
            dependencies.push(Dependency::new(goal.clone(), Reason::Event));
        }
        let mut command = Command {
            wants_mark: ties.observed || crossed || operation.may_spin(),
            dependencies,
            span: self.timeline.track.as_ref().map(|_| Span::new()),
            ..Command::new(seq, operation)
        };
        let is_next = self.state.held.is_empty();
        let verdict = match is_next {
            true => self.try_submit(&mut command),
            false => Verdict::Stays,
        };
        match verdict {
            Verdict::Gone => self.accept(command),
            Verdict::Refused(error) => {
                // Other queues may know its number already, so it stays as a command that did nothing.
                self.accept(command);
                return Err(error);
            }
            Verdict::Stays => self.hold(command),
            Verdict::Needs(_) => {
                self.hold(command);
                let goal = ties.observed.then(|| self.goal(seq));
                self.advance();
                return Ok(goal);
            }
        }
        Ok(ties.observed.then(|| self.goal(seq)))
    }

    fn hold(&mut self, mut command: Command) {
        if let Some(span) = &mut command.span {
            span.was_held = true;
        }
        self.state.held_bytes += command.operation.held_bytes();
        self.state.held.push_back(command);
    }
}
