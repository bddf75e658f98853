//! Who last used each byte of an allocation, from which commands learn what to wait for.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::access::Access;
use super::allocation::{Allocation, Region};
use crate::sched::command::{Operation, Ticket};
use crate::sched::dependency::{Dependency, Reason};
use crate::sched::timeline::{Point, Timeline};
use crate::sys::spin_lock::SpinGuard;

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

/// A command that is being entered.
struct User<'a> {
    timeline: &'a Arc<Timeline>,
    ticket: &'a mut Ticket,
    /// The device lets no two queues into one allocation while one of them writes.
    takes_whole: bool,
}

/// Enters all of a command's accesses in one step, and notes on its ticket what it must wait for.
pub fn register<'a>(
    operation: &'a Operation,
    turn: Option<Access<'a>>,
    timeline: &Arc<Timeline>,
    ticket: &mut Ticket,
) {
    let mut accesses: SmallVec<[Access<'a>; 16]> = SmallVec::new();
    accesses.extend(turn);
    operation.accesses(&mut |access| accesses.push(access));
    // Ledgers are locked in order of address, and all stay locked, so dependencies form no cycle.
    accesses.sort_unstable_by_key(|(region, _)| Arc::as_ptr(&region.allocation));
    let mut locked: SmallVec<[SpinGuard<'a, Ledger>; 16]> = SmallVec::new();
    let mut user = User::new(timeline, ticket);
    let mut previous: *const Allocation = std::ptr::null();
    for &(region, mode) in &accesses {
        let allocation: &Allocation = &region.allocation;
        if !std::ptr::eq(std::mem::replace(&mut previous, allocation), allocation) {
            locked.push(allocation.ledger.lock());
        }
        let ledger: &mut Ledger = locked.last_mut().expect("just locked");
        ledger.enter((region, mode), &mut user);
    }
}

/// As `register`, but faster, if no two accesses share an allocation and no ledger is locked.
/// Otherwise it changes nothing, and returns false.
#[inline(always)]
pub fn try_register<'a>(
    mut accesses: impl Iterator<Item = Access<'a>>,
    turn: Option<Access<'a>>,
    timeline: &Arc<Timeline>,
    ticket: &mut Ticket,
) -> bool {
    let first: Option<Access<'a>> = turn.or_else(|| accesses.next());
    first.is_none_or(|first| lock_and_enter(first, &mut accesses, &mut User::new(timeline, ticket)))
}

/// It never waits for a lock, so any order will do. All are held before the first change.
fn lock_and_enter<'a>(
    access: Access<'a>,
    rest: &mut impl Iterator<Item = Access<'a>>,
    user: &mut User<'_>,
) -> bool {
    let Some(mut ledger) = access.0.allocation.ledger.try_lock() else {
        return false;
    };
    let has_all = (rest.next()).is_none_or(|next| lock_and_enter(next, rest, user));
    if has_all {
        ledger.enter(access, user);
    }
    has_all
}

impl<'a> User<'a> {
    #[inline(always)]
    fn new(timeline: &'a Arc<Timeline>, ticket: &'a mut Ticket) -> Self {
        Self {
            timeline,
            ticket,
            takes_whole: !timeline.context.properties().disjoint_access,
        }
    }

    #[inline(always)]
    fn range_of(&self, region: &Region) -> Range<usize> {
        match self.takes_whole {
            true => 0..region.allocation.len,
            false => region.range(),
        }
    }

    #[inline]
    fn here(&self) -> Point {
        let (timeline, seq) = (self.timeline.clone(), self.ticket.seq);
        Point { timeline, seq }
    }

