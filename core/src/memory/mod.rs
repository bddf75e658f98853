//! Device and host memory: its handles, its reuse, and the order that it puts commands in.

pub mod access;
pub mod allocation;
pub mod host_bytes;
pub mod keeper;
pub mod ledger;
mod parallel_copy;
pub mod pool;
pub mod staging;
mod stores;
