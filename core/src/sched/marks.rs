//! The driver events that show how far a queue has come, and their reuse.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::Arc;

use polyqueue_backends::AnyEvent;

use crate::sys::process::Guarded;
use crate::{Result, limits};

/// A driver's event. It is empty only while its allocation waits to be reused.
pub struct DriverEvent(EventPlace);

pub type EventPlace = Option<Guarded<AnyEvent>>;

impl DriverEvent {
    #[inline(never)]
    fn release(unshared: &mut Arc<Self>) {
        Arc::get_mut(unshared).expect("ours alone").0 = None;
    }
}

impl Deref for DriverEvent {
    type Target = AnyEvent;
    #[inline]
    fn deref(&self) -> &AnyEvent {
        self.0.as_ref().expect("filled before it is shared")
    }
}

#[derive(Clone)]
pub struct Mark {
    pub event: Arc<DriverEvent>,
    /// The last command that ends with the event.
    pub seq: u64,
    /// The operations before the event.
    pub issued: u64,
}

pub struct Marks {
    pub pending: VecDeque<Mark>,
    /// Completed events that nothing else refers to, so that a new mark allocates nothing.
    spare: Vec<Arc<DriverEvent>>,
    /// Completed events that another queue or a timestamp still holds, oldest first.
    lent: VecDeque<Arc<DriverEvent>>,
    /// Whether a spare keeps the driver's event until it is reused.
    keeps_events: bool,
}

impl Marks {
    const MOST_LENT: usize = limits::IN_FLIGHT as usize;

    pub fn new(keeps_events: bool) -> Self {
        Self {
            pending: VecDeque::new(),
            spare: Vec::new(),
            lent: VecDeque::new(),
            keeps_events,
        }
    }

    /// Adds a mark, whose event `record` puts in a place that may hold a spent one.
    #[inline(always)]
    pub fn push(
        &mut self,
        seq: u64,
        issued: u64,
        record: impl FnOnce(&mut EventPlace) -> Result<()>,
    ) -> Result<()> {
        let mut event = self.spare.pop().unwrap_or_else(|| self.find_spare());
        record(&mut Arc::get_mut(&mut event).expect("spare").0)?;
        self.pending.push_back(Mark { event, seq, issued });
        Ok(())
    }

    #[cold]
    fn find_spare(&mut self) -> Arc<DriverEvent> {
        self.recall_lent();
        self.spare.pop().unwrap_or_else(|| self.new_event())
    }

    /// Timing decides which list an event goes to, so each gets room for all of them now.
    fn new_event(&mut self) -> Arc<DriverEvent> {
        let events: usize = self.pending.len() + self.lent.len() + 1;
        self.spare.reserve(events);
        self.lent.reserve(events - self.lent.len());
        Arc::new(DriverEvent(None))
    }

    /// The first mark that shows the end of command `seq`; for 0, the oldest.
    #[inline]
    pub fn covering(&self, seq: u64) -> Option<&Mark> {
        // The last mark is the one most often asked for.
        let mut latest = self.pending.iter().rev();
        let last: &Mark = latest.next().filter(|last| last.seq >= seq)?;
        match latest.next() {
            Some(before) if before.seq >= seq => Some(self.search(seq)),
            _ => Some(last),
        }
    }

    #[inline(never)]
    fn search(&self, seq: u64) -> &Mark {
        &self.pending[self.pending.partition_point(|mark| mark.seq < seq)]
    }

    /// Lets go of the marks up to the one at `issued`. Returns the last command that they cover.
    pub fn retire(&mut self, issued: u64) -> Option<u64> {
        let mut last: Option<u64> = None;
        while let Some(mark) = self.pending.pop_front_if(|mark| mark.issued <= issued) {
            last = Some(mark.seq);
            if is_ours_alone(&mark.event) {
                self.add_spare(mark.event);
            } else {
                let is_full = self.lent.len() == Self::MOST_LENT;
                self.lent.pop_front_if(|_| is_full);
                self.lent.push_back(mark.event);
            }
        }
        self.recall_lent();
        last
    }

    #[inline]
    pub fn recall_lent(&mut self) {
        while let Some(event) = self.lent.pop_front_if(|event| is_ours_alone(event)) {
            self.add_spare(event);
        }
    }

    #[inline]
    fn add_spare(&mut self, mut event: Arc<DriverEvent>) {
        if !self.keeps_events {
            DriverEvent::release(&mut event);
        }
        self.spare.push(event);
    }

    /// Leaves an empty list in its place.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.keeps_events))
    }
}

#[inline]
fn is_ours_alone(event: &Arc<DriverEvent>) -> bool {
    Arc::strong_count(event) == 1
}
