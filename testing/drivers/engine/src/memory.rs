//! Allocations. An address is never reused, and a freed range traps.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;

use crate::{Context, Ref, Switch, handles, violation};

const GIB: usize = 1 << 30;
/// An inaccessible range after each allocation.
const GUARD: usize = 1 << 16;
/// How much of a new allocation is filled with garbage. The rest costs nothing until it is touched.
const POISONED: usize = 1 << 18;

/// By base address: the length, and the allocation until it is freed.
type Ranges = BTreeMap<usize, (usize, Option<Ref<Allocation>>)>;
static RANGES: Mutex<Ranges> = Mutex::new(BTreeMap::new());
static DEVICE_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Where memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// On the device.
    Device,
    /// On the host, where a running kernel need not see changes.
    Pinned,
    /// On the host, and shared with running kernels.
    Coherent,
}

/// Memory that the driver knows.
pub struct Allocation {
    /// Its address.
    pub base: usize,
    /// Its size in bytes.
    pub len: usize,
    /// Where it is.
    pub location: Location,
}

/// The device's memory in bytes.
pub fn capacity() -> usize {
    if Switch::WrapFills.on() {
        32 * GIB
    } else if Switch::WrapOffsets.on() {
        16 * GIB
    } else {
        2 * GIB
    }
}

/// The largest allocation that the device admits to.
pub fn max_allocation() -> usize {
    if Switch::WrapFills.on() {
        capacity()
    } else if Switch::WrapOffsets.on() {
        4 * GIB
    } else {
        GIB
    }
}

/// The device memory that is not allocated.
pub fn available() -> usize {
    capacity() - DEVICE_BYTES.load(SeqCst)
}

/// New memory, or `None` if there is no room. With no context, every context may use it.
pub fn allocate(
    len: usize,
    location: Location,
    context: Option<&Arc<Context>>,
    parent: Option<handles::Handle>,
) -> Option<Ref<Allocation>> {
    if len > capacity() {
        return None;
    }
    if location == Location::Device {
        let reserve = |used: usize| Some(used + len).filter(|&total| total <= capacity());
        DEVICE_BYTES.fetch_update(SeqCst, SeqCst, reserve).ok()?;
    }
    // SAFETY: the first mapping is new, and the second and the write lie within it.
    let base = unsafe {
        let base = map(0, len + GUARD, libc::PROT_NONE);
        map(base, len, libc::PROT_READ | libc::PROT_WRITE);
        std::ptr::write_bytes(base as *mut u8, 0xcd, len.min(POISONED));
        base
    };
    let allocation = handles::create(
        Allocation {
            base,
            len,
            location,
        },
        context,
        parent,
    );
    RANGES.lock().insert(base, (len, Some(allocation.clone())));
    Some(allocation)
}

/// Maps fresh pages at `address`, or anywhere if that is 0.
///
/// # Safety
/// Nothing uses the pages that are replaced.
unsafe fn map(address: usize, len: usize, protection: i32) -> usize {
    let fixed = if address == 0 { 0 } else { libc::MAP_FIXED };
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | fixed;
    // SAFETY: the caller's promise.
    let mapped = unsafe { libc::mmap(address as *mut _, len, protection, flags, -1, 0) };
    if mapped == libc::MAP_FAILED {
        violation!(
            "the simulation itself failed: mmap: {}",
            std::io::Error::last_os_error()
        );
    }
    mapped as usize
}

/// Zeroes a range. Its whole pages are given back, so that a long one costs nothing.
///
/// # Safety
/// The range lies in a live allocation, and nothing else uses it meanwhile.
pub(crate) unsafe fn zero(address: usize, len: usize) {
    let end = address + len;
    let first = address.next_multiple_of(GUARD).min(end);
    let last = (end - end % GUARD).max(first);
    // SAFETY: the caller's promise, and `GUARD` is a multiple of the page size.
    unsafe {
        std::ptr::write_bytes(address as *mut u8, 0, first - address);
        libc::madvise(first as *mut _, last - first, libc::MADV_DONTNEED);
        std::ptr::write_bytes(last as *mut u8, 0, end - last);
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: every command that names the allocation keeps it alive.
        unsafe { map(self.base, self.len, libc::PROT_NONE) };
        if self.location == Location::Device {
            DEVICE_BYTES.fetch_sub(self.len, SeqCst);
        }
    }
}

/// The allocation that holds `len` bytes at `address`, or `None` for memory of the program's own.
/// A range that was freed, or that runs over the end, is a violation.
pub fn find(address: usize, len: usize) -> Option<Ref<Allocation>> {
    let ranges = RANGES.lock();
    let (&base, (size, allocation)) = ranges.range(..=address).next_back()?;
    let offset = address - base;
    if offset >= size + GUARD {
        return None;
    }
    if allocation.is_none() {
        violation!("use after free of the memory at {address:#x}");
    }
    if offset.saturating_add(len) > *size {
        violation!("{len} bytes at offset {offset} run over an allocation of {size}");
    }
    allocation.clone()
}

/// The live allocation around `address`, with no checks.
pub(crate) fn peek(address: usize) -> Option<Ref<Allocation>> {
    let ranges = RANGES.lock();
    let (base, (len, allocation)) = ranges.range(..=address).next_back()?;
    allocation.clone().filter(|_| address - base < *len)
}

/// Like [`find`], where the API takes only memory that the driver allocated.
pub fn known(address: usize, len: usize) -> Ref<Allocation> {
    find(address, len).unwrap_or_else(|| violation!("the driver did not allocate {address:#x}"))
}

/// Frees the allocation that begins at `address`. Its pages go when its last command has ended.
pub fn free(address: usize) {
    let allocation = known(address, 0);
    if allocation.base != address {
        violation!("{address:#x} is not the start of its allocation");
    }
    RANGES.lock().insert(address, (allocation.len, None));
    allocation.release();
}

/// Like [`free`], where the API forbids freeing what a command uses or another context owns.
pub fn free_unused(address: usize, context: &Arc<Context>) {
    if Switch::FreeDrains.on() {
        context.drain();
    }
    let allocation = known(address, 0);
    allocation.check_usable_in(context);
    allocation.check_unused("freed");
    free(address);
}
