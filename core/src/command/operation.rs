//! A command that owns all that it names.

use std::fmt;
use std::sync::{Arc, OnceLock};

use polyqueue_backends::SMALL_WRITE;
use smallvec::SmallVec;

use super::host_step::HostStep;
use super::work::{Sequence, Work};
use crate::error::{Error, Result};
use crate::memory::{Access, HostBytes, Mode, Region, SignalWords};
use crate::sync::Fence;

/// Where a timestamp's fence is left.
pub type TimestampSlot = Arc<OnceLock<Fence>>;

pub enum Operation {
    Work(Work),
    Sequence(Arc<Sequence>),
    /// A copy from ordinary memory, through staging.
    Write(Arc<HostBytes>, Region),
    /// The same with its bytes in the command, as many as the region has.
    SmallWrite([u8; SMALL_WRITE], Region),
    /// A copy to ordinary memory, through staging.
    Read(Region, Arc<HostBytes>),
    Host(Box<HostStep>),
    WriteSignal(SignalWords, u64),
    WaitSignal(SignalWords, u64),
    Profiling(bool),
    Timestamp(TimestampSlot),
    /// Does nothing but carry dependencies.
    Barrier,
    /// Stands for what another library has put in an adopted queue.
    Foreign,
}

impl Operation {
    /// Gives `visit` each access, which is quicker than a list of them.
    #[inline(always)]
    pub fn each_access<'a>(&'a self, mut visit: impl FnMut(Access<'a>)) {
        let listed: &[(Region, Mode)] = match self {
            Operation::Work(work) => return work.each_access(visit),
            Operation::Write(_, to) | Operation::SmallWrite(_, to) => {
                return visit((to, Mode::Overwrite));
            }
            Operation::Read(from, _) => return visit((from, Mode::Read)),
            Operation::Sequence(sequence) => &sequence.accesses,
            Operation::Host(step) => &step.accesses,
            _ => &[],
        };
        (listed.iter()).for_each(|(region, mode)| visit((region, *mode)));
    }

    /// Those of its accesses that are to memory, and not to a token.
    pub fn memory(&self) -> impl Iterator<Item = Access<'_>> {
        let mut all: SmallVec<[Access<'_>; 8]> = SmallVec::new();
        self.each_access(|access| all.push(access));
        all.into_iter().filter(|(region, _)| !region.is_token())
    }

    /// Refuses a write to read-only memory.
    pub fn check_writable(&self) -> Result<()> {
        let mut is_forbidden: bool = false;
        self.each_access(|(region, mode)| is_forbidden |= mode.writes() && region.is_read_only());
        match is_forbidden {
            true => Err(Error::invalid(format!(
                "{self}: it would write a read-only buffer"
            ))),
            false => Ok(()),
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
            | Operation::Write(..)
            | Operation::SmallWrite(..) => true,
            Operation::Sequence(sequence) => sequence.copies,
            _ => false,
        }
    }

    /// The heap memory that it may own while it is held.
    pub fn held_bytes(&self) -> usize {
        match self {
            Operation::Write(_, to) => to.len,
            _ => 0,
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Operation::Work(work) => work.fmt(f),
            Operation::Sequence(sequence) => f.write_str(sequence.name),
            Operation::Write(..) | Operation::SmallWrite(..) => f.write_str("upload"),
            Operation::Read(..) => f.write_str("download"),
            Operation::Host(step) => step.fmt(f),
            Operation::WriteSignal(..) => f.write_str("signal write"),
            Operation::WaitSignal(..) => f.write_str("signal wait"),
            Operation::Profiling(_) => f.write_str("profiling switch"),
            Operation::Timestamp(_) => f.write_str("timestamp"),
            Operation::Foreign => f.write_str("another library's work"),
            Operation::Barrier => f.write_str("event wait"),
        }
    }
}
