//! The record of memory that is shared with other libraries, so that no bytes have two trackers, and
//! no owner goes before the work on its memory has ended.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use polyqueue_backends::{Place, Properties};
use smallvec::SmallVec;

use super::block::{Block, Region};
use super::free_list::Piece;
use super::spans::overlap;
use super::tracker::keep_latest;
use crate::sync::SyncPoint;
use crate::sys::{Owner, process};

pub type Owners = SmallVec<[Owner; 1]>;
pub type Uses = SmallVec<[SyncPoint; 1]>;

/// What tells whether two imports conflict: their addresses, or where a use of any part is one of
/// all, the handle.
pub fn extent(place: Place<'_>, len: usize, device: &Properties) -> Range<usize> {
    let handle = place.memory.handle as usize;
    match device.disjoint_access {
        true => handle + place.offset..handle + place.offset + len,
        false => handle..handle + 1,
    }
}

struct Live {
    end: usize,
    block: Weak<Block>,
    owners: Owners,
}

struct Dropped {
    extent: Range<usize>,
    uses: Uses,
    /// It may hold a reference of the driver's.
    _piece: Piece,
    owners: Owners,
}

#[derive(Default)]
pub struct Imports {
    /// By the start of their extents, which are apart.
    live: BTreeMap<usize, Live>,
    /// The oldest first.
    dropped: VecDeque<Dropped>,
    /// What is lent out, by the loan's id.
    pub lent: BTreeMap<u64, (Range<usize>, Region)>,
    /// Each `Ended` has a clone.
    releases: Arc<()>,
}

/// Imports whose work has ended. Dropping this drops their owners, so no lock may be held.
pub struct Ended {
    imports: SmallVec<[Dropped; 2]>,
    _release: Arc<()>,
}

impl Imports {
    /// The last live import that overlaps `extent`: its own extent, its block and its owners.
    pub fn overlapping(
        &mut self,
        extent: &Range<usize>,
    ) -> Option<(Range<usize>, Arc<Block>, &mut Owners)> {
        let (&start, live) = self.live.range_mut(..extent.end).next_back()?;
        let block: Arc<Block> = (live.end > extent.start).then(|| live.block.upgrade())??;
        Some((start..live.end, block, &mut live.owners))
    }

    /// Returns the uses of these bytes under earlier imports.
    pub fn insert(&mut self, extent: Range<usize>, block: &Arc<Block>, owner: Owner) -> Uses {
        let earlier = (self.dropped.iter()).filter(|own| overlap(&own.extent, &extent));
        let uses: Uses = latest(earlier);
        let (end, block, owners) = (extent.end, Arc::downgrade(block), Owners::from_buf([owner]));
        self.live.insert(extent.start, Live { end, block, owners });
        uses
    }

    /// Takes a block whose last claim has gone, unless an import has made another since.
    pub fn retire(&mut self, block: &Block) {
        let piece = block.piece.as_ref().expect("an import has one");
        let whole = Place {
            memory: piece.slab.memory(),
            offset: 0,
        };
        let whole = extent(whole, block.len, block.allocator.context.properties());
        // Its extent ends with the block.
        let Some((&start, live)) = self.live.range(whole).next_back() else {
            return;
        };
        if std::ptr::eq(live.block.as_ptr(), block)
            && block.claims.load(Ordering::Acquire) == 0
            && let Some(Live { end, owners, .. }) = self.live.remove(&start)
        {
            self.dropped.push_back(Dropped {
                extent: start..end,
                uses: block.tracker.lock().pending(),
                _piece: piece.clone(),
                owners,
            });
        }
    }

    pub fn has_dropped(&self) -> bool {
        !self.dropped.is_empty()
    }

    /// The last command of each queue that a dropped import waits for.
    pub fn awaited(&self) -> Uses {
        latest(self.dropped.iter())
    }

    pub fn take_ended(&mut self) -> Option<Ended> {
        let (mut imports, mut index) = (SmallVec::new(), 0);
        while let Some(own) = self.dropped.get(index) {
            match own.uses.iter().all(SyncPoint::has_ended) {
                true => imports.extend(self.dropped.remove(index)),
                false => index += 1,
            }
        }
        (!imports.is_empty()).then(|| Ended {
            imports,
            _release: self.releases.clone(),
        })
    }

    pub fn is_releasing(&self) -> bool {
        Arc::strong_count(&self.releases) > 1
    }
}

fn latest<'a>(imports: impl DoubleEndedIterator<Item = &'a Dropped>) -> Uses {
    let mut latest = Uses::new();
    // The newest first, so that the others mostly add nothing.
    for point in imports.rev().flat_map(|own| &own.uses) {
        let covers = |known: &SyncPoint| known.is_on(&point.timeline) && known.seq >= point.seq;
        if !latest.iter().any(covers) && !point.has_ended() {
            latest.push(point.clone());
        }
    }
    keep_latest(&mut latest, |point| point);
    latest
}

impl Drop for Ended {
    fn drop(&mut self) {
        crate::sys::assert_none_held();
        let owners = self.imports.iter_mut().flat_map(|own| &mut own.owners);
        for owner in owners.filter_map(|owner| owner.0.take()) {
            // The other library may be gone at exit.
            if !process::is_running() {
                std::mem::forget(owner);
            }
        }
    }
}
