//! A stream, and each op as a call on it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::context::{Bound, Context, Object};
use super::driver::Own;
use super::foreign;
use super::graph::Graph;
use super::kernel::HipKernel;
use super::sys::{self, Address, CudaCopy2d, Handle, Status};
use crate::table::Called;
use crate::{Error, ErrorKind, Op, Place, Result, Word};

/// Neither driver takes a longer pitch.
const MAX_PITCH: usize = i32::MAX as usize;
/// HIP 7 copies rows with one launch, and silently cuts their number to 32 bits.
const MAX_ROWS: usize = 1 << 30;

/// Another library's stream, or one of ours, which does not take turns with the null stream.
pub(super) struct Stream(Object);

fn address(place: Place<'_>) -> Address {
    place.memory.handle + place.offset as Address
}

fn unsupported(what: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the driver has no {what}"))
}

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        // SAFETY: `stream_destroy` frees what `stream_create` made.
        unsafe {
            Object::new(
                context,
                |api, out| api.stream_create(out, sys::STREAM_NON_BLOCKING),
                |driver, stream| driver.api.stream_destroy(stream),
            )
        }
        .map(Self)
    }

    /// # Safety
    /// The stream outlives the result.
    pub unsafe fn adopt(context: &Arc<Context>, raw: Handle) -> Result<Self> {
        // SAFETY: the stream is alive.
        unsafe { foreign::check_stream(context, raw) }?;
        context.shares_streams.store(true, Ordering::Relaxed);
        Ok(Self(Object::foreign(context, raw)))
    }

    /// Hold the result during any call on the stream.
    #[inline(always)]
    pub fn enter(&self) -> Result<Option<Bound<'_>>> {
        // SAFETY: the stream is alive.
        let bind = || unsafe { foreign::bind_uncaptured(self.context(), self.raw()) };
        self.0.is_foreign().then(bind).transpose()
    }

    #[inline]
    pub fn raw(&self) -> Handle {
        self.0.raw
    }

    #[inline]
    pub fn context(&self) -> &Arc<Context> {
        &self.0.context
    }

    /// Asks whether it is idle, which makes the driver submit what it has kept back.
    #[inline(never)]
    pub fn query(&self) -> Result<()> {
        let _entered = self.enter()?;
        // SAFETY: the stream is alive.
        (self
            .context()
            .poll(|api| unsafe { api.stream_query(self.raw()) }))
        .map(drop)
    }

    /// # Safety
    /// As for `Queue::submit`.
    #[inline(always)]
    pub unsafe fn enqueue(&self, op: &Op<'_>) -> Result<()> {
        let _bound = self.enter()?.map_or_else(|| self.context().bind(), Ok)?;
        // SAFETY: the caller's promise is the same, and the context is bound.
        unsafe {
            match *op {
                Op::Launch {
                    kernel,
                    geometry,
                    args,
                } => (kernel.object.get::<HipKernel>()).launch(self.raw(), geometry, args),
                _ => self.enqueue_other(op),
            }
        }
    }

    /// # Safety
    /// As for `enqueue`, and the context is bound.
    #[inline(never)]
    unsafe fn enqueue_other(&self, op: &Op<'_>) -> Result<()> {
        let (driver, stream) = (self.context().driver, self.raw());
        let api = &driver.api;
        // SAFETY: the caller keeps what the op names in bounds and alive.
        driver.check(unsafe {
            match *op {
                Op::Launch { .. } => unreachable!("`enqueue` takes launches"),
                Op::Write { from, to, len } => {
                    let host = from.memory.pointer.as_ptr().add(from.offset);
                    api.write(address(to), host.cast(), len, stream)
                }
                Op::Read { from, to, len } => {
                    let host = to.memory.pointer.as_ptr().add(to.offset);
                    api.read(host.cast(), address(from), len, stream)
                }
                Op::Copy { from, to, len } => api.copy(address(to), address(from), len, stream),
                Op::Copy2d {
                    from,
                    from_pitch,
                    to,
                    to_pitch,
                    width,
                    rows,
                } => {
                    let (from, to) = ((address(from), from_pitch), (address(to), to_pitch));
                    return self.copy_rows(from, to, width, rows);
                }
                Op::Fill { to, len, pattern } => match *pattern {
                    [byte] => api.fill_8(address(to), byte, len, stream),
                    [a, b] => api.fill_16(address(to), u16::from_ne_bytes([a, b]), len / 2, stream),
                    [a, b, c, d] => api.fill_32(
                        address(to),
                        u32::from_ne_bytes([a, b, c, d]),
                        len / 4,
                        stream,
                    ),
                    _ => return Err(unsupported("fill of this width")),
                },
                Op::WriteSignal { to, value } => {
                    let to = to.memory.device_address + to.offset as Address;
                    match (&driver.writes, value) {
                        (Some(writes), Word::U32(value)) => writes.write_32(stream, to, value, 0),
                        (Some(writes), Word::U64(value)) => writes.write_64(stream, to, value, 0),
                        (None, _) => return Err(unsupported("stream writes")),
                    }
                }
                Op::Graph(graph) => graph.get::<Graph>().launch(stream),
            }
        })
    }

    /// # Safety
    /// As for `enqueue`, and the context is bound.
    unsafe fn copy_rows(
        &self,
        (from, from_pitch): (Address, usize),
        (to, to_pitch): (Address, usize),
        width: usize,
        rows: usize,
    ) -> Result<()> {
        // Few rows of a longer pitch fit in a device, and one alone needs none.
        let (most, pitches) = match from_pitch.max(to_pitch) > MAX_PITCH {
            true => (1, None),
            false => (MAX_ROWS, Some([from_pitch, to_pitch])),
        };
        (0..rows).step_by(most).try_for_each(|first| {
            let (from, to) = (
                from + (first * from_pitch) as u64,
                to + (first * to_pitch) as u64,
            );
            // SAFETY: the caller's promise is the same.
            (self.context().driver)
                .check(unsafe { self.copy_once(from, to, pitches, width, most.min(rows - first)) })
        })
    }

    /// # Safety
    /// As for `copy_rows`. Without pitches there is one row.
    unsafe fn copy_once(
        &self,
        from: Address,
        to: Address,
        pitches: Option<[usize; 2]>,
        width: usize,
        rows: usize,
    ) -> Called<Status> {
        let (driver, stream) = (self.context().driver, self.raw());
        // SAFETY: the caller keeps the rows in bounds and alive.
        unsafe {
            let Some([from_pitch, to_pitch]) = pitches else {
                return driver.api.copy(to, from, width, stream);
            };
            match &driver.own {
                Own::Hip(hip) => {
                    let direction = sys::HIP_DEVICE_TO_DEVICE;
                    hip.copy_2d(
                        to, to_pitch, from, from_pitch, width, rows, direction, stream,
                    )
                }
                Own::Cuda(cuda) => {
                    let copy = CudaCopy2d {
                        from_kind: sys::CUDA_DEVICE_MEMORY,
                        from,
                        from_pitch,
                        to_kind: sys::CUDA_DEVICE_MEMORY,
                        to,
                        to_pitch,
                        width,
                        rows,
                        ..Default::default()
                    };
                    cuda.copy_2d(&copy, stream)
                }
            }
        }
    }
}
