//! A block of device memory, and ranges of it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use polyqueue_backends::{Device as _, Memory, Place};
use rangemap::RangeMap;

use super::ledger::Ledger;
use super::pool::{self, Lease};
use crate::driver::context::Context;
use crate::sys::spin_lock::SpinLock;
use crate::{Error, ErrorKind, Result};

/// Commands in flight share it with the user's buffers, so it is dropped only once they have ended.
pub struct Allocation {
    pub context: Arc<Context>,
    pub len: usize,
    pub ledger: SpinLock<Ledger>,
    /// That of the driver's memory, which counts up.
    pub memory_id: u64,
    /// None for an empty buffer, or a token.
    memory: Option<Lease<Memory>>,
    /// The ranges that skipped commands would have written.
    failed: Mutex<RangeMap<usize, Cause>>,
    has_failed: AtomicBool,
}

#[derive(Clone)]
struct Cause(Error);

impl PartialEq for Cause {
    fn eq(&self, other: &Self) -> bool {
        self.0.is(&other.0)
    }
}

impl Eq for Cause {}

/// Some bytes of an allocation.
#[derive(Clone)]
pub struct Region {
    pub allocation: Arc<Allocation>,
    pub offset: usize,
    pub len: usize,
}

impl Region {
    /// Allocates. When memory is short, this waits for the device to be idle and frees the pool.
    pub fn new(context: &Arc<Context>, len: usize) -> Result<Self> {
        context.check()?;
        let memory = (len > 0).then(|| pool::with_room(context, || Self::lease(context, len)));
        Ok(Self::whole(context, len, memory.transpose()?))
    }

    /// Allocates if there is room right now.
    pub fn new_if_room(context: &Arc<Context>, len: usize) -> Result<Self> {
        Ok(Self::whole(context, len, Some(Self::lease(context, len)?)))
    }

    /// A region with no memory behind it, by which commands can take turns.
    pub fn token(context: &Arc<Context>) -> Self {
        Self::whole(context, 1, None)
    }

    fn lease(context: &Arc<Context>, len: usize) -> Result<Lease<Memory>> {
        let (properties, pool) = (context.properties(), &context.device_memory);
        let size = (pool::size_class(len) as u64).min(properties.max_allocation) as usize;
        pool.lease(size, || {
            // Some drivers hand out more than they have, and fail only when it is used.
            if (pool.allocated() + size) as u64 > properties.memory {
                let (used, all) = (pool.allocated(), properties.memory);
                let message = format!("no room for {len} bytes: {used} of {all} are in use");
                return Err(Error::new(ErrorKind::OutOfMemory, message).at(context.hardware));
            }
            context.call(|device| device.alloc(size))
        })
    }

    fn whole(context: &Arc<Context>, len: usize, memory: Option<Lease<Memory>>) -> Self {
        let allocation = Arc::new(Allocation {
            context: context.clone(),
            len,
            ledger: SpinLock::new(Ledger::new(len)),
            memory_id: memory.as_ref().map_or(0, |memory| memory.id),
            memory,
            failed: Mutex::default(),
            has_failed: AtomicBool::new(false),
        });
        Self {
            allocation,
            offset: 0,
            len,
        }
    }

    pub fn of(allocation: &Arc<Allocation>, range: Range<usize>) -> Self {
        Self {
            allocation: allocation.clone(),
            offset: range.start,
            len: range.len(),
        }
    }

    /// `len` bytes from `offset` within this region.
    pub fn part(&self, offset: usize, len: usize) -> Self {
        let start = self.offset + offset;
        Self::of(&self.allocation, start..start + len)
    }

    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.len
    }

    #[inline]
    pub fn is_token(&self) -> bool {
        self.allocation.memory.is_none()
    }

    #[inline]
    pub fn context(&self) -> &Arc<Context> {
        &self.allocation.context
    }

    pub fn overlaps(&self, other: &Region) -> bool {
        let (a, b) = (self.range(), other.range());
        Arc::ptr_eq(&self.allocation, &other.allocation) && a.start.max(b.start) < a.end.min(b.end)
    }

    /// Where it starts, for a region that is neither empty nor a token.
    #[inline(always)]
    pub fn place(&self) -> Place<'_> {
        Place {
            memory: self.allocation.memory.as_ref().expect("not empty"),
            offset: self.offset,
        }
    }

    /// Why some of these bytes hold no result.
    pub fn failure(&self) -> Option<Error> {
        if !self.allocation.has_failed.load(Ordering::Acquire) {
            return None;
        }
        let failed = self.allocation.failed.lock();
        let (_, cause) = failed.overlapping(self.range()).next()?;
        Some(cause.0.clone())
    }

    pub fn set_failure(&self, failure: Option<&Error>) {
        let allocation = &*self.allocation;
        let unchanged = failure.is_none() && !allocation.has_failed.load(Ordering::Acquire);
        if unchanged || self.is_token() {
            return;
        }
        let mut failed = allocation.failed.lock();
        match failure {
            Some(cause) => failed.insert(self.range(), Cause(cause.clone())),
            None => failed.remove(self.range()),
        }
        (allocation.has_failed).store(!failed.is_empty(), Ordering::Release);
    }
}
