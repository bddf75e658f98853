//! Sizes that a driver misreports, or takes and then gets wrong.

use polyqueue::{Device, ErrorKind, Grid, Local, Program, Result};

use super::Unreleased;
use super::rig::{Rig, expect_error, process_sizes};
use crate::raw::Cl;

crate::scenarios![
    require_a_large_group,
    require_too_large_a_group,
    use_all_local_memory,
    fill_17_gib,
    launch_beyond_32_bits,
    allocate_beyond_32_bits,
    allocate_what_another_context_holds,
    allocate_beyond_the_address_space,
];

const GIB: usize = 1 << 30;

/// The number of work-items that ran in a group of 512, which the kernel requires.
fn count_a_required_group() -> Result<Vec<u32>> {
    const SOURCE: &str = "__attribute__((reqd_work_group_size(512, 1, 1)))
        kernel void count(global uint *items) { atomic_inc(items); }";
    let device = Device::open_default()?;
    let (queue, module) = (device.queue()?, device.build(&Program::portable(SOURCE))?);
    let items = queue.zeros::<u32>(1)?;
    // SAFETY: the one element is counted atomically.
    unsafe { queue.launch(&module.kernel("count")?, Grid::linear(512), (&items,))? };
    queue.download(&items)?.wait()
}

fn require_a_large_group() -> Result<()> {
    assert_eq!(count_a_required_group()?, [512]);
    Ok(())
}

fn require_too_large_a_group() {
    let error = expect_error(ErrorKind::InvalidArgument, count_a_required_group());
    assert!(error.to_string().contains("limit of 256"), "{error}");
}

fn use_all_local_memory() -> Result<()> {
    const SOURCE: &str = "kernel void ends(global uchar *x, local uchar *lent, uint len) {
        local uchar own[1024];
        own[*x] = 3, lent[len - *x] = 4;
        barrier(CLK_LOCAL_MEM_FENCE);
        *x = own[1] + lent[len - 1];
    }";
    let device = Device::open_default()?;
    let (queue, module) = (device.queue()?, device.build(&Program::portable(SOURCE))?);
    let (x, len) = (queue.upload(&[1_u8])?, device.info().local_memory() - 1024);
    let args = (&x, Local::<u8>::new(len), len as u32);
    // SAFETY: one work-item touches one element of each array.
    unsafe { queue.launch(&module.kernel("ends")?, Grid::linear(1), args)? };
    assert_eq!(queue.download(&x)?.wait()?, [7]);
    Ok(())
}

/// With zeros, which the simulation writes without touching the pages.
fn fill_17_gib() -> Result<()> {
    let device = Device::open_default()?;
    let queue = device.queue()?;
    let whole = queue.alloc::<f64>(17 * GIB / 8 + 1)?;
    let (numbers, guard) = (whole.slice(..17 * GIB / 8)?, whole.slice(17 * GIB / 8..)?);
    let last_of = |gib: usize| numbers.slice(gib * GIB / 8 - 1..gib * GIB / 8);
    let graph = device.graph(|queue| queue.fill(&numbers, 0.0))?;
    queue.write(&guard, &[1.0])?;
    for is_recorded in [false, true] {
        (1..=17).try_for_each(|gib| queue.write(&last_of(gib)?, &[1.0]))?;
        match is_recorded {
            false => queue.fill(&numbers, 0.0)?,
            true => queue.run(&graph)?,
        }
        for gib in 1..=17 {
            let found = queue.download(&last_of(gib)?)?.wait()?;
            assert_eq!(found, [0.0], "GiB {gib} is not filled");
        }
    }
    assert_eq!(queue.download(&guard)?.wait()?, [1.0]);
    Ok(())
}

/// The second grid is too long only once it is padded to whole groups.
fn launch_beyond_32_bits() -> Result<()> {
    let device = Device::open_default()?;
    let module = device.build(&Program::portable("kernel void idle() {}"))?;
    for grid in [Grid::plane(1, 1 << 32), Grid::linear((1 << 32) - 1)] {
        // SAFETY: the kernel touches no memory.
        let launched = unsafe { device.queue()?.launch(&module.kernel("idle")?, grid, ()) };
        let error = expect_error(ErrorKind::Unsupported, launched);
        assert!(error.to_string().contains("at most 4294967040"), "{error}");
    }
    Ok(())
}

fn allocate_beyond_32_bits() -> Result<()> {
    let queue = Device::open_default()?.queue()?;
    expect_error(ErrorKind::OutOfMemory, queue.alloc::<u8>(4 * GIB + 1));
    Ok(())
}

fn expect_a_refusal_and_no_harm(rig: &Rig) -> Result<Unreleased> {
    let allocated = rig.queue.alloc::<u8>(GIB);
    assert!(allocated.is_err(), "it got a buffer with no memory");
    expect_error(ErrorKind::OutOfMemory, allocated);
    rig.step(&rig.queue, &rig.buffer, 1)?;
    rig.expect_steps([1]).map(|()| Unreleased)
}

fn allocate_what_another_context_holds() -> Result<Unreleased> {
    let rig = Rig::open()?;
    assert_ne!(Cl::open().buffer(0, GIB), 0);
    expect_a_refusal_and_no_harm(&rig)
}

fn allocate_beyond_the_address_space() -> Result<Unreleased> {
    let rig = Rig::open()?;
    let [address_space, _] = process_sizes();
    let bytes = (address_space + GIB * 3 / 4) as u64;
    let limit = libc::rlimit {
        rlim_cur: bytes,
        rlim_max: bytes,
    };
    // SAFETY: the call only reads its arguments.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
    expect_a_refusal_and_no_harm(&rig)
}
