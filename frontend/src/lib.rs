//! The OpenCL C front end of polyqueue: text in, kernel signatures and text out.
//!
//! ```text
//! preprocess → parse → typed IR → lowerings → validate → passes for a target → print
//! ```
//!
//! [`parse`] goes as far as validation, which is all that can fail. The [`Unit`] that it gives can be
//! printed for each kind of backend, and the method that does so states how its kernels are launched.
//!
//! This crate is internal, and changes with every release. Use the `polyqueue` crate.
#![forbid(unsafe_code)]

mod abi;
mod analysis;
mod builtins;
pub mod checked;
pub mod embed;
mod encoding;
mod error;
mod features;
mod image;
pub mod interface;
mod ir;
mod layout;
mod lexer;
mod library;
mod limits;
mod literal;
mod operator;
mod parser;
mod passes;
mod preprocess;
mod print;
mod signature;
mod source;
mod types;
mod validate;

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use abi::Target;
use ir::Program;
use parser::Author;
use source::Files;

pub use abi::{
    Dialect, FIRST_AWAITING_ARCH, GPU_FLAGS, GpuAxis, GpuGeometry, HOST_FLAGS, HOST_STACK,
    HostEntry, HostGeometry, OpenClDialect, entry_name,
};
pub use error::Error;
pub use features::{Features, SubGroups};
pub use image::{ChannelOrder, ChannelType, ImageKind, PixelFormat};
pub use layout::KernelLayout;
pub use signature::{Number, Param, ParamKind, Signature, Type};

/// A program's text, and what its preprocessor may see.
#[derive(Clone, Copy, Debug, Default)]
pub struct Input<'a> {
    /// The text, in the kernel language.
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

/// Preprocesses, parses and type-checks a program, and lowers it to what the device has.
pub fn parse(input: &Input<'_>) -> Result<Unit, Error> {
    limits::with_deep_stack(|| {
        let mut files = Files::default();
        match read(input, &mut files).and_then(lower) {
            Ok(program) => Ok(Unit {
                warnings: files.warnings(),
                fast_math: input.fast_math,
                ..Unit::new(program, Arc::new(files))
            }),
            Err(fault) => Err(files.explain(fault)),
        }
    })
}

fn read(input: &Input<'_>, files: &mut Files) -> source::Result<Program> {
    let source = preprocess::preprocess(input, files)?;
    let program = Program::new(input.features);
    parser::parse(&source, Author::User, program, &mut files.faults)
}

fn lower(mut program: Program) -> source::Result<Program> {
    for (_, lowering) in passes::LOWERINGS {
        lowering(&mut program)?;
    }
    let analysis = analysis::Analysis::of(&program);
    validate::validate(&program, &analysis)?;
    program.kernels = analysis::describe_kernels(&program, &analysis);
    Ok(program)
}

/// A program that is known to be valid for its device.
pub struct Unit {
    program: Program,
    files: Arc<Files>,
    signatures: Vec<Signature>,
    warnings: Vec<String>,
    fast_math: bool,
    /// By [`Target::ALL`]. A build needs its text for the cache's key, and again for the compiler.
    texts: [OnceLock<String>; Target::ALL.len()],
}

impl fmt::Debug for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unit")
            .field("kernels", &self.kernels())
            .finish_non_exhaustive()
    }
}

impl Unit {
    fn new(program: Program, files: Arc<Files>) -> Self {
        Self {
            signatures: (program.kernels.iter().map(|own| own.signature.clone())).collect(),
            warnings: Vec::new(),
            fast_math: false,
            texts: Default::default(),
            program,
            files,
        }
    }

    /// The program's kernels, in source order.
    pub fn kernels(&self) -> &[Signature] {
        &self.signatures
    }

    /// [`Input::fast_math`], which a backend turns into its compiler's options.
    pub fn fast_math(&self) -> bool {
        self.fast_math
    }

    /// What is doubtful in the program, each drawn with its source.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether it has signals or atomics whose order must hold beyond a group.
    pub fn orders_memory(&self) -> bool {
        self.program.uses_signals || self.program.uses_device_fence
    }

    /// OpenCL C with `#line` directives, for OpenCL and Level Zero drivers.
    ///
    /// Kernels are named by [`entry_name`], and take their arguments as [`KernelLayout`] says.
    ///
    /// Launch with no global offset. The text needs no build option, except that one that
    /// [orders memory](Self::orders_memory) should get `-cl-std=CL3.0` or `-cl-std=CL2.0` where the device has that version.
    /// `pq_load` and `pq_store` are then atomics of the widest scope that the device offers, and
    /// otherwise volatile accesses with a fence.
    pub fn opencl(&self, dialect: OpenClDialect) -> String {
        self.text(Target::OpenCl(dialect))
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
    /// static `__shared__` ones unless [`Dialect::dynamic_local_memory`] says otherwise.
    /// Work-items beyond `global` return at once. A grid with more groups
    /// than the driver takes is launched in boxes that differ only in `first_group`.
    pub fn gpu_cpp(&self, dialect: Dialect) -> String {
        self.text(Target::Gpu(dialect))
    }

    /// Self-contained C++ for g++ or clang++, to be compiled with [`HOST_FLAGS`].
    ///
    /// Each kernel is a [`HostEntry`] named by [`entry_name`]. Barriers need nothing of the caller.
    pub fn host_cpp(&self) -> String {
        self.text(Target::Host)
    }

    /// For tests: checks the types of the IR after each pass for each target, and describes a fault.
    pub fn verify(&self) -> Result<(), String> {
        limits::with_deep_stack(|| {
            self.program.verify()?;
            for target in Target::ALL {
                let mut program: Program = self.program.clone();
                for (name, pass) in passes::for_target(target) {
                    pass(&mut program, target);
                    (program.verify()).map_err(|fault| format!("{target:?}, {name}: {fault}"))?;
                }
            }
            Ok(())
        })
    }

    fn text(&self, target: Target) -> String {
        let translate = || {
            let mut program: Program = self.program.clone();
            for (_, pass) in passes::for_target(target) {
                pass(&mut program, target);
            }
            match target {
                Target::OpenCl(dialect) => {
                    print::opencl::print(&program, dialect, Some(&self.files))
                }
                Target::Gpu(dialect) => print::cpp::print(&program, Some(dialect)),
                Target::Host => print::cpp::print(&program, None),
            }
        };
        let index = Target::ALL.iter().position(|own| *own == target);
        let text: &OnceLock<String> = &self.texts[index.expect("every target is listed")];
        text.get_or_init(|| limits::with_deep_stack(translate))
            .clone()
    }
}
