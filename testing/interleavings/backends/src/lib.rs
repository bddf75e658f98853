//! The real backends, and for the core a second copy of their pool, on threads that shuttle schedules.

pub use real::*;

#[path = "../../../../backends/src/threads.rs"]
pub mod threads;