    #[inline]
    fn follow(&mut self, point: Point, reason: Reason, region: &Region) {
        let reason = match region.is_token() {
            true => Reason::Turn,
            false => reason,
        };
        Dependency::add(&mut self.ticket.dependencies, point, reason);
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

    #[cold]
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
            _ => self.later_segment_at(start),
        }
    }

    #[inline(never)]
    fn later_segment_at(&mut self, start: usize) -> Option<&mut Segment> {
        self.later_by_start.get_mut(&start)
    }

    #[inline]
    fn segment_of(&mut self, range: Range<usize>) -> Option<&mut Segment> {
        (self.segment_at(range.start)).filter(|segment| segment.end == range.end)
    }

    #[inline(always)]
    fn enter(&mut self, access @ (region, mode): Access<'_>, user: &mut User<'_>) {
        let is_quiet = self.crossing == 0 && self.tripwires.is_empty();
        if is_quiet
            && let Some(segment) = self.segment_of(user.range_of(region))
            && let Some(last) = segment.own_use(user.timeline, mode.writes())
        {
            return last.seq = user.ticket.seq;
        }
        self.enter_in_full(access, user);
    }

    #[inline(never)]
    fn enter_in_full(&mut self, access @ (region, _): Access<'_>, user: &mut User<'_>) {
        if !self.tripwires.is_empty() {
            self.check_tripwires(region.range(), user.timeline.id);
        }
        let range = user.range_of(region);
        let crossed = match self.segment_of(range.clone()) {
            Some(segment) => segment.enter(access, user),
            None => self.enter_several(range, access, user),
        };
        self.crossing = match crossed {
            true => USES_AFTER_CROSSING,
            false => self.crossing.saturating_sub(1),
        };
        user.ticket.has_crossed |= self.crossing > 0;
    }

    #[inline(never)]
    fn enter_several(
        &mut self,
        range: Range<usize>,
        access: Access<'_>,
        user: &mut User<'_>,
    ) -> bool {
        self.split_at(range.start);
        self.split_at(range.end);
        let first: &mut Segment = self.segment_at(range.start).expect("just split");
        let mut crossed = first.enter(access, user);
        let (mut previous, mut start) = (range.start, first.end);
        while start < range.end
            && let Some(mut segment) = self.later_by_start.remove(&start)
        {
            crossed |= segment.enter(access, user);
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
    #[inline(always)]
    fn own_use(&mut self, timeline: &Arc<Timeline>, writes: bool) -> Option<&mut Point> {
        let is_own = |point: &&mut Point| point.is_on(timeline);
        match (writes, &mut *self.readers) {
            (false, readers) => readers.iter_mut().find(is_own),
            (true, []) => self.writer.as_mut().filter(is_own),
            // The queue's own read stays on the list, so that the next one is a repeat too.
            (true, [reader]) if reader.is_on(timeline) => self.writer.as_mut().filter(is_own),
            (true, _) => None,
        }
    }

    /// Returns whether the use conflicts with an unfinished one of another queue.
    #[inline(always)]
    fn enter(&mut self, access @ (region, mode): Access<'_>, user: &mut User<'_>) -> bool {
        if let Some(last) = self.own_use(user.timeline, mode.writes()) {
            last.seq = user.ticket.seq;
            return false;
        }
        // A trace shows dependencies on work that has ended too.
        let keep_ended = user.timeline.track.is_some() && self.readers.len() < MOST_TRACED_READERS;
        if mode.writes() && self.readers.is_empty() {
            let writer: Option<Point> = self.writer.replace(user.here());
            // It is another queue's, or `own_use` would have found it.
            let writer = writer.filter(|writer| keep_ended || !writer.has_ended());
            return (writer.map(|writer| user.follow(writer, Reason::Writer, region))).is_some();
        }
        self.enter_among_readers(access, keep_ended, user)
    }

    #[inline(never)]
    fn enter_among_readers(
        &mut self,
        (region, mode): Access<'_>,
        keep_ended: bool,
        user: &mut User<'_>,
    ) -> bool {
        let timeline = user.timeline;
        let matters = |point: &Point| keep_ended || !point.has_ended();
        let conflicts = |point: &Point| !point.is_on(timeline) && matters(point);
        // A queue that is among the readers has been ordered behind the writer already.
        let has_read = self.readers.iter().any(|reader| reader.is_on(timeline));
        let writer: Option<Point> = if mode.writes() {
            self.writer.replace(user.here())
        } else {
            self.readers.retain(|reader| matters(reader));
            self.readers.push(user.here());
            self.writer.take_if(|writer| !matters(writer));
            self.writer.clone()
        };
        let mut crossed = false;
        if let Some(writer) = writer.filter(|writer| !has_read && conflicts(writer)) {
            user.follow(writer, Reason::Writer, region);
            crossed = true;
        }
        if mode.writes() {
            for reader in self.readers.drain(..).filter(conflicts) {
                user.follow(reader, Reason::Reader, region);
                crossed = true;
            }
        }
        crossed
    }
}
