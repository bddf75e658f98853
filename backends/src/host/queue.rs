//! Queues and events.

use std::ptr;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::dispatch::Dispatcher;
use super::stream::{Point, Stream, Task};
use super::work::Work;
use crate::{AnyEvent, Error, ErrorKind, Event, NativeHandles, Op, Queue, Result};

/// An in-order queue whose work runs on other threads, and starts without a flush.
pub struct HostQueue {
    stream: Arc<Stream>,
}

impl HostQueue {
    pub(super) fn new(dispatcher: Arc<Dispatcher<Stream>>) -> Self {
        Self {
            stream: Stream::new(dispatcher),
        }
    }

    fn event(&self, time: Option<Arc<OnceLock<Instant>>>) -> AnyEvent {
        let point = self.stream.end();
        HostEvent { point, time }.into()
    }
}

impl Queue for HostQueue {
    unsafe fn submit(&mut self, op: &Op<'_>, _sync_follows: bool) -> Result<()> {
        // SAFETY: the caller keeps what `op` names alive until a later event has completed.
        self.stream.push(Task::Work(unsafe { Work::new(op) }?))
    }

    fn sync_event(&mut self) -> Result<AnyEvent> {
        Ok(self.event(None))
    }

    fn timestamp(&mut self) -> Result<AnyEvent> {
        let time = Arc::new(OnceLock::new());
        self.stream.push(Task::ReadClock(time.clone()))?;
        Ok(self.event(Some(time)))
    }

    unsafe fn wait_event(&mut self, event: &AnyEvent) -> Result<()> {
        let point = &HostEvent::of(event).point;
        self.stream.push(Task::Wait(point.clone()))
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn set_profiling(&mut self, _on: bool) -> Result<()> {
        Ok(())
    }

    fn native(&mut self) -> Result<NativeHandles> {
        Ok(NativeHandles {
            queue: ptr::null_mut(),
            context: ptr::null_mut(),
            device: ptr::null_mut(),
        })
    }
}

/// A point in a [`HostQueue`].
pub struct HostEvent {
    point: Point,
    time: Option<Arc<OnceLock<Instant>>>,
}

impl HostEvent {
    fn of(event: &AnyEvent) -> &Self {
        match event {
            AnyEvent::Host(event) => event,
            #[allow(unreachable_patterns, reason = "reached with other backends on")]
            _ => unreachable!("an event of this backend"),
        }
    }

    fn time(&self) -> Option<Instant> {
        self.time.as_ref()?.get().copied()
    }
}

impl Event for HostEvent {
    fn wait(&self, limit: Duration) -> Result<bool> {
        let sleep = || self.point.reached_by(Instant::now().checked_add(limit));
        if !self.point.is_reached() && (limit.is_zero() || !sleep()) {
            // A caller may poll with no pause, and a kernel may share this core.
            std::hint::spin_loop();
            return Ok(false);
        }
        match self.point.fault() {
            Some(fault) => Err(Error::new(ErrorKind::DeviceLost, fault)),
            None => Ok(true),
        }
    }

    fn since(&self, earlier: &AnyEvent) -> Result<Option<Duration>> {
        let times = self.time().zip(Self::of(earlier).time());
        Ok(times.and_then(|(end, start)| end.checked_duration_since(start)))
    }
}
