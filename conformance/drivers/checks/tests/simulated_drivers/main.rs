//! polyqueue against the simulated drivers, and those drivers against naive programs.
//! Every scenario runs in a child process with a deadline.
#![cfg(target_os = "linux")]

mod child;
mod hazards;
mod strictness;
mod sweeps;
mod switches;
mod workarounds;
