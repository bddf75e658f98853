//! Hands operations to the driver, and guesses how long each will take.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::Instant;

use polyqueue_backends::{NativeHandles, Op, Queue as _, SMALL_WRITE};

use super::InFlight;
use crate::command::HostStep;
use crate::config::limits;
use crate::error::Result;
use crate::memory::{Chunk, Region};
use crate::program::Kernel;
use crate::program::kernel::ShortUpTo;
use crate::sched::batch::hash_buffers;
use crate::sched::checks::Checks;
use crate::sched::resources::Trial;

/// The weight of an operation that gets a fence of its own.
pub(super) const HEAVY: u64 = limits::FENCE_STRIDE;

impl InFlight {
    /// A guess at the length of `op`, so that long work gets fences more often. A launch of `kernel`
    /// gets its own until that has been seen to be short on a grid at least as large.
    #[inline(always)]
    fn weigh(&mut self, op: &Op<'_>, kernel: Option<&Kernel>) -> u64 {
        match (op, kernel) {
            (Op::Launch { geometry, .. }, Some(kernel)) => {
                let items: usize = geometry.global.iter().product();
                weigh_by_size(
                    &mut self.resources.trials,
                    (kernel.short_up_to(), items),
                    self.issued,
                )
            }
            (Op::Copy2d { width, rows, .. }, _) => 1 + ((width * rows) >> 20) as u64,
            (
                Op::Write { len, .. }
                | Op::Read { len, .. }
                | Op::Copy { len, .. }
                | Op::Fill { len, .. },
                _,
            ) => 1 + (len >> 20) as u64,
            _ => HEAVY,
        }
    }

    /// Hands over one operation, which is a launch if there is a `kernel`.
    #[inline(always)]
    pub fn submit(&mut self, op: &Op<'_>, kernel: Option<&Kernel>, awaited: bool) -> Result<()> {
        match kernel {
            Some(kernel) if kernel.is_checked() => self.submit_checked(op, kernel, awaited),
            _ => self.submit_as_it_is(op, kernel, awaited),
        }
    }

    #[inline(never)]
    fn submit_checked(&mut self, op: &Op<'_>, kernel: &Kernel, awaited: bool) -> Result<()> {
        let mut checks: Box<Checks> = match self.resources.checks.take() {
            Some(checks) => checks,
            None => Checks::new(&self.allocator, &self.record_slot)?,
        };
        let mut submitted: Result<()> = Ok(());
        if let Some(clear) = checks.clearing() {
            submitted = self.submit_as_it_is(&clear, None, false);
        }
        if submitted.is_ok() {
            checks.note_launch(kernel, self.submitted + 1, self.issued + 1);
            submitted = checks.complete(op, kernel, |op| {
                self.submit_as_it_is(op, Some(kernel), awaited)
            });
        }
        self.resources.checks = Some(checks);
        submitted
    }

    #[inline(always)]
    fn submit_as_it_is(
        &mut self,
        op: &Op<'_>,
        kernel: Option<&Kernel>,
        awaited: bool,
    ) -> Result<()> {
        // The first command on an idle queue is often waited for at once.
        let was_idle = !self.is_busy();
        let weight: u64 = self.weigh(op, kernel);
        self.count(1, weight);
        let sync_follows = awaited || was_idle || self.is_fence_due();
        let may_wait = kernel.filter(|_| !(awaited || was_idle) && weight < HEAVY);
        let is_gathered: Result<bool> = match (&mut self.batcher, may_wait) {
            (None, _) => Ok(false),
            (Some(_), None) => self.end_burst().map(|()| false),
            (Some(batcher), Some(kernel)) => match batcher.burst.begins() {
                true => Ok(false),
                false => self.gather(kernel, (false, hash_buffers(op)), &|batch| batch.push(op)),
            },
        };
        let submitted = match is_gathered {
            // SAFETY: the API checked the operation. Its command is held or in `resources` until a later
            // fence has completed, and the allocator keeps its memory until the command has ended.
            Ok(false) => self.queue.call(
                #[inline(always)]
                |queue| unsafe { queue.submit(op, sync_follows) },
            ),
            other => other.map(drop),
        };
        if submitted.is_err() {
            // A refusal is quick, and says nothing of the kernel.
            (self.resources.trials).pop_back_if(|trial| trial.issued + 1 == self.issued);
        }
        submitted
    }

    pub fn submit_small(&mut self, bytes: &[u8; SMALL_WRITE], to: &Region) -> Result<()> {
        if self.submit_as_launch(&bytes[..to.len], to)? {
            return Ok(());
        }
        let (ring, offset) = self.resources.staging.keep_small(bytes)?;
        let (from, to, len) = (ring.at(offset), to.place(), to.len);
        self.submit(&Op::Write { from, to, len }, None, false)
    }

    /// Lets a native command have the driver's queue, until `take_back`.
    pub fn lend(&mut self) -> Result<NativeHandles> {
        self.is_lent = true;
        self.queue.call(|queue| queue.native())
    }

    /// Counts what it may have enqueued, also if it then failed or was cancelled.
    pub fn take_back(&mut self, step: &HostStep) {
        self.is_lent = false;
        _ = self.queue.call(|queue| {
            queue.end_native();
            Ok(())
        });
        if step.is_polled {
            return;
        }
        // Nothing is known of it but where it is made, and the size of its buffers.
        let size: usize = step.accesses.iter().map(|(region, _)| region.len).sum();
        let known: &ShortUpTo = self
            .resources
            .library_calls
            .entry(step.origin.id())
            .or_default();
        let weight: u64 = match step.only_enqueues && size > 0 {
            true => weigh_by_size(&mut self.resources.trials, (known, size), self.issued),
            false => HEAVY,
        };
        self.count(
            limits::OPERATIONS_PER_NATIVE,
            weight.max(limits::OPERATIONS_PER_NATIVE),
        );
    }

    /// Hands over a piece of a copy. Returns how many are left.
    pub fn submit_chunk(&mut self, chunk: Chunk<'_>) -> Result<usize> {
        if chunk.is_urgent() {
            self.unfenced_weight += HEAVY;
        }
        let (submitted, left) = (self.submit(&chunk.op(), None, false), chunk.parts_left);
        (self.resources.staging).keep(chunk, self.issued, submitted.is_ok());
        submitted.map(|()| left)
    }
}

/// Work that is not known to be short is timed, behind so many `issued` operations.
#[inline(always)]
fn weigh_by_size(
    trials: &mut VecDeque<Trial>,
    (short_up_to, size): (&ShortUpTo, usize),
    issued: u64,
) -> u64 {
    if size <= short_up_to.load(Ordering::Relaxed) {
        return 1 + (size >> 18) as u64;
    }
    begin_trial(trials, short_up_to, size, issued);
    HEAVY
}

#[cold]
fn begin_trial(trials: &mut VecDeque<Trial>, short_up_to: &ShortUpTo, size: usize, issued: u64) {
    trials.push_back(Trial {
        short_up_to: short_up_to.clone(),
        size,
        began: Instant::now(),
        issued,
    });
}
