//! The operations that a queue takes. Offsets and lengths are in bytes.

use std::ffi::c_void;

use crate::{HostMemory, Kernel, Memory, Owned};

/// A position in some memory.
pub struct Place<'a, M = Memory> {
    /// The allocation.
    pub memory: &'a M,
    /// The distance from its start.
    pub offset: usize,
}

impl<M> Clone for Place<'_, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M> Copy for Place<'_, M> {}

/// One piece of device work, already checked.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Op<'a> {
    /// Runs `kernel` with an argument per declared parameter.
    Launch {
        kernel: &'a Kernel,
        geometry: &'a Geometry,
        args: &'a [Arg<'a>],
    },
    /// Copies from pinned memory to the device.
    Write {
        from: Place<'a, HostMemory>,
        to: Place<'a>,
        len: usize,
    },
    /// Copies from the device to pinned memory.
    Read {
        from: Place<'a>,
        to: Place<'a, HostMemory>,
        len: usize,
    },
    /// Copies between ranges that do not overlap, perhaps of one allocation.
    Copy {
        from: Place<'a>,
        to: Place<'a>,
        len: usize,
    },
    /// Copies `rows` runs of `width` bytes, each a pitch after the last. Neither pitch is below
    /// `width`. The two sides share no byte, but the rows of one may lie between those of the other.
    Copy2d {
        from: Place<'a>,
        from_pitch: usize,
        to: Place<'a>,
        to_pitch: usize,
        width: usize,
        rows: usize,
    },
    /// Repeats `pattern`, whose length is a power of two, at most `Properties::max_fill_pattern`,
    /// and divides both the offset and `len`. The backend is done with `pattern` on return.
    Fill {
        to: Place<'a>,
        len: usize,
        pattern: &'a [u8],
    },
    /// Stores a word in coherent memory after the writes of earlier work, where a running kernel
    /// sees it. Only where `Properties::signal_writes` holds.
    WriteSignal {
        to: Place<'a, HostMemory>,
        value: Word,
    },
    /// Runs what `Device::record_graph` made. An earlier run may still be in flight, but is
    /// ordered before this one.
    Graph(&'a Owned),
}

/// Every fill pattern divides it. At twice as much, NVIDIA's OpenCL hangs or faults in a fill.
#[cfg(any(feature = "level-zero", feature = "opencl"))]
const LONGEST_TRANSFER: usize = 1 << 30;

#[cfg(any(feature = "level-zero", feature = "opencl"))]
impl<'a> Op<'a> {
    /// A copy or fill of over 1 GiB as a series of shorter ones. `None` for any other op.
    #[inline]
    pub(crate) fn pieces(&self) -> Option<Vec<Op<'a>>> {
        let (Op::Write { len, .. }
        | Op::Read { len, .. }
        | Op::Copy { len, .. }
        | Op::Fill { len, .. }) = *self
        else {
            return None;
        };
        let piece = |start: usize| self.piece(start, LONGEST_TRANSFER.min(len - start));
        (len > LONGEST_TRANSFER).then(|| (0..len).step_by(LONGEST_TRANSFER).map(piece).collect())
    }

    #[cold]
    fn piece(&self, start: usize, piece_len: usize) -> Self {
        let mut piece = *self;
        let (from, to, len) = match &mut piece {
            Op::Write { from, to, len } => (&mut from.offset, &mut to.offset, len),
            Op::Read { from, to, len } => (&mut from.offset, &mut to.offset, len),
            Op::Copy { from, to, len } => (&mut from.offset, &mut to.offset, len),
            Op::Fill { to, len, .. } => (&mut 0, &mut to.offset, len),
            _ => unreachable!("only copies and fills are cut"),
        };
        (*from, *to, *len) = (*from + start, *to + start, piece_len);
        piece
    }
}

/// The value of a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// 32 bits wide.
    U32(u32),
    /// 64 bits wide.
    U64(u64),
}

/// A kernel argument. The backend is done with the bytes of a value when `submit` returns.
#[derive(Clone, Copy)]
pub enum Arg<'a> {
    /// A value's bytes, at any alignment.
    Value(&'a [u8]),
    /// A pointer to this many bytes of device memory, at any offset that suits the pointee.
    Buffer(Place<'a>, usize),
    /// A null pointer, for an empty buffer.
    Null,
    /// This many bytes of work-group memory, never 0.
    Local(usize),
    /// A pointer to this many bytes of coherent memory.
    Signal(Place<'a, HostMemory>, usize),
}

/// The work-items of a launch. Unused axes are 1, and none is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// 1, 2 or 3.
    pub dimensions: u32,
    /// Exactly these work-items run, however many groups that takes.
    pub global: [usize; 3],
    /// Within the kernel's and the device's limits. It divides `global`, unless the kernel is
    /// portable and its signature does not observe groups.
    pub group: [usize; 3],
}

impl Geometry {
    /// The number of groups along each axis, counting a partial one.
    #[inline]
    pub fn groups(&self) -> [usize; 3] {
        // A division is slow, and most axes are unused.
        std::array::from_fn(|axis| match (self.global[axis], self.group[axis]) {
            (items, size) if items <= size => 1,
            (items, size) => items.div_ceil(size),
        })
    }

    /// The refusal of a device that runs at most `limit` work-items along `axis`, padding included.
    #[cfg(any(feature = "level-zero", feature = "opencl"))]
    #[cold]
    pub(crate) fn too_long(&self, axis: usize, limit: usize) -> crate::Error {
        let (items, group) = (self.global[axis], self.group[axis]);
        let message = format!(
            "the grid has {items} work-items on axis {axis}, and with groups of {group} the device \
             runs at most {}; spread them over another axis",
            limit - limit % group,
        );
        crate::Error::new(crate::ErrorKind::Unsupported, message)
    }
}

/// A driver's own handles, null where it has none.
#[derive(Clone, Copy, Debug)]
pub struct NativeHandles {
    /// The stream, immediate command list or `cl_command_queue`.
    pub queue: *mut c_void,
    /// The context.
    pub context: *mut c_void,
    /// The device's handle, or its ordinal on HIP and CUDA.
    pub device: *mut c_void,
}
