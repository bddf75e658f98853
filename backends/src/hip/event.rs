//! Events, which each queue reuses.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;

use super::context::Context;
use super::driver::Own;
use super::sys::{self, Handle};
use crate::table::poll_twice;
use crate::{AnyEvent, Error, ErrorKind, Event, Result};

/// How many finished events a pool keeps.
const KEPT: usize = 1024;

/// A queue's finished events of one kind.
pub(super) struct EventPool {
    free: Mutex<Vec<Handle>>,
    flags: u32,
    context: Arc<Context>,
}

// SAFETY: events are tied to no thread, and the driver's calls are thread-safe.
unsafe impl Send for EventPool {}
// SAFETY: as above.
unsafe impl Sync for EventPool {}

impl EventPool {
    pub fn new(context: &Arc<Context>, timed: bool) -> Arc<Self> {
        let timing = if timed { 0 } else { sys::EVENT_UNTIMED };
        Arc::new(Self {
            free: Mutex::default(),
            flags: context.driver.pick(sys::EVENT_SEEN_BY_HOST) | timing,
            context: context.clone(),
        })
    }

    /// An event that nothing refers to, ready to be recorded.
    #[inline]
    pub fn take(self: &Arc<Self>) -> Result<HipEvent> {
        let reused = self.free.lock().pop();
        let raw = match reused {
            Some(raw) => raw,
            // SAFETY: the driver writes one handle.
            None => (self.context).get(|api, out| unsafe { api.event_create(out, self.flags) })?,
        };
        let pool = self.clone();
        Ok(HipEvent {
            raw,
            pool,
            reusable: true,
        })
    }

    fn destroy(&self, event: Handle) {
        // SAFETY: the event is ours, and has left the pool for good.
        (self.context).release(|api| unsafe { api.event_destroy(event) });
    }
}

impl Drop for EventPool {
    fn drop(&mut self) {
        for event in std::mem::take(self.free.get_mut()) {
            self.destroy(event);
        }
    }
}

/// A recorded `hipEvent_t` or `CUevent`.
pub struct HipEvent {
    pub(super) raw: Handle,
    pool: Arc<EventPool>,
    reusable: bool,
}

// SAFETY: events are tied to no thread, and the driver's calls are thread-safe.
unsafe impl Send for HipEvent {}
// SAFETY: as above.
unsafe impl Sync for HipEvent {}

impl HipEvent {
    /// For an event that may still be pending when it is dropped.
    pub(super) fn forbid_reuse(&mut self) {
        self.reusable = false;
    }

    #[inline]
    pub(super) fn is_from(&self, pool: &Arc<EventPool>) -> bool {
        Arc::ptr_eq(&self.pool, pool)
    }

    #[inline]
    pub(super) fn of(event: &AnyEvent) -> Result<&Self> {
        match event {
            AnyEvent::Hip(event) => Ok(event),
            #[allow(unreachable_patterns, reason = "reached when another backend is on")]
            _ => Err(Error::new(ErrorKind::Driver, "not a HIP or CUDA event")),
        }
    }
}

impl Event for HipEvent {
    #[inline]
    fn wait(&self, limit: Duration) -> Result<bool> {
        let context = &self.pool.context;
        // SAFETY: the event is alive.
        let poll = || context.poll(|api| unsafe { api.event_query(self.raw) });
        let is_done = poll_twice(limit, poll)?;
        // CUDA writes what kernels have printed when the host synchronizes, but not when it polls.
        if is_done
            && context.prints.load(Relaxed)
            && let Own::Cuda(cuda) = &context.driver.own
        {
            // SAFETY: the event is alive, and complete, so this does not wait.
            context.call(|_| unsafe { cuda.event_synchronize(self.raw) })?;
        }
        Ok(is_done)
    }

    fn since(&self, earlier: &AnyEvent) -> Result<Option<Duration>> {
        let start = Self::of(earlier)?.raw;
        // SAFETY: both events are alive, and `out` is one float.
        let milliseconds: f32 = self.pool.context.get(|api, out: *mut f32| unsafe {
            // A driver may report success and write nothing, which must not read as no time at all.
            out.write(f32::NAN);
            api.event_elapsed(out, start, self.raw)
        })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).ok())
    }
}

impl Drop for HipEvent {
    #[inline]
    fn drop(&mut self) {
        let mut free = self.pool.free.lock();
        if self.reusable && free.len() < KEPT {
            free.push(self.raw);
        } else {
            drop(free);
            self.pool.destroy(self.raw);
        }
    }
}
