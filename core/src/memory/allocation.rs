//! A claim on a block.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::allocator::{Allocator, Grant};
use super::block::{Block, Region};
use super::tracker::AccessTracker;
use crate::error::Result;
use crate::sync::Timeline;
use crate::sys::process;

/// A region whose block is not reused while this lives. Whatever can enqueue commands on a block
/// holds one: a buffer, a graph or a range. With the last, the bytes return to the allocator, and
/// work may still be using them.
pub struct Allocation(Region);

impl Allocation {
    /// A new block on what the allocator has handed out, or an empty one.
    pub fn new(allocator: &Arc<Allocator>, len: usize, grant: Option<Grant>) -> Self {
        let (piece, earlier) = grant.map(|grant| (grant.piece, grant.earlier)).unzip();
        let divisible = allocator.context.properties().disjoint_access;
        let tracker = AccessTracker::new(len, divisible, earlier.flatten());
        Self::of(Region::whole(allocator, piece, None, len, tracker))
    }

    /// Allocates if there is room right now. `queue` is where it is likely to be used first.
    pub fn if_room(
        allocator: &Arc<Allocator>,
        len: usize,
        queue: Option<&Timeline>,
    ) -> Result<Self> {
        let grant = (allocator.reuse(len, queue)).map_or_else(|| allocator.grow(len), Ok)?;
        Ok(Self::new(allocator, len, Some(grant)))
    }

    /// Another claim, which someone's must last until this returns.
    pub fn of(region: Region) -> Self {
        region.block.claims.fetch_add(1, Ordering::Relaxed);
        Self(region)
    }

    pub fn is_only_claim(&self) -> bool {
        self.block.claims.load(Ordering::Acquire) == 1
    }

    /// The same bytes, with no claim.
    pub fn region(&self) -> Region {
        self.0.clone()
    }
}

impl Deref for Allocation {
    type Target = Region;
    #[inline]
    fn deref(&self) -> &Region {
        &self.0
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let block: &Block = &self.block;
        if block.claims.fetch_sub(1, Ordering::AcqRel) == 1
            && let Some(piece) = block.piece.as_ref().filter(|_| !process::is_forked())
        {
            let pending = || block.tracker.lock().pending();
            match block.terms {
                None => block
                    .allocator
                    .take_back(piece.clone(), block.len, pending()),
                Some(_) => block.allocator.with_imports(|all| all.retire(block)),
            }
        }
    }
}
