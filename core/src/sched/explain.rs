//! Follows what waits for what: to tell progress from a stall, to explain a time-out, and to find a
//! deadlock.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::time::{Duration, Instant};

use super::command::{Command, Operation};
use super::dependency::{Dependency, Reason};
use super::timeline::{Goal, Locked, Point};
use crate::command::launch::{Argument, Launch};
use crate::command::work::Work;
use crate::sys::backoff::Pace;
use crate::{Error, ErrorKind, limits};

/// A longer chain is printed without its middle.
const MOST_LINES: usize = 24;

/// The commands between a point and the one that holds it up.
pub struct Chain {
    links: Vec<Link>,
}

/// One queue's part of a chain.
struct Link {
    point: Point,
    lines: Vec<String>,
    /// Changes when this part moves.
    progress: u64,
    blocker: Blocker,
}

enum Blocker {
    Queue(Point),
    Device,
    /// A signal wait, or a kernel that takes a signal.
    Signal,
    /// A host function that has run this long, and what it waits for itself.
    Host(Duration, Option<Point>),
}

impl Chain {
    pub fn trace(start: &Point) -> Self {
        let mut links: Vec<Link> = Vec::new();
        let mut next: Option<Point> = Some(start.clone());
        while let Some(point) = next.take() {
            if links.iter().any(|link| link.point.is_on(&point.timeline)) {
                break;
            }
            // Nobody else may be polling a queue that only the driver waits for.
            point.timeline.poll(point.seq, Pace::ONCE);
            let link = Link::find(&point);
            if let Blocker::Queue(point) | Blocker::Host(_, Some(point)) = &link.blocker {
                next = Some(point.clone());
            }
            links.push(link);
        }
        Self { links }
    }

    /// Whether it ends at something that only the waiting thread itself might release.
    pub fn needs_caller(&self, has_stalled: bool) -> bool {
        self.links.iter().any(|link| match link.blocker {
            Blocker::Signal => true,
            Blocker::Host(running, _) => has_stalled || running >= limits::FORCED_HOST_WAIT,
            // Any work may be stuck behind a spinning kernel, on a queue or core that they share.
            _ => link.point.timeline.context.hardware.has_spinner(),
        })
    }

    pub fn timeout(&self, limit: Duration, advice: &str) -> Error {
        let place = self.links[0].point.timeline.place();
        let lines = self.links.iter().flat_map(|link| link.lines.clone());
        let message = format!(
            "timed out after {} waiting for {place}\n{}the work is still queued; {advice}",
            span(limit),
            indented(lines.collect()),
        );
        Error::new(ErrorKind::Timeout, message)
    }
}

impl Link {
    fn find(point: &Point) -> Self {
        let timeline = &point.timeline;
        let mut link = Link {
            point: point.clone(),
            lines: Vec::new(),
            progress: timeline.progress(),
            blocker: Blocker::Device,
        };
        let Some(locked) = timeline.lock_briefly() else {
            let line = format!("{timeline} is inside a driver call that has not returned");
            link.lines.push(line);
            return link;
        };
        let Some((wanted, stuck)) = locked.find(point.seq).zip(locked.stuck(point.seq)) else {
            return link;
        };
        if point.seq != stuck.seq {
            let (seq, wanted) = (point.seq, &wanted.operation);
            let is_held = seq > locked.state.flight.submitted;
            let how = if is_held { "held" } else { "queued" };
            let line = format!(
                "{timeline} #{seq} ({wanted}) is {how} behind #{}",
                stuck.seq
            );
            link.lines.push(line);
        }
        let why: String = link.diagnose(&locked, stuck);
        link.lines.push(format!("{timeline} {stuck} {why}"));
        link
    }

