//! A lock for sections that neither wait nor call a driver. It has no sleepers to wake, so unlocking
//! is a plain store, and a launch has half as many atomic operations on its buffers.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::lock_api::{self, GuardSend, RawMutex};

use super::backoff;

pub type SpinLock<T> = lock_api::Mutex<RawSpinLock, T>;
pub type SpinGuard<'a, T> = lock_api::MutexGuard<'a, RawSpinLock, T>;

pub struct RawSpinLock(AtomicBool);

impl RawSpinLock {
    #[cold]
    fn wait_for_lock(&self) {
        let attempt = || (!self.0.load(Ordering::Relaxed) && self.try_lock()).then_some(());
        while backoff::spin_for(attempt).is_none() {
            // A yield would never let a holder of lower priority run.
            std::thread::sleep(Duration::from_micros(50));
        }
    }
}

// SAFETY: only the thread that turns the flag from false to true holds the lock, and it acquires
// what the last holder released.
unsafe impl RawMutex for RawSpinLock {
    const INIT: Self = Self(AtomicBool::new(false));
    type GuardMarker = GuardSend;

    #[inline]
    fn lock(&self) {
        if !self.try_lock() {
            self.wait_for_lock();
        }
    }

    #[inline]
    fn try_lock(&self) -> bool {
        !self.0.swap(true, Ordering::Acquire)
    }

    #[inline]
    unsafe fn unlock(&self) {
        self.0.store(false, Ordering::Release);
    }
}

#[cfg(test)]
mod tests {
    use super::SpinLock;

    #[test]
    fn threads_take_turns() {
        let count = SpinLock::new(0);
        let add = || {
            let mut count = count.lock();
            let before = *count;
            std::thread::yield_now();
            *count = before + 1;
        };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..500).for_each(|_| add()));
            }
        });
        assert_eq!(count.into_inner(), 2000);
    }
}
