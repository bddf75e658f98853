//! What a series of accesses amounts to, byte for byte.

use std::collections::HashMap;
use std::sync::Arc;

use rangemap::{RangeMap, RangeSet};

use super::access::Access;
use super::block::{Block, Region};
use super::tracker::Mode;

#[derive(Default)]
pub struct Footprint {
    by_address: HashMap<usize, Uses>,
}

struct Uses {
    block: Arc<Block>,
    used: RangeSet<usize>,
    written: RangeSet<usize>,
    /// Where the first access did not overwrite, so that the old contents matter.
    needed: RangeSet<usize>,
}

impl Footprint {
    /// Returns the parts that it is the first to write.
    pub fn add(&mut self, (region, mode): Access<'_>) -> Vec<Region> {
        let uses = self.by_address.entry(region.block_address());
        let uses: &mut Uses = uses.or_insert_with(|| Uses {
            block: region.block.clone(),
            used: RangeSet::new(),
            written: RangeSet::new(),
            needed: RangeSet::new(),
        });
        let range = region.range();
        if mode != Mode::Overwrite {
            uses.needed.extend(uses.used.gaps(&range));
        }
        uses.used.insert(range.clone());
        if !mode.writes() {
            return Vec::new();
        }
        let fresh = uses.written.gaps(&range);
        let fresh = fresh.map(|gap| Region::of(&region.block, gap)).collect();
        uses.written.insert(range);
        fresh
    }

    pub fn into_accesses(self) -> Vec<(Region, Mode)> {
        let mut accesses: Vec<(Region, Mode)> = Vec::new();
        for uses in self.by_address.into_values() {
            let mut modes: RangeMap<usize, Mode> = RangeMap::new();
            modes.extend(uses.used.iter().map(|range| (range.clone(), Mode::Read)));
            modes.extend(uses.written.iter().map(|r| (r.clone(), Mode::Overwrite)));
            let updated = uses.written.intersection(&uses.needed);
            modes.extend(updated.map(|range| (range, Mode::Update)));
            let access = |(range, mode)| (Region::of(&uses.block, range), mode);
            accesses.extend(modes.into_iter().map(access));
        }
        accesses
    }
}
