//! The driver events that show how far a queue has come, and their reuse.

use std::collections::VecDeque;
use std::sync::Arc;

use polyqueue_backends::Queue as _;

use crate::config::limits;
use crate::driver::{DriverEvent, DriverQueue};
use crate::error::Result;
use crate::sys::Guarded;

/// It completes after everything that its queue had been handed when it was made.
pub type Fence = Arc<DriverEvent>;

/// One queue's fences that have completed.
#[derive(Default)]
pub struct FencePool {
    /// Nothing else refers to these, so that a new fence allocates nothing.
    spare: Vec<Fence>,
    /// Another queue or a timestamp still holds these. Oldest first.
    lent: VecDeque<Fence>,
    made: usize,
    /// Whether a spare keeps the driver's event until it is reused.
    keeps_events: bool,
}

impl FencePool {
    const MOST_LENT: usize = limits::IN_FLIGHT as usize;

    pub fn new(keeps_events: bool) -> Self {
        Self {
            keeps_events,
            ..Self::default()
        }
    }

    /// A fence behind all that `queue` has. A timestamp also reads the device's clock.
    #[inline(always)]
    pub fn record(&mut self, queue: &mut DriverQueue, is_timestamp: bool) -> Result<Fence> {
        let mut fence = self.spare.pop().unwrap_or_else(|| self.find_spare());
        let DriverEvent(place) = Arc::get_mut(&mut fence).expect("spare");
        queue.call(|queue| {
            let event = match (&mut *place, is_timestamp) {
                (Some(spent), false) => return queue.renew(spent),
                (None, false) => queue.sync_event(),
                (_, true) => queue.timestamp(),
            };
            event.map(|event| *place = Some(Guarded::new(event)))
        })?;
        Ok(fence)
    }

    #[cold]
    fn find_spare(&mut self) -> Fence {
        self.recall_lent();
        self.spare.pop().unwrap_or_else(|| {
            // Timing decides which list a fence goes to, so each gets room for all of them now.
            self.made = Self::MOST_LENT.min(self.made + 1);
            self.spare.reserve(self.made);
            self.lent.reserve(self.made.saturating_sub(self.lent.len()));
            Fence::default()
        })
    }

    #[inline]
    pub fn give_back(&mut self, mut fence: Fence) {
        if Arc::strong_count(&fence) > 1 {
            let is_full = self.lent.len() == Self::MOST_LENT;
            self.lent.pop_front_if(|_| is_full);
            return self.lent.push_back(fence);
        }
        if !self.keeps_events {
            Arc::get_mut(&mut fence).expect("ours alone").0 = None;
        }
        self.spare.push(fence);
    }

    /// Takes back what others have done with, since an event may keep memory alive.
    #[inline]
    pub fn recall_lent(&mut self) {
        while let Some(fence) = self.lent.pop_front_if(|f| Arc::strong_count(f) == 1) {
            self.give_back(fence);
        }
    }
}
