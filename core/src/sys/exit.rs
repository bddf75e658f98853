//! Gets our turn at exit, before the drivers' own handlers.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::process;

/// Told whether the status is a failure. Returns whether drivers are left with no work.
pub type Handler = fn(bool) -> bool;

static HANDLER: OnceLock<Handler> = OnceLock::new();

#[cfg(target_os = "linux")]
thread_local! {
    static MAIN_THREAD_EXIT: MainThreadExit = const { MainThreadExit };
}

/// The handler must end in `process::shut_down`.
pub fn set_handler(handler: Handler) {
    _ = HANDLER.set(handler);
}

/// Call after a driver may have registered exit handlers: the last one registered runs first.
pub fn watch() {
    const MOST_REGISTRATIONS: usize = 64;
    static REGISTRATIONS: AtomicUsize = AtomicUsize::new(0);
    if REGISTRATIONS.fetch_add(1, Ordering::SeqCst) < MOST_REGISTRATIONS {
        system::register();
    }
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes no arguments and cannot fail.
    if unsafe { libc::syscall(libc::SYS_gettid) } as u32 == std::process::id() {
        _ = MAIN_THREAD_EXIT.try_with(|_| ());
    }
}

/// The main thread's destructors run before all exit handlers, so the one registered then comes
/// first, even before those that a driver's compiler registers in the middle of a first launch.
#[cfg(target_os = "linux")]
struct MainThreadExit;

#[cfg(target_os = "linux")]
impl Drop for MainThreadExit {
    fn drop(&mut self) {
        system::register();
    }
}

fn before_exit(status: c_int) {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    if process::is_forked() || HAS_BEGUN.swap(true, Ordering::SeqCst) {
        return;
    }
    let is_drained = match HANDLER.get() {
        Some(handler) => handler(status != 0),
        None => process::shut_down(|_| true),
    };
    if !is_drained {
        system::limit_other_handlers(status);
    }
}

/// Only glibc tells a handler the status.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod system {
    use std::ffi::{c_int, c_void};
    use std::ptr::null_mut;

    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }

    pub fn register() {
        extern "C" fn handler(status: c_int, _: *mut c_void) {
            super::before_exit(status);
        }
        // SAFETY: the handler is a plain function that lives as long as the process.
        unsafe { on_exit(handler, null_mut()) };
    }

    /// Ends the process, with its own status, if the remaining handlers take too long. That of
    /// Intel's CPU OpenCL waits for every kernel.
    pub fn limit_other_handlers(status: c_int) {
        // SAFETY: null asks for all streams.
        unsafe { libc::fflush(null_mut()) };
        _ = std::thread::Builder::new().spawn(move || -> () {
            std::thread::sleep(crate::config::limits::EXIT_DRAIN);
            // SAFETY: the call has no conditions.
            unsafe { libc::_exit(status) }
        });
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod system {
    pub fn register() {
        extern "C" fn handler() {
            super::before_exit(0);
        }
        // Windows ends all other threads before it runs exit handlers, which leaves nothing to drain.
        if cfg!(unix) {
            // SAFETY: the handler is a plain function that lives as long as the process.
            unsafe { libc::atexit(handler) };
        }
    }

    pub fn limit_other_handlers(_status: std::ffi::c_int) {}
}
