//! The one pool of threads: for the host's kernels, and for the core's jobs. A job may block for ever
//! without delaying the others.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use parking_lot::{Condvar, Mutex, MutexGuard};
use polyqueue_frontend::HOST_STACK;

const MOST_THREADS: usize = 4096;

/// Threads that stay parked for reuse: enough for a kernel on every core.
static MOST_PARKED: LazyLock<usize> =
    LazyLock::new(|| (std::thread::available_parallelism().map_or(1, usize::from) + 8).max(64));

struct Pool {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    threads: usize,
    parked: usize,
    /// Threads that are on their way to `jobs`.
    summoned: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    jobs: VecDeque::new(),
    threads: 0,
    parked: 0,
    summoned: 0,
});
static SUMMONS: Condvar = Condvar::new();

thread_local! {
    static IS_OURS: Cell<bool> = const { Cell::new(false) };
}

/// Whether this is one of the pool's threads.
pub fn on_worker() -> bool {
    IS_OURS.get()
}

/// Runs `job` soon. Each thread that comes calls the next, so a burst of short jobs needs few.
pub fn spawn(job: impl FnOnce() + Send + 'static) {
    let mut pool = POOL.lock();
    pool.jobs.push_back(Box::new(job));
    pool.summon_if_needed();
}

/// Calls a thread for `job` now, or fails.
pub fn spawn_at_once(job: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut pool = POOL.lock();
    pool.summon()?;
    pool.jobs.push_front(Box::new(job));
    Ok(())
}

impl Pool {
    fn summon_if_needed(&mut self) {
        if self.summoned == 0
            && !self.jobs.is_empty()
            && let Err(error) = self.summon()
        {
            log::warn!("cannot start a thread, so a job waits: {error}");
        }
    }

    fn summon(&mut self) -> io::Result<()> {
        if !SUMMONS.notify_one() {
            if self.threads == MOST_THREADS {
                return Err(io::Error::other(format!("all {MOST_THREADS} are busy")));
            }
            let thread = std::thread::Builder::new().name("polyqueue".into());
            thread.stack_size(HOST_STACK).spawn(work)?;
            self.threads += 1;
        }
        self.summoned += 1;
        Ok(())
    }
}

fn work() {
    IS_OURS.set(true);
    let most_parked: usize = *MOST_PARKED;
    let mut pool = POOL.lock();
    loop {
        pool.summoned -= 1;
        while let Some(job) = pool.jobs.pop_front() {
            pool.summon_if_needed();
            // Dropping what a panic carries could panic again.
            let run = || catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(std::mem::forget);
            MutexGuard::unlocked(&mut pool, run);
        }
        if pool.parked == most_parked {
            pool.threads -= 1;
            return;
        }
        pool.parked += 1;
        SUMMONS.wait(&mut pool);
        pool.parked -= 1;
    }
}
