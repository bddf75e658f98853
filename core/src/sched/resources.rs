//! What the driver's work needs kept alive, and what is known of that work.
//!
//! Device memory is not here: the allocator knows each block's last uses.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::checks::Checks;
use super::outputs::Outputs;
use crate::command::{HostStep, Operation, Origin, Work};
use crate::config::limits;
use crate::driver::Spinner;
use crate::memory::{Allocator, Dependency, Staging};
use crate::program::Kernel;
use crate::program::kernel::ShortUpTo;
use crate::sync::Fence;
use crate::trace::{Span, Track};

/// The resources of all of a queue's submissions, oldest first, so that a new one allocates nothing.
pub struct ResourceSet {
    pub records: VecDeque<Record>,
    pub waits: VecDeque<DeviceWait>,
    pub trials: VecDeque<Trial>,
    /// What is known of library calls, by their `Origin::id`.
    pub library_calls: BTreeMap<usize, ShortUpTo>,
    /// The kernels whose modules carry small writes, each with the operations up to its write.
    pub hosts: VecDeque<(u64, Kernel)>,
    pub staging: Staging,
    pub outputs: Outputs,
    /// From the first checked launch until the queue recovers.
    pub checks: Option<Box<Checks>>,
}

/// A command in flight.
pub struct Record {
    pub seq: u64,
    pub kept: Kept,
    /// Whether the driver got any of it.
    pub is_issued: bool,
    pub spinner: Option<Spinner>,
    pub span: Option<Box<Span>>,
}

pub enum Kept {
    /// The driver has copied the arguments. All that lies before one fence ends together, so this
    /// also stands for launches of the same kernel that follow at once.
    Kernel(Kernel),
    /// A native command that only enqueues. The driver needs nothing more of it either.
    LibraryCall(Origin),
    /// Boxed, so that the record of a launch is small.
    Operation(Box<Operation>),
}

/// Another queue's fence, which the driver waits for ahead of command `seq`.
pub struct DeviceWait {
    pub seq: u64,
    pub dependency: Dependency,
    pub _fence: Fence,
}

/// A launch or a library call that is not known to be short, and so is timed.
pub struct Trial {
    pub short_up_to: ShortUpTo,
    pub size: usize,
    pub began: Instant,
    /// The operations before it.
    pub issued: u64,
}

impl ResourceSet {
    pub fn new(allocator: &Arc<Allocator>) -> Self {
        Self {
            records: VecDeque::new(),
            waits: VecDeque::new(),
            trials: VecDeque::new(),
            library_calls: BTreeMap::new(),
            hosts: VecDeque::new(),
            staging: Staging::new(allocator),
            outputs: Outputs::default(),
            checks: None,
        }
    }

    /// What is known of the length of a command's kernels, or of its library call.
    pub fn lengths(&self, kept: &Kept) -> Vec<ShortUpTo> {
        if let Kept::LibraryCall(origin) = kept {
            return Vec::from_iter(self.library_calls.get(&origin.id()).cloned());
        }
        Vec::from_iter(
            kept.kernels()
                .into_iter()
                .map(|own| own.short_up_to().clone()),
        )
    }

    /// The kernel of one of the last few commands.
    pub fn recent_kernel(&self) -> Option<&Kernel> {
        let mut recent = self.records.iter().rev().take(8);
        recent.find_map(|record| match &record.kept {
            Kept::Kernel(kernel) => Some(kernel),
            _ => None,
        })
    }

    /// Lets go of what the first `issued` operations and the commands up to `seq` used.
    #[inline]
    pub fn retire(&mut self, issued: u64, seq: u64, track: Option<&Track>) {
        self.staging.retire(issued);
        self.outputs.retire(seq);
        while self.waits.pop_front_if(|wait| wait.seq <= seq).is_some() {}
        while self.hosts.pop_front_if(|host| host.0 <= issued).is_some() {}
        while let Some(trial) = self.trials.pop_front_if(|trial| trial.issued < issued) {
            // This includes its time in the queue, and the time until someone looked.
            if trial.began.elapsed() < limits::SHORT_LAUNCH {
                trial.short_up_to.fetch_max(trial.size, Relaxed);
            }
        }
        while let Some(record) = self.records.front().filter(|record| record.seq <= seq) {
            if let (Some(track), Some(span)) = (track, &record.span) {
                track.write(record.seq, &record.kept, span);
            }
            self.records.pop_front();
        }
    }
}

impl Kept {
    pub fn kernels(&self) -> Vec<&Kernel> {
        match self {
            Self::Kernel(kernel) => vec![kernel],
            Self::LibraryCall(_) => Vec::new(),
            Self::Operation(other) => other.works().iter().filter_map(Work::kernel).collect(),
        }
    }
}

impl fmt::Display for Kept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kernel(kernel) => write!(f, "kernel {}", kernel.name()),
            Self::LibraryCall(origin) => write!(f, "{}, {origin}", HostStep::NATIVE),
            Self::Operation(operation) => operation.fmt(f),
        }
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{} ({})", self.seq, self.kept)
    }
}
