//! Intel's Level Zero, from version 1.2.

mod clock;
mod command;
mod context;
mod declare;
mod device;
mod discovery;
mod event;
mod graph;
mod kernel;
mod list;
mod memory;
mod module;
mod ocloc;
mod pool;
mod queue;
mod status;
mod sys;
mod types;

pub use device::LevelZeroDevice;
pub(crate) use discovery::discover;
pub use event::LevelZeroEvent;
pub use queue::LevelZeroQueue;
