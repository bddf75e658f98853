//! What every command is enqueued with.

use std::ptr::{null, null_mut};

use opencl_sys::{cl_command_queue, cl_event, cl_uint};

use crate::Result;

/// The arguments that every `clEnqueue…` call takes.
#[derive(Clone, Copy)]
pub(super) struct Enqueue {
    pub queue: cl_command_queue,
    pub count: cl_uint,
    pub waits: *const cl_event,
    /// Where the command's event goes, or null.
    pub event: *mut cl_event,
}

impl Enqueue {
    /// Enqueues one command as several: the first takes the waits, and the last gives the event.
    pub fn in_pieces<T>(
        mut self,
        pieces: &[T],
        enqueue: impl Fn(Self, &T) -> Result<()>,
    ) -> Result<()> {
        for (index, piece) in pieces.iter().enumerate() {
            let is_last = index + 1 == pieces.len();
            let event = if is_last { self.event } else { null_mut() };
            enqueue(Self { event, ..self }, piece)?;
            (self.count, self.waits) = (0, null());
        }
        Ok(())
    }
}
