//! A command that another library carries out, and the pinned memory in which it finds its buffers.

use std::ffi::c_void;
use std::sync::{Arc, OnceLock};
use std::task::Poll;

use super::work::Work;
use crate::error::{BoxError, Result};
use crate::memory::{Lease, Region};

/// Work that another library starts, and that ends some time later, such as a message to another
/// machine. See [`Queue::enqueue_polled`](crate::Queue::enqueue_polled).
///
/// The methods run on a thread of the library's or on one that waits for the command, not always the
/// same, and must not block. A command that is skipped is dropped with no call.
pub trait Polled: Send + 'static {
    /// Starts the work. There is a base and an offset in bytes for each buffer that was listed: a
    /// host address aligned to 128 bytes and 0, or [in place](crate::PolledOptions::in_place) what
    /// [`Native::memory`](crate::Native::memory) gives. The base of an empty buffer is null.
    ///
    /// The work may read `reads` and write `writes` until this fails, `poll` is ready, or a method panics.
    ///
    /// # Errors
    /// Any, which fails the queue. Nothing may then be left running.
    fn start(
        &mut self,
        reads: &[(*mut c_void, usize)],
        writes: &[(*mut c_void, usize)],
    ) -> Result<(), BoxError>;

    /// Whether the work has ended, and how. It is called again and again, less often as time passes.
    fn poll(&mut self) -> Poll<Result<(), BoxError>>;

    /// Whether for now it is the polls themselves that do the work, so that no sleep may come between.
    fn is_moved_by_polls(&self) -> bool {
        false
    }

    /// Called once if the queue is cancelled or the device is lost after the start. Polling goes on,
    /// and the memory is kept, until `poll` is ready.
    fn cancel(&mut self) {}
}

/// The base and the offset of each read, and of each write.
pub type Places = [Vec<(*mut c_void, usize)>; 2];

/// The copies between a command's buffers and pinned memory.
pub struct Detour {
    reads: Vec<Region>,
    writes: Vec<Region>,
    /// Taken only when the command's turn has come, as thousands may be held.
    plan: OnceLock<Plan>,
}

pub struct Plan {
    /// Those of the reads come first.
    pub copies: Vec<Work>,
    pub copies_before: usize,
    /// For each read and then each write, unless it is empty.
    parts: Vec<Option<Arc<Lease>>>,
}

impl Detour {
    const ALIGNMENT: usize = 128;

    pub fn new(reads: Vec<Region>, writes: Vec<Region>) -> Self {
        Self {
            reads,
            writes,
            plan: OnceLock::new(),
        }
    }

    pub fn plan(&self) -> Result<&Plan> {
        if let Some(plan) = self.plan.get() {
            return Ok(plan);
        }
        let all = || self.reads.iter().chain(&self.writes);
        let room = |region: &Region| region.len.next_multiple_of(Self::ALIGNMENT);
        let bytes: usize = all().map(room).sum();
        let pool = all().find(|region| region.len > 0);
        let whole = pool.map(|region| region.block.allocator.pinned.lease(bytes).map(Arc::new));
        let (whole, mut offset) = (whole.transpose()?, 0);
        let cut = |region: &Region| {
            let part = whole.as_ref().filter(|_| region.len > 0)?;
            let start = offset;
            offset += room(region);
            Some(Arc::new(part.part(start, region.len)))
        };
        let parts: Vec<Option<Arc<Lease>>> = all().map(cut).collect();
        let mut pairs = all().cloned().zip(parts.iter().cloned());
        let mut copies: Vec<Work> = (pairs.by_ref().take(self.reads.len()))
            .filter_map(|(from, to)| Some(Work::ReadPinned { from, to: to? }))
            .collect();
        let copies_before = copies.len();
        copies.extend(pairs.filter_map(|(to, from)| Some(Work::WritePinned { from: from?, to })));
        Ok(self.plan.get_or_init(|| Plan {
            copies,
            copies_before,
            parts,
        }))
    }

    pub fn places(&self) -> Result<Places> {
        let address = |part: &Arc<Lease>| {
            let place = part.at(0);
            place
                .memory
                .pointer
                .as_ptr()
                .wrapping_add(place.offset)
                .cast()
        };
        let place = |part: &Option<_>| (part.as_ref().map_or(std::ptr::null_mut(), address), 0);
        let (reads, writes) = self.plan()?.parts.split_at(self.reads.len());
        Ok([reads, writes].map(|parts| parts.iter().map(place).collect()))
    }
}
