//! Counts what the library allocates. A simulated driver has an allocator of its own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use polyqueue::Result;

use super::rig::Rig;

crate::scenarios![launch_without_allocating];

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

fn launch_without_allocating() -> Result<()> {
    // Enough for two periodic driver events, and few enough that none is held.
    const BATCH: u32 = 125;
    let rig = Rig::open()?;
    let batch = || -> Result<usize> {
        let before = ALLOCATIONS.get();
        (0..BATCH).try_for_each(|n| rig.step(&rig.queue, &rig.buffer, n % 3))?;
        let allocations = ALLOCATIONS.get() - before;
        rig.queue.finish().map(|()| allocations)
    };
    assert_ne!(batch()?, 0, "the queue's lists must grow at first");
    batch()?;
    assert_eq!([batch()?, batch()?], [0, 0]);

    let held_batch = || -> Result<usize> {
        let signal = rig.device.signal(0u32)?;
        rig.queue.wait_signal(&signal, 1)?;
        let before = ALLOCATIONS.get();
        (0..BATCH).try_for_each(|n| rig.step(&rig.queue, &rig.buffer, n % 3))?;
        let allocations = ALLOCATIONS.get() - before;
        signal.store(1);
        rig.queue.finish().map(|()| allocations)
    };
    held_batch()?;
    assert_eq!(held_batch()?, 0);
    rig.expect_steps((0..6).flat_map(|_| (0..BATCH).map(|n| n % 3)))
}
