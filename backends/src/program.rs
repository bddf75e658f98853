//! Programs and kernels.

use std::ops::Range;
use std::sync::Arc;

use polyqueue_frontend::Unit;

use crate::{Geometry, Owned, Result};

/// What to build.
pub enum Source<'a> {
    /// OpenCL C.
    Portable {
        /// The parsed program.
        unit: &'a Unit,
        /// Rust functions that the host runs in place of the kernels of these names.
        host_kernels: &'a [(String, HostKernel)],
    },
    /// Code for one backend, whose kernels take no hidden parameter. Any other is `Unsupported`.
    Native {
        /// What `code` is.
        format: NativeFormat,
        /// The text, with no NUL at its end, or the binary.
        code: &'a [u8],
    },
}

/// The kinds of code that only some backends run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NativeFormat {
    /// HIP C++ with `extern "C"` kernels.
    HipSource,
    /// An AMD code object or offload bundle.
    CodeObject,
    /// CUDA C++ with `extern "C"` kernels.
    CudaSource,
    /// PTX text.
    Ptx,
    /// SPIR-V for the OpenCL execution model, for Level Zero and some OpenCL devices.
    SpirV,
    /// OpenCL C as it is, for OpenCL and Level Zero, with all the extensions of the driver's own.
    OpenClSource,
}

/// The options for a portable program's OpenCL C, given the one that chooses the language.
#[cfg(any(feature = "opencl", feature = "level-zero"))]
pub(crate) fn unit_options(unit: &Unit, language: &std::ffi::CStr) -> std::ffi::CString {
    let mut options = language.to_bytes().to_vec();
    if unit.fast_math() {
        options.extend(b" -cl-fast-relaxed-math");
    }
    std::ffi::CString::new(options.trim_ascii()).expect("neither part holds a NUL")
}

/// A program that is loaded on a device.
pub trait Module: Send + Sync {
    /// The kernel of this name, fully loaded, or `None`. The kernel keeps the module's code alive.
    fn kernel(&self, name: &str) -> Result<Option<Kernel>>;

    /// What a later `Device::build` can take as `cached`, if anything. A module that was itself
    /// loaded from `cached` gives `None`, or those bytes and perhaps a NUL.
    fn binary(&self) -> Result<Option<Vec<u8>>>;
}

/// A kernel, which several threads may launch at once on different queues.
pub struct Kernel {
    /// The most work-items in one of its groups.
    pub max_group_size: usize,
    /// The bytes of work-group memory that it declares itself.
    pub local_memory: usize,
    /// The backend's own object.
    pub object: Owned,
}

/// A Rust function that runs some of a launch's work-groups. A panic in it loses the device.
pub type HostKernel = Arc<dyn Fn(&HostBatch<'_>) + Send + Sync>;

/// The share of a launch that one call of a [`HostKernel`] runs.
pub struct HostBatch<'a> {
    /// The whole launch.
    pub geometry: &'a Geometry,
    /// The groups to run, numbered with the first axis fastest.
    pub groups: Range<usize>,
    /// An argument per declared parameter.
    pub args: &'a [HostArg<'a>],
}

/// An argument as a [`HostKernel`] sees it.
#[derive(Clone, Copy, Debug)]
pub enum HostArg<'a> {
    /// A value's bytes.
    Value(&'a [u8]),
    /// A buffer or signals, valid during the call. The pointer is null if there are no bytes.
    Memory(*mut u8, usize),
    /// The size in bytes of a `local` parameter.
    Local(usize),
}
