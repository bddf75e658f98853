//! Reuses memory, because allocating is slow and freeing may wait for the whole device.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::driver::context::Context;
use crate::driver::hardware::Hardware;
use crate::sched::timeline::{Goal, Timeline};
use crate::sched::wait::{self, Patience};
use crate::sys::process;
use crate::sys::workers::Errand;
use crate::{ErrorKind, Result};

/// Rounds a size up by an eighth at most, so that blocks of similar sizes can stand in for each other.
pub fn size_class(bytes: usize) -> usize {
    const SMALLEST_STEP: usize = 256;
    const LARGEST_STEP: usize = 2 << 20;
    let step: usize = (1 << bytes.max(1).ilog2() >> 3).clamp(SMALLEST_STEP, LARGEST_STEP);
    bytes.checked_next_multiple_of(step).unwrap_or(bytes)
}

pub struct Pool<M: Send + 'static> {
    hardware: &'static Hardware,
    /// Unused bytes above this are freed once the device is idle.
    kept: usize,
    stock: Mutex<Stock<M>>,
}

struct Stock<M> {
    by_size: BTreeMap<usize, Vec<M>>,
    unused: usize,
    allocated: usize,
    trimming: bool,
}

/// A block that returns to its pool when dropped.
pub struct Lease<M: Send + 'static> {
    memory: Option<M>,
    size: usize,
    pool: Arc<Pool<M>>,
}

impl<M: Send + 'static> Pool<M> {
    pub fn new(hardware: &'static Hardware, kept: usize) -> Arc<Self> {
        let stock = Mutex::new(Stock {
            by_size: BTreeMap::new(),
            unused: 0,
            allocated: 0,
            trimming: false,
        });
        Arc::new(Self {
            hardware,
            kept,
            stock,
        })
    }

    /// The bytes that the driver has given, in use or not.
    pub fn allocated(&self) -> usize {
        self.stock.lock().allocated
    }

    pub fn lease(
        self: &Arc<Self>,
        size: usize,
        allocate: impl FnOnce() -> Result<M>,
    ) -> Result<Lease<M>> {
        let reused: Option<M> = self.stock.lock().take(size);
        let memory: M = match reused {
            Some(memory) => memory,
            None => allocate().inspect(|_| self.stock.lock().allocated += size)?,
        };
        Ok(Lease {
            memory: Some(memory),
            size,
            pool: self.clone(),
        })
    }

    /// Frees unused blocks down to `target` bytes, largest first, one in each idle moment.
    fn trim_to(self: Arc<Self>, target: usize) {
        self.hardware.when_idle(move || {
            let mut stock = self.stock.lock();
            stock.by_size.retain(|_, blocks| !blocks.is_empty());
            let largest: Option<usize> = stock.by_size.keys().next_back().copied();
            let Some(size) = largest.filter(|_| stock.unused > target) else {
                stock.trimming = false;
                return;
            };
            let block: Option<M> = stock.take(size);
            stock.allocated -= size;
            drop(stock);
            drop(block);
            self.trim_to(target);
        });
    }
}

impl<M> Stock<M> {
    fn take(&mut self, size: usize) -> Option<M> {
        let block = self.by_size.get_mut(&size)?.pop()?;
        self.unused -= size;
        Some(block)
    }
}

impl<M: Send + 'static> Drop for Pool<M> {
    fn drop(&mut self) {
        let by_size = std::mem::take(&mut self.stock.get_mut().by_size);
        for block in by_size.into_values().flatten() {
            self.hardware.when_idle(move || drop(block));
        }
    }
}

impl<M: Send + 'static> Lease<M> {
    pub fn size(&self) -> usize {
        self.size
    }
}

impl<M: Send + 'static> Deref for Lease<M> {
    type Target = M;
    fn deref(&self) -> &M {
        self.memory.as_ref().expect("present until dropped")
    }
}

impl<M: Send + 'static> Drop for Lease<M> {
    fn drop(&mut self) {
        let memory: Option<M> = self.memory.take();
        if process::is_forked() {
            return std::mem::forget(memory);
        }
        let mut stock = self.pool.stock.lock();
        stock.by_size.entry(self.size).or_default().extend(memory);
        stock.unused += self.size;
        if stock.unused > self.pool.kept && !std::mem::replace(&mut stock.trimming, true) {
            drop(stock);
            self.pool.clone().trim_to(self.pool.kept);
        }
    }
}

/// Allocates, and if memory is short, tries again with what work in flight and the pools give back.
pub fn with_room<T>(context: &Arc<Context>, allocate: impl Fn() -> Result<T>) -> Result<T> {
    let is_short = |result: &Result<T>| {
        (result.as_ref()).is_err_and(|error| error.kind() == ErrorKind::OutOfMemory)
    };
    let hardware = context.hardware;
    let first = allocate();
    // Nothing is freed while a kernel spins, and it might spin until this call returns.
    if !is_short(&first) || hardware.has_spinner() {
        return first;
    }
    // Later commands are left out, or another thread could keep this one here for ever.
    let with_last = |timeline: Arc<Timeline>| {
        let last: u64 = timeline.lock_briefly()?.state.enqueued;
        Some((timeline, last))
    };
    let queues: Vec<_> = hardware
        .timelines()
        .into_iter()
        .filter_map(with_last)
        .collect();
    let mut latest = first;
    let mut may_free_more = true;
    while may_free_more {
        may_free_more = false;
        for (timeline, last) in &queues {
            match wait_for_driver(timeline, *last) {
                Err(error) if error.kind() == ErrorKind::Timeout => return latest,
                waited => may_free_more |= waited.unwrap_or(false),
            }
        }
        latest = allocate();
        if !is_short(&latest) {
            return latest;
        }
    }
    for opening in hardware.contexts() {
        opening.device_memory.clone().trim_to(0);
        opening.pinned_memory.clone().trim_to(0);
    }
    let freeing = Errand::start(move || {
        hardware.do_chores();
        Ok(())
    });
    freeing.finish().map_or(latest, |()| allocate())
}

/// Waits for what the driver has of the commands up to `last`, and says whether that was anything.
/// Held commands may need the caller, so they are not waited for.
fn wait_for_driver(timeline: &Arc<Timeline>, last: u64) -> Result<bool> {
    let mut locked = timeline.lock_in_time()?;
    locked.advance();
    locked.mark();
    locked.state.flight.release_events();
    let goal = Goal::end_of(timeline, locked.state.flight.submitted.min(last));
    drop(locked);
    let had_work = !goal.point.has_ended();
    wait::wait(&goal, Patience::UntilStalled).map(|()| had_work)
}

#[cfg(test)]
mod tests {
    use super::size_class;

    #[test]
    fn a_size_class_wastes_an_eighth_at_most() {
        assert_eq!([1, 256, 257].map(size_class), [256, 256, 512]);
        for bytes in (11..40).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1]) {
            assert!((bytes..=bytes + bytes / 8).contains(&size_class(bytes)));
        }
        assert_eq!(size_class(usize::MAX), usize::MAX);
    }
}
