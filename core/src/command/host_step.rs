//! Commands that run the user's code: host functions and native commands.

use std::fmt;
use std::panic::Location;
use std::time::Instant;

use polyqueue_backends::NativeHandles;

use crate::error::{BoxError, Result};
use crate::memory::{Mode, Region};
use crate::sys::Foreign;

type UserResult = Result<(), BoxError>;

pub enum Code {
    Host(Box<dyn FnOnce() -> UserResult + Send>),
    /// Enqueues on the driver's own queue.
    Native(Box<dyn FnOnce(NativeHandles) -> UserResult + Send>),
}

pub struct HostStep {
    pub accesses: Vec<(Region, Mode)>,
    pub is_native: bool,
    pub code: Foreign<Code>,
    pub phase: Phase,
    name: &'static str,
    location: &'static Location<'static>,
}

pub enum Phase {
    Waiting,
    /// Everything before it has ended, and the progress thread will start it.
    Ready,
    Running(Instant),
    Finished(Result<()>),
}

impl HostStep {
    #[track_caller]
    pub fn new(name: &'static str, code: Code, accesses: Vec<(Region, Mode)>) -> Box<Self> {
        Box::new(Self {
            accesses,
            is_native: matches!(code, Code::Native(_)),
            code: Foreign(Some(code)),
            phase: Phase::Waiting,
            name,
            location: Location::caller(),
        })
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.phase, Phase::Ready)
    }

    pub fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Running(_))
    }
}

impl fmt::Display for HostStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, line) = (self.location.file(), self.location.line());
        write!(f, "{}, {file}:{line}", self.name)
    }
}
