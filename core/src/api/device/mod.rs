//! Finding, choosing and opening a device.

mod adopt;
mod choice;
pub mod info;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytemuck::Pod;
use polyqueue_backends::{Device as _, ForeignContext};

use self::info::{DeviceInfo, Skipped};
use crate::api::{Graph, LiveQueue, Pinned, Queue, QueueOptions, SharedModules, Signal, Signals};
use crate::config::{Options, Settings};
use crate::driver::{Context, Hardware};
use crate::error::{Error, Result};
use crate::memory::{Allocator, MemoryUsage, Mode, Region, Word};
use crate::program::{Module, Program};
use crate::sched::{Scheduler, Turn, room, wait};
use crate::sync::Completion;
use crate::sys::{Mutex, exit, rank};

/// An open device. It stays open until it, and everything made from it, has been dropped.
///
/// Once a fault has poisoned it, every call and wait returns `DeviceLost`.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    context: Arc<Context>,
    allocator: Arc<Allocator>,
    info: DeviceInfo,
    skipped: Vec<Skipped>,
    default_queue: Mutex<Option<Arc<LiveQueue>>, { rank::HANDLE }>,
    /// The default queue writes this and its partners read it, so they order like buffers.
    default_turn: Region,
    queues_made: AtomicUsize,
    modules: SharedModules,
}

impl Device {
    fn new(
        hardware: &'static Hardware,
        settings: Settings,
        foreign: Option<ForeignContext>,
        skipped: &mut Vec<Skipped>,
    ) -> Result<Self> {
        let wake_queues =
            |lost: &Arc<Context>| Scheduler::all_of(lost).iter().for_each(Scheduler::nudge);
        let context = Context::open(hardware, settings, foreign, wake_queues)?;
        exit::set_handler(crate::sched::exit::wind_down);
        log::info!("opened {hardware}");
        let allocator = Allocator::new(context.clone());
        Ok(Self(Arc::new(Shared {
            info: DeviceInfo(context.hardware),
            skipped: std::mem::take(skipped),
            default_queue: Mutex::new(None),
            default_turn: Region::token(&allocator),
            queues_made: AtomicUsize::new(0),
            modules: SharedModules::default(),
            context,
            allocator,
        })))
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
        let (label, turn) = self.label_and_turn(options);
        let queue = LiveQueue::open(self.allocator(), label, turn)?;
        Ok(Queue::live(self, queue))
    }

    fn label_and_turn(&self, options: &QueueOptions) -> (String, Turn) {
        let number = self.0.queues_made.fetch_add(1, Ordering::Relaxed);
        let label: String = (options.label.clone()).unwrap_or_else(|| format!("q{number}"));
        let turn = (options.sync_with_default).then(|| (self.0.default_turn.clone(), Mode::Read));
        (label, turn)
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
                LiveQueue::open(self.allocator(), "default".to_owned(), turn)?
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
        super::module::build(self.context(), program)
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
        Signals::new(self.allocator(), len)
    }

    /// Zeroed page-locked host memory.
    ///
    /// # Errors
    /// `OutOfMemory`, or `InvalidArgument` for a type aligned to more than 128 bytes.
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<Pinned<T>> {
        Pinned::new(self.allocator(), len)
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
        let queues = Scheduler::all_of(context);
        let ends: Result<Vec<Completion>> = queues.iter().map(Scheduler::record).collect();
        let mut failure: Option<Error> = None;
        for (queue, end) in queues.iter().zip(ends?) {
            wait::until_stalled(&[end.point.clone().into()])?;
            if failure.is_none() && !queue.is_closed.load(Ordering::Relaxed) {
                failure = end.failure().cloned();
            }
        }
        let failure: Option<Error> = failure.or_else(|| context.unreported_failure());
        failure.map_or(Ok(()), |cause| Err(cause.report()))
    }

    /// What this device's buffers take now, and have taken at most.
    pub fn memory_usage(&self) -> MemoryUsage {
        // A query might not return while the driver frees memory or loads code.
        let can_ask = !self.context().hardware.deletions.is_blocked();
        let free = can_ask.then(|| self.context().call(|device| device.free_memory()).ok()?);
        MemoryUsage {
            free: free.flatten(),
            ..self.allocator().usage()
        }
    }

    /// Gives the driver back what no buffer uses, once the work on it has ended. While a kernel spins
    /// on a signal, memory goes back only after that has ended. The owners of dropped imports go too.
    ///
    /// # Errors
    /// As for [`Event::wait`](crate::Event::wait), except that a failed queue is no error here.
    pub fn trim(&self) -> Result<()> {
        room::trim(self.allocator())
    }

    pub(crate) fn allocator(&self) -> &Arc<Allocator> {
        &self.0.allocator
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
