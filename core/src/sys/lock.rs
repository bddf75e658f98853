//! Locks with ranks. A thread may wait only for a lock of a later rank than all that it holds, so
//! locks cannot deadlock. Debug builds check that.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use parking_lot::MutexGuard;

pub mod rank {
    /// A device's default queue and modules, and a graph's recording.
    pub const HANDLE: u32 = 0;
    /// A queue's open range.
    pub const RANGE: u32 = 1;
    /// A queue's state. Driver calls that do not wait for the device are made under it.
    pub const QUEUE: u32 = 2;
    /// The commands that start in one order.
    pub const LINEUP: u32 = 3;
    /// Allocators, pools, watchers and traces.
    pub const STORE: u32 = 4;
    /// Under it, nothing is locked but the workers and the timer.
    pub const LEAF: u32 = 5;
}

thread_local! {
    /// How many locks this thread holds, in a byte for each rank.
    static HELD: Cell<u64> = const { Cell::new(0) };
}

/// Call before running a user's code or waiting for a device.
#[track_caller]
pub fn assert_none_held() {
    assert_none_from(0);
}

#[inline]
#[track_caller]
fn assert_none_from(rank: u32) {
    if cfg!(debug_assertions) {
        let held: u64 = HELD.try_with(Cell::get).unwrap_or(0);
        assert!(held >> (8 * rank) == 0, "rank {rank} under {held:#x}");
    }
}

#[inline]
fn count(rank: u32, change: i64) {
    if cfg!(debug_assertions) {
        _ = HELD.try_with(|held| held.set(held.get().wrapping_add_signed(change << (8 * rank))));
    }
}

#[derive(Default)]
pub struct Mutex<T, const RANK: u32 = { rank::LEAF }>(parking_lot::Mutex<T>);

pub struct Guard<'a, T, const RANK: u32>(MutexGuard<'a, T>);

impl<T, const RANK: u32> Mutex<T, RANK> {
    pub const fn new(value: T) -> Self {
        Self(parking_lot::Mutex::new(value))
    }

    #[inline]
    #[track_caller]
    pub fn lock(&self) -> Guard<'_, T, RANK> {
        assert_none_from(RANK);
        Guard::new(self.0.lock())
    }

    /// It never waits, so it is allowed under any lock.
    #[inline]
    pub fn try_lock(&self) -> Option<Guard<'_, T, RANK>> {
        self.0.try_lock().map(Guard::new)
    }

    #[track_caller]
    pub fn try_lock_for(&self, limit: Duration) -> Option<Guard<'_, T, RANK>> {
        assert_none_from(RANK);
        self.0.try_lock_for(limit).map(Guard::new)
    }
}

impl<'a, T, const RANK: u32> Guard<'a, T, RANK> {
    #[inline]
    fn new(guard: MutexGuard<'a, T>) -> Self {
        count(RANK, 1);
        Self(guard)
    }

    pub fn unlocked<R>(guard: &mut Self, action: impl FnOnce() -> R) -> R {
        count(RANK, -1);
        let result = MutexGuard::unlocked(&mut guard.0, action);
        count(RANK, 1);
        result
    }
}

impl<T, const RANK: u32> Deref for Guard<'_, T, RANK> {
    type Target = T;
    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T, const RANK: u32> DerefMut for Guard<'_, T, RANK> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T, const RANK: u32> Drop for Guard<'_, T, RANK> {
    #[inline]
    fn drop(&mut self) {
        count(RANK, -1);
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::{Mutex, rank};

    #[test]
    #[should_panic(expected = "rank 2 under")]
    fn a_lock_out_of_order_is_caught() {
        let (queue, leaf) = (Mutex::<_, { rank::QUEUE }>::new(()), Mutex::<_>::new(()));
        drop((queue.lock(), leaf.lock()));
        drop((leaf.lock(), queue.lock()));
    }
}
