//! Strided copies, in the shapes that OpenCL drivers take.

use opencl_sys::cl_mem;
use smallvec::{SmallVec, smallvec};

use super::buffer::Buffer;
use super::context::Context;
use super::enqueue::Enqueue;
use crate::{Place, Result, Workaround};

/// One side of a copy: a buffer seen as a matrix whose rows are `pitch` bytes long.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    buffer: cl_mem,
    buffer_len: usize,
    offset: usize,
    pitch: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Strided {
    pub from: Rows,
    pub to: Rows,
    pub width: usize,
    pub rows: usize,
}

type Pieces = SmallVec<[Strided; 4]>;

impl Rows {
    pub fn new(place: Place<'_>, pitch: usize) -> Self {
        Self {
            buffer: place.memory.handle as cl_mem,
            buffer_len: place.memory.owner.get::<Buffer>().bytes,
            offset: place.offset,
            pitch,
        }
    }

    fn origin(self) -> [usize; 3] {
        [self.offset % self.pitch, self.offset / self.pitch, 0]
    }

    /// Whether the buffer ends before a whole pitch of the last row does.
    fn is_cut_short(self, rows: usize) -> bool {
        (self.buffer_len - self.offset) / self.pitch < rows
    }

    fn skip(mut self, rows: usize) -> Self {
        self.offset += rows * self.pitch;
        self
    }
}

impl Strided {
    /// # Safety
    /// The rows are in bounds and alive, and `next` holds live handles.
    pub unsafe fn enqueue(self, context: &Context, next: Enqueue) -> Result<()> {
        let split = |copy: Self| copy.pieces(context);
        // OpenCL frees the detour once the copies are done.
        let detour;
        let pieces = if self.needs_detour() {
            let buffer_len = self.width * self.rows;
            detour = context.buffer(0, buffer_len)?;
            let packed = Rows {
                buffer: detour.raw,
                buffer_len,
                offset: 0,
                pitch: self.width,
            };
            let halves = [
                Self { to: packed, ..self },
                Self {
                    from: packed,
                    ..self
                },
            ];
            halves.into_iter().flat_map(split).collect()
        } else {
            split(self)
        };
        // SAFETY: the pieces lie within the whole, for which the caller vouches.
        next.in_pieces(&pieces, |next, piece| unsafe {
            piece.enqueue_as_it_is(context, next)
        })
    }

    /// Within one buffer OpenCL refuses two pitches. The overlap test of OpenCL 1.2, which later
    /// drivers have kept, is also exact only for two rectangles of one matrix.
    fn needs_detour(self) -> bool {
        let Self { from, to, .. } = self;
        let wraps = |side: Rows| side.origin()[0] + self.width > side.pitch;
        from.buffer == to.buffer && (from.pitch != to.pitch || wraps(from) || wraps(to))
    }

    fn pieces(self, context: &Context) -> Pieces {
        let Self {
            from,
            to,
            width,
            rows,
        } = self;
        let is_refused = rows > 1 && (from.is_cut_short(rows) || to.is_cut_short(rows));
        if !is_refused || !context.workarounds.has(Workaround::CopyLastRowApart) {
            return smallvec![self];
        }
        let (from, to) = (from.skip(rows - 1), to.skip(rows - 1));
        let last = Self {
            from,
            to,
            width,
            rows: 1,
        };
        smallvec![
            Self {
                rows: rows - 1,
                ..self
            },
            last
        ]
    }

    unsafe fn enqueue_as_it_is(self, context: &Context, next: Enqueue) -> Result<()> {
        let (
            cl,
            Self {
                from,
                to,
                width,
                rows,
            },
        ) = (context.cl, self);
        let Enqueue {
            queue,
            count,
            waits,
            event,
        } = next;
        let (a, b) = (from.buffer, to.buffer);
        // SAFETY: the caller keeps the rows in bounds and alive.
        unsafe {
            match rows {
                1 => cl.enqueue_copy(
                    queue,
                    a,
                    b,
                    from.offset,
                    to.offset,
                    width,
                    count,
                    waits,
                    event,
                ),
                _ => cl.enqueue_copy_rect(
                    queue,
                    a,
                    b,
                    from.origin().as_ptr(),
                    to.origin().as_ptr(),
                    [width, rows, 1].as_ptr(),
                    from.pitch,
                    0,
                    to.pitch,
                    0,
                    count,
                    waits,
                    event,
                ),
            }
        }
        .check()
    }
}
