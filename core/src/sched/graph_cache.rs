//! A queue's graphs for batches.
//!
//! Any graph of a batch's form can carry it, but giving a node another kernel takes several times as
//! long as giving it other arguments, and those take the device's time too. So a sequence of kernels that
//! repeats gets a graph of its own, and so does one that repeats on the same buffers.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use polyqueue_backends::{Batch, Owned};

use crate::config::limits;
use crate::driver::{Context, Deferred};
use crate::program::Kernel;
use crate::sys::{Errand, process};

/// How many of the latest sequences without a graph are remembered.
const MISSES: usize = 64;

/// A graph may make room for another when it has not been used for so many operations.
const IDLE: u64 = 1 << 16;

/// Making graphs is given up when it has failed so often.
const STRIKES: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub form: usize,
    /// A hash of the kernels, and one of their buffers.
    pub sequence: u64,
    pub buffers: u64,
}

pub struct Cached {
    /// It comes first, to be released before its kernels.
    pub graph: Deferred<Owned>,
    /// The kernels that it holds, and those that it was made with.
    pub kernels: Vec<Kernel>,
    _first_kernels: Vec<Kernel>,
    /// It takes no more batches, and goes when its last run has ended.
    pub is_spent: bool,
    shape: Shape,
    /// Its present sequence has come again.
    has_repeated: bool,
    /// The operations up to its last run.
    issued: u64,
}

/// A queue's counts of operations.
#[derive(Clone, Copy)]
pub struct Counts {
    pub issued: u64,
    pub retired: u64,
}

pub struct GraphCache {
    context: Arc<Context>,
    updates_in_flight: bool,
    graphs: Vec<Cached>,
    misses: VecDeque<Shape>,
    making: Option<Errand<Cached>>,
    strikes: u32,
}

impl GraphCache {
    pub fn new(context: &Arc<Context>, updates_in_flight: bool) -> Self {
        Self {
            context: context.clone(),
            updates_in_flight,
            graphs: Vec::new(),
            misses: VecDeque::new(),
            making: None,
            strikes: 0,
        }
    }

    /// Whether graphs are of no use until the queue has seen their runs end.
    pub fn awaits_runs(&self) -> bool {
        !self.updates_in_flight && !self.graphs.is_empty()
    }

    /// The graph that is best updated to `batch`, if there is one. It may start making a better one.
    pub fn choose(
        &mut self,
        batch: &dyn Batch,
        (shape, kernels): (Shape, &[Kernel]),
        counts: Counts,
    ) -> Option<&mut Cached> {
        self.tidy(counts.retired);
        let is_free = |own: &Cached| self.updates_in_flight || own.issued <= counts.retired;
        let fits = |own: &Cached| own.shape.form == shape.form && !own.is_spent && is_free(own);
        let fitting = self.graphs.iter().enumerate().filter(|(_, own)| fits(own));
        let distance = |own: &Cached| (own.shape.sequence != shape.sequence, own.shape != shape);
        let best = fitting.min_by_key(|(_, own)| (distance(own), own.has_repeated, own.issued));
        let (index, distance) = best.map(|(index, own)| (index, distance(own))).unzip();
        let wants_own: bool = match distance {
            None => true,
            Some((true, _)) => self.note_miss(Shape {
                buffers: 0,
                ..shape
            }),
            Some((false, is_other)) => is_other && self.note_miss(shape),
        };
        if wants_own {
            self.start_making(batch, (shape, kernels), counts);
        }
        let chosen: &mut Cached = &mut self.graphs[index?];
        (chosen.shape, chosen.has_repeated, chosen.issued) = (shape, !distance?.0, counts.issued);
        Some(chosen)
    }

    /// Returns whether it has been missed before.
    fn note_miss(&mut self, shape: Shape) -> bool {
        let is_known: bool = self.misses.contains(&shape);
        if !is_known {
            self.misses.truncate(MISSES - 1);
            self.misses.push_front(shape);
        }
        is_known
    }

    /// Takes in a graph that has been made, and releases those that are spent.
    fn tidy(&mut self, retired: u64) {
        if let Some(made) = (self.making.as_ref()).and_then(|own| own.poll(Duration::ZERO)) {
            self.making = None;
            match made {
                Ok(graph) => self.graphs.push(graph),
                Err(error) => self.note_failure(&error),
            }
        }
        let before: usize = self.graphs.len();
        (self.graphs).retain(|own| !own.is_spent || own.issued > retired);
        if self.graphs.len() < before {
            // A device that is never idle would collect them without end.
            drop(self.context.hardware.deletions.hurry());
        }
    }

    pub fn note_failure(&mut self, error: &dyn std::error::Error) {
        log::warn!("launching singly instead of in a batch: {error}");
        self.strikes += 1;
    }

    fn start_making(
        &mut self,
        batch: &dyn Batch,
        (shape, kernels): (Shape, &[Kernel]),
        counts: Counts,
    ) {
        if self.making.is_some() || self.strikes >= STRIKES {
            return;
        }
        let nodes: usize = self.graphs.iter().map(|own| own.kernels.len()).sum();
        if nodes + kernels.len() > limits::BATCH_NODES {
            let oldest = self.graphs.iter_mut().min_by_key(|own| own.issued);
            if let Some(oldest) = oldest.filter(|own| own.issued + IDLE < counts.issued) {
                oldest.is_spent = true;
            }
            return;
        }
        // SAFETY: the job keeps the kernels, and then the graph's entry does.
        let (record, kernels) = (unsafe { batch.recorder() }, kernels.to_vec());
        let context: Arc<Context> = self.context.clone();
        self.making = Some(Errand::start(move || {
            Ok(Cached {
                graph: context.defer(process::call(record)?),
                _first_kernels: kernels.clone(),
                kernels,
                is_spent: false,
                shape,
                has_repeated: true,
                issued: counts.retired,
            })
        }));
    }
}
