//! Running a range of commands again, for a profiler whose counters need several passes.

pub mod capture;
mod passes;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::api::queue::live::LiveQueue;
use crate::{BoxError, Device, Result};

/// The commands that a queue has taken since [`begin_range`](crate::Queue::begin_range).
/// Dropping it ends the range with no replay.
#[must_use = "dropping a range ends it with no replay"]
pub struct ReplayRange {
    device: Device,
    /// None once `end` has taken over.
    queue: Option<Arc<LiveQueue>>,
}

/// What [`ReplayRange::end`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Replay {
    /// The launches in the range, those inside graphs too.
    pub dispatches: usize,
    /// The passes that ran; none if the range was declined.
    pub passes: Vec<Pass>,
    /// Why the range could not be replayed.
    pub declined: Option<Decline>,
}

/// One run of a range.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pass {
    /// The sum of the times of its launches and fills, which run one at a time.
    pub elapsed: Duration,
    /// The launches, in order.
    pub dispatches: Vec<Dispatch>,
    /// The driver gave no time for some of it, so the host's clock stood in. Such a time includes
    /// handing the work over and waiting for it.
    pub by_host_clock: bool,
}

/// One launch of a pass.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dispatch {
    /// The kernel's name.
    pub name: String,
    /// The device's time for it.
    pub elapsed: Duration,
}

/// Why a range cannot be replayed. If there are several reasons, the first met is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Decline {
    /// A copy in it writes device memory. Downloads and fills do not count.
    MemoryCopyInRange,
    /// It holds a host function.
    HostFunctionInRange,
    /// It writes or waits for a signal, or holds a launch that takes one.
    SignalInRange,
    /// It holds a native command.
    NativeCommandInRange,
    /// Another queue used memory that the range had used, before the range ended.
    UsedByAnotherQueue,
    /// There is no room for copies of the memory that it writes.
    SnapshotDoesNotFit,
}

impl ReplayRange {
    pub(crate) fn begin(device: &Device, queue: &Arc<LiveQueue>) -> Result<Self> {
        queue.range.open(&queue.timeline)?;
        let (device, queue) = (device.clone(), Some(queue.clone()));
        Ok(Self { device, queue })
    }

    /// Waits for the range, then runs it `passes` times from the memory it began with.
    ///
    /// `before_pass` is where a profiler switches counters; a declined range never calls it.
    /// Nothing else sees or changes the range's buffers meanwhile, and on every way out they hold
    /// what one plain run left.
    ///
    /// # Errors
    /// Those of [`Event::wait`](crate::Event::wait).
    /// The cause of a failure in the range, even if the queue has recovered since.
    /// `HostFunction` if `before_pass` fails, which fails no queue.
    #[track_caller]
    pub fn end(
        mut self,
        passes: usize,
        before_pass: impl FnMut(usize) -> Result<(), BoxError>,
    ) -> Result<Replay> {
        self.device.context().check()?;
        let queue: Arc<LiveQueue> = self.queue.take().expect("present until the end");
        passes::replay(&self.device, &queue, passes, before_pass)
    }
}

impl Drop for ReplayRange {
    fn drop(&mut self) {
        if let Some(queue) = &self.queue {
            queue.range.close(drop);
        }
    }
}

impl fmt::Debug for ReplayRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ReplayRange(on {})", self.device.info())
    }
}

impl fmt::Display for Decline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::MemoryCopyInRange => "a copy in the range writes device memory",
            Self::HostFunctionInRange => "the range holds a host function",
            Self::SignalInRange => "the range uses a signal",
            Self::NativeCommandInRange => "the range holds a native command",
            Self::UsedByAnotherQueue => "another queue used the range's buffers",
            Self::SnapshotDoesNotFit => "there is no room for a snapshot of the range's buffers",
        })
    }
}
