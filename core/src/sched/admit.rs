//! The one way into a queue.

use std::slice;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::held::Entry;
use super::scheduler::{Locked, Scheduler};
use super::wait::Patience;
use super::{host_call, progress, wait};
use crate::command::{Command, Operation, SpareLists};
use crate::error::{ErrorKind, Result};
use crate::memory::{Dependency, Reason, User, access, tracker};
use crate::sync::{Completion, SyncPoint, Ticket};
use crate::sys::{Pace, workers};
use crate::trace::Span;

/// A command's completion, if it is observed.
pub type Receipt = Option<Completion>;

/// How a command is tied to the world beyond its own buffers.
#[derive(Clone, Copy, Default)]
pub struct Ties<'a> {
    /// Events that it waits for, and fails with.
    pub after: &'a [Completion],
    /// The caller wants the command's completion.
    pub observed: bool,
    /// It does not wait for room, however many commands are held.
    pub ignores_limit: bool,
    /// For a polled command.
    pub ticket: Option<&'a Ticket>,
}

impl Ties<'_> {
    pub const OBSERVED: Self = Self {
        after: &[],
        observed: true,
        ignores_limit: false,
        ticket: None,
    };
}

impl Scheduler {
    /// The caller passes the receipt to `force`. After an error nothing was enqueued.
    #[inline(always)]
    pub fn enqueue(self: &Arc<Self>, command: Command<'_>, mut ties: Ties<'_>) -> Result<Receipt> {
        ties.observed |= self.context.settings.force_blocking;
        let mut entry = Entry::new(command);
        let enqueued = match self.has_range.load(Ordering::SeqCst) {
            true => self.capture(&mut entry, ties),
            false => self.admit(&mut entry, ties),
        };
        // Even an entry that owns nothing takes several calls to drop.
        if entry.owns_nothing() {
            std::mem::forget(entry);
        }
        enqueued
    }

    /// Under forced blocking, waits for a command that has just been enqueued.
    #[inline]
    pub fn force(&self, completion: Option<&Completion>) -> Result<()> {
        // The command may wait for one of our own threads, or for a replay's `before_pass`.
        let is_awaited = || workers::on_worker() || host_call::is_current();
        match completion {
            Some(completion) if self.context.settings.force_blocking && !is_awaited() => {
                wait::wait(slice::from_ref(completion), Patience::Forced)
            }
            _ => Ok(()),
        }
    }

    #[cold]
    fn capture(self: &Arc<Self>, entry: &mut Entry<'_>, mut ties: Ties<'_>) -> Result<Receipt> {
        // Room first: a host function that enqueues must not find the range locked by a waiter.
        let epoch = self.lock_with_room(ties)?.in_flight.epoch.clone();
        ties.ignores_limit = true;
        let mut range = self.range.lock();
        let Some(capture) = &mut *range else {
            return self.admit(entry, ties);
        };
        capture.epoch.get_or_insert(epoch);
        let operation = entry.command.take(&mut SpareLists::default());
        capture.enqueue(operation, |operation| {
            self.admit(&mut Entry::new(operation.into()), ties)
        })
    }

    /// Numbers a command, and submits it if it can go. No range sees it.
    #[inline(always)]
    pub fn admit(self: &Arc<Self>, entry: &mut Entry<'_>, ties: Ties<'_>) -> Result<Receipt> {
        let mut locked = self.lock_with_room(ties)?;
        locked.enqueued += 1;
        entry.seq = locked.enqueued;
        let joining = (ties.ticket).map(|ticket| ticket.join(locked.completion(entry.seq)));
        self.find_dependencies(entry, ties);
        drop(joining);
        // Taken first, since another thread may recover the queue while this one asks a producer.
        let completion = ties.observed.then(|| locked.completion(entry.seq));
        locked.submit_or_hold(entry).map(|()| completion)
    }

