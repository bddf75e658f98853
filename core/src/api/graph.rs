//! Work that is recorded once and run many times.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Weak};

use polyqueue_backends::Device as _;

use super::device::Device;
use super::queue::Queue;
use crate::command::{Operation, Sequence, Work};
use crate::config::limits;
use crate::driver::Context;
use crate::error::{Error, Result};
use crate::memory::{Allocation, Block, Mode, Region};
use crate::program::Kernel;
use crate::sched::load;
use crate::sys::{Mutex, rank};

/// Launches, copies and fills, recorded by [`Device::graph`] to be [`run`](Queue::run) many times.
///
/// It keeps its buffers and kernels alive, and is ordered by them like any one command.
#[derive(Clone)]
pub struct Graph {
    pub(crate) context: Arc<Context>,
    pub(crate) sequence: Arc<Sequence>,
    memory: Arc<Memory>,
}

#[derive(Default)]
struct Memory {
    /// One on each block that it uses, by the block's address.
    claims: HashMap<usize, Allocation>,
    /// The blocks that nothing but the graph can reach, or has ever written.
    scratch: HashSet<usize>,
}

impl Graph {
    pub(crate) fn record(
        device: &Device,
        record: impl FnOnce(&Queue) -> Result<()>,
    ) -> Result<Self> {
        let context = device.context().clone();
        context.check()?;
        let recorder = Arc::new(Recorder(Mutex::new(Some(Recording::default()))));
        let recorded = record(&Queue::recording(device, recorder.clone()));
        let recording: Recording = recorder.0.lock().take().unwrap_or_default();
        recorded?;
        let mut memory: Memory = recording.memory;
        let own = recording
            .allocated
            .iter()
            .map(|block| block.as_ptr().addr());
        let is_scratch =
            |claim: &Allocation| claim.is_only_claim() && claim.block.tracker.lock().is_unused();
        let scratch = own.filter(|block| memory.claims.get(block).is_some_and(is_scratch));
        memory.scratch.extend(scratch);
        let mut sequence = Sequence::new("graph", recording.works);
        sequence.copies = recording.copies;
        // A skipped run leaves scratch stale, and nobody could mend that. No run relies on what was there.
        for (region, mode) in &mut sequence.accesses {
            if mode.writes() && memory.scratch.contains(&region.block_address()) {
                *mode = Mode::Overwrite;
            }
        }
        let (driver, token) = (context.clone(), Region::token(device.allocator()));
        let sequence = load::load(&context, "recording a graph", move || {
            let record = |piece: &[Work]| {
                let native = Work::lower_all(piece, |ops| {
                    // SAFETY: the works were checked, and the sequence keeps them while it can run.
                    driver.call(|device| unsafe { device.record_graph(ops) })
                })?;
                Ok(native.map(|graph| driver.defer(graph)))
            };
            // A checked launch is passed the record of whichever queue runs it.
            let is_fixed =
                !(sequence.works.iter().filter_map(Work::kernel)).any(Kernel::is_checked);
            let pieces = sequence.works.chunks(limits::GRAPH_NODES);
            let pieces = pieces.filter(|_| is_fixed).map(record);
            sequence.native = pieces.collect::<Result<Option<_>>>()?.unwrap_or_default();
            // Drivers do not let two runs of one recording overlap.
            if !sequence.native.is_empty() {
                sequence.accesses.push((token, Mode::Update));
            }
            Ok(Arc::new(sequence))
        })?;
        Ok(Self {
            context,
            sequence,
            memory: Arc::new(memory),
        })
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (len, device) = (self.sequence.works.len(), self.context.hardware);
        write!(f, "Graph({len} operations on {device})")
    }
}

/// What stands behind a recording queue. It is empty once the recording has ended.
pub struct Recorder(Mutex<Option<Recording>, { rank::HANDLE }>);

#[derive(Default)]
struct Recording {
    works: Vec<Work>,
    copies: bool,
    memory: Memory,
    allocated: Vec<Weak<Block>>,
}

impl Recorder {
    pub fn keep(&self, operation: Operation) -> Result<()> {
        let mut recording = self.0.lock();
        let ended = || Error::invalid("this queue recorded a graph, and that recording has ended");
        let recording: &mut Recording = recording.as_mut().ok_or_else(ended)?;
        if operation.may_spin() {
            return Err(Self::refusal("a launch that takes a signal"));
        }
        if operation.works().is_empty() {
            return Err(Self::refusal(&format!("a {operation}")));
        }
        recording.copies |= operation.copies_to_device();
        recording.works.extend_from_slice(operation.works());
        for (region, _) in operation.memory() {
            let claim = recording.memory.claims.entry(region.block_address());
            claim.or_insert_with(|| Allocation::of(region.clone()));
        }
        Ok(())
    }

    pub fn keep_graph(&self, graph: &Graph) -> Result<()> {
        self.keep(Operation::Sequence(graph.sequence.clone()))?;
        if let Some(recording) = &mut *self.0.lock() {
            recording.memory.scratch.extend(&graph.memory.scratch);
        }
        Ok(())
    }

    pub fn note_allocation(&self, allocation: Allocation) -> Allocation {
        if let Some(recording) = &mut *self.0.lock() {
            recording.allocated.push(Arc::downgrade(&allocation.block));
        }
        allocation
    }

    pub fn refusal(what: &str) -> Error {
        Error::unsupported(format!(
            "a graph records launches, copies and fills on its device, and cannot record {what}"
        ))
    }
}
