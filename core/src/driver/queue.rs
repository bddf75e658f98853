//! A driver's own queue, and its events.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use polyqueue_backends::{self as backends, AnyEvent, AnyQueue, Device as _, Queue as _};

use super::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::sys::{Guarded, Owner, process};

/// Call it under a queue's lock, which exit waits for. It is empty once the queue is closed, or if
/// that never had a driver.
#[derive(Default)]
pub struct DriverQueue {
    queue: Option<Guarded<AnyQueue>>,
    /// Present if the queue is another library's. It is dropped last.
    owner: Option<Guarded<Owner>>,
}

impl DriverQueue {
    pub fn open(context: &Arc<Context>) -> Result<Self> {
        let queue = context.call(|device| device.create_queue())?;
        context.hardware.queues_made.fetch_add(1, Ordering::SeqCst);
        let (queue, owner) = (Some(Guarded::new(queue)), None);
        Ok(Self { queue, owner })
    }

    /// # Safety
    /// `handle` is a queue of this device, and valid for as long as `owner` lives.
    pub unsafe fn adopt(context: &Arc<Context>, handle: usize, owner: Owner) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        let queue = context.call(|device| unsafe { device.adopt_queue(handle) })?;
        context.hardware.queues_made.fetch_add(1, Ordering::SeqCst);
        let (queue, owner) = (Some(Guarded::new(queue)), Some(Guarded::new(owner)));
        Ok(Self { queue, owner })
    }

    #[inline]
    pub fn is_adopted(&self) -> bool {
        self.owner.is_some()
    }

    /// Why it takes no calls for now, if another library is recording it into a graph.
    #[inline]
    pub fn capture(&mut self) -> Option<Error> {
        let refusal = self
            .is_adopted()
            .then(|| self.call(|queue| queue.check_not_captured()))?;
        refusal
            .err()
            .filter(|error| error.kind() == ErrorKind::Unsupported)
    }

    pub fn is_open(&self) -> bool {
        self.queue.is_some()
    }

    #[inline(always)]
    pub fn call<T>(
        &mut self,
        call: impl FnOnce(&mut AnyQueue) -> backends::Result<T>,
    ) -> Result<T> {
        match &mut self.queue {
            Some(queue) => process::call_entered(
                #[inline(always)]
                || call(queue),
            ),
            None => Err(Error::unsupported("the queue has been closed")),
        }
    }
}

/// A driver's event. It is empty only while its allocation waits to be reused.
#[derive(Default)]
pub struct DriverEvent(pub Option<Guarded<AnyEvent>>);

impl Deref for DriverEvent {
    type Target = AnyEvent;
    #[inline]
    fn deref(&self) -> &AnyEvent {
        self.0.as_ref().expect("filled before it is shared")
    }
}
