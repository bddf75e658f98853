//! One in-order queue over a regular and a profiling `cl_command_queue`.

use std::ptr::{NonNull, null, null_mut};
use std::sync::Arc;

use opencl_sys::{self as cl, cl_event, cl_mem, cl_uint};
use smallvec::SmallVec;

use super::context::{Context, Handle};
use super::enqueue::Enqueue;
use super::event::OpenClEvent;
use super::kernel::OpenClKernel;
use super::properties::Driver;
use super::status::{create, explain, query};
use super::sys::Core;
use super::transfer;
use crate::foreign::unfit;
use crate::{
    AnyEvent, Error, ErrorKind, Mapping, Memory, NativeHandles, Op, Place, Queue, Result,
    Workaround,
};

/// In an in-order queue the two mean the same.
#[derive(Clone, Copy)]
enum EmptyCommand {
    Marker,
    Barrier,
}

/// An OpenCL queue whose profiling can be switched.
///
/// OpenCL fixes profiling when a queue is made, and it can double the cost of a launch, so there
/// are two queues, of which one is active.
pub struct OpenClQueue {
    /// The last command's event, if `sync_event` was expected and nothing has followed it.
    last: Option<OpenClEvent>,
    /// Other queues' events, which the next command waits for.
    waits: SmallVec<[cl_event; 4]>,
    /// Whether the last command waited for another queue, and so is likely to be waited for in turn.
    last_waited: bool,
    active: Handle,
    inactive: Option<Handle>,
    profiling: bool,
    /// Then `active` is another library's, and stays the active one.
    is_foreign: bool,
    /// What `Workaround::TimeAFill` fills. Two queues may not write one buffer.
    stamp: Option<Handle>,
    context: Arc<Context>,
}

// SAFETY: OpenCL events are tied to no thread.
unsafe impl Send for OpenClQueue {}

impl OpenClQueue {
    pub(super) fn new(context: Arc<Context>) -> Result<Self> {
        Ok(Self::around(context.queue(0)?, context))
    }

    /// # Safety
    /// `raw` is a live command queue.
    pub(super) unsafe fn adopt(context: Arc<Context>, raw: cl::cl_command_queue) -> Result<Self> {
        let cl = context.cl;
        // SAFETY: the caller's promise.
        let handle = unsafe { Handle::retain(cl, raw, Core::retain_queue, Core::release_queue) }?;
        let ask = |name| {
            // SAFETY: the queue is alive, and the query passes a buffer of the stated size.
            move |room, value, size| unsafe { cl.get_queue_info(raw, name, room, value, size) }
        };
        let place: [usize; 2] = [
            query(ask(cl::CL_QUEUE_CONTEXT))?,
            query(ask(cl::CL_QUEUE_DEVICE))?,
        ];
        if place != [context.raw() as usize, context.device.id as usize] {
            return Err(unfit("the command queue is of another context or device"));
        }
        let properties: cl::cl_bitfield = query(ask(cl::CL_QUEUE_PROPERTIES))?;
        if properties & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            return Err(unfit("the command queue runs its commands out of order"));
        }
        Ok(Self {
            profiling: properties & cl::CL_QUEUE_PROFILING_ENABLE != 0,
            is_foreign: true,
            ..Self::around(handle, context)
        })
    }

    fn around(active: Handle, context: Arc<Context>) -> Self {
        Self {
            last: None,
            waits: SmallVec::new(),
            last_waited: false,
            active,
            inactive: None,
            profiling: false,
            is_foreign: false,
            stamp: None,
            context,
        }
    }

    /// The arguments for the next command. OpenCL wants null for an empty wait list.
    #[inline]
    fn next(&self, event: *mut cl_event) -> Enqueue {
        Enqueue {
            queue: self.active.raw,
            count: self.waits.len() as cl_uint,
            waits: self.waits.first().map_or(null(), |_| self.waits.as_ptr()),
            event,
        }
    }

    /// Hands over the waits that no command has taken.
    fn submit_waits(&mut self) -> Result<()> {
        if !self.waits.is_empty() {
            let next = self.next(null_mut());
            // SAFETY: the caller of `wait_event` keeps the events alive.
            unsafe {
                (self.context.cl).enqueue_barrier(next.queue, next.count, next.waits, next.event)
            }
            .check()?;
            self.waits.clear();
        }
        Ok(())
    }

    fn event_behind_all(&mut self, kind: EmptyCommand) -> Result<OpenClEvent> {
        self.last = None;
        // With a wait list, either kind is promised to wait for that list alone.
        self.submit_waits()?;
        let (cl, queue, mut event) = (self.context.cl, self.active.raw, null_mut());
        // SAFETY: the queue is alive, and the new event is ours.
        unsafe {
            match kind {
                EmptyCommand::Marker => cl.enqueue_marker(queue, 0, null(), &raw mut event),
                EmptyCommand::Barrier => cl.enqueue_barrier(queue, 0, null(), &raw mut event),
            }
            .check()?;
            Ok(OpenClEvent::new(cl, event))
        }
    }

    /// The event of the least work that a device can be given.
    fn tiny_fill(&mut self) -> Result<OpenClEvent> {
        self.last = None;
        self.submit_waits()?;
        let stamp = match &mut self.stamp {
            Some(buffer) => buffer,
            unmade => unmade.insert(self.context.buffer(0, 4)?),
        };
        let (cl, queue, mut event) = (self.context.cl, self.active.raw, null_mut());
        let word = [0_u8; 4];
        let (pattern, out) = (word.as_ptr().cast(), &raw mut event);
        // SAFETY: the range is the whole buffer, the pattern is copied, and the new event is ours.
        unsafe {
            (cl.enqueue_fill(queue, stamp.raw, pattern, 4, 0, 4, 0, null(), out)
                .check())
            .map_err(|refusal| explain(cl, queue, refusal))?;
            Ok(OpenClEvent::new(cl, event))
        }
    }

    /// Lets an event leave the queue.
    fn publish(&mut self, event: OpenClEvent) -> Result<AnyEvent> {
        if self.context.workarounds.has(Workaround::FlushSyncEvent) {
            self.flush()?;
        }
        Ok(event.into())
    }
}

