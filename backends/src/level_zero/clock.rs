//! Elapsed time from a counter that wraps.

use std::time::{Duration, Instant};

const NANOSECONDS: u128 = 1_000_000_000;

/// A device's global timer.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    ticks_per_second: u64,
    bits: u32,
}

/// A value of the timer, and two moments between which it was read.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub ticks: u64,
    pub enqueued: Instant,
    pub seen: Instant,
}

impl Clock {
    pub fn new(ticks_per_second: u64, bits: u32) -> Self {
        Self {
            ticks_per_second,
            bits: bits.min(64),
        }
    }

    pub fn runs(self) -> bool {
        self.ticks_per_second > 0 && self.bits > 0
    }

    /// The ticks give the time but for a number of whole periods, which the host's clock settles.
    /// `None` if it cannot, or if `end` was read before `start`.
    pub fn between(self, start: Reading, end: Reading) -> Option<Duration> {
        let period = 1i128 << self.bits;
        let ticks = |time: Duration| {
            let product = time.as_nanos().saturating_mul(self.ticks_per_second.into());
            (product / NANOSECONDS) as i128
        };
        let from = |a: Instant, b: Instant| ticks(b.duration_since(a)) - ticks(a.duration_since(b));
        // The two clocks drift apart, but by nothing like a quarter of a period.
        let least = from(start.seen, end.enqueued) - period / 4;
        let most = from(start.enqueued, end.seen) + period / 4;

        let difference = i128::from(end.ticks) - i128::from(start.ticks);
        let least = least.max(0);
        let elapsed = least + (difference - least).rem_euclid(period);
        if elapsed > most || elapsed + period <= most {
            return None;
        }
        let nanoseconds =
            (elapsed as u128 * NANOSECONDS).checked_div(self.ticks_per_second.into())?;
        u64::try_from(nanoseconds).ok().map(Duration::from_nanos)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE: u64 = 19_200_000;

    /// Each reading is its ticks, and the seconds at which it was enqueued and seen.
    fn between(bits: u32, start: (u64, u64, u64), end: (u64, u64, u64)) -> Option<Duration> {
        let origin = Instant::now();
        let [start, end] = [start, end].map(|(ticks, enqueued, seen)| Reading {
            ticks,
            enqueued: origin + Duration::from_secs(enqueued),
            seen: origin + Duration::from_secs(seen),
        });
        Clock::new(RATE, bits).between(start, end)
    }

    #[test]
    fn a_wrap_between_two_readings_does_not_show() {
        for bits in [32, 36, 64] {
            let last = u64::MAX >> (64 - bits);
            let elapsed = between(bits, (last - 99, 0, 1), (RATE / 1000 * 42 - 100, 0, 1));
            assert_eq!(elapsed, Some(Duration::from_millis(42)), "{bits} bits");
        }
    }

    #[test]
    fn readings_in_reverse_order_give_no_time() {
        for bits in [32, 36, 64] {
            assert_eq!(
                between(bits, (5000, 0, 1), (4999, 0, 1)),
                None,
                "{bits} bits"
            );
        }
    }

    #[test]
    fn a_time_of_several_periods_is_counted_in_full() {
        let ticks = 1000 * RATE % (1 << 32);
        let elapsed = between(32, (0, 0, 1), (ticks, 999, 1001));
        assert_eq!(elapsed, Some(Duration::from_secs(1000)));
    }

    #[test]
    fn an_unknown_number_of_periods_gives_no_time() {
        assert_eq!(between(32, (0, 0, 1000), (RATE, 0, 1000)), None);
    }
}
