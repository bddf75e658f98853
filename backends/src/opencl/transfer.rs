//! Copies and fills.

use opencl_sys::{CL_NON_BLOCKING, cl_mem};

use super::context::Context;
use super::enqueue::Enqueue;
use super::properties::Driver;
use super::strided::{Rows, Strided};
use crate::{Error, ErrorKind, Op, Place, Result, Workaround};

/// Enqueues any op but a launch.
///
/// # Safety
/// As for `Queue::submit`, and `next` holds live handles.
pub(super) unsafe fn enqueue(context: &Context, next: Enqueue, op: &Op<'_>) -> Result<()> {
    if context.workarounds.has(Workaround::SplitLongTransfers)
        && let Some(pieces) = op.pieces()
    {
        // SAFETY: the pieces lie within the whole, for which the caller vouches.
        return next.in_pieces(&pieces, |next, piece| unsafe {
            enqueue(context, next, piece)
        });
    }
    let cl = context.cl;
    let Enqueue {
        queue,
        count,
        waits,
        event,
    } = next;
    let buffer = |place: Place<'_>| place.memory.handle as cl_mem;
    // SAFETY: the caller keeps the ranges in bounds and alive. The driver copies a fill's pattern.
    let called = unsafe {
        match *op {
            Op::Write { from, to, len } => {
                let host = from.memory.pointer.as_ptr().add(from.offset).cast();
                let (to, at) = (buffer(to), to.offset);
                cl.enqueue_write(
                    queue,
                    to,
                    CL_NON_BLOCKING,
                    at,
                    len,
                    host,
                    count,
                    waits,
                    event,
                )
            }
            Op::Read { from, to, len } => {
                let host = to.memory.pointer.as_ptr().add(to.offset).cast();
                let (from, at) = (buffer(from), from.offset);
                cl.enqueue_read(
                    queue,
                    from,
                    CL_NON_BLOCKING,
                    at,
                    len,
                    host,
                    count,
                    waits,
                    event,
                )
            }
            Op::Copy { from, to, len } => {
                let (a, b) = (buffer(from), buffer(to));
                cl.enqueue_copy(
                    queue,
                    a,
                    b,
                    from.offset,
                    to.offset,
                    len,
                    count,
                    waits,
                    event,
                )
            }
            Op::Fill { to, len, pattern } => {
                let (bytes, width) = (pattern.as_ptr().cast(), pattern.len());
                let (mut to, mut at) = (buffer(to), to.offset);
                // OpenCL keeps it until the fill is done.
                let near;
                if at + len > i32::MAX as usize
                    && context.device.driver == Driver::Nvidia
                    && context.workarounds.has(Workaround::FarFillsBySubBuffer)
                {
                    let lead = at % context.device.sub_buffer_align;
                    near = context.sub_buffer(to, at - lead, lead + len)?;
                    (to, at) = (near.raw, lead);
                }
                cl.enqueue_fill(queue, to, bytes, width, at, len, count, waits, event)
            }
            Op::Copy2d {
                from,
                from_pitch,
                to,
                to_pitch,
                width,
                rows,
            } => {
                let (from, to) = (Rows::new(from, from_pitch), Rows::new(to, to_pitch));
                return Strided {
                    from,
                    to,
                    width,
                    rows,
                }
                .enqueue(context, next);
            }
            Op::Launch { .. } | Op::WriteSignal { .. } | Op::Graph(_) => {
                let message = "OpenCL has neither signal writes nor graphs";
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        }
    };
    called.check()
}
