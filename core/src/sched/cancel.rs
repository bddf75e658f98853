//! Stops a queue from outside.

use std::sync::Arc;
use std::time::Duration;

use polyqueue_backends::{Event as _, Op, Queue as _};

use super::checks::Record;
use super::scheduler::Scheduler;
use crate::command::Operation;
use crate::driver::DriverQueue;
use crate::error::Result;
use crate::sync::SyncPoint;
use crate::sys::{Guarded, Pace, process, workers};

/// Between two writes of the word that stops kernels.
const PAUSE: Duration = Duration::from_millis(1);

impl Scheduler {
    pub fn cancel(self: &Arc<Self>) -> Result<()> {
        self.context.check()?;
        // The lock's holder may be in a driver call that waits for the very kernel.
        let current = || self.record.lock().upgrade();
        current().inspect(|record| record.stop());
        let mut locked = self.lock_in_time()?;
        locked.in_flight.cancel();
        if let Some(record) = current().filter(|_| locked.in_flight.is_in_doubt()) {
            record.stop();
            if self.context.properties().live_writes && record.request.is_none() {
                let last = SyncPoint::new(&self.timeline, locked.enqueued);
                let queue = self.clone();
                workers::spawn(move || queue.keep_stopping(record, &last));
            }
        }
        // A wait fails by the command that it is for, so an idle queue needs one.
        if locked.in_flight.completed == locked.enqueued {
            let mut entry = locked.number(Operation::Barrier);
            return locked.submit_or_hold(&mut entry);
        }
        locked.advance();
        Ok(())
    }

    /// Writes the record's first word through another queue of the driver's, until `last` has ended.
    /// Once is not enough, as the record may still have to be cleared.
    fn keep_stopping(self: &Arc<Self>, record: Arc<Record>, last: &SyncPoint) {
        let word = record.memory.block.allocator.pinned.lease(size_of::<u32>());
        let stopped = word.and_then(|word| {
            // SAFETY: the memory is ours alone, and that long.
            unsafe { word.pointer.cast::<u32>().write(1) };
            let mut aside = DriverQueue::open(&self.context)?;
            while !last.has_ended() && self.timeline.is_busy() {
                let (from, to) = (word.at(0), record.memory.place());
                let write = Op::Write {
                    from,
                    to,
                    len: size_of::<u32>(),
                };
                if let Err(error) = finish(&mut aside, &write) {
                    // The write may still happen.
                    std::mem::forget((aside, word, record));
                    return Err(error);
                }
                self.poll(0, Pace::Block(PAUSE));
            }
            Ok(())
        });
        if let Err(error) = stopped {
            log::warn!(
                "the kernels of {} cannot be stopped: {error}",
                self.timeline
            );
        }
    }
}

/// The caller keeps what `op` names until this has succeeded.
fn finish(queue: &mut DriverQueue, op: &Op<'_>) -> Result<()> {
    let event = {
        let _access = process::enter()?;
        // SAFETY: it is a copy of a word that both sides have.
        queue.call(|queue| unsafe { queue.submit(op, true) })?;
        Guarded::new(queue.call(|queue| queue.sync_event())?)
    };
    while !process::call(|| event.wait(PAUSE))? {}
    Ok(())
}