    fn diagnose(&mut self, locked: &Locked<'_>, stuck: &Command) -> String {
        if let Some(dependency) = unmet(stuck).next() {
            self.blocker = Blocker::Queue(dependency.goal.point.clone());
            return waits_for(dependency);
        }
        match &stuck.operation {
            Operation::Host(step) if !locked.state.flight.is_busy() => {
                let Some(running) = step.running_for() else {
                    return "waits for a thread to run it".to_owned();
                };
                let inner = locked.timeline.host_wait.lock().clone();
                let inner: Option<Point> = inner.map(|wait| wait.goal.point);
                let mut text = format!("has been running for {}", span(running));
                if let Some(Point { timeline, seq }) = &inner {
                    _ = write!(text, ", and waits for {timeline} #{seq}");
                }
                self.blocker = Blocker::Host(running, inner);
                text
            }
            Operation::WaitSignal(signal, value) => {
                let now = signal.load();
                (self.blocker, self.progress) = (Blocker::Signal, self.progress.wrapping_add(now));
                format!("waits for a signal to reach {value}; it is {now}")
            }
            Operation::Work(Work::Launch(launch)) if launch.takes_signal => {
                self.blocker = Blocker::Signal;
                let signals: String = signals_of(launch);
                format!("is on the device, and may be spinning on a signal: {signals}")
            }
            _ => {
                let mut text = "is on the device, and has not finished".to_owned();
                let mark = locked.state.flight.mark_covering(stuck.seq);
                if let Some(last) = mark.filter(|mark| mark.seq > stuck.seq) {
                    _ = write!(text, " (or it has, and one up to #{} has not)", last.seq);
                }
                if locked.timeline.context.hardware.has_spinner() {
                    text += "; it may be behind a kernel that spins on a signal";
                }
                text
            }
        }
    }
}

impl Locked<'_> {
    /// The commands up to `seq` that have not ended, oldest first.
    fn unfinished(&self, seq: u64) -> impl Iterator<Item = &Command> {
        let all = self.state.flight.commands().iter().chain(&self.state.held);
        all.take_while(move |command| command.seq <= seq)
    }

    /// Command `seq`, or the launch that it repeats.
    fn find(&self, seq: u64) -> Option<&Command> {
        self.unfinished(seq).last()
    }

    /// The command that holds up the others. Before the oldest mark any may be the one, so one that
    /// waits for another queue is preferred.
    fn stuck(&self, seq: u64) -> Option<&Command> {
        let oldest_mark = self.state.flight.mark_covering(0);
        let suspects = || self.unfinished(oldest_mark.map_or(0, |mark| mark.seq).min(seq));
        (suspects().find(|command| unmet(command).next().is_some()))
            .or_else(|| suspects().find(|command| command.parts_issued > 0))
            .or_else(|| self.unfinished(seq).next())
    }
}

fn unmet(command: &Command) -> impl Iterator<Item = &Dependency> {
    (command.dependencies.iter()).filter(|dependency| dependency.goal.outcome().is_none())
}

fn waits_for(dependency: &Dependency) -> String {
    let Point { timeline, seq } = &dependency.goal.point;
    let why = match dependency.reason {
        Reason::Event => "",
        Reason::Writer => ", which writes its buffer",
        Reason::Reader => ", which reads its buffer",
        Reason::Turn => ", with which it takes turns",
    };
    format!("waits for {timeline} #{seq}{why}")
}

/// Each signal argument's name and present value.
fn signals_of(launch: &Launch) -> String {
    let describe = |(index, argument): (usize, &Argument)| {
        let Argument::Signals(words) = argument else {
            return None;
        };
        Some(match launch.kernel.signature() {
            Some(signature) => format!("{} = {words}", signature.params[index].name),
            None => format!("argument {index} = {words}"),
        })
    };
    let arguments = launch.arguments.iter().enumerate();
    let signals: Vec<String> = arguments.filter_map(describe).collect();
    signals.join(", ")
}

fn span(duration: Duration) -> String {
    match duration.as_millis() {
        millis @ ..1000 => format!("{millis} ms"),
        millis => format!("{} s", (millis / 100) as f64 / 10.0),
    }
}

