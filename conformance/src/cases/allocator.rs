//! Memory follows what is alive, and its reuse cannot be seen. Each case opens the device anew, so
//! that its figures are its own.

use std::time::Instant;

use crate::harness::prelude::*;

cases![
    usage_counts_buffers_until_their_last_handle_goes,
    a_loop_of_temporaries_reuses_one,
    a_chain_of_results_reuses_two,
    a_growing_buffer_leaves_little_behind,
    temporaries_behind_host_functions_do_not_pile_up,
    temporaries_behind_a_closed_gate_do_not_block_its_opener,
    small_buffers_share_slabs,
    free_pieces_split_and_merge,
    another_queue_follows_the_earlier_owner_of_its_memory,
    memory_behind_a_gate_is_not_reused,
    staleness_does_not_pass_to_the_next_owner,
    a_graph_keeps_its_buffers_from_reuse,
    trim_waits_for_work_and_keeps_what_is_alive,
];

const MIB: usize = 1 << 20;

/// The elements in so many MiB.
const fn mib(count: usize) -> usize {
    count * MIB / size_of::<u32>()
}

fn alone(cx: &Context) -> Outcome<(Device, Queue, Kernels)> {
    let own = cx.reopen()?;
    Ok((own.device()?, own.queue()?, own.kernels()?))
}

#[track_caller]
fn assert_peak(device: &Device, most_mib: usize) {
    let usage = device.memory_usage();
    assert!(usage.peak_reserved <= (most_mib * MIB) as u64, "{usage:?}");
}

fn usage_counts_buffers_until_their_last_handle_goes(cx: &Context) -> Outcome {
    let (device, queue, _) = alone(cx)?;
    let tail = queue.zeros::<u32>(1000)?.slice(999..)?;
    let usage = device.memory_usage();
    assert!(usage.live == 4000 && usage.reserved >= 4000, "{usage:?}");
    assert!(usage.free.is_none_or(|free| free <= device.info().memory()));
    let _gate = cx.gate(&queue)?;
    queue.fill(&tail, 1)?;
    drop(tail);
    let after = device.memory_usage();
    assert_eq!((after.live, after.reserved), (0, usage.reserved));
    Ok(())
}

fn a_loop_of_temporaries_reuses_one(cx: &Context) -> Outcome {
    let (device, queue, kernels) = alone(cx)?;
    for _ in 0..20 {
        kernels.slow_step(&queue, &queue.alloc(mib(32))?.slice(..LEN)?, 1, 1)?;
    }
    queue.finish()?;
    assert_peak(&device, 32 + 2);
    Ok(())
}

/// It is longer than a driver's queue, so that some of it is held.
fn a_chain_of_results_reuses_two(cx: &Context) -> Outcome {
    let (device, queue, kernels) = alone(cx)?;
    let (one, mut x) = (filled(&queue, 1)?, filled(&queue, 0)?);
    kernels.slow_step(&queue, &x, 1, 0)?;
    for _ in 0..300 {
        let y = queue.alloc(mib(8))?.slice(..LEN)?;
        kernels.sum(&queue, &x, &one, &y)?;
        x = y;
    }
    expect_all(&queue, &x, 300)?;
    assert_peak(&device, 2 * 8 + 2);
    Ok(())
}

fn a_growing_buffer_leaves_little_behind(cx: &Context) -> Outcome {
    let (device, queue, _) = alone(cx)?;
    let mut data = filled(&queue, 7)?;
    for size in 1..=32 {
        let larger = queue.alloc(mib(4 * size))?.slice(..LEN)?;
        queue.copy(&data, &larger)?;
        data = larger;
    }
    expect_all(&queue, &data, 7)?;
    assert_peak(&device, 2 * 128 * 5 / 4 + 128);
    Ok(())
}

fn temporaries_behind_host_functions_do_not_pile_up(cx: &Context) -> Outcome {
    eventually("the machine runs steadily", || {
        let ((device, queue, _), mut stalls) = (alone(cx)?, 0);
        for _ in 0..64 {
            sleep_on(&queue, Duration::from_millis(2))?;
            let start = Instant::now();
            let temporary = queue.alloc(mib(16))?.slice(..LEN)?;
            stalls += u32::from(start.elapsed() >= Duration::from_millis(100));
            queue.fill(&temporary, 1u32)?;
        }
        queue.finish()?;
        // 96 MiB if no allocation waits in vain, and twice as much for each that does.
        let usage = device.memory_usage();
        let is_low = usage.peak_reserved <= 512 * MIB as u64;
        assert!(is_low || stalls > 2, "{usage:?}");
        Ok(is_low)
    })
}

