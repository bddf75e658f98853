//! The part of `parking_lot` that the core uses, on shuttle's locks.
#![allow(missing_docs, reason = "as in parking_lot")]

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub use lock_api;
use shuttle::rand::{Rng, thread_rng};
use shuttle::sync;

/// The core gives up on a lock after this long only where it has another way to go on.
const BRIEF: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Mutex<T>(sync::Mutex<T>);

pub struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    inner: Option<sync::MutexGuard<'a, T>>,
}

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        let inner = Some(self.0.lock().unwrap());
        MutexGuard { mutex: self, inner }
    }

    /// A brief attempt on a lock that is held sometimes fails, so that those other ways run too.
    pub fn try_lock_for(&self, limit: Duration) -> Option<MutexGuard<'_, T>> {
        if limit > BRIEF || thread_rng().gen_ratio(3, 4) {
            return Some(self.lock());
        }
        self.try_lock()
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        let inner = Some(self.0.try_lock().ok()?);
        Some(MutexGuard { mutex: self, inner })
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap()
    }
}

impl<T> MutexGuard<'_, T> {
    pub fn unlocked<R>(guard: &mut Self, action: impl FnOnce() -> R) -> R {
        guard.inner = None;
        let result = action();
        *guard = guard.mutex.lock();
        result
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;
    fn deref(&self) -> &T {
        self.inner.as_ref().unwrap()
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.inner.as_mut().unwrap()
    }
}

#[derive(Default)]
pub struct Condvar {
    inner: sync::Condvar,
    waiters: AtomicUsize,
}

impl Condvar {
    pub const fn new() -> Self {
        Self {
            inner: sync::Condvar::new(),
            waiters: AtomicUsize::new(0),
        }
    }

    pub fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
        self.waiters.fetch_add(1, Relaxed);
        guard.inner = guard
            .inner
            .take()
            .map(|held| self.inner.wait(held).unwrap());
    }

    /// Never times out, so that a lost wake-up shows as a deadlock.
    pub fn wait_until<T>(&self, guard: &mut MutexGuard<'_, T>, _: Instant) {
        self.wait(guard);
    }

    /// The core calls this with the mutex held, so the count of waiters is exact.
    pub fn notify_one(&self) -> bool {
        let has_waiter = self
            .waiters
            .fetch_update(Relaxed, Relaxed, |n| n.checked_sub(1));
        if has_waiter.is_ok() {
            self.inner.notify_one();
        }
        has_waiter.is_ok()
    }
}
