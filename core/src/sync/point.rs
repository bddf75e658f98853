//! Points on a timeline, and their outcomes.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::timeline::{Producer, Stage, Timeline};
use crate::error::{Error, Result};

/// The moment at which a command, and so every earlier one of its queue, has ended.
#[derive(Clone)]
pub struct SyncPoint {
    pub timeline: Arc<Timeline>,
    /// The command's number; the first is 1.
    pub seq: u64,
}

impl SyncPoint {
    #[inline]
    pub fn new(timeline: &Arc<Timeline>, seq: u64) -> Self {
        let timeline = timeline.clone();
        Self { timeline, seq }
    }

    #[inline]
    pub fn has_ended(&self) -> bool {
        self.seq <= self.timeline.completed()
    }

    /// Whether it may stand behind a host function, a signal wait or a spinning kernel, and so need
    /// the very thread that would wait for it.
    pub fn is_gated(&self) -> bool {
        let deletions = &self.timeline.context.hardware.deletions;
        self.seq > self.timeline.last_ungated() || deletions.has_spinner()
    }

    #[inline]
    pub fn is_on(&self, timeline: &Arc<Timeline>) -> bool {
        Arc::ptr_eq(&self.timeline, timeline)
    }
}

impl fmt::Display for SyncPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} #{}", self.timeline, self.seq)
    }
}

/// A queue's commands from one `recover` to the next, which fail from the first failure on.
#[derive(Default)]
pub struct Epoch {
    first_known: OnceLock<(u64, Error)>,
    /// A fault or a cancel of work in flight, when a later command had been skipped already. Nothing
    /// before that is left to fail.
    earlier: OnceLock<(u64, Error)>,
}

impl Epoch {
    /// The first command that fails, and why.
    #[inline]
    pub fn first_failure(&self) -> Option<&(u64, Error)> {
        self.first_known
            .get()
            .map(|own| self.earlier.get().unwrap_or(own))
    }

    /// The failure of command `seq`.
    #[inline]
    pub fn failure(&self, seq: u64) -> Option<&Error> {
        let (from, cause) = self.first_failure()?;
        (*from <= seq).then_some(cause)
    }

    /// Fails the commands from `seq` on. Returns whether that was news.
    pub fn fail(&self, seq: u64, cause: &Error) -> bool {
        match self.first_known.get() {
            None => self.first_known.set((seq, cause.clone())).is_ok(),
            Some((from, _)) => seq < *from && self.earlier.set((seq, cause.clone())).is_ok(),
        }
    }
}

/// A point that someone waits for.
#[derive(Clone)]
pub struct Completion {
    pub point: SyncPoint,
    /// With an epoch, the command's failure is the waiter's too. Without, it is for order alone.
    pub epoch: Option<Arc<Epoch>>,
    /// A queue keeps itself alive while it has work. What watches a signal has only this.
    pub _owner: Option<Arc<dyn Producer>>,
}

impl From<SyncPoint> for Completion {
    #[inline]
    fn from(point: SyncPoint) -> Self {
        Self {
            point,
            epoch: None,
            _owner: None,
        }
    }
}

impl Completion {
    #[inline]
    pub fn failure(&self) -> Option<&Error> {
        self.epoch.as_ref()?.failure(self.point.seq)
    }

    /// `None` while there is still something to wait for.
    pub fn outcome(&self) -> Option<Result<()>> {
        // Read first, because a failure is noted before its command ends.
        let has_ended = self.point.has_ended();
        match self.failure() {
            Some(cause) => Some(Err(cause.clone())),
            None if has_ended => Some(Ok(())),
            None => self.point.timeline.context.lost().cloned().map(Err),
        }
    }

    /// The outcome of all together, which is a failure as soon as any is.
    pub fn outcome_of(all: &[Self]) -> Option<Result<()>> {
        let mut joint: Option<Result<()>> = Some(Ok(()));
        for outcome in all.iter().map(Self::outcome) {
            match outcome {
                Some(Ok(())) => {}
                None => joint = None,
                failure => return failure,
            }
        }
        joint
    }

    /// The points of those that have no outcome yet.
    pub fn open(all: &[Self]) -> impl Iterator<Item = SyncPoint> {
        let open = all.iter().filter(|one| one.outcome().is_none());
        open.map(|one| one.point.clone())
    }

    /// When its watchers are due.
    pub fn stage(&self) -> Stage {
        match self.epoch {
            Some(_) => Stage::EndOrFail,
            None => Stage::End,
        }
    }
}
