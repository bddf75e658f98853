//! The public handles: argument checks, and little else.

pub mod buffer;
pub mod device;
pub mod event;
pub mod graph;
mod module;
pub mod native;
pub mod pinned;
pub mod queue;
pub mod replay;
pub mod signal;
pub mod timestamp;
