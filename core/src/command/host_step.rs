//! Commands that run the user's code: host functions, native commands and polled ones.

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::task::Poll;
use std::time::Instant;

use polyqueue_backends::NativeHandles;

use super::polled::Detour;
use crate::error::{BoxError, Result};
use crate::memory::{Mode, Region};
use crate::sys::Foreign;

type UserResult = Result<(), BoxError>;

type Resume = dyn FnMut(Runner, Option<Result<NativeHandles>>) -> Poll<UserResult> + Send;

pub enum Code {
    Host(Box<dyn FnOnce() -> UserResult + Send>),
    /// Enqueues on the driver's own queue.
    Native(Box<dyn FnOnce(NativeHandles) -> UserResult + Send>),
    /// May pause. It gets the handles if the step `is_native`, and enqueues nothing.
    Polled(Box<Resume>),
}

/// Whose thread a step runs on.
#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    /// One that can stay until the step has finished.
    Dedicated,
    /// One that must get back to its time-out.
    Waiter,
}

pub struct HostStep {
    pub accesses: Arc<[(Region, Mode)]>,
    pub is_native: bool,
    /// Then it need not wait for earlier work to end.
    pub only_enqueues: bool,
    /// Then it waits for nothing of ours but its turn to start.
    pub is_polled: bool,
    /// A waiter is about to run it, so the progress thread does not.
    pub is_claimed: bool,
    /// It puts back what it changes, so its outputs are stale only if its own code fails.
    pub restores: bool,
    /// Present if the code finds its buffers in pinned memory.
    pub detour: Option<Arc<Detour>>,
    pub code: Foreign<Code>,
    pub phase: Phase,
    name: Cow<'static, str>,
    pub origin: Origin,
}

/// The place in the program that made a step.
#[derive(Clone, Copy)]
pub struct Origin(&'static Location<'static>);

impl Origin {
    pub fn id(self) -> usize {
        std::ptr::from_ref(self.0).addr()
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.0.file(), self.0.line())
    }
}

pub enum Phase {
    Waiting,
    /// Its turn has come, and its caller or the progress thread will start it.
    Ready,
    Running(Instant),
    /// It may have started, so it cannot be skipped. The progress thread will go on with it.
    Paused,
    Finished(Result<()>),
}

impl HostStep {
    pub const NATIVE: &str = "native command";

    #[track_caller]
    pub fn new(
        name: impl Into<Cow<'static, str>>,
        code: Code,
        accesses: Arc<[(Region, Mode)]>,
    ) -> Box<Self> {
        Box::new(Self {
            accesses,
            is_native: matches!(code, Code::Native(_)),
            only_enqueues: false,
            is_polled: matches!(code, Code::Polled(_)),
            is_claimed: false,
            restores: false,
            detour: None,
            code: Foreign(Some(code)),
            phase: Phase::Waiting,
            name: name.into(),
            origin: Origin(Location::caller()),
        })
    }

    pub fn is_due(&self) -> bool {
        matches!(self.phase, Phase::Ready | Phase::Paused)
    }

    pub fn is_ready(&self) -> bool {
        self.is_due() && !self.is_claimed
    }

    pub fn changes_nothing(&self) -> bool {
        self.restores && !matches!(self.phase, Phase::Finished(Err(_)))
    }

    pub fn is_enqueueing(&self) -> bool {
        self.only_enqueues && self.is_running()
    }

    pub fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Running(_) | Phase::Paused)
    }
}

impl fmt::Display for HostStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", self.name, self.origin)
    }
}
