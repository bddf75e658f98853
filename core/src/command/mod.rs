//! What a queue is asked to do, and the resources that it uses.

mod capture;
mod host_step;
mod launch;
mod operation;
mod polled;
mod work;

pub use capture::{Capture, Decline};
pub use host_step::{Code, HostStep, Origin, Phase, Runner};
pub use launch::{Launch, SpareLists, StoredLaunch};
pub use operation::{Operation, TimestampSlot};
pub use polled::{Detour, Places, Polled};
pub use work::{Rows, Sequence, Work};

use std::fmt;

use smallvec::SmallVec;

use crate::error::Error;
use crate::memory::{Access, Mode};

/// The one value that every call on a queue becomes. A launch borrows its caller's arguments, and is
/// copied only if it must be kept.
pub enum Command<'a> {
    Borrowed(&'a Launch<'a>),
    Owned(Operation),
}

impl From<Operation> for Command<'_> {
    fn from(operation: Operation) -> Self {
        Self::Owned(operation)
    }
}

impl Command<'_> {
    /// Leaves one that does nothing in its place. A launch takes its memory from `spare`.
    pub fn take(&mut self, spare: &mut SpareLists) -> Operation {
        match self {
            Self::Borrowed(launch) => Operation::Work(Work::Launch(launch.store(spare))),
            Self::Owned(operation) => std::mem::replace(operation, Operation::Barrier),
        }
    }

    #[inline]
    pub fn operation(&self) -> Option<&Operation> {
        match self {
            Self::Borrowed(_) => None,
            Self::Owned(operation) => Some(operation),
        }
    }

    #[inline]
    pub fn host_step(&self) -> Option<&HostStep> {
        match self {
            Self::Owned(Operation::Host(step)) => Some(step),
            _ => None,
        }
    }

    /// Whether it runs the user's code once all before it has ended.
    #[inline]
    pub fn needs_drained_queue(&self) -> bool {
        self.host_step().is_some_and(|step| !step.only_enqueues)
    }

    /// Whether it may use the memory of another device than its queue's.
    #[inline]
    pub fn may_cross_devices(&self) -> bool {
        match self.operation() {
            Some(Operation::Host(step)) => !step.is_native,
            Some(Operation::Work(work)) => matches!(work, Work::Copy { .. } | Work::Copy2d { .. }),
            _ => false,
        }
    }

    /// Whether it is a launch that may spin until the host releases it.
    #[inline]
    pub fn may_spin(&self) -> bool {
        match self {
            Self::Borrowed(launch) => launch.takes_signal,
            Self::Owned(operation) => operation.may_spin(),
        }
    }

    #[inline(always)]
    pub fn each_access<'a>(&'a self, visit: impl FnMut(Access<'a>)) {
        match self {
            Self::Borrowed(launch) => launch.accesses.iter().copied().for_each(visit),
            Self::Owned(operation) => operation.each_access(visit),
        }
    }

    #[inline(always)]
    pub fn accesses(&self) -> SmallVec<[Access<'_>; 8]> {
        let mut all = SmallVec::new();
        self.each_access(|access| all.push(access));
        all
    }

    /// The failure of the first input that a skipped command should have written.
    #[cold]
    pub fn failed_input(&self) -> Option<Error> {
        if matches!(self, Self::Owned(Operation::Sequence(sequence)) if !sequence.needs_results) {
            return None;
        }
        let accesses = self.accesses();
        let mut inputs = accesses.iter().filter(|(_, mode)| *mode != Mode::Overwrite);
        inputs.find_map(|(region, _)| region.failure())
    }

    /// Notes whether its outputs will hold results, or be stale because of `failure`.
    #[cold]
    pub fn settle_outputs(&self, failure: Option<&Error>) {
        if self.host_step().is_some_and(HostStep::changes_nothing) {
            return;
        }
        for (region, _) in self.accesses().iter().filter(|(_, mode)| mode.writes()) {
            region.set_failure(failure);
        }
    }
}

impl fmt::Display for Command<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Borrowed(launch) => write!(f, "kernel {}", launch.kernel.name()),
            Self::Owned(operation) => operation.fmt(f),
        }
    }
}
