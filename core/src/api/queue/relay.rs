//! Moves bytes from one device to another through the host, in pieces. One piece is read while the
//! last is written.
//!
//! It runs as a host step, which has the accesses to both buffers. So its own commands have none.

use std::sync::Arc;

use super::LiveQueue;
use crate::command::{Operation, Rows, Sequence, Work};
use crate::config::limits::STAGING_CHUNK;
use crate::error::Result;
use crate::memory::{Allocation, Lease, Region, Stores, parallel_copy};
use crate::sched::{room, wait};
use crate::sync::Completion;

pub struct Relay {
    /// Of the queue that asked for it.
    pub label: String,
    pub from: Region,
    pub to: Region,
    pub rows: Rows,
}

/// Whole rows, or a part of one.
#[derive(Clone, Copy)]
struct Piece {
    row: usize,
    column: usize,
    count: usize,
    width: usize,
}

/// A queue on the device of `region`, so that a copy waits for nothing else there, and its failure
/// sticks to nothing else.
pub fn open_aside(label: &str, region: &Region) -> Result<Arc<LiveQueue>> {
    LiveQueue::open(&region.block.allocator, format!("copy for {label}"), None)
}

impl Relay {
    pub fn run(&self) -> Result<()> {
        let mut reader = End::new(self, &self.from, self.rows.from_pitch)?;
        let mut writer = End::new(self, &self.to, self.rows.to_pitch)?;
        let mut pieces = self.pieces().zip([0, 1].into_iter().cycle()).peekable();
        if let Some(&(first, slot)) = pieces.peek() {
            reader.read(first, slot)?;
        }
        while let Some((piece, slot)) = pieces.next() {
            if let Some(&(next, other)) = pieces.peek() {
                reader.read(next, other)?;
            }
            let (from, to) = (reader.memory(slot)?, writer.memory(slot)?);
            let (from, to, len) = (
                from.pointer.as_ptr(),
                to.pointer.as_ptr(),
                piece.count * piece.width,
            );
            // SAFETY: each has room for any piece, and no command is using either.
            unsafe { parallel_copy::copy(from, to, len, Stores::Cached) };
            writer.write(piece, slot)?;
        }
        writer
            .slots
            .iter()
            .flatten()
            .flat_map(|slot| &slot.last_use)
            .try_for_each(wait::for_host_step)
    }

    fn pieces(&self) -> impl Iterator<Item = Piece> {
        let Rows { width, count, .. } = self.rows;
        let together: usize = (STAGING_CHUNK / width).max(1);
        (0..count).step_by(together).flat_map(move |row| {
            (0..width).step_by(STAGING_CHUNK).map(move |column| Piece {
                row,
                column,
                count: together.min(count - row),
                width: STAGING_CHUNK.min(width - column),
            })
        })
    }
}

/// The source or the target. Dropping it waits for its work.
struct End<'a> {
    queue: Arc<LiveQueue>,
    region: &'a Region,
    pitch: usize,
    /// The bytes of the largest piece.
    size: usize,
    slots: [Option<Slot>; 2],
    /// Room on the device for a piece's rows with no gaps between them.
    packed: Option<Allocation>,
}

struct Slot {
    memory: Arc<Lease>,
    last_use: Option<Completion>,
}

impl<'a> End<'a> {
    fn new(relay: &Relay, region: &'a Region, pitch: usize) -> Result<Self> {
        let queue = open_aside(&relay.label, region)?;
        let first: Piece = relay.pieces().next().expect("a copy is not empty");
        let size: usize = first.count * first.width;
        let has_gaps: bool = first.count > 1 && pitch > first.width;
        let allocate = || room::allocate(&region.block.allocator, size, Some(&queue.timeline));
        Ok(Self {
            packed: has_gaps.then(allocate).transpose()?,
            queue,
            region,
            pitch,
            size,
            slots: [None, None],
        })
    }

    /// Pinned memory, once the last command on it has ended.
    fn memory(&mut self, slot: usize) -> Result<Arc<Lease>> {
        let slot: &mut Slot = match &mut self.slots[slot] {
            Some(slot) => slot,
            empty => empty.insert(Slot {
                memory: Arc::new(self.region.block.allocator.pinned.lease(self.size)?),
                last_use: None,
            }),
        };
        slot.last_use.iter().try_for_each(wait::for_host_step)?;
        Ok(slot.memory.clone())
    }

    fn read(&mut self, piece: Piece, slot: usize) -> Result<()> {
        let ((rows, packed), to) = (self.regions(piece), self.memory(slot)?);
        let pack = packed
            .clone()
            .map(|to| strided(rows.clone(), to, [self.pitch, piece.width], piece));
        let from: Region = packed.unwrap_or(rows);
        self.submit(
            slot,
            pack.into_iter()
                .chain([Work::ReadPinned { from, to }])
                .collect(),
        )
    }

    fn write(&mut self, piece: Piece, slot: usize) -> Result<()> {
        let ((rows, packed), from) = (self.regions(piece), self.memory(slot)?);
        let unpack = packed
            .clone()
            .map(|from| strided(from, rows.clone(), [piece.width, self.pitch], piece));
        let to: Region = packed.unwrap_or(rows);
        self.submit(
            slot,
            [Work::WritePinned { from, to }]
                .into_iter()
                .chain(unpack)
                .collect(),
        )
    }

    /// Where a piece lies in the buffer, and where it is packed if it has gaps there.
    fn regions(&self, piece: Piece) -> (Region, Option<Region>) {
        let span: usize = (piece.count - 1) * self.pitch + piece.width;
        let rows: Region = self
            .region
            .part(piece.row * self.pitch + piece.column, span);
        let packed = self
            .packed
            .as_ref()
            .map(|all| all.part(0, piece.count * piece.width));
        (rows, packed)
    }

    fn submit(&mut self, slot: usize, works: Vec<Work>) -> Result<()> {
        let mut sequence = Sequence::new("piece of a copy", works);
        let is_ours =
            |region: &Region| self.packed.as_ref().is_some_and(|own| own.overlaps(region));
        sequence.accesses.retain(|(region, _)| is_ours(region));
        let completion = self
            .queue
            .observe(Operation::Sequence(Arc::new(sequence)))?;
        self.slots[slot].as_mut().expect("it has memory").last_use = Some(completion);
        Ok(())
    }
}

impl Drop for End<'_> {
    fn drop(&mut self) {
        // For order alone, since a failure is known before the work has ended.
        if let Ok(last) = self.queue.0.record() {
            _ = wait::for_host_step(&last.point.into());
        }
    }
}

fn strided(from: Region, to: Region, [from_pitch, to_pitch]: [usize; 2], piece: Piece) -> Work {
    let rows = Rows {
        from_pitch,
        to_pitch,
        width: piece.width,
        count: piece.count,
    };
    Work::Copy2d { from, to, rows }
}
