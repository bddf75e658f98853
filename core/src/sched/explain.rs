//! Follows what waits for what: to tell progress from a stall, and to explain a time-out.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::fmt::Write as _;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::held::Entry;
use super::in_flight::InFlight;
use super::progress;
use super::resources::{Kept, Record, ResourceSet};
use super::scheduler::{Locked, Scheduler, State};
use crate::command::host_step::Phase;
use crate::command::launch::StoredLaunch;
use crate::command::operation::Operation;
use crate::command::work::Work;
use crate::config::limits;
use crate::error::{Error, ErrorKind};
use crate::memory::tracker::{Dependency, Reason};
use crate::program::check::Argument;
use crate::program::module::Kernel;
use crate::sync::point::SyncPoint;
use crate::sys::backoff::Pace;
use crate::sys::countdown::Countdown;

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
    /// The kernels that the device may be stuck in.
    suspects: Vec<Kernel>,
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
        suspects.for_each(|kernel| kernel.short_up_to().store(0, Ordering::Relaxed));
    }

    pub fn lines(&self) -> String {
        indented(
            self.links
                .iter()
                .flat_map(|link| link.lines.clone())
                .collect(),
        )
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
        let (queue, progress) = (Scheduler::of(&point.timeline), point.timeline.progress());
        let (blocker, lines, suspects) = (Blocker::Device, Vec::new(), Vec::new());
        let mut link = Link {
            point,
            blocker,
            lines,
            progress,
            suspects,
        };
        match queue.as_ref().map(|queue| queue.lock_within(lock_limit)) {
            Some(Some(locked)) => _ = link.describe(&locked),
            Some(None) => link.say(format_args!(
                "is inside a driver call that has not returned"
            )),
            None => {}
        }
        link
    }

    fn say(&mut self, text: fmt::Arguments<'_>) {
        self.lines.push(format!("{} {text}", self.point.timeline));
    }

    fn describe(&mut self, locked: &Locked<'_>) -> Option<()> {
        let (
            seq,
            State {
                held, in_flight, ..
            },
        ) = (self.point.seq, &**locked);
        let ResourceSet { records, waits, .. } = &in_flight.resources;
        let name = |seq: u64| match held.index_of(seq) {
            Some(index) => Some(held.entries.get(index)?.command.to_string()),
            // A record stands for the launches that repeat it.
            None => Some(
                records
                    .iter()
                    .rfind(|record| record.seq <= seq)?
                    .kept
                    .to_string(),
            ),
        };
        // Before the oldest fence any command may be the one, so one that waits for another queue
        // is preferred.
        let fenced: u64 = in_flight.covering(0).map_or(0, |oldest| oldest.seq);
        let waiting = waits
            .iter()
            .find(|wait| wait.seq <= fenced.min(seq) && is_unmet(&wait.dependency));
        let mut on_device = records
            .iter()
            .take_while(|record| record.seq <= fenced.min(seq));
        let record = on_device
            .find(|record| record.is_issued)
            .or(records.front());
        let (stuck, why) = match (waiting, record.filter(|record| record.seq <= seq)) {
            (Some(wait), _) => (wait.seq, self.waits_for(&wait.dependency)),
            (None, Some(record)) => (record.seq, self.diagnose_device(in_flight, record)),
            (None, None) => {
                let first = held.entries.front().filter(|first| first.seq <= seq)?;
                let waiting = waits.iter().map(|wait| &wait.dependency);
                let why = match waiting
                    .chain(first.dependencies.iter().rev())
                    .find(|d| is_unmet(d))
                {
                    Some(dependency) => self.waits_for(dependency),
                    None => self.diagnose_held(locked, first),
                };
                (first.seq, why)
            }
        };
        if seq != stuck {
            let how = if seq > in_flight.submitted {
                "held"
            } else {
                "queued"
            };
            self.say(format_args!(
                "#{seq} ({}) is {how} behind #{stuck}",
                name(seq)?
            ));
        }
        self.say(format_args!("#{stuck} ({}) {why}", name(stuck)?));
        Some(())
    }

    fn waits_for(&mut self, dependency: &Dependency) -> String {
        self.blocker = Blocker::Queue(dependency.completion.point.clone());
        waits_for(dependency)
    }

    fn diagnose_held(&mut self, locked: &Locked<'_>, entry: &Entry<'_>) -> String {
        match entry
            .command
            .operation()
            .filter(|_| !locked.in_flight.is_busy())
        {
            Some(Operation::Host(step)) => {
                let Phase::Running(since) = step.phase else {
                    return "waits for a thread to run it".to_owned();
                };
                let inner = locked.queue.host_wait.lock().clone();
                let mut inner = inner.into_iter().flat_map(|wait| wait.completions);
                let inner: Option<SyncPoint> =
                    inner.find(|c| c.outcome().is_none()).map(|c| c.point);
                let mut text = format!("has been running for {}", span(since.elapsed()));
                if let Some(point) = &inner {
                    _ = write!(text, ", and waits for {point}");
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
            Some(launch) if launch.may_spin() => {
                "waits for the driver to release memory".to_owned()
            }
            _ => "is on the device, and has not finished".to_owned(),
        }
    }

    fn diagnose_device(&mut self, in_flight: &InFlight, record: &Record) -> String {
        if let (Kept::Operation(operation), Some(_)) = (&record.kept, &record.spinner)
            && let [Work::Launch(launch)] = operation.works()
        {
            self.blocker = Blocker::Signal;
            return format!(
                "is on the device, and may be spinning on a signal: {}",
                signals_of(launch)
            );
        }
        let last: u64 = in_flight
            .covering(record.seq)
            .map_or(record.seq, |submission| submission.seq);
        let together = in_flight
            .resources
            .records
            .iter()
            .take_while(|other| other.seq <= last);
        self.suspects = together
            .flat_map(|other| other.kept.kernels())
            .cloned()
            .collect();
        let mut text = "is on the device, and has not finished".to_owned();
        if last > record.seq {
            _ = write!(
                text,
                " (or it has, and one up to #{last} has not: they share a fence"
            );
            let names: BTreeSet<&str> = self.suspects.iter().map(Kernel::name).collect();
            if names.len() > 1 {
                _ = write!(text, ", and run {}", Vec::from_iter(names).join(", "));
            }
            text += ")";
        }
        if self.point.timeline.context.hardware.deletions.has_spinner() {
            text += "; it may be behind a kernel that spins on a signal";
        }
        text
    }
}

pub fn is_unmet(dependency: &Dependency) -> bool {
    dependency.completion.outcome().is_none()
}

pub fn waits_for(dependency: &Dependency) -> String {
    let why = match dependency.reason {
        Reason::Event => "",
        Reason::Writer => ", which writes its buffer",
        Reason::Reader => ", which reads its buffer",
        Reason::Turn => ", with which it takes turns",
    };
    format!("waits for {}{why}", dependency.completion.point)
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
    let signals: Vec<String> = launch
        .arguments()
        .enumerate()
        .filter_map(describe)
        .collect();
    signals.join(", ")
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
