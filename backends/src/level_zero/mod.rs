//! Intel's Level Zero, from version 1.2.
//!
//! The modules are listed in layers, and none imports from a later layer or in a circle.

// The raw table.
mod declare;
mod status;
mod sys;
mod types;

// Properties.
mod clock;
mod properties;

// The context.
mod context;

// Objects, and the commands on them.
mod command;
mod event;
mod graph;
mod kernel;
mod list;
mod loaded;
mod memory;
mod module;
mod ocloc;
mod pool;
mod printing;
mod spirv;

// The queue.
mod queue;

// The device.
mod device;

// Discovery.
mod discovery;

pub use device::LevelZeroDevice;
pub(crate) use discovery::discover;
pub use event::LevelZeroEvent;
pub use queue::LevelZeroQueue;
