//! Gathers a burst of launches, and hands it to the driver as one graph.
//!
//! To the rest of the scheduler a gathered launch is in flight. Whatever else goes to the driver, a
//! fence included, sends the batch first, so nobody can tell.

use std::sync::Arc;
use std::time::Instant;

use polyqueue_backends::{AnyQueue, Arg, Batch, Op, Queue as _};

use super::burst::Burst;
use super::graph_cache::{Counts, GraphCache, Shape};
use crate::config::{Batches, limits};
use crate::driver::{Context, DriverQueue, Hardware, Way};
use crate::error::Error;
use crate::program::Kernel;
use crate::sync::Timeline;

/// A launch in a batch.
#[derive(Clone, Copy)]
pub struct Member {
    /// The number of its command.
    pub seq: u64,
    /// It carries a small write, and its kernel only keeps the code for that.
    pub is_write: bool,
    /// From `hash_buffers`.
    pub buffers: u64,
}

/// Tells launches on other memory apart, most of the time.
pub fn hash_buffers(op: &Op<'_>) -> u64 {
    let Op::Launch { args, .. } = op else {
        return 0;
    };
    args.iter().fold(0, |hash, arg| match arg {
        Arg::Buffer(place, _) => mix(hash, place.memory.handle + place.offset as u64),
        _ => hash,
    })
}

fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(5) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The driver has not taken command `seq`, or any after it.
pub struct Refusal {
    pub seq: u64,
    pub error: Error,
    /// For the message.
    pub command: String,
}

pub struct Batcher {
    members: Vec<Member>,
    kernels: Vec<Kernel>,
    /// How many it may have, and when the first came.
    room: usize,
    began: Instant,
    /// When it last kept a launch back.
    last_gathered: Instant,
    pub burst: Burst,
    graphs: GraphCache,
    hardware: &'static Hardware,
    /// It gives up if batches turn out to be slower.
    is_on_trial: bool,
    is_tended: bool,
}

impl Batcher {
    pub fn new(context: &Arc<Context>) -> Option<Box<Self>> {
        let (batching, mode) = (context.properties().batching?, context.settings.batches);
        (mode != Batches::Off).then(|| {
            Box::new(Self {
                members: Vec::new(),
                kernels: Vec::new(),
                room: 0,
                began: Instant::now(),
                last_gathered: Instant::now(),
                burst: Burst::new(mode == Batches::Auto),
                graphs: GraphCache::new(context, batching.updates_in_flight),
                hardware: context.hardware,
                is_on_trial: mode == Batches::Auto,
                is_tended: false,
            })
        })
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.members.len() == self.room
    }

    /// Whether its one launch is to go at once.
    #[inline]
    pub fn is_lone(&self) -> bool {
        self.room == 1
    }

    #[inline]
    pub fn has_lost(&self) -> bool {
        let outcome = self.hardware.contest.outcome();
        self.is_on_trial && outcome.is_some_and(|own| !own.keeps_batches())
    }

    pub fn awaits_runs(&self) -> bool {
        self.graphs.awaits_runs()
    }

    /// Notes a launch that the driver's batch has taken. Returns whether that may now be left behind
    /// with nobody to `tend` it.
    #[inline]
    pub fn add(&mut self, member: Member, kernel: Kernel, counts: Counts) -> bool {
        self.members.push(member);
        self.kernels.push(kernel);
        self.members.len() == 1 && self.begin(counts)
    }

    fn begin(&mut self, counts: Counts) -> bool {
        // Behind a spinning kernel nothing drains the driver's ring, which graphs fill sooner.
        if self.hardware.deletions.has_spinner() {
            self.burst.end();
        }
        self.began = Instant::now();
        self.room = self
            .burst
            .room(self.began, (counts.issued - counts.retired) as usize);
        if self.is_lone() {
            return false;
        }
        self.last_gathered = self.began;
        !std::mem::replace(&mut self.is_tended, true)
    }

    /// Whether the batch has waited long enough, or `None` once bursts have ceased. Looking on for a
    /// while saves the next burst the time that it takes to wake a thread.
    pub fn tend(&mut self) -> Option<bool> {
        if !self.is_empty() {
            return Some(self.began.elapsed() >= limits::BATCH_WAIT);
        }
        self.is_tended = self.last_gathered.elapsed() < limits::BATCH_LINGER;
        self.is_tended.then_some(false)
    }

