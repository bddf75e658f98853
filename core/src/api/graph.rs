//! Work that is recorded once and run many times.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use polyqueue_backends::Device as _;

use crate::command::work::{Sequence, Work};
use crate::driver::context::Context;
use crate::driver::hardware::Deferred;
use crate::memory::access::Mode;
use crate::memory::allocation::Region;
use crate::sched::command::Operation;
use crate::{Device, Error, Queue, Result, limits};

/// Launches, copies and fills, recorded by [`Device::graph`] to be [`run`](Queue::run) many times.
///
/// It keeps its buffers and kernels alive, and is ordered by them like any one command.
#[derive(Clone)]
pub struct Graph {
    pub(crate) context: Arc<Context>,
    pub(crate) sequence: Arc<Sequence>,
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
        let Recording { works, copies } = recorder.0.lock().take().unwrap_or_default();
        recorded?;
        let mut sequence = Sequence::new("graph", works);
        sequence.copies = copies;
        let driver = context.clone();
        let sequence = context.load("recording a graph", move || {
            let record = |piece: &[Work]| {
                let native = Work::lower_all(piece, |ops| {
                    // SAFETY: the works were checked, and the sequence keeps them while it can run.
                    driver.call(|device| unsafe { device.record_graph(ops) })
                })?;
                Ok(native.map(|graph| Deferred::new(graph, driver.hardware)))
            };
            let pieces = sequence.works.chunks(limits::GRAPH_NODES).map(record);
            sequence.native = pieces.collect::<Result<Option<_>>>()?.unwrap_or_default();
            // Drivers do not let two runs of one recording overlap.
            if !sequence.native.is_empty() {
                sequence
                    .accesses
                    .push((Region::token(&driver), Mode::Update));
            }
            Ok(Arc::new(sequence))
        })?;
        Ok(Self { context, sequence })
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (len, device) = (self.sequence.works.len(), self.context.hardware);
        write!(f, "Graph({len} operations on {device})")
    }
}

/// What stands behind a recording queue. It is empty once the recording has ended.
pub struct Recorder(Mutex<Option<Recording>>);

#[derive(Default)]
struct Recording {
    works: Vec<Work>,
    copies: bool,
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
        Ok(())
    }

    pub fn refusal(what: &str) -> Error {
        Error::unsupported(format!(
            "a graph records launches, copies and fills on its device, and cannot record {what}"
        ))
    }
}
