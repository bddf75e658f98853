//! What every `Device` opened on one physical device shares: its queues, and when it is idle.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use polyqueue_backends::{self as backends, Adapter, Properties};

use super::context::Context;
use crate::sched::timeline::Timeline;
use crate::sys::backoff::Pace;
use crate::sys::process;
use crate::sys::workers::{self, Errand};
use crate::{Backend, Error, Result};

pub struct Hardware {
    pub backend: Backend,
    pub index: usize,
    pub adapter: &'static Adapter,
    contexts: Mutex<Vec<Weak<Context>>>,
    timelines: Mutex<BTreeMap<u64, Weak<Timeline>>>,
    queues_made: AtomicUsize,
    busy_queues: AtomicUsize,
    spinners: AtomicUsize,
    loads: AtomicUsize,
    chores: Mutex<Chores>,
    /// So that a queue that drains need not take the lock that all queues share.
    has_chores: AtomicBool,
    /// Held during each release, which may wait for every kernel on the device.
    releasing: Mutex<()>,
}

/// Releases that wait for the device to be idle.
#[derive(Default)]
struct Chores {
    list: VecDeque<Box<dyn FnOnce() + Send>>,
    scheduled: bool,
}

/// One backend's devices, and why it has no more.
pub struct Found {
    pub hardware: Vec<Hardware>,
    pub problems: Vec<Error>,
}

static FOUND: [OnceLock<Found>; Backend::ALL.len()] = [const { OnceLock::new() }; _];

/// Loads the backend's driver on the first call.
pub fn find(backend: Backend) -> Result<&'static Found> {
    process::watch_for_fork();
    process::check()?;
    let slot: &'static OnceLock<Found> = &FOUND[backend as usize];
    if let Some(found) = slot.get() {
        return Ok(found);
    }
    let discovery = Errand::start(move || process::call(|| Ok(backends::discover(backend.api()))));
    let discovery = discovery.finish()?;
    process::watch_for_exit();
    Ok(slot.get_or_init(|| Found {
        hardware: (discovery.adapters.iter().enumerate())
            .map(|(index, adapter)| Hardware::new(backend, index, adapter))
            .collect(),
        problems: (discovery.problems.iter().cloned())
            .map(Error::from_backend)
            .collect(),
    }))
}

/// Waits, until `deadline` at most, for queues' driver calls and the work that drivers hold. Some
/// crash if exit overtakes it. Returns whether none is left.
pub fn drain_all(deadline: Instant) -> bool {
    let found = FOUND.iter().filter_map(OnceLock::get);
    let mut all = found.flat_map(|found| &found.hardware);
    for timeline in all.clone().flat_map(Hardware::timelines) {
        timeline.outwait_holder(deadline);
    }
    // A kernel that spins on a signal would use up the whole deadline.
    for hardware in all.clone().filter(|hardware| !hardware.has_spinner()) {
        for timeline in hardware.timelines() {
            while timeline.is_busy() && Instant::now() < deadline {
                timeline.poll(0, Pace::Block(Duration::from_micros(200)));
            }
        }
    }
    all.all(Hardware::is_idle)
}

impl Hardware {
    fn new(backend: Backend, index: usize, adapter: &'static Adapter) -> Self {
        Self {
            backend,
            index,
            adapter,
            contexts: Mutex::default(),
            timelines: Mutex::default(),
            queues_made: AtomicUsize::new(0),
            busy_queues: AtomicUsize::new(0),
            spinners: AtomicUsize::new(0),
            loads: AtomicUsize::new(0),
            chores: Mutex::default(),
            has_chores: AtomicBool::new(false),
            releasing: Mutex::default(),
        }
    }

