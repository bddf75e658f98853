//! What a queue's commands in flight write, which a fault or a cancel leaves stale.

use std::collections::VecDeque;

use crate::error::Error;
use crate::memory::{Access, Region};

#[derive(Default)]
pub struct Outputs {
    /// Most commands repeat those of the last, which then costs no clone.
    latest: Vec<Region>,
    latest_seq: u64,
    /// Each with the number of its command, oldest first.
    earlier: VecDeque<(u64, Region)>,
}

fn written<'a>(accesses: &[Access<'a>]) -> impl Iterator<Item = &'a Region> {
    accesses
        .iter()
        .filter(|own| own.1.writes())
        .map(|own| own.0)
}

impl Outputs {
    #[inline(always)]
    pub fn note(&mut self, seq: u64, accesses: &[Access<'_>]) {
        let mut known = self.latest.iter();
        let is_known = |region: &Region| known.next().is_some_and(|own| own.is(region));
        if !(written(accesses).all(is_known) && known.len() == 0) {
            self.replace_latest(accesses);
        }
        self.latest_seq = seq;
    }

    #[inline(never)]
    fn replace_latest(&mut self, accesses: &[Access<'_>]) {
        for region in self.latest.drain(..) {
            self.earlier.push_back((self.latest_seq, region));
        }
        written(accesses).for_each(|region| self.latest.push(region.clone()));
    }

    /// Forgets those of the commands up to `seq`.
    #[inline]
    pub fn retire(&mut self, seq: u64) {
        while self.earlier.pop_front_if(|own| own.0 <= seq).is_some() {}
        if self.latest_seq <= seq {
            self.latest.clear();
        }
    }

    /// Leaves those of the commands from `seq` on stale.
    pub fn spoil(&self, seq: u64, cause: &Error) {
        let latest = self.latest.iter().map(|region| (self.latest_seq, region));
        let all = self.earlier.iter().map(|own| (own.0, &own.1)).chain(latest);
        (all.filter(|own| own.0 >= seq)).for_each(|(_, region)| region.set_failure(Some(cause)));
    }
}
