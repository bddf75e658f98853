//! What a fault takes down: a context, or on HIP a device.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use crate::lane::Lane;
use crate::{Queue, Switch, hold_driver_until, progress};

/// The owner of queues, memory and events.
#[derive(Default)]
pub struct Context {
    lost: AtomicBool,
    commands: AtomicUsize,
    shared_lanes: Mutex<Vec<Arc<Lane>>>,
    queues: Mutex<Vec<Weak<Queue>>>,
}

impl Context {
    /// Whether a fault has poisoned it.
    pub fn is_lost(&self) -> bool {
        self.lost.load(SeqCst)
    }

    /// Poisons it: what has not started is dropped, and every wait fails.
    pub fn lose(&self) {
        progress::publish(|| self.lost.store(true, SeqCst));
    }

    /// Flushes every queue and waits for all of them, with no limit.
    pub fn drain(&self) {
        let queues: Vec<_> = self
            .queues
            .lock()
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        queues.iter().for_each(|queue| queue.flush());
        for queue in queues {
            queue.synchronize(None);
        }
    }

    /// The moment at which a driver loads a kernel's code.
    pub fn load_code(&self) {
        if Switch::LoadDrains.on() {
            hold_driver_until(|| self.drain());
        }
    }

    /// A host wait: whether `met` held, or the context was seen to be lost, within `limit`.
    pub(crate) fn wait(&self, limit: Option<Duration>, met: impl Fn() -> bool) -> bool {
        let notices_loss = self.is_lost() || !Switch::SilentLoss.on();
        progress::wait_until(limit, || if self.is_lost() { notices_loss } else { met() })
    }

    /// Counts a command that is about to run, for `fault-after`.
    pub(crate) fn count_command(&self) {
        if Switch::FaultAfter.number() == Some(self.commands.fetch_add(1, SeqCst) + 1) {
            self.lose();
        }
    }

    pub(crate) fn adopt(&self, queue: &Arc<Queue>) {
        let mut queues = self.queues.lock();
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(queue));
    }

    /// A lane for a new queue: its own, or the shared one with the fewest queues.
    pub(crate) fn lane(&self) -> Arc<Lane> {
        let Some(limit) = Switch::Lanes.number() else {
            return Arc::default();
        };
        let mut lanes = self.shared_lanes.lock();
        lanes.resize_with(limit.max(1), Arc::default);
        let least_used = lanes.iter().min_by_key(|lane| Arc::strong_count(lane));
        least_used.cloned().unwrap_or_default()
    }
}
