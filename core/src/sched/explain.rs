//! Follows what waits for what: to tell progress from a stall, and to explain a time-out.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write as _;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::held::Entry;
use super::in_flight::InFlight;
use super::progress;
use super::resources::{Kept, Record, ResourceSet};
use super::scheduler::{Locked, Scheduler};
use crate::command::{Operation, Phase, StoredLaunch, Work};
use crate::config::limits;
use crate::error::{Error, ErrorKind};
use crate::memory::Dependency;
use crate::program::kernel::ShortUpTo;
use crate::program::{Argument, Kernel};
use crate::sync::{Completion, SyncPoint};
use crate::sys::{Countdown, Pace};

/// A longer chain is printed without its middle.
const MOST_LINES: usize = 24;

/// The commands between some points and those that hold them up.
pub struct Chain {
    pub links: Vec<Link>,
}

/// One queue's part of a chain.
pub struct Link {
    pub point: SyncPoint,
    pub blocker: Blocker,
    lines: Vec<String>,
    /// Changes when this part moves.
    progress: u64,
    /// Of the kernels and library calls that the device may be stuck in.
    suspects: Vec<ShortUpTo>,
}

pub enum Blocker {
    Queue(SyncPoint),
    Device,
    /// A signal wait, or a kernel that takes a signal.
    Signal,
    /// A host function that has run this long, and what it waits for itself.
    Host(Duration, Option<SyncPoint>),
}

impl Chain {
    /// It waits up to `lock_limit` for each queue's lock.
    pub fn trace<'a>(starts: impl Iterator<Item = &'a SyncPoint>, lock_limit: Duration) -> Self {
        let (mut links, mut seen) = (Vec::<Link>::new(), HashSet::<u64>::new());
        for start in starts.filter(|start| !start.has_ended()) {
            let mut next: Option<SyncPoint> = Some(start.clone());
            while let Some(point) = next.take().filter(|point| seen.insert(point.timeline.id)) {
                let link = Link::find(point, lock_limit);
                if let Blocker::Queue(point) | Blocker::Host(_, Some(point)) = &link.blocker {
                    next = Some(point.clone());
                }
                links.push(link);
            }
        }
        Self { links }
    }

    /// Whether it ends at something that only the waiting thread itself might release.
    pub fn needs_caller(&self, has_stalled: bool) -> bool {
        self.links.iter().any(|link| match link.blocker {
            Blocker::Signal => true,
            Blocker::Host(running, _) => has_stalled || running >= limits::FORCED_HOST_WAIT,
            // Any work may be stuck behind a spinning kernel, on a queue or core that they share.
            _ => link.point.timeline.context.hardware.deletions.has_spinner(),
        })
    }

    /// Gives the kernels that it is stuck in their own fences again: one has turned long.
    pub fn suspect_kernels(&self) {
        let suspects = self.links.iter().flat_map(|link| &link.suspects);
        suspects.for_each(|short_up_to| short_up_to.store(0, Ordering::Relaxed));
    }

    pub fn lines(&self) -> String {
        let lines = self.links.iter().flat_map(|link| link.lines.clone());
        indented(lines.collect())
    }

    pub fn timeout(&self, limit: Duration, advice: &str) -> Error {
        let place = (self.links.first()).map_or(String::new(), |link| link.point.timeline.place());
        let (limit, lines) = (span(limit), self.lines());
        let message = format!(
            "timed out after {limit} waiting for {place}\n{lines}the work is still queued; {advice}"
        );
        Error::new(ErrorKind::Timeout, message)
    }
}

impl Link {
    fn find(point: SyncPoint, lock_limit: Duration) -> Self {
        // Nobody else may be polling a queue that only the driver waits for.
        progress::poll(&point, Pace::ONCE);
        let queue = Scheduler::of(&point.timeline);
        let mut link = Link {
            progress: point.timeline.progress(),
            point,
            blocker: Blocker::Device,
            lines: Vec::new(),
            suspects: Vec::new(),
        };
        match queue.as_ref().map(|queue| queue.lock_within(lock_limit)) {
            Some(Some(locked)) => _ = link.describe(&locked),
            Some(None) => link.say("is inside a driver call that has not returned"),
            None => {}
        }
        link
    }

