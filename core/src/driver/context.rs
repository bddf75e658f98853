//! An open device, as its queues, buffers and kernels share it.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use polyqueue_backends::{self as backends, AnyDevice, DeviceKind, HostMemory, Memory, Properties};

use super::hardware::{Deferred, Hardware};
use crate::config::settings::Settings;
use crate::memory::pool::Pool;
use crate::sched::explain::{Chain, StallClock};
use crate::sched::timeline::{Point, Timeline};
use crate::sys::backoff::Backoff;
use crate::sys::process;
use crate::sys::workers::{self, Errand};
use crate::trace::DeviceClock;
use crate::{Error, ErrorKind, Result, limits};

pub struct Context {
    pub hardware: &'static Hardware,
    pub settings: Settings,
    pub device_memory: Arc<Pool<Memory>>,
    pub pinned_memory: Arc<Pool<HostMemory>>,
    pub coherent_memory: Arc<Pool<HostMemory>>,
    /// Bytes of staging that copies in flight hold.
    pub staging: AtomicUsize,
    /// The weight of work after which a queue makes a driver event, to see progress.
    pub mark_stride: u64,
    /// Whether any command has been skipped. Until then, no buffer needs checking for stale bytes.
    pub has_skipped: AtomicBool,
    pub clock: DeviceClock,
    properties: &'static Properties,
    lost: OnceLock<Error>,
    unreported: Mutex<Vec<Error>>,
    driver: Deferred<AnyDevice>,
}

impl Context {
    pub fn open(hardware: &'static Hardware, settings: Settings) -> Result<Arc<Self>> {
        let workarounds = settings.workarounds;
        let open = move || hardware.adapter.open(workarounds);
        let driver = Errand::start(move || Ok(Deferred::new(process::call(open)?, hardware)));
        let driver = driver.finish().map_err(|error| error.at(hardware))?;
        process::watch_for_exit();
        let kept = hardware.properties().memory / limits::POOL_SHARE;
        // An event per second of the time-out, so that commands under a second never look stuck.
        let seconds: u64 = settings.timeout.map_or(u64::MAX, |limit| limit.as_secs());
        let context = Arc::new(Self {
            hardware,
            settings,
            device_memory: Pool::new(hardware, kept.try_into().unwrap_or(usize::MAX)),
            pinned_memory: Pool::new(hardware, limits::PINNED_KEPT),
            coherent_memory: Pool::new(hardware, limits::PINNED_KEPT),
            staging: AtomicUsize::new(0),
            mark_stride: seconds.clamp(1, limits::MARK_STRIDE),
            has_skipped: AtomicBool::new(false),
            clock: DeviceClock::default(),
            properties: hardware.properties(),
            lost: OnceLock::new(),
            unreported: Mutex::default(),
            driver,
        });
        hardware.register_context(&context);
        Ok(context)
    }

    #[inline]
    pub fn properties(&self) -> &'static Properties {
        self.properties
    }

    /// Refuses to go on if the device is lost, or the process exiting or forked.
    #[inline]
    pub fn check(&self) -> Result<()> {
        process::check()?;
        self.lost().map_or(Ok(()), |cause| Err(cause.clone()))
    }

    /// Makes a call on the device, and loses the device if the call says so.
    pub fn call<T>(
        self: &Arc<Self>,
        call: impl FnOnce(&AnyDevice) -> backends::Result<T>,
    ) -> Result<T> {
        self.check()?;
        process::call(|| call(&self.driver)).map_err(|error| self.locate(error, self.hardware))
    }

    /// Says where a driver's error happened, and loses the device if that is its kind.
    pub fn locate(self: &Arc<Self>, error: Error, place: impl fmt::Display) -> Error {
        match error.kind() {
            ErrorKind::DeviceLost => self.lose(error.at(place)),
            _ => error.at(place),
        }
    }

    #[inline]
    pub fn lost(&self) -> Option<&Error> {
        self.lost.get()
    }

    /// Fails every wait on this device, and returns the first cause.
    pub fn lose(self: &Arc<Self>, cause: Error) -> Error {
        let advice = "open the device again, which some drivers allow only in a new process";
        let message = format!("the device is lost: {cause}; {advice}");
        let error = Error::new(ErrorKind::DeviceLost, message);
        let first = self.lost.get_or_init(|| error.clone());
        if first.is(&error) {
            log::error!("{error}");
            let context = self.clone();
            workers::spawn(move || context.timelines().for_each(|queue| queue.nudge()));
        }
        first.clone()
    }

    pub fn timelines(self: &Arc<Self>) -> impl Iterator<Item = Arc<Timeline>> {
        let all = self.hardware.timelines().into_iter();
        all.filter(move |timeline| Arc::ptr_eq(&timeline.context, self))
    }

    /// Keeps a queue's failure until someone has seen it, since the queue may be dropped first.
    pub fn note_failure(&self, failure: &Error) {
        const MOST_KEPT: usize = 64;
        let mut unreported = self.unreported.lock();
        unreported.retain(|failure| !failure.is_reported());
        if unreported.len() < MOST_KEPT {
            unreported.push(failure.clone());
        }
    }

    pub fn unreported_failure(&self) -> Option<Error> {
        let unreported = self.unreported.lock();
        unreported.iter().find(|e| !e.is_reported()).cloned()
    }

    /// Makes a driver call that may itself wait for the device, as loading a program may. It runs on
    /// one of our threads, so that the caller can give up on it.
    pub fn load<T: Send + 'static>(
        &self,
        what: &str,
        call: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let loading = self.hardware.begin_loading();
        let errand = Errand::start(move || {
            let _loading = loading;
            call()
        });
        let began = Instant::now();
        let mut stall = StallClock::new(
            self.settings
                .timeout
                .map(|t| t.max(limits::BUILD_BEHIND_WORK)),
        );
        loop {
            if let Some(result) = errand.poll(Duration::from_millis(50)) {
                return result;
            }
            self.check()?;
            let mut timelines = self.hardware.timelines().into_iter();
            let busy: Option<Point> = timelines.find(|t| t.is_busy()).map(|timeline| {
                let seq = (timeline.lock_briefly()).map_or(0, |t| t.state.flight.submitted);
                Point { timeline, seq }
            });
            if let Some(chain) = busy.as_ref().map(Chain::trace)
                && let Err(limit) = stall.observe(&chain)
            {
                let timeout = chain.timeout(limit, "try again when it has ended");
                return Err(timeout.at(format_args!("{what} waits for the device")));
            }
            if began.elapsed() > limits::BUILD && self.settings.timeout.is_some() {
                let message = format!("{what} has not ended in {:?}", limits::BUILD);
                return Err(Error::new(ErrorKind::Timeout, message).at(self.hardware));
            }
        }
    }

    pub fn backoff(&self) -> Backoff {
        // A device that runs on the host's cores needs them more than its waiters do.
        Backoff::new(match self.properties().kind {
            DeviceKind::Cpu => Duration::from_micros(50),
            _ => Duration::from_millis(2),
        })
    }
}
