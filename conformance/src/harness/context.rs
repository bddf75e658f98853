//! What a case is given: the device under test, and the means to use it.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use polyqueue::{Backend, Device, Kernel, Module, Options, Program, Queue, QueueOptions};
use serde::{Deserialize, Serialize};

use super::check::IMPATIENCE;
use super::gate::Gate;
use super::kernels::Kernels;
use super::{Outcome, Stop, lock};
use crate::report::DeviceReport;

/// What all cases of one run share. It travels to each child process as JSON.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Settings {
    /// The backend of the device under test.
    pub backend: String,
    /// Its index there.
    pub index: usize,
    /// Whether `POLYQUEUE_FORCE_BLOCKING` is on.
    pub blocking: bool,
    /// How long a wait may see no progress.
    pub timeout: Option<Duration>,
    /// How long one case may take.
    pub deadline: Duration,
}

impl Settings {
    /// Options that open the device under test.
    fn options(&self) -> Outcome<Options> {
        Ok(Options::new()
            .backends(&[self.backend.parse()?])
            .device_index(self.index)
            .timeout(self.timeout)
            .force_blocking(self.blocking))
    }
}

/// The device under test. It is opened on first use, and outlives the case.
pub struct Context {
    pub(super) settings: Settings,
    pub(super) case: Mutex<String>,
    pub(super) subprocesses: AtomicUsize,
    seed: AtomicU64,
    device: Mutex<Option<Device>>,
    kernels: Mutex<Option<Kernels>>,
    modules: Mutex<HashMap<String, Module>>,
    queues: Mutex<Vec<Queue>>,
}

fn get_or_make<T: Clone>(slot: &Mutex<Option<T>>, make: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    let mut slot = lock(slot);
    match &*slot {
        Some(value) => Ok(value.clone()),
        None => Ok(slot.insert(make()?).clone()),
    }
}

impl Context {
    /// The device under test.
    pub fn device(&self) -> Outcome<Device> {
        get_or_make(&self.device, || {
            let device = Device::open(&self.settings.options()?)?;
            match device.skipped().last() {
                Some(skipped) if device.info().index() != self.settings.index => {
                    Err(Stop::Fail(format!("the device did not open: {skipped}")))
                }
                _ => Ok(device),
            }
        })
    }

    /// A new queue, which is asked what it waits for if the case hangs. That keeps it alive until
    /// the case ends, so a case about dropping a queue makes it on `device`.
    pub fn queue(&self) -> Outcome<Queue> {
        self.queue_with(&QueueOptions::new())
    }

    /// A `queue` for each label.
    pub fn queues<const N: usize>(&self, labels: [&str; N]) -> Outcome<[Queue; N]> {
        let queues = labels.map(|label| self.queue_with(&QueueOptions::new().label(label)));
        let queues = queues.into_iter().collect::<Outcome<Vec<_>>>()?;
        Ok(std::array::from_fn(|i| queues[i].clone()))
    }

    /// A `queue` with options.
    pub fn queue_with(&self, options: &QueueOptions) -> Outcome<Queue> {
        let queue = self.device()?.queue_with(options)?;
        lock(&self.queues).push(queue.clone());
        Ok(queue)
    }

    /// The common kernels.
    pub fn kernels(&self) -> Outcome<Kernels> {
        get_or_make(&self.kernels, || Ok(Kernels::build(&self.device()?)?))
    }

    /// Builds a program, and skips the case if the device or its compiler is not up to that.
    #[track_caller]
    pub fn build(&self, program: &Program) -> Outcome<Module> {
        self.supported(self.device()?.build(program))
    }

    /// One kernel of a `build`.
    #[track_caller]
    pub fn kernel(&self, program: &Program, name: &str) -> Outcome<Kernel> {
        self.supported(self.build(program)?.kernel(name))
    }

    /// A `build` that later cases share: `program` is called once for each `key`.
    #[track_caller]
    pub fn module(&self, key: &str, program: impl FnOnce() -> Program) -> Outcome<Module> {
        if let Some(module) = lock(&self.modules).get(key) {
            return Ok(module.clone());
        }
        let module = self.build(&program())?;
        lock(&self.modules).insert(key.to_owned(), module.clone());
        Ok(module)
    }

