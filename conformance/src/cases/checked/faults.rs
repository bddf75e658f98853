//! A kernel's fault travels as any failure does, so nothing that follows from it passes for a result.

use super::{assert_ends_in, kernel_of};
use crate::harness::prelude::*;

cases![
    its_outputs_and_those_of_later_commands_are_stale,
    what_came_before_it_holds,
    another_queue_that_reads_its_output_fails_too,
    a_host_function_and_a_signal_write_behind_it_never_happen,
    it_comes_before_a_later_command_that_was_skipped_first,
    the_first_of_many_launches_in_flight_is_named,
    it_stops_the_other_work_items,
    one_graph_faults_on_one_queue_and_runs_on_another,
    a_long_graph_whose_first_launch_faults_is_stale,
    a_range_replays_a_checked_launch,
];

fn put(cx: &Context) -> Outcome<Kernel> {
    kernel_of(cx, include_str!("queues.cl"), "put")
}

/// Enqueues a launch that overruns `data`, and then `more`, all before the driver gets any of it.
fn fault_before(
    cx: &Context,
    queue: &Queue,
    data: &Buffer<u32>,
    more: impl FnOnce() -> Outcome,
) -> Outcome {
    let (put, gate) = (put(cx)?, cx.gate(queue)?);
    queue.launch_checked(&put, Grid::linear(LEN), (data, 1u32))?;
    more()?;
    gate.open();
    assert_ends_in(queue, Ok(()), ErrorKind::KernelFault).map(drop)
}

fn its_outputs_and_those_of_later_commands_are_stale(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let [data, copy, other] = each_filled(&queue, [1; 3])?;
    let mut download = None;
    fault_before(cx, &queue, &data, || {
        queue.copy(&data, &copy)?;
        kernels.step(&queue, &other, 10, 2)?;
        download = Some(queue.download(&data)?);
        Ok(())
    })?;
    assert_fails(
        download.expect("it was enqueued").wait(),
        ErrorKind::KernelFault,
    );
    for buffer in [&data, &copy, &other] {
        assert_fails(fetch(&cx.queue()?, buffer), ErrorKind::KernelFault);
    }
    queue.fill(&data, 0)?;
    queue.launch_checked(&put(cx)?, Grid::linear(LEN), (&data, 0u32))?;
    expect_all(&queue, &data, 7)
}

fn what_came_before_it_holds(cx: &Context) -> Outcome {
    let (queue, put) = (cx.queue()?, put(cx)?);
    let (good, bad, gate) = (filled(&queue, 1)?, filled(&queue, 1)?, cx.gate(&queue)?);
    queue.launch_checked(&put, Grid::linear(LEN), (&good, 0u32))?;
    let before: Event = queue.record()?;
    queue.launch_checked(&put, Grid::linear(LEN), (&bad, 1u32))?;
    gate.open();
    assert_ends_in(&queue, Ok(()), ErrorKind::KernelFault)?;
    before.wait()?;
    expect_all(&queue, &good, 7)
}

fn another_queue_that_reads_its_output_fails_too(cx: &Context) -> Outcome {
    let [first, second, apart] = cx.queues(["first", "second", "apart"])?;
    let (data, copy, own) = (filled(&first, 1)?, filled(&second, 2)?, filled(&apart, 3)?);
    fault_before(cx, &first, &data, || {
        second.copy(&data, &copy)?;
        Ok(apart.launch_checked(&put(cx)?, Grid::linear(LEN), (&own, 0u32))?)
    })?;
    let error = assert_ends_in(&second, Ok(()), ErrorKind::KernelFault)?;
    assert_mentions(&error, &["queue \"first\""]);
    assert_fails(fetch(&second, &copy), ErrorKind::KernelFault);
    expect_all(&apart, &own, 7)
}

fn a_host_function_and_a_signal_write_behind_it_never_happen(cx: &Context) -> Outcome {
    let (queue, (ran, sender)) = (cx.queue()?, Mailbox::pair());
    let signal = cx.device()?.signal(0u32)?;
    fault_before(cx, &queue, &filled(&queue, 1)?, || {
        Ok(queue.write_signal(&signal, 1)?)
    })?;
    fault_before(cx, &queue, &filled(&queue, 1)?, || {
        Ok(sender.post_from(&queue, ())?)
    })?;
    assert_eq!((signal.load(), ran.drain().len()), (0, 0));
    Ok(())
}

