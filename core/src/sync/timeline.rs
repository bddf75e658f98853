//! A queue as others see it without its lock: its counters, and who to wake when they move.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};
use std::task::Waker;

use crate::driver::Context;
use crate::error::Error;
use crate::sys::{Mutex, rank};
use crate::trace::Track;

pub struct Timeline {
    pub id: u64,
    pub label: String,
    pub context: Arc<Context>,
    pub track: Option<Arc<Track>>,
    /// Gone only when every command has ended, or the device is lost.
    pub producer: Weak<dyn Producer>,
    /// For each `Stage`, by the command's number and the watcher's id.
    watchers: Mutex<[BTreeMap<(u64, u64), Watcher>; 3], { rank::STORE }>,
    is_watched: AtomicBool,
    published: Published,
}

/// What moves a timeline on.
pub trait Producer: Any + Send + Sync {
    /// Sees to it that a fence follows command `seq`, and looks at that once, without waiting.
    fn look_for(self: Arc<Self>, seq: u64);

    /// Sends gathered launches that have waited long enough. Returns whether to call again.
    fn tend_batch(self: Arc<Self>) -> bool;
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Counters {
    /// The last command that has ended.
    pub completed: u64,
    /// Grows whenever a command, or a part of one, ends.
    pub progress: u64,
    /// The first held command that may need the host or another queue, or 0.
    pub first_gate: u64,
    /// The driver holds work that has not been seen to end.
    pub is_busy: bool,
    /// There is something to poll, and no progress thread polling it.
    pub is_unattended: bool,
}

/// Waiters spin on the counters, so they have a cache line of their own.
#[derive(Default)]
#[repr(align(128))]
struct Published {
    completed: AtomicU64,
    progress: AtomicU64,
    first_gate: AtomicU64,
    is_busy: AtomicBool,
    is_unattended: AtomicBool,
}

/// What a watcher waits for a command to do.
#[derive(Clone, Copy)]
pub enum Stage {
    /// No longer be held.
    Submit,
    End,
    EndOrFail,
}

pub enum Watcher {
    /// A queue whose first held command may then go.
    Queue(Arc<dyn Producer>),
    Task(Waker),
}

impl Timeline {
    pub fn new(
        context: &Arc<Context>,
        label: String,
        track: Option<Arc<Track>>,
        producer: Weak<dyn Producer>,
    ) -> Arc<Self> {
        Arc::new(Self {
            id: crate::sys::unique_id(),
            label,
            context: context.clone(),
            track,
            producer,
            watchers: Mutex::default(),
            is_watched: AtomicBool::new(false),
            published: Published::default(),
        })
    }

    #[inline]
    pub fn completed(&self) -> u64 {
        self.published.completed.load(Acquire)
    }

    pub fn progress(&self) -> u64 {
        self.published.progress.load(Relaxed)
    }

    /// The last command that can end with no help from the host, whether it exists yet or not.
    pub fn last_ungated(&self) -> u64 {
        (self.published.first_gate.load(Relaxed)).wrapping_sub(1)
    }

    pub fn is_busy(&self) -> bool {
        self.published.is_busy.load(Relaxed)
    }

    pub fn is_unattended(&self) -> bool {
        self.published.is_unattended.load(Relaxed)
    }

    #[inline]
    pub fn publish(&self, counters: Counters) {
        let to = &self.published;
        to.completed.store(counters.completed, Release);
        to.first_gate.store(counters.first_gate, Relaxed);
        to.is_unattended.store(counters.is_unattended, Relaxed);
        to.is_busy.store(counters.is_busy, Relaxed);
        to.progress.store(counters.progress, Relaxed);
    }

    #[inline]
    pub fn is_watched(&self) -> bool {
        self.is_watched.load(Relaxed)
    }

    /// Whether anyone is to be told when a command up to `seq` ends.
    pub fn is_watched_through(&self, seq: u64) -> bool {
        let watchers = self.watchers.lock();
        let mut ends = watchers[Stage::End as usize..].iter();
        ends.any(|stage| stage.range(..=(seq, u64::MAX)).next().is_some())
    }

    /// The producer sees the watcher when its lock is next released, which the caller must see to.
    pub fn watch(&self, stage: Stage, seq: u64, id: u64, watcher: Watcher) {
        let mut watchers = self.watchers.lock();
        let _replaced = watchers[stage as usize].insert((seq, id), watcher);
        self.is_watched.store(true, Relaxed);
        drop(watchers);
    }

    pub fn unwatch(&self, stage: Stage, seq: u64, id: u64) {
        // A waker's drop is the executor's code, so it comes after the unlock.
        let _watcher = self.watchers.lock()[stage as usize].remove(&(seq, id));
    }

    /// Gives `due` the watchers of the commands up to the last submitted and the last completed, and
    /// of all from `failed` on.
    pub fn take_due(&self, reached: [u64; 2], failed: Option<u64>, mut due: impl FnMut(Watcher)) {
        let [submitted, completed] = reached;
        let mut watchers = self.watchers.lock();
        for (stage, last) in watchers.iter_mut().zip([submitted, completed, completed]) {
            while let Some(first) = stage.first_entry().filter(|first| first.key().0 <= last) {
                due(first.remove());
            }
        }
        if let Some(first) = failed {
            let doomed = watchers[Stage::EndOrFail as usize].split_off(&(first, 0));
            doomed.into_values().for_each(due);
        }
        let is_watched = watchers.iter().any(|stage| !stage.is_empty());
        self.is_watched.store(is_watched, Relaxed);
    }

    /// The queue and its device, for messages.
    pub fn place(&self) -> String {
        format!("{self} on {}", self.context.hardware)
    }

    /// Says that a driver's error happened at `command`, and loses the device if that is its kind.
    #[cold]
    pub fn locate(&self, error: Error, command: impl fmt::Display) -> Error {
        let hardware = self.context.hardware;
        (self.context).locate(error, format_args!("{self} {command} on {hardware}"))
    }
}

impl fmt::Display for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "queue {:?}", self.label)
    }
}
