//! Waking a task when some completions have their joint outcome.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Wake, Waker};

use smallvec::SmallVec;

use super::scheduler::Scheduler;
use crate::sync::{Completion, SyncPoint, Watcher};
use crate::sys::{process, unique_id};

/// Dropping it ends the watch. Neither that nor starting one waits.
pub struct Watch {
    id: u64,
    completions: SmallVec<[Completion; 1]>,
    pub waker: Waker,
}

impl Watch {
    pub fn new(completions: &[Completion], waker: Waker) -> Self {
        Self {
            id: start(completions, &waker),
            completions: completions.into(),
            waker,
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        for completion in self.completions.iter().filter(|_| !process::is_forked()) {
            let SyncPoint { timeline, seq } = &completion.point;
            timeline.unwatch(completion.stage(), *seq, self.id);
        }
    }
}

/// Wakes `waker` when all have ended, and whenever one fails. Returns the watchers' id.
pub fn start(completions: &[Completion], waker: &Waker) -> u64 {
    let (id, left) = (unique_id(), Arc::new(AtomicUsize::new(completions.len())));
    for completion in completions {
        let SyncPoint { timeline, seq } = &completion.point;
        let part = Waker::from(Arc::new(Part {
            completion: completion.clone(),
            left: left.clone(),
            waker: waker.clone(),
        }));
        match Scheduler::of(timeline).filter(|_| completion.outcome().is_none()) {
            Some(queue) => {
                timeline.watch(completion.stage(), *seq, id, Watcher::Task(part));
                queue.nudge();
            }
            None => part.wake(),
        }
    }
    if completions.is_empty() {
        waker.wake_by_ref();
    }
    id
}

struct Part {
    completion: Completion,
    left: Arc<AtomicUsize>,
    waker: Waker,
}

impl Wake for Part {
    fn wake(self: Arc<Self>) {
        let has_failed = matches!(self.completion.outcome(), Some(Err(_)));
        if has_failed || self.left.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.waker.wake_by_ref();
        }
    }
}
