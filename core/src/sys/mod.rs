//! What the process as a whole provides: threads, locks, timers, and the guards for exit and fork.

pub mod backoff;
mod countdown;
pub mod exit;
mod lock;
pub mod process;
mod spin_lock;
pub mod stack;
mod ticker;
mod timer;
pub mod workers;

pub use backoff::{Backoff, Pace};
pub use countdown::Countdown;
pub use lock::{Guard, Mutex, assert_none_held, rank};
pub use process::Guarded;
pub use spin_lock::{SpinGuard, SpinLock};
pub use ticker::Ticker;
pub use timer::Alarm;
pub use workers::{Errand, Foreign, Owner};

use std::sync::atomic::{AtomicU64, Ordering};

/// A number that this process has not used before.
pub fn unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
