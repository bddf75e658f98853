//! The physical devices, and what every `Device` opened on one of them shares.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use polyqueue_backends::{Adapter, Properties};

use super::contest::Contest;
use super::deletion::DeletionQueue;
use crate::config::Backend;
use crate::error::{Error, Result};
use crate::sys::{Errand, Ticker, exit, process};

pub struct Hardware {
    pub backend: Backend,
    pub index: usize,
    pub adapter: &'static Adapter,
    pub deletions: DeletionQueue,
    pub queues_made: AtomicUsize,
    pub contest: Contest,
    /// Sends the batches that its queues' users have left behind.
    pub ticker: Ticker,
}

/// One backend's devices, and why it has no more.
pub struct Found {
    pub hardware: Vec<Hardware>,
    pub problems: Vec<Error>,
}

/// Loads the backend's driver on the first call.
pub fn find(backend: Backend) -> Result<&'static Found> {
    static FOUND: [OnceLock<Found>; Backend::ALL.len()] = [const { OnceLock::new() }; _];
    process::watch_for_fork();
    process::check()?;
    let slot: &'static OnceLock<Found> = &FOUND[backend as usize];
    if let Some(found) = slot.get() {
        return Ok(found);
    }
    let discovery = Errand::start(move || process::call(|| Ok(backend.discover())));
    let discovery = discovery.finish()?;
    exit::watch();
    let describe = |(index, adapter): (usize, &'static Adapter)| Hardware {
        backend,
        index,
        adapter,
        deletions: DeletionQueue::default(),
        queues_made: AtomicUsize::new(0),
        contest: Contest::default(),
        ticker: Ticker::default(),
    };
    let hardware = discovery
        .adapters
        .iter()
        .enumerate()
        .map(describe)
        .collect();
    let problems = discovery.problems.iter().cloned().map(Error::from_backend);
    let problems: Vec<Error> = problems.collect();
    Ok(slot.get_or_init(|| Found { hardware, problems }))
}

impl Hardware {
    #[inline]
    pub fn properties(&self) -> &'static Properties {
        &self.adapter.properties
    }

    /// Whether new work could land behind a spinning kernel in a shared hardware queue, or behind a
    /// call that waits for that kernel.
    pub fn may_queue_behind_spinner(&self) -> bool {
        let is_shared = self.queues_made.load(Ordering::SeqCst) > self.properties().hardware_queues;
        self.deletions.has_spinner() && (is_shared || self.deletions.is_blocked())
    }
}

impl PartialEq for Hardware {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (backend, name) = (self.backend.title(), &self.properties().name);
        write!(f, "{backend} device {} ({name})", self.index)
    }
}
