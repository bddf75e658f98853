//! What becomes of queued work when the process exits.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::callback::Callback;
use super::explain::{Blocker, Chain, StallClock};
use super::scheduler::{BRIEFLY, Scheduler};
use super::{callback, host_call};
use crate::config::limits;
use crate::sync::{Completion, SyncPoint};
use crate::sys::{Pace, process};

/// The exit handler. Returns whether drivers are left with no work, as some crash otherwise.
pub fn wind_down(is_failing: bool) -> bool {
    let (caller, callbacks) = (host_call::current(), callback::owed());
    let wind_down = move || {
        let last = |queue| last_host_function(queue, caller.as_ref());
        let queues = Scheduler::all(|_| true);
        let mut owed: Vec<Debt> = queues.iter().filter_map(last).collect();
        owed.extend(callbacks.into_iter().map(Debt::Callback));
        if !is_failing {
            pay(&mut owed, caller.as_deref());
        }
        for debt in owed.iter().filter(|debt| debt.is_open()) {
            let lines = debt.chain().lines();
            log::warn!("the process exits, and drops {debt}\n{lines}");
        }
        process::shut_down(drain)
    };
    // This thread's thread-locals are gone, a driver's and a logger's among them.
    match std::thread::Builder::new().spawn(wind_down) {
        Ok(thread) => thread.join().unwrap_or(false),
        Err(_) => process::shut_down(|_| false),
    }
}

/// Code of the user's that was still to run when exit began.
enum Debt {
    /// A queue's host functions up to this one.
    HostFunctions(SyncPoint),
    Callback(Arc<Callback>),
}

fn last_host_function(queue: &Arc<Scheduler>, caller: Option<&Arc<Scheduler>>) -> Option<Debt> {
    let is_caller = caller.is_some_and(|caller| Arc::ptr_eq(caller, queue));
    let locked = queue.lock_within(BRIEFLY)?;
    let mut owed = locked.held.entries.iter().skip(usize::from(is_caller));
    let last: u64 = owed.rfind(|entry| entry.command.host_step().is_some())?.seq;
    Some(Debt::HostFunctions(SyncPoint::new(&queue.timeline, last)))
}

impl Debt {
    fn is_open(&self) -> bool {
        match self {
            Self::HostFunctions(last) => Completion::from(last.clone()).outcome().is_none(),
            Self::Callback(callback) => callback.is_owed(),
        }
    }

    fn points(&self) -> Vec<&SyncPoint> {
        match self {
            Self::HostFunctions(last) => vec![last],
            Self::Callback(due) if Completion::outcome_of(&due.completions).is_some() => Vec::new(),
            Self::Callback(callback) => callback.completions.iter().map(|c| &c.point).collect(),
        }
    }

    fn chain(&self) -> Chain {
        Chain::trace(self.points().into_iter(), BRIEFLY)
    }

    /// Whether it stands behind a signal wait, a spinning kernel or the host function of `caller`.
    fn is_blocked(&self, caller: Option<&Scheduler>) -> bool {
        self.chain().links.iter().any(|link| {
            matches!(link.blocker, Blocker::Signal)
                || caller.is_some_and(|caller| link.point.is_on(&caller.timeline))
        })
    }
}

impl fmt::Display for Debt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HostFunctions(last) => write!(f, "the host functions up to {last}"),
            Self::Callback(_) => f.write_str("a callback"),
        }
    }
}

/// Waits for as long as work moves. What is blocked may still be released by the rest, so it is given
/// up only when that has ended.
fn pay(owed: &mut Vec<Debt>, caller: Option<&Scheduler>) {
    let mut clock = StallClock::new(limits::EXIT_STALL);
    let mut pause = Duration::from_micros(100);
    loop {
        let before: usize = owed.len();
        owed.retain(Debt::is_open);
        if owed.len() < before {
            clock = StallClock::new(limits::EXIT_STALL);
        }
        let chain = Chain::trace(owed.iter().flat_map(Debt::points), BRIEFLY);
        if owed.iter().all(|debt| debt.is_blocked(caller)) || clock.has_stalled(&chain) {
            return;
        }
        std::thread::sleep(pause);
        pause = BRIEFLY.min(pause + pause / 4);
    }
}

/// Waits, until `deadline` at most, for queues' driver calls and the work that drivers hold.
fn drain(deadline: Instant) -> bool {
    let queues = Scheduler::all(|_| true);
    for queue in &queues {
        drop(queue.lock_within(deadline.saturating_duration_since(Instant::now())));
    }
    // A kernel that spins on a signal would use up the whole deadline.
    let deletions = |queue: &Scheduler| &queue.context.hardware.deletions;
    for queue in queues.iter().filter(|q| !deletions(q).has_spinner()) {
        while queue.timeline.is_busy() && Instant::now() < deadline {
            queue.poll(0, Pace::Block(Duration::from_micros(200)));
        }
    }
    queues.iter().all(|queue| deletions(queue).is_idle())
}
