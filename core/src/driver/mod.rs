//! The open device, guarded calls into its driver, and the release of driver objects.

mod contest;
mod context;
mod deletion;
pub mod hardware;
mod queue;

pub use contest::Way;
pub use context::Context;
pub use deletion::{Deferred, Spinner};
pub use hardware::Hardware;
pub use queue::{DriverEvent, DriverQueue};
