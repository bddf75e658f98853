//! What cases are written with.

mod case;
mod check;
mod context;
mod faults;
mod gate;
mod kernels;
mod needs;
#[cfg(unix)]
mod output;
mod pace;
mod scratch;
mod subprocess;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use case::{Case, Outcome, Stop, TOPICS, Topic, all_cases};
pub use context::{Context, Settings};
pub use subprocess::STEP_VARIABLE;

/// A case's panic must not take the next case with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Everything that a file of cases imports.
#[allow(
    unused_imports,
    reason = "not every helper has a user on every platform"
)]
pub mod prelude {
    pub use std::time::Duration;

    pub use polyqueue::{
        Backend, Buffer, Device, ErrorKind, Event, Grid, Kernel, Local, Module, Options, Program,
        Queue, QueueOptions,
    };

    pub use super::case::{Outcome, Stop, skip};
    pub use super::check::*;
    pub use super::context::Context;
    pub use super::faults::*;
    pub use super::gate::{Gate, Mailbox};
    pub use super::kernels::Kernels;
    #[cfg(unix)]
    pub use super::output::printed_by;
    pub use super::pace::assert_outlasts;
    pub use super::scratch::Scratch;
    pub use crate::cases;
}
