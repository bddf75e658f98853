//! How commands use memory.

use std::collections::HashMap;
use std::sync::Arc;

use rangemap::RangeMap;

use super::allocation::{Allocation, Region};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    /// May read as well as write, or leave some bytes as they were.
    Update,
    /// Replaces every byte, so it does not matter what was there.
    Overwrite,
}

impl Mode {
    pub fn writes(self) -> bool {
        self != Mode::Read
    }

    /// The mode of a later command that relies on what this one left.
    pub fn as_kept(self) -> Mode {
        if self.writes() {
            Mode::Update
        } else {
            Mode::Read
        }
    }
}

pub type Access<'a> = (&'a Region, Mode);

/// What a series of accesses amounts to, byte for byte.
#[derive(Default)]
pub struct Footprint {
    by_address: HashMap<usize, (Arc<Allocation>, RangeMap<usize, Mode>)>,
}

impl Footprint {
    pub fn add(&mut self, (region, mode): Access<'_>) {
        let address = Arc::as_ptr(&region.allocation) as usize;
        let new = || (region.allocation.clone(), RangeMap::new());
        let (_, modes) = self.by_address.entry(address).or_insert_with(new);
        let range = region.range();
        // The first access decides whether the old contents matter.
        let mut changes: Vec<_> = modes.gaps(&range).map(|gap| (gap, mode)).collect();
        for (known, earlier) in modes.overlapping(&range) {
            if *earlier == Mode::Read && mode.writes() {
                let both = known.start.max(range.start)..known.end.min(range.end);
                changes.push((both, Mode::Update));
            }
        }
        modes.extend(changes);
    }

    /// The parts of `region` that nothing so far writes.
    pub fn unwritten(&self, region: &Region) -> Vec<Region> {
        let address = Arc::as_ptr(&region.allocation) as usize;
        let known = self.by_address.get(&address).into_iter();
        let written: rangemap::RangeSet<usize> = known
            .flat_map(|(_, modes)| modes.overlapping(region.range()))
            .filter(|(_, mode)| mode.writes())
            .map(|(range, _)| range.clone())
            .collect();
        let range = region.range();
        let gaps = written.gaps(&range);
        gaps.map(|gap| Region::of(&region.allocation, gap))
            .collect()
    }

    pub fn into_accesses(self) -> Vec<(Region, Mode)> {
        let per_allocation = self.by_address.into_values().map(|(allocation, modes)| {
            (modes.into_iter()).map(move |(range, mode)| (Region::of(&allocation, range), mode))
        });
        per_allocation.flatten().collect()
    }
}
