//! Copies and fills.

use std::ptr::{null, null_mut};

use opencl_sys::{CL_NON_BLOCKING, cl_mem};

use super::context::Context;
use super::queue::Enqueue;
use crate::{Error, ErrorKind, Op, Place, Result};

/// Rows of a buffer.
#[derive(Clone, Copy)]
struct Rows {
    buffer: cl_mem,
    offset: usize,
    pitch: usize,
}

impl Rows {
    fn new(place: Place<'_>, pitch: usize) -> Self {
        Self {
            buffer: place.memory.handle as cl_mem,
            offset: place.offset,
            pitch,
        }
    }
}

/// Enqueues any op but a launch.
///
/// # Safety
/// As for `Queue::submit`, and `next` holds live handles.
pub(super) unsafe fn enqueue(context: &Context, next: Enqueue, op: &Op<'_>) -> Result<()> {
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
                let (to, at) = (buffer(to), to.offset);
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
                return copy_rows(context, next, from, to, [width, rows, 1]);
            }
            Op::Launch { .. } | Op::WriteSignal { .. } | Op::Graph(_) => {
                let message = "OpenCL has neither signal writes nor graphs";
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        }
    };
    called.check()
}

/// # Safety
/// As for `enqueue`.
unsafe fn copy_rows(
    context: &Context,
    next: Enqueue,
    from: Rows,
    to: Rows,
    region: [usize; 3],
) -> Result<()> {
    let copy = |next: Enqueue, from: Rows, to: Rows| {
        let origin = |rows: Rows| [rows.offset % rows.pitch, rows.offset / rows.pitch, 0];
        // SAFETY: the caller keeps the rows in bounds and alive.
        unsafe {
            context.cl.enqueue_copy_rect(
                next.queue,
                from.buffer,
                to.buffer,
                origin(from).as_ptr(),
                origin(to).as_ptr(),
                region.as_ptr(),
                from.pitch,
                0,
                to.pitch,
                0,
                next.count,
                next.waits,
                next.event,
            )
        }
        .check()
    };
    if from.buffer != to.buffer || from.pitch == to.pitch {
        return copy(next, from, to);
    }

    // OpenCL refuses two pitches within one buffer. It frees the detour once the copies are done.
    let detour = context.buffer(0, region[0] * region[1])?;
    let packed = Rows {
        buffer: detour.raw,
        offset: 0,
        pitch: region[0],
    };
    let (mut first, mut second) = (next, next);
    first.event = null_mut();
    (second.count, second.waits) = (0, null());
    copy(first, from, packed)?;
    copy(second, packed, to)
}
