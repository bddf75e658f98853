//! The open device, guarded calls into its driver, and the release of driver objects.

pub mod context;
pub mod deletion;
pub mod hardware;
pub mod queue;
