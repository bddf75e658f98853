//! The pieces of dropped buffers that work still uses.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use smallvec::SmallVec;

use super::free_list::{FreeList, Piece, Request, SizeKey};
use crate::sync::{SyncPoint, Timeline};

/// A queue's id, the number of one of its commands, and what makes the key unique.
type EndKey = (u64, u64, SizeKey);

struct Dropped {
    piece: Piece,
    /// The last use on each queue. It is filed under the first.
    uses: SmallVec<[SyncPoint; 1]>,
}

#[derive(Default)]
pub struct Retiring {
    by_end: BTreeMap<EndKey, Dropped>,
    /// Those that one queue alone uses: its id, whether large, the length, and the rest of the key.
    by_size: BTreeSet<(u64, bool, usize, u64, SizeKey)>,
    pub bytes: u64,
}

impl Retiring {
    /// Takes a piece that has unfinished `uses`.
    pub fn put(&mut self, piece: Piece, uses: SmallVec<[SyncPoint; 1]>) {
        let (queue, seq, key) = (uses[0].timeline.id, uses[0].seq, piece.key());
        if uses.len() == 1 {
            self.by_size.insert((queue, key.0, key.1, seq, key));
        }
        self.bytes += piece.len as u64;
        self.by_end
            .insert((queue, seq, key), Dropped { piece, uses });
    }

    fn remove(&mut self, (queue, seq, key): EndKey) -> Dropped {
        self.by_size.remove(&(queue, key.0, key.1, seq, key));
        self.bytes -= key.1 as u64;
        self.by_end.remove(&(queue, seq, key)).expect("filed")
    }

    /// A piece that only `queue` uses, with its last use there. That is not gated, so a buffer can
    /// follow it from any queue with no risk of waiting for its own caller.
    pub fn take_early(
        &mut self,
        request: &Request,
        queue: &Timeline,
    ) -> Option<(Piece, SyncPoint)> {
        /// Of one size the oldest comes first, so if a few are gated, more looks would find little.
        const MOST_LOOKS: usize = 8;
        let Range { start, end } = request.keys();
        let sized = (queue.id, start.0, start.1, 0, start)..(queue.id, end.0, end.1, u64::MAX, end);
        let candidates = self.by_size.range(sized).take(MOST_LOOKS);
        let key = candidates
            .map(|&(queue, _, _, seq, key)| (queue, seq, key))
            .find(|key| {
                let Dropped { piece, uses } = &self.by_end[key];
                request.takes(piece) && !uses[0].is_gated()
            })?;
        let Dropped { mut piece, uses } = self.remove(key);
        let last_use: SyncPoint = uses[0].clone();
        if let Some(rest) = request.cut(&mut piece) {
            self.put(rest, uses);
        }
        Some((piece, last_use))
    }

    /// Moves the pieces whose work has ended to `free`.
    pub fn reclaim(&mut self, free: &mut FreeList) {
        let mut queue: u64 = 0;
        while let Some((&key, first)) = self.first_from(queue) {
            queue = key.0;
            if !first.uses[0].has_ended() {
                queue += 1;
                continue;
            }
            let Dropped { piece, mut uses } = self.remove(key);
            uses.retain(|point| !point.has_ended());
            match uses.is_empty() {
                true => free.put(piece),
                false => self.put(piece, uses),
            }
        }
    }

    /// For each queue, the first and the last of its commands that a piece waits for.
    pub fn awaited(&self) -> Vec<[SyncPoint; 2]> {
        let mut awaited: Vec<[SyncPoint; 2]> = Vec::new();
        let mut next: u64 = 0;
        while let Some((key, first)) = self.first_from(next) {
            next = key.0 + 1;
            let last = self
                .by_end
                .range(..(next, 0, SizeKey::default()))
                .next_back();
            awaited.push([first, last.map_or(first, |(_, last)| last)].map(|d| d.uses[0].clone()));
        }
        awaited
    }

    fn first_from(&self, queue: u64) -> Option<(&EndKey, &Dropped)> {
        self.by_end.range((queue, 0, SizeKey::default())..).next()
    }
}
