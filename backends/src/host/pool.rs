//! A device's share of the threads.
//!
//! A job never waits for a thread: if none is idle, one is started. A fixed number would let kernels
//! that spin or block starve the queue that is to release them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{io, mem};

use parking_lot::{Condvar, Mutex};

use super::locale::in_c_locale;

/// Enough batches to even out cores of unequal speed, and few enough for each to be long.
const BATCHES_PER_CORE: usize = 8;

type Body<'a> = dyn Fn(Range<usize>) + Sync + 'a;

pub struct Pool(Arc<Threads>);

struct Threads {
    cores: usize,
    /// How many more threads may help with loops; there is no use in more than the cores.
    free_helpers: AtomicUsize,
}

impl Pool {
    pub fn new(cores: usize) -> Self {
        Self(Arc::new(Threads {
            cores,
            free_helpers: AtomicUsize::new(cores - 1),
        }))
    }

    pub fn cores(&self) -> usize {
        self.0.cores
    }

    /// Calls `body` with ranges that cover `0..count`, on this thread and on the cores that are
    /// free, and returns when all calls have. `body` must not unwind.
    pub fn share(&self, count: usize, body: &Body<'_>) {
        if count == 1 || self.0.cores == 1 {
            return body(0..count);
        }
        let shared = Arc::new(Loop {
            // SAFETY: only the lifetime changes, and `Loop::take_part` says why that is sound.
            body: unsafe { mem::transmute::<*const Body<'_>, *const Body<'static>>(body) },
            count,
            batch: count.div_ceil(self.0.cores * BATCHES_PER_CORE),
            next: AtomicUsize::new(0),
            unfinished: Mutex::new(count),
            finished: Condvar::new(),
        });
        let done = shared.take_part(&self.0);
        let mut unfinished = shared.unfinished.lock();
        *unfinished -= done;
        shared.finished.wait_while(&mut unfinished, |n| *n > 0);
    }
}

/// Runs `job` on a thread of its own.
pub fn spawn(job: impl FnOnce() + Send + 'static) -> io::Result<()> {
    crate::threads::spawn_at_once(|| in_c_locale(job))
}

/// One call of [`Pool::share`].
struct Loop {
    body: *const Body<'static>,
    count: usize,
    batch: usize,
    next: AtomicUsize,
    unfinished: Mutex<usize>,
    finished: Condvar,
}

// SAFETY: `body` points to a `Sync` closure, which is only ever called.
unsafe impl Send for Loop {}
// SAFETY: as for `Send`.
unsafe impl Sync for Loop {}

impl Loop {
    /// Runs batches until none is left, and returns how many indices they had.
    fn take_part(self: &Arc<Self>, threads: &Arc<Threads>) -> usize {
        let mut done = 0;
        while let Some(batch) = self.claim() {
            if done == 0 {
                // Helpers call helpers, so a loop that ends quickly wakes few of them.
                self.recruit(threads);
                self.recruit(threads);
            }
            done += batch.len();
            // SAFETY: `share` does not return before this batch is subtracted from `unfinished`.
            // A helper that comes later claims nothing.
            unsafe { (*self.body)(batch) };
        }
        done
    }

    fn claim(&self) -> Option<Range<usize>> {
        let end = |start: usize| start + self.batch.min(self.count - start);
        let advance = |start| (start < self.count).then(|| end(start));
        let start = self.next.fetch_update(Relaxed, Relaxed, advance).ok()?;
        Some(start..end(start))
    }

    fn recruit(self: &Arc<Self>, threads: &Arc<Threads>) {
        let free = &threads.free_helpers;
        let hire = || free.fetch_update(Relaxed, Relaxed, |n| n.checked_sub(1));
        if self.next.load(Relaxed) == self.count || hire().is_err() {
            return;
        }
        let (this, employer) = (self.clone(), threads.clone());
        let help = move || {
            let done = this.take_part(&employer);
            // Before the loop is seen to end, so that the next one finds the helper free.
            employer.free_helpers.fetch_add(1, Relaxed);
            *this.unfinished.lock() -= done;
            this.finished.notify_one();
        };
        // The loop ends without help too.
        if spawn(help).is_err() {
            free.fetch_add(1, Relaxed);
        }
    }
}
