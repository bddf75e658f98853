//! Keeps driver calls out of a process that is exiting or was forked.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use polyqueue_backends as backends;

use crate::{Error, Result, limits};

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
    static MAIN_THREAD_EXIT: MainThreadExit = const { MainThreadExit };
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
    #[cold]
    fn unless_draining() -> Result<()> {
        if DRAINING.get() { Ok(()) } else { check() }
    }
    if is_running() {
        Ok(())
    } else {
        unless_draining()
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

/// As `call`, after `enter` or under a timeline's lock, since exit waits for those too.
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

/// Call after a driver may have registered exit handlers: the last one registered runs first.
pub fn watch_for_exit() {
    const MOST_REGISTRATIONS: usize = 64;
    static REGISTRATIONS: AtomicUsize = AtomicUsize::new(0);
    // Windows ends all other threads before it runs exit handlers, which leaves nothing to drain.
    if cfg!(unix) && REGISTRATIONS.fetch_add(1, SeqCst) < MOST_REGISTRATIONS {
        // SAFETY: the handler is a plain function that lives as long as the process.
        unsafe { libc::atexit(before_exit) };
    }
    if is_main_thread() {
        _ = MAIN_THREAD_EXIT.try_with(|_| ());
    }
}

fn is_main_thread() -> bool {
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes no arguments and cannot fail.
    return unsafe { libc::syscall(libc::SYS_gettid) } as u32 == std::process::id();
    #[cfg(not(target_os = "linux"))]
    false
}

/// The main thread's destructors run before all exit handlers, even those that a driver's compiler
/// registers in the middle of a first launch.
struct MainThreadExit;

impl Drop for MainThreadExit {
    fn drop(&mut self) {
        before_exit();
    }
}

extern "C" fn before_exit() {
    if STATE.compare_exchange(RUNNING, EXITING, SeqCst, SeqCst) != Ok(RUNNING) {
        return;
    }
    let deadline = Instant::now() + limits::EXIT_DRAIN;
    while CALLERS.iter().any(|callers| callers.0.load(SeqCst) > 0) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(200));
    }
    DRAINING.set(true);
    let is_drained = crate::driver::hardware::drain_all(deadline);
    DRAINING.set(false);
    if !is_drained {
        limit_exit_handlers();
    }
}

/// Ends the process, with its own status, if the remaining exit handlers take too long. That of
/// Intel's CPU OpenCL waits for every kernel. Only glibc tells a handler the status.
fn limit_exit_handlers() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::ffi::{c_int, c_void};
        use std::ptr::{null, null_mut, without_provenance_mut};

        unsafe extern "C" {
            fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
        }
        extern "C" fn end_later(status: *mut c_void) -> *mut c_void {
            std::thread::sleep(limits::EXIT_DRAIN);
            // SAFETY: the call has no conditions.
            unsafe { libc::_exit(status.addr() as c_int) }
        }
        // Not a Rust thread, because starting one needs thread-locals that are gone by now.
        extern "C" fn start_clock(status: c_int, _: *mut c_void) {
            let (mut thread, status) = (0, without_provenance_mut(status as usize));
            // SAFETY: null asks for all streams and default attributes, and the argument is a number.
            unsafe {
                libc::fflush(null_mut());
                libc::pthread_create(&mut thread, null(), end_later, status);
            }
        }
        // SAFETY: the handler is a plain function. One registered during exit is the next to run.
        unsafe { on_exit(start_clock, null_mut()) };
    }
}
