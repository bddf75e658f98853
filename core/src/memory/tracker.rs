//! Who last used each byte of a block, from which commands learn what to wait for.
//!
//! A use replaces what it covers, and a queue looks at the writers of a range only when it first
//! reads that after a write. So each use takes logarithmic time on average, however many slices
//! there are.

use std::cmp::Reverse;
use std::fmt;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use rangemap::RangeSet;
use smallvec::SmallVec;

use super::spans::Spans;
use crate::sync::{Completion, SyncPoint, Timeline};

/// For how many uses after memory has crossed queues its commands get fences.
const USES_AFTER_CROSSING: u8 = 16;

/// How many readers are worth a look each, before a search.
const FEW_READERS: usize = 4;

const MOST_TRACED_READERS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    /// May read as well as write, or leave some bytes as they were.
    Update,
    /// Replaces every byte, so it does not matter what was there.
    Overwrite,
}

impl Mode {
    #[inline]
    pub fn writes(self) -> bool {
        self != Mode::Read
    }
}

/// Why a command follows one of another queue.
#[derive(Clone, Copy)]
pub enum Reason {
    Event,
    Writer,
    Reader,
    /// The default queue and its partners, or two runs of one graph, take turns.
    Turn,
}

/// What a command must wait for on another queue.
pub struct Dependency {
    pub completion: Completion,
    pub reason: Reason,
}

pub type Dependencies = SmallVec<[Dependency; 1]>;

/// A command that is being entered.
pub struct User<'a> {
    pub timeline: &'a Arc<Timeline>,
    pub seq: u64,
    pub dependencies: &'a mut Dependencies,
    /// Whether its memory has crossed queues lately, so that another is likely to wait for it.
    pub has_crossed: bool,
}

/// Notices when any queue but one uses some memory.
#[derive(Default)]
pub struct Tripwire {
    pub owner: u64,
    pub tripped: AtomicBool,
}

// A launch finds all this cold, so what it reads comes first.
#[repr(C)]
pub struct AccessTracker {
    crossing: u8,
    has_tripwires: bool,
    is_token: bool,
    /// Where a use of any part counts as one of all, the length.
    whole: Option<NonZeroUsize>,
    writers: Spans<SyncPoint>,
    /// By the queue's id. Each has read these bytes since another queue last wrote them.
    readers: SmallVec<[Reader; 1]>,
    tripwires: Vec<(Weak<Tripwire>, RangeSet<usize>)>,
}

#[repr(C)]
struct Reader {
    last: SyncPoint,
    spans: Spans<u64>,
    id: u64,
}

impl AccessTracker {
    /// For `len` bytes that `earlier` may still be using. Unless they are `divisible`, no two queues
    /// may use them while one writes.
    pub fn new(len: usize, divisible: bool, earlier: Option<SyncPoint>) -> Self {
        Self {
            writers: Spans::new(earlier.map(|point| (0..len, point))),
            readers: SmallVec::new(),
            whole: NonZeroUsize::new(len).filter(|_| !divisible),
            has_tripwires: false,
            is_token: false,
            crossing: 0,
            tripwires: Vec::new(),
        }
    }

    /// For no memory, but a turn that commands take.
    pub fn for_token() -> Self {
        Self {
            is_token: true,
            ..Self::new(1, false, None)
        }
    }

    pub fn is_unused(&self) -> bool {
        self.writers.is_empty() && self.readers.is_empty()
    }

    /// The last use of each queue that has not ended.
    pub fn pending(&self) -> SmallVec<[SyncPoint; 1]> {
        let uses = (self.writers.values()).chain(self.readers.iter().map(|reader| &reader.last));
        let mut pending = uses.filter(|point| !point.has_ended()).cloned().collect();
        keep_latest(&mut pending, |point| point);
        pending
    }

