//! polyqueue against the simulated drivers, and those drivers against naive programs.
//! Every scenario runs in a child process with a deadline.
#![cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]

mod amd_gpu;
mod batches;
mod cache;
mod child;
mod hazards;
mod interop;
mod strictness;
mod sweeps;
mod switches;
mod workarounds;
