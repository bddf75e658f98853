//! In-order queues that submit no sooner than their API demands.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use crate::lane::{InFlight, Lane};
use crate::{Context, Point, Status, Switch, Work, progress};

/// When a queue hands its commands to the device.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Submission {
    /// At the call, or under `batch` at a flush of this queue.
    AtTheCall,
    /// At a flush of this queue or, without `own-flush-only`, of one that waits for it.
    AtAFlush,
}

/// Work, with what it waits for and what it completes.
#[derive(Default)]
pub struct Command {
    /// These end first. If one fails, so does the command.
    pub waits: Vec<Arc<Point>>,
    /// What runs.
    pub work: Work,
    /// This ends with the command.
    pub signal: Option<Arc<Point>>,
}

/// Why a queue did not take a command.
pub enum Refusal {
    /// The context is lost.
    Lost,
    /// The queue is at `max-pending`.
    Full,
}

/// A stream, an immediate command list or a command queue.
pub struct Queue {
    /// Its owner.
    pub context: Arc<Context>,
    submission: Submission,
    lane: Arc<Lane>,
    held: Mutex<Vec<InFlight>>,
    accepted: AtomicUsize,
    ended: AtomicUsize,
    driver_lock: Mutex<()>,
}

impl Queue {
    /// An empty queue.
    pub fn new(context: &Arc<Context>, submission: Submission) -> Arc<Self> {
        let queue = Arc::new(Self {
            context: context.clone(),
            submission,
            lane: context.lane(),
            held: Mutex::default(),
            accepted: AtomicUsize::new(0),
            ended: AtomicUsize::new(0),
            driver_lock: Mutex::new(()),
        });
        context.adopt(&queue);
        queue
    }

    /// Takes a command, after checking that all it uses is alive and of this context.
    pub fn submit(self: &Arc<Self>, command: Command) -> Result<(), Refusal> {
        drop(self.driver_lock());
        command.work.check_usable_in(&self.context);
        if let Some(limit) = Switch::MaxPending.number() {
            let patience = Switch::RefuseOverflow.on().then_some(Duration::ZERO);
            if !self.context.wait(patience, || self.pending() < limit) {
                return Err(Refusal::Full);
            }
        }
        if Switch::BlockingAppend.on() {
            for point in &command.waits {
                self.context
                    .wait(None, || point.status() != Status::Pending);
            }
        }
        if self.context.is_lost() {
            return Err(Refusal::Lost);
        }
        if let Some(point) = &command.signal {
            point.attach(self);
        }
        let blocks = command.work.pageable && Switch::PageableDrains.on();
        let mut held = self.held.lock();
        self.accepted.fetch_add(1, SeqCst);
        held.push(InFlight::new(self.clone(), command));
        drop(held);
        if blocks {
            self.synchronize(None);
        } else if self.submission == Submission::AtTheCall && !Switch::Batch.on() {
            self.flush();
        }
        Ok(())
    }

    /// Hands what is held to the device.
    pub fn flush(&self) {
        let follows = self.submission == Submission::AtAFlush && !Switch::OwnFlushOnly.on();
        let mut producers = Vec::new();
        for command in self.held.lock().drain(..) {
            if follows {
                producers.extend(command.waits().iter().filter_map(|point| point.queue()));
            }
            self.lane.send(command);
        }
        producers.iter().for_each(|producer| producer.flush());
    }

    /// Flushes, then waits for what has been accepted so far; `None` is no limit.
    pub fn synchronize(&self, limit: Option<Duration>) -> Status {
        let _held = self.driver_lock();
        let target = self.accepted.load(SeqCst);
        self.flush();
        match self
            .context
            .wait(limit, || self.ended.load(SeqCst) >= target)
        {
            false => Status::Pending,
            true if self.context.is_lost() => Status::Failed,
            true => Status::Complete,
        }
    }

    /// Whether nothing of it can still run. This is no flush.
    pub fn is_idle(&self) -> bool {
        self.context
            .wait(Some(Duration::ZERO), || self.pending() == 0)
    }

    fn pending(&self) -> usize {
        let ended = self.ended.load(SeqCst);
        self.accepted.load(SeqCst) - ended
    }

    pub(crate) fn driver_lock(&self) -> Option<MutexGuard<'_, ()>> {
        Switch::WaitHoldsLock.on().then(|| self.driver_lock.lock())
    }

    pub(crate) fn end_command(&self, signal: Option<&Point>, status: Status, began: u64) {
        progress::publish(|| {
            if let Some(point) = signal {
                point.finish(status, began);
            }
            self.ended.fetch_add(1, SeqCst);
        });
    }
}