    /// The same for the uses that a write of `range` would follow.
    pub fn pending_in(&mut self, range: Range<usize>) -> SmallVec<[SyncPoint; 1]> {
        let range = self.whole.map_or(range, |len| 0..len.get());
        let mut pending: SmallVec<[SyncPoint; 1]> = SmallVec::new();
        let mut note = |point: SyncPoint| {
            pending.extend((!point.has_ended()).then_some(point));
            true
        };
        if !range.is_empty() {
            self.writers
                .retain(range.clone(), |last| note(last.clone()));
            for Reader { last, spans, .. } in &mut self.readers {
                spans.retain(range.clone(), |seq| {
                    note(SyncPoint::new(&last.timeline, *seq))
                });
            }
        }
        keep_latest(&mut pending, |point| point);
        pending
    }

    pub fn add_tripwire(&mut self, range: Range<usize>, tripwire: &Arc<Tripwire>) {
        self.has_tripwires = true;
        let wire = Arc::downgrade(tripwire);
        match self.tripwires.iter_mut().find(|(w, _)| w.ptr_eq(&wire)) {
            Some((_, watched)) => watched.insert(range),
            None => self.tripwires.push((wire, RangeSet::from_iter([range]))),
        }
    }

    #[inline(always)]
    pub fn enter(&mut self, range: Range<usize>, mode: Mode, user: &mut User<'_>) {
        let tracked = self.whole.map_or(range.clone(), |len| 0..len.get());
        let is_quiet = self.crossing == 0 && !self.has_tripwires;
        let is_own = |point: &SyncPoint| point.is_on(user.timeline);
        // Most uses repeat the queue's last one, and only move its number on.
        match (mode.writes(), &mut *self.readers) {
            (false, readers) if is_quiet => {
                if let Some(own) = readers
                    .iter_mut()
                    .take(FEW_READERS)
                    .find(|r| is_own(&r.last))
                    && let Some(last) = own.spans.exactly(&tracked)
                {
                    return (*last, own.last.seq) = (user.seq, user.seq);
                }
            }
            (true, readers @ ([] | [_])) if is_quiet && readers.iter().all(|r| is_own(&r.last)) => {
                if let Some(last) = self.writers.exactly(&tracked).filter(|w| is_own(w)) {
                    return last.seq = user.seq;
                }
            }
            _ => {}
        }
        self.enter_in_full(range, mode, user);
    }

    #[inline(never)]
    fn enter_in_full(&mut self, range: Range<usize>, mode: Mode, user: &mut User<'_>) {
        if self.has_tripwires {
            self.check_tripwires(&range, user.timeline.id);
        }
        let range = self.whole.map_or(range, |len| 0..len.get());
        let mut search = Search {
            // A trace shows dependencies on work that has ended too.
            keeps_ended: user.timeline.track.is_some() && self.readers.len() < MOST_TRACED_READERS,
            is_token: self.is_token,
            has_found: false,
            user,
        };
        match mode.writes() {
            true => self.write(range, &mut search),
            false => self.read(range, &mut search),
        }
        self.crossing = match search.has_found {
            true => USES_AFTER_CROSSING,
            false => self.crossing.saturating_sub(1),
        };
        user.has_crossed |= self.crossing > 0;
    }

    #[inline(always)]
    fn write(&mut self, range: Range<usize>, search: &mut Search<'_, '_>) {
        let here = SyncPoint::new(search.user.timeline, search.user.seq);
        if let Some(last) = self.writers.exactly(&range) {
            search.follow(std::mem::replace(last, here), Reason::Writer);
        } else {
            (self.writers).remove(range.clone(), |_, last| search.follow(last, Reason::Writer));
            self.writers.insert(range.clone(), here);
        }
        if self.readers.is_empty() {
            return;
        }
        self.readers.retain(|reader| {
            if reader.last.is_on(search.user.timeline) {
                return true;
            }
            let mut last: Option<u64> = None;
            (reader.spans).remove(range.clone(), |_, seq| last = last.max(Some(seq)));
            if let Some(seq) = last {
                search.follow(SyncPoint::new(&reader.last.timeline, seq), Reason::Reader);
            }
            !reader.spans.is_empty() && search.matters(&reader.last)
        });
    }

