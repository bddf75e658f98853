//! Command lists, immediate or recorded, that keep their commands in order.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use super::command::{Command, Rows};
use super::context::Context;
use super::kernel::Launch;
use super::pool::Slot;
use super::status::{Status, ask};
use super::types::*;
use crate::Result;

/// The events of one command.
#[derive(Clone, Copy, Default)]
pub(super) struct Events<'a> {
    pub wait: Option<&'a Slot>,
    pub signal: Option<&'a Slot>,
}

/// The last three arguments of every append.
type Tail = (ze_event_handle_t, u32, *mut ze_event_handle_t);

pub(super) struct List {
    pub context: Arc<Context>,
    pub handle: ze_command_list_handle_t,
    /// Then it is not ours to destroy, and may hold commands that we have not seen.
    pub is_foreign: bool,
}

impl List {
    fn own(context: &Arc<Context>, handle: ze_command_list_handle_t) -> Self {
        let (context, is_foreign) = (context.clone(), false);
        Self {
            context,
            handle,
            is_foreign,
        }
    }

    /// Another library's immediate list.
    pub fn foreign(context: &Arc<Context>, handle: ze_command_list_handle_t) -> Self {
        let mut list = Self::own(context, handle);
        list.is_foreign = true;
        list
    }

    /// Whether it needs no barriers. Few drivers can tell that of another library's.
    pub fn keeps_order(&self) -> bool {
        self.context.gpu.in_order_lists && !self.is_foreign
    }

    /// A list that runs each command as it is appended, on the compute engine of this index.
    /// A driver that moves its copies to a copy engine keeps them in order with the rest.
    pub fn immediate(context: &Arc<Context>, index: u32) -> Result<Self> {
        let gpu = &context.gpu;
        let flag = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
        let description = ze_command_queue_desc_t {
            ordinal: gpu.engines,
            index,
            flags: flag(gpu.in_order_lists, ZE_COMMAND_QUEUE_FLAG_IN_ORDER)
                | flag(gpu.offloads_copies, ZE_COMMAND_QUEUE_FLAG_COPY_OFFLOAD_HINT),
            // In the default mode, an append may wait for its command.
            mode: ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
            ..Default::default()
        };
        // SAFETY: the handles are alive, and both pointers are to live values.
        let handle = ask(|list| unsafe {
            (context.ze()).list_create_immediate(context.handle, gpu.handle, &description, list)
        })?;
        Ok(Self::own(context, handle))
    }

    /// A closed list of `commands`, for a device with `Gpu::replays`.
    ///
    /// # Safety
    /// The memory that the commands name outlives the list.
    pub unsafe fn recorded(context: &Arc<Context>, commands: &[Command]) -> Result<Self> {
        let (ze, gpu) = (context.ze(), &context.gpu);
        let description = ze_command_list_desc_t {
            commandQueueGroupOrdinal: gpu.engines,
            flags: ZE_COMMAND_LIST_FLAG_IN_ORDER,
            ..Default::default()
        };
        // SAFETY: the handles are alive, and both pointers are to live values.
        let handle =
            ask(|list| unsafe { ze.list_create(context.handle, gpu.handle, &description, list) })?;
        let mut list = Self::own(context, handle);
        for command in commands {
            // SAFETY: the caller keeps the memory alive.
            unsafe { list.append(command, Events::default()) }?;
        }
        // SAFETY: the list is open, and no other thread has it.
        unsafe { ze.list_close(handle) }.check()?;
        Ok(list)
    }

    /// # Safety
    /// The kernel, memory and events stay alive until the command has run.
    pub unsafe fn append(&mut self, command: &Command, events: Events<'_>) -> Result<()> {
        let (ze, list) = (self.context.ze(), self.handle);
        match *command {
            Command::Launch(ref launch) => {
                let kernel = launch.prepare()?;
                // SAFETY: the arguments are set, and the lock keeps them so until they are copied.
                self.in_order(events, |(signal, count, waits)| unsafe {
                    ze.append_launch(list, *kernel, &launch.groups, signal, count, waits)
                })
            }
            Command::Copy { from, to, len } => self.copy(from, to, len, events),
            Command::CopyRows(rows) => {
                let mut pieces = rows.pieces().peekable();
                while let Some(piece) = pieces.next() {
                    let signal = events.signal.filter(|_| pieces.peek().is_none());
                    self.copy_rows(piece, Events { signal, ..events })?;
                }
                Ok(())
            }
            Command::Fill {
                to,
                len,
                ref pattern,
            } => {
                let (bytes, size) = (pattern.as_ptr().cast(), pattern.len());
                // SAFETY: the range is alive, and the driver copies the pattern.
                self.in_order(events, |(signal, count, waits)| unsafe {
                    ze.append_fill(list, pointer(to), bytes, size, len, signal, count, waits)
                })
            }
        }
    }

