//! Source code, before it is built for a device.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use polyqueue_backends::{HostKernel, NativeFormat};

use super::define::replacement;
use super::host::HostBatch;

/// The code of some kernels: portable source, native code for particular backends, or both.
#[derive(Clone)]
#[must_use]
pub struct Program(pub(crate) Arc<Parts>);

#[derive(Clone, Default)]
pub(crate) struct Parts {
    pub source: Option<String>,
    pub defines: Vec<(String, String)>,
    pub includes: Vec<(String, String)>,
    pub include_dirs: Vec<PathBuf>,
    pub fast_math: bool,
    pub native: Vec<(NativeFormat, Vec<u8>)>,
    pub host_kernels: Vec<(String, HostKernel)>,
}

impl Program {
    /// OpenCL C, which every backend runs: version 1.2, and much of what came after. Building it runs
    /// none of its code.
    ///
    /// Signals are declared `global pq_signal32 *s` or `global pq_signal64 *s`, and used through
    /// `pq_load(s + i)` and `pq_store(s + i, value)`.
    pub fn portable(source: &str) -> Program {
        Self(Arc::default()).change(|parts| parts.source = Some(source.to_owned()))
    }

    /// Code for the backends that take `format`. Its kernels have no known signature, so their
    /// arguments are not checked, and each buffer counts as written.
    ///
    /// # Safety
    /// `code` is valid in its format: a driver may load it unchecked.
    pub unsafe fn native(format: NativeFormat, code: impl AsRef<[u8]>) -> Program {
        // SAFETY: the caller's promise is the same.
        unsafe { Self(Arc::default()).with_native(format, code) }
    }

    /// Adds native code, which is built in place of the portable source on a device that takes
    /// `format`. Of several that fit, the first is used.
    ///
    /// # Safety
    /// As for [`native`](Self::native), and its kernels do what the portable ones of the same names
    /// do, with the same parameters.
    pub unsafe fn with_native(self, format: NativeFormat, code: impl AsRef<[u8]>) -> Program {
        self.change(|parts| parts.native.push((format, code.as_ref().to_vec())))
    }

    /// Defines a macro for the portable source, in place of any earlier value.
    ///
    /// An `f32` becomes a `float` and an `f64` a `double` of the same value, infinities and NaN
    /// included. Anything else becomes the text that it displays.
    pub fn define(self, name: &str, value: impl fmt::Display) -> Program {
        self.change(|parts| set(&mut parts.defines, name, replacement(value)))
    }

    /// Gives the text that `#include "name"` finds.
    pub fn include(self, name: &str, text: &str) -> Program {
        self.change(|parts| set(&mut parts.includes, name, text.to_owned()))
    }

    /// Adds a folder in which `#include` looks, after the texts given by name.
    pub fn include_dir(self, path: impl AsRef<Path>) -> Program {
        self.change(|parts| parts.include_dirs.push(path.as_ref().to_owned()))
    }

    /// Lets the compiler reorder and approximate the portable source's arithmetic, and assume that
    /// it meets no NaN or infinity, as `-cl-fast-relaxed-math` does.
    pub fn fast_math(self, on: bool) -> Program {
        self.change(|parts| parts.fast_math = on)
    }

    /// Gives a Rust function that the host backend runs in place of the portable kernel `name`.
    /// A program that has one for each kernel needs no C++ compiler.
    ///
    /// `f` is called on several threads at once, each time for some of the launch's work-groups.
    /// The promise made to [`launch`](crate::Queue::launch) covers it too. If it panics, the device
    /// is lost, as a GPU is after a fault.
    pub fn host_kernel(
        self,
        name: &str,
        f: impl Fn(&HostBatch<'_>) + Send + Sync + 'static,
    ) -> Program {
        let kernel: HostKernel = Arc::new(move |batch| f(&HostBatch::new(batch)));
        self.change(|parts| set(&mut parts.host_kernels, name, kernel))
    }

    fn change(mut self, change: impl FnOnce(&mut Parts)) -> Program {
        change(Arc::make_mut(&mut self.0));
        self
    }
}

fn set<T>(list: &mut Vec<(String, T)>, name: &str, value: T) {
    list.retain(|(known, _)| known != name);
    list.push((name.to_owned(), value));
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let native: Vec<_> = self.0.native.iter().map(|(format, _)| format).collect();
        f.debug_struct("Program")
            .field("portable", &self.0.source.is_some())
            .field("defines", &self.0.defines)
            .field("native", &native)
            .finish_non_exhaustive()
    }
}