fn indented(mut lines: Vec<String>) -> String {
    if lines.len() > MOST_LINES {
        let middle = MOST_LINES / 2..lines.len() - MOST_LINES / 2;
        let gap = format!("... {} more ...", middle.len());
        lines.splice(middle, [gap]);
    }
    lines.iter().map(|line| format!("  {line}\n")).collect()
}

/// Measures how long a chain has stood still.
pub struct StallClock {
    limit: Option<Duration>,
    moved: Instant,
    /// The last progress of each queue that has been in the chain.
    seen: HashMap<u64, u64>,
    previous: Vec<Point>,
}

impl StallClock {
    const LOOKS_PER_LIMIT: u32 = 8;

    pub fn new(limit: Option<Duration>) -> Self {
        Self {
            limit,
            moved: Instant::now(),
            seen: HashMap::new(),
            previous: Vec::new(),
        }
    }

    /// The time until the next look, or the limit if that has passed with no progress.
    pub fn observe(&mut self, chain: &Chain) -> Result<Duration, Duration> {
        let Some(limit) = self.limit else {
            return Ok(Duration::MAX);
        };
        let mut moved = self.previous.iter().any(Point::has_ended);
        for link in &chain.links {
            let before = self.seen.insert(link.point.timeline.id, link.progress);
            moved |= before != Some(link.progress);
        }
        self.previous = chain.links.iter().map(|link| link.point.clone()).collect();
        if moved {
            self.moved = Instant::now();
        }
        let left = limit.checked_sub(self.moved.elapsed()).ok_or(limit)?;
        Ok(left.min(limit / Self::LOOKS_PER_LIMIT))
    }
}

/// The error for a host function at `waiter` that waits for `goal`, if that in turn waits for it.
pub fn deadlock(goal: &Goal, waiter: &Point) -> Option<Error> {
    // Each point reached, with the line that leads to it and the index of the point before.
    let mut reached: Vec<(Point, String, usize)> = vec![(goal.point.clone(), String::new(), 0)];
    let mut searched: HashMap<u64, u64> = HashMap::new();
    let mut index: usize = 0;
    loop {
        let Point { timeline, seq } = reached.get(index)?.0.clone();
        if waiter.is_on(&timeline) && seq >= waiter.seq {
            break;
        }
        let done: &mut u64 = searched.entry(timeline.id).or_default();
        if let Some(locked) = timeline.lock_briefly().filter(|_| seq > *done) {
            // What the driver has can finish without any host function.
            let held = locked.state.held.iter().take_while(|c| c.seq <= seq);
            for command in held.filter(|command| command.seq > *done) {
                for dependency in unmet(command) {
                    let line = format!("{timeline} {command} {}", waits_for(dependency));
                    reached.push((dependency.goal.point.clone(), line, index));
                }
                if matches!(&command.operation, Operation::Host(step) if step.is_running())
                    && let Some(wait) = timeline.host_wait.lock().clone()
                    && !wait.is_timed
                    && wait.goal.outcome().is_none()
                {
                    let point = wait.goal.point;
                    let (other, seq) = (&point.timeline, point.seq);
                    let line = format!("{timeline} {command} waits for {other} #{seq}");
                    reached.push((point, line, index));
                }
            }
            *done = seq;
        }
        index += 1;
    }
    let timeline = &waiter.timeline;
    let me: Option<String> = (timeline.lock_briefly())
        .and_then(|locked| locked.find(waiter.seq).map(ToString::to_string));
    let me = me.unwrap_or_else(|| format!("#{}", waiter.seq));
    let mut lines: Vec<String> = vec![format!("{timeline} {me} is the one that is waiting")];
    while index > 0 {
        lines.push(std::mem::take(&mut reached[index].1));
        index = reached[index].2;
    }
    lines.reverse();
    let message = format!(
        "deadlock: a host function waits for {} #{} on {}, which waits for that function\n{}\
         wait outside the function, or use `Event::on_complete`",
        goal.point.timeline,
        goal.point.seq,
        goal.point.timeline.context.hardware,
        indented(lines),
    );
    Some(Error::new(ErrorKind::Deadlock, message))
}