fn it_comes_before_a_later_command_that_was_skipped_first(cx: &Context) -> Outcome {
    let (queue, put) = (cx.queue()?, put(cx)?);
    let (stale, data) = (filled(&queue, 1)?, filled(&queue, 1)?);
    fail_behind(cx, &queue, || Ok(queue.fill(&stale, 2)?))?;
    queue.recover()?;
    let gate = cx.gate(&queue)?;
    queue.launch_checked(&put, Grid::linear(LEN), (&data, 1u32))?;
    let launched: Event = queue.record()?;
    cx.kernels()?.step(&queue, &stale, 10, 2)?;
    gate.open();
    assert_fails(launched.wait(), ErrorKind::KernelFault);
    queue.recover()?;
    assert_fails(fetch(&queue, &data), ErrorKind::KernelFault);
    Ok(())
}

fn the_first_of_many_launches_in_flight_is_named(cx: &Context) -> Outcome {
    let (queue, put) = (cx.queue()?, put(cx)?);
    let (data, gate) = (filled(&queue, 1)?, cx.gate(&queue)?);
    for launch in 0..700u32 {
        let beyond: u32 = launch.saturating_sub(600);
        queue.launch_checked(&put, Grid::linear(1), (&data, LEN as u32 - 1 + beyond))?;
    }
    gate.open();
    let error = assert_ends_in(&queue, Ok(()), ErrorKind::KernelFault)?;
    assert_mentions(&error, &["element 1024 of 1024"]);
    Ok(())
}

fn it_stops_the_other_work_items(cx: &Context) -> Outcome {
    let kernel: Kernel = kernel_of(cx, include_str!("queues.cl"), "fault_beside_a_loop")?;
    let queue = cx.queue()?;
    let launched = queue.launch_checked(&kernel, Grid::linear(256), (&filled(&queue, 0)?, 5000u32));
    assert_ends_in(&queue, launched, ErrorKind::KernelFault).map(drop)
}

fn one_graph_faults_on_one_queue_and_runs_on_another(cx: &Context) -> Outcome {
    const SOURCE: &str =
        "kernel void mark(global const uint *at, global uint *out) { out[*at] = 7; }";
    let ([first, second], mark) = (
        cx.queues(["first", "second"])?,
        kernel_of(cx, SOURCE, "mark")?,
    );
    let (at, out) = (first.upload(&[2u32])?, first.zeros::<u32>(2)?);
    let graph =
        (cx.device()?).graph(|queue| queue.launch_checked(&mark, Grid::linear(1), (&at, &out)))?;
    let error = assert_fails(
        first.run(&graph).and_then(|()| first.finish()),
        ErrorKind::KernelFault,
    );
    assert_mentions(
        &error,
        &["kernel \"mark\" (queue \"first\"", "element 2 of 2"],
    );
    // The first queue is still failed, and its record still says so.
    second.fill(&at, 1)?;
    second.fill(&out, 0)?;
    second.run(&graph)?;
    expect(&second, &out, &[0, 7])
}

fn a_range_replays_a_checked_launch(cx: &Context) -> Outcome {
    cx.require_profiling()?;
    let (queue, put) = (cx.queue()?, put(cx)?);
    let data = filled(&queue, 1)?;
    let range = queue.begin_range()?;
    queue.launch_checked(&put, Grid::linear(LEN), (&data, 0u32))?;
    let report = range.end(3, |_| Ok(()))?;
    assert_eq!(report.passes.len(), 3);
    expect_all(&queue, &data, 7)
}

/// The fault can then be seen while the rest is still being handed to the driver.
fn a_long_graph_whose_first_launch_faults_is_stale(cx: &Context) -> Outcome {
    let (queue, put) = (cx.queue()?, put(cx)?);
    let data = filled(&queue, 1)?;
    for launches in [180, 200, 240, 400].repeat(3) {
        let graph = cx.device()?.graph(|queue| {
            let launch = |at: u32| queue.launch_checked(&put, Grid::linear(1), (&data, at));
            launch(LEN as u32).and_then(|()| (1..launches).try_for_each(launch))
        })?;
        queue.fill(&data, 1)?;
        assert_ends_in(&queue, queue.run(&graph), ErrorKind::KernelFault)?;
        assert_fails(fetch(&cx.queue()?, &data), ErrorKind::KernelFault);
    }
    Ok(())
}
