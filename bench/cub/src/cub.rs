//! The functions of `cub.cu`, as commands of a queue.

use std::ffi::{c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use libloading::Library;
use polyqueue::{Buffer, Native, Pod, Queue};

type Pointer = *mut c_void;
type Function =
    unsafe extern "C" fn(Pointer, &mut usize, Pointer, c_int, Pointer, c_int, Pointer) -> c_int;

/// The library that `nvcc` made of `cub.cu`. It is never unloaded.
pub struct Cub(&'static Library);

impl Cub {
    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: loading it only registers its kernels.
        let library = unsafe { Library::new(path) }
            .with_context(|| format!("cannot load {}", path.display()))?;
        Ok(Self(Box::leak(Box::new(library))))
    }

    /// Prepares a call, with its scratch memory, so that no timed run allocates.
    ///
    /// # Safety
    /// The function of this name takes these types, and an output of this length.
    pub unsafe fn prepare<In: Pod, Out: Pod>(
        &self,
        queue: &Queue,
        name: &str,
        x: &Buffer<In>,
        out: &Buffer<Out>,
    ) -> Result<Call> {
        let mut call = Call {
            // SAFETY: every function of `cub.cu` has this signature.
            function: *unsafe { self.0.get::<Function>(name) }?,
            buffers: [queue.alloc(0)?, x.cast()?, out.cast()?],
            lengths: [x.len().try_into()?, out.len().try_into()?],
            scratch_bytes: Arc::default(),
        };
        call.enqueue(queue, 1)?;
        queue.finish()?;
        call.buffers[0] = queue.alloc(call.scratch_bytes.load(Ordering::Relaxed).max(1))?;
        Ok(call)
    }
}

/// A function with its arguments.
#[derive(Clone)]
pub struct Call {
    function: Function,
    /// Scratch memory, the input and the output.
    buffers: [Buffer<u8>; 3],
    lengths: [c_int; 2],
    scratch_bytes: Arc<AtomicUsize>,
}

impl Call {
    /// All are in one command, so that CUB does not pay for the queue's work between commands.
    pub fn enqueue(&self, queue: &Queue, times: u32) -> polyqueue::Result<()> {
        let call = self.clone();
        let calls = move |native: &Native| (0..times).try_for_each(|_| call.make(native));
        // SAFETY: CUB enqueues on the stream that it is given, and touches only these buffers.
        unsafe { queue.native(&[], &self.buffers, calls) }
    }

    fn make(&self, native: &Native) -> Result<(), polyqueue::BoxError> {
        let mut addresses = [null_mut(); 3];
        for (address, buffer) in addresses.iter_mut().zip(&self.buffers) {
            let (base, offset) = native.memory(buffer)?;
            *address = base.wrapping_byte_add(offset);
        }
        let ([scratch, x, out], [len, outs]) = (addresses, self.lengths);
        let mut bytes = self.buffers[0].len();
        // SAFETY: the caller of `prepare` vouches for the types, and the lengths are the buffers'.
        match unsafe { (self.function)(scratch, &mut bytes, x, len, out, outs, native.queue()) } {
            0 => self.scratch_bytes.store(bytes, Ordering::Relaxed),
            status => return Err(format!("CUB gave CUDA error {status}").into()),
        }
        Ok(())
    }
}
