//! The OpenCL C front end of polyqueue: text in, kernel signatures and text out.
//!
//! [`parse`] preprocesses and type-checks a program. The [`Unit`] that it gives can be written out
//! for each kind of backend, and the method that does so states how its kernels are launched.
//!
//! This crate is internal, and changes with every release. Use the `polyqueue` crate.
#![forbid(unsafe_code)]

mod abi;
mod error;
mod signature;

use std::path::PathBuf;

pub use abi::{
    Dialect, GPU_FLAGS, GpuGeometry, HOST_FLAGS, HOST_STACK, HostEntry, HostGeometry, entry_name,
};
pub use error::Error;
pub use signature::{Number, Param, ParamKind, Signature, Type};

/// A program's text, and what its preprocessor may see.
#[derive(Clone, Copy, Debug, Default)]
pub struct Input<'a> {
    /// OpenCL C 1.2 without images.
    pub source: &'a str,
    /// Macros, as name and replacement.
    pub defines: &'a [(String, String)],
    /// Files for `#include`, as name and text. They are tried before `include_dirs`.
    pub includes: &'a [(String, String)],
    /// Folders for `#include`, in order.
    pub include_dirs: &'a [PathBuf],
    /// Whether the device has `double`.
    pub double: bool,
}

/// Preprocesses, parses and type-checks a program.
pub fn parse(_input: &Input<'_>) -> Result<Unit, Error> {
    Err(Error {
        file: "source".into(),
        line: 1,
        column: 1,
        message: "this version cannot parse OpenCL C".into(),
        excerpt: String::new(),
    })
}

/// A preprocessed and parsed program.
#[derive(Debug)]
pub struct Unit {
    kernels: Vec<Signature>,
}

impl Unit {
    /// The program's kernels, in source order.
    pub fn kernels(&self) -> &[Signature] {
        &self.kernels
    }

    /// The bytes of `local` variables that the kernel of this name declares; 0 if there is none.
    pub fn local_memory(&self, _kernel: &str) -> usize {
        0
    }

    /// Preprocessed OpenCL C with `#line` directives, for OpenCL and Level Zero drivers.
    ///
    /// Kernels keep their names. Their parameters are, in order:
    ///
    /// 1. The declared ones.
    /// 2. A `ulong` for each [`ParamKind::Buffer`] and [`ParamKind::Signal`] among them, in the same
    ///    order: a byte offset that the kernel adds to that pointer. Pass 0 with a null pointer, or
    ///    with an SVM or USM pointer that already includes the offset.
    /// 3. Unless [`Signature::observes_groups`], one `ulong4` (32 bytes): the exact global size in
    ///    its first three lanes, 1 on unused axes, and 0 in the last. Round the global size up to
    ///    whole groups; the extra work-items return at once.
    ///
    /// Launch with no global offset. The text needs no build option, except that a program with
    /// signals should get `-cl-std=CL3.0` or `-cl-std=CL2.0` where the device has that version.
    /// `pq_load` and `pq_store` are then atomics of the widest scope that the device offers, and
    /// otherwise volatile accesses with a fence.
    pub fn opencl(&self) -> String {
        String::new()
    }

    /// Self-contained C++ for hiprtc or NVRTC, to be compiled with [`GPU_FLAGS`].
    ///
    /// Each kernel is an `extern "C" __global__` function named by [`entry_name`]. Its parameters
    /// are the declared ones and then a [`GpuGeometry`]:
    ///
    /// | declared | passed as |
    /// |---|---|
    /// | value | its `Type::size` bytes |
    /// | buffer or signal | a device pointer to the first element, or null |
    /// | `local` pointer | a `u32` byte offset into dynamic shared memory, a multiple of `Type::align` |
    ///
    /// The block is the work-group. The launch's dynamic shared memory must cover every `local`
    /// argument; it is declared as `extern __shared__ … pq_shared[]`, and `local` variables are
    /// static `__shared__` ones. Work-items beyond `global` return at once. A grid with more groups
    /// than the driver takes is launched in boxes that differ only in `first_group`.
    pub fn gpu_cpp(&self, _dialect: Dialect) -> String {
        String::new()
    }

    /// Self-contained C++ for g++ or clang++, to be compiled with [`HOST_FLAGS`].
    ///
    /// Each kernel is a [`HostEntry`] named by [`entry_name`]. Barriers need nothing of the caller.
    pub fn host_cpp(&self) -> String {
        String::new()
    }
}
