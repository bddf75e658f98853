//! Copies between buffers, and fills.

use std::sync::Arc;

use bytemuck::Pod;

use super::overlap::rows_overlap;
use super::{Queue, between_devices};
use crate::api::Buffer;
use crate::command::{Operation, Rows, Sequence, Work};
use crate::error::Result;
use crate::memory::Region;

const BETWEEN_DEVICES: &str = "a copy between devices";
const OVERLAP: &str = "the source and the target of the copy overlap";

impl Queue {
    /// Copies one buffer to another. Either may be of another device or backend. The data then goes
    /// directly where the driver allows it, and otherwise through the host, in pieces.
    ///
    /// # Errors
    /// `InvalidArgument` for unequal lengths or overlap, and those of [every enqueue](Queue#errors).
    #[track_caller]
    pub fn copy<T: Pod>(&self, from: &Buffer<T>, to: &Buffer<T>) -> Result<()> {
        self.copy_batch(&[(from, to)])
    }

    /// Makes several copies, in order. If any pair is refused, none is copied.
    ///
    /// # Errors
    /// As for [`copy`](Self::copy).
    #[track_caller]
    pub fn copy_batch<T: Pod>(&self, from_to: &[(&Buffer<T>, &Buffer<T>)]) -> Result<()> {
        for (from, to) in from_to {
            if from.len() != to.len() {
                let (from, to) = (from.len(), to.len());
                return Err(self.invalid(format_args!(
                    "cannot copy {from} elements to a buffer of {to}; slice one to fit"
                )));
            }
            if from.overlaps(to) {
                return Err(self.invalid(OVERLAP));
            }
        }
        let regions = from_to.iter().map(|(a, b)| (&*a.region, &*b.region));
        let regions = regions.filter(|(from, _)| from.len > 0);
        let is_local =
            |(a, b): (&Region, &Region)| self.owns(a.context()) && self.owns(b.context());
        if regions.clone().all(is_local) {
            return self.submit_all("batch of copies", regions.map(Work::copy).collect());
        }
        let queue = self.running(BETWEEN_DEVICES)?;
        (regions.clone())
            .try_for_each(|pair| Operation::Work(Work::copy(pair)).check_writable())?;
        for pair in regions {
            match is_local(pair) {
                true => self.submit(Operation::Work(Work::copy(pair)))?,
                false => between_devices::copy(queue, pair.0, pair.1, None)?,
            }
        }
        Ok(())
    }

    /// Copies `rows` runs of `width` elements. In each buffer, a row starts one pitch after the
    /// last; slice a buffer to start elsewhere than at its first element.
    ///
    /// Either buffer may be of another device, as for [`copy`](Self::copy).
    ///
    /// # Errors
    /// `InvalidArgument` if a pitch is below `width`, the rows do not fit a buffer, or the two sides
    /// share an element. Also those of [every enqueue](Queue#errors).
    #[track_caller]
    pub fn copy_2d<T: Pod>(
        &self,
        from: &Buffer<T>,
        from_pitch: usize,
        to: &Buffer<T>,
        to_pitch: usize,
        width: usize,
        rows: usize,
    ) -> Result<()> {
        let size = size_of::<T>();
        if width == 0 || rows == 0 || size == 0 {
            return self.submit_nothing();
        }
        let span = |buffer: &Buffer<T>, pitch: usize| -> Result<Region> {
            let len = (pitch.checked_mul(rows - 1)).and_then(|start| start.checked_add(width));
            match len.filter(|len| pitch >= width && *len <= buffer.len()) {
                Some(len) => Ok(buffer.region.part(0, len * size)),
                None => Err(self.invalid(format_args!(
                    "{rows} rows of width {width} and pitch {pitch} do not fit a buffer of {} elements",
                    buffer.len()
                ))),
            }
        };
        let (from, to) = (span(from, from_pitch)?, span(to, to_pitch)?);
        let rows = Rows {
            from_pitch: from_pitch.saturating_mul(size),
            to_pitch: to_pitch.saturating_mul(size),
            width: width * size,
            count: rows,
        };
        if from.overlaps(&to) && rows_overlap([from.offset, to.offset], rows) {
            return Err(self.invalid(OVERLAP));
        }
        if !self.owns(from.context()) || !self.owns(to.context()) {
            return between_devices::copy(self.running(BETWEEN_DEVICES)?, &from, &to, Some(rows));
        }
        let is_dense: bool = from.len.max(to.len) == rows.count * rows.width;
        self.submit(Operation::Work(match is_dense {
            true => Work::Copy { from, to },
            false => Work::Copy2d { from, to, rows },
        }))
    }

    /// Sets every element of a buffer to `value`, which may be of any size.
    ///
    /// # Errors
    /// Those of [every enqueue](Queue#errors).
    pub fn fill<T: Pod>(&self, to: &Buffer<T>, value: T) -> Result<()> {
        self.check_owns(to.region.context(), "the buffer")?;
        if to.region.len == 0 {
            return self.submit_nothing();
        }
        let widest = self.context().properties().max_fill_pattern;
        let works: Vec<Work> = fill(&to.region, bytemuck::bytes_of(&value), widest);
        self.submit_all(Sequence::FILL, works)
    }

    fn submit_all(&self, name: &'static str, mut works: Vec<Work>) -> Result<()> {
        if works.len() > 1 {
            return self.submit(Operation::Sequence(Arc::new(Sequence::new(name, works))));
        }
        match works.pop() {
            Some(only) => self.submit(Operation::Work(only)),
            None => self.submit_nothing(),
        }
    }
}

/// Fills with one operation if the driver can. Otherwise it builds the first element from narrower
/// fills, and copies what is done to double it.
fn fill(to: &Region, value: &[u8], widest: usize) -> Vec<Work> {
    let widths = (0..=widest.ilog2()).rev().map(|bit| 1usize << bit);
    let mut usable =
        widths.filter(|w| to.offset.is_multiple_of(*w) && value.len().is_multiple_of(*w));
    let width: usize = usable.next().unwrap_or(1);
    let piece = |to: Region, pattern: &[u8]| Work::Fill {
        to,
        pattern: pattern.into(),
    };
    if value.chunks(width).all(|chunk| chunk == &value[..width]) {
        return vec![piece(to.clone(), &value[..width])];
    }
    let mut works: Vec<Work> = (value.chunks(width).enumerate())
        .map(|(index, pattern)| piece(to.part(index * width, width), pattern))
        .collect();
    let mut done: usize = value.len();
    while done < to.len {
        let len = done.min(to.len - done);
        let (from, to) = (to.part(0, len), to.part(done, len));
        works.push(Work::Copy { from, to });
        done += len;
    }
    works
}
