//! The OpenCL C front end of polyqueue: text in, kernel signatures and text out.
//!
//! [`parse`] preprocesses and type-checks a program. The [`Unit`] that it gives can be written out
//! for each kind of backend, and the method that does so states how its kernels are launched.
//!
//! This crate is internal, and changes with every release. Use the `polyqueue` crate.
#![forbid(unsafe_code)]

mod abi;
mod analysis;
mod builtins;
mod cpp;
mod encoding;
mod error;
mod features;
mod lexer;
mod limits;
mod literal;
mod opencl;
mod operator;
mod parser;
mod preprocess;
mod signature;
mod source;
mod tree;
mod types;

use std::fmt;
use std::path::PathBuf;

pub use abi::{
    Dialect, FIRST_AWAITING_ARCH, GPU_FLAGS, GpuAxis, GpuGeometry, HOST_FLAGS, HOST_STACK,
    HiddenLayout, HostEntry, HostGeometry, entry_name,
};
pub use error::Error;
pub use features::Features;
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
    /// What the device has.
    pub features: Features,
    /// Whether the compiler may reorder and approximate.
    pub fast_math: bool,
}

/// Preprocesses, parses and type-checks a program.
pub fn parse(input: &Input<'_>) -> Result<Unit, Error> {
    limits::with_deep_stack(|| {
        let mut files = source::Files::default();
        let unit = preprocess::preprocess(input, &mut files).and_then(|source| {
            let program = parser::parse(&source, input.features, &mut files.faults)?;
            let analysis = analysis::analyse(&program)?;
            let opencl = opencl::write(&source.tokens, &files, &program, &analysis);
            Ok(Unit {
                opencl,
                program,
                analysis,
                warnings: files.warnings(),
                fast_math: input.fast_math,
            })
        });
        unit.map_err(|fault| files.explain(fault))
    })
}

/// A preprocessed and parsed program.
pub struct Unit {
    opencl: String,
    program: tree::Program,
    analysis: analysis::Analysis,
    warnings: Vec<String>,
    fast_math: bool,
}

impl fmt::Debug for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unit")
            .field("kernels", &self.kernels())
            .finish_non_exhaustive()
    }
}

impl Unit {
    /// The program's kernels, in source order.
    pub fn kernels(&self) -> &[Signature] {
        &self.analysis.signatures
    }

    /// [`Input::fast_math`], which a backend turns into its compiler's options.
    pub fn fast_math(&self) -> bool {
        self.fast_math
    }

    /// What is doubtful in the program, each drawn with its source.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Preprocessed OpenCL C with `#line` directives, for OpenCL and Level Zero drivers.
    ///
    /// Kernels are named by [`entry_name`]. After the declared parameters comes one struct of
    /// [`Signature::hidden_words`] `ulong`s, if that is not 0. A parameter for each would cost a
    /// launch on NVIDIA's OpenCL 3%. The words are:
    ///
    /// 1. Unless [`Signature::observes_groups`], the exact global size on three axes, with 1 on
    ///    unused ones. Round the global size up to whole groups; the extra work-items return at once.
    /// 2. For each [`ParamKind::Buffer`] and [`ParamKind::Signal`], a byte offset that the kernel
    ///    adds to that pointer. Pass 0 with a null pointer, or with an SVM or USM pointer that
    ///    already includes the offset.
    ///
    /// The words have 64 bits whatever [`Features::address_bits`] is.
    ///
    /// Launch with no global offset. The text needs no build option, except that a program with
    /// signals should get `-cl-std=CL3.0` or `-cl-std=CL2.0` where the device has that version.
    /// `pq_load` and `pq_store` are then atomics of the widest scope that the device offers, and
    /// otherwise volatile accesses with a fence.
    pub fn opencl(&self, layout: HiddenLayout) -> String {
        opencl::hidden_types(&self.program, &self.analysis, layout) + &self.opencl
    }

    /// Self-contained C++ for hiprtc or NVRTC, to be compiled with [`GPU_FLAGS`] and
    /// [`Dialect::flags`].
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
    pub fn gpu_cpp(&self, dialect: Dialect) -> String {
        limits::with_deep_stack(|| cpp::write(&self.program, &self.analysis, Some(dialect)))
    }

    /// Self-contained C++ for g++ or clang++, to be compiled with [`HOST_FLAGS`].
    ///
    /// Each kernel is a [`HostEntry`] named by [`entry_name`]. Barriers need nothing of the caller.
    pub fn host_cpp(&self) -> String {
        limits::with_deep_stack(|| cpp::write(&self.program, &self.analysis, None))
    }
}
