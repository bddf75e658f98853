//! The device or context that a thread must have current.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::driver::{Driver, Own};
use super::properties::Found;
use super::sys::{self, Handle, Runtime, Status};
use crate::foreign::unfit;
use crate::table::Called;
use crate::{ForeignContext, Result, Workaround, Workarounds};

/// What everything on an open device shares.
pub(super) struct Context {
    pub driver: &'static Driver,
    pub device: &'static Found,
    pub workarounds: Workarounds,
    /// Another library's, or CUDA's primary context, which the vendor's libraries use too. Null on HIP.
    pub handle: Handle,
    /// Whether a stream of another library's has been adopted.
    pub shares_streams: AtomicBool,
    /// Whether code that calls CUDA's `printf` has been loaded.
    pub prints: AtomicBool,
    /// Whether `handle` is a reference of ours to the primary context.
    is_retained: bool,
    _foreign: Option<ForeignContext>,
}

// SAFETY: a context may be current on any number of threads.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

/// What a thread has current: a HIP device or a CUDA context.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Current(usize);

/// While this lives, the thread's calls go to our device.
pub(super) struct Bound<'a> {
    context: &'a Context,
    /// What the program had chosen for its own calls, if that was something else.
    restore: Option<Current>,
}

/// While this lives, the thread's calls do not spoil a capture on another stream. It has the
/// thread's own mode.
struct Unrestricted<'a>(&'a Driver, c_int);

impl Context {
    pub fn new(
        device: &'static Found,
        workarounds: Workarounds,
        foreign: Option<ForeignContext>,
    ) -> Result<Self> {
        let driver = device.driver;
        let given: Handle = foreign
            .as_ref()
            .map_or(null_mut(), |own| own.handle as Handle);
        let handle = match &driver.own {
            Own::Hip(_) if given.is_null() => given,
            Own::Hip(_) => {
                return Err(unfit(
                    "HIP has no contexts; give null and the device's ordinal",
                ));
            }
            Own::Cuda(_) if !given.is_null() => given,
            // SAFETY: the device is the driver's own, and `drop` releases the context.
            Own::Cuda(cuda) => driver.get(|out| unsafe { cuda.retain_context(out, device.id) })?,
        };
        let context = Self {
            driver,
            device,
            workarounds,
            handle,
            shares_streams: AtomicBool::new(false),
            prints: AtomicBool::new(false),
            is_retained: handle != given,
            _foreign: foreign,
        };
        if let (Own::Cuda(cuda), false) = (&driver.own, given.is_null()) {
            // SAFETY: the driver writes one integer.
            let found: c_int = context.get(|_, out| unsafe { cuda.context_device(out) })?;
            if found != device.id {
                return Err(unfit(format!("the context is of device {found}")));
            }
        }
        Ok(context)
    }

