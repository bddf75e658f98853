//! Slabs of the driver's memory, and the pieces of them that nothing uses.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use polyqueue_backends::{Memory, Properties};

use crate::config::limits;
use crate::driver::Deferred;

/// Rounds a size up by an eighth at most, so that similar sizes can stand in for each other. It also
/// aligns the pieces of a slab, as drivers do their allocations.
pub fn size_class(bytes: usize) -> usize {
    const SMALLEST_STEP: usize = 256;
    const LARGEST_STEP: usize = 2 << 20;
    let step: usize = (1 << bytes.max(1).ilog2() >> 3).clamp(SMALLEST_STEP, LARGEST_STEP);
    bytes.checked_next_multiple_of(step).unwrap_or(bytes)
}

type SlabMemory = Deferred<(Memory, Option<Reservation>)>;

/// One allocation of the driver's.
pub struct Slab {
    memory: SlabMemory,
    pub size: usize,
    /// Whether it is for small buffers. Kept apart, they pin no large slab.
    is_small: bool,
}

/// Bytes that count as reserved until the driver has them back.
pub struct Reservation(pub Arc<AtomicU64>, pub u64);

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Ordering::Relaxed);
    }
}

impl Slab {
    #[inline(always)]
    pub fn memory(&self) -> &Memory {
        &self.memory.0
    }
}

#[derive(Clone)]
pub struct Piece {
    pub slab: Arc<Slab>,
    pub offset: usize,
    pub len: usize,
}

/// Orders pieces for a search by best fit: whether large, the length, the slab's id and the offset.
pub type SizeKey = (bool, usize, u64, usize);

impl Piece {
    pub fn of_new_slab(memory: SlabMemory, request: &Request) -> Self {
        Self::whole(memory, request.slab_size(), request.is_small)
    }

    /// Another library's memory, which never comes to a free list and is not counted as reserved.
    pub fn foreign(memory: SlabMemory, size: usize) -> Self {
        Self::whole(memory, size, false)
    }

    fn whole(memory: SlabMemory, size: usize, is_small: bool) -> Self {
        let slab = Arc::new(Slab {
            memory,
            size,
            is_small,
        });
        Self {
            slab,
            offset: 0,
            len: size,
        }
    }

    pub fn key(&self) -> SizeKey {
        let slab: &Slab = &self.slab;
        (!slab.is_small, self.len, slab.memory().id, self.offset)
    }

    fn is_whole(&self) -> bool {
        self.len == self.slab.size
    }
}

/// A size that is wanted, and which pieces can serve it.
pub struct Request {
    size: usize,
    is_small: bool,
    /// On OpenCL two queues may not write one memory object, so each buffer has a slab to itself.
    can_split: bool,
    /// A larger slab serves only a buffer that nearly fills it.
    largest_shared: u64,
}

impl Request {
    pub fn new(bytes: usize, device: &Properties) -> Self {
        let size = (size_class(bytes) as u64).min(device.max_allocation) as usize;
        let can_split = device.disjoint_access;
        let largest_shared = (device.memory / limits::SPLIT_SHARE).min(device.max_allocation);
        Self {
            size,
            is_small: can_split
                && size < limits::SMALL_BUFFER
                && limits::SMALL_SLAB as u64 <= largest_shared,
            can_split,
            largest_shared,
        }
    }

    /// What to ask of the driver if no piece serves.
    pub fn slab_size(&self) -> usize {
        if self.is_small {
            limits::SMALL_SLAB
        } else {
            self.size
        }
    }

    /// Where the pieces that may serve it lie.
    pub fn keys(&self) -> Range<SizeKey> {
        let longest = if self.can_split {
            usize::MAX
        } else {
            self.size.saturating_mul(2)
        };
        (!self.is_small, self.size, 0, 0)..(!self.is_small, longest, u64::MAX, 0)
    }

    pub fn takes(&self, piece: &Piece) -> bool {
        piece.slab.size as u64 <= self.largest_shared || piece.len - self.size <= piece.len / 8
    }

