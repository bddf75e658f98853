//! Runs the example programs as a user would, on the device that `POLYQUEUE_BACKEND` names,
//! or else on the host with no C++ compiler.
//!
//! Given a filter, `cargo test` does not rebuild the examples: run `cargo build --examples` first.

mod cg;
mod edges;
mod edges_damage;
mod edges_reference;
mod program;
mod small;
mod worker;
