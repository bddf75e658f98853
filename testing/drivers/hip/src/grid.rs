//! Runs a grid on the calling thread, block after block. The types here mirror those of `shim.h`.
//!
//! A fiber runs work-items until one meets a barrier, and a new fiber then takes the next item. So a
//! kernel with no barrier needs one fiber for each block.

use std::ffi::c_void;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use parking_lot::Mutex;
use simulated_engine::Arg;

pub(crate) const MAX_BLOCK: u32 = 1024;
pub(crate) const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub(crate) const SHARED_MEMORY: u32 = 64 << 10;
const STACK: usize = 512 << 10;

static IDLE_STACKS: Mutex<Vec<DefaultStack>> = Mutex::new(Vec::new());

type Fiber = Coroutine<(), (), (), DefaultStack>;

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Param {
    pub size: u32,
    pub align: u32,
    pub is_pointer: bool,
}

/// What a code object exports for each kernel.
#[repr(C)]
pub(crate) struct Entry {
    run_items: unsafe extern "C" fn(*mut Block, &Yielder<(), ()>),
    param_count: usize,
    params: *const Param,
}

// SAFETY: an entry is constant data of a library that is never unloaded.
unsafe impl Sync for Entry {}

#[repr(C)]
struct Block {
    grid: [u32; 3],
    size: [u32; 3],
    index: [u32; 3],
    next_item: u32,
    args: *const *const c_void,
    barrier: extern "C" fn(&Yielder<(), ()>),
}

#[repr(C, align(128))]
#[derive(Clone, Copy)]
struct Aligned([u8; 128]);

extern "C" fn barrier(fiber: &Yielder<(), ()>) {
    fiber.suspend(());
}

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
        let mut stacks = std::mem::take(&mut *IDLE_STACKS.lock());
        for z in 0..grid[2] {
            for y in 0..grid[1] {
                for x in 0..grid[0] {
                    let mut block = Block {
                        grid,
                        size,
                        index: [x, y, z],
                        next_item: 0,
                        args: pointers.as_ptr(),
                        barrier,
                    };
                    // SAFETY: the block is complete, and the rest is the caller's promise.
                    unsafe { self.run_block(&raw mut block, size.iter().product(), &mut stacks) };
                }
            }
        }
        IDLE_STACKS.lock().append(&mut stacks);
    }

    unsafe fn run_block(
        &'static self,
        block: *mut Block,
        items: u32,
        stacks: &mut Vec<DefaultStack>,
    ) {
        let mut at_barrier = Vec::new();
        // SAFETY: no fiber is running while the block is read.
        let started = || unsafe { (*block).next_item };
        while started() < items {
            let stack = stacks
                .pop()
                .unwrap_or_else(|| DefaultStack::new(STACK).expect("a stack"));
            // SAFETY: every fiber ends before this function returns, so the block outlives it.
            let fiber = Fiber::with_stack(stack, move |fiber, ()| unsafe {
                (self.run_items)(block, fiber)
            });
            at_barrier.extend(advance(fiber, stacks));
        }
        while !at_barrier.is_empty() {
            at_barrier = at_barrier
                .into_iter()
                .filter_map(|fiber| advance(fiber, stacks))
                .collect();
        }
    }
}

/// Runs a fiber to its next barrier, or to its end.
fn advance(mut fiber: Fiber, stacks: &mut Vec<DefaultStack>) -> Option<Fiber> {
    if let CoroutineResult::Yield(()) = fiber.resume(()) {
        return Some(fiber);
    }
    stacks.push(fiber.into_stack());
    None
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
