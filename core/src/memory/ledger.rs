//! Who last used each byte of an allocation, from which commands learn what to wait for.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::MutexGuard;
use smallvec::SmallVec;

use super::access::Access;
use super::allocation::Allocation;
use crate::engine::command::{Dependencies, Operation};
use crate::engine::dependency::{Dependency, Reason};
use crate::engine::timeline::{Point, Timeline};

/// For how many uses after memory has crossed queues its commands get driver events.
const USES_AFTER_CROSSING: u8 = 16;

const MOST_TRACED_READERS: usize = 64;

pub struct Ledger {
    /// Covers the allocation without gaps, by start.
    segments: BTreeMap<usize, Segment>,
    crossing: u8,
    tripwires: Vec<(Range<usize>, Weak<Tripwire>)>,
}

#[derive(Clone)]
struct Segment {
    end: usize,
    writer: Option<Point>,
    /// Since the last write, one per queue.
    readers: SmallVec<[Point; 1]>,
}

/// Notices when any queue but one uses some memory.
pub struct Tripwire {
    pub owner: u64,
    pub tripped: AtomicBool,
}

struct User<'a> {
    timeline: &'a Arc<Timeline>,
    seq: u64,
    writes: bool,
}

/// Enters all of a command's accesses in one step, and adds what it must wait for to `found`.
/// Returns whether its memory has crossed queues lately.
pub fn register<'a>(
    operation: &'a Operation,
    turn: Option<Access<'a>>,
    timeline: &Arc<Timeline>,
    seq: u64,
    found: &mut Dependencies,
) -> bool {
    let mut accesses: SmallVec<[Access<'a>; 8]> = SmallVec::new();
    if let Some(turn) = turn {
        accesses.push(turn);
    }
    operation.accesses(&mut |access| accesses.push(access));
    // Ledgers are locked in order of address, and all stay locked, so dependencies form no cycle.
    accesses.sort_unstable_by_key(|(region, _)| Arc::as_ptr(&region.allocation));
    let mut locked: SmallVec<[MutexGuard<'a, Ledger>; 8]> = SmallVec::new();
    let exact: bool = timeline.context.properties().disjoint_access;
    let mut crossed = false;
    let mut previous: *const Allocation = std::ptr::null();
    for &(region, mode) in &accesses {
        let allocation: &Allocation = &region.allocation;
        if !std::ptr::eq(std::mem::replace(&mut previous, allocation), allocation) {
            locked.push(allocation.ledger.lock());
        }
        let ledger: &mut Ledger = locked.last_mut().expect("just locked");
        if !ledger.tripwires.is_empty() {
            ledger.check_tripwires(region.range(), timeline.id);
        }
        let range = if exact {
            region.range()
        } else {
            0..allocation.len
        };
        let writes = mode.writes();
        let conflict = &mut |point: &Point, reason: Reason| {
            let reason = if region.is_token() {
                Reason::Turn
            } else {
                reason
            };
            Dependency::add(found, point, reason)
        };
        ledger.enter(
            range,
            &User {
                timeline,
                seq,
                writes,
            },
            conflict,
        );
        crossed |= ledger.crossing > 0;
    }
    crossed
}

impl Ledger {
    pub fn new(len: usize) -> Self {
        let unused = Segment {
            end: len,
            writer: None,
            readers: SmallVec::new(),
        };
        Self {
            segments: BTreeMap::from([(0, unused)]),
            crossing: 0,
            tripwires: Vec::new(),
        }
    }

    pub fn add_tripwire(&mut self, range: Range<usize>, tripwire: &Arc<Tripwire>) {
        let wire = Arc::downgrade(tripwire);
        let known = |(r, w): &(Range<usize>, Weak<Tripwire>)| *r == range && w.ptr_eq(&wire);
        if !self.tripwires.iter().any(known) {
            self.tripwires.push((range, wire));
        }
    }

    fn check_tripwires(&mut self, range: Range<usize>, queue: u64) {
        self.tripwires.retain(|(watched, wire)| {
            let Some(wire) = wire.upgrade() else {
                return false;
            };
            if wire.owner != queue && watched.start < range.end && range.start < watched.end {
                wire.tripped.store(true, Ordering::Relaxed);
            }
            true
        });
    }

    fn enter(
        &mut self,
        range: Range<usize>,
        user: &User<'_>,
        conflict: &mut impl FnMut(&Point, Reason),
    ) {
        let same = |segment: &&mut Segment| segment.end == range.end;
        let crossed = match self.segments.get_mut(&range.start).filter(same) {
            Some(segment) => !segment.repeat(user) && segment.enter(user, conflict),
            None => self.enter_several(range, user, conflict),
        };
        self.crossing = match crossed {
            true => USES_AFTER_CROSSING,
            false => self.crossing.saturating_sub(1),
        };
    }

    #[inline(never)]
    fn enter_several(
        &mut self,
        range: Range<usize>,
        user: &User<'_>,
        conflict: &mut impl FnMut(&Point, Reason),
    ) -> bool {
        self.split_at(range.start);
        self.split_at(range.end);
        let (mut crossed, mut start, mut previous) = (false, range.start, range.start);
        while start < range.end
            && let Some(mut segment) = self.segments.remove(&start)
        {
            crossed |= segment.enter(user, conflict);
            let end = segment.end;
            // Neighbours that have become alike merge, so many small uses do not slow a large one.
            match self.segments.get_mut(&previous) {
                Some(left) if left.writer == segment.writer && left.readers == segment.readers => {
                    left.end = end;
                }
                _ => {
                    self.segments.insert(start, segment);
                    previous = start;
                }
            }
            start = end;
        }
        crossed
    }

    fn split_at(&mut self, at: usize) {
        let before = self.segments.range_mut(..at).next_back();
        if let Some((_, left)) = before.filter(|(_, left)| left.end > at) {
            let right = left.clone();
            left.end = at;
            self.segments.insert(at, right);
        }
    }
}

impl Segment {
    /// The usual case, in which a queue does again what it did last. Returns whether it was that.
    fn repeat(&mut self, user: &User<'_>) -> bool {
        let last: &mut Point = match (user.writes, &mut self.writer, &mut *self.readers) {
            (true, Some(writer), []) => writer,
            (false, _, [reader]) => reader,
            _ => return false,
        };
        let is_own = last.is_on(user.timeline);
        if is_own {
            last.seq = user.seq;
        }
        is_own
    }

    /// Returns whether the use conflicts with an unfinished one of another queue.
    fn enter(&mut self, user: &User<'_>, conflict: &mut impl FnMut(&Point, Reason)) -> bool {
        let mine = |point: &Point| point.is_on(user.timeline);
        // A trace shows dependencies on work that has ended too.
        let keep_ended = user.timeline.track.is_some() && self.readers.len() < MOST_TRACED_READERS;
        let is_moot = |point: &Point| !keep_ended && point.has_ended();
        self.writer.take_if(|writer| is_moot(writer));
        self.readers.retain(|r| mine(r) || !is_moot(r));
        let mut crossed = false;
        // A queue that is among the readers has been ordered behind the writer already.
        let own_read: Option<usize> = self.readers.iter().position(mine);
        if let Some(writer) = self
            .writer
            .as_ref()
            .filter(|w| !mine(w) && own_read.is_none())
        {
            conflict(writer, Reason::Writer);
            crossed = true;
        }
        let here = || Point {
            timeline: user.timeline.clone(),
            seq: user.seq,
        };
        if user.writes {
            for reader in self.readers.iter().filter(|reader| !mine(reader)) {
                conflict(reader, Reason::Reader);
                crossed = true;
            }
            self.readers.clear();
            match &mut self.writer {
                Some(writer) if mine(writer) => writer.seq = user.seq,
                writer => *writer = Some(here()),
            }
        } else if let Some(index) = own_read {
            self.readers[index].seq = user.seq;
        } else {
            self.readers.push(here());
        }
        crossed
    }
}
