//! The passes that let one thread run a whole group.

pub mod barrier_loops;

mod frames;
