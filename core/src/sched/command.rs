//! The one value that every operation on a queue becomes.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use smallvec::SmallVec;

use super::dependency::Dependency;
use super::marks::DriverEvent;
use crate::api::signal::SignalWords;
use crate::command::host_step::HostStep;
use crate::command::work::{Sequence, Work};
use crate::driver::hardware::Spinner;
use crate::memory::access::{Access, Mode};
use crate::memory::allocation::Region;
use crate::memory::host_bytes::HostBytes;
use crate::trace::Span;
use crate::{Error, Kernel};

pub struct Command {
    /// Its number on its timeline.
    pub seq: u64,
    pub operation: Operation,
    pub dependencies: Dependencies,
    /// How many of its parts the driver has: operations of a sequence, or chunks of a copy.
    pub parts_issued: usize,
    /// Someone waits for exactly this command, or is likely to, so it gets a driver event.
    pub wants_mark: bool,
    pub spinner: Option<Spinner>,
    /// Present while tracing.
    pub span: Option<Box<Span>>,
}

pub type Dependencies = SmallVec<[Dependency; 1]>;

/// A command's place in its queue, and what the ledgers say of its memory.
pub struct Ticket {
    pub seq: u64,
    /// Most commands have none, and even an empty list takes time to drop.
    pub dependencies: Option<Dependencies>,
    /// Whether the memory has crossed queues lately, so that another is likely to wait for it.
    pub has_crossed: bool,
}

impl Ticket {
    #[inline]
    pub fn new(seq: u64) -> Self {
        Self {
            seq,
            dependencies: None,
            has_crossed: false,
        }
    }
}

/// Where a timestamp's driver event is left.
pub type TimestampSlot = Arc<OnceLock<Arc<DriverEvent>>>;

pub enum Operation {
    Work(Work),
    /// What is kept of a launch that was submitted without ever being a `Work`.
    Launched(Kernel),
    Sequence(Arc<Sequence>),
    /// A copy from ordinary memory, through staging.
    Write {
        from: Arc<HostBytes>,
        to: Region,
    },
    /// A copy to ordinary memory, through staging.
    Read {
        from: Region,
        to: Arc<HostBytes>,
    },
    Host(Box<HostStep>),
    WriteSignal(SignalWords, u64),
    WaitSignal(SignalWords, u64),
    Profiling(bool),
    Timestamp(TimestampSlot),
    /// Does nothing but carry dependencies.
    Barrier,
}

impl Operation {
    #[inline]
    pub fn accesses<'a>(&'a self, visit: &mut impl FnMut(Access<'a>)) {
        let listed: &[(Region, Mode)] = match self {
            Operation::Work(work) => return work.accesses(visit),
            Operation::Write { to, .. } => return visit((to, Mode::Overwrite)),
            Operation::Read { from, .. } => return visit((from, Mode::Read)),
            Operation::Sequence(sequence) => &sequence.accesses,
            Operation::Host(step) => &step.accesses,
            _ => &[],
        };
        for (region, mode) in listed {
            visit((region, *mode));
        }
    }

    /// Whether it is a launch that may spin until the host releases it.
    #[inline]
    pub fn may_spin(&self) -> bool {
        matches!(self, Operation::Work(Work::Launch(launch)) if launch.takes_signal)
    }

    /// The driver operations that it is made of, if it is a launch, a device copy or a fill.
    pub fn works(&self) -> &[Work] {
        match self {
            Operation::Work(work) => std::slice::from_ref(work),
            Operation::Sequence(sequence) => &sequence.works,
            _ => &[],
        }
    }

    /// Whether it holds a copy that writes device memory.
    pub fn copies_to_device(&self) -> bool {
        match self {
            Operation::Work(Work::Copy { .. } | Work::Copy2d { .. } | Work::WritePinned { .. })
            | Operation::Write { .. } => true,
            Operation::Sequence(sequence) => sequence.copies,
            _ => false,
        }
    }

    /// The heap memory that it may own while it is held.
    pub fn held_bytes(&self) -> usize {
        match self {
            Operation::Write { to, .. } => to.len,
            _ => 0,
        }
    }

    /// The failure of the first input that a skipped command should have written.
    pub fn failed_input(&self) -> Option<Error> {
        if matches!(self, Operation::Sequence(sequence) if !sequence.needs_results) {
            return None;
        }
        let mut cause: Option<Error> = None;
        self.accesses(&mut |(region, mode)| {
            if mode != Mode::Overwrite && cause.is_none() {
                cause = region.failure();
            }
        });
        cause
    }

    /// Notes whether its outputs will hold results, or be stale because of `failure`.
    pub fn settle_outputs(&self, failure: Option<&Error>) {
        self.accesses(&mut |(region, mode)| {
            if mode.writes() {
                region.set_failure(failure);
            }
        });
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Operation::Work(work) => work.fmt(f),
            Operation::Launched(kernel) => write!(f, "kernel {}", kernel.name()),
            Operation::Sequence(sequence) => f.write_str(sequence.name),
            Operation::Write { .. } => f.write_str("upload"),
            Operation::Read { .. } => f.write_str("download"),
            Operation::Host(step) => step.fmt(f),
            Operation::WriteSignal(..) => f.write_str("signal write"),
            Operation::WaitSignal(..) => f.write_str("signal wait"),
            Operation::Profiling(_) => f.write_str("profiling switch"),
            Operation::Timestamp(_) => f.write_str("timestamp"),
            Operation::Barrier => f.write_str("event wait"),
        }
    }
}

impl Command {
    /// A command that nobody watches.
    #[inline]
    pub fn new(seq: u64, operation: Operation, dependencies: Dependencies) -> Self {
        Self {
            seq,
            operation,
            dependencies,
            parts_issued: 0,
            wants_mark: false,
            spinner: None,
            span: None,
        }
    }

    /// Notes for the trace that it is no longer held. Returns its span the first time.
    pub fn note_release(&mut self) -> Option<&mut Span> {
        let span = self
            .span
            .as_deref_mut()
            .filter(|span| span.released.is_none())?;
        span.released = Some(Instant::now());
        Some(span)
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{} ({})", self.seq, self.operation)
    }
}
