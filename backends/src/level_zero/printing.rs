//! The launches whose output the driver may still hold; see `Workaround::PollPrintingLaunches`.

use std::collections::VecDeque;

use parking_lot::Mutex;

use super::pool::Slot;
use crate::Result;

/// Their own events, in a queue's order. The queue shares them with the events that it hands out,
/// since the host may wait for any one of those and pass over the rest.
#[derive(Default)]
pub(super) struct Printing(Mutex<VecDeque<Slot>>);

impl Printing {
    pub fn add(&self, launch: Slot) {
        self.0.lock().push_back(launch);
    }

    /// Has the driver print what the launches that have ended wrote.
    pub fn print(&self) -> Result<()> {
        let mut launches = self.0.lock();
        while let Some(first) = launches.front()
            && first.synchronize(0)?
        {
            launches.pop_front();
        }
        Ok(())
    }
}
