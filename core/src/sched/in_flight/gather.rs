//! The way of launches and small writes through a batch.

use polyqueue_backends::Batch;

use super::InFlight;
use crate::error::Result;
use crate::memory::Region;
use crate::program::Kernel;
use crate::sched::batch::{self, Batcher, Member};
use crate::sched::graph_cache::Counts;

impl InFlight {
    /// Has the batch take what `push` gives it, or else returns false with nothing gathered.
    #[inline(never)]
    pub(super) fn gather(
        &mut self,
        kernel: &Kernel,
        (is_write, buffers): (bool, u64),
        push: &dyn Fn(&mut dyn Batch) -> bool,
    ) -> Result<bool> {
        if self.batcher.as_ref().is_some_and(|own| own.is_full()) {
            self.send_batch()?;
        }
        let (counts, seq) = (self.counts(), self.submitted + 1);
        let batcher: &mut Batcher = self.batcher.as_mut().expect("the caller has looked");
        if batcher.has_lost() || !self.queue.call(|queue| Ok(push(batch::batch_of(queue))))? {
            return self.end_burst().map(|()| false);
        }
        if batcher.add(
            Member {
                seq,
                is_write,
                buffers,
            },
            kernel.for_queue(self.spare.queue_number),
            counts,
        ) {
            let producer = self.timeline.producer.clone();
            let tend = move || producer.upgrade().is_some_and(|own| own.tend_batch());
            self.timeline.context.hardware.ticker.add(tend);
        }
        if batcher.is_lone() {
            batcher
                .send(&mut self.queue, counts)
                .map_err(|own| own.error)?;
        }
        Ok(true)
    }

    /// Hands over what has been gathered. A refusal fails the queue, as it is of earlier commands.
    #[inline]
    pub(super) fn send_batch(&mut self) -> Result<()> {
        let counts: Counts = self.counts();
        let Some(batcher) = self.batcher.as_mut().filter(|own| !own.is_empty()) else {
            return Ok(());
        };
        match batcher.send(&mut self.queue, counts) {
            Ok(batched) => self.batched += batched,
            Err(refusal) => {
                let (seq, cause) = (refusal.seq, refusal.locate(&self.timeline));
                self.spoil(seq, cause.clone());
                return Err(cause);
            }
        }
        Ok(())
    }

    /// Call before the driver's queue gets anything but a launch that may wait, or a fence.
    #[inline]
    pub fn end_burst(&mut self) -> Result<()> {
        let sent: Result<()> = self.send_batch();
        self.batcher
            .iter_mut()
            .for_each(|own| own.burst.interrupt());
        sent
    }

    /// Sends a batch that has waited long enough. Returns whether to look again.
    pub fn tend_batch(&mut self) -> bool {
        let is_due: Option<bool> = self.batcher.as_mut().and_then(|own| own.tend());
        if is_due == Some(true) {
            self.fence();
        }
        is_due.is_some()
    }

    fn counts(&self) -> Counts {
        let (issued, retired) = (self.issued, self.retired);
        Counts { issued, retired }
    }

    /// Hands over a small write as a launch, if it follows one. Returns whether it did.
    pub(super) fn submit_as_launch(&mut self, bytes: &[u8], to: &Region) -> Result<bool> {
        let host = self.batcher.as_ref().and(self.resources.recent_kernel());
        let Some(host) = host.filter(|_| self.is_busy()).cloned() else {
            return Ok(false);
        };
        self.batcher
            .iter_mut()
            .for_each(|own| _ = own.burst.begins());
        let push = |batch: &mut dyn Batch| batch.push_write(host.driver(), to.place(), bytes);
        let is_gathered: Result<bool> = self.gather(&host, (true, 0), &push);
        if !matches!(is_gathered, Ok(false)) {
            self.count(1, 1);
            self.resources.hosts.push_back((self.issued, host));
        }
        is_gathered
    }
}
