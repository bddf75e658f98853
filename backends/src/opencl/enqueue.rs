//! What every command is enqueued with.

use opencl_sys::{cl_command_queue, cl_event, cl_uint};

/// The arguments that every `clEnqueue…` call takes.
#[derive(Clone, Copy)]
pub(super) struct Enqueue {
    pub queue: cl_command_queue,
    pub count: cl_uint,
    pub waits: *const cl_event,
    /// Where the command's event goes, or null.
    pub event: *mut cl_event,
}
