//! The public handles: argument checks, and little else.

mod bounds;
mod buffer;
mod device;
mod event;
mod graph;
mod image;
mod interop;
mod module;
mod native;
mod pinned;
mod polled;
mod queue;
mod replay;
mod signal;
mod timestamp;
#[cfg(feature = "macros")]
pub(crate) mod typed;

pub use buffer::Buffer;
pub use device::Device;
pub use device::info::{DeviceInfo, Inventory, Skipped, devices};
pub use event::{Event, Pending};
pub use graph::Graph;
pub use image::{Addressing, Filter, Image, Sampler};
pub use interop::{ForeignMemory, Loan, NativeContext};
pub use native::Native;
pub use pinned::Pinned;
pub use polled::{PolledOptions, StartOrder};
pub use queue::{Queue, QueueOptions};
pub use replay::{Dispatch, Pass, Replay, ReplayRange};
pub use signal::{Signal, SignalArg, Signals};
pub use timestamp::Timestamp;

use graph::Recorder;
use module::SharedModules;
use queue::LiveQueue;
