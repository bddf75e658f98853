//! The HIP, CUDA and OpenCL backends on every device that the machine has, below the core.
#![cfg(feature = "opencl")]

mod launches;
mod lazy_driver;
mod native;
mod order;
mod rig;
mod transfers;
