//! The one way into a queue.

use std::sync::Arc;

use super::command::{Command, Operation, Ticket};
use super::dependency::{Dependency, Reason};
use super::submit::Verdict;
use super::timeline::{Goal, Locked, Timeline};
use super::wait::{self, Patience};
use crate::command::launch::LaunchRef;
use crate::command::work::Work;
use crate::memory::access::Access;
use crate::memory::ledger;
use crate::sys::backoff::Pace;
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

    /// As `enqueue`, for a launch that nobody watches or traces. One that can go at once is
    /// submitted from the caller's own arguments.
    #[inline(always)]
    pub fn enqueue_launch(
        self: &Arc<Self>,
        launch: &LaunchRef<'_>,
        turn: Option<Access<'_>>,
    ) -> Result<()> {
        let mut locked = self.lock_in_time()?;
        let mut ticket = Ticket::new(locked.state.enqueued + 1);
        if !locked.is_clear_for_launch()
            || !ledger::try_register(launch.accesses(), turn, self, &mut ticket)
        {
            return locked.enqueue_owned(launch, turn, None);
        }
        locked.state.enqueued = ticket.seq;
        match locked.clear_way(launch, &mut ticket) {
            true => locked.launch_now(launch, &mut ticket),
            false => locked.enqueue_owned(launch, turn, Some(ticket)),
        }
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
    pub fn lock_with_room(self: &Arc<Self>) -> Result<Locked<'_>> {
        self.lock_in_time()?.with_room()
    }

    /// A goal for everything enqueued so far, which the driver is made to start.
    pub fn record(self: &Arc<Self>) -> Result<Goal> {
        Ok(self.lock_in_time()?.record())
    }

    /// As `record`, and then polls for a moment, which saves a short wait a turn with the lock.
    pub fn record_and_poll(self: &Arc<Self>) -> Result<Goal> {
        let mut locked = self.lock_in_time()?;
        let goal = locked.record();
        if locked.state.flight.is_busy() && !locked.state.has_runner && locked.failure().is_none() {
            locked.poll(goal.point.seq, Pace::Spin);
        }
        Ok(goal)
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

impl Locked<'_> {
    fn record(&mut self) -> Goal {
        let seq = self.state.enqueued;
        self.request_mark(seq);
        self.goal(seq)
    }

    /// Gives the lock up for as long as the queue is full.
    fn with_room(mut self) -> Result<Self> {
        let timeline = self.timeline;
        loop {
            self.check()?;
            // A host function that waited for room might be what everything is held behind.
            if !self.is_full() || wait::in_host_function() {
                return Ok(self);
            }
            let first_held = self.goal(self.state.flight.submitted + 1);
            drop(self);
            wait::wait(&first_held, Patience::UntilStalled).map_err(|error| {
                match error.kind() {
                    ErrorKind::Timeout => error.at("the queue is full, so nothing was enqueued"),
                    _ => error,
                }
            })?;
            self = timeline.lock_in_time()?;
        }
    }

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

    /// Enqueues a launch as a command, with its ticket if the ledgers know of it already.
    #[cold]
    fn enqueue_owned(
        self,
        launch: &LaunchRef<'_>,
        turn: Option<Access<'_>>,
        ticket: Option<Ticket>,
    ) -> Result<()> {
        let mut locked = match ticket {
            Some(_) => self,
            None => self.with_room()?,
        };
        let flight = &mut locked.state.flight;
        let launch = launch.to_launch(&mut flight.spare_lists, flight.queue_number);
        let operation = Operation::Work(Work::Launch(launch));
        let ties = Ties {
            turn,
            ..Ties::default()
        };
        match ticket {
            Some(ticket) => locked.place(operation, ticket, ties),
            None => locked.enqueue(operation, ties),
        }
        .map(drop)
    }

    fn enqueue(&mut self, operation: Operation, ties: Ties<'_>) -> Result<Option<Goal>> {
        self.state.enqueued += 1;
        let mut ticket = Ticket::new(self.state.enqueued);
        ledger::register(&operation, ties.turn, self.timeline, &mut ticket);
        self.place(operation, ticket, ties)
    }

    /// Submits or holds a command that the ledgers know of.
    fn place(
        &mut self,
        operation: Operation,
        ticket: Ticket,
        ties: Ties<'_>,
    ) -> Result<Option<Goal>> {
        let seq = ticket.seq;
        let mut dependencies = ticket.dependencies.unwrap_or_default();
        if let Some(goal) = ties.after {
            dependencies.push(Dependency::new(goal.clone(), Reason::Event));
        }
        let mut command = Command {
            wants_mark: ties.observed || ticket.has_crossed || operation.may_spin(),
            span: self.timeline.track.as_ref().map(|_| Span::new()),
            ..Command::new(seq, operation, dependencies)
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
        if let (Operation::Host(_), Some(before)) = (&command.operation, self.state.held.back_mut())
        {
            // The host step will wait for exactly that command.
            before.wants_mark = true;
        }
        self.state.held_bytes += command.operation.held_bytes();
        self.state.held.push_back(command);
    }
}