    /// Cuts `piece` to size where that is allowed, and returns the rest.
    pub fn cut(&self, piece: &mut Piece) -> Option<Piece> {
        let may_split = self.can_split && piece.slab.size as u64 <= self.largest_shared;
        (may_split && piece.len > self.size).then(|| Piece {
            slab: piece.slab.clone(),
            offset: piece.offset + self.size,
            len: std::mem::replace(&mut piece.len, self.size) - self.size,
        })
    }
}

#[derive(Default)]
pub struct FreeList {
    by_size: BTreeMap<SizeKey, Piece>,
    /// The lengths of those that are part of a slab, by its id and their offset.
    by_place: BTreeMap<(u64, usize), usize>,
    /// The slab that came back last, and is likely to be wanted next. It is in neither map.
    recent: Option<Piece>,
    /// The bytes in slabs that are free as a whole.
    pub idle: u64,
}

impl FreeList {
    /// The best fit.
    pub fn take(&mut self, request: &Request) -> Option<Piece> {
        let fits = |slab: &mut Piece| slab.len == request.size && !slab.slab.is_small;
        if let Some(slab) = self.recent.take_if(fits) {
            self.idle -= slab.len as u64;
            return Some(slab);
        }
        self.file_recent();
        let mut found = self
            .by_size
            .extract_if(request.keys(), |_, piece| request.takes(piece));
        let ((_, _, slab, offset), mut piece) = found.next()?;
        drop(found);
        match piece.is_whole() {
            true => self.idle -= piece.len as u64,
            false => _ = self.by_place.remove(&(slab, offset)),
        }
        if let Some(rest) = request.cut(&mut piece) {
            self.insert(rest);
        }
        Some(piece)
    }

    /// Adds a piece, merged with its free neighbours.
    pub fn put(&mut self, mut piece: Piece) {
        if !piece.is_whole() {
            let (is_large, len, slab, offset) = piece.key();
            let before = self.by_place.range((slab, 0)..(slab, offset)).next_back();
            let before = before.filter(|((_, start), len)| start + **len == offset);
            for start in before
                .map(|((_, start), _)| *start)
                .into_iter()
                .chain([offset + len])
            {
                if let Some(len) = self.by_place.remove(&(slab, start)) {
                    self.by_size.remove(&(is_large, len, slab, start));
                    (piece.offset, piece.len) = (piece.offset.min(start), piece.len + len);
                }
            }
        }
        self.insert(piece);
    }

    fn insert(&mut self, piece: Piece) {
        let key @ (_, len, slab, offset) = piece.key();
        match piece.is_whole() {
            true => {
                self.file_recent();
                (self.idle, self.recent) = (self.idle + len as u64, Some(piece));
            }
            false => {
                self.by_place.insert((slab, offset), len);
                self.by_size.insert(key, piece);
            }
        }
    }

    fn file_recent(&mut self) {
        (self.by_size).extend(self.recent.take().map(|slab| (slab.key(), slab)));
    }

    /// Lets go of idle slabs, largest first, until `bytes` are gone. Returns how many are.
    pub fn shed(&mut self, bytes: u64) -> u64 {
        self.file_recent();
        let (mut shed, wanted) = (0, bytes.min(self.idle));
        let whole = self.by_size.values().rev().filter(|piece| piece.is_whole());
        let mut whole = whole.map(Piece::key);
        let mut keys: Vec<SizeKey> = Vec::new();
        while shed < wanted
            && let Some(key @ (_, len, ..)) = whole.next()
        {
            shed += len as u64;
            keys.push(key);
        }
        keys.iter().for_each(|key| _ = self.by_size.remove(key));
        self.idle -= shed;
        shed
    }
}

#[cfg(test)]
mod tests {
    use super::size_class;

    #[test]
    fn a_size_class_wastes_an_eighth_at_most() {
        assert_eq!([1, 256, 257].map(size_class), [256, 256, 512]);
        for bytes in (11..30).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1]) {
            assert!((bytes..=bytes + bytes / 8).contains(&size_class(bytes)));
        }
        assert_eq!(size_class(usize::MAX), usize::MAX);
    }
}
