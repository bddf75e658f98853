//! A time limit that leaves out the time for which the process was stopped.

use std::time::{Duration, Instant};

/// A stop costs the limit no more than one pause, so there are several.
const LOOKS_PER_LIMIT: u32 = 8;
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// A look that comes so much later than planned was kept from running: by Ctrl-Z, a debugger or a
/// laptop's lid. No clock tells of those, and they hold up the work as well.
const LATE: Duration = Duration::from_millis(100);

pub struct Countdown {
    pub limit: Duration,
    left: Duration,
    looked: Instant,
}

impl Countdown {
    pub fn new(limit: Duration) -> Self {
        Self {
            limit,
            left: limit,
            looked: Instant::now(),
        }
    }

    /// How long to wait before the next `look`.
    pub fn pause(&self) -> Duration {
        (self.limit / LOOKS_PER_LIMIT).min(self.left.min(LONGEST_PAUSE))
    }

    /// Counts the time since the last look, and returns whether any is left.
    pub fn look(&mut self) -> bool {
        let before = std::mem::replace(&mut self.looked, Instant::now());
        let (passed, planned) = (self.looked - before, self.pause());
        let is_late: bool = passed > planned + LATE;
        self.left = (self.left).saturating_sub(if is_late { planned } else { passed });
        !self.left.is_zero()
    }

    /// Repeats `attempt`, which may wait for as long as it is told, until it succeeds or time is up.
    pub fn retry<T>(mut self, mut attempt: impl FnMut(Duration) -> Option<T>) -> Option<T> {
        loop {
            let found: Option<T> = attempt(self.pause());
            if found.is_some() || !self.look() {
                return found;
            }
        }
    }
}
