//! Hands out device memory, so that what is reserved follows what is alive.
//!
//! A buffer gets, in order of preference: a free piece of a slab; a piece that was dropped while its
//! own queue still uses it, since that queue is in order; or a new slab. Before the reserve grows
//! past its bound, idle slabs go back to the driver. Nothing here waits.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};
use std::time::Instant;

use polyqueue_backends::{Device as _, Sharing};
use smallvec::SmallVec;

use super::free_list::{FreeList, Piece, Request, Reservation};
use super::host_pool::HostPool;
use super::imports::{Ended, Imports};
use super::retiring::Retiring;
use crate::config::limits;
use crate::driver::{Context, Hardware};
use crate::error::{Error, ErrorKind, Result};
use crate::sync::{SyncPoint, Timeline};
use crate::sys::{Alarm, Mutex, rank, workers};

/// The memory of an open device.
pub struct Allocator {
    pub context: Arc<Context>,
    pub pinned: Arc<HostPool>,
    pub small_writes: Arc<HostPool>,
    pub coherent: Arc<HostPool>,
    /// Bytes of staging that copies in flight hold.
    pub staging: AtomicUsize,
    /// What the driver has given, and not got back yet.
    reserved: Arc<AtomicU64>,
    stock: Mutex<Stock, { rank::STORE }>,
}

#[derive(Default)]
struct Stock {
    free: FreeList,
    retiring: Retiring,
    imports: Imports,
    /// The bytes of all slabs that are not on their way back to the driver.
    in_slabs: u64,
    live: u64,
    peak_live: u64,
    peak_reserved: u64,
    /// How many bytes may await release before that is worth a wait. It grows after one in vain.
    tolerated: u64,
    reaper: Option<Alarm>,
}

/// Memory for a new buffer.
pub struct Grant {
    pub piece: Piece,
    /// Its last use under an earlier owner, if that has not ended.
    pub earlier: Option<SyncPoint>,
}

/// What a device's buffers take, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// The size of the buffers that have not been dropped.
    pub live: u64,
    /// What the driver has given: also for dropped buffers that work still uses, and for reuse.
    pub reserved: u64,
    /// The most that was ever reserved.
    pub peak_reserved: u64,
    /// The driver's own figure for the whole device, where it has one.
    pub free: Option<u64>,
}

static ALLOCATORS: Mutex<Vec<Weak<Allocator>>> = Mutex::new(Vec::new());

impl Allocator {
    pub fn new(context: Arc<Context>) -> Arc<Self> {
        let allocator = Arc::new(Self {
            pinned: HostPool::new(&context, Sharing::Pinned),
            small_writes: HostPool::new(&context, Sharing::SmallWrites),
            coherent: HostPool::new(&context, Sharing::Coherent),
            context,
            staging: AtomicUsize::new(0),
            reserved: Arc::default(),
            stock: Mutex::default(),
        });
        let mut all = ALLOCATORS.lock();
        all.retain(|known| known.strong_count() > 0);
        all.push(Arc::downgrade(&allocator));
        allocator
    }

    /// Those of every opening of one device.
    pub fn all_on(hardware: &Hardware) -> Vec<Arc<Self>> {
        let mut all: Vec<Arc<Self>> = ALLOCATORS.lock().iter().filter_map(Weak::upgrade).collect();
        all.retain(|allocator| allocator.context.hardware == hardware);
        all
    }

    /// Memory that is reserved already. `queue` is where the buffer is likely to be used first.
    pub fn reuse(&self, len: usize, queue: Option<&Timeline>) -> Option<Grant> {
        let request = Request::new(len, self.context.properties());
        let stock: &mut Stock = &mut self.stock.lock();
        let free: Option<Piece> = stock.free.take(&request).or_else(|| {
            stock.reclaim();
            stock.free.take(&request)
        });
        let (piece, earlier) = free.map(|piece| (piece, None)).or_else(|| {
            let (piece, last_use) = stock.retiring.take_early(&request, queue?)?;
            Some((piece, Some(last_use)))
        })?;
        Some(stock.grant(piece, len, earlier))
    }

    /// Memory from a new slab.
    pub fn grow(&self, len: usize) -> Result<Grant> {
        let (context, device) = (&self.context, self.context.properties());
        let request = Request::new(len, device);
        let size: usize = request.slab_size();
        let reserved = self.reserved.fetch_add(size as u64, Ordering::Relaxed) + size as u64;
        let reservation = Reservation(self.reserved.clone(), size as u64);
        // Some drivers hand out more than they have, and fail only when it is used.
        if reserved > device.memory {
            return Err(Error::new(ErrorKind::OutOfMemory, "it is full").at(context.hardware));
        }
        let memory = context.call(|device| device.alloc(size))?;
        let mut piece = Piece::of_new_slab(context.defer((memory, Some(reservation))), &request);
        let mut stock = self.stock.lock();
        stock.in_slabs += size as u64;
        stock.peak_reserved = stock.peak_reserved.max(reserved);
        if let Some(rest) = request.cut(&mut piece) {
            stock.free.put(rest);
        }
        Ok(stock.grant(piece, len, None))
    }

    /// Takes the piece of a dropped buffer of `len` bytes, which has these unfinished `uses`.
    pub fn take_back(self: &Arc<Self>, piece: Piece, len: usize, uses: SmallVec<[SyncPoint; 1]>) {
        let mut stock = self.stock.lock();
        stock.live -= len as u64;
        match uses.is_empty() {
            true => stock.free.put(piece),
            false => stock.retiring.put(piece, uses),
        }
        self.call_reaper(&mut stock);
    }