impl Queue for OpenClQueue {
    #[inline(always)]
    unsafe fn submit(&mut self, op: &Op<'_>, sync_follows: bool) -> Result<()> {
        self.last = None;
        // Another library may enqueue before the event is asked for.
        let sync_follows = sync_follows && !self.context.device.prefers_markers && !self.is_foreign;
        let mut event = null_mut();
        let next = self.next(if sync_follows {
            &raw mut event
        } else {
            null_mut()
        });
        // SAFETY: the caller vouches for the op, and for the events in the wait list.
        let enqueued = unsafe {
            match *op {
                Op::Launch {
                    kernel,
                    geometry,
                    args,
                } => (kernel.object.get::<OpenClKernel>()).launch(next, geometry, args),
                _ => transfer::enqueue(&self.context, next, op),
            }
        };
        // SAFETY: the queue is alive.
        enqueued.map_err(|refusal| unsafe { explain(self.context.cl, next.queue, refusal) })?;
        self.last_waited = !self.waits.is_empty();
        self.waits.clear();
        if sync_follows {
            // SAFETY: the command made this event for us.
            self.last = Some(unsafe { OpenClEvent::new(self.context.cl, event) });
        }
        Ok(())
    }

    unsafe fn map(
        &mut self,
        place: Place<'_>,
        len: usize,
        mapping: Mapping,
    ) -> Result<NonNull<u8>> {
        let flags = match mapping {
            Mapping::Read => cl::CL_MAP_READ,
            Mapping::Update => cl::CL_MAP_READ | cl::CL_MAP_WRITE,
            Mapping::Overwrite => cl::CL_MAP_WRITE_INVALIDATE_REGION,
        };
        let (cl, queue) = (self.context.cl, self.native()?.queue);
        let (buffer, at, none) = (place.memory.handle as cl_mem, place.offset, null_mut());
        // SAFETY: the caller vouches for the range, and the call does not block.
        let start = unsafe {
            create(|status| {
                cl.enqueue_map(queue, buffer, 0, flags, at, len, 0, null(), none, status)
            })
            .map_err(|refusal| explain(cl, queue, refusal.error()))?
        };
        NonNull::new(start.cast())
            .ok_or_else(|| Error::new(ErrorKind::Driver, "clEnqueueMapBuffer gave no address"))
    }

    unsafe fn unmap(&mut self, memory: &Memory, start: NonNull<u8>) -> Result<()> {
        let (cl, queue) = (self.context.cl, self.native()?.queue);
        let (buffer, start) = (memory.handle as cl_mem, start.as_ptr().cast());
        // SAFETY: the caller vouches for the mapping.
        unsafe { cl.enqueue_unmap(queue, buffer, start, 0, null(), null_mut()) }.check()
    }

    fn sync_event(&mut self) -> Result<AnyEvent> {
        let event = match self.last.take() {
            Some(event) => event,
            None if self.last_waited && self.context.device.hops_by_barriers => {
                self.event_behind_all(EmptyCommand::Barrier)?
            }
            // The host sees the end of a marker sooner.
            None => self.event_behind_all(EmptyCommand::Marker)?,
        };
        self.publish(event)
    }

    fn timestamp(&mut self) -> Result<AnyEvent> {
        // The last command's event will not do: the queue may have been idle since.
        let event = match self.context.device.driver {
            Driver::IntelGpu if self.context.workarounds.has(Workaround::TimeAFill) => {
                self.tiny_fill()?
            }
            _ => self.event_behind_all(EmptyCommand::Marker)?,
        };
        self.publish(event)
    }

    unsafe fn wait_event(&mut self, event: &AnyEvent) -> Result<()> {
        self.last = None;
        self.waits.push(OpenClEvent::of(event)?.raw());
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        // The inactive queue was flushed when it was left, and has taken nothing since.
        // SAFETY: the queue is alive.
        unsafe { self.context.cl.flush(self.active.raw) }.check()
    }

    fn set_profiling(&mut self, on: bool) -> Result<()> {
        if on == self.profiling || self.is_foreign && !on {
            return Ok(());
        }
        if self.is_foreign {
            let message = "the adopted command queue was made without CL_QUEUE_PROFILING_ENABLE";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let marker = self.event_behind_all(EmptyCommand::Marker)?;
        if self.context.workarounds.has(Workaround::FlushBothQueues) {
            self.flush()?;
        }
        let other = match &mut self.inactive {
            Some(queue) => queue,
            unmade => unmade.insert(self.context.queue(cl::CL_QUEUE_PROFILING_ENABLE)?),
        };
        // SAFETY: queue and marker are alive, and the driver keeps the marker while it is waited for.
        unsafe { (self.context.cl).enqueue_barrier(other.raw, 1, &marker.raw(), null_mut()) }
            .check()?;
        std::mem::swap(&mut self.active, other);
        self.profiling = on;
        Ok(())
    }

    fn native(&mut self) -> Result<NativeHandles> {
        self.last = None;
        self.submit_waits()?;
        Ok(NativeHandles {
            queue: self.active.raw,
            context: self.context.raw(),
            device: self.context.device.id,
        })
    }
}
