//! An open device, as its queues, buffers and kernels share it.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock, Weak};

use polyqueue_backends::{
    self as backends, AnyDevice, Device as _, DeviceKind, ForeignContext, Properties,
};

use super::deletion::Deferred;
use super::hardware::Hardware;
use crate::config::{Settings, limits};
use crate::error::{Error, ErrorKind, Result};
use crate::sys::{Backoff, Errand, Mutex, exit, process, workers};

pub struct Context {
    pub hardware: &'static Hardware,
    pub settings: Settings,
    /// The weight of work after which a queue makes a fence, to see progress.
    pub fence_stride: u64,
    /// Whether any command has been skipped. Until then, no buffer needs checking for stale bytes.
    pub has_skipped: AtomicBool,
    /// Called once, when the device is lost.
    on_loss: fn(&Arc<Context>),
    properties: &'static Properties,
    lost: OnceLock<Error>,
    unreported: Mutex<Vec<Error>>,
    /// The devices that it has tried to reach, and whether it can.
    peers: Mutex<Vec<(Weak<Context>, bool)>>,
    driver: Deferred<AnyDevice>,
}

impl Context {
    /// The caller of `Device::adopt` has vouched for `foreign`.
    pub fn open(
        hardware: &'static Hardware,
        settings: Settings,
        foreign: Option<ForeignContext>,
        on_loss: fn(&Arc<Self>),
    ) -> Result<Arc<Self>> {
        let workarounds = settings.workarounds;
        let open = move || match foreign {
            // SAFETY: its owner keeps it valid.
            Some(foreign) => unsafe { hardware.adapter.adopt(workarounds, foreign) },
            None => hardware.adapter.open(workarounds),
        };
        let driver =
            Errand::start(move || Ok(Deferred::new(process::call(open)?, &hardware.deletions)));
        let driver = driver.finish().map_err(|error| error.at(hardware))?;
        exit::watch();
        // A fence per second of the time-out, so that commands under a second never look stuck.
        let seconds: u64 = settings.timeout.map_or(u64::MAX, |limit| limit.as_secs());
        Ok(Arc::new(Self {
            hardware,
            settings,
            fence_stride: seconds.clamp(1, limits::FENCE_STRIDE),
            has_skipped: AtomicBool::new(false),
            on_loss,
            properties: hardware.properties(),
            lost: OnceLock::new(),
            unreported: Mutex::default(),
            peers: Mutex::default(),
            driver,
        }))
    }

    /// It calls no driver, so it works on a lost device too.
    pub fn native_handle(&self) -> usize {
        self.driver.native_context()
    }

    pub fn defer<T: Send>(&self, object: T) -> Deferred<T> {
        Deferred::new(object, &self.hardware.deletions)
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
            workers::spawn(move || (context.on_loss)(&context));
        }
        first.clone()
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

    /// Whether its queues can copy to and from the memory of `other`, if that is known.
    pub fn reaches(&self, other: &Arc<Self>) -> Option<bool> {
        if self.hardware.backend != other.hardware.backend {
            return Some(false);
        }
        let peers = self.peers.lock();
        Some(
            peers
                .iter()
                .find(|(peer, _)| peer.as_ptr() == Arc::as_ptr(other))?
                .1,
        )
    }

    /// Finds that out, which may wait for the kernels of both.
    pub fn connect(self: &Arc<Self>, other: &Arc<Self>) -> Result<bool> {
        let reaches: bool = self.call(|device| device.connect(&other.driver))?;
        let mut peers = self.peers.lock();
        peers.retain(|(peer, _)| peer.strong_count() > 0);
        peers.push((Arc::downgrade(other), reaches));
        Ok(reaches)
    }

    pub fn backoff(&self) -> Backoff {
        Backoff::new(self.properties().kind == DeviceKind::Cpu)
    }
}
