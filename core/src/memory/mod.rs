//! Device and host memory: its reuse, and the order that it puts commands in.

pub mod access;
pub mod allocation;
pub mod allocator;
pub mod block;
pub mod footprint;
pub mod free_list;
pub mod host_bytes;
pub mod host_pool;
mod parallel_copy;
mod retiring;
pub mod signal_words;
mod spans;
pub mod staging;
mod stores;
pub mod tracker;
