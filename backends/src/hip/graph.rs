//! A graph that can be launched.

use std::ptr::null_mut;
use std::sync::Arc;

use super::context::Context;
use super::sys::{Graphs, Handle, Status};
use crate::table::Called;

/// An executable graph.
pub(super) struct Graph {
    pub executable: Handle,
    /// What it was made from. Kept because some HIP releases go on reading it.
    pub source: Handle,
    api: &'static Graphs,
    context: Arc<Context>,
}

// SAFETY: graphs are tied to no thread.
unsafe impl Send for Graph {}
// SAFETY: a shared graph is only launched, and its launches are ordered by the caller.
unsafe impl Sync for Graph {}

impl Graph {
    /// It destroys whichever of its handles have been set by the time it is dropped.
    pub fn empty(context: &Arc<Context>, api: &'static Graphs) -> Self {
        Self {
            executable: null_mut(),
            source: null_mut(),
            api,
            context: context.clone(),
        }
    }

    /// # Safety
    /// The stream is alive and bound, and so is everything that the recorded ops named.
    pub unsafe fn launch(&self, stream: Handle) -> Called<Status> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.api.launch(self.executable, stream) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if !self.executable.is_null() {
            // SAFETY: the handle is ours, and no run of it is in flight.
            (self.context).release(|_| unsafe { self.api.destroy_executable(self.executable) });
        }
        if !self.source.is_null() {
            // SAFETY: the handle is ours.
            (self.context).release(|_| unsafe { self.api.destroy(self.source) });
        }
    }
}
