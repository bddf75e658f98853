//! Keeps driver calls out of a process that is exiting or was forked.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use polyqueue_backends as backends;

use crate::config::limits;
use crate::error::{Error, Result};

const RUNNING: u8 = 0;
const EXITING: u8 = 1;
const FORKED: u8 = 2;

static STATE: AtomicU8 = AtomicU8::new(RUNNING);

/// Threads inside a driver, spread over cache lines so that they do not contend.
static CALLERS: [Callers; 32] = [const { Callers(AtomicUsize::new(0)) }; 32];

#[repr(align(128))]
struct Callers(AtomicUsize);

thread_local! {
    static SHARD: usize = super::unique_id() as usize % CALLERS.len();
    static DRAINING: Cell<bool> = const { Cell::new(false) };
}

#[inline]
pub fn is_running() -> bool {
    STATE.load(SeqCst) == RUNNING
}

/// In a forked child our locks may be held by threads that no longer exist, so drops only leak.
pub fn is_forked() -> bool {
    STATE.load(SeqCst) == FORKED
}

/// Refuses to go on after a fork, or once exit has begun.
#[inline]
pub fn check() -> Result<()> {
    if is_running() { Ok(()) } else { Err(refusal()) }
}

#[cold]
fn refusal() -> Error {
    Error::unsupported(match is_forked() {
        true => {
            "polyqueue cannot be used after fork, because drivers do not survive it; \
             exec a new program, or fork before the first use"
        }
        false => "the process is exiting",
    })
}

/// Proof that drivers may be called. Exit waits for it to be dropped.
pub struct DriverAccess(&'static Callers);

#[inline]
pub fn enter() -> Result<DriverAccess> {
    let access = DriverAccess(&CALLERS[SHARD.with(|shard| *shard)]);
    access.0.0.fetch_add(1, SeqCst);
    check_drivers().map(|()| access)
}

#[inline]
fn check_drivers() -> Result<()> {
    match is_running() || DRAINING.get() {
        true => Ok(()),
        false => Err(refusal()),
    }
}

impl Drop for DriverAccess {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, SeqCst);
    }
}

/// Makes a backend call, if the process still allows one.
#[inline]
pub fn call<T>(call: impl FnOnce() -> backends::Result<T>) -> Result<T> {
    let _access = enter()?;
    call().map_err(Error::from_backend)
}

/// As `call`, after `enter` or under a queue's lock, since exit waits for those too.
#[inline(always)]
pub fn call_entered<T>(call: impl FnOnce() -> backends::Result<T>) -> Result<T> {
    check_drivers()?;
    call().map_err(Error::from_backend)
}

/// A driver object that is leaked rather than released when drivers may no longer be called.
pub struct Guarded<T>(ManuallyDrop<T>);

impl<T> Guarded<T> {
    pub fn new(object: T) -> Self {
        Self(ManuallyDrop::new(object))
    }
}

impl<T> Deref for Guarded<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Guarded<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        if let Ok(_access) = enter() {
            // SAFETY: this is the only place that drops the object, and it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.0) }
        }
    }
}

/// Call before the first lock is taken or thread started.
pub fn watch_for_fork() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            STATE.store(FORKED, SeqCst);
        }
        static ONCE: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handler only stores to an atomic, which is allowed in a forked child.
        ONCE.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    }
}

/// Closes the drivers to all other threads, waits for those that are inside one, and lets this one
/// `drain` the devices until a deadline.
pub fn shut_down(drain: impl FnOnce(Instant) -> bool) -> bool {
    STATE.store(EXITING, SeqCst);
    let deadline = Instant::now() + limits::EXIT_DRAIN;
    while CALLERS.iter().any(|callers| callers.0.load(SeqCst) > 0) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(200));
    }
    DRAINING.set(true);
    let is_drained = drain(deadline);
    DRAINING.set(false);
    is_drained
}
