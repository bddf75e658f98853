//! Runs cases in child processes, so that a hang or a crash is one result among the others.
//!
//! Starting a driver costs more than most cases do. A child therefore runs case after case until
//! one does not pass, and is then replaced.

mod child;
mod protocol;
mod schedule;
mod worker;

#[cfg(target_os = "linux")]
pub use child::simulated_handles;
pub use child::{finish_step, serve};
pub use protocol::{Ending, Opened, Reply, Request};
pub use schedule::{Plan, Target};
pub use worker::Worker;
