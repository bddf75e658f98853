//! Several queues at once: the pattern that hangs on drivers which submit lazily.

use crate::harness::prelude::*;

cases![
    queues_mix_kernels_read_backs_host_functions_and_profiling,
    a_queue_waits_for_an_event_that_precedes_a_long_host_function,
    upload_compute_and_download_overlap_on_two_reused_buffers,
    a_host_function_decides_what_the_next_kernel_reads,
];

const ROUNDS: u32 = 1000;

/// A round is mostly waiting, so several run side by side, each on queues of its own.
const THREADS: usize = 4;

/// Driver queues are made anew this often, because a first use takes other paths than a later one.
const ROUNDS_PER_SET_OF_QUEUES: u32 = 50;

fn queues_mix_kernels_read_backs_host_functions_and_profiling(cx: &Context) -> Outcome {
    let kernels = cx.kernels()?;
    on_threads(THREADS, |thread| {
        let sets = (0..ROUNDS).step_by(ROUNDS_PER_SET_OF_QUEUES as usize);
        for first in sets.skip(thread).step_by(THREADS) {
            let queues = cx.queues(["a", "b", "c"])?;
            for round in first..first + ROUNDS_PER_SET_OF_QUEUES {
                let rotated = [0, 1, 2].map(|i| &queues[(i + round as usize) % 3]);
                mixed_round(&kernels, rotated, round)?;
            }
        }
        Ok(())
    })
}

fn mixed_round(kernels: &Kernels, [a, b, c]: [&Queue; 3], round: u32) -> Outcome {
    let profile = |queue: &Queue, on| match queue.device().info().profiling() {
        true => queue.set_profiling(on),
        false => Ok(()),
    };
    let (seen, sender) = Mailbox::pair();
    let read_back = |queue: &Queue, buffer: &Buffer<u32>| {
        let (mut values, sender) = (queue.download(buffer)?, sender.clone());
        queue.host_fn(move || {
            sender.post(values.wait()?);
            Ok(())
        })
    };
    let (x, y) = (filled(a, round)?, filled(b, 7)?);
    kernels.step(a, &x, 10, 1)?;
    profile(a, true)?;
    b.wait_event(&a.record()?)?;
    kernels.sum(b, &x, &y, &y)?;
    profile(b, true)?;
    kernels.step(b, &y, 10, 2)?;
    // No host function has run yet, so only the driver's own events lead here.
    c.wait_event(&b.record()?)?;
    let second = (round * 10 + 8) * 10 + 2;
    expect_all(c, &y, second)?;

    read_back(a, &x)?;
    a.fill(&x, round * 100 + 13)?;
    b.wait_event(&a.record()?)?;
    read_back(b, &y)?;
    kernels.sum(b, &x, &y, &y)?;
    profile(b, false)?;
    a.wait_event(&b.record()?)?;
    profile(a, false)?;
    read_back(a, &y)?;
    c.wait_event(&a.record()?)?;
    c.finish()?;
    let expected = [round * 10 + 1, second, round * 100 + 13 + second];
    assert!(
        seen.drain() == expected.map(|v| vec![v; LEN]),
        "round {round}"
    );
    Ok(())
}

fn a_queue_waits_for_an_event_that_precedes_a_long_host_function(cx: &Context) -> Outcome {
    let ([a, b], kernels) = (cx.queues(["a", "b"])?, cx.kernels()?);
    let (x, y) = (filled(&a, 1)?, filled(&b, 5)?);
    kernels.step(&a, &x, 10, 2)?;
    let mut first = a.download(&x)?;
    let event = a.record()?;
    let gate = cx.gate(&a)?;
    b.wait_event(&event)?;
    kernels.step(&a, &x, 10, 3)?;
    let mut second = a.download(&x)?;
    kernels.step(&b, &y, 10, 6)?;
    expect_all(&b, &y, 56)?;
    assert_same(&first.wait()?, &[12; LEN]);
    gate.open();
    assert_same(&second.wait()?, &[123; LEN]);
    Ok(())
}

fn upload_compute_and_download_overlap_on_two_reused_buffers(cx: &Context) -> Outcome {
    let [upload, compute, download] = cx.queues(["upload", "compute", "download"])?;
    let kernels = cx.kernels()?;
    let slots = [upload.alloc(LEN)?, upload.alloc(LEN)?];
    let mut results = Vec::new();
    for batch in 0..24 {
        let slot = &slots[batch as usize % 2];
        upload.write(slot, &pattern(LEN, batch))?;
        kernels.step(&compute, slot, 1, batch)?;
        results.push(download.download(slot)?);
    }
    for (batch, mut result) in (0..).zip(results) {
        assert_same(&result.wait()?, &stepped(&pattern(LEN, batch), 1, batch));
    }
    Ok(())
}

fn a_host_function_decides_what_the_next_kernel_reads(cx: &Context) -> Outcome {
    let ([main, side], kernels) = (cx.queues(["main", "side"])?, cx.kernels()?);
    let (data, offset) = (filled(&main, 4)?, filled(&main, 0)?);
    kernels.slow_step(&main, &data, 10, 2)?;
    let (mut values, target) = (main.download(&data)?, offset.clone());
    let (next, kernels) = (main.clone(), kernels.clone());
    let (out, sender) = Mailbox::pair();
    main.host_fn(move || {
        side.fill(&target, values.wait()?[LEN - 1] * 100)?;
        kernels.sum(&next, &data, &target, &data)?;
        sender.post(next.download(&data)?);
        Ok(())
    })?;
    assert_same(&out.take()?.wait()?, &[4242; LEN]);
    Ok(())
}
