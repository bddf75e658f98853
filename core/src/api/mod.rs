//! The public handles: argument checks, and little else.

pub mod buffer;
pub mod device;
pub mod event;
pub mod graph;
pub mod native;
pub mod pinned;
pub mod queue;
pub mod replay;
pub mod signal;
pub mod timestamp;