    fn say(&mut self, text: &str) {
        self.lines.push(format!("{} {text}", self.point.timeline));
    }

    fn describe(&mut self, locked: &Locked<'_>) -> Option<()> {
        let (seq, held, in_flight) = (self.point.seq, &locked.held, &locked.in_flight);
        let ResourceSet { records, waits, .. } = &in_flight.resources;
        let name = |seq: u64| match held.index_of(seq) {
            Some(index) => Some(held.entries.get(index)?.command.to_string()),
            // A record stands for the launches that repeat it.
            None => Some(records.iter().rfind(|r| r.seq <= seq)?.kept.to_string()),
        };
        // Before the oldest fence any command may be the one, so one that waits for another queue
        // is preferred.
        let fenced: u64 = seq.min(in_flight.covering(0).map_or(0, |oldest| oldest.seq));
        let mut unmet = waits.iter().filter(|wait| wait.dependency.is_unmet());
        let mut on_device = records.iter().take_while(|record| record.seq <= fenced);
        let record = on_device.find(|r| r.is_issued).or(records.front());
        let (stuck, why) = match (unmet.next(), record.filter(|record| record.seq <= seq)) {
            (Some(wait), _) if wait.seq <= fenced => (wait.seq, self.waits_for(&wait.dependency)),
            (_, Some(record)) => (record.seq, self.diagnose_device(in_flight, record)),
            (wait, None) => {
                let first = held.entries.front().filter(|first| first.seq <= seq)?;
                let next = first.dependencies.iter().rfind(|d| d.is_unmet());
                match wait.map(|wait| &wait.dependency).or(next) {
                    Some(dependency) => (first.seq, self.waits_for(dependency)),
                    None => (first.seq, self.diagnose_held(locked, first)),
                }
            }
        };
        if seq != stuck {
            let how = held.index_of(seq).map_or("queued", |_| "held");
            self.say(&format!("#{seq} ({}) is {how} behind #{stuck}", name(seq)?));
        }
        self.say(&format!("#{stuck} ({}) {why}", name(stuck)?));
        Some(())
    }

    fn waits_for(&mut self, dependency: &Dependency) -> String {
        self.blocker = Blocker::Queue(dependency.completion.point.clone());
        dependency.to_string()
    }

    fn diagnose_held(&mut self, locked: &Locked<'_>, entry: &Entry<'_>) -> String {
        let is_drained = !locked.in_flight.is_busy();
        match entry.command.operation().filter(|_| is_drained) {
            Some(Operation::Host(step)) => {
                let Phase::Running(since) = step.phase else {
                    return "waits for a thread to run it".to_owned();
                };
                let inner = locked.queue.host_wait.lock().clone();
                let inner = inner.and_then(|wait| Completion::open(&wait.awaited).next());
                let mut text = format!("has been running for {}", span(since.elapsed()));
                match &inner {
                    Some(point) if step.is_polled => text = format!("must start after {point}"),
                    Some(point) => _ = write!(text, ", and waits for {point}"),
                    None => {}
                }
                self.blocker = Blocker::Host(since.elapsed(), inner);
                text
            }
            Some(Operation::WaitSignal(signal, value)) => {
                let now = signal.load();
                self.progress = self.progress.wrapping_add(now);
                if now < *value {
                    self.blocker = Blocker::Signal;
                }
                format!("waits for a signal to reach {value}; it is {now}")
            }
            Some(launch) if launch.may_spin() => "waits for the driver to release memory".into(),
            _ => "is on the device, and has not finished".to_owned(),
        }
    }

