//! One safe queue API over HIP, Level Zero, OpenCL and CUDA, chosen at run time, with a host
//! fall-back. No wait is unbounded, and one that times out says what it was waiting for.
//!
//! ```no_run
//! use polyqueue::{Device, Grid, Program};
//!
//! const SAXPY: &str = "kernel void saxpy(float a, global const float *x, global float *y) {
//!     size_t i = get_global_id(0);
//!     y[i] += a * x[i];
//! }";
//!
//! let device = Device::open_default()?;
//! let queue = device.queue()?;
//! let saxpy = device.build(&Program::portable(SAXPY))?.kernel("saxpy")?;
//! let x = queue.upload(&[1.0f32; 1000])?;
//! let y = queue.upload(&[2.0f32; 1000])?;
//! // SAFETY: each work-item touches one element of each buffer.
//! unsafe { queue.launch(&saxpy, Grid::linear(1000), (3.0f32, &x, &y))? };
//! assert_eq!(queue.download(&y)?.wait()?, [5.0; 1000]);
//! # Ok::<(), polyqueue::Error>(())
//! ```
//!
//! Start at [`Device`] and [`Queue`]. Every handle is cheap to clone, and any thread may use it.
//! Each backend has a cargo feature, on by default: `hip`, `cuda`, `level-zero`, `opencl`, `host`.

mod device;
mod engine;
mod error;
mod event;
mod graph;
mod kernel;
mod limits;
mod memory;
mod native;
mod queue;
mod replay;
mod runtime;
mod signal;
mod timestamp;
mod trace;

pub use bytemuck::Pod;
pub use device::Device;
pub use device::backend::Backend;
pub use device::info::{DeviceInfo, DeviceKind, Inventory, Skipped, devices};
pub use device::options::Options;
pub use error::{BoxError, Error, ErrorKind, Result};
pub use event::{Event, Pending};
pub use graph::Graph;
pub use kernel::args::{Arg, Args, Local};
pub use kernel::grid::Grid;
pub use kernel::host::{HostBatch, HostGroup, HostSignals, HostSlice};
pub use kernel::module::{Kernel, Module};
pub use kernel::program::{NativeFormat, Program};
pub use memory::buffer::Buffer;
pub use memory::pinned::Pinned;
pub use native::Native;
pub use queue::{Queue, QueueOptions};
pub use replay::{Decline, Dispatch, Pass, Replay, ReplayRange};
pub use signal::{Signal, Signals, Word};
pub use timestamp::Timestamp;
