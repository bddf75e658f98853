//! How long to pause between polls: not at all at first, then longer as the wait goes on.

use std::time::{Duration, Instant};

const BUSY_SPIN: Duration = Duration::from_micros(30);
const SHORTEST_SLICE: Duration = Duration::from_micros(20);
const LONGEST_SLICE: Duration = Duration::from_micros(500);

/// A wait overshoots its end by at most this fraction of its length.
const OVERSHOOT_DIVISOR: u32 = 32;

pub struct Backoff {
    since: Instant,
    spin: Duration,
}

impl Backoff {
    pub fn new(spin: Duration) -> Self {
        let since = Instant::now();
        Self { since, spin }
    }

    pub fn reset(&mut self) {
        self.since = Instant::now();
    }

    /// How long the next poll may block; zero while spinning.
    pub fn slice(&self) -> Duration {
        let elapsed = self.since.elapsed();
        if elapsed >= self.spin {
            return (elapsed / OVERSHOOT_DIVISOR).clamp(SHORTEST_SLICE, LONGEST_SLICE);
        }
        if elapsed < BUSY_SPIN {
            std::hint::spin_loop();
        } else {
            std::thread::yield_now();
        }
        Duration::ZERO
    }
}
