//! Operations in Level Zero's terms, in a form that a graph can keep.

use smallvec::SmallVec;

use super::kernel::Launch;
use crate::{Error, ErrorKind, Op, Result};

#[allow(clippy::large_enum_variant, reason = "launches are the common case")]
pub(super) enum Command {
    Launch(Launch),
    Copy {
        from: u64,
        to: u64,
        len: usize,
    },
    CopyRows(Rows),
    Fill {
        to: u64,
        len: usize,
        pattern: SmallVec<[u8; 16]>,
    },
}

impl Command {
    pub fn new(op: &Op<'_>) -> Result<Self> {
        let copy = |from, to, len| Self::Copy { from, to, len };
        Ok(match *op {
            Op::Launch {
                kernel,
                geometry,
                args,
            } => Self::Launch(Launch::new(kernel, geometry, args)?),
            Op::Write { from, to, len } => copy(from.device_address(), to.device_address(), len),
            Op::Read { from, to, len } => copy(from.device_address(), to.device_address(), len),
            Op::Copy { from, to, len } => copy(from.device_address(), to.device_address(), len),
            Op::Copy2d {
                from,
                from_pitch,
                to,
                to_pitch,
                width,
                rows,
            } => Self::CopyRows(Rows {
                from: from.device_address(),
                from_pitch,
                to: to.device_address(),
                to_pitch,
                width,
                rows,
            }),
            Op::Fill { to, len, pattern } => Self::Fill {
                to: to.device_address(),
                len,
                pattern: pattern.into(),
            },
            Op::WriteSignal { .. } | Op::Graph(_) => {
                let message = "a Level Zero list holds only launches, copies and fills";
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        })
    }
}

/// A copy of `rows` runs of `width` bytes.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub from: u64,
    pub from_pitch: usize,
    pub to: u64,
    pub to_pitch: usize,
    pub width: usize,
    pub rows: usize,
}

impl Rows {
    /// The same copy as single rows, or runs of rows that Level Zero's 32-bit sizes can span.
    pub fn pieces(self) -> impl Iterator<Item = Self> {
        let step = (u32::MAX as usize / self.from_pitch.max(self.to_pitch)).max(1);
        (0..self.rows).step_by(step).map(move |row| Self {
            from: self.from + (row * self.from_pitch) as u64,
            to: self.to + (row * self.to_pitch) as u64,
            rows: step.min(self.rows - row),
            ..self
        })
    }
}

#[cfg(all(test, target_pointer_width = "64"))]
mod tests {
    use super::Rows;

    #[test]
    fn no_piece_of_several_rows_spans_4_gib() {
        let pieces = |to_pitch, rows| {
            let (from, to, from_pitch, width) = (100, 0, 10, 8);
            let whole = Rows {
                from,
                from_pitch,
                to,
                to_pitch,
                width,
                rows,
            };
            Vec::from_iter(
                whole
                    .pieces()
                    .map(|piece| (piece.from, piece.to, piece.rows)),
            )
        };
        assert_eq!(pieces(4096, 1000), [(100, 0, 1000)]);
        assert_eq!(pieces(1 << 30, 5), [(100, 0, 3), (130, 3 << 30, 2)]);
        assert_eq!(pieces(5 << 30, 2), [(100, 0, 1), (110, 5 << 30, 1)]);
    }
}
