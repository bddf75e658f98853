//! Decides when a command may go, so that a driver gets only work that can finish without the host.

use std::fmt::Display;
use std::sync::atomic::Ordering;

use super::command::{Command, Operation, Ticket};
use super::dependency::{self, Dependency, DependencyState, Resolution};
use super::timeline::Locked;
use crate::command::launch::LaunchRef;
use crate::sys::process;
use crate::{Error, ErrorKind, Result};

pub enum Verdict {
    /// It was submitted, done or skipped.
    Gone,
    /// The driver would not take it, and nothing has changed.
    Refused(Error),
    /// It waits for this queue's own work, its host function or its signal.
    Stays,
    Needs(Need),
}

/// What has to be done for a command with the lock released.
pub enum Need {
    Dependency(usize),
    SpinnerAdmitted,
}

/// Whether an operation has been handed over completely.
#[derive(PartialEq)]
pub enum Issued {
    All,
    NotYet,
}

impl Locked<'_> {
    /// Submits held commands, in order, until one cannot go.
    pub fn advance(&mut self) {
        while process::is_running()
            && let Some(mut head) = self.state.held.pop_front()
        {
            let need: Option<Need> = match self.try_submit(&mut head) {
                Verdict::Stays => None,
                Verdict::Needs(need) => Some(need),
                ended => {
                    if let Verdict::Refused(error) = ended {
                        self.skip(&mut head, error);
                    }
                    self.state.held_bytes -= head.operation.held_bytes();
                    self.accept(head);
                    continue;
                }
            };
            self.state.held.push_front(head);
            match need {
                Some(Need::Dependency(index)) if self.meet_dependency(index) => {}
                Some(Need::SpinnerAdmitted) => self.admit_spinner(),
                _ => return,
            }
        }
    }

    /// Tries the command that is next in order.
    pub fn try_submit(&mut self, command: &mut Command) -> Verdict {
        if matches!(&command.operation, Operation::Host(step) if step.is_running()) {
            return Verdict::Stays;
        }
        if let Some(cause) = self.timeline.context.lost() {
            return self.skip(command, cause.clone());
        }
        // A skipped command waits too, since later ones rely on it for their order.
        if let Some(index) = command.dependencies.iter().position(|d| d.is_open()) {
            return match self.state.flight.has_room() {
                true => Verdict::Needs(Need::Dependency(index)),
                false => Verdict::Stays,
            };
        }
        let failure: Option<Error> = self.state.epoch.failure(command.seq).cloned();
        let may_be_stale = self.timeline.context.has_skipped.load(Ordering::Acquire);
        if let Some(cause) =
            failure.or_else(|| may_be_stale.then(|| command.operation.failed_input())?)
        {
            return self.skip(command, cause);
        }
        if command.operation.may_spin() && command.spinner.is_none() {
            return Verdict::Needs(Need::SpinnerAdmitted);
        }
        match self.issue(command) {
            Ok(Issued::NotYet) => Verdict::Stays,
            Ok(Issued::All) => {
                if may_be_stale {
                    command.operation.settle_outputs(None);
                }
                Verdict::Gone
            }
            Err(error) if error.kind() == ErrorKind::HostFunction => self.skip(command, error),
            Err(error) => match self.locate(error, &*command) {
                error if command.parts_issued == 0 => Verdict::Refused(error),
                error => self.skip(command, error),
            },
        }
    }

    /// Whether `try_submit` would hand a launch with no dependencies straight to the driver.
    #[inline]
    pub fn is_clear_for_launch(&self) -> bool {
        self.state.held.is_empty() && self.state.flight.has_room() && self.failure().is_none()
    }

    /// Meets a launch's dependencies as far as that takes no waiting. Returns whether it can go.
    #[inline(always)]
    pub fn clear_way(&mut self, launch: &LaunchRef<'_>, ticket: &mut Ticket) -> bool {
        let is_met = (ticket.dependencies.as_deref_mut())
            .is_none_or(|dependencies| self.meet_at_hand(launch, ticket.seq, dependencies));
        // Only now is it known whether a producer was skipped.
        let may_be_stale = self.timeline.context.has_skipped.load(Ordering::Acquire);
        is_met && !(may_be_stale && launch.has_failed_input())
    }

    #[inline(never)]
    fn meet_at_hand(&mut self, launch: &LaunchRef<'_>, seq: u64, all: &mut [Dependency]) -> bool {
        for dependency in all {
            let Some(event) = dependency::event_at_hand(&dependency.goal.point) else {
                return false;
            };
            if let Err(error) = self.state.flight.wait_for(&event) {
                let error = self.locate_launch(error, seq, launch);
                dependency.state = self.wait_on_host_instead(seq, error);
                return false;
            }
            dependency.state = DependencyState::InDriver { _event: event };
            if !self.state.flight.has_room() {
                return false;
            }
        }
        true
    }

    /// Fails the command whose wait the driver has refused.
    #[cold]
    fn wait_on_host_instead(&mut self, seq: u64, refusal: Error) -> DependencyState {
        self.fail(seq, refusal);
        DependencyState::OpenForHost
    }

    /// Submits a launch for which the way is clear.
    #[inline(always)]
    pub fn launch_now(mut self, launch: &LaunchRef<'_>, ticket: &mut Ticket) -> Result<()> {
        let submitted = self.state.flight.launch(launch, ticket);
        let submitted = submitted.map_err(|error| self.locate_launch(error, ticket.seq, launch));
        if ticket.has_crossed || self.state.flight.is_mark_due() {
            self.mark();
        }
        self.unlock_after_launch();
        submitted
    }

    #[cold]
    fn locate_launch(&self, error: Error, seq: u64, launch: &LaunchRef<'_>) -> Error {
        let kernel = launch.kernel.name();
        self.locate(error, format_args!("#{seq} (kernel {kernel})"))
    }

    fn locate(&self, error: Error, command: impl Display) -> Error {
        let context = &self.timeline.context;
        let place = format!("{} {command} on {}", self.timeline, context.hardware);
        context.locate(error, place)
    }

    fn skip(&mut self, command: &mut Command, cause: Error) -> Verdict {
        (self.timeline.context.has_skipped).store(true, Ordering::Release);
        command.operation.settle_outputs(Some(&cause));
        if let Operation::Host(step) = &mut command.operation {
            step.cancel();
        }
        if let Some(span) = &mut command.span {
            span.failed = true;
        }
        self.fail(command.seq, cause);
        Verdict::Gone
    }

    /// Does as much of the command as can be done now.
    fn issue(&mut self, command: &mut Command) -> Result<Issued> {
        let context = &self.timeline.context;
        let drained = !self.state.flight.is_busy();
        let done_if = |done: bool| Ok(if done { Issued::All } else { Issued::NotYet });
        match &mut command.operation {
            Operation::Barrier if drained || command.span.is_none() => Ok(Issued::All),
            Operation::Host(step) if drained => step.progress(&mut self.state.flight),
            Operation::Host(_) => Ok(Issued::NotYet),
            Operation::WaitSignal(signal, value) => done_if(drained && signal.load() >= *value),
            Operation::WriteSignal(signal, value) if !signal.takes_device_write(context) => {
                if drained {
                    signal.store(*value);
                }
                done_if(drained)
            }
            _ => self.issue_to_driver(command),
        }
    }

    fn issue_to_driver(&mut self, command: &mut Command) -> Result<Issued> {
        loop {
            if !self.state.flight.has_room() {
                return Ok(Issued::NotYet);
            }
            if let Some(span) = command.note_release() {
                span.start = self.state.flight.stamp_for_trace();
            }
            let Some(parts_left) = self.state.flight.issue_part(command)? else {
                return Ok(Issued::NotYet);
            };
            command.parts_issued += 1;
            if parts_left == 0 {
                if let Some(span) = &mut command.span {
                    span.end = self.state.flight.stamp_for_trace();
                }
                return Ok(Issued::All);
            }
            self.mark_if_due();
        }
    }

    /// Takes a command that is no longer held.
    #[inline(always)]
    pub fn accept(&mut self, command: Command) {
        let wants_mark = command.wants_mark;
        self.state.flight.accept(command);
        if wants_mark {
            self.mark();
        } else {
            self.mark_if_due();
        }
    }

    /// Returns whether it is worth trying the first held command again.
    fn meet_dependency(&mut self, index: usize) -> bool {
        let (timeline, head) = (self.timeline, &self.state.held[0]);
        let (seq, dependency) = (head.seq, &head.dependencies[index]);
        let goal = dependency.goal.clone();
        let on_host = matches!(dependency.state, DependencyState::OpenForHost)
            || matches!(head.operation, Operation::Host(_));
        let resolution = if goal.point.is_on(timeline) {
            // Order is given, and whether the earlier command failed is known by now.
            let failure = goal.epoch.as_ref().and_then(|e| e.failure(goal.point.seq));
            Resolution::Ended(failure.cloned().map_or(Ok(()), Err))
        } else {
            self.unlocked(|| dependency::resolve(&goal, timeline, on_host))
        };
        let still_open = |head: &Command| head.seq == seq && head.dependencies[index].is_open();
        if !self.state.held.front().is_some_and(still_open) {
            return true;
        }
        self.state.held[0].dependencies[index].state = match resolution {
            Resolution::Later => return false,
            Resolution::Ended(outcome) => {
                if let Err(cause) = outcome {
                    self.fail(seq, cause);
                }
                DependencyState::Met
            }
            Resolution::Event(event) => match self.state.flight.wait_for(&event) {
                Ok(()) => DependencyState::InDriver { _event: event },
                Err(error) => {
                    let error = self.locate(error, &self.state.held[0]);
                    self.wait_on_host_instead(seq, error)
                }
            },
        };
        true
    }

    fn admit_spinner(&mut self) {
        let hardware = self.timeline.context.hardware;
        let seq = self.state.held[0].seq;
        let spinner = self.unlocked(|| hardware.admit_spinner());
        if let Some(head) = self.state.held.front_mut().filter(|head| head.seq == seq) {
            head.spinner = Some(spinner);
        }
    }
}
