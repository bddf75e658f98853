//! Launches in a loop over the same buffers, which share their records, keep every rule.

use crate::harness::prelude::*;

cases![
    another_queue_waits_for_the_last_of_them,
    another_queue_waits_for_two_buffers_that_swap_roles,
    one_that_follows_another_queues_use_waits_for_that,
    they_keep_a_dropped_buffer_after_earlier_work_has_ended,
    they_let_a_dropped_buffer_go_when_they_end,
    they_keep_each_of_many_dropped_buffers,
    a_time_out_gives_the_number_and_kernel_of_each,
    a_time_out_follows_them_from_queue_to_queue,
];

fn another_queue_waits_for_the_last_of_them(cx: &Context) -> Outcome {
    let ([looping, other], kernels) = (cx.queues(["looping", "other"])?, cx.kernels()?);
    let data = filled(&looping, 1)?;
    looping.finish()?;
    (2..5).try_for_each(|digit| kernels.slow_step(&looping, &data, 10, digit))?;
    expect_all(&other, &data, 1234)
}

fn another_queue_waits_for_two_buffers_that_swap_roles(cx: &Context) -> Outcome {
    let ([looping, other], kernels) = (cx.queues(["looping", "other"])?, cx.kernels()?);
    let [x, y, ones, delay] = each_filled(&looping, [1; 4])?;
    for round in 0..4 {
        if round == 3 {
            looping.finish()?;
        }
        kernels.slow_step(&looping, &delay, 1, 0)?;
        kernels.sum(&looping, &x, &ones, &y)?;
        kernels.sum(&looping, &y, &ones, &x)?;
    }
    other.fill(&y, 50)?;
    expect_all(&other, &x, 9)?;
    expect_all(&looping, &y, 50)
}

fn one_that_follows_another_queues_use_waits_for_that(cx: &Context) -> Outcome {
    let ([looping, other], kernels) = (cx.queues(["looping", "other"])?, cx.kernels()?);
    let [own, shared, out] = each_filled(&looping, [1; 3])?;
    (0..3).try_for_each(|_| kernels.sum(&looping, &own, &shared, &out))?;
    looping.finish()?;
    kernels.slow_step(&other, &shared, 10, 2)?;
    kernels.sum(&looping, &own, &shared, &out)?;
    expect_all(&looping, &out, 13)
}

fn they_keep_a_dropped_buffer_after_earlier_work_has_ended(cx: &Context) -> Outcome {
    let ([looping, other], kernels) = (cx.queues(["looping", "other"])?, cx.kernels()?);
    let (kept, dropped) = (filled(&looping, 1)?, filled(&looping, 1)?);
    kernels.slow_step(&looping, &dropped, 10, 2)?;
    looping.finish()?;
    for data in [&kept, &dropped, &dropped] {
        kernels.slow_step(&looping, data, 10, 3)?;
    }
    drop(dropped);
    let successors = each_filled(&other, [99; 8])?;
    looping.finish()?;
    (successors.iter()).try_for_each(|buffer| expect_all(&other, buffer, 99))
}

/// On the host, where a kernel can be made to wait, and with a pool that holds nothing else.
fn they_keep_each_of_many_dropped_buffers(cx: &Context) -> Outcome {
    const MANY: usize = 70;
    cx.require_nonblocking("a launch")?;
    let host = cx.host()?;
    let (wait, release) = kernel_that_waits(&host, "wait", "global uint *data")?;
    let ([looping, other], kernels) = (host.queues(["looping", "other"])?, host.kernels()?);
    let (gate, dropped) = (filled(&looping, 0)?, each_filled(&looping, [1; MANY])?);
    looping.finish()?;
    // SAFETY: the kernel touches no memory.
    unsafe { looping.launch(&wait, Grid::linear(1), (&gate,)) }?;
    (dropped.into_iter()).try_for_each(|data| kernels.step(&looping, &data, 10, 2))?;
    let successors = each_filled(&other, [99; MANY])?;
    other.finish()?;
    release.post(());
    looping.finish()?;
    (successors.iter()).try_for_each(|buffer| expect_all(&other, buffer, 99))
}

/// On a device of its own, which holds nothing else.
fn they_let_a_dropped_buffer_go_when_they_end(cx: &Context) -> Outcome {
    let host = cx.host()?;
    let (queue, kernels) = (host.queue()?, host.kernels()?);
    let data = filled(&queue, 1)?;
    (2..5).try_for_each(|digit| kernels.step(&queue, &data, 10, digit))?;
    drop(data);
    queue.finish()?;
    queue.device().trim()?;
    assert_eq!(queue.device().memory_usage().reserved, 0);
    Ok(())
}

/// On the host, where a kernel can be made to wait.
fn a_time_out_gives_the_number_and_kernel_of_each(cx: &Context) -> Outcome {
    cx.require_nonblocking("a launch")?;
    let host = cx.host()?;
    let ([queue], (released, release)) = (host.queues(["loop"])?, Mailbox::<()>::pair());
    let program = Program::portable("kernel void first() {} kernel void second() {}")
        .host_kernel("first", move |_| drop(released.take()))
        .host_kernel("second", |_| ());
    let module = host.build(&program)?;
    for name in ["first", "first", "second", "second", "second"] {
        // SAFETY: the kernels touch no memory.
        unsafe { queue.launch(&module.kernel(name)?, Grid::linear(1), ()) }?;
    }
    let error = assert_pending(&queue.record()?);
    assert_mentions(
        &error,
        &[
            "#5 (kernel second) is queued behind #1",
            "#1 (kernel first) is on the device",
        ],
    );
    (0..2).for_each(|_| release.post(()));
    Ok(queue.finish()?)
}

fn a_time_out_follows_them_from_queue_to_queue(cx: &Context) -> Outcome {
    cx.require_nonblocking("a launch")?;
    let host = cx.host()?;
    let (wait, release) = kernel_that_waits(&host, "wait", "global uint *data")?;
    let (queues, kernels) = (host.queues(["a", "b", "c"])?, host.kernels()?);
    let data = filled(&queues[0], 1)?;
    queues[0].finish()?;
    // SAFETY: the kernel touches no memory.
    unsafe { queues[0].launch(&wait, Grid::linear(1), (&data,)) }?;
    kernels.step(&queues[1], &data, 10, 2)?;
    kernels.step(&queues[2], &data, 10, 3)?;
    let error = assert_pending(&queues[2].record()?);
    assert_mentions(
        &error,
        &[
            r#""c" #1 (kernel step_all) waits for queue "b" #1, which writes its buffer"#,
            r#""b" #1 (kernel step_all) waits for queue "a" #2, which writes its buffer"#,
            r#""a" #2 (kernel wait) is on the device"#,
        ],
    );
    release.post(());
    expect_all(&queues[2], &data, 123)
}
