//! Counts what the library allocates. A simulated driver has an allocator of its own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use polyqueue::{Grid, Queue, Result};

use super::rig::{LEN, Rig, build_kernel};
use crate::raw::calls_of;

crate::scenarios![
    launch_without_allocating,
    batch_without_allocating,
    hold_wide_values_without_allocating,
    hop_without_allocating
];

/// Enough for two periodic driver events, and few enough that none is held.
const BATCH: u32 = 125;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// What a batch of launches allocates on this thread. Each is given a digit.
fn allocations(launch: impl Fn(u32) -> Result<()>) -> Result<usize> {
    let before = ALLOCATIONS.get();
    digits(1).try_for_each(launch)?;
    Ok(ALLOCATIONS.get() - before)
}

/// The same while `queue` holds its commands back.
fn allocations_while_held(queue: &Queue, launch: impl Fn(u32) -> Result<()>) -> Result<usize> {
    let signal = queue.device().signal(0u32)?;
    queue.wait_signal(&signal, 1)?;
    let allocations = allocations(launch)?;
    signal.store(1);
    queue.finish().map(|()| allocations)
}

fn digits(batches: usize) -> impl Iterator<Item = u32> {
    (0..batches).flat_map(|_| (0..BATCH).map(|n| n % 3))
}

fn launch_without_allocating() -> Result<()> {
    // SAFETY: no other thread has started. Making a graph allocates, at times that vary.
    unsafe { std::env::set_var("POLYQUEUE_BATCH", "off") };
    let rig = Rig::open()?;
    let step = |digit: u32| rig.step(&rig.queue, &rig.buffer, digit);
    let batch = || -> Result<usize> {
        let allocations = allocations(step)?;
        rig.queue.finish().map(|()| allocations)
    };
    assert_ne!(batch()?, 0, "the queue's lists must grow at first");
    batch()?;
    assert_eq!([batch()?, batch()?], [0, 0]);

    allocations_while_held(&rig.queue, step)?;
    assert_eq!(allocations_while_held(&rig.queue, step)?, 0);
    rig.expect_steps(digits(6))
}

fn batch_without_allocating() -> Result<()> {
    let rig = Rig::open()?;
    let step = |digit: u32| rig.step(&rig.queue, &rig.buffer, digit);
    for batches in 1..2000 {
        let graphs = calls_of("hipGraphLaunch");
        let allocations: usize = allocations(step)?;
        rig.queue.finish()?;
        let is_batched = calls_of("hipGraphLaunch") > graphs;
        if allocations == 0 && is_batched && rig.device.info().launch_times().is_some() {
            return rig.expect_steps(digits(batches));
        }
    }
    panic!("every burst allocates")
}

fn hold_wide_values_without_allocating() -> Result<()> {
    const SOURCE: &str = "kernel void append_sum(global uint *x, uint16 wide, uint8 narrower) {
        x[get_global_id(0)] = x[get_global_id(0)] * 3 + wide.sf - narrower.s7;
    }";
    let rig = Rig::open()?;
    let kernel = build_kernel(&rig.device, SOURCE, "append_sum")?;
    let step = |digit: u32| {
        let args = (&rig.buffer, [3 * digit; 16], [2 * digit; 8]);
        // SAFETY: each work-item touches its own element.
        unsafe { rig.queue.launch(&kernel, Grid::linear(LEN), args) }
    };
    assert_ne!(allocations_while_held(&rig.queue, step)?, 0);
    // The narrower value's memory grows when the wider one gets it.
    allocations_while_held(&rig.queue, step)?;
    assert_eq!(allocations_while_held(&rig.queue, step)?, 0);
    rig.expect_steps(digits(3))
}

fn hop_without_allocating() -> Result<()> {
    let rig = Rig::open()?;
    let queues = [rig.queue.clone(), rig.device.queue()?, rig.device.queue()?];
    let batch = || -> Result<usize> {
        let allocations =
            allocations(|digit| rig.step(&queues[digit as usize], &rig.buffer, digit))?;
        rig.device.finish().map(|()| allocations)
    };
    assert_ne!(batch()?, 0, "the queues' lists must grow at first");
    (0..3).try_for_each(|_| batch().map(drop))?;
    assert_eq!([batch()?, batch()?, batch()?], [0; 3]);
    rig.expect_steps(digits(7))
}
