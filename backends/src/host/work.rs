//! Operations in a form that outlives the call that submitted them.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use smallvec::SmallVec;

use super::context::Context;
use super::launch::Launch;
use super::memory::Address;
use crate::{Op, Result, Word};

/// Copies and fills are shared between cores in pieces of this size, a multiple of any pattern.
const PIECE: usize = 1 << 20;

/// A fill copies from its own first bytes, few enough to stay in the nearest cache.
const FILL_SOURCE: usize = 4 << 10;

/// An [`Op`] that owns its arguments.
pub struct Work(Kind);

#[allow(clippy::large_enum_variant, reason = "launches are the common case")]
enum Kind {
    Launch(Launch),
    Copy(Address, Address, usize),
    CopyRows {
        from: (Address, usize),
        to: (Address, usize),
        width: usize,
        rows: usize,
    },
    Fill(Address, usize, SmallVec<[u8; 16]>),
    Store(Address, Word),
    Graph(Arc<[Work]>),
}

impl Work {
    /// # Safety
    /// `op` meets the conditions of `Queue::submit` whenever the work runs.
    pub unsafe fn new(op: &Op<'_>) -> Result<Self> {
        Ok(Self(match *op {
            Op::Launch {
                kernel,
                geometry,
                args,
            } => Kind::Launch(Launch::new(kernel, geometry, args)?),
            Op::Write { from, to, len } => Kind::Copy(from.into(), to.into(), len),
            Op::Read { from, to, len } => Kind::Copy(from.into(), to.into(), len),
            Op::Copy { from, to, len } => Kind::Copy(from.into(), to.into(), len),
            Op::Copy2d {
                from,
                from_pitch,
                to,
                to_pitch,
                width,
                rows,
            } => Kind::CopyRows {
                from: (from.into(), from_pitch),
                to: (to.into(), to_pitch),
                width,
                rows,
            },
            Op::Fill { to, len, pattern } => Kind::Fill(to.into(), len, pattern.into()),
            Op::WriteSignal { to, value } => Kind::Store(to.into(), value),
            Op::Graph(graph) => Kind::Graph(graph.get::<Arc<[Work]>>().clone()),
        }))
    }

    /// Does the work, unless the device is lost.
    pub fn run(&self, context: &Context) {
        if context.fault.get().is_some() {
            return;
        }
        let in_pieces = |len: usize, body: &(dyn Fn(usize, usize) + Sync)| {
            context.pool.share(len.div_ceil(PIECE), &|pieces| {
                let start = pieces.start * PIECE;
                body(start, len.min(pieces.end * PIECE) - start);
            });
        };
        match self.0 {
            // SAFETY: the caller of `new` vouched for the kernel's arguments.
            Kind::Launch(ref launch) => unsafe { launch.run(context) },
            Kind::Copy(from, to, len) => in_pieces(len, &|start, len| {
                // SAFETY: both ranges are alive and within bounds, and do not overlap.
                unsafe { ptr::copy_nonoverlapping(from.at(start), to.at(start), len) }
            }),
            Kind::CopyRows {
                from: (from, from_pitch),
                to: (to, to_pitch),
                width,
                rows,
            } => {
                for row in 0..rows {
                    let (from, to) = (from.at(row * from_pitch), to.at(row * to_pitch));
                    // SAFETY: both rows are alive and within bounds, and do not overlap.
                    unsafe { ptr::copy_nonoverlapping(from, to, width) };
                }
            }
            Kind::Fill(to, len, ref pattern) => in_pieces(len, &|start, len| {
                // SAFETY: the range is alive and within bounds, and pieces hold whole patterns.
                unsafe { fill(to.at(start), len, pattern) }
            }),
            Kind::Store(to, Word::U32(value)) => {
                // SAFETY: a signal is alive and aligned, and only ever accessed atomically.
                unsafe { AtomicU32::from_ptr(to.at(0).cast()) }.store(value, Ordering::Release);
            }
            Kind::Store(to, Word::U64(value)) => {
                // SAFETY: as above.
                unsafe { AtomicU64::from_ptr(to.at(0).cast()) }.store(value, Ordering::Release);
            }
            Kind::Graph(ref steps) => steps.iter().for_each(|step| step.run(context)),
        }
    }
}

/// # Safety
/// `len` bytes at `to` are writable, and are one or more whole patterns.
unsafe fn fill(to: *mut u8, len: usize, pattern: &[u8]) {
    if pattern.iter().all(|byte| *byte == pattern[0]) {
        // SAFETY: the range is writable.
        return unsafe { to.write_bytes(pattern[0], len) };
    }
    // SAFETY: the range holds at least one pattern.
    unsafe { ptr::copy_nonoverlapping(pattern.as_ptr(), to, pattern.len()) };
    let mut done = pattern.len();
    while done < len {
        let step = done.min(FILL_SOURCE).min(len - done);
        // SAFETY: `step` bytes are filled already, and as many are left after `done`.
        unsafe { ptr::copy_nonoverlapping(to, to.add(done), step) };
        done += step;
    }
}
