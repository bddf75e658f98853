//! Finds a wait in a host function that the function itself holds up.

use std::collections::HashMap;
use std::sync::Arc;

use super::scheduler::{BRIEFLY, HostWait, Scheduler};
use super::{explain, host_call};
use crate::command::HostStep;
use crate::error::{Error, ErrorKind, Result};
use crate::sync::{Completion, SyncPoint};

/// Shows a host function's wait to other threads' searches, until dropped.
pub struct Announcement(Option<Arc<Scheduler>>);

impl Announcement {
    /// Fails if this thread is in a host function that one of `completions` waits for.
    pub fn new(completions: &[Completion], is_timed: bool) -> Result<Self> {
        let announcement = Self(host_call::current());
        let found = announcement.0.as_ref().and_then(|waiter| {
            // Announced before the search, so that of two such waits at least one sees the other.
            let awaited = completions.to_vec();
            announce(waiter, Some(HostWait { awaited, is_timed }));
            search(completions, waiter)
        });
        found.map_or(Ok(announcement), Err)
    }
}

impl Drop for Announcement {
    fn drop(&mut self) {
        self.0.iter().for_each(|waiter| announce(waiter, None));
    }
}

fn announce(waiter: &Scheduler, wait: Option<HostWait>) {
    // It may hold the last of a timeline, which must not be dropped under this lock.
    let _earlier = std::mem::replace(&mut *waiter.host_wait.lock(), wait);
}

/// A point that the wait depends on, the line that leads to it, and the index of the step before.
type Step = (SyncPoint, Option<(String, usize)>);

fn search(completions: &[Completion], waiter: &Arc<Scheduler>) -> Option<Error> {
    let mut steps: Vec<Step> = Completion::open(completions).map(|p| (p, None)).collect();
    let mut searched: HashMap<u64, u64> = HashMap::new();
    let mut index: usize = 0;
    loop {
        let point: SyncPoint = steps.get(index)?.0.clone();
        // All before the waiter has ended.
        if point.is_on(&waiter.timeline) && !point.has_ended() {
            break;
        }
        let done: &mut u64 = searched.entry(point.timeline.id).or_default();
        if let Some(queue) = Scheduler::of(&point.timeline).filter(|_| point.seq > *done)
            && let Some(locked) = queue.lock_within(BRIEFLY)
        {
            // What the driver has can finish without any host function.
            for entry in locked.held.gates(*done + 1, point.seq) {
                let mut lead = |to: SyncPoint, how: String| {
                    let line = format!("{} {entry} {how}", point.timeline);
                    steps.push((to, Some((line, index))));
                };
                for unmet in entry.dependencies.iter().filter(|d| d.is_unmet()) {
                    lead(unmet.completion.point.clone(), unmet.to_string());
                }
                let is_running = entry.command.host_step().is_some_and(HostStep::is_running);
                let inner = is_running.then(|| queue.host_wait.lock().clone()).flatten();
                if let Some(wait) = inner.filter(|wait| !wait.is_timed) {
                    for to in Completion::open(&wait.awaited) {
                        lead(to.clone(), format!("waits for {to}"));
                    }
                }
            }
            *done = point.seq;
        }
        index += 1;
    }
    let locked = waiter.lock_within(BRIEFLY);
    let me = locked.and_then(|locked| locked.held.entries.front().map(ToString::to_string));
    let (queue, me) = (&waiter.timeline, me.unwrap_or_default());
    let mut lines = vec![format!("{queue} {me} is the one that is waiting")];
    while let Some((line, before)) = steps[index].1.take() {
        lines.push(line);
        index = before;
    }
    lines.reverse();
    let (point, lines) = (&steps[index].0, explain::indented(lines));
    let message = format!(
        "deadlock: a host function waits for {point} on {}, which waits for that function\n{lines}\
         wait outside the function, or use `Event::on_complete`",
        point.timeline.context.hardware,
    );
    Some(Error::new(ErrorKind::Deadlock, message))
}
