//! Running a kernel's work-groups on all cores.

use std::any::Any;
use std::ffi::c_void;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::Arc;

use polyqueue_frontend::HostGeometry;
use smallvec::SmallVec;

use super::context::Context;
use super::memory::Address;
use super::module::{Code, Function};
use crate::stored::{INLINE_ARGS, StoredArg, StoredArgs};
use crate::{Arg, Error, ErrorKind, Geometry, HostArg, HostBatch, Kernel, Result};

/// A kernel with its grid, and copies of its arguments.
pub struct Launch {
    function: Arc<Function>,
    geometry: Geometry,
    groups: usize,
    args: StoredArgs,
}

impl Launch {
    pub fn new(kernel: &Kernel, geometry: &Geometry, args: &[Arg<'_>]) -> Result<Self> {
        let mut axes = geometry.groups().into_iter();
        let groups = axes.try_fold(1, usize::checked_mul).ok_or_else(|| {
            let message = "the grid has more work-groups than the host can count";
            Error::new(ErrorKind::Unsupported, message)
        })?;
        Ok(Self {
            function: kernel.object.get::<Arc<Function>>().clone(),
            geometry: *geometry,
            groups,
            args: StoredArgs::new(args),
        })
    }

    /// # Safety
    /// The arguments match the kernel, and their memory is alive.
    pub unsafe fn run(&self, context: &Context) {
        context.pool.share(self.groups, &|groups| {
            if context.fault.get().is_some() {
                return;
            }
            // SAFETY: the caller's promise is the same.
            if let Err(fault) = unsafe { self.run_groups(groups) } {
                let name = &self.function.name;
                _ = context.fault.set(format!("kernel {name} {fault}"));
            }
        });
    }

    /// # Safety
    /// As for `run`.
    unsafe fn run_groups(&self, groups: Range<usize>) -> Result<(), String> {
        let args = self.args.iter().map(|arg| match arg {
            StoredArg::Value(bytes) => HostArg::Value(bytes),
            StoredArg::Memory { address, len } => HostArg::Memory(Address(address).at(0), len),
            StoredArg::Null => HostArg::Memory(ptr::null_mut(), 0),
            StoredArg::Local(bytes) => HostArg::Local(bytes),
        });
        match &self.function.code {
            Code::Rust(function) => {
                let batch = HostBatch {
                    geometry: &self.geometry,
                    groups,
                    args: &args.collect::<SmallVec<[_; INLINE_ARGS]>>(),
                };
                panic::catch_unwind(AssertUnwindSafe(|| function(&batch)))
                    .map_err(|payload| format!("panicked: {}", panic_message(payload)))
            }
            Code::Compiled { entry, .. } => {
                let geometry = HostGeometry {
                    global: self.geometry.global.map(|n| n as u64),
                    group: self.geometry.group.map(|n| n as u64),
                    dimensions: self.geometry.dimensions.into(),
                };
                let args: SmallVec<[_; INLINE_ARGS]> = args.map(entry_argument).collect();
                let (first, end) = (groups.start as u64, groups.end as u64);
                // SAFETY: the arguments match the kernel and are laid out as `HostEntry` asks, the
                // pool's threads have its stack, and `Code` keeps the library loaded.
                match unsafe { entry(&geometry, args.as_ptr(), first, end) } {
                    0 => Ok(()),
                    _ => Err("found no memory for its work-groups".into()),
                }
            }
        }
    }
}

fn entry_argument(arg: HostArg<'_>) -> *mut c_void {
    match arg {
        HostArg::Value(bytes) => bytes.as_ptr().cast_mut().cast(),
        HostArg::Memory(start, _) => start.cast(),
        HostArg::Local(bytes) => ptr::without_provenance_mut(bytes),
    }
}

fn panic_message(payload: Box<dyn Any + Send>) -> String {
    if let Some(text) = payload.downcast_ref::<&str>() {
        return (*text).into();
    }
    let text = payload.downcast::<String>().map(|text| *text);
    text.unwrap_or_else(|unknown| {
        // Its destructor could panic again, and take the queue's thread with it.
        std::mem::forget(unknown);
        "(no message)".into()
    })
}