    /// Hands over all launches. Returns how many fewer operations than launches the driver has got.
    pub fn send(&mut self, queue: &mut DriverQueue, counts: Counts) -> Result<u64, Refusal> {
        let (launches, called) = (self.members.len(), Instant::now());
        let sent = queue.call(|queue| Ok(self.send_to(batch_of(queue), counts)));
        let sent = sent.unwrap_or_else(|error| Err(self.refusal(0, error, "")));
        let returned = Instant::now();
        self.members.clear();
        self.kernels.clear();
        let way: Way = sent?;
        self.burst
            .note_sent(launches, [self.began, called, returned]);
        (self.hardware.contest).note(way, launches, returned - called);
        Ok(match way {
            Way::Singly => 0,
            Way::Batched => (launches - launches.div_ceil(limits::BATCHED_PER_OPERATION)) as u64,
        })
    }

    fn send_to(&mut self, batch: &mut dyn Batch, counts: Counts) -> Result<Way, Refusal> {
        let sent = match self.members.len() {
            1 => None,
            _ => self.send_as_graph(batch, counts),
        };
        let sent = sent.unwrap_or_else(|| self.send_singly(batch));
        batch.clear();
        sent
    }

    /// `None` if nothing was sent, for want of a graph.
    fn send_as_graph(
        &mut self,
        batch: &mut dyn Batch,
        counts: Counts,
    ) -> Option<Result<Way, Refusal>> {
        let shape = Shape {
            form: batch.form(),
            sequence: self.sequence(),
            buffers: (self.members.iter()).fold(0, |hash, own| mix(hash, own.buffers)),
        };
        let cached = self.graphs.choose(batch, (shape, &self.kernels), counts)?;
        // SAFETY: the graph is of this form and may be updated now, and its entry keeps the kernels.
        match unsafe { batch.update(&mut cached.graph) } {
            Ok(is_worn) => cached.is_spent = is_worn,
            Err(error) => {
                cached.is_spent = true;
                cached.kernels.extend_from_slice(&self.kernels);
                self.graphs.note_failure(&error);
                return None;
            }
        }
        // SAFETY: each launch was fit to be submitted, and the cache keeps the graph until it has run.
        let submitted = unsafe { batch.submit_as(&cached.graph) };
        std::mem::swap(&mut cached.kernels, &mut self.kernels);
        let Err(error) = submitted else {
            return Some(Ok(Way::Batched));
        };
        self.kernels.clone_from(&cached.kernels);
        // Some of it may have run, so there is no second try.
        Some(Err(self.refusal(
            0,
            Error::from_backend(error),
            " or a later command",
        )))
    }

    fn send_singly(&self, batch: &mut dyn Batch) -> Result<Way, Refusal> {
        for index in 0..self.members.len() {
            // SAFETY: the launch was fit to be submitted, and counts as in flight since.
            unsafe { batch.submit_one(index) }
                .map_err(|error| self.refusal(index, Error::from_backend(error), ""))?;
        }
        Ok(Way::Singly)
    }

    fn sequence(&self) -> u64 {
        let members = self.members.iter().zip(&self.kernels);
        members.fold(0, |hash, (member, kernel)| {
            let name = std::ptr::from_ref(kernel.driver()).addr() + usize::from(member.is_write);
            mix(hash, name as u64)
        })
    }

    #[cold]
    fn refusal(&self, index: usize, error: Error, others: &str) -> Refusal {
        let Member { seq, is_write, .. } = self.members[index];
        let command: String = match is_write {
            true => format!("#{seq} (upload){others}"),
            false => format!("#{seq} (kernel {}){others}", self.kernels[index].name()),
        };
        Refusal {
            seq,
            error,
            command,
        }
    }
}

impl Refusal {
    pub fn locate(self, timeline: &Timeline) -> Error {
        timeline.locate(self.error, self.command)
    }
}

#[inline]
pub fn batch_of(queue: &mut AnyQueue) -> &mut dyn Batch {
    queue.batch().expect("the device says that it has one")
}