    /// A launch that signals `end` itself, and that no barrier follows.
    ///
    /// # Safety
    /// As for `append`.
    pub unsafe fn launch_signalling(&mut self, launch: &Launch, end: &Slot) -> Result<()> {
        let (ze, kernel) = (self.context.ze(), launch.prepare()?);
        // SAFETY: the arguments are set, and the lock keeps them so until they are copied.
        unsafe {
            ze.append_launch(
                self.handle,
                *kernel,
                &launch.groups,
                end.handle,
                0,
                ptr::null_mut(),
            )
        }
        .check()
    }

    fn copy(&self, from: u64, to: u64, len: usize, events: Events<'_>) -> Result<()> {
        let (ze, list) = (self.context.ze(), self.handle);
        // SAFETY: the caller of `append` keeps both ranges alive.
        self.in_order(events, |(signal, count, waits)| unsafe {
            ze.append_copy(list, pointer(to), pointer(from), len, signal, count, waits)
        })
    }

    /// Copies one of `Rows::pieces`.
    fn copy_rows(&self, piece: Rows, events: Events<'_>) -> Result<()> {
        if piece.rows == 1 {
            return self.copy(piece.from, piece.to, piece.width, events);
        }
        let [width, height, from_pitch, to_pitch] =
            [piece.width, piece.rows, piece.from_pitch, piece.to_pitch].map(|n| n as u32);
        let region = ze_copy_region_t {
            width,
            height,
            depth: 1,
            ..Default::default()
        };
        // SAFETY: the caller of `append` keeps both spans alive.
        self.in_order(events, |(signal, count, waits)| unsafe {
            self.context.ze().append_copy_region(
                self.handle,
                pointer(piece.to),
                &region,
                to_pitch,
                to_pitch * height,
                pointer(piece.from),
                &region,
                from_pitch,
                from_pitch * height,
                signal,
                count,
                waits,
            )
        })
    }

    /// Holds later commands until `events.wait`, or else until all earlier commands have run.
    ///
    /// # Safety
    /// The events stay alive until the barrier has run.
    pub unsafe fn barrier(&self, events: Events<'_>) -> Result<()> {
        // SAFETY: the caller keeps the events alive.
        with_events(events, |(signal, count, waits)| unsafe {
            (self.context.ze()).append_barrier(self.handle, signal, count, waits)
        })
    }

    /// Makes an append, and keeps later commands behind it even if the driver would not.
    pub fn in_order(&self, events: Events<'_>, append: impl FnOnce(Tail) -> Status) -> Result<()> {
        if self.keeps_order() {
            return with_events(events, append);
        }
        // The barrier signals the event, so that nothing is left to run once that is complete.
        with_events(
            Events {
                signal: None,
                ..events
            },
            append,
        )?;
        // SAFETY: whoever passes an event to an append keeps it until it is signalled.
        unsafe {
            self.barrier(Events {
                wait: None,
                ..events
            })
        }
    }

    /// Prods an immediate list, and says whether it is known to have nothing left to do.
    pub fn poll(&self) -> Result<bool> {
        let Some(list_wait) = &self.context.gpu.loader.list_wait else {
            return Ok(false);
        };
        // SAFETY: the list is alive, and a time-out of zero does not wait.
        let status = unsafe { list_wait.synchronize(self.handle, 0) };
        Ok(!status.is_missing() && status.is_ready()?)
    }
}

impl Drop for List {
    fn drop(&mut self) {
        if !self.is_foreign {
            // SAFETY: a list is dropped only when its work has stopped.
            unsafe { self.context.ze().list_destroy(self.handle) }.log();
        }
    }
}

fn with_events(events: Events<'_>, append: impl FnOnce(Tail) -> Status) -> Result<()> {
    let signal = events.signal.map(|slot| slot.handle).unwrap_or_default();
    match events.wait.map(|slot| slot.handle) {
        Some(mut wait) => append((signal, 1, &raw mut wait)).check(),
        None => append((signal, 0, ptr::null_mut())).check(),
    }
}

fn pointer(address: u64) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address as usize)
}
