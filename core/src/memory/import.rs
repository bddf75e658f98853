//! Claims on another library's memory, and another library's claims on ours.

use std::ops::{Deref, Range};
use std::sync::Arc;

use polyqueue_backends::Import;

use super::allocation::Allocation;
use super::allocator::Allocator;
use super::block::{Block, Region, Terms};
use super::free_list::Piece;
use super::imports::{Uses, extent};
use super::spans::overlap;
use super::tracker::AccessTracker;
use crate::driver::Deferred;
use crate::error::{Error, Result};
use crate::sys::{Owner, process, unique_id};

/// A claim on `len` imported bytes, and their uses under imports that have been dropped. Bytes that
/// lie within a live import or a loan become a view of that.
pub fn import(
    allocator: &Arc<Allocator>,
    import: Import,
    len: usize,
    owner: Owner,
) -> Result<(Allocation, Uses)> {
    let (context, device) = (&allocator.context, allocator.context.properties());
    let terms = Terms {
        is_read_only: import.is_read_only,
        alignment: import.alignment.min(1 << 15) as u16,
    };
    let memory = match import.holds_reference {
        true => context.defer((import.memory, None)),
        false => Deferred::inert((import.memory, None)),
    };
    let piece = Some(Piece::foreign(memory, import.size));
    let tracker = AccessTracker::new(import.size, device.disjoint_access, None);
    let mut region = Region::whole(allocator, piece, Some(terms), import.size, tracker);
    (region.offset, region.len) = (import.offset, len);
    let wanted: Range<usize> = extent(region.place(), len, device);
    let mut owner: Option<Owner> = Some(owner);
    allocator.release_imports();
    allocator.with_imports(|all| {
        // A part of an import is lent out of one that is live, and that may hold all of these bytes.
        let mut loans = all.lent.values().filter(|(lent, of)| match of.block.terms {
            Some(_) => contains(lent, &wanted),
            None => overlap(lent, &wanted),
        });
        if let Some(first) = loans.next() {
            // The owner may hold the loan, which would then never end. The view needs neither.
            let (lent, of) = loans
                .find(|(lent, _)| contains(lent, &wanted))
                .unwrap_or(first);
            return Ok((view(&region, &wanted, &of.block, lent)?, Uses::new()));
        }
        if let Some((live, block, owners)) = all.overlapping(&wanted) {
            let view: Allocation = view(&region, &wanted, &block, &live)?;
            owners.extend(owner.take());
            return Ok((view, Uses::new()));
        }
        let earlier: Uses = all.insert(wanted, &region.block, owner.take().expect("not taken"));
        Ok((Allocation::of(region.clone()), earlier))
    })
}

fn contains(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// The bytes of `new`, whose extent is `wanted`, as a part of a block that is `known` to overlap it.
fn view(
    new: &Region,
    wanted: &Range<usize>,
    block: &Arc<Block>,
    known: &Range<usize>,
) -> Result<Allocation> {
    let base: usize = Region::of(block, 0..block.len).native_base();
    let start: usize = (new.native_base() + new.offset).wrapping_sub(base);
    if !contains(known, wanted) || start + new.len > block.len {
        return Err(Error::invalid(
            "the memory overlaps a live import or loan, and does not lie within it; import the whole \
             first, and slice that",
        ));
    }
    let view = Region::of(block, start..start + new.len);
    if view.is_read_only() != new.is_read_only() {
        return Err(Error::invalid(
            "the memory overlaps a live import or loan, and only one of the two is read-only",
        ));
    }
    Ok(Allocation::of(view))
}

/// A borrower's claim.
pub struct Lent {
    claim: Allocation,
    id: u64,
}

impl Lent {
    pub fn new(region: &Region) -> Self {
        let (claim, id) = (Allocation::of(region.clone()), unique_id());
        if region.len > 0 {
            let extent = extent(region.place(), region.len, region.context().properties());
            (region.block.allocator)
                .with_imports(|all| all.lent.insert(id, (extent, region.clone())));
        }
        Self { claim, id }
    }
}

impl Deref for Lent {
    type Target = Region;
    fn deref(&self) -> &Region {
        &self.claim
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        if !process::is_forked() {
            (self.block.allocator).with_imports(|all| all.lent.remove(&self.id));
        }
    }
}