fn temporaries_behind_a_closed_gate_do_not_block_its_opener(cx: &Context) -> Outcome {
    let (_, queue, _) = alone(cx)?;
    let (out, gate) = (filled(&queue, 0)?, cx.gate(&queue)?);
    for step in 0..12 {
        let temporary = queue.alloc(mib(16))?.slice(..LEN)?;
        queue.fill(&temporary, step)?;
        queue.copy(&temporary, &out)?;
    }
    gate.open();
    expect_all(&queue, &out, 11)
}

fn with_slabs(cx: &Context) -> Outcome<(Device, Queue, Kernels)> {
    match cx.device()?.info().backend() {
        Backend::OpenCl => skip("on OpenCL each buffer is a memory object of its own"),
        _ => alone(cx),
    }
}

fn small_buffers_share_slabs(cx: &Context) -> Outcome {
    let (device, queue, _) = with_slabs(cx)?;
    let first = queue.upload(&[1u32; 64])?;
    let slab: u64 = device.memory_usage().reserved;
    let rest = (1..slab / 256).map(|_| queue.alloc::<u32>(64));
    let rest = rest.collect::<Result<Vec<_>, _>>()?;
    assert!(rest.len() > 1000 && device.memory_usage().reserved == slab);
    queue.fill(&rest[0], 2)?;
    expect_all(&queue, &first, 1)
}

fn free_pieces_split_and_merge(cx: &Context) -> Outcome {
    let (device, queue, _) = with_slabs(cx)?;
    for count in [1, 4, 2, 8, 1] {
        let parts = (0..count).map(|_| queue.alloc::<u32>(mib(16 / count)));
        let mut parts = parts.collect::<Result<Vec<_>, _>>()?;
        fastrand::Rng::with_seed(cx.seed()).shuffle(&mut parts);
    }
    assert_peak(&device, 16);
    Ok(())
}

fn another_queue_follows_the_earlier_owner_of_its_memory(cx: &Context) -> Outcome {
    let (device, queue, kernels) = alone(cx)?;
    let (other, earlier) = (device.queue()?, queue.alloc(mib(4))?);
    for _ in 0..3 {
        kernels.slow_step(&queue, &earlier.slice(LEN..2 * LEN)?, 0, 13)?;
    }
    drop(earlier);
    let later = queue.alloc(mib(4))?.slice(LEN..2 * LEN)?;
    other.fill(&later, 5)?;
    queue.finish()?;
    assert_peak(&device, 4 + 2);
    expect_all(&other, &later, 5)
}

/// Its next owner could not be used before the gate opens.
fn memory_behind_a_gate_is_not_reused(cx: &Context) -> Outcome {
    let (device, queue, _) = alone(cx)?;
    let (gated, other) = (device.queue()?, device.queue()?);
    let _gate = cx.gate(&gated)?;
    queue.wait_event(&gated.record()?)?;
    for on in [&gated, &queue] {
        on.fill(&on.alloc(mib(4))?, 1u32)?;
        let later = on.alloc(mib(4))?.slice(..LEN)?;
        other.fill(&later, 2u32)?;
        expect_all(&other, &later, 2)?;
    }
    Ok(())
}

fn staleness_does_not_pass_to_the_next_owner(cx: &Context) -> Outcome {
    let (device, queue, _) = alone(cx)?;
    fail_behind(cx, &queue, || Ok(queue.fill(&queue.alloc(mib(4))?, 1u32)?))?;
    queue.recover()?;
    fetch(&queue, &queue.alloc::<u32>(mib(4))?.slice(..LEN)?)?;
    assert_peak(&device, 4);
    Ok(())
}

fn a_graph_keeps_its_buffers_from_reuse(cx: &Context) -> Outcome {
    let (device, queue, _) = alone(cx)?;
    let (input, out) = (queue.alloc(mib(4))?.slice(..LEN)?, filled(&queue, 0)?);
    queue.fill(&input, 3)?;
    let graph = device.graph(|queue| queue.copy(&input, &out))?;
    drop(input);
    queue.fill(&queue.alloc(mib(4))?, 99u32)?;
    queue.run(&graph)?;
    drop(graph);
    assert_eq!(device.memory_usage().live, 4 * LEN as u64);
    queue.fill(&queue.alloc(mib(4))?, 99u32)?;
    expect_all(&queue, &out, 3)
}

fn trim_waits_for_work_and_keeps_what_is_alive(cx: &Context) -> Outcome {
    cx.require_unchecked("the bytes that are alive")?;
    let (device, queue, kernels) = alone(cx)?;
    let kept = queue.alloc(mib(2))?.slice(..LEN)?;
    queue.fill(&kept, 4u32)?;
    kernels.slow_step(&queue, &queue.alloc(mib(16))?.slice(..LEN)?, 1, 1)?;
    device.trim()?;
    let usage = device.memory_usage();
    assert_eq!([usage.live, usage.reserved], [2 * MIB as u64; 2]);
    assert!(usage.peak_reserved >= 18 * MIB as u64);
    expect_all(&queue, &kept, 4)
}