    #[inline]
    pub fn properties(&self) -> &'static Properties {
        &self.adapter.properties
    }

    pub fn register_context(&self, context: &Arc<Context>) {
        let mut contexts = self.contexts.lock();
        contexts.retain(|known| known.strong_count() > 0);
        contexts.push(Arc::downgrade(context));
    }

    /// Every opening of this device that is still in use.
    pub fn contexts(&self) -> Vec<Arc<Context>> {
        let contexts = self.contexts.lock();
        contexts.iter().filter_map(Weak::upgrade).collect()
    }

    pub fn register(&self, timeline: &Arc<Timeline>) {
        self.queues_made.fetch_add(1, SeqCst);
        let mut timelines = self.timelines.lock();
        timelines.insert(timeline.id, Arc::downgrade(timeline));
    }

    pub fn unregister(&self, timeline: &Timeline) {
        self.timelines.lock().remove(&timeline.id);
    }

    /// Every queue that is open or still has work, oldest first.
    pub fn timelines(&self) -> Vec<Arc<Timeline>> {
        let timelines = self.timelines.lock();
        timelines.values().filter_map(Weak::upgrade).collect()
    }

    pub fn queue_became_busy(&self) {
        self.busy_queues.fetch_add(1, SeqCst);
    }

    pub fn queue_became_idle(&'static self) {
        if self.busy_queues.fetch_sub(1, SeqCst) == 1 && self.has_chores.load(SeqCst) {
            self.schedule_chores();
        }
    }

    /// Whether a launch that takes a signal, and so may never end by itself, is in flight.
    #[inline]
    pub fn has_spinner(&self) -> bool {
        self.spinners.load(SeqCst) > 0
    }

    /// Whether code is being loaded. Some drivers then wait for running kernels under a lock that
    /// every other call needs, even a query.
    #[inline]
    pub fn is_loading(&self) -> bool {
        self.loads.load(SeqCst) > 0
    }

    pub fn begin_loading(&'static self) -> Loading {
        self.loads.fetch_add(1, SeqCst);
        Loading(self)
    }

    /// Whether new work could land behind a spinning kernel in a shared hardware queue, or behind a
    /// load that waits for that kernel.
    pub fn may_queue_behind_spinner(&self) -> bool {
        let is_shared = self.queues_made.load(SeqCst) > self.properties().hardware_queues;
        self.has_spinner() && (is_shared || self.is_loading())
    }

    /// Prepares for a kernel that may spin. Call with no timeline locked.
    pub fn admit_spinner(&'static self) -> Spinner {
        self.spinners.fetch_add(1, SeqCst);
        // A release that has begun would otherwise wait for the kernel.
        drop(self.releasing.try_lock_for(Duration::from_secs(1)));
        // An event made later could land behind the kernel, and hide that earlier work has ended.
        for timeline in self.timelines() {
            if let Some(mut locked) = timeline.lock_briefly() {
                locked.mark();
            }
        }
        Spinner(self)
    }

    fn is_idle(&self) -> bool {
        self.busy_queues.load(SeqCst) == 0 && !self.has_spinner()
    }

    /// Runs `release` on one of our threads, once nothing is in flight.
    pub fn when_idle(&'static self, release: impl FnOnce() + Send + 'static) {
        if !process::is_running() {
            return std::mem::forget(release);
        }
        let mut chores = self.chores.lock();
        chores.list.push_back(Box::new(release));
        self.has_chores.store(true, SeqCst);
        drop(chores);
        self.schedule_chores();
    }

    fn schedule_chores(&'static self) {
        let mut chores = self.chores.lock();
        if !chores.list.is_empty() && !chores.scheduled && self.is_idle() {
            chores.scheduled = true;
            workers::spawn(|| self.do_chores());
        }
    }

    /// Runs the waiting releases for as long as the device stays idle.
    pub fn do_chores(&self) {
        while let Ok(_access) = process::enter() {
            let _releasing = self.releasing.lock();
            let mut chores = self.chores.lock();
            let Some(release) = chores.list.pop_front_if(|_| self.is_idle()) else {
                chores.scheduled = false;
                self.has_chores.store(!chores.list.is_empty(), SeqCst);
                return;
            };
            drop(chores);
            _ = workers::catch_panic(release);
        }
    }
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (backend, name) = (self.backend.title(), &self.properties().name);
        write!(f, "{backend} device {} ({name})", self.index)
    }
}

/// Lives as long as a launch that takes a signal is in flight.
pub struct Spinner(&'static Hardware);

impl Drop for Spinner {
    fn drop(&mut self) {
        self.0.spinners.fetch_sub(1, SeqCst);
        self.0.schedule_chores();
    }
}

/// Lives as long as a call that loads code.
pub struct Loading(&'static Hardware);

impl Drop for Loading {
    fn drop(&mut self) {
        self.0.loads.fetch_sub(1, SeqCst);
    }
}

/// A driver object whose release may wait for the device, and so is put off until that is idle.
pub struct Deferred<T: Send + 'static> {
    object: Option<T>,
    hardware: &'static Hardware,
}

impl<T: Send + 'static> Deferred<T> {
    pub fn new(object: T, hardware: &'static Hardware) -> Self {
        let object = Some(object);
        Self { object, hardware }
    }
}

impl<T: Send + 'static> Deref for Deferred<T> {
    type Target = T;
    fn deref(&self) -> &T {
        self.object.as_ref().expect("present until dropped")
    }
}

impl<T: Send + 'static> Drop for Deferred<T> {
    fn drop(&mut self) {
        let object: Option<T> = self.object.take();
        self.hardware.when_idle(move || drop(object));
    }
}
