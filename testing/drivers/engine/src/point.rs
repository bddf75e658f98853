//! The state behind an event.

use std::sync::{Arc, LazyLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::{Context, Queue, Switch, hang, progress};

/// How far a command has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It has not ended.
    Pending,
    /// It ran.
    Complete,
    /// It faulted, or was dropped because of a fault.
    Failed,
}

/// Something that a command or the host completes, and that others wait for.
pub struct Point {
    context: Arc<Context>,
    state: Mutex<State>,
}

struct State {
    status: Status,
    times: [u64; 2],
    queue: Weak<Queue>,
    flushed: bool,
}

impl Point {
    /// A pending point.
    pub fn new(context: &Arc<Context>) -> Arc<Self> {
        let state = State {
            status: Status::Pending,
            times: [0; 2],
            queue: Weak::new(),
            flushed: false,
        };
        Arc::new(Self {
            context: context.clone(),
            state: Mutex::new(state),
        })
    }

    /// The queue that was last asked to complete it.
    pub fn queue(&self) -> Option<Arc<Queue>> {
        self.state.lock().queue.upgrade()
    }

    /// Whether its command has left the queue for the device.
    pub fn is_flushed(&self) -> bool {
        self.state.lock().flushed
    }

    /// Its status, with no flush.
    pub fn query(&self) -> Status {
        self.wait(Some(Duration::ZERO))
    }

    /// A host wait with no flush. In a lost context it is `Failed`, even if it had completed.
    pub fn wait(&self, limit: Option<Duration>) -> Status {
        let queue = self.queue();
        let _held = queue.as_ref().and_then(|queue| queue.driver_lock());
        if limit.is_none() && Switch::UnboundedWaitHangs.on() && self.status() == Status::Pending {
            hang();
        }
        match self
            .context
            .wait(limit, || self.status() != Status::Pending)
        {
            false => Status::Pending,
            true if self.context.is_lost() => Status::Failed,
            true => self.status(),
        }
    }

    /// Sets it from the host.
    pub fn set(&self, status: Status) {
        progress::publish(|| self.finish(status, now()));
    }

    /// The device's clock, in nanoseconds, when its command began and ended.
    /// `None` under `absent-timestamps`.
    pub fn times(&self) -> Option<[u64; 2]> {
        let [began, ended] = self.state.lock().times.map(as_reported);
        Some([began?, ended?])
    }

    pub(crate) fn status(&self) -> Status {
        self.state.lock().status
    }

    pub(crate) fn attach(&self, queue: &Arc<Queue>) {
        let mut state = self.state.lock();
        state.queue = Arc::downgrade(queue);
        state.flushed = false;
    }

    pub(crate) fn mark_flushed(&self) {
        self.state.lock().flushed = true;
    }

    pub(crate) fn finish(&self, status: Status, began: u64) {
        let mut state = self.state.lock();
        state.status = status;
        state.times = [began, now()];
    }
}

/// Nanoseconds on the device's clock, which has been running for a second when it is first read.
pub(crate) fn now() -> u64 {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    (ORIGIN.elapsed() + Duration::from_secs(1)).as_nanos() as u64
}

/// The device's clock as a driver reports it, in nanoseconds. `None` under `absent-timestamps`.
pub fn clock() -> Option<u64> {
    as_reported(now())
}

fn as_reported(time: u64) -> Option<u64> {
    const BACKWARD_FROM: u64 = 1 << 50;
    let time = if Switch::BackwardTimestamps.on() {
        BACKWARD_FROM - time
    } else {
        time
    };
    (!Switch::AbsentTimestamps.on()).then_some(time)
}
