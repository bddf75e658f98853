//! A simulated gfx942 GPU, preloaded under AMD's real HIP runtime. See `docs/simulated-drivers.md`.
//!
//! Each module uses only those after it:
//!
//! - `interpose` takes the runtime's calls to the C library and libdrm;
//! - `driver` answers them as the amdkfd kernel driver would;
//! - `packets` and `dma` each serve one kind of hardware `queue`;
//! - `dispatch` runs a kernel's work-groups;
//! - `instructions` gives each instruction its meaning, and `isa` its form and its registers;
//! - `address_space` and `events` are what the driver and the GPU share.

#![cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]

mod address_space;
mod clock;
mod dispatch;
mod dma;
mod driver;
mod events;
mod instructions;
mod interpose;
mod isa;
mod packets;
mod queue;
mod report;
mod settings;
