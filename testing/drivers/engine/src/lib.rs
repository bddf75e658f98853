//! The engine behind the simulated HIP, Level Zero and OpenCL drivers.
//!
//! A driver translates its API into [`Work`] on a [`Queue`], and registers every object that it
//! hands out in [`handles`]. The engine runs the work on threads of its own, plays back the faults
//! that `POLYQUEUE_SIMULATE` switches on, and ends the process at the first [`violation!`].
#![cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]

mod context;
pub mod ffi;
pub mod handles;
pub mod identity;
mod lane;
mod launch;
pub mod memory;
pub mod pocl;
mod point;
mod printing;
mod process;
mod progress;
mod queue;
mod switches;
mod work;

pub use context::Context;
pub use handles::{Handle, Ref};
pub use launch::{Arg, ArgSetters, Launch};
pub use point::{Point, Status, clock};
pub use printing::print;
pub use process::{enter, hold_driver_until, initializing, report_violation};
pub use progress::hang;
pub use queue::{Command, Queue, Refusal, Submission};
pub use switches::{PROFILES, Switch};
pub use work::{Rows, Work};

/// Reports a misuse of the driver, and ends the process.
#[macro_export]
macro_rules! violation {
    ($($message:tt)*) => {
        $crate::report_violation(&format!($($message)*))
    };
}
