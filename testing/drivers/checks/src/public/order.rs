//! Work that must start, and run in order, on a driver that is lazy or that blocks.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use polyqueue::{Device, ErrorKind, Grid, Local, Program, Result};

use super::rig::{LONG, Rig, expect_error, must_return};

crate::scenarios![
    wait_on_a_fresh_queue,
    poll_a_fresh_queue,
    hop_between_queues,
    switch_profiling,
    launch_behind_a_gate,
    wait_twice_in_a_loop,
    alternate_kernels_and_host_functions,
    launch_many_times,
    fill_many_times,
    enqueue_far_ahead,
    time_a_kernel,
    time_with_a_broken_clock,
    share_through_local_memory,
    pass_a_padded_struct,
    use_most_local_memory,
    copy_the_last_column,
];

fn wait_on_a_fresh_queue() -> Result<()> {
    let queue = Device::open_default()?.queue()?;
    queue.record()?.wait()?;
    assert_eq!(queue.download(&queue.upload(&[7_u32])?)?.wait()?, [7]);
    Ok(())
}

fn poll_a_fresh_queue() -> Result<()> {
    let queue = Device::open_default()?.queue()?;
    let _buffer = queue.zeros::<u32>(1)?;
    let (event, start) = (queue.record()?, Instant::now());
    while !event.is_complete()? {
        assert!(start.elapsed() < LONG, "polling never sees completion");
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

/// The fills are large, so that the producer is still at work when the consumer is told to wait.
fn hop_between_queues() -> Result<()> {
    const LEN: usize = 4 << 20;
    let device = Device::open_default()?;
    let (producer, consumer) = (device.queue()?, device.queue()?);
    let (large, last) = (producer.alloc::<u32>(LEN)?, consumer.alloc::<u32>(1)?);
    for round in 0..30 {
        producer.fill(&large, round)?;
        consumer.wait_event(&producer.record()?)?;
        consumer.copy(&large.slice(LEN - 1..)?, &last)?;
        assert_eq!(consumer.download(&last)?.wait()?, [round]);
    }
    Ok(())
}

fn switch_profiling() -> Result<()> {
    let queue = Device::open_default()?.queue()?;
    let buffer = queue.alloc::<u32>(1)?;
    for round in 0..4 {
        queue.fill(&buffer, round)?;
        queue.set_profiling(round % 2 == 0)?;
        assert_eq!(queue.download(&buffer)?.wait()?, [round]);
    }
    Ok(())
}

/// One thread closes a gate, enqueues behind it on two queues, and opens it.
fn launch_behind_a_gate() -> Result<()> {
    must_return(|| {
        let rig = Rig::open()?;
        let (gate, other) = (rig.device.signal(0_u32)?, rig.device.queue()?);
        rig.queue.wait_signal(&gate, 1)?;
        rig.step(&rig.queue, &rig.buffer, 1)?;
        other.wait_event(&rig.queue.record()?)?;
        rig.step(&other, &rig.buffer, 2)?;
        assert!(!other.record()?.is_complete()?);
        gate.store(1);
        rig.expect_steps([1, 2])
    })
}

fn wait_twice_in_a_loop() -> Result<()> {
    const ROUNDS: u32 = 300;
    let rig = Rig::open()?;
    let queues = [rig.queue.clone(), rig.device.queue()?];
    let first = rig.queue.record()?;
    for round in 0..ROUNDS {
        let queue = &queues[round as usize % 2];
        rig.step(queue, &rig.buffer, round)?;
        queue.finish()?;
        queue.finish()?;
        assert!(first.is_complete()?);
    }
    rig.expect_steps(0..ROUNDS)
}

/// Each host function reads what the kernel before it wrote, and holds back the one after it.
fn alternate_kernels_and_host_functions() -> Result<()> {
    let rig = Rig::open()?;
    let (sender, seen) = mpsc::channel();
    for _ in 0..4 {
        rig.step(&rig.queue, &rig.buffer, 1)?;
        let (mut value, sender) = (rig.queue.download(&rig.buffer.slice(..1)?)?, sender.clone());
        rig.queue.host_fn(move || {
            assert!(value.event().is_complete()?);
            Ok(sender.send(value.wait()?[0])?)
        })?;
    }
    rig.queue
        .record()?
        .on_complete(move |ended| sender.send(ended.map_or(0, |()| 99)).unwrap());
    rig.expect_steps([1; 4])?;
    assert_eq!(Vec::from_iter(seen), [1, 4, 13, 40, 99]);
    Ok(())
}

fn launch_many_times() -> Result<()> {
    let rig = Rig::open()?;
    // Until a kernel has been seen to be short, each launch gets a fence.
    for digit in 0..1000 {
        rig.step(&rig.queue, &rig.buffer, digit)?;
        if digit < 5 {
            rig.queue.finish()?;
        }
    }
    rig.expect_steps(0..1000)
}

fn fill_many_times() -> Result<()> {
    let rig = Rig::open()?;
    for _ in 0..200 {
        rig.queue.fill(&rig.buffer, 1)?;
        rig.step(&rig.queue, &rig.buffer, 2)?;
        rig.queue.finish()?;
    }
    rig.expect_steps([1, 2])
}

/// A hundred times what the tests let a driver hold. Each copy moves a word one place on.
fn enqueue_far_ahead() -> Result<()> {
    const COMMANDS: usize = 100 * 600;
    let queue = Device::open_default()?.queue()?;
    let words = queue.zeros::<u32>(COMMANDS + 1)?;
    queue.write(&words.slice(..1)?, &[7])?;
    for at in 0..COMMANDS {
        queue.copy(&words.slice(at..=at)?, &words.slice(at + 1..=at + 1)?)?;
    }
    assert_eq!(queue.download(&words.slice(COMMANDS..)?)?.wait()?, [7]);
    Ok(())
}

/// The device's time around a kernel and a pause, and the host's time around that.
fn time_a_pause(pause: Duration) -> Result<(Result<Duration>, Duration)> {
    let (rig, start) = (Rig::open()?, Instant::now());
    let before = rig.queue.timestamp()?;
    rig.step(&rig.queue, &rig.buffer, 1)?;
    rig.queue.finish()?;
    std::thread::sleep(pause);
    let measured = rig.queue.timestamp()?.since(&before);
    rig.expect_steps([1])?;
    Ok((measured, start.elapsed()))
}

fn time_a_kernel() -> Result<()> {
    let pause = Duration::from_millis(20);
    let (measured, around) = time_a_pause(pause)?;
    let measured = measured?;
    assert!(
        (pause..=around).contains(&measured),
        "{measured:?} within {around:?}"
    );
    Ok(())
}

fn time_with_a_broken_clock() -> Result<()> {
    expect_error(
        ErrorKind::Unsupported,
        time_a_pause(Duration::from_millis(20))?.0,
    );
    Ok(())
}

fn share_through_local_memory() -> Result<()> {
    const SOURCE: &str = "kernel void reverse_twice(global uint *x, local uint *lent) {
        local uint own[32];
        size_t i = get_local_id(0);
        lent[i] = x[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        own[i] = lent[31 - i] + i;
        barrier(CLK_LOCAL_MEM_FENCE);
        x[get_global_id(0)] = own[31 - i];
    }";
    let device = Device::open_default()?;
    let (queue, module) = (device.queue()?, device.build(&Program::portable(SOURCE))?);
    let buffer = queue.upload(&Vec::from_iter(0..96_u32))?;
    let kernel = module.kernel("reverse_twice")?;
    let grid = Grid::linear(96).group([32]);
    // SAFETY: barriers part the writes from the reads, and each work-item has its own element.
    unsafe { queue.launch(&kernel, grid, (&buffer, Local::<u32>::new(32)))? };
    assert_eq!(
        queue.download(&buffer)?.wait()?,
        Vec::from_iter((0..96).map(|i| i + 31 - i % 32))
    );
    Ok(())
}

fn use_most_local_memory() -> Result<()> {
    const SOURCE: &str = "kernel void mirror(global uint *x) {
        local uint tile[LEN];
        for (uint i = 0; i < LEN; i++) tile[i] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        *x = tile[LEN - 1 - *x];
    }";
    let device = Device::open_default()?;
    let len = device.info().local_memory() / size_of::<u32>() * 3 / 4;
    let module = device.build(&Program::portable(SOURCE).define("LEN", len))?;
    let queue = device.queue()?;
    let x = queue.upload(&[5u32])?;
    // SAFETY: one work-item touches one element, and the tile is longer than 5.
    unsafe { queue.launch(&module.kernel("mirror")?, Grid::linear(1), (&x,)) }?;
    assert_eq!(queue.download(&x)?.wait()?, [len as u32 - 6]);
    Ok(())
}

fn pass_a_padded_struct() -> Result<()> {
    const SOURCE: &str = "struct pair { ulong wide; uint narrow; };
        kernel void add(struct pair p, global ulong *sum) { *sum = p.wide + p.narrow; }";
    #[repr(C)]
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    struct Pair {
        wide: u64,
        narrow: u32,
        padding: u32,
    }
    let device = Device::open_default()?;
    let (queue, module) = (device.queue()?, device.build(&Program::portable(SOURCE))?);
    let pair = Pair {
        wide: 1 << 40,
        narrow: 2,
        padding: 0,
    };
    let sum = queue.zeros::<u64>(1)?;
    // SAFETY: one work-item writes the one element.
    unsafe { queue.launch(&module.kernel("add")?, Grid::linear(1), (pair, &sum))? };
    assert_eq!(queue.download(&sum)?.wait()?, [(1 << 40) + 2]);
    Ok(())
}

/// The matrix is large, so that no allocation is rounded up beyond its last element.
fn copy_the_last_column() -> Result<()> {
    const SIDE: usize = 1024;
    let queue = Device::open_default()?.queue()?;
    let matrix = queue.upload(&Vec::from_iter(0..(SIDE * SIDE) as u32))?;
    let column = queue.zeros::<u32>(SIDE)?;
    queue.copy_2d(&matrix.slice(SIDE - 1..)?, SIDE, &column, 1, 1, SIDE)?;
    let expected = (1..=SIDE).map(|row| (row * SIDE - 1) as u32);
    assert!(queue.download(&column)?.wait()?.into_iter().eq(expected));
    Ok(())
}