    /// Whether every enqueue waits for its command.
    pub fn blocking(&self) -> bool {
        self.settings.blocking
    }

    /// Whether the driver is one of the project's simulations.
    pub fn is_simulated(&self) -> Outcome<bool> {
        Ok(DeviceReport::new(self.device()?.info()).simulated)
    }

    /// Holds `queue` back until the gate is opened.
    #[track_caller]
    pub fn gate(&self, queue: &Queue) -> Outcome<Gate> {
        match self.blocking() {
            true => Gate::behind_signal(queue),
            false => Gate::host_function(queue),
        }
    }

    /// The seed for whatever a case draws at random.
    pub fn seed(&self) -> u64 {
        self.seed.load(Ordering::Relaxed)
    }

    /// The same device opened anew. It shares no queue, memory or failure with this one.
    pub fn reopen(&self) -> Outcome<Context> {
        self.reopen_with(|options| options)
    }

    /// A `reopen` with `adjust` applied to the run's options.
    pub fn reopen_with(&self, adjust: impl FnOnce(Options) -> Options) -> Outcome<Context> {
        let options = adjust(self.settings.options()?);
        Ok(self.around(self.device()?.info().open(&options)?))
    }

    /// A `reopen` whose waits give up after `IMPATIENCE`. On a loaded machine any of them may, so
    /// wait with `wait_timeout(PATIENCE)` for what must succeed.
    pub fn impatient(&self) -> Outcome<Context> {
        self.reopen_with(|options| options.timeout(Some(IMPATIENCE)))
    }

    /// A `reopen` on this device's own context, as if that were another library's. The host has none.
    pub fn adopted(&self, adjust: impl FnOnce(Options) -> Options) -> Outcome<Context> {
        let (device, options) = (self.device()?, adjust(self.settings.options()?));
        Ok(self.around(match device.info().backend() {
            Backend::Host => device.info().open(&options)?,
            // SAFETY: the context is valid for as long as its device is open.
            _ => unsafe { Device::adopt(device.native_context(), device, &options) }?,
        }))
    }

    /// The host backend, opened anew: a device of another backend, or one whose kernels are closures.
    pub fn host(&self) -> Outcome<Context> {
        self.host_with(|options| options)
    }

    /// A `host` with `adjust` applied to the run's options.
    pub fn host_with(&self, adjust: impl FnOnce(Options) -> Options) -> Outcome<Context> {
        let options = self.settings.options()?.backends(&[Backend::Host]);
        let host = Device::open(&options.clone().device_index(0))?;
        Ok(self.around(host.info().open(&adjust(options))?))
    }

    fn around(&self, device: Device) -> Context {
        let context = Self::new(self.settings.clone());
        context.begin(&lock(&self.case), self.seed());
        *lock(&context.device) = Some(device);
        context
    }

    pub(crate) fn new(settings: Settings) -> Self {
        Self {
            settings,
            case: Mutex::default(),
            subprocesses: AtomicUsize::default(),
            seed: AtomicU64::default(),
            device: Mutex::default(),
            kernels: Mutex::default(),
            modules: Mutex::default(),
            queues: Mutex::default(),
        }
    }

    pub(crate) fn begin(&self, case: &str, seed: u64) {
        *lock(&self.case) = case.to_owned();
        self.seed.store(seed, Ordering::Relaxed);
        self.subprocesses.store(0, Ordering::Relaxed);
    }

    /// Lets the case's work end. An error means that the device is not fit for another case.
    pub(crate) fn end(&self) -> polyqueue::Result<()> {
        let queues = std::mem::take(&mut *lock(&self.queues));
        queues.iter().try_for_each(Queue::recover)?;
        drop(queues);
        let device = lock(&self.device).clone();
        device.map_or(Ok(()), |device| device.finish())
    }

    /// What each of the case's queues is waiting for.
    pub(crate) fn wait_chains(&self) -> Vec<String> {
        let queues = lock(&self.queues).clone();
        let poll = |queue: &Queue| queue.record()?.wait_timeout(Duration::ZERO);
        let stuck = queues.iter().filter_map(|queue| poll(queue).err());
        stuck.map(|error| error.to_string()).collect()
    }
}
