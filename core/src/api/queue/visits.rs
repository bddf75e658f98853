//! Host functions that see a buffer's elements.

use std::ptr::NonNull;
use std::sync::Arc;

use bytemuck::Pod;

use super::Queue;
use crate::api::Buffer;
use crate::command::{HostStep, Operation};
use crate::error::{BoxError, Result};
use crate::memory::{Mode, Region};
use crate::sched::own_step;

impl Queue {
    /// A [host function](Self::host_fn) that sees a buffer's elements, ordered like a kernel that reads it.
    ///
    /// It sees them in place where the device shares the host's memory and the address is aligned for `T`,
    /// and through a copy elsewhere. It keeps its access until `f` returns, whatever is cancelled or lost
    /// meanwhile. It cannot be recorded in a graph, and makes a range decline.
    ///
    /// # Errors
    /// Those of [every enqueue](Queue#errors).
    #[track_caller]
    pub fn visit<T: Pod + Send + Sync>(
        &self,
        buffer: &Buffer<T>,
        f: impl FnOnce(&[T]) -> Result<(), BoxError> + Send + 'static,
    ) -> Result<()> {
        // SAFETY: nothing writes the elements during the step.
        self.with_elements(buffer, Mode::Read, move |all| f(unsafe { all.as_ref() }))
    }

    /// The same, ordered like a kernel that writes the buffer. If `f` fails, the buffer is stale.
    ///
    /// # Errors
    /// Those of [every enqueue](Queue#errors).
    #[track_caller]
    pub fn visit_mut<T: Pod + Send + Sync>(
        &self,
        buffer: &Buffer<T>,
        f: impl FnOnce(&mut [T]) -> Result<(), BoxError> + Send + 'static,
    ) -> Result<()> {
        self.with_elements(buffer, Mode::Update, move |mut all| {
            // SAFETY: nothing else uses the elements during the step.
            f(unsafe { all.as_mut() })
        })
    }

    #[track_caller]
    fn with_elements<T: Pod>(
        &self,
        buffer: &Buffer<T>,
        mode: Mode,
        see: impl FnOnce(NonNull<[T]>) -> Result<(), BoxError> + Send + 'static,
    ) -> Result<()> {
        self.check_owns(buffer.region.context(), "the buffer")?;
        let (region, len): (Region, usize) = (buffer.region.region(), buffer.len());
        let accesses = Arc::from_iter((region.len > 0).then(|| (region.clone(), mode)));
        let code = own_step::code(move |queue| {
            let see = |start: NonNull<T>| see(NonNull::slice_from_raw_parts(start, len));
            match region.len {
                0 => Ok(see(NonNull::dangling())),
                _ => own_step::with_view(queue, (&region, mode), align_of::<T>(), |start| {
                    see(start.cast())
                }),
            }
        });
        self.submit(Operation::Host(HostStep::new("visit", code, accesses)))
    }
}
