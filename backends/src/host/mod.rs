//! The host backend: this process's own threads, behaving as a device does.
//!
//! The modules are listed in layers, and none imports from a later layer or in a circle.

// The operating system.
mod locale;
mod machine;
mod process;

// Threads.
mod context;
mod dispatch;
mod pool;

// Objects, and the work on them.
mod compiler;
mod launch;
mod memory;
mod module;
mod work;

// The queue.
mod queue;
mod stream;

// The device.
mod device;

// Discovery.
mod discovery;

#[cfg(test)]
mod tests;

pub use device::HostDevice;
pub(crate) use discovery::discover;
pub use queue::{HostEvent, HostQueue};
