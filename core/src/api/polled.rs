//! How a polled command is named, ordered and given its memory.

use std::fmt;
use std::sync::Arc;

use crate::sync::Lineup;

/// How to enqueue a [`Polled`](crate::Polled) command.
#[derive(Clone, Debug)]
#[must_use]
pub struct PolledOptions {
    pub(crate) label: String,
    pub(crate) in_place: bool,
    pub(crate) order: Option<StartOrder>,
}

impl PolledOptions {
    /// A command that finds its buffers in pinned memory. `label` is its name in errors and traces,
    /// and should say what it waits for.
    pub fn new(label: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            in_place: false,
            order: None,
        }
    }

    /// Whether it gets the device's own memory, with no copy. On HIP and CUDA the device is then
    /// current in its methods.
    pub fn in_place(mut self, on: bool) -> Self {
        self.in_place = on;
        self
    }

    /// Makes it start after the commands that were enqueued with `order` before it.
    pub fn start_order(mut self, order: &StartOrder) -> Self {
        self.order = Some(order.clone());
        self
    }
}

/// Makes polled commands of any queues and devices start in the order they were enqueued. They may
/// end in any order. A clone is another handle to the same order.
///
/// No command silently takes the place of one that never started: it fails too, unless a call had
/// returned that failure by the time it was enqueued.
#[derive(Clone, Default)]
pub struct StartOrder(pub(crate) Arc<Lineup>);

impl StartOrder {
    /// An order with no commands yet.
    pub fn new() -> Self {
        Self::default()
    }
}

impl fmt::Debug for StartOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StartOrder")
    }
}
