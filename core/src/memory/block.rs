//! A piece of device memory for the life of one buffer, and ranges of it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use polyqueue_backends::Place;
use rangemap::RangeMap;

use super::allocator::Allocator;
use super::free_list::Piece;
use super::tracker::AccessTracker;
use crate::driver::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::sys::{Mutex, SpinLock, rank};

/// Commands share it with the user's buffers. It does not keep its bytes from being reused, as an
/// `Allocation` does: for commands, their order sees to that.
#[repr(C)]
pub struct Block {
    pub allocator: Arc<Allocator>,
    /// None for an empty buffer, or a token.
    pub piece: Option<Piece>,
    /// Present if the memory is another library's.
    pub terms: Option<Terms>,
    pub tracker: SpinLock<AccessTracker>,
    pub len: usize,
    pub(super) claims: AtomicUsize,
    /// The ranges that skipped commands would have written.
    stale: Mutex<RangeMap<usize, Cause>, { rank::STORE }>,
    has_stale: AtomicBool,
}

/// How another library's memory may be used.
#[derive(Clone, Copy)]
pub struct Terms {
    pub is_read_only: bool,
    /// A power of two that divides the block's real address.
    pub alignment: u16,
}

#[derive(Clone)]
struct Cause(Error);

impl PartialEq for Cause {
    fn eq(&self, other: &Self) -> bool {
        self.0.is(&other.0)
    }
}

impl Eq for Cause {}

/// Some bytes of a block.
#[derive(Clone)]
pub struct Region {
    pub block: Arc<Block>,
    pub offset: usize,
    pub len: usize,
}

impl Region {
    /// What the memory that we allocate is aligned to: the largest type of the language.
    pub const OWN_ALIGNMENT: usize = 128;

    /// All of a new block, which has no claim yet.
    pub(super) fn whole(
        allocator: &Arc<Allocator>,
        piece: Option<Piece>,
        terms: Option<Terms>,
        len: usize,
        tracker: AccessTracker,
    ) -> Self {
        let block = Arc::new(Block {
            allocator: allocator.clone(),
            piece,
            terms,
            tracker: SpinLock::new(tracker),
            len,
            claims: AtomicUsize::new(0),
            stale: Mutex::default(),
            has_stale: AtomicBool::new(false),
        });
        let offset = 0;
        Self { block, offset, len }
    }

    /// A region with no memory behind it, by which commands can take turns.
    pub fn token(allocator: &Arc<Allocator>) -> Self {
        Self::whole(allocator, None, None, 1, AccessTracker::for_token())
    }

    pub fn of(block: &Arc<Block>, range: Range<usize>) -> Self {
        let (block, offset, len) = (block.clone(), range.start, range.len());
        Self { block, offset, len }
    }

    /// `len` bytes from `offset` within this region.
    pub fn part(&self, offset: usize, len: usize) -> Self {
        let start = self.offset + offset;
        Self::of(&self.block, start..start + len)
    }

    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.len
    }

    /// Tells its block from the others, for as long as that lives.
    pub fn block_address(&self) -> usize {
        Arc::as_ptr(&self.block).addr()
    }

    pub fn is_token(&self) -> bool {
        self.block.piece.is_none()
    }

    /// The `cl_mem` or the address of its block, wherever that lies in a slab. 0 if it is empty.
    pub fn native_base(&self) -> usize {
        let piece: Option<&Piece> = self.block.piece.as_ref().filter(|_| self.len > 0);
        piece.map_or(0, |piece| {
            piece.slab.memory().handle as usize + piece.offset
        })
    }

    pub fn is_read_only(&self) -> bool {
        self.block.terms.is_some_and(|terms| terms.is_read_only)
    }

    /// A power of two that is sure to divide its real address.
    pub fn alignment(&self) -> usize {
        let terms: Option<Terms> = self.block.terms;
        let block: usize = terms.map_or(Self::OWN_ALIGNMENT, |terms| terms.alignment.into());
        1 << (self.offset | block).trailing_zeros()
    }

    /// Whether its real address is a multiple of `align`.
    pub fn is_aligned(&self, align: usize) -> bool {
        let holds = |terms: Terms| align <= terms.alignment.into();
        self.offset.is_multiple_of(align) && self.block.terms.is_none_or(holds)
    }

    #[inline]
    pub fn context(&self) -> &Arc<Context> {
        &self.block.allocator.context
    }

    #[inline]
    pub fn is(&self, other: &Region) -> bool {
        Arc::ptr_eq(&self.block, &other.block) && self.range() == other.range()
    }

    pub fn overlaps(&self, other: &Region) -> bool {
        Arc::ptr_eq(&self.block, &other.block)
            && super::spans::overlap(&self.range(), &other.range())
    }

    /// Where it starts, for a region that is neither empty nor a token.
    #[inline(always)]
    pub fn place(&self) -> Place<'_> {
        let piece: &Piece = self.block.piece.as_ref().expect("not empty");
        Place {
            memory: piece.slab.memory(),
            offset: piece.offset + self.offset,
        }
    }

    /// Why some of these bytes hold no result.
    pub fn failure(&self) -> Option<Error> {
        if !self.block.has_stale.load(Ordering::Acquire) {
            return None;
        }
        let stale = self.block.stale.lock();
        let (_, cause) = stale.overlapping(self.range()).next()?;
        Some(cause.0.clone())
    }

    pub fn set_failure(&self, failure: Option<&Error>) {
        let (stale, has_stale) = (&self.block.stale, &self.block.has_stale);
        if failure.is_none() && !has_stale.load(Ordering::Acquire) || self.is_token() {
            return;
        }
        // The command may be another device's.
        self.context().has_skipped.store(true, Ordering::Release);
        let mut stale = stale.lock();
        match failure {
            Some(cause) => stale.insert(self.range(), Cause(cause.clone())),
            None => stale.remove(self.range()),
        }
        has_stale.store(!stale.is_empty(), Ordering::Release);
    }
}

/// The size in bytes of `len` elements.
pub fn bytes_of<T>(len: usize) -> Result<usize> {
    let size = size_of::<T>();
    let bytes = (len.checked_mul(size)).filter(|bytes| isize::try_from(*bytes).is_ok());
    bytes.ok_or_else(|| {
        let message = format!("{len} elements of {size} bytes exceed any memory");
        Error::new(ErrorKind::OutOfMemory, message)
    })
}