    #[inline(always)]
    fn read(&mut self, range: Range<usize>, search: &mut Search<'_, '_>) {
        let (id, seq) = (search.user.timeline.id, search.user.seq);
        let index = self.readers.binary_search_by_key(&id, |reader| reader.id);
        let index = index.unwrap_or_else(|_| self.add_reader(search));
        let Reader { last, spans, .. } = &mut self.readers[index];
        last.seq = seq;
        if let Some(last) = spans.exactly(&range) {
            return *last = seq;
        }
        let mut follow_writers = |unread: Range<usize>| {
            if !unread.is_empty() {
                self.writers.retain(unread, |writer| {
                    search.follow(writer.clone(), Reason::Writer);
                    search.matters(writer)
                });
            }
        };
        let mut next: usize = range.start;
        spans.remove(range.clone(), |read, _| {
            follow_writers(std::mem::replace(&mut next, read.end)..read.start);
        });
        follow_writers(next..range.end);
        spans.insert(range, seq);
    }

    #[cold]
    fn add_reader(&mut self, search: &Search<'_, '_>) -> usize {
        // Only when the list would have to grow, so that a search for ended ones pays for itself.
        if self.readers.len() == self.readers.capacity() {
            self.readers.retain(|reader| search.matters(&reader.last));
            self.readers.reserve(self.readers.len());
        }
        let User { timeline, seq, .. } = *search.user;
        let (id, last, spans) = (timeline.id, SyncPoint::new(timeline, seq), Spans::new(None));
        let index = self.readers.partition_point(|reader| reader.id < id);
        self.readers.insert(index, Reader { id, last, spans });
        index
    }

    #[cold]
    fn check_tripwires(&mut self, range: &Range<usize>, queue: u64) {
        self.tripwires.retain(|(wire, watched)| {
            let Some(wire) = wire.upgrade() else {
                return false;
            };
            if wire.owner != queue && watched.overlaps(range) {
                wire.tripped.store(true, Ordering::Relaxed);
            }
            true
        });
        self.has_tripwires = !self.tripwires.is_empty();
    }
}

/// One access's search for the uses that it conflicts with.
struct Search<'a, 'b> {
    user: &'a mut User<'b>,
    keeps_ended: bool,
    is_token: bool,
    has_found: bool,
}

impl Search<'_, '_> {
    #[inline]
    fn matters(&self, point: &SyncPoint) -> bool {
        self.keeps_ended || !point.has_ended()
    }

    #[inline(always)]
    fn follow(&mut self, point: SyncPoint, reason: Reason) {
        if !point.is_on(self.user.timeline) && self.matters(&point) {
            self.has_found = true;
            let reason = if self.is_token { Reason::Turn } else { reason };
            Dependency::add(self.user.dependencies, point, reason);
        }
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self.reason {
            Reason::Event => "",
            Reason::Writer => ", which writes its buffer",
            Reason::Reader => ", which reads its buffer",
            Reason::Turn => ", with which it takes turns",
        };
        write!(f, "waits for {}{why}", self.completion.point)
    }
}

impl Dependency {
    pub fn is_unmet(&self) -> bool {
        self.completion.outcome().is_none()
    }

    /// Adds one for order alone, or merges it with the last if that is on the same queue.
    #[inline(always)]
    fn add(list: &mut Dependencies, point: SyncPoint, reason: Reason) {
        let is_on_same = |last: &&mut Self| last.completion.point.is_on(&point.timeline);
        match list.last_mut().filter(is_on_same) {
            Some(last) if last.completion.point.seq < point.seq => {
                (last.completion.point.seq, last.reason) = (point.seq, reason);
            }
            Some(_) => {}
            None => list.push(Self {
                completion: point.into(),
                reason,
            }),
        }
    }
}

/// Leaves the last of each queue.
#[inline]
pub fn keep_latest<T>(list: &mut SmallVec<[T; 1]>, point: fn(&T) -> &SyncPoint) {
    if list.len() > 1 {
        list.sort_unstable_by_key(|item| Reverse((point(item).timeline.id, point(item).seq)));
        list.dedup_by_key(|item| point(item).timeline.id);
    }
}
