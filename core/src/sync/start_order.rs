//! Commands of any queues that start in the order they were enqueued, and may end in any.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::point::{Completion, SyncPoint};
use crate::error::{Error, ErrorKind, Result};
use crate::sys::{Guard, Mutex, rank};

/// The last member on each queue, unless it is known to be out of the way. That stands for the
/// earlier ones there, which start before it or fail it.
#[derive(Default)]
pub struct Lineup(Mutex<Vec<Member>, { rank::LINEUP }>);

#[derive(Clone)]
pub struct Member {
    pub completion: Completion,
    has_started: Arc<AtomicBool>,
    /// The user had been told of its failure when a later member came.
    is_excused: bool,
}

impl Member {
    /// Whether later members may start. It fails if they would take the place of this one.
    pub fn lets_pass(&self) -> Result<bool> {
        let point: &SyncPoint = &self.completion.point;
        // Read first, because it starts before it ends. A cancel may find it in the midst of starting.
        let outcome = match self.is_excused {
            true => Completion::from(point.clone()).outcome(),
            false => self.completion.outcome(),
        };
        match outcome {
            _ if self.has_started.load(Ordering::Acquire) => Ok(true),
            Some(Err(cause)) if !self.is_excused => Err(Error::new(
                ErrorKind::HostFunction,
                format!("it must start after {point}, which has failed: {cause}"),
            )),
            outcome => Ok(outcome.is_some()),
        }
    }
}

/// One command's place in a lineup.
pub struct Ticket {
    lineup: Arc<Lineup>,
    /// The command, and the members ahead of it on other queues.
    place: OnceLock<(Member, Vec<Member>)>,
}

impl Ticket {
    pub fn new(lineup: Arc<Lineup>) -> Self {
        let place = OnceLock::new();
        Self { lineup, place }
    }

    /// Joins the lineup. The command enters its accesses before it lets go of the guard, so that the
    /// two orders agree.
    pub fn join(&self, completion: Completion) -> impl Sized {
        let mut members: Guard<'_, _, { rank::LINEUP }> = self.lineup.0.lock();
        members.retain_mut(|member| {
            let outcome = member.completion.outcome();
            member.is_excused = matches!(outcome, Some(Err(cause)) if cause.is_reported());
            let is_own = member.completion.point.is_on(&completion.point.timeline);
            !is_own && !matches!(member.lets_pass(), Ok(true))
        });
        let own = Member {
            completion,
            has_started: Arc::default(),
            is_excused: false,
        };
        _ = self.place.set((own.clone(), members.clone()));
        members.push(own);
        members
    }

    fn place(&self) -> &(Member, Vec<Member>) {
        self.place.get().expect("it has been admitted")
    }

    pub fn completion(&self) -> &Completion {
        &self.place().0.completion
    }

    pub fn ahead(&self) -> &[Member] {
        &self.place().1
    }

    pub fn note_start(&self) {
        self.place().0.has_started.store(true, Ordering::Release);
    }
}
