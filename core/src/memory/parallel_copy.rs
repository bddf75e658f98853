//! Copies between host buffers on several cores. One core moves a fraction of what a PCIe link does.

use std::sync::atomic::{AtomicUsize, Ordering, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use super::stores::Stores;
use crate::config::limits;
use crate::sys::{Mutex, workers};

/// What a thread takes at a time: long enough to stream, short enough to share the end evenly.
const PIECE: usize = 128 << 10;
const SMALLEST_SHARED: usize = 512 << 10;

/// A large transfer is a series of copies, and waking a thread takes a good part of one.
const LINGER: Duration = Duration::from_micros(500);

static CREW_SIZE: LazyLock<usize> = LazyLock::new(|| {
    let cores: usize = std::thread::available_parallelism().map_or(1, usize::from);
    match cores {
        ..4 => 0,
        _ => (cores * 3 / 4).min(limits::COPY_THREADS) - 1,
    }
});

/// The copies with pieces left, and their number for readers that do not lock.
static JOBS: Mutex<Vec<Arc<Job>>> = Mutex::new(Vec::new());
static JOB_COUNT: AtomicUsize = AtomicUsize::new(0);
static CREW: AtomicUsize = AtomicUsize::new(0);

struct Job {
    from: *const u8,
    to: *mut u8,
    len: usize,
    stores: Stores,
    claimed: AtomicUsize,
    copied: AtomicUsize,
}

// SAFETY: threads use the pointers only for pieces that they have claimed, which `copy` waits for.
unsafe impl Send for Job {}
// SAFETY: as above.
unsafe impl Sync for Job {}

/// A copy that one thread makes alone is left to `memcpy`, whatever `stores` says.
///
/// # Safety
/// As for `std::ptr::copy_nonoverlapping`.
pub unsafe fn copy(from: *const u8, to: *mut u8, len: usize, stores: Stores) {
    if len < SMALLEST_SHARED || *CREW_SIZE == 0 {
        // SAFETY: the caller's promise.
        return unsafe { to.copy_from_nonoverlapping(from, len) };
    }
    // SAFETY: the caller's promise.
    unsafe { copy_with_crew(from, to, len, stores, CREW_SIZE.min(len / PIECE - 1)) }
}

/// # Safety
/// As for `copy`.
unsafe fn copy_with_crew(from: *const u8, to: *mut u8, len: usize, stores: Stores, size: usize) {
    let job = Arc::new(Job {
        from,
        to,
        len,
        stores,
        claimed: AtomicUsize::new(0),
        copied: AtomicUsize::new(0),
    });
    change_jobs(|jobs| jobs.push(job.clone()));
    let join = |crew: usize| (crew < size).then_some(crew + 1);
    while CREW.fetch_update(Relaxed, Relaxed, join).is_ok() {
        workers::spawn(help);
    }
    // The caller takes pieces too, so it never waits for a thread to arrive.
    job.work();
    while job.copied.load(Ordering::Acquire) < len {
        std::thread::yield_now();
    }
}

fn change_jobs(change: impl FnOnce(&mut Vec<Arc<Job>>)) {
    let mut jobs = JOBS.lock();
    change(&mut jobs);
    JOB_COUNT.store(jobs.len(), Relaxed);
}

fn help() {
    let mut worked = Instant::now();
    while worked.elapsed() < LINGER {
        let is_posted = JOB_COUNT.load(Relaxed) > 0;
        match is_posted.then(|| JOBS.lock().first().cloned()).flatten() {
            Some(job) => {
                job.work();
                worked = Instant::now();
            }
            None => std::thread::yield_now(),
        }
    }
    CREW.fetch_sub(1, Relaxed);
}

impl Job {
    fn work(&self) {
        loop {
            let start = self.claimed.fetch_add(PIECE, Relaxed);
            let len = self.len.saturating_sub(start).min(PIECE);
            if len == 0 {
                return;
            }
            if start + len == self.len {
                change_jobs(|jobs| jobs.retain(|job| !std::ptr::eq(&**job, self)));
            }
            // SAFETY: the piece is in bounds and ours alone, and `copy` has not returned yet.
            unsafe { (self.stores).copy(self.from.add(start), self.to.add(start), len) };
            self.copied.fetch_add(len, Ordering::Release);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn concurrent_copies_move_exactly_their_bytes() {
        std::thread::scope(|scope| {
            for len in [1, PIECE, 20 * PIECE - 1, 20 * PIECE + 1] {
                scope.spawn(move || {
                    let from: Vec<u8> = (0..len).map(|i| (i % 251) as u8).collect();
                    for stores in [Stores::Cached, Stores::Streaming].repeat(10) {
                        let mut to = vec![255; len + 1];
                        // SAFETY: two distinct vectors, each of at least `len` bytes.
                        unsafe { copy_with_crew(from.as_ptr(), to.as_mut_ptr(), len, stores, 3) };
                        assert!(to[..len] == from && to[len] == 255);
                    }
                });
            }
        });
    }
}
