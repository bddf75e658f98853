//! Launches that a queue gathers, to hand them over as one graph whose nodes are updated.

use crate::{Kernel, Op, Owned, Place, Result};

/// The most bytes of [`Batch::push_write`].
pub const SMALL_WRITE: usize = 64;

/// How a device's graphs may be reused.
#[derive(Clone, Copy, Debug)]
pub struct Batching {
    /// Whether an update leaves alone the runs of that graph which have not ended.
    pub updates_in_flight: bool,
}

/// Makes a graph, on any thread. That is slow, but waits for no device work.
pub type Recorder = Box<dyn FnOnce() -> Result<Owned> + Send>;

/// The launches that a queue has gathered. The driver knows nothing of them until they are submitted.
pub trait Batch {
    /// Copies a launch. Returns false for one that cannot be a node.
    fn push(&mut self, op: &Op<'_>) -> bool;

    /// Adds a launch that stores at most [`SMALL_WRITE`] bytes. Its code is in the module of `host`,
    /// which then counts as its kernel. Returns false if that module has none.
    fn push_write(&mut self, host: &Kernel, to: Place<'_>, bytes: &[u8]) -> bool;

    /// A graph can be updated to any batch of the form that it was made from.
    fn form(&self) -> usize;

    /// What makes a graph of this batch's kernels and grids. It names none of the batch's memory, which
    /// may be freed before it runs, so the graph needs an update.
    ///
    /// # Safety
    /// Its kernels outlive the recorder and the graph.
    unsafe fn recorder(&self) -> Recorder;

    /// Makes a graph of this form run this batch. Returns whether it has had so many updates that it
    /// should be released. After an error it is fit only to be dropped.
    ///
    /// # Safety
    /// The kernels stay alive until the graph is updated again or dropped. Where
    /// [`Batching::updates_in_flight`] is false, no run of it is in flight.
    unsafe fn update(&mut self, graph: &mut Owned) -> Result<bool>;

    /// Hands over the whole batch, as the graph that was last updated to it.
    ///
    /// # Safety
    /// As for `Queue::submit` with each launch, and the graph is kept as long.
    unsafe fn submit_as(&mut self, graph: &Owned) -> Result<()>;

    /// Hands over one launch alone.
    ///
    /// # Safety
    /// As for `Queue::submit` with that launch.
    unsafe fn submit_one(&mut self, index: usize) -> Result<()>;

    /// Forgets all launches.
    fn clear(&mut self);
}
