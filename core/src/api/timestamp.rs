//! Readings of a device's clock.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use polyqueue_backends::Event as _;

use super::event::Event;
use crate::command::TimestampSlot;
use crate::driver::DriverEvent;
use crate::error::{Error, Result};

/// The device's clock at a point in a queue.
#[derive(Clone)]
pub struct Timestamp {
    pub(crate) event: Event,
    pub(crate) slot: TimestampSlot,
}

impl Timestamp {
    /// The time from `earlier`, which may be of another queue of the device. Waits for both.
    ///
    /// # Errors
    /// As for [`Event::wait`]. `InvalidArgument` if the two are of different devices or the other
    /// way round, and `Unsupported` if the driver gave no usable time.
    pub fn since(&self, earlier: &Timestamp) -> Result<Duration> {
        let [here, there] = [self, earlier].map(|stamp| &stamp.event.completions[0].point);
        let context = &here.timeline.context;
        if !Arc::ptr_eq(context, &there.timeline.context) {
            return Err(Error::invalid("the timestamps are of different devices"));
        }
        let reversed = || Error::invalid("the timestamp given as the earlier one is the later");
        let same_queue = here.is_on(&there.timeline);
        if same_queue && there.seq > here.seq {
            return Err(reversed());
        }
        let (end, start) = (self.reading()?, earlier.reading()?);
        if let Some(elapsed) = context.call(|_| end.since(start))? {
            return Ok(elapsed);
        }
        if !same_queue && context.call(|_| start.since(end))?.is_some() {
            return Err(reversed());
        }
        let message = "the time is unavailable: the driver gave none, or one that runs backwards";
        Err(Error::unsupported(message).at(context.hardware))
    }

    fn reading(&self) -> Result<&DriverEvent> {
        self.event.wait()?;
        Ok(self.slot.get().expect("set before its command ends"))
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Timestamp").field(&self.event).finish()
    }
}
