//! The library's threads. A job may block for ever without delaying the others.

use std::any::Any;
use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::countdown::Countdown;
use super::process;
use crate::config::limits;
use crate::error::{Error, ErrorKind, Result};

/// What Rust gives a main thread, since jobs run users' code and drivers' compilers.
const STACK: usize = 8 << 20;

struct Workers {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    threads: usize,
    parked: usize,
    /// A thread is on its way. It calls the next in turn, so a burst of short jobs needs few.
    summoned: bool,
}

static WORKERS: Mutex<Workers> = Mutex::new(Workers {
    jobs: VecDeque::new(),
    threads: 0,
    parked: 0,
    summoned: false,
});
static SUMMONS: Condvar = Condvar::new();

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

pub fn on_worker() -> bool {
    IS_WORKER.get()
}

pub fn spawn(job: impl FnOnce() + Send + 'static) {
    if process::is_forked() {
        return std::mem::forget(job);
    }
    let mut workers = WORKERS.lock();
    workers.jobs.push_back(Box::new(job));
    workers.summon();
}

impl Workers {
    fn summon(&mut self) {
        if self.summoned || self.jobs.is_empty() {
            return;
        }
        self.summoned = SUMMONS.notify_one() || self.start_thread();
    }

    fn start_thread(&mut self) -> bool {
        if self.threads == limits::THREADS {
            log::warn!("all {} threads are busy, so a job waits", self.threads);
            return false;
        }
        let thread = std::thread::Builder::new().name("polyqueue".into());
        let started = thread.stack_size(STACK).spawn(work);
        match &started {
            Ok(_) => self.threads += 1,
            Err(error) => log::warn!("cannot start a thread, so a job waits: {error}"),
        }
        started.is_ok()
    }
}

fn work() {
    IS_WORKER.set(true);
    let mut workers = WORKERS.lock();
    loop {
        workers.summoned = false;
        while let Some(job) = workers.jobs.pop_front() {
            workers.summon();
            MutexGuard::unlocked(&mut workers, || _ = catch_panic(job));
        }
        if workers.parked == limits::IDLE_THREADS {
            workers.threads -= 1;
            return;
        }
        workers.parked += 1;
        SUMMONS.wait(&mut workers);
        workers.parked -= 1;
    }
}

/// Runs the user's code, and turns a panic into its message.
pub fn catch_panic<T>(code: impl FnOnce() -> T) -> Result<T, String> {
    super::lock::assert_none_held();
    catch_unwind(AssertUnwindSafe(code)).map_err(|payload: Box<dyn Any + Send>| {
        let text: Option<&str> = payload.downcast_ref::<&str>().copied();
        let text = text.or(payload.downcast_ref::<String>().map(String::as_str));
        let text = text.unwrap_or("no message").to_owned();
        // The payload's drop is the user's code too.
        if let Err(next) = catch_unwind(AssertUnwindSafe(|| drop(payload))) {
            std::mem::forget(next);
        }
        text
    })
}

/// A value of the user's. Its drop is their code, so that is left to one of our threads, which holds
/// no lock.
pub struct Foreign<T: Send + 'static>(pub Option<T>);

impl<T: Send + 'static> Drop for Foreign<T> {
    fn drop(&mut self) {
        if let Some(value) = self.0.take() {
            spawn(move || drop(value));
        }
    }
}

impl<T: AsRef<U> + Send + 'static, U: ?Sized> AsRef<U> for Foreign<T> {
    fn as_ref(&self) -> &U {
        self.0.as_ref().expect("not taken").as_ref()
    }
}

/// A call that may never return, made on another thread so that the caller can give up on it.
pub struct Errand<T>(Receiver<Result<T>>);

impl<T: Send + 'static> Errand<T> {
    /// The errand, and the job that does it.
    pub fn new(call: impl FnOnce() -> Result<T> + Send) -> (Self, impl FnOnce() + Send) {
        let (sender, receiver) = mpsc::channel();
        (Self(receiver), move || _ = sender.send(call()))
    }

    pub fn start(call: impl FnOnce() -> Result<T> + Send + 'static) -> Self {
        let (errand, job) = Self::new(call);
        spawn(job);
        errand
    }

    /// The result, if it comes within `limit`.
    pub fn poll(&self, limit: Duration) -> Option<Result<T>> {
        match self.0.recv_timeout(limit) {
            Ok(result) => Some(result),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => {
                Some(Err(Error::new(ErrorKind::Driver, "the backend panicked")))
            }
        }
    }

    /// The result of a call that does not depend on device work.
    pub fn finish(self) -> Result<T> {
        let answer = Countdown::new(limits::DRIVER_CALL).retry(|pause| self.poll(pause));
        answer.unwrap_or_else(|| {
            let message = format!("the driver gave no answer in {:?}", limits::DRIVER_CALL);
            Err(Error::new(ErrorKind::Timeout, message))
        })
    }
}
