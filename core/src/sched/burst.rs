//! Tells a burst of launches, which gains by being gathered, from launches that should go at once.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::config::limits;

/// The launches that go at once, after the first, so that the device has work while more are gathered.
const LEAD: usize = 2;

thread_local! {
    /// When this thread last came back from the driver, on any queue.
    static RETURNED: Cell<Option<Instant>> = const { Cell::new(None) };
}

pub struct Burst {
    /// Something else came last. Most launches after that stand alone, so they are not even timed.
    is_interrupted: bool,
    /// Its launches that the driver has.
    length: usize,
    /// When the last of them was handed over.
    returned: Instant,
    /// The least time that one of them took alone.
    call: Duration,
    /// It goes on only while the program takes less time between launches than the driver in one.
    must_keep_pace: bool,
}

impl Burst {
    pub fn new(must_keep_pace: bool) -> Self {
        Self {
            is_interrupted: true,
            length: 0,
            returned: Instant::now(),
            call: Duration::MAX,
            must_keep_pace,
        }
    }

    #[inline]
    pub fn interrupt(&mut self) {
        self.is_interrupted = true;
    }

    /// Whether a launch is the first since an interruption.
    #[inline]
    pub fn begins(&mut self) -> bool {
        let begins: bool = std::mem::take(&mut self.is_interrupted);
        if begins {
            self.end();
        }
        begins
    }

    #[inline]
    pub fn end(&mut self) {
        (self.length, self.call) = (0, Duration::MAX);
    }

    /// How many launches may go together with one that comes `now`: about as many as are `in_flight`,
    /// so that the device has work while they are gathered.
    pub fn room(&mut self, now: Instant, in_flight: usize) -> usize {
        let is_slow = || RETURNED.get().is_none_or(|last| now - last > self.call);
        if now - self.returned > limits::BATCH_WAIT
            || self.must_keep_pace && self.length <= LEAD && is_slow()
        {
            self.end();
        }
        match self.length {
            ..LEAD => 1,
            length => (1 << in_flight.max(length + 2).ilog2()).min(limits::BATCH),
        }
    }

    /// Notes launches that were gathered from the first time on, and handed over between the others.
    pub fn note_sent(&mut self, launches: usize, [began, called, returned]: [Instant; 3]) {
        if launches == 1 {
            self.call = self.call.min(returned - called);
        }
        (self.length, self.returned) = (
            self.length.saturating_add(launches).min(limits::BATCH),
            returned,
        );
        RETURNED.set(Some(returned));
        if self.must_keep_pace && launches > 1 && (called - began) / launches as u32 > self.call {
            self.end();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sizes of the first batches, where a call takes 4 µs and the program `gap` for each launch.
    fn sizes(must_keep_pace: bool, gap: u64, backlog: usize) -> Vec<usize> {
        let (mut burst, gap) = (Burst::new(must_keep_pace), Duration::from_micros(gap));
        let mut now = Instant::now();
        let next = |_| {
            let began = now + gap;
            let launches: usize = burst.room(began, backlog);
            let called = began + gap * (launches as u32 - 1);
            now = called + Duration::from_micros(4);
            burst.note_sent(launches, [began, called, now]);
            launches
        };
        (0..9).map(next).collect()
    }

    #[test]
    fn batches_grow_only_while_launches_come_faster_than_the_driver_takes_them() {
        let growing = [1, 1, 4, 8, 16, 32, 64, 64, 64];
        assert_eq!(sizes(true, 1, 0), growing);
        assert_eq!(sizes(true, 1, 100)[..4], [1, 1, 64, 64]);
        assert_eq!(sizes(true, 5, 0), [1; 9]);
        assert_eq!(sizes(false, 5, 0), growing);
        assert_eq!(sizes(false, 1000, 0), [1; 9]);
    }
}
