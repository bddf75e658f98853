//! What the process as a whole provides: threads, locks, timers, and the guards for exit and fork.

pub mod backoff;
pub mod countdown;
pub mod exit;
pub mod lock;
pub mod process;
pub mod spin_lock;
pub mod timer;
pub mod workers;

use std::sync::atomic::{AtomicU64, Ordering};

/// A number that this process has not used before.
pub fn unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
