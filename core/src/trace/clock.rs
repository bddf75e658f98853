//! Puts a device's timestamps on the host's clock.
//!
//! Drivers give only the time between two stamps, so one stamp serves as an anchor. Its place on the
//! host's clock is corrected whenever work would start before it was submitted or end in the future.

use std::ops::Range;
use std::sync::{Arc, Weak};

use polyqueue_backends::Event as _;

use crate::driver::{Context, DriverEvent};
use crate::sys::{Mutex, process, rank};

/// HIP and CUDA give times as `f32` milliseconds, which lose microseconds some seconds from the anchor.
const ANCHOR_REACH_MICROS: f64 = 1e6;

#[derive(Default)]
pub struct DeviceClock(Mutex<Option<Anchor>, { rank::STORE }>);

struct Anchor {
    stamp: Arc<DriverEvent>,
    micros: f64,
}

fn micros_between(earlier: &DriverEvent, later: &DriverEvent) -> Option<f64> {
    let elapsed = process::call(|| later.since(earlier)).ok()??;
    Some(elapsed.as_secs_f64() * 1e6)
}

impl DeviceClock {
    /// The clock that the queues of one open device share.
    pub fn of(context: &Arc<Context>) -> Arc<Self> {
        static CLOCKS: Mutex<Vec<(Weak<Context>, Weak<DeviceClock>)>> = Mutex::new(Vec::new());
        let (mut clocks, key) = (CLOCKS.lock(), Arc::downgrade(context));
        clocks.retain(|(_, clock)| clock.strong_count() > 0);
        let known = clocks.iter().find(|(known, _)| known.ptr_eq(&key));
        let known: Option<Arc<Self>> = known.and_then(|(_, clock)| clock.upgrade());
        known.unwrap_or_else(|| {
            let clock = Arc::default();
            clocks.push((key, Arc::downgrade(&clock)));
            clock
        })
    }

    /// When the work between two stamps ran, given that it was within `bounds` on the host's clock.
    pub fn place(&self, stamps: &[Arc<DriverEvent>; 2], bounds: Range<f64>) -> Option<Range<f64>> {
        let [start, end] = stamps;
        let length = micros_between(start, end)?;
        let mut slot = self.0.lock();
        let anchor: &mut Anchor = slot.get_or_insert_with(|| Anchor {
            stamp: start.clone(),
            micros: bounds.start,
        });
        let distance = micros_between(&anchor.stamp, start)
            .or_else(|| micros_between(start, &anchor.stamp).map(|before| -before))?;
        let guess = anchor.micros + distance;
        let placed = guess.min(bounds.end - length).max(bounds.start);
        anchor.micros += placed - guess;
        if distance > ANCHOR_REACH_MICROS {
            (anchor.stamp, anchor.micros) = (start.clone(), placed);
        }
        Some(placed..placed + length)
    }
}
