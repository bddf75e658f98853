//! The GPU's clock, and how its threads wait for memory to change.

use std::time::{Duration, Instant};

/// The clock counts nanoseconds.
pub const FREQUENCY: u64 = 1_000_000_000;

/// The clock that the runtime itself reads for the host's time.
pub fn now() -> u64 {
    let (tv_sec, tv_nsec) = (0, 0);
    let mut time = libc::timespec { tv_sec, tv_nsec };
    // SAFETY: the call writes one `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_RAW, &raw mut time) };
    time.tv_sec as u64 * FREQUENCY + time.tv_nsec as u64
}

/// A doorbell is a plain store, which wakes nobody. The longer nothing happens, the rarer the polls.
pub fn poll_until(mut is_ready: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_ready() {
        let nap = began.elapsed() / 8;
        std::thread::sleep(nap.clamp(Duration::from_micros(10), Duration::from_millis(2)));
    }
}
