//! The passes that let one thread run a whole group.

pub mod barrier_loops;
pub mod barrier_statements;
mod frames;
