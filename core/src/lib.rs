//! One safe queue API over HIP, Level Zero, OpenCL and CUDA, chosen at run time, with a host
//! fall-back. No wait is unbounded, and one that times out says what it was waiting for.
//!
//! ```no_run
//! use polyqueue::{Device, Grid};
//!
//! #[polyqueue::program(source = "
//!     kernel void saxpy(float a, global const float *x, global float *y) {
//!         size_t i = get_global_id(0);
//!         y[i] += a * x[i];
//!     }")]
//! struct Kernels;
//!
//! let device = Device::open_default()?;
//! let queue = device.queue()?;
//! let kernels = Kernels::build(&device)?;
//! let x = queue.upload(&[1.0f32; 1000])?;
//! let y = queue.upload(&[2.0f32; 1000])?;
//! kernels.saxpy(&queue, Grid::linear(1000), 3.0, &x, &y)?;
//! assert_eq!(queue.download(&y)?.wait()?, [5.0; 1000]);
//! # Ok::<(), polyqueue::Error>(())
//! ```
//!
//! Start at [`Device`] and [`Queue`]. Every handle is cheap to clone, and any thread may use it.
//! Each backend has a cargo feature, on by default: `hip`, `cuda`, `level-zero`, `opencl`, `host`.
//! So has `#[program]`: `macros`. The feature `dlpack` is off by default.

mod api;
mod command;
mod config;
mod driver;
mod error;
mod memory;
mod program;
mod sched;
mod sync;
mod sys;
mod trace;

pub use api::*;
pub use bytemuck::Pod;
pub use command::{Decline, Polled};
pub use config::{Backend, Options};
#[cfg(feature = "dlpack")]
pub use dlpark;
pub use error::{BoxError, Error, ErrorKind, Result};
pub use memory::{MemoryUsage, Word};
pub use polyqueue_backends::{DeviceKind, NativeFormat};
pub use polyqueue_frontend::{ChannelOrder, ChannelType, PixelFormat};
#[cfg(feature = "macros")]
pub use polyqueue_macros::program;
pub use program::args::{Arg, Args, Local};
pub use program::grid::Grid;
pub use program::host::{HostBatch, HostGroup, HostSignals, HostSlice};
pub use program::kernel::Kernel;
pub use program::module::Module;
pub use program::source::Program;

/// What the code from [`macro@program`] uses. It changes with every release.
#[cfg(feature = "macros")]
#[doc(hidden)]
pub mod __private {
    pub use crate::api::typed::{Expected, Typed, program};
    pub use bytemuck::Zeroable;
    pub use half::f16;
}
