//! Who last used each byte of an allocation, from which commands learn what to wait for.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::MutexGuard;
use smallvec::SmallVec;

use super::access::Access;
use super::allocation::{Allocation, Region};
use crate::engine::command::{Dependencies, Operation};
use crate::engine::dependency::{Dependency, Reason};
use crate::engine::timeline::{Point, Timeline};

/// For how many uses after memory has crossed queues its commands get driver events.
const USES_AFTER_CROSSING: u8 = 16;

const MOST_TRACED_READERS: usize = 64;

pub struct Ledger {
    /// These two cover the allocation without gaps. Most allocations have one segment only.
    first: Segment,
    later_by_start: BTreeMap<usize, Segment>,
    crossing: u8,
    tripwires: Vec<(Range<usize>, Weak<Tripwire>)>,
}

#[derive(Clone)]
struct Segment {
    end: usize,
    writer: Option<Point>,
    /// One per queue, since the last write or since that writer's own read.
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
    let mut accesses: SmallVec<[Access<'a>; 16]> = SmallVec::new();
    accesses.extend(turn);
    operation.accesses(&mut |access| accesses.push(access));
    // Ledgers are locked in order of address, and all stay locked, so dependencies form no cycle.
    accesses.sort_unstable_by_key(|(region, _)| Arc::as_ptr(&region.allocation));
    let mut locked: SmallVec<[MutexGuard<'a, Ledger>; 16]> = SmallVec::new();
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
            tracked_range(region, timeline),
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

/// As `register`, if the queue only does again what it did last, and so has nothing to wait for.
/// Otherwise it changes nothing, and returns false.
pub fn register_repeat<'a>(
    accesses: &mut impl Iterator<Item = Access<'a>>,
    timeline: &Arc<Timeline>,
    seq: u64,
) -> bool {
    let Some((region, mode)) = accesses.next() else {
        return true;
    };
    // It never waits for a lock, so any order will do. All are held before the first change.
    let Some(mut ledger) = region.allocation.ledger.try_lock() else {
        return false;
    };
    let is_quiet = ledger.crossing == 0 && ledger.tripwires.is_empty();
    let segment = ledger.segment_of(tracked_range(region, timeline));
    let last = segment.and_then(|segment| segment.own_use(timeline, mode.writes()));
    match last {
        Some(last) if is_quiet && register_repeat(accesses, timeline, seq) => last.seq = seq,
        _ => return false,
    }
    true
}

#[inline]
fn tracked_range(region: &Region, timeline: &Timeline) -> Range<usize> {
    match timeline.context.properties().disjoint_access {
        true => region.range(),
        false => 0..region.allocation.len,
    }
}

impl Ledger {
    pub fn new(len: usize) -> Self {
        let unused = Segment {
            end: len,
            writer: None,
            readers: SmallVec::new(),
        };
        Self {
            first: unused,
            later_by_start: BTreeMap::new(),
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

    #[inline]
    fn segment_at(&mut self, start: usize) -> Option<&mut Segment> {
        match start {
            0 => Some(&mut self.first),
            _ => self.later_by_start.get_mut(&start),
        }
    }

    #[inline]
    fn segment_of(&mut self, range: Range<usize>) -> Option<&mut Segment> {
        (self.segment_at(range.start)).filter(|segment| segment.end == range.end)
    }

    fn enter(
        &mut self,
        range: Range<usize>,
        user: &User<'_>,
        conflict: &mut impl FnMut(&Point, Reason),
    ) {
        let crossed = match self.segment_of(range.clone()) {
            Some(segment) => match segment.own_use(user.timeline, user.writes) {
                Some(last) => {
                    last.seq = user.seq;
                    false
                }
                None => segment.enter(user, conflict),
            },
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
        let first: &mut Segment = self.segment_at(range.start).expect("just split");
        let mut crossed = first.enter(user, conflict);
        let (mut previous, mut start) = (range.start, first.end);
        while start < range.end
            && let Some(mut segment) = self.later_by_start.remove(&start)
        {
            crossed |= segment.enter(user, conflict);
            let end = segment.end;
            // Neighbours that have become alike merge, so many small uses do not slow a large one.
            match self.segment_at(previous) {
                Some(left) if left.writer == segment.writer && left.readers == segment.readers => {
                    left.end = end;
                }
                _ => {
                    self.later_by_start.insert(start, segment);
                    previous = start;
                }
            }
            start = end;
        }
        crossed
    }

    fn split_at(&mut self, at: usize) {
        let before = self.later_by_start.range_mut(..at).next_back();
        let left: &mut Segment = before.map_or(&mut self.first, |(_, left)| left);
        if at > 0 && left.end > at {
            let right = left.clone();
            left.end = at;
            self.later_by_start.insert(at, right);
        }
    }
}

impl Segment {
    /// The queue's last use of this kind, if another one would only have to move it on.
    #[inline]
    fn own_use(&mut self, timeline: &Arc<Timeline>, writes: bool) -> Option<&mut Point> {
        let last: &mut Point = match (writes, &mut self.writer, &mut *self.readers) {
            (true, Some(writer), []) => writer,
            // The queue's own read stays on the list, so that the next one is a repeat too.
            (true, Some(writer), [reader]) if reader.is_on(timeline) => writer,
            (false, _, [reader]) => reader,
            _ => return None,
        };
        last.is_on(timeline).then_some(last)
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
