//! What a queue's commands in flight write, which a fault or a cancel leaves stale.

use std::collections::VecDeque;

use crate::error::Error;
use crate::memory::{Access, Region};

/// Most commands write one of the last few outputs again, which then costs no clone.
const RECENT: usize = 8;

/// Each region is with the number of the last command that writes it.
#[derive(Default)]
pub struct Outputs {
    recent: Vec<(u64, Region)>,
    /// Oldest first.
    earlier: VecDeque<(u64, Region)>,
}

impl Outputs {
    #[inline(always)]
    pub fn note(&mut self, seq: u64, (region, mode): Access<'_>) {
        if mode.writes() {
            match self.recent.iter_mut().find(|own| own.1.is(region)) {
                Some(known) => known.0 = seq,
                None => self.add((seq, region.clone())),
            }
        }
    }

    #[inline(never)]
    fn add(&mut self, output: (u64, Region)) {
        if self.recent.len() < RECENT {
            return self.recent.push(output);
        }
        let oldest = self.recent.iter_mut().min_by_key(|own| own.0);
        (self.earlier).push_back(std::mem::replace(oldest.expect("it is full"), output));
    }

    /// Forgets those of the commands up to `seq`.
    #[inline]
    pub fn retire(&mut self, seq: u64) {
        while self.earlier.pop_front_if(|own| own.0 <= seq).is_some() {}
        self.recent.retain(|own| own.0 > seq);
    }

    /// Leaves those of the commands from `seq` on stale.
    pub fn spoil(&self, seq: u64, cause: &Error) {
        let all = self.earlier.iter().chain(&self.recent);
        (all.filter(|own| own.0 >= seq)).for_each(|(_, region)| region.set_failure(Some(cause)));
    }
}