    #[inline(always)]
    fn find_dependencies(&self, entry: &mut Entry<'_>, ties: Ties<'_>) {
        let mut user = User {
            timeline: &self.timeline,
            seq: entry.seq,
            dependencies: &mut entry.dependencies,
            has_crossed: false,
        };
        match (&entry.command, &self.turn) {
            (Command::Borrowed(launch), None) => access::enter_all(launch.accesses, &mut user),
            (command, turn) => {
                let mut accesses = command.accesses();
                if let Some((token, mode)) = turn {
                    accesses.push((token, *mode));
                }
                access::enter_all(&accesses, &mut user);
            }
        }
        entry.wants_fence = ties.observed || user.has_crossed || entry.command.may_spin();
        tracker::keep_latest(&mut entry.dependencies, |d| &d.completion.point);
        for completion in ties.after.iter().rev() {
            let (completion, reason) = (completion.clone(), Reason::Event);
            entry.dependencies.push(Dependency { completion, reason });
        }
        if self.timeline.track.is_some() {
            let points = entry.dependencies.iter().map(|d| &d.completion.point);
            let producers = points.filter_map(|p| Some((p.timeline.track.clone()?, p.seq)));
            entry.span = Some(Span::new(producers.collect()));
        }
    }

    /// Locks a queue that has not failed, once it holds fewer commands than its limit.
    #[inline(always)]
    fn lock_with_room(self: &Arc<Self>, ties: Ties<'_>) -> Result<Locked<'_>> {
        loop {
            let locked = self.lock_in_time()?;
            locked.check()?;
            // A host function that waited for room might be what everything is held behind.
            if !locked.held.is_full() || ties.ignores_limit || host_call::is_current() {
                return Ok(locked);
            }
            wait_for_room(locked)?;
        }
    }

    /// The completion of everything enqueued so far, which the driver is made to start.
    pub fn record(self: &Arc<Self>) -> Result<Completion> {
        Ok(record(&mut self.lock_in_time()?))
    }

    /// Orders what follows behind the queues that this one takes turns with.
    #[inline]
    pub fn take_turn(self: &Arc<Self>) -> Result<()> {
        match self.turn {
            Some(_) => (self.enqueue_owned(Operation::Barrier, Ties::default())).map(drop),
            None => Ok(()),
        }
    }

    /// `enqueue`, compiled once for all but launches.
    #[inline(never)]
    pub fn enqueue_owned(
        self: &Arc<Self>,
        operation: Operation,
        ties: Ties<'_>,
    ) -> Result<Receipt> {
        operation.check_writable()?;
        self.enqueue(operation.into(), ties)
    }

    /// Waits for everything enqueued so far, here and on the queues that this takes turns with.
    pub fn finish(self: &Arc<Self>) -> Result<()> {
        self.take_turn()?;
        let mut locked = self.lock_in_time()?;
        let last: Completion = record(&mut locked);
        // Polling at once saves a short wait a turn with the lock, but a trace shows the whole wait.
        let is_plain = self.timeline.track.is_none() && locked.in_flight.failure().is_none();
        match is_plain && locked.in_flight.is_busy() && !locked.has_progress_thread {
            true => _ = progress::poll_locked(locked, last.point.seq, Pace::Spin, Duration::ZERO),
            false => drop(locked),
        }
        wait::until_stalled(&[last])
    }

    /// Waits for everything enqueued to end or be skipped, and then clears the failure.
    pub fn recover(self: &Arc<Self>) -> Result<()> {
        let mut last: SyncPoint = self.record()?.point;
        loop {
            wait::until_stalled(&[last.clone().into()])?;
            let mut locked = self.lock_in_time()?;
            let Some(cause) = locked.in_flight.failure().cloned() else {
                return Ok(());
            };
            // Commands may have come in since; a failed queue takes no more.
            last.seq = locked.enqueued;
            if locked.in_flight.completed == last.seq {
                cause.report();
                locked.in_flight.epoch = Arc::default();
                locked.in_flight.resources.checks = None;
                return Ok(());
            }
        }
    }
}

fn record(locked: &mut Locked<'_>) -> Completion {
    let seq: u64 = locked.enqueued;
    locked.request_fence(seq);
    locked.completion(seq)
}

#[cold]
fn wait_for_room(locked: Locked<'_>) -> Result<()> {
    let first_held = locked.completion(locked.in_flight.submitted + 1);
    drop(locked);
    wait::until_stalled(&[first_held]).map_err(|error| match error.kind() {
        ErrorKind::Timeout => error.at("the queue is full, so nothing was enqueued"),
        _ => error,
    })
}
