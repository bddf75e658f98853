//! OpenCL 1.2 and later.
//!
//! The modules are listed in layers, and none imports from a later layer or in a circle.

// The raw table.
mod status;
mod sys;

// Properties.
mod properties;

// The context.
mod context;
mod enqueue;
mod printf;

// Objects, and the commands on them.
mod buffer;
mod event;
mod kernel;
mod memory;
mod module;
mod program;
mod strided;
mod transfer;

// The queue.
mod queue;

// The device.
mod device;

// Discovery.
mod discovery;
mod libraries;

pub use device::OpenClDevice;
pub(crate) use discovery::discover;
pub use event::OpenClEvent;
pub use queue::OpenClQueue;
