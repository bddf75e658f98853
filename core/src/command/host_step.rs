//! Commands that run the user's code: host functions and native commands.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::memory::access::Mode;
use crate::memory::allocation::Region;
use crate::sched::command::Operation;
use crate::sched::flight::Flight;
use crate::sched::submit::Issued;
use crate::sched::timeline::{Locked, Point, Timeline};
use crate::sched::wait;
use crate::sys::workers;
use crate::{BoxError, Error, ErrorKind, Native, Result};

type UserResult = Result<(), BoxError>;

pub enum Code {
    Host(Box<dyn FnOnce() -> UserResult + Send>),
    /// Enqueues on the driver's own queue.
    Native(Box<dyn FnOnce(&Native) -> UserResult + Send>),
}

pub struct HostStep {
    pub accesses: Vec<(Region, Mode)>,
    pub is_native: bool,
    name: &'static str,
    location: &'static Location<'static>,
    code: Option<Code>,
    phase: Phase,
}

enum Phase {
    Waiting,
    /// Everything before it has ended, and the runner will start it.
    Ready,
    Running(Instant),
    Finished(Result<()>),
}

impl HostStep {
    pub fn operation(
        name: &'static str,
        location: &'static Location<'static>,
        code: Code,
        accesses: Vec<(Region, Mode)>,
    ) -> Operation {
        Operation::Host(Box::new(Self {
            accesses,
            is_native: matches!(code, Code::Native(_)),
            name,
            location,
            code: Some(code),
            phase: Phase::Waiting,
        }))
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.phase, Phase::Ready)
    }

    pub fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Running(_))
    }

    pub fn running_for(&self) -> Option<Duration> {
        match self.phase {
            Phase::Running(since) => Some(since.elapsed()),
            _ => None,
        }
    }

    /// Call when it is next and the queue has drained.
    pub fn progress(&mut self, flight: &mut Flight) -> Result<Issued> {
        let Phase::Finished(result) = &self.phase else {
            self.phase = Phase::Ready;
            return Ok(Issued::NotYet);
        };
        if self.is_native {
            // It may have enqueued anything, also if it then failed.
            flight.count(u64::MAX);
        }
        result.clone().map(|()| Issued::All)
    }

    pub fn cancel(&mut self) {
        // What a closure owns may do anything when dropped, so no lock of ours may be held.
        if let Some(code) = self.code.take() {
            workers::spawn(move || drop(code));
        }
    }
}

/// A step that its queue refuses is dropped under that queue's lock.
impl Drop for HostStep {
    fn drop(&mut self) {
        self.cancel();
    }
}

impl fmt::Display for HostStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, line) = (self.location.file(), self.location.line());
        write!(f, "{}, {file}:{line}", self.name)
    }
}

/// A host step that has been started, to be run with no lock held.
pub struct HostCall {
    seq: u64,
    code: Box<dyn FnOnce() -> UserResult>,
}

impl Locked<'_> {
    fn first_host_step(&mut self) -> Option<(u64, &mut HostStep)> {
        let head = self.state.held.front_mut()?;
        match &mut head.operation {
            Operation::Host(step) => Some((head.seq, step)),
            _ => None,
        }
    }

    pub fn has_ready_host_step(&mut self) -> bool {
        (self.first_host_step()).is_some_and(|(_, step)| step.is_ready())
    }

    pub fn start_host_step(&mut self) -> Option<HostCall> {
        let (seq, step) = self.first_host_step().filter(|(_, step)| step.is_ready())?;
        step.phase = Phase::Running(Instant::now());
        let code: Box<dyn FnOnce() -> UserResult> = match step.code.take()? {
            Code::Host(code) => code,
            Code::Native(code) => {
                let accesses = step.accesses.clone();
                let handles = self.state.flight.native_handles();
                Box::new(move || code(&Native::new(handles?, accesses)))
            }
        };
        self.state.held[0].note_release();
        Some(HostCall { seq, code })
    }
}

impl HostCall {
    /// Runs it and submits what it held back. Returns with the timeline locked.
    pub fn run(self, timeline: &Arc<Timeline>) -> Locked<'_> {
        let point = Point {
            timeline: timeline.clone(),
            seq: self.seq,
        };
        // The user's error is put into words here, because its `Display` is their code too.
        let failure = wait::as_host_function(point, || {
            let described = |error: BoxError| (format!("failed: {error}"), Some(error));
            workers::catch_panic(|| (self.code)().err().map(described))
                .unwrap_or_else(|message| Some((format!("panicked: {message}"), None)))
        });
        let mut locked = timeline.lock();
        let result: Result<()> = failure.map_or(Ok(()), |(what, source)| {
            let (command, hardware) = (&locked.state.held[0], timeline.context.hardware);
            let advice = "what depends on it is skipped until `Queue::recover`";
            let message = format!("{timeline} {command} on {hardware} {what}; {advice}");
            Err(Error::with_source(ErrorKind::HostFunction, message, source))
        });
        if let Some((_, step)) = locked.first_host_step() {
            step.phase = Phase::Finished(result);
        }
        locked.advance();
        locked
    }
}
