//! OpenCL events.

use std::fmt::Display;
use std::time::{Duration, Instant};

use opencl_sys::{self as cl, cl_event, cl_int};

use super::context::Handle;
use super::status::{describe, query};
use super::sys::Core;
use crate::table::poll_twice;
use crate::{AnyEvent, Error, ErrorKind, Event, Result};

/// A rusticl without a clock numbers a command's four times from 0 to 3.
const LAST_PLACEHOLDER: u64 = 3;

/// How long a driver may take to get memory ready, with nothing else on the queue.
const MEMORY_LIMIT: Duration = Duration::from_secs(30);

/// A command's own event, or that of a marker or barrier.
pub struct OpenClEvent(Handle);

impl OpenClEvent {
    /// # Safety
    /// The caller hands over a reference to `raw`.
    pub(super) unsafe fn new(cl: &'static Core, raw: cl_event) -> Self {
        // SAFETY: the caller's promise is the same.
        Self(unsafe { Handle::new(cl, raw, Core::release_event) })
    }

    pub(super) fn of(event: &AnyEvent) -> Result<&Self> {
        match event {
            AnyEvent::OpenCl(event) => Ok(event),
            #[allow(unreachable_patterns, reason = "reached when another backend is on")]
            _ => Err(Error::new(ErrorKind::Driver, "not an OpenCL event")),
        }
    }

    pub(super) fn raw(&self) -> cl_event {
        self.0.raw
    }

    /// Flushes the queue of a command that gets memory ready, and waits for it.
    pub(super) fn finish(&self, queue: &Handle, purpose: impl Display) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { queue.cl.flush(queue.raw) }.check()?;
        let start = Instant::now();
        while !self.wait(Duration::from_micros(50))? {
            if start.elapsed() > MEMORY_LIMIT {
                let message = format!("the driver did not {purpose} within {MEMORY_LIMIT:?}");
                return Err(Error::new(ErrorKind::Driver, message));
            }
        }
        Ok(())
    }

    fn poll(&self) -> Result<bool> {
        let (cl, raw) = (self.0.cl, self.raw());
        // SAFETY: the event is alive, and the query passes a buffer of the stated size.
        let status: cl_int = query(|room, value, size| unsafe {
            cl.get_event_info(
                raw,
                cl::CL_EVENT_COMMAND_EXECUTION_STATUS,
                room,
                value,
                size,
            )
        })?;
        match status {
            // Only a wait makes the work's writes visible. It returns at once now.
            // SAFETY: the event is alive.
            cl::CL_COMPLETE => unsafe { cl.wait_for_events(1, &raw) }
                .check()
                .map(|()| true),
            1.. => Ok(false),
            failure => {
                let message = format!("a command ended with {}", describe(failure));
                Err(Error::new(ErrorKind::DeviceLost, message))
            }
        }
    }

    /// The device's clock in nanoseconds. Drivers without one refuse, or write no real time.
    fn time(&self) -> Result<Option<u64>> {
        let (cl, raw) = (self.0.cl, self.raw());
        // SAFETY: the event is alive, and the query passes a buffer of the stated size.
        let answer = query(|room, value, size| unsafe {
            cl.get_event_profiling_info(raw, cl::CL_PROFILING_COMMAND_END, room, value, size)
        });
        match answer {
            Ok(time) => Ok(Some(time).filter(|&time| time > LAST_PLACEHOLDER)),
            // An event that has failed has no time either.
            Err(refusal) if refusal.value == cl::CL_PROFILING_INFO_NOT_AVAILABLE => {
                self.poll().map(|_| None)
            }
            Err(refusal) => Err(refusal.error()),
        }
    }
}

impl Event for OpenClEvent {
    fn wait(&self, limit: Duration) -> Result<bool> {
        poll_twice(limit, || self.poll())
    }

    fn since(&self, earlier: &AnyEvent) -> Result<Option<Duration>> {
        let times = self.time()?.zip(Self::of(earlier)?.time()?);
        let nanoseconds = times.and_then(|(end, start)| end.checked_sub(start));
        Ok(nanoseconds.map(Duration::from_nanos))
    }
}