    /// Lets `change` see to the memory that is shared with other libraries. It drops no owner.
    pub(super) fn with_imports<T>(self: &Arc<Self>, change: impl FnOnce(&mut Imports) -> T) -> T {
        let mut stock = self.stock.lock();
        let result: T = change(&mut stock.imports);
        self.call_reaper(&mut stock);
        result
    }

    /// Drops the owners of imports whose work has ended, on this thread, which holds no lock.
    pub fn release_imports(&self) {
        let ended: Option<Ended> = self.stock.lock().imports.take_ended();
        drop(ended);
    }

    /// Whether some thread is in the middle of that.
    pub fn is_releasing_imports(&self) -> bool {
        self.stock.lock().imports.is_releasing()
    }

    /// Sheds idle slabs until one for `len` bytes fits the bound. If that is not enough, returns the
    /// work that would give memory back first, and how many bytes await release.
    pub fn make_way(&self, len: usize) -> Option<(SyncPoint, u64)> {
        let size = Request::new(len, self.context.properties()).slab_size() as u64;
        let mut stock = self.stock.lock();
        let alive: u64 = stock.peak_live.max(stock.live + len as u64);
        let excess =
            (stock.in_slabs + size).saturating_sub(alive + alive / 4 + limits::RESERVE_SLACK);
        let awaiting: u64 = stock.retiring.bytes;
        if stock.shed(excess) >= excess
            || awaiting <= stock.tolerated.max(limits::RESERVE_SLACK / 2)
        {
            return None;
        }
        let firsts = stock.retiring.awaited().into_iter().map(|[first, _]| first);
        Some((firsts.min_by_key(SyncPoint::is_gated)?, awaiting))
    }

    /// Notes that the work from `make_way` stands still, so that not every allocation waits for it.
    pub fn tolerate(&self, awaiting: u64) {
        self.stock.lock().tolerated = 2 * awaiting;
    }

    /// Whether slabs are on their way back to the driver.
    pub fn is_shedding(&self) -> bool {
        let stock = self.stock.lock();
        self.reserved.load(Ordering::Relaxed) > stock.in_slabs
    }

    /// Sheds all that nothing uses. Returns the last command of each queue that a dropped buffer
    /// still waits for.
    pub fn shed_all(&self) -> Vec<SyncPoint> {
        self.pinned.shed_all();
        self.small_writes.shed_all();
        self.coherent.shed_all();
        let mut stock = self.stock.lock();
        stock.reclaim();
        stock.shed(u64::MAX);
        stock.peak_live = stock.live;
        let awaited = stock.retiring.awaited().into_iter();
        (awaited.map(|[_, last]| last).chain(stock.imports.awaited())).collect()
    }

    /// All but the driver's own figure.
    pub fn usage(&self) -> MemoryUsage {
        let stock = self.stock.lock();
        let reserved = self.reserved.load(Ordering::Relaxed);
        MemoryUsage {
            live: stock.live,
            reserved,
            peak_reserved: stock.peak_reserved.max(reserved),
            free: None,
        }
    }

    fn surplus(&self, stock: &Stock) -> u64 {
        (stock.free.idle).saturating_sub(self.context.properties().memory / limits::POOL_SHARE)
    }

    /// Nobody may ever wait on the queue that holds a dropped buffer, or allocate again.
    fn call_reaper(self: &Arc<Self>, stock: &mut Stock) {
        let has_work =
            || stock.retiring.bytes > 0 || stock.imports.has_dropped() || self.surplus(stock) > 0;
        if stock.reaper.is_none() && has_work() && self.context.check().is_ok() {
            let reaper = Waker::from(Arc::new(Reaper(Arc::downgrade(self))));
            stock.reaper = Some(Alarm::set(Instant::now() + limits::REAP_PERIOD, reaper));
        }
    }

    fn reap(self: Arc<Self>) {
        let awaited = self.stock.lock().retiring.awaited();
        let imports = self.stock.lock().imports.awaited();
        for last in awaited.into_iter().map(|[_, last]| last).chain(imports) {
            if let Some(producer) = last.timeline.producer.upgrade() {
                producer.look_for(last.seq);
            }
        }
        let mut stock = self.stock.lock();
        stock.reclaim();
        let surplus = self.surplus(&stock);
        if stock.shed(surplus) > 0 {
            drop(self.context.hardware.deletions.hurry());
        }
        let ended: Option<Ended> = stock.imports.take_ended();
        stock.reaper = None;
        self.call_reaper(&mut stock);
        drop(stock);
        _ = workers::catch_panic(|| drop(ended));
    }
}

impl Stock {
    fn grant(&mut self, piece: Piece, len: usize, earlier: Option<SyncPoint>) -> Grant {
        self.live += len as u64;
        self.peak_live = self.peak_live.max(self.live);
        Grant { piece, earlier }
    }

    fn reclaim(&mut self) {
        self.retiring.reclaim(&mut self.free);
        self.tolerated = self.tolerated.min(2 * self.retiring.bytes);
    }

    fn shed(&mut self, bytes: u64) -> u64 {
        let shed = self.free.shed(bytes);
        self.in_slabs -= shed;
        shed
    }
}

struct Reaper(Weak<Allocator>);

impl Wake for Reaper {
    fn wake(self: Arc<Self>) {
        // The timer's thread must not wait behind a driver call.
        workers::spawn(move || self.0.upgrade().into_iter().for_each(Allocator::reap));
    }
}