    /// Makes the device current. The program may change that between any two of our calls.
    #[inline(always)]
    pub fn bind(&self) -> Result<Bound<'_>> {
        let driver = self.driver;
        // SAFETY: each call writes one value.
        let (ours, current, unset) = unsafe {
            match &driver.own {
                Own::Hip(hip) => {
                    let current = driver.get(|out| hip.get_device(out))?;
                    (self.device.id as usize, current as usize, false)
                }
                Own::Cuda(cuda) => {
                    let current = driver.get(|out| cuda.get_context(out))?;
                    (self.handle as usize, current as usize, current.is_null())
                }
            }
        };
        let mut restore: Option<Current> = None;
        if current != ours {
            self.make_current(Current(ours))?;
            // Another library's context must not stay current on a thread that outlives it.
            restore = (!(unset && self.is_retained)).then_some(Current(current));
        }
        let context = self;
        Ok(Bound { context, restore })
    }

    #[cold]
    fn make_current(&self, Current(value): Current) -> Result<()> {
        // SAFETY: the value is ours, or what this thread had current a moment ago.
        self.driver.check(unsafe {
            match &self.driver.own {
                Own::Hip(hip) => hip.set_device(value as _),
                Own::Cuda(cuda) => cuda.set_context(value as Handle),
            }
        })
    }

    #[cold]
    pub fn restore(&self, previous: Current) {
        log_failure(self.make_current(previous));
    }

    /// By default, one thread's capture forbids all threads to poll, allocate or free, and such a
    /// call ends it. None of ours is on the captured stream.
    #[inline(always)]
    fn ignore_captures(&self) -> Option<Unrestricted<'_>> {
        self.shares_streams.load(Relaxed).then(|| {
            let mut unrestricted = Unrestricted(self.driver, sys::CAPTURE_RELAXED);
            unrestricted.exchange();
            unrestricted
        })
    }

    /// Makes one call that writes a value, with the device current.
    pub fn get<T: Default>(
        &self,
        call: impl FnOnce(&Runtime, *mut T) -> Called<Status>,
    ) -> Result<T> {
        let (_bound, _mode) = (self.bind()?, self.ignore_captures());
        self.driver.get(|out| call(&self.driver.api, out))
    }

    /// Makes one call that names only streams and events.
    #[inline(always)]
    pub fn call(&self, call: impl Fn(&Runtime) -> Called<Status>) -> Result<()> {
        self.driver.check(self.bind_if_needed(call)?)
    }

    /// CUDA finds the context of a stream or an event itself, so it gets ours only if it asks.
    #[inline(always)]
    fn bind_if_needed(&self, call: impl Fn(&Runtime) -> Called<Status>) -> Result<Called<Status>> {
        if let Own::Cuda(_) = self.driver.own {
            let answer = call(&self.driver.api);
            if !matches!(answer.value, sys::INVALID_CONTEXT | sys::CONTEXT_DESTROYED) {
                return Ok(answer);
            }
        }
        let _bound = self.bind()?;
        Ok(call(&self.driver.api))
    }

    /// Asks a stream or an event whether its work is done.
    #[inline]
    pub fn poll(&self, query: impl Fn(&Runtime) -> Called<Status>) -> Result<bool> {
        let _mode = self.ignore_captures();
        let answer = self.bind_if_needed(query)?;
        if answer.value != sys::NOT_READY {
            return self.driver.check(answer).map(|()| true);
        }
        if let Own::Hip(hip) = &self.driver.own
            && self.workarounds.has(Workaround::ClearNotReady)
        {
            // SAFETY: both calls only touch this thread's last error.
            unsafe {
                if hip.peek_last_error().value == sys::NOT_READY {
                    _ = hip.take_last_error();
                }
            }
        }
        Ok(false)
    }

    /// Makes a call that frees something, even if binding fails. Nobody can act on a failure.
    pub fn release(&self, call: impl FnOnce(&Runtime) -> Called<Status>) {
        let (_bound, _mode) = (self.bind(), self.ignore_captures());
        log_failure(self.driver.check(call(&self.driver.api)));
    }
}

fn log_failure(result: Result<()>) {
    if let Err(error) = result {
        log::warn!("{error}");
    }
}

impl Bound<'_> {
    /// Leaves the device current, for code that is about to use its native handles. Returns what
    /// to restore after it.
    pub fn keep(mut self) -> Option<Current> {
        self.restore.take()
    }
}

impl Drop for Bound<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(previous) = self.restore {
            self.context.restore(previous);
        }
    }
}

impl Unrestricted<'_> {
    #[inline(never)]
    fn exchange(&mut self) {
        let Self(driver, mode) = self;
        // SAFETY: the call reads and writes one valid mode, and touches only this thread.
        log_failure(driver.check(unsafe { driver.interop.exchange_capture_mode(mode) }));
    }
}

impl Drop for Unrestricted<'_> {
    #[inline]
    fn drop(&mut self) {
        self.exchange();
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let (Own::Cuda(cuda), true) = (&self.driver.own, self.is_retained) {
            // SAFETY: `new` retained it, and everything that we made in it holds this `Context`.
            log_failure(
                self.driver
                    .check(unsafe { cuda.release_context(self.device.id) }),
            );
        }
    }
}

/// Frees a driver object, in its context, when dropped.
pub(super) struct Object {
    pub raw: Handle,
    pub context: Arc<Context>,
    /// None if it is another library's.
    release: Option<unsafe fn(&Driver, Handle) -> Called<Status>>,
}

// SAFETY: the driver's objects are tied to no thread, and its calls are thread-safe.
unsafe impl Send for Object {}
// SAFETY: as above.
unsafe impl Sync for Object {}

impl Object {
    /// Owns the object that `make` writes.
    ///
    /// # Safety
    /// `make` gives a new object if it succeeds, and `release` suits its type.
    pub unsafe fn new(
        context: &Arc<Context>,
        make: impl FnOnce(&Runtime, *mut Handle) -> Called<Status>,
        release: unsafe fn(&Driver, Handle) -> Called<Status>,
    ) -> Result<Self> {
        Ok(Self {
            raw: context.get(make)?,
            context: context.clone(),
            release: Some(release),
        })
    }

    /// Another library's object, which is left as it is.
    pub fn foreign(context: &Arc<Context>, raw: Handle) -> Self {
        let (context, release) = (context.clone(), None);
        Self {
            raw,
            context,
            release,
        }
    }

    #[inline]
    pub fn is_foreign(&self) -> bool {
        self.release.is_none()
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: `new` was promised the object and the right function.
            (self.context).release(|_| unsafe { release(self.context.driver, self.raw) });
        }
    }
}
