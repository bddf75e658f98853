//! The drivers behind polyqueue: every vendor call and driver workaround, and no policy.
//!
//! This crate is internal, and changes with every release. Use the `polyqueue` crate, which checks
//! arguments, orders commands and bounds waits, so that a backend does none of that.
//!
//! [`mod@discover`] lists a backend's [`Adapter`]s, and each opens as a [`Device`], which makes
//! [`Queue`]s. Every object releases its driver handles when dropped, and keeps alive whatever it
//! needs for that. A release may wait for the device, so the caller chooses when to drop.

#[cfg(not(any(
    feature = "cuda",
    feature = "hip",
    feature = "host",
    feature = "level-zero",
    feature = "opencl"
)))]
compile_error!("enable at least one backend: cuda, hip, host, level-zero or opencl");

mod batch;
#[cfg(any(
    feature = "cuda",
    feature = "hip",
    feature = "level-zero",
    feature = "opencl"
))]
mod device_files;
pub mod discover;
mod discovery;
#[cfg(any(
    feature = "hip",
    feature = "cuda",
    feature = "level-zero",
    feature = "opencl"
))]
mod entries;
mod error;
mod foreign;
mod identity;
mod info;
#[cfg(any(feature = "level-zero", feature = "opencl"))]
mod intel;
pub mod library;
mod memory;
mod op;
mod program;
mod scratch;
#[cfg(any(feature = "host", feature = "level-zero"))]
mod stored;
#[cfg(any(
    feature = "cuda",
    feature = "hip",
    feature = "level-zero",
    feature = "opencl"
))]
mod table;
pub mod threads;
mod traits;
mod workaround;

#[cfg(any(feature = "hip", feature = "cuda"))]
pub mod hip;
#[cfg(feature = "host")]
pub mod host;
#[cfg(feature = "level-zero")]
pub mod level_zero;
#[cfg(feature = "opencl")]
pub mod opencl;

pub use batch::{Batch, Batching, Recorder, SMALL_WRITE};
pub use discovery::{Adapter, Discovery};
pub use error::{Error, ErrorKind, Result};
pub use foreign::{ForeignContext, Import};
pub use identity::Identity;
pub use info::{DeviceKind, Properties};
pub use memory::{HostMemory, Mapping, Memory, Owned, Sharing};
pub use op::{Arg, Geometry, NativeHandles, Op, Place, Word};
pub use program::{HostArg, HostBatch, HostKernel, Kernel, Module, NativeFormat, Source};
pub use scratch::Scratch;
pub use traits::{AnyDevice, AnyEvent, AnyQueue, Device, Event, Queue};
pub use workaround::{Workaround, Workarounds};
