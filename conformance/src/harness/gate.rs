//! Holding a queue back, and hearing from the library's threads.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use polyqueue::{BoxError, Queue, Signal};

use super::check::PATIENCE;
use super::{Outcome, Stop, lock};

/// Carries values out of host functions and callbacks, in the order that they were posted.
pub struct Mailbox<T>(Arc<(Mutex<VecDeque<T>>, Condvar)>);

impl<T> Mailbox<T> {
    /// An empty mailbox, twice: one to keep and one to move into a closure.
    pub fn pair() -> (Self, Self) {
        let mailbox = Self(Arc::default());
        (mailbox.clone(), mailbox)
    }

    /// Adds a value.
    pub fn post(&self, value: T) {
        let (values, posted) = &*self.0;
        lock(values).push_back(value);
        posted.notify_all();
    }

    /// Waits for the next value, but not for ever. It makes no call to the library.
    pub fn take(&self) -> std::io::Result<T> {
        let (values, posted) = &*self.0;
        let (mut values, _) = posted
            .wait_timeout_while(lock(values), PATIENCE, |values| values.is_empty())
            .unwrap_or_else(PoisonError::into_inner);
        let nothing = || std::io::Error::other(format!("nothing was posted for {PATIENCE:?}"));
        values.pop_front().ok_or_else(nothing)
    }

    /// Everything posted so far.
    pub fn drain(&self) -> Vec<T> {
        lock(&self.0.0).drain(..).collect()
    }
}

impl<T: Send + 'static> Mailbox<T> {
    /// Enqueues a host function that posts `value`.
    pub fn post_from(&self, queue: &Queue, value: T) -> polyqueue::Result<()> {
        let mailbox = self.clone();
        queue.host_fn(move || {
            mailbox.post(value);
            Ok(())
        })
    }
}

impl<T> Clone for Mailbox<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// A host function that blocks its queue until it is opened or dropped, and fails if neither
/// happens in time. What is enqueued behind it is certain not to have started.
#[must_use = "a gate opens when it is dropped"]
pub struct Gate {
    verdict: Mailbox<Result<(), BoxError>>,
    entered: Mailbox<()>,
    /// A signal that the queue waits for ahead of the host function.
    latch: Option<Signal<u32>>,
}

impl Gate {
    /// A gate that is nothing but a host function, whatever that costs under forced blocking.
    #[track_caller]
    pub fn host_function(queue: &Queue) -> Outcome<Self> {
        let (verdict, awaited) = Mailbox::pair();
        let (entered, enter) = Mailbox::pair();
        queue.host_fn(move || {
            enter.post(());
            awaited.take()?
        })?;
        Ok(Self {
            verdict,
            entered,
            latch: None,
        })
    }

    /// Forced blocking waits a second for a blocked host function, but not at all for a signal.
    #[track_caller]
    pub(super) fn behind_signal(queue: &Queue) -> Outcome<Self> {
        let latch = queue.device().signal(0)?;
        queue.wait_signal(&latch, 1)?;
        let mut gate = Self::host_function(queue).inspect_err(|_| latch.store(1))?;
        gate.latch = Some(latch);
        Ok(gate)
    }

    fn unlatch(&self) {
        if let Some(latch) = &self.latch {
            latch.store(1);
        }
    }

    /// Waits until the host function runs, and so until everything before it has ended.
    #[track_caller]
    pub fn wait_until_reached(&self) -> Outcome {
        self.unlatch();
        self.entered.take().map_err(Stop::from)
    }

    /// Lets the queue go on.
    pub fn open(self) {}

    /// Makes the host function return an error with this text.
    pub fn fail(self, text: &str) {
        self.verdict.post(Err(text.into()));
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.verdict.post(Ok(()));
        self.unlatch();
    }
}
