//! How long to pause between polls: not at all at first, then longer as the wait goes on.

use std::time::{Duration, Instant};

const BUSY_SPIN: Duration = Duration::from_micros(30);
const SPIN: Duration = Duration::from_millis(2);
/// A device that runs on the host's cores needs them more than its waiters do.
const SPIN_ON_SHARED_CORES: Duration = Duration::from_micros(50);
/// Whatever stands between two tries makes a wait end later.
const TRIES_PER_CLOCK_READING: usize = 8;
const SHORTEST_SLICE: Duration = Duration::from_micros(20);
/// With the timer's slack, a wait still ends within a millisecond of its work.
const LONGEST_SLICE: Duration = Duration::from_micros(700);

/// A wait overshoots its end by at most this fraction of its length.
const OVERSHOOT_DIVISOR: u32 = 128;
const EASY_OVERSHOOT_DIVISOR: u32 = 4;

/// How one poll asks the driver.
#[derive(Clone, Copy)]
pub enum Pace {
    /// Again and again, as `spin_without_pause` does.
    Spin,
    /// With a wait of this length at most.
    Block(Duration),
}

impl Pace {
    pub const ONCE: Self = Self::Block(Duration::ZERO);

    fn after(elapsed: Duration, spin: Duration, overshoot_divisor: u32) -> Self {
        if elapsed < BUSY_SPIN {
            return Self::Spin;
        }
        if elapsed < spin {
            return Self::ONCE;
        }
        Self::asleep(elapsed, overshoot_divisor)
    }

    fn asleep(elapsed: Duration, overshoot_divisor: u32) -> Self {
        Self::Block((elapsed / overshoot_divisor).clamp(SHORTEST_SLICE, LONGEST_SLICE))
    }

    /// How long the thread may sleep.
    pub fn sleep(self) -> Duration {
        match self {
            Self::Spin => Duration::ZERO,
            Self::Block(limit) => limit,
        }
    }
}

pub struct Backoff {
    since: Instant,
    /// Whether the device runs on the host's cores.
    shares_cores: bool,
}

impl Backoff {
    pub fn new(shares_cores: bool) -> Self {
        Self {
            since: Instant::now(),
            shares_cores,
        }
    }

    pub fn reset(&mut self) {
        self.since = Instant::now();
    }

    /// Call with no lock held, after a poll that found nothing.
    pub fn give_way(&self) {
        match self.pace() {
            Pace::Block(Duration::ZERO) => std::thread::yield_now(),
            _ => std::hint::spin_loop(),
        }
    }

    /// How long the next poll may last.
    pub fn pace(&self) -> Pace {
        let spin = match self.shares_cores {
            true => SPIN_ON_SHARED_CORES,
            false => SPIN,
        };
        Pace::after(self.since.elapsed(), spin, OVERSHOOT_DIVISOR)
    }

    /// The same where many commands have yet to end, which a spinning waiter must not slow down.
    pub fn distant_pace(&self) -> Pace {
        match self.shares_cores {
            true => Pace::asleep(self.since.elapsed(), OVERSHOOT_DIVISOR),
            false => self.pace(),
        }
    }

    /// The same where seeing the end late costs little, as the device has work far beyond it.
    pub fn easy_pace(&self) -> Pace {
        match self.shares_cores {
            true => Pace::asleep(self.since.elapsed(), EASY_OVERSHOOT_DIVISOR),
            false => Pace::after(self.since.elapsed(), Duration::ZERO, EASY_OVERSHOOT_DIVISOR),
        }
    }
}

/// Tries until it succeeds, for about as long as it would take to sleep and be woken.
#[inline(never)]
pub fn spin_for<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    spin_without_pause(|| {
        attempt().or_else(|| {
            std::hint::spin_loop();
            None
        })
    })
}

/// The same for a driver's query, which is pause enough.
#[inline(always)]
pub fn spin_without_pause<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    loop {
        for _ in 0..TRIES_PER_CLOCK_READING {
            if let Some(found) = attempt() {
                return Some(found);
            }
        }
        if began.elapsed() >= BUSY_SPIN {
            return None;
        }
    }
}
