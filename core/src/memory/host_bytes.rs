//! The host's end of a staged copy: memory that the user lends, or a heap copy of it.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use super::parallel_copy;
use super::stores::Stores;
use crate::error::{Error, Result};
use crate::sys::{Mutex, process, rank};

pub struct HostBytes(Mutex<Store, { rank::STORE }>);

struct Store {
    place: Whereabouts,
    /// How many bytes have been taken into staging.
    taken: usize,
}

enum Whereabouts {
    Lent(*mut u8),
    /// The bytes from an offset on.
    Owned(Vec<u8>, usize),
    Gone,
}

// SAFETY: a lent pointer is to plain bytes, and is used only under the lock, while its loan lasts.
unsafe impl Send for Whereabouts {}

impl HostBytes {
    fn new(place: Whereabouts) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Store { place, taken: 0 })))
    }

    /// Copies `range` to staging.
    ///
    /// # Safety
    /// `range` lies within the bytes, and `to` has room for it. Ranges are taken in rising order.
    pub unsafe fn take(&self, range: Range<usize>, to: *mut u8, stores: Stores) -> Result<()> {
        let mut store = self.0.lock();
        let from = store.place.at(range.start);
        let from = from.ok_or_else(|| Error::out_of_host_memory(range.len()))?;
        // SAFETY: the lock keeps the source alive, and the caller vouches for the rest.
        unsafe { parallel_copy::copy(from, to, range.len(), stores) };
        store.taken = range.end;
        Ok(())
    }

    /// Copies from staging to `range`, unless nobody wants the bytes any more.
    ///
    /// # Safety
    /// `range` lies within bytes that may be written, and `from` holds that many.
    pub unsafe fn put(&self, range: Range<usize>, from: *const u8, stores: Stores) {
        let mut store = self.0.lock();
        if let Some(to) = store.place.at(range.start) {
            // SAFETY: the lock keeps the target alive, and the caller vouches for the rest.
            unsafe { parallel_copy::copy(from, to, range.len(), stores) };
        }
    }
}

impl Whereabouts {
    fn at(&mut self, offset: usize) -> Option<*mut u8> {
        match self {
            Self::Lent(start) => Some(start.wrapping_add(offset)),
            Self::Owned(bytes, first) => Some(bytes[offset - *first..].as_mut_ptr()),
            Self::Gone => None,
        }
    }
}

/// Once this is dropped, the lent memory is never touched again.
pub struct Loan<'a> {
    pub bytes: Arc<HostBytes>,
    lender: PhantomData<&'a [u8]>,
}

impl Loan<'_> {
    /// # Safety
    /// The memory stays valid, and is changed by nobody else, until the loan is dropped. If it is
    /// the target of a copy, it may be written and nobody else reads it before the copy has ended.
    pub unsafe fn new(start: *mut u8) -> Self {
        Self {
            bytes: HostBytes::new(Whereabouts::Lent(start)),
            lender: PhantomData,
        }
    }

    pub fn taken(&self) -> usize {
        self.bytes.0.lock().taken
    }

    /// Ends the loan of `lent`, leaving a heap copy of what has not been taken yet.
    pub fn keep_rest(self, lent: &[u8]) -> Result<()> {
        let first = self.taken();
        let (rest, mut copy) = (&lent[first..], Vec::new());
        (copy.try_reserve_exact(rest.len())).map_err(|_| Error::out_of_host_memory(rest.len()))?;
        copy.extend_from_slice(rest);
        self.bytes.0.lock().place = Whereabouts::Owned(copy, first);
        Ok(())
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        if process::is_forked() {
            return;
        }
        let mut store = self.bytes.0.lock();
        if matches!(store.place, Whereabouts::Lent(_)) {
            store.place = Whereabouts::Gone;
        }
    }
}
