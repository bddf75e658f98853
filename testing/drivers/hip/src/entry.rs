//! A compiled kernel. The types here mirror those of `shim.h`.

use std::ffi::c_void;

use simulated_engine::Arg;

pub(crate) const MAX_BLOCK: u32 = 1024;
pub(crate) const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub(crate) const SHARED_MEMORY: u32 = 64 << 10;

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Param {
    pub size: u32,
    pub is_pointer: bool,
}

/// What a code object exports for each kernel.
#[repr(C)]
pub(crate) struct Entry {
    run: unsafe extern "C" fn(grid: &[u32; 3], size: &[u32; 3], args: *const *const c_void),
    param_count: usize,
    params: *const Param,
}

// SAFETY: an entry is constant data of a library that is never unloaded.
unsafe impl Sync for Entry {}

#[repr(C, align(128))]
#[derive(Clone, Copy)]
struct Aligned([u8; 128]);

impl Entry {
    pub(crate) fn params(&self) -> &[Param] {
        // SAFETY: the shim gives the length of its own array.
        unsafe { std::slice::from_raw_parts(self.params, self.param_count) }
    }

    /// # Safety
    /// `args` match the parameters, and the kernel is sound with them.
    pub(crate) unsafe fn run(&'static self, grid: [u32; 3], size: [u32; 3], args: &[Arg]) {
        let values: Vec<_> = args.iter().map(aligned).collect();
        let pointers: Vec<*const c_void> =
            values.iter().map(|value| value.as_ptr().cast()).collect();
        // SAFETY: the caller's promise.
        unsafe { (self.run)(&grid, &size, pointers.as_ptr()) }
    }
}

fn aligned(arg: &Arg) -> Vec<Aligned> {
    let bytes = match arg {
        Arg::Bytes(bytes) => bytes.clone(),
        Arg::Pointer(word) | Arg::Local(word) => word.to_ne_bytes().into(),
    };
    let padded = |chunk: &[u8]| {
        let mut piece = Aligned([0; 128]);
        piece.0[..chunk.len()].copy_from_slice(chunk);
        piece
    };
    bytes.chunks(size_of::<Aligned>()).map(padded).collect()
}
