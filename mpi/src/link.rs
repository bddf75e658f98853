//! What the commands of one communicator share.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, MutexGuard, PoisonError};

use mpi::traits::AsRaw;
use mpi::{Rank, Tag, ffi};

use crate::drain::Pass;
use crate::raw::{Channel, Outcome};

/// The receives that have no message yet, oldest first, by the ids of their passes.
pub type Unmatched = BTreeMap<(Rank, Tag), VecDeque<u64>>;

pub struct Link {
    /// For messages, and for the ranks' agreement on each collective.
    pub main: Channel,
    /// For collectives' data. On `main`, ranks could post it on either side of the next agreement.
    pub bulk: Channel,
    /// The collectives that have started, and those that have had their turn on `bulk`.
    pub started: AtomicU64,
    pub served: AtomicU64,
    unmatched: Mutex<Unmatched>,
}

impl Link {
    pub fn new(among: &impl AsRaw<Raw = ffi::MPI_Comm>) -> Outcome<Self> {
        Ok(Self {
            main: Channel::duplicate(among)?,
            bulk: Channel::duplicate(among)?,
            started: AtomicU64::new(0),
            served: AtomicU64::new(0),
            unmatched: Mutex::default(),
        })
    }

    pub fn unmatched(&self) -> MutexGuard<'_, Unmatched> {
        (self.unmatched.lock()).unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if let Ok(_pass) = Pass::new("release of a communicator", None) {
            // SAFETY: every command that used them held this value.
            unsafe {
                self.main.free();
                self.bulk.free();
            }
        }
    }
}
