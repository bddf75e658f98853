//! The queue: what a user can enqueue. Each call checks its arguments and makes one command.

mod between_devices;
mod compute;
mod copies;
#[cfg(feature = "dlpack")]
mod dlpack;
mod interop;
mod order;
mod overlap;
mod polled;
mod relay;
mod transfers;
mod visits;

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::api::{Device, Recorder};
use crate::command::Operation;
use crate::driver::Context;
use crate::error::{Error, Result};
use crate::memory::Allocator;
use crate::sched::{Scheduler, Ties, Turn};
use crate::sync::Completion;

/// How to make a queue.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct QueueOptions {
    pub(crate) label: Option<String>,
    pub(crate) sync_with_default: bool,
}

impl QueueOptions {
    /// A numbered queue that ignores the default queue.
    pub fn new() -> Self {
        Self::default()
    }

    /// The name in errors and traces.
    pub fn label(mut self, label: &str) -> Self {
        self.label = Some(label.to_owned());
        self
    }

    /// Whether its commands and those of [`Device::default_queue`] run in the order they were enqueued.
    pub fn sync_with_default(mut self, on: bool) -> Self {
        self.sync_with_default = on;
        self
    }
}

/// An in-order queue of commands. A clone is another handle to the same queue, and any thread may
/// use it. Dropping the last handle never waits, and the queue's work still runs.
///
/// # Errors
/// Besides the errors that it names, every method that enqueues can return:
/// - the queue's first failure, until [`recover`](Self::recover), or `DeviceLost`;
/// - the driver's refusal of the command, which fails nothing else;
/// - `Timeout` if the queue is full and makes no progress, in which case nothing was enqueued;
/// - `InvalidArgument` for a buffer, kernel or graph of another device;
/// - `Unsupported` on the queue of [`Device::graph`], for what cannot be recorded;
/// - under forced blocking, whatever a wait for the command would.
#[derive(Clone)]
pub struct Queue {
    device: Device,
    target: Target,
}

#[derive(Clone)]
enum Target {
    Live(Arc<LiveQueue>),
    Graph(Arc<Recorder>),
}

/// A queue that runs its commands, for as long as the user holds it.
pub(crate) struct LiveQueue(pub Arc<Scheduler>);

impl LiveQueue {
    pub fn open(allocator: &Arc<Allocator>, label: String, turn: Turn) -> Result<Arc<Self>> {
        Scheduler::open(allocator, label, turn).map(|queue| Arc::new(Self(queue)))
    }

    /// Enqueues, and under forced blocking also waits.
    pub fn submit(&self, operation: Operation, ties: Ties<'_>) -> Result<Option<Completion>> {
        let completion = self.enqueue_owned(operation, ties)?;
        self.force(completion.as_ref()).map(|()| completion)
    }

    /// The same, with the command's completion.
    pub fn observe(&self, operation: Operation) -> Result<Completion> {
        Ok(self.submit(operation, Ties::OBSERVED)?.expect("asked for"))
    }

    /// The completion of everything enqueued so far, here and on the queues that this takes turns with.
    pub fn record(&self) -> Result<Completion> {
        self.take_turn()?;
        let last: Completion = self.0.record()?;
        match last.outcome() {
            Some(Err(cause)) => Err(cause.report()),
            _ => Ok(last),
        }
    }
}

impl Deref for LiveQueue {
    type Target = Arc<Scheduler>;
    #[inline]
    fn deref(&self) -> &Arc<Scheduler> {
        &self.0
    }
}

impl Drop for LiveQueue {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::Relaxed);
        self.nudge();
    }
}

impl Queue {
    pub(crate) fn live(device: &Device, queue: Arc<LiveQueue>) -> Self {
        let (device, target) = (device.clone(), Target::Live(queue));
        Self { device, target }
    }

    pub(crate) fn recording(device: &Device, recorder: Arc<Recorder>) -> Self {
        let (device, target) = (device.clone(), Target::Graph(recorder));
        Self { device, target }
    }

    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its name in errors and traces.
    pub fn label(&self) -> &str {
        match &self.target {
            Target::Live(queue) => &queue.timeline.label,
            Target::Graph(_) => "graph",
        }
    }

    #[inline]
    fn context(&self) -> &Arc<Context> {
        self.device.context()
    }

    fn submit(&self, operation: Operation) -> Result<()> {
        match &self.target {
            Target::Live(queue) => queue.submit(operation, Ties::default()).map(drop),
            Target::Graph(recorder) => {
                operation.check_writable()?;
                recorder.keep(operation)
            }
        }
    }

    /// For a call with nothing to do, which still reports a queue that has failed.
    fn submit_nothing(&self) -> Result<()> {
        match &self.target {
            Target::Live(queue) => queue.lock_in_time()?.check(),
            Target::Graph(_) => Ok(()),
        }
    }

    /// The queue behind a call that a graph cannot record.
    #[inline]
    fn running(&self, call: &str) -> Result<&Arc<LiveQueue>> {
        match &self.target {
            Target::Live(queue) => Ok(queue),
            Target::Graph(_) => Err(Recorder::refusal(call)),
        }
    }

    #[inline]
    fn owns(&self, context: &Arc<Context>) -> bool {
        Arc::ptr_eq(self.context(), context)
    }

    #[inline]
    fn check_owns(&self, context: &Arc<Context>, what: &str) -> Result<()> {
        match self.owns(context) {
            true => Ok(()),
            false => Err(self.not_owned(context, what)),
        }
    }

    #[cold]
    fn not_owned(&self, context: &Context, what: &str) -> Error {
        let (theirs, ours) = (context.hardware, self.context().hardware);
        self.invalid(format!(
            "{what} belongs to another `Device`: one opened on {theirs}, where this is on {ours}"
        ))
    }

    fn invalid(&self, message: impl fmt::Display) -> Error {
        Error::invalid(format!("queue {:?}: {message}", self.label()))
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Queue({:?} on {})", self.label(), self.device.info())
    }
}