    fn diagnose_device(&mut self, in_flight: &InFlight, record: &Record) -> String {
        if let (Kept::Operation(operation), Some(_)) = (&record.kept, &record.spinner)
            && let [Work::Launch(launch)] = operation.works()
        {
            self.blocker = Blocker::Signal;
            let signals = signals_of(launch);
            let hint: &str = cancel_hint([&launch.kernel]);
            return format!("is on the device, and may be spinning on a signal: {signals}{hint}");
        }
        let (first, records) = (record.seq, in_flight.resources.records.iter());
        let last: u64 = in_flight.covering(first).map_or(first, |fence| fence.seq);
        let together = records.take_while(|other| other.seq <= last);
        self.suspects = together
            .clone()
            .flat_map(|r| in_flight.resources.lengths(&r.kept))
            .collect();
        let kernels: Vec<&Kernel> = together.flat_map(|r| r.kept.kernels()).collect();
        let mut text = "is on the device, and has not finished".to_owned();
        if last > first {
            text += &format!(" (or it has, and one up to #{last} has not: they share a fence");
            let names: BTreeSet<&str> = kernels.iter().map(|own| own.name()).collect();
            if names.len() > 1 {
                _ = write!(text, ", and run {}", Vec::from_iter(names).join(", "));
            }
            text += ")";
        }
        if self.point.timeline.context.hardware.deletions.has_spinner() {
            text += "; it may be behind a kernel that spins on a signal";
        }
        text + cancel_hint(kernels)
    }
}

fn cancel_hint<'a>(kernels: impl IntoIterator<Item = &'a Kernel>) -> &'static str {
    let stops = |own: &Kernel| own.is_checked() && own.context().properties().stops_kernels();
    match kernels.into_iter().any(stops) {
        true => "; a checked kernel can be cancelled, with `Queue::cancel`",
        false => "",
    }
}

/// Each signal argument's name and present value.
fn signals_of(launch: &StoredLaunch) -> String {
    let describe = |(index, argument): (usize, Argument<'_>)| {
        let Argument::Signals(words) = argument else {
            return None;
        };
        Some(match launch.kernel.signature() {
            Some(signature) => format!("{} = {words}", signature.params[index].name),
            None => format!("argument {index} = {words}"),
        })
    };
    let signals = launch.arguments().enumerate().filter_map(describe);
    Vec::from_iter(signals).join(", ")
}

fn span(duration: Duration) -> String {
    match duration.as_millis() {
        millis @ ..1000 => format!("{millis} ms"),
        millis => format!("{} s", (millis / 100) as f64 / 10.0),
    }
}

pub fn indented(mut lines: Vec<String>) -> String {
    if lines.len() > MOST_LINES {
        let middle = MOST_LINES / 2..lines.len() - MOST_LINES / 2;
        let gap = format!("... {} more ...", middle.len());
        lines.splice(middle, [gap]);
    }
    lines.iter().map(|line| format!("  {line}\n")).collect()
}

/// Measures how long a chain has stood still.
pub struct StallClock {
    pub countdown: Countdown,
    /// The last progress of each queue that has been in the chain.
    seen: HashMap<u64, u64>,
    previous: Vec<SyncPoint>,
}

impl StallClock {
    pub fn new(limit: Duration) -> Self {
        Self {
            countdown: Countdown::new(limit),
            seen: HashMap::new(),
            previous: Vec::new(),
        }
    }

    /// Whether the limit has passed with no progress.
    pub fn has_stalled(&mut self, chain: &Chain) -> bool {
        let mut has_moved = self.previous.iter().any(SyncPoint::has_ended);
        for link in &chain.links {
            let before = self.seen.insert(link.point.timeline.id, link.progress);
            has_moved |= before != Some(link.progress);
        }
        self.previous = chain.links.iter().map(|link| link.point.clone()).collect();
        if has_moved {
            self.countdown = Countdown::new(self.countdown.limit);
        }
        !self.countdown.look()
    }
}
