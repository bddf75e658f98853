//! The inside of the `polyqueue` command. It is a library only so that the command's own tests can
//! reach it, and has no stable interface.
#![doc(hidden)]

mod bench;
mod blas;
mod cases;
mod command;
mod expectations;
mod harness;
mod probe;
mod report;
mod runner;

pub use command::main;
pub use harness::{Context, Outcome, TOPICS, Topic};
