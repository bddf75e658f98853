//! A queue that runs its commands, for as long as the user holds it.

use std::sync::Arc;

use crate::Result;
use crate::api::replay::capture::OpenRange;
use crate::command::launch::LaunchRef;
use crate::driver::context::Context;
use crate::memory::access::{Access, Mode};
use crate::memory::allocation::Region;
use crate::sched::command::Operation;
use crate::sched::enqueue::Ties;
use crate::sched::timeline::{Goal, Timeline};
use crate::sched::wait::{self, Patience};
use crate::sys::workers;

pub struct LiveQueue {
    pub timeline: Arc<Timeline>,
    pub range: OpenRange,
    turn: Option<(Region, Mode)>,
    /// Neither traced nor forced to block.
    is_plain: bool,
}

impl LiveQueue {
    pub fn open(
        context: &Arc<Context>,
        label: String,
        turn: Option<(Region, Mode)>,
    ) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            timeline: Timeline::open(context, label)?,
            range: OpenRange::default(),
            turn,
            is_plain: context.settings.trace.is_none() && !context.settings.force_blocking,
        }))
    }

    /// Enqueues, and under forced blocking also waits.
    pub fn submit(&self, operation: Operation, ties: Ties<'_>) -> Result<Option<Goal>> {
        let goal = self.submit_unforced(operation, ties)?;
        self.force(goal.as_ref())?;
        Ok(goal)
    }

    /// Enqueues. The caller passes the result to `force`.
    pub fn submit_unforced(&self, operation: Operation, ties: Ties<'_>) -> Result<Option<Goal>> {
        (self.range).enqueue(&self.timeline, operation, self.with_own(ties))
    }

    /// Whether launches may skip `submit`, because nothing needs to see them as commands.
    #[inline]
    pub fn takes_bare_launches(&self) -> bool {
        self.is_plain && !self.range.is_open()
    }

    pub fn launch(&self, launch: &LaunchRef<'_>) -> Result<()> {
        self.timeline.enqueue_launch(launch, self.turn())
    }

    #[inline]
    fn turn(&self) -> Option<Access<'_>> {
        self.turn.as_ref().map(|(token, mode)| (token, *mode))
    }

    /// Adds the ties that every command of this queue has.
    #[inline]
    fn with_own<'a>(&'a self, ties: Ties<'a>) -> Ties<'a> {
        Ties {
            observed: ties.observed || self.timeline.context.settings.force_blocking,
            turn: self.turn(),
            after: ties.after,
        }
    }

    #[inline]
    pub fn force(&self, goal: Option<&Goal>) -> Result<()> {
        // The command may wait for one of our own threads, or for a replay's `before_pass`.
        let is_awaited = || workers::on_worker() || wait::in_host_function();
        match goal {
            Some(goal) if self.timeline.context.settings.force_blocking && !is_awaited() => {
                wait::wait(goal, Patience::Forced)
            }
            _ => Ok(()),
        }
    }

    /// Enqueues, and returns the goal of the command.
    pub fn observe(&self, operation: Operation, after: Option<&Goal>) -> Result<Goal> {
        let ties = Ties {
            after,
            observed: true,
            turn: None,
        };
        Ok(self.submit(operation, ties)?.expect("asked for"))
    }

    /// A goal for everything enqueued so far, here and on the queues that this takes turns with.
    pub fn record(&self) -> Result<Goal> {
        self.take_turn()?;
        let goal = self.timeline.record()?;
        match goal.outcome() {
            Some(Err(cause)) => Err(cause.report()),
            _ => Ok(goal),
        }
    }

    /// Waits for what `record` would give.
    pub fn finish(&self) -> Result<()> {
        self.take_turn()?;
        let goal = match self.is_plain {
            true => self.timeline.record_and_poll()?,
            // A trace shows the whole wait.
            false => self.timeline.record()?,
        };
        wait::wait(&goal, Patience::UntilStalled)
    }

    #[inline]
    fn take_turn(&self) -> Result<()> {
        match self.turn {
            Some(_) => (self.submit_unforced(Operation::Barrier, Ties::default())).map(drop),
            None => Ok(()),
        }
    }
}

impl Drop for LiveQueue {
    fn drop(&mut self) {
        self.timeline.soon(|locked| locked.state.closed = true);
    }
}
