//! HIP and CUDA: one implementation over two tables of functions.
//!
//! The files form layers, each of which imports only from those before it:
//!
//! 1. the libraries: `sys`, `vendor`, `search`, `driver`, `exit`, `writer`, `compiler`;
//! 2. `properties`;
//! 3. `context`, `foreign`, `peers`;
//! 4. objects: `event`, `graph`, `code`, `function`, `kernel`, `module`, `packed`, `chain`;
//! 5. commands: `stream`, `capture`, `batch`, `queue`;
//! 6. `device`, and `discovery`.

mod batch;
mod capture;
mod chain;
mod code;
mod compiler;
mod context;
mod device;
mod discovery;
mod driver;
mod event;
#[cfg(all(feature = "hip", target_os = "linux", target_pointer_width = "64"))]
mod exit;
mod foreign;
mod function;
mod graph;
mod kernel;
mod module;
mod packed;
mod peers;
mod properties;
mod queue;
mod search;
mod stream;
mod sys;
mod vendor;
mod writer;

pub use compiler::Compiler;
pub use device::HipDevice;
#[cfg(feature = "cuda")]
pub(crate) use discovery::discover_cuda;
#[cfg(feature = "hip")]
pub(crate) use discovery::discover_hip;
pub use event::HipEvent;
pub use queue::HipQueue;
pub use vendor::{Vendor, Version};

/// Declares constants, each with the C expression that it equals for HIP, for CUDA or for both.
/// One that differs between the two is an array, indexed by `Vendor`.
macro_rules! constants {
    ($($(#[$doc:meta])* $name:ident: $ty:ty = $value:expr, $($c:literal)|+;)*) => {
        $($(#[$doc])* pub(super) const $name: $ty = $value;)*
    };
}
use constants;

/// Declares C structs, with the C name of each field.
macro_rules! c_structs {
    ($($name:ident = $c:ident { $($field:ident = $c_field:ident: $ty:ty,)* })*) => {$(
        #[repr(C)]
        #[derive(Default)]
        pub(super) struct $name { $(pub $field: $ty,)* }
    )*};
}
use c_structs;
