//! How commands use memory, and entering that in the trackers.

use std::sync::Arc;

use smallvec::SmallVec;

use super::block::Region;
use super::tracker::{AccessTracker, Mode, User};
use crate::sys::{SpinGuard, SpinLock};

pub type Access<'a> = (&'a Region, Mode);

/// Enters all of a command's accesses in one step, so that dependencies form no cycle.
#[inline(always)]
pub fn enter_all(accesses: &[Access<'_>], user: &mut User<'_>) {
    if !try_enter(accesses, user) {
        enter_by_address(accesses.into(), user);
    }
}

/// It never waits for a lock, so any order will do. All are held before the first change, so it
/// changes nothing if one is taken, as it is when two accesses share a block.
#[inline(always)]
fn try_enter(accesses: &[Access<'_>], user: &mut User<'_>) -> bool {
    let trackers = || accesses.iter().map(|(region, _)| &region.block.tracker);
    let locked: usize = trackers()
        .map_while(SpinLock::try_lock)
        .map(std::mem::forget)
        .count();
    for ((region, mode), tracker) in accesses.iter().zip(trackers()).take(locked) {
        // SAFETY: this thread has just taken the lock, and forgotten the guard.
        let mut tracker = unsafe { tracker.make_guard_unchecked() };
        if locked == accesses.len() {
            tracker.enter(region.range(), *mode, user);
        }
    }
    locked == accesses.len()
}

#[inline(never)]
fn enter_by_address(mut accesses: SmallVec<[Access<'_>; 16]>, user: &mut User<'_>) {
    accesses.sort_unstable_by_key(|(region, _)| Arc::as_ptr(&region.block));
    let mut locked: SmallVec<[SpinGuard<'_, AccessTracker>; 16]> = SmallVec::new();
    for of_block in accesses.chunk_by(|(a, _), (b, _)| Arc::ptr_eq(&a.block, &b.block)) {
        let mut tracker = of_block[0].0.block.tracker.lock();
        for (region, mode) in of_block {
            tracker.enter(region.range(), *mode, user);
        }
        locked.push(tracker);
    }
}
