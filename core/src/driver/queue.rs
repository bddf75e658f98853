//! A driver's own queue, and its events.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use polyqueue_backends::{self as backends, AnyEvent, AnyQueue, Device as _};

use super::context::Context;
use crate::error::{Error, Result};
use crate::sys::{Guarded, process};

/// Call it under a queue's lock, which exit waits for. It is empty once the queue is closed, or if
/// that never had a driver.
#[derive(Default)]
pub struct DriverQueue(Option<Guarded<AnyQueue>>);

impl DriverQueue {
    pub fn open(context: &Arc<Context>) -> Result<Self> {
        let queue = context.call(|device| device.create_queue())?;
        context.hardware.queues_made.fetch_add(1, Ordering::SeqCst);
        Ok(Self(Some(Guarded::new(queue))))
    }

    pub fn is_open(&self) -> bool {
        self.0.is_some()
    }

    #[inline(always)]
    pub fn call<T>(
        &mut self,
        call: impl FnOnce(&mut AnyQueue) -> backends::Result<T>,
    ) -> Result<T> {
        match &mut self.0 {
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
