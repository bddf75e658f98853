//! Releases driver objects whose work has ended, at a moment when that can hold nobody up.
//!
//! A release may wait for every kernel on the device. So it runs on one of our threads, when the
//! device is idle or memory is wanted, and never while a kernel may be spinning on a signal.

use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::sys::{Errand, Guard, Mutex, process, workers};

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct DeletionQueue {
    busy_queues: AtomicUsize,
    spinners: AtomicUsize,
    blocking_calls: AtomicUsize,
    /// So that a queue that drains need not take the lock that all queues share.
    has_backlog: AtomicBool,
    backlog: Mutex<Backlog>,
}

#[derive(Default)]
struct Backlog {
    releases: VecDeque<Job>,
    /// How many of the first do not wait for the device to be idle.
    hurried: usize,
    has_thread: bool,
    /// Present during a release: who to tell when it is over.
    after_release: Option<Vec<Job>>,
}

impl DeletionQueue {
    pub fn queue_became_busy(&self) {
        self.busy_queues.fetch_add(1, SeqCst);
    }

    pub fn queue_became_idle(&'static self) {
        if self.busy_queues.fetch_sub(1, SeqCst) == 1 && self.has_backlog.load(SeqCst) {
            self.schedule(&mut self.backlog.lock());
        }
    }

    pub fn is_idle(&self) -> bool {
        self.busy_queues.load(SeqCst) == 0 && !self.has_spinner()
    }

    /// Whether a launch that takes a signal, and so may never end by itself, is in flight.
    #[inline]
    pub fn has_spinner(&self) -> bool {
        self.spinners.load(SeqCst) > 0
    }

    /// Holds releases back for a kernel that may spin. A release that has begun would wait for that
    /// kernel, so then it refuses, and calls `retry` when the release is over.
    pub fn admit_spinner(&'static self, retry: impl FnOnce() + Send + 'static) -> Option<Spinner> {
        let mut backlog = self.backlog.lock();
        if let Some(waiting) = &mut backlog.after_release {
            waiting.push(Box::new(retry));
            return None;
        }
        self.spinners.fetch_add(1, SeqCst);
        Some(Spinner(self))
    }

    /// Whether a driver call may be waiting for running kernels. Some drivers do that under a lock
    /// that every other call needs, even a query.
    #[inline]
    pub fn is_blocked(&self) -> bool {
        self.blocking_calls.load(SeqCst) > 0
    }

    pub fn begin_blocking_call(&'static self) -> BlockingCall {
        self.blocking_calls.fetch_add(1, SeqCst);
        BlockingCall(self)
    }

    pub fn release(&'static self, object: impl Send + 'static) {
        if !process::is_running() {
            return std::mem::forget(object);
        }
        let mut backlog = self.backlog.lock();
        backlog.releases.push_back(Box::new(move || drop(object)));
        self.has_backlog.store(true, SeqCst);
        self.schedule(&mut backlog);
    }

    /// Releases all that is waiting, even if the device is busy. The errand ends when that is done.
    pub fn hurry(&'static self) -> Errand<()> {
        let (errand, report) = Errand::new(|| Ok(()));
        let mut backlog = self.backlog.lock();
        backlog.releases.push_back(Box::new(report));
        backlog.hurried = backlog.releases.len();
        self.schedule(&mut backlog);
        errand
    }

    fn may_release(&self, backlog: &Backlog) -> bool {
        !backlog.releases.is_empty()
            && (self.is_idle() || backlog.hurried > 0 && !self.has_spinner())
    }

    fn schedule(&'static self, backlog: &mut Backlog) {
        if !backlog.has_thread && self.may_release(backlog) {
            backlog.has_thread = true;
            workers::spawn(|| self.work());
        }
    }

    fn work(&'static self) {
        let mut backlog = self.backlog.lock();
        while self.may_release(&backlog)
            && let Ok(_access) = process::enter()
            && let Some(release) = backlog.releases.pop_front()
        {
            backlog.hurried = backlog.hurried.saturating_sub(1);
            backlog.after_release = Some(Vec::new());
            let _blocking = (!self.is_idle()).then(|| self.begin_blocking_call());
            Guard::unlocked(&mut backlog, || _ = workers::catch_panic(release));
            (backlog.after_release.take().into_iter().flatten()).for_each(workers::spawn);
        }
        backlog.has_thread = false;
        self.has_backlog.store(!backlog.releases.is_empty(), SeqCst);
    }
}

/// Lives as long as a launch that takes a signal is in flight.
pub struct Spinner(&'static DeletionQueue);

impl Drop for Spinner {
    fn drop(&mut self) {
        self.0.spinners.fetch_sub(1, SeqCst);
        if process::is_running() {
            self.0.schedule(&mut self.0.backlog.lock());
        }
    }
}

/// Lives as long as a driver call that may wait for the device.
pub struct BlockingCall(&'static DeletionQueue);

impl Drop for BlockingCall {
    fn drop(&mut self) {
        self.0.blocking_calls.fetch_sub(1, SeqCst);
    }
}

/// A driver object that goes to a deletion queue when it is dropped.
pub struct Deferred<T: Send + 'static> {
    object: ManuallyDrop<T>,
    queue: Option<&'static DeletionQueue>,
}

impl<T: Send + 'static> Deferred<T> {
    pub fn new(object: T, queue: &'static DeletionQueue) -> Self {
        let (object, queue) = (ManuallyDrop::new(object), Some(queue));
        Self { object, queue }
    }

    /// For one whose drop calls no driver, and so need not wake a thread.
    pub fn inert(object: T) -> Self {
        let (object, queue) = (ManuallyDrop::new(object), None);
        Self { object, queue }
    }
}

impl<T: Send + 'static> Deref for Deferred<T> {
    type Target = T;
    #[inline]
    fn deref(&self) -> &T {
        &self.object
    }
}

impl<T: Send + 'static> DerefMut for Deferred<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.object
    }
}

impl<T: Send + 'static> Drop for Deferred<T> {
    fn drop(&mut self) {
        // SAFETY: the object is not used again.
        let object: T = unsafe { ManuallyDrop::take(&mut self.object) };
        if let Some(queue) = self.queue {
            queue.release(object);
        }
    }
}
