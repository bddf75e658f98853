//! What every entry point does first, and the life of the process: start, fork, exit and reports.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::fs::OpenOptions;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};

use crate::ffi::In;
use crate::{Switch, launch, progress, violation};

/// The exit status of a process that misused a driver.
const VIOLATION_STATUS: c_int = 86;

static EXITED: AtomicBool = AtomicBool::new(false);
static FORKED: AtomicBool = AtomicBool::new(false);
static CALLS: Mutex<BTreeMap<&str, usize>> = Mutex::new(BTreeMap::new());
static HAS_FAILED: AtomicBool = AtomicBool::new(false);
static RESUMED: AtomicBool = AtomicBool::new(false);
static DRIVER_LOCK: RwLock<()> = RwLock::new(());

thread_local! {
    static CURRENT_CALL: Cell<&'static str> = const { Cell::new("the device") };
}

unsafe extern "C" {
    /// glibc's `atexit` with the exit status.
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Begins the call `name`. Returns whether the call is to fail.
#[must_use]
pub fn enter(name: &'static str) -> bool {
    CURRENT_CALL.set(name);
    if FORKED.load(SeqCst) {
        violation!("called in a forked child");
    }
    if EXITED.load(SeqCst) {
        violation!("called after the driver's exit handler");
    }
    static HOOKS: Once = Once::new();
    HOOKS.call_once(install_hooks);
    if Switch::LoadDrains.on() {
        drop(DRIVER_LOCK.read());
    }
    if Switch::Trace.on() {
        print(&format!("simulated call: {name}\n"));
    }
    let (of_all, of_its_own) = count_call(name);
    if Switch::HoldCall.text() == Some(name) {
        progress::wait_until(None, || RESUMED.load(SeqCst));
    }
    is_told_to_fail(name, of_all, of_its_own) || fails_by_chance(of_all)
}

/// The call's number among all, and among those of its entry point.
fn count_call(name: &'static str) -> (usize, usize) {
    static ALL: AtomicUsize = AtomicUsize::new(0);
    let mut calls = CALLS.lock();
    let own = calls.entry(name).or_default();
    *own += 1;
    (ALL.fetch_add(1, SeqCst) + 1, *own)
}

fn fails_by_chance(call: usize) -> bool {
    const SPARED: usize = 300;
    Switch::FailOneIn.number().is_some_and(|odds| {
        let draw = BuildHasherDefault::<DefaultHasher>::new().hash_one(call);
        call > SPARED && draw.is_multiple_of(odds as u64)
    })
}

fn is_told_to_fail(name: &str, of_all: usize, of_its_own: usize) -> bool {
    let Some(target) = Switch::FailCall.text() else {
        return false;
    };
    let (count, nth) = match target.split_once(':') {
        Some((wanted, nth)) => ((wanted == name).then_some(of_its_own), nth),
        None => (Some(of_all), target),
    };
    let Ok(nth) = nth.parse::<usize>() else {
        violation!("`fail-call={target}` is neither N nor NAME:N");
    };
    let is_due = |count: usize| count == nth || Switch::FailAgain.on() && count.is_multiple_of(nth);
    let fails = count.is_some_and(is_due) || Switch::KeepFailing.on() && HAS_FAILED.load(SeqCst);
    if fails {
        print(&format!("simulated failure: {name}\n"));
        HAS_FAILED.store(true, SeqCst);
    }
    fails
}

/// How often the entry point of this name has been called.
#[unsafe(no_mangle)]
extern "C" fn simulated_calls(name: In<u8>) -> usize {
    CALLS.lock().get(&*name.text()).copied().unwrap_or(0)
}

/// Ends `hold-call`.
#[unsafe(no_mangle)]
extern "C" fn simulated_resume() {
    progress::publish(|| RESUMED.store(true, SeqCst));
}

/// Keeps every other call out of the driver while `wait` runs.
pub fn hold_driver_until(wait: impl FnOnce()) {
    let _held = DRIVER_LOCK.write();
    wait();
}

/// Under `slow-init`, whether another thread is still inside the first call for devices.
pub fn initializing() -> bool {
    static CALLERS: AtomicUsize = AtomicUsize::new(0);
    static READY: AtomicBool = AtomicBool::new(false);
    if Switch::SlowInit.on() && CALLERS.fetch_add(1, SeqCst) == 0 {
        std::thread::sleep(Duration::from_secs(1));
        READY.store(true, SeqCst);
    }
    Switch::SlowInit.on() && !READY.load(SeqCst)
}

/// What [`violation!`] calls. The report also goes to the file that `POLYQUEUE_SIMULATED_REPORT`
/// names, so that a parent which ignores its child's status cannot hide it.
pub fn report_violation(message: &str) -> ! {
    let line = format!(
        "simulated driver violation: {}: {message}\n",
        CURRENT_CALL.get()
    );
    print(&line);
    if let Some(path) = std::env::var_os("POLYQUEUE_SIMULATED_REPORT")
        && let Ok(mut file) = OpenOptions::new().append(true).open(path)
    {
        let _ = file.write_all(line.as_bytes());
    }
    // SAFETY: `_exit` has no conditions.
    unsafe { libc::_exit(VIOLATION_STATUS) }
}

pub(crate) fn name_call(name: &'static str) {
    CURRENT_CALL.set(name);
}

/// One `write`, so that lines of several threads stay whole, and no lock that a fork could inherit.
fn print(line: &str) {
    // SAFETY: the pointer and length are those of `line`.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}

fn install_hooks() {
    extern "C" fn forked() {
        FORKED.store(true, SeqCst);
    }
    // SAFETY: the library is pinned before its functions are registered, so they stay callable
    // after a loader's `dlclose`. `dladdr` fills `this` before it is read.
    unsafe {
        let mut this: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(install_hooks as *const c_void, &mut this) != 0 {
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
            libc::dlopen(this.dli_fname, flags);
        }
        libc::pthread_atfork(None, None, Some(forked));
        on_exit(exiting, std::ptr::null_mut());
    }
}

extern "C" fn exiting(status: c_int, _: *mut c_void) {
    EXITED.store(true, SeqCst);
    if Switch::SlowExit.on() {
        std::thread::sleep(Duration::from_millis(300));
    }
    leave_if_kernels_run(status, std::ptr::null_mut());
}

/// Makes exit safe from here on for a library that was loaded after the driver's first call.
pub(crate) fn guard_exit_handlers() {
    // SAFETY: `install_hooks` has pinned this library.
    unsafe { on_exit(leave_if_kernels_run, std::ptr::null_mut()) };
}

/// A GPU is not hurt by the host's destructors, but a kernel that runs in this process would be.
extern "C" fn leave_if_kernels_run(status: c_int, _: *mut c_void) {
    if !FORKED.load(SeqCst) && launch::stop_starting_kernels() {
        // SAFETY: a null stream flushes all streams, and `_exit` has no conditions.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(status);
        }
    }
}
