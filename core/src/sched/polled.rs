//! Sees a polled command through. It is a host step that can pause, so a thread that waits for it
//! anyway may run it for a moment. A short one then never waits for the progress thread to wake.

use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::{Duration, Instant};

use super::deadlock::Announcement;
use super::host_call;
use super::in_flight::InFlight;
use super::scheduler::{Locked, Scheduler};
use crate::command::{Command, Detour, HostStep, Operation, Places, Polled, Runner};
use crate::config::limits;
use crate::error::{BoxError, Result};
use crate::sync::{SyncPoint, Ticket};
use crate::sys::{Backoff, process};

/// The step's code.
pub struct Polling<C> {
    command: C,
    ticket: Arc<Ticket>,
    has_started: bool,
    is_cancelled: bool,
}

impl<C: Polled> Polling<C> {
    pub fn new(command: C, ticket: Arc<Ticket>) -> Self {
        Self {
            command,
            ticket,
            has_started: false,
            is_cancelled: false,
        }
    }

    pub fn resume(
        &mut self,
        runner: Runner,
        places: impl FnOnce() -> Result<Places>,
    ) -> Poll<Result<(), BoxError>> {
        let (ticket, command) = (&self.ticket, &mut self.command);
        // While it runs, only a cancel or a lost device gives it an outcome.
        let is_given_up = || ticket.completion().outcome().is_some();
        if !self.has_started {
            for member in ticket.ahead() {
                if member.lets_pass()? {
                    continue;
                }
                // Time-outs and the search for deadlocks follow this.
                let _announcement =
                    Announcement::new(&[member.completion.point.clone().into()], false)?;
                ready!(repeat(runner, || match member.lets_pass() {
                    Ok(false) if !is_given_up() => Seen::Waiting,
                    over => Seen::Ended(over),
                }))?;
            }
            if is_given_up() {
                return Poll::Ready(Ok(()));
            }
            let [reads, writes] = places()?;
            command.start(&reads, &writes)?;
            self.has_started = true;
            ticket.note_start();
        }
        repeat(runner, || {
            if !self.is_cancelled && is_given_up() {
                self.is_cancelled = true;
                command.cancel();
            }
            match command.poll() {
                Poll::Ready(result) => Seen::Ended(result),
                Poll::Pending if command.is_moved_by_polls() => Seen::Moving,
                Poll::Pending => Seen::Waiting,
            }
        })
    }
}

enum Seen<T> {
    Waiting,
    /// A sleep would slow it down.
    Moving,
    Ended(T),
}

/// Polls until it has ended, a waiter has done its share, or the process exits.
fn repeat<T>(runner: Runner, mut poll: impl FnMut() -> Seen<T>) -> Poll<T> {
    // The work is not on the device, so it does not matter whether that runs on our cores.
    let backoff = Backoff::new(false);
    while process::is_running() {
        let is_moving: bool = match poll() {
            Seen::Ended(value) => return Poll::Ready(value),
            seen => matches!(seen, Seen::Moving),
        };
        match backoff.pace().sleep() {
            Duration::ZERO => backoff.give_way(),
            _ if runner == Runner::Waiter => break,
            _ if is_moving => std::thread::yield_now(),
            pause => std::thread::sleep(pause),
        }
    }
    Poll::Pending
}

/// Lets a thread that waits for `point` run the polled command that is next on that queue, if there is
/// one and its turn comes soon.
#[cold]
pub fn help(point: &SyncPoint) {
    let Some(queue) = Scheduler::of(&point.timeline) else {
        return;
    };
    let Some(seq) = (queue.lock_within(Duration::ZERO)).and_then(|locked| claim(locked, point.seq))
    else {
        return;
    };
    let (backoff, began) = (queue.context.backoff(), Instant::now());
    let mut locked = queue.lock();
    // A cancel may take it away.
    while let Some(step) = step_of(&mut locked, seq) {
        if step.is_due() || began.elapsed() >= limits::POLLED_HELP {
            step.is_claimed = false;
            if step.is_due() {
                drop(host_call::run(locked, Runner::Waiter));
            }
            return;
        }
        drop(locked);
        if !queue.poll(0, backoff.pace()) {
            backoff.give_way();
        }
        locked = queue.lock();
    }
}

/// Keeps the progress thread from the first held command, if only its own queue's work is ahead of it.
fn claim(mut locked: Locked<'_>, awaited: u64) -> Option<u64> {
    let first = locked.held.entries.front()?;
    let seq: u64 = (first.seq <= awaited && first.dependencies.is_empty()).then_some(first.seq)?;
    let step = step_of(&mut locked, seq)?;
    (step.is_polled && !step.is_running() && !std::mem::replace(&mut step.is_claimed, true))
        .then_some(seq)
}

fn step_of<'a>(locked: &'a mut Locked<'_>, seq: u64) -> Option<&'a mut HostStep> {
    match &mut locked.held.find(seq)?.command {
        Command::Owned(Operation::Host(step)) => Some(step),
        _ => None,
    }
}

/// Issues the copies that come before the command, or all once it `has_run`. Returns whether the
/// driver has them.
pub fn issue_copies(
    in_flight: &mut InFlight,
    detour: &Detour,
    has_run: bool,
    issued: &mut usize,
) -> Result<bool> {
    let plan = detour.plan()?;
    let due: usize = match has_run {
        true => plan.copies.len(),
        false => plan.copies_before,
    };
    while *issued < due && in_flight.has_room() {
        let is_awaited = !has_run && *issued + 1 == due;
        plan.copies[*issued].lower(|op| in_flight.submit(op, None, is_awaited))?;
        *issued += 1;
        if is_awaited {
            in_flight.fence();
        }
    }
    Ok(*issued == due)
}
