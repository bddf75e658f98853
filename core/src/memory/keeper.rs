//! Keeps memory alive for launches in flight, without a new reference for each launch.

use std::sync::Arc;

use super::allocation::{Allocation, Region};

const SLOTS: usize = u32::BITS as usize;

#[derive(Default)]
pub struct Keeper {
    /// By the memory's id. A loop over a few buffers only moves their numbers on.
    slots: [Option<Kept>; SLOTS],
    /// A bit for each slot that is filled.
    filled: u32,
    displaced: Vec<Kept>,
}

struct Kept {
    allocation: Arc<Allocation>,
    /// The last command that uses it.
    until: u64,
}

impl Keeper {
    /// Keeps the memory of `region` until command `seq` has ended.
    #[inline(always)]
    pub fn keep(&mut self, region: &Region, seq: u64) {
        let index = region.allocation.memory_id as usize % SLOTS;
        match &mut self.slots[index] {
            Some(kept) if Arc::ptr_eq(&kept.allocation, &region.allocation) => kept.until = seq,
            _ => self.fill(index, region, seq),
        }
    }

    #[inline(never)]
    fn fill(&mut self, index: usize, region: &Region, until: u64) {
        let allocation = region.allocation.clone();
        if let Some(earlier) = self.slots[index].replace(Kept { allocation, until }) {
            self.displaced.push(earlier);
        }
        self.filled |= 1 << index;
    }

    /// Lets go of what only commands up to `seq` use.
    pub fn retire(&mut self, seq: u64) {
        let mut unseen: u32 = self.filled;
        while unseen != 0 {
            let index = unseen.trailing_zeros() as usize;
            unseen &= unseen - 1;
            if (self.slots[index].take_if(|kept| kept.until <= seq)).is_some() {
                self.filled &= !(1 << index);
            }
        }
        if !self.displaced.is_empty() {
            self.displaced.retain(|kept| kept.until > seq);
        }
    }
}
