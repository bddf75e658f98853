//! Scenarios that call a driver directly, to show that its checks and its switches work.

mod hip;
mod level_zero;
mod misuse;
mod opencl;
mod other_library;
mod quirks;

use std::ffi::{CStr, CString};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use libloading::Library;

pub use self::hip::Hip;
pub use self::opencl::Cl;
pub use self::other_library::OtherLibrary;

pub const ALL: &[&[crate::Scenario]] = &[misuse::SCENARIOS, quirks::SCENARIOS];

const KERNEL_C: &CStr = c"kernel void mark(global uint *word) { *word = 7; }";

/// A library whose functions take only integers and pointers.
#[derive(Clone, Copy)]
pub struct Raw(&'static Library);

impl Raw {
    /// Loads the library that the environment's `variable` names.
    pub fn open(variable: &str) -> Self {
        let path = std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set"));
        // SAFETY: the library is one of ours, or Intel's loader.
        Self(Box::leak(Box::new(unsafe { Library::new(path) }.unwrap())))
    }

    /// The call's result, as a pointer.
    pub fn call(self, name: &str, args: &[usize]) -> usize {
        type U = usize;
        type Function = unsafe extern "C" fn(U, U, U, U, U, U, U, U, U, U, U, U, U, U) -> U;
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] =
            std::array::from_fn(|index| args.get(index).copied().unwrap_or(0));
        // SAFETY: the C calling conventions of 64-bit Linux give every integer a word, and ignore
        // extra arguments. A scenario that passes a bad one does so in a process of its own.
        unsafe { self.0.get::<Function>(name).unwrap()(a, b, c, d, e, f, g, h, i, j, k, l, m, n) }
    }

    /// The call's result, as a status.
    pub fn status(self, name: &str, args: &[usize]) -> i32 {
        self.call(name, args) as i32
    }

    /// Makes a call that must succeed.
    pub fn ok(self, name: &str, args: &[usize]) {
        assert_eq!(self.status(name, args), 0, "{name}");
    }

    /// What the call writes through the pointer that goes between `before` and `after`.
    pub fn make(self, name: &str, before: &[usize], after: &[usize]) -> usize {
        let mut made = 0;
        self.ok(name, &[before, &[out(&mut made)], after].concat());
        made
    }
}

static DRIVER: LazyLock<Raw> = LazyLock::new(|| Raw::open("POLYQUEUE_SIMULATED_LIBRARY"));

/// How often the simulated driver's entry point has been called.
pub fn calls_of(name: &str) -> usize {
    DRIVER.call("simulated_calls", &[at(&*CString::new(name).unwrap())])
}

/// Lets the entry point that `hold-call` names go on.
pub fn resume_held_call() {
    DRIVER.call("simulated_resume", &[]);
}

pub fn at<T: ?Sized>(value: &T) -> usize {
    std::ptr::from_ref(value).cast::<u8>().expose_provenance()
}

pub fn out<T>(value: &mut T) -> usize {
    std::ptr::from_mut(value).expose_provenance()
}

/// A word of memory that a scenario allocated and never frees.
fn word(address: usize) -> &'static std::sync::atomic::AtomicU32 {
    // SAFETY: allocations are aligned, and devices reach the word atomically or not at the same time.
    unsafe { std::sync::atomic::AtomicU32::from_ptr(address as *mut u32) }
}

fn holds_within(limit: Duration, condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > limit {
            return false;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    true
}
