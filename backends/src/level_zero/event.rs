//! Events, and the bounded wait.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::clock::Reading;
use super::pool::{Slot, Slots};
use super::printing::Printing;
use crate::table::poll_twice;
use crate::{AnyEvent, Event, Result};

/// Put in a timestamp's word beforehand, so that one that the driver never wrote shows.
pub(super) const UNWRITTEN: u64 = u64::MAX;

/// A point in a Level Zero queue.
pub struct LevelZeroEvent {
    pub(super) slot: Slot,
    /// The queue's own events that commands before this point refer to.
    _earlier: Slots,
    printing: Option<Arc<Printing>>,
    /// When it was enqueued, if it is a timestamp.
    enqueued: Option<Instant>,
    /// When the host first saw it complete.
    seen: OnceLock<Instant>,
}

impl LevelZeroEvent {
    pub(super) fn new(
        slot: Slot,
        earlier: Slots,
        printing: Option<Arc<Printing>>,
        enqueued: Option<Instant>,
    ) -> Self {
        Self {
            slot,
            _earlier: earlier,
            printing,
            enqueued,
            seen: OnceLock::new(),
        }
    }

    pub(super) fn of(event: &AnyEvent) -> &Self {
        match event {
            AnyEvent::LevelZero(event) => event,
            #[allow(unreachable_patterns, reason = "reached with other backends on")]
            _ => unreachable!("an event of this backend"),
        }
    }

    fn poll(&self) -> Result<bool> {
        if self.seen.get().is_none() && self.slot.synchronize(0)? {
            self.printing.as_deref().map_or(Ok(()), Printing::print)?;
            self.seen.get_or_init(Instant::now);
        }
        Ok(self.seen.get().is_some())
    }

    fn reading(&self) -> Result<Option<Reading>> {
        // The wait is also what makes the device's write visible.
        let (Some(enqueued), true, Some(&seen)) = (self.enqueued, self.poll()?, self.seen.get())
        else {
            return Ok(None);
        };
        let ticks = self.slot.ticks()?.load(Ordering::Acquire);
        Ok((ticks != UNWRITTEN).then_some(Reading {
            ticks,
            enqueued,
            seen,
        }))
    }
}

impl Event for LevelZeroEvent {
    /// Sleeps between polls, because the driver's own timed wait spins.
    fn wait(&self, limit: Duration) -> Result<bool> {
        let done = poll_twice(limit, || self.poll())?;
        if !done {
            self.slot.pool.context.check_device()?;
        }
        Ok(done)
    }

    fn since(&self, earlier: &AnyEvent) -> Result<Option<Duration>> {
        let readings = Self::of(earlier).reading()?.zip(self.reading()?);
        let clock = self.slot.pool.context.gpu.clock;
        Ok(readings.and_then(|(start, end)| clock.between(start, end)))
    }
}
