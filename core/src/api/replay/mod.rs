//! Running a range of commands again, for a profiler whose counters need several passes.

mod passes;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use crate::api::{Device, LiveQueue};
use crate::command::{Capture, Decline};
use crate::error::{BoxError, Error, Result};
use crate::sys::process;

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

impl ReplayRange {
    pub(crate) fn begin(device: &Device, queue: &Arc<LiveQueue>) -> Result<Self> {
        let mut range = queue.range.lock();
        if range.is_some() {
            let message = "has a range open already; end or drop that first";
            return Err(Error::invalid(format!("{} {message}", queue.timeline)));
        }
        *range = Some(Capture::new(&queue.timeline));
        queue.has_range.store(true, Ordering::SeqCst);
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
        if let Some(queue) = self.queue.as_ref().filter(|_| !process::is_forked()) {
            let mut range = queue.range.lock();
            *range = None;
            queue.has_range.store(false, Ordering::SeqCst);
        }
    }
}

impl fmt::Debug for ReplayRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ReplayRange(on {})", self.device.info())
    }
}
