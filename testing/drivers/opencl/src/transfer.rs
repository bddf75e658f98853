//! Copies and fills.

use simulated_engine::ffi::{In, Out};
use simulated_engine::{Handle, Rows, Switch, Work, handles, violation};

use crate::memory::{Buffer, locate};
use crate::queue::{Events, enqueue};
use crate::*;

#[unsafe(no_mangle)]
extern "C" fn clEnqueueWriteBuffer(
    queue: Handle,
    to: Handle,
    blocking: u32,
    offset: usize,
    len: usize,
    from: usize,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Code {
    call("clEnqueueWriteBuffer", || {
        // SAFETY: OpenCL has the caller keep the host's memory until the command has ended.
        let work = unsafe { Work::copy(locate(to, offset, len)?, from, len) };
        enqueue(queue, work, blocking != 0, Events(count, waits, event))
    })
}

#[unsafe(no_mangle)]
extern "C" fn clEnqueueReadBuffer(
    queue: Handle,
    from: Handle,
    blocking: u32,
    offset: usize,
    len: usize,
    to: usize,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Code {
    call("clEnqueueReadBuffer", || {
        // SAFETY: OpenCL has the caller keep the host's memory until the command has ended.
        let work = unsafe { Work::copy(to, locate(from, offset, len)?, len) };
        enqueue(queue, work, blocking != 0, Events(count, waits, event))
    })
}

#[unsafe(no_mangle)]
extern "C" fn clEnqueueCopyBuffer(
    queue: Handle,
    from: Handle,
    to: Handle,
    from_offset: usize,
    to_offset: usize,
    len: usize,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Code {
    call("clEnqueueCopyBuffer", || {
        let (to, from) = (locate(to, to_offset, len)?, locate(from, from_offset, len)?);
        // SAFETY: both sides are the driver's memory.
        let work = unsafe { Work::copy(to, from, len) };
        enqueue(queue, work, false, Events(count, waits, event))
    })
}

#[unsafe(no_mangle)]
extern "C" fn clEnqueueCopyBufferRect(
    queue: Handle,
    from: Handle,
    to: Handle,
    from_origin: &[usize; 3],
    to_origin: &[usize; 3],
    &[width, rows, slices]: &[usize; 3],
    from_pitch: usize,
    from_slice_pitch: usize,
    to_pitch: usize,
    to_slice_pitch: usize,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Code {
    call("clEnqueueCopyBufferRect", || {
        if slices != 1 {
            violation!("the simulation copies one slice at a time");
        }
        // The rows of one side, and its slice pitch.
        let side = |buffer, &[x, y, z]: &[usize; 3], pitch: usize, slice_pitch: usize| {
            let pitch = if pitch == 0 { width } else { pitch };
            let slice_pitch = if slice_pitch == 0 {
                rows * pitch
            } else {
                slice_pitch
            };
            if width == 0
                || rows == 0
                || pitch < width
                || slice_pitch < rows * pitch
                || slice_pitch % pitch != 0
            {
                return Err(INVALID_VALUE);
            }
            let last_row = if Switch::WholeRows.on() { pitch } else { width };
            let address = locate(
                buffer,
                z * slice_pitch + y * pitch + x,
                (rows - 1) * pitch + last_row,
            )?;
            Ok((Rows { address, pitch }, slice_pitch))
        };
        let (source, source_slice) = side(from, from_origin, from_pitch, from_slice_pitch)?;
        let (target, target_slice) = side(to, to_origin, to_pitch, to_slice_pitch)?;
        if from == to && source.pitch != target.pitch && source_slice != target_slice {
            return Err(INVALID_VALUE);
        }
        // SAFETY: both sides are the driver's memory.
        let work = unsafe { Work::copy_rows(target, source, width, rows) };
        enqueue(queue, work, false, Events(count, waits, event))
    })
}

#[unsafe(no_mangle)]
extern "C" fn clEnqueueFillBuffer(
    queue: Handle,
    to: Handle,
    pattern: In<u8>,
    pattern_len: usize,
    offset: usize,
    len: usize,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Code {
    call("clEnqueueFillBuffer", || {
        if !pattern_len.is_power_of_two() || pattern_len > 128 {
            return Err(INVALID_VALUE);
        }
        if Switch::SignedFills.on() && i32::try_from(offset + len).is_err() {
            handles::get::<Buffer>(to).context.lose();
        }
        let work = Work::fill(locate(to, offset, len)?, pattern.slice(pattern_len), len);
        enqueue(queue, work, false, Events(count, waits, event))
    })
}
