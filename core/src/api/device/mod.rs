//! Finding, choosing and opening a device.

mod choice;
pub mod info;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use self::info::DeviceInfo;
use crate::api::queue::live::LiveQueue;
use crate::driver::context::Context;
use crate::memory::access::Mode;
use crate::memory::allocation::Region;
use crate::program::build::{self, SharedModules};
use crate::sched::timeline::Goal;
use crate::sched::wait::{self, Patience};
use crate::{
    Error, Graph, Module, Options, Pinned, Pod, Program, Queue, QueueOptions, Result, Signal,
    Signals, Skipped, Word,
};

/// An open device. It stays open until it, and everything made from it, has been dropped.
///
/// Once a fault has poisoned it, every call and wait returns `DeviceLost`.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    context: Arc<Context>,
    info: DeviceInfo,
    skipped: Vec<Skipped>,
    default_queue: Mutex<Option<Arc<LiveQueue>>>,
    /// The default queue writes this and its partners read it, so they order like buffers.
    default_turn: Region,
    queues_made: AtomicUsize,
    modules: SharedModules,
}

impl Device {
    fn new(context: Arc<Context>, skipped: Vec<Skipped>) -> Self {
        log::info!("opened {}", context.hardware);
        Self(Arc::new(Shared {
            info: DeviceInfo(context.hardware),
            skipped,
            default_queue: Mutex::new(None),
            default_turn: Region::token(&context),
            queues_made: AtomicUsize::new(0),
            modules: SharedModules::default(),
            context,
        }))
    }

    /// Opens the best device: a GPU if there is one, and the host if nothing else works.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn open_default() -> Result<Device> {
        Self::open(&Options::new())
    }

    /// Opens the best device that the options and the environment allow. One that fails to open is
    /// passed over for the next, even if it was named; [`skipped`](Self::skipped) says why.
    ///
    /// # Errors
    /// `Config` for a variable that cannot be used. `NoDevice`, with a list of what there is, if the
    /// name or index matches nothing or no allowed device opens.
    pub fn open(options: &Options) -> Result<Device> {
        choice::open(options)
    }

    /// Its names, limits and capabilities.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// What was tried before this device, and why it was passed over.
    pub fn skipped(&self) -> &[Skipped] {
        &self.0.skipped
    }

    /// How long a wait may see no progress, once `POLYQUEUE_TIMEOUT` is taken into account.
    pub fn timeout(&self) -> Option<Duration> {
        self.0.context.settings.timeout
    }

    /// Whether every enqueue waits, once `POLYQUEUE_FORCE_BLOCKING` is taken into account.
    pub fn forces_blocking(&self) -> bool {
        self.0.context.settings.force_blocking
    }

    /// A new in-order queue, tied to others only by the buffers and events that they share.
    ///
    /// # Errors
    /// Whatever made the driver refuse.
    pub fn queue(&self) -> Result<Queue> {
        self.queue_with(&QueueOptions::new())
    }

    /// A new in-order queue with a label, or one that takes turns with the default queue.
    ///
    /// # Errors
    /// Whatever made the driver refuse.
    pub fn queue_with(&self, options: &QueueOptions) -> Result<Queue> {
        let number = self.0.queues_made.fetch_add(1, Ordering::Relaxed);
        let label = options
            .label
            .clone()
            .unwrap_or_else(|| format!("q{number}"));
        let turn = (options.sync_with_default).then(|| (self.0.default_turn.clone(), Mode::Read));
        Ok(Queue::live(
            self,
            LiveQueue::open(self.context(), label, turn)?,
        ))
    }

    /// The device's one default queue. Like HIP's null stream, it takes turns with every queue made
    /// with [`sync_with_default`](QueueOptions::sync_with_default).
    ///
    /// # Errors
    /// Whatever made the driver refuse.
    pub fn default_queue(&self) -> Result<Queue> {
        self.context().check()?;
        let mut slot = self.0.default_queue.lock();
        let queue: Arc<LiveQueue> = match &*slot {
            Some(queue) => queue.clone(),
            None => {
                let turn = Some((self.0.default_turn.clone(), Mode::Update));
                LiveQueue::open(self.context(), "default".to_owned(), turn)?
            }
        };
        *slot = Some(queue.clone());
        Ok(Queue::live(self, queue))
    }

    /// Compiles a program and loads its kernels.
    ///
    /// # Errors
    /// `Build`, with the compiler's log and the source's own line numbers. `Unsupported` if the
    /// device can run no form of the program, or has no compiler. `Timeout` if the driver waits for
    /// work that makes no progress.
    pub fn build(&self, program: &Program) -> Result<Module> {
        build::build(self.context(), program)
    }

    /// As [`build`](Self::build), but the device remembers the module for as long as `program` or a
    /// clone of it lives. A library keeps its program in a static, and calls this on every use.
    ///
    /// # Errors
    /// As for [`build`](Self::build).
    pub fn build_shared(&self, program: &Program) -> Result<Module> {
        self.0.modules.get_or_build(self.context(), program)
    }

    /// A new signal.
    ///
    /// # Errors
    /// `OutOfMemory`.
    pub fn signal<W: Word>(&self, initial: W) -> Result<Signal<W>> {
        let signal: Signal<W> = self.signals(1)?.at(0);
        signal.store(initial);
        Ok(signal)
    }

    /// Adjacent zeroed signals, such as a work ring for a running kernel.
    ///
    /// # Errors
    /// `OutOfMemory`.
    pub fn signals<W: Word>(&self, len: usize) -> Result<Signals<W>> {
        Signals::new(self.context(), len)
    }

    /// Zeroed page-locked host memory.
    ///
    /// # Errors
    /// `OutOfMemory`, or `InvalidArgument` for a type aligned to more than 128 bytes.
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<Pinned<T>> {
        Pinned::new(self.context(), len)
    }

    /// Records work to [`run`](Queue::run) many times. `record` gets a queue that keeps launches,
    /// copies and fills instead of running them, so any function that takes a `&Queue` can be recorded.
    ///
    /// # Errors
    /// What `record` returns; on its queue, what cannot be recorded is `Unsupported`.
    pub fn graph(&self, record: impl FnOnce(&Queue) -> Result<()>) -> Result<Graph> {
        Graph::record(self, record)
    }

    /// Waits for everything enqueued so far on any queue, dropped ones too.
    ///
    /// # Errors
    /// As for [`Event::wait`](crate::Event::wait). A failed queue gives its failure until it has
    /// recovered; a dropped one gives it once, unless another call has.
    pub fn finish(&self) -> Result<()> {
        let context = self.context();
        context.check()?;
        let ends: Result<Vec<Goal>> = context.timelines().map(|queue| queue.record()).collect();
        let mut failure: Option<Error> = None;
        for end in ends? {
            let timeline = &end.point.timeline;
            wait::wait(
                &Goal::end_of(timeline, end.point.seq),
                Patience::UntilStalled,
            )?;
            if let (None, Some(Err(cause))) = (&failure, end.outcome()) {
                failure = (!timeline.lock_in_time()?.state.closed).then_some(cause);
            }
        }
        match failure.or_else(|| context.unreported_failure()) {
            Some(cause) => Err(cause.report()),
            None => Ok(()),
        }
    }

    #[inline]
    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.0.context
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({})", self.info())
    }
}
