//! Finds a wait in a host function that the function itself holds up.

use std::collections::HashMap;
use std::sync::Arc;

use super::scheduler::{BRIEFLY, HostWait, Scheduler};
use super::{explain, host_call};
use crate::command::host_step::HostStep;
use crate::error::{Error, ErrorKind, Result};
use crate::sync::point::{Completion, SyncPoint};

/// Shows a host function's wait to other threads' searches, until dropped.
pub struct Announcement(Option<Arc<Scheduler>>);

impl Announcement {
    /// Fails if this thread is in a host function that one of `completions` waits for.
    pub fn new(completions: &[Completion], is_timed: bool) -> Result<Self> {
        let announcement = Self(host_call::current());
        if let Some(waiter) = &announcement.0 {
            // Announced before the search, so that of two such waits at least one sees the other.
            let completions = completions.to_vec();
            announce(
                waiter,
                Some(HostWait {
                    completions,
                    is_timed,
                }),
            );
        }
        let found = announcement
            .0
            .as_ref()
            .and_then(|waiter| search(completions, waiter));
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
    let open = completions
        .iter()
        .filter(|completion| completion.outcome().is_none());
    let mut steps: Vec<Step> = open
        .map(|completion| (completion.point.clone(), None))
        .collect();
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
                let mut lead = |to: &SyncPoint, how: String| {
                    steps.push((
                        to.clone(),
                        Some((format!("{} {entry} {how}", point.timeline), index)),
                    ));
                };
                for dependency in entry.dependencies.iter().filter(|d| explain::is_unmet(d)) {
                    lead(&dependency.completion.point, explain::waits_for(dependency));
                }
                let is_running = entry.command.host_step().is_some_and(HostStep::is_running);
                let inner = is_running.then(|| queue.host_wait.lock().clone()).flatten();
                for completion in inner
                    .into_iter()
                    .filter(|wait| !wait.is_timed)
                    .flat_map(|wait| wait.completions)
                {
                    if completion.outcome().is_none() {
                        lead(&completion.point, format!("waits for {}", completion.point));
                    }
                }
            }
            *done = point.seq;
        }
        index += 1;
    }
    let me = (waiter.lock_within(BRIEFLY))
        .and_then(|locked| locked.held.entries.front().map(ToString::to_string));
    let mut lines = vec![format!(
        "{} {} is the one that is waiting",
        waiter.timeline,
        me.unwrap_or_default()
    )];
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
