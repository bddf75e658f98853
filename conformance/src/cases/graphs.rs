//! Recording work once and running it many times.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use polyqueue::Graph;

use crate::harness::prelude::*;

cases![
    recording_runs_nothing_and_each_run_counts,
    launches_copies_and_fills_keep_their_order,
    a_graph_keeps_the_values_that_it_was_recorded_with,
    a_graph_sees_what_its_buffers_hold_when_it_runs,
    one_function_is_recorded_for_each_output,
    a_graph_takes_slices_strides_and_wide_patterns,
    an_empty_graph_does_nothing,
    a_graph_may_be_longer_than_a_driver_queue,
    a_graph_runs_inside_another,
    a_graph_is_ordered_by_events,
    a_graph_is_ordered_by_what_it_reads_and_writes,
    runs_on_many_threads_and_queues_take_turns,
    a_graph_waits_behind_a_host_function,
    a_graph_runs_across_a_profiling_switch,
    a_graph_may_be_dropped_while_it_runs,
    a_graph_keeps_its_buffers_and_kernels_alive,
    memory_allocated_while_recording_is_zeroed_by_each_run,
    what_cannot_be_recorded_is_unsupported_and_spoils_nothing,
    a_bad_argument_is_refused_while_recording,
    an_error_or_panic_while_recording_leaves_the_device_usable,
    a_recording_queue_takes_nothing_afterwards,
    a_graph_runs_only_on_its_own_device,
    recording_does_not_disturb_other_work,
    a_skipped_run_leaves_its_outputs_failed,
    a_graph_is_skipped_only_for_a_failed_buffer_that_it_reads,
];

/// A graph that appends `digit` to each element.
fn appending(cx: &Context, data: &Buffer<u32>, digit: u32) -> Outcome<Graph> {
    let kernels = cx.kernels()?;
    Ok(cx
        .device()?
        .graph(|queue| kernels.step(queue, data, 10, digit))?)
}

fn recording_runs_nothing_and_each_run_counts(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 0)?;
    let graph = appending(cx, &data, 1)?;
    cx.device()?.finish()?;
    expect_all(&queue, &data, 0)?;
    (0..5).try_for_each(|_| queue.run(&graph))?;
    expect_all(&queue, &data, 11111)
}

fn launches_copies_and_fills_keep_their_order(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let (a, b) = (filled(&queue, 1)?, filled(&queue, 0)?);
    kernels.slow_step(&queue, &b, 1, 0)?;
    let graph = cx.device()?.graph(|queue| {
        kernels.slow_step(queue, &a, 10, 2)?;
        queue.copy(&a, &b)?;
        queue.fill(&a, 4)?;
        kernels.step(queue, &b, 10, 3)?;
        kernels.sum(queue, &a, &b, &a)
    })?;
    queue.run(&graph)?;
    queue.run(&graph)?;
    expect_all(&queue, &a, 12727)
}

fn a_graph_keeps_the_values_that_it_was_recorded_with(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 0)?;
    let record = |queue: &Queue| (1..=3).try_for_each(|n| kernels.step(queue, &data, 10, n));
    let graph = cx.device()?.graph(record)?;
    queue.run(&graph)?;
    kernels.step(&queue, &data, 10, 9)?;
    queue.run(&graph)?;
    expect_all(&queue, &data, 1_239_123)
}

fn a_graph_sees_what_its_buffers_hold_when_it_runs(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (from, to) = (filled(&queue, 0)?, filled(&queue, 0)?);
    let graph = cx.device()?.graph(|queue| queue.copy(&from, &to))?;
    for salt in 1..=3 {
        queue.write(&from, &pattern(LEN, salt))?;
        queue.run(&graph)?;
        expect(&queue, &to, &pattern(LEN, salt))?;
    }
    Ok(())
}

fn one_function_is_recorded_for_each_output(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let outputs = [filled(&queue, 1)?, filled(&queue, 2)?];
    let graphs = [
        appending(cx, &outputs[0], 7)?,
        appending(cx, &outputs[1], 7)?,
    ];
    [1, 0, 1]
        .into_iter()
        .try_for_each(|index| queue.run(&graphs[index]))?;
    expect_all(&queue, &outputs[0], 17)?;
    expect_all(&queue, &outputs[1], 277)
}

fn a_graph_takes_slices_strides_and_wide_patterns(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let work = |queue: &Queue, data: &Buffer<u32>| {
        queue.fill(&data.slice(1..31)?.cast()?, [7u32, 8, 9])?;
        queue.fill(&data.slice(32..64)?.cast()?, [1u32, 2, 3, 4])?;
        queue.fill(&data.cast::<u8>()?.slice(261..266)?, 0xee)?;
        kernels.step(queue, &data.slice(3..LEN + 3)?, 3, 1)?;
        queue.copy_2d(&data.slice(2..100)?, 10, &data.slice(200..300)?, 7, 5, 9)?;
        let part = |start| data.slice(start..start + 20);
        queue.copy_batch(&[(&part(0)?, &part(400)?), (&part(205)?, &part(501)?)])
    };
    let start = pattern(2 * LEN, 1);
    let (plain, recorded) = (queue.upload(&start)?, queue.upload(&start)?);
    let graph = cx.device()?.graph(|queue| work(queue, &recorded))?;
    for _ in 0..2 {
        work(&queue, &plain)?;
        queue.run(&graph)?;
    }
    let expected = fetch(&queue, &plain)?;
    assert_eq!(expected[401..404], [7, 8, 28]);
    expect(&queue, &recorded, &expected)
}

fn an_empty_graph_does_nothing(cx: &Context) -> Outcome {
    let (device, queue, kernels) = (cx.device()?, cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 5)?;
    queue.run(&device.graph(|_| Ok(()))?)?;
    queue.run(&device.graph(|queue| {
        queue.fill(&data.slice(3..3)?, 0)?;
        kernels.step(queue, &data.slice(..0)?, 0, 0)
    })?)?;
    expect_all(&queue, &data, 5)
}

fn a_graph_may_be_longer_than_a_driver_queue(cx: &Context) -> Outcome {
    const STEPS: u32 = 600;
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 0)?.slice(..1)?;
    let record = |queue: &Queue| (0..STEPS).try_for_each(|n| kernels.step(queue, &data, 3, n));
    let graph = cx.device()?.graph(record)?;
    queue.run(&graph)?;
    queue.run(&graph)?;
    let step = |value: u32, n| value.wrapping_mul(3).wrapping_add(n);
    expect_all(&queue, &data, (0..STEPS).chain(0..STEPS).fold(0, step))
}

fn a_graph_runs_inside_another(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 0)?;
    let inner = appending(cx, &data, 1)?;
    let outer = cx.device()?.graph(|queue| {
        queue.run(&inner)?;
        kernels.step(queue, &data, 10, 2)?;
        queue.run(&inner)
    })?;
    queue.run(&inner)?;
    drop(inner);
    queue.run(&outer)?;
    expect_all(&queue, &data, 1121)
}

fn a_graph_is_ordered_by_events(cx: &Context) -> Outcome {
    let [first, second, third] = cx.queues(["first", "second", "third"])?;
    let (data, signal) = (filled(&second, 0)?, cx.device()?.signal(0u32)?);
    let graph = appending(cx, &data, 3)?;
    let gate = cx.gate(&first)?;
    second.wait_event(&first.record()?)?;
    second.run(&graph)?;
    third.wait_event(&second.record()?)?;
    third.write_signal(&signal, 1)?;
    assert_pending(&signal.reaches(1));
    gate.open();
    signal.reaches(1).wait()?;
    expect_all(&third, &data, 3)
}

fn a_graph_is_ordered_by_what_it_reads_and_writes(cx: &Context) -> Outcome {
    let ([before, runner, after], kernels) =
        (cx.queues(["before", "runner", "after"])?, cx.kernels()?);
    let (input, output) = (filled(&before, 1)?, filled(&before, 0)?);
    kernels.slow_step(&before, &input, 10, 2)?;
    let graph = cx.device()?.graph(|queue| {
        kernels.slow_step(queue, &output, 1, 100)?;
        kernels.sum(queue, &input, &output, &output)
    })?;
    runner.run(&graph)?;
    after.fill(&input, 0)?;
    expect_all(&before, &output, 112)?;
    after.fill(&output, 0)?;
    runner.run(&graph)?;
    after.fill(&output, 7)?;
    expect_all(&runner, &output, 7)
}

fn runs_on_many_threads_and_queues_take_turns(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let (data, copy) = (filled(&queue, 0)?, filled(&queue, 0)?);
    // Two runs that overlapped would lose a count.
    let graph = cx.device()?.graph(|queue| {
        queue.copy(&data, &copy)?;
        kernels.step(queue, &copy, 1, 1)?;
        queue.copy(&copy, &data)
    })?;
    on_threads(4, |_| {
        let queue = cx.queue()?;
        Ok((0..10).try_for_each(|_| queue.run(&graph))?)
    })?;
    expect_all(&queue, &data, 40)
}

fn a_graph_waits_behind_a_host_function(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 0)?;
    let graph = appending(cx, &data, 2)?;
    let gate = cx.gate(&queue)?;
    kernels.step(&queue, &data, 10, 1)?;
    queue.run(&graph)?;
    kernels.step(&queue, &data, 10, 3)?;
    assert_pending(&queue.record()?);
    gate.open();
    expect_all(&queue, &data, 123)
}

fn a_graph_runs_across_a_profiling_switch(cx: &Context) -> Outcome {
    cx.require_profiling()?;
    let queue = cx.queue()?;
    let data = filled(&queue, 0)?;
    let graphs = [appending(cx, &data, 1)?, appending(cx, &data, 2)?];
    for index in [0, 1, 1, 0] {
        queue.run(&graphs[index])?;
        queue.set_profiling(index == 0)?;
    }
    expect_all(&queue, &data, 1221)
}

fn a_graph_may_be_dropped_while_it_runs(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 0)?;
    kernels.slow_step(&queue, &data, 10, 1)?;
    queue.run(&appending(cx, &data, 2)?)?;
    let gate = cx.gate(&queue)?;
    queue.run(&appending(cx, &data, 3)?)?;
    gate.open();
    expect_all(&queue, &data, 123)
}

fn a_graph_keeps_its_buffers_and_kernels_alive(cx: &Context) -> Outcome {
    let (device, queue) = (cx.device()?, cx.queue()?);
    let out = filled(&queue, 0)?;
    let graph = {
        let (kernels, input) = (Kernels::build(&device)?, filled(&queue, 21)?);
        device.graph(|queue| kernels.sum(queue, &input, &input, &out))?
    };
    device.finish()?;
    // These would get the input's memory, had it gone back to the pool.
    let _others = each_filled(&queue, [1, 2, 3])?;
    queue.run(&graph)?;
    expect_all(&queue, &out, 42)
}

fn memory_allocated_while_recording_is_zeroed_by_each_run(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let mut made = None;
    let graph = cx
        .device()?
        .graph(|queue| kernels.step(queue, made.insert(queue.zeros(LEN)?), 10, 6))?;
    queue.run(&graph)?;
    queue.run(&graph)?;
    expect_all(&queue, &made.unwrap(), 6)
}

fn what_cannot_be_recorded_is_unsupported_and_spoils_nothing(cx: &Context) -> Outcome {
    let (device, plain, kernels) = (cx.device()?, cx.queue()?, cx.kernels()?);
    let (data, signal) = (filled(&plain, 1)?, device.signal(0u32)?);
    let graph = device.graph(|queue| {
        kernels.step(queue, &data, 10, 2)?;
        for result in [
            queue.upload(&[1u32]).map(drop),
            queue.write(&data, &[0; LEN]),
            queue.write_pinned(&data, device.pinned(LEN)?).map(drop),
            queue.download(&data).map(drop),
            queue.read(&data, &mut [0; LEN]),
            queue.read_pinned(&data, device.pinned(LEN)?).map(drop),
            queue.host_fn(|| Ok(())),
            // SAFETY: the function does nothing.
            unsafe { queue.native(&[], &[], |_| Ok(())) },
            queue.write_signal(&signal, 1),
            queue.wait_signal(&signal, 1),
            queue.record().map(drop),
            queue.wait_event(&plain.record()?),
            queue.finish(),
            queue.timestamp().map(drop),
            queue.begin_range().map(drop),
        ] {
            assert_fails_with(result, ErrorKind::Unsupported, &["graph"]);
        }
        kernels.step(queue, &data, 10, 3)
    })?;
    plain.run(&graph)?;
    expect_all(&plain, &data, 123)?;
    assert_eq!(signal.load(), 0);
    Ok(())
}

fn a_bad_argument_is_refused_while_recording(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 4)?;
    let foreign = filled(&cx.host()?.queue()?, 0)?;
    let graph = cx.device()?.graph(|queue| {
        for result in [
            // SAFETY: it is refused.
            unsafe { queue.launch(&kernels.step, Grid::linear(LEN), (&data, 1.0f32, 0u32)) },
            queue.copy(&data.slice(..9)?, &data.slice(8..17)?),
            queue.fill(&foreign, 0),
        ] {
            assert_fails(result, ErrorKind::InvalidArgument);
        }
        assert_fails(queue.copy(&foreign, &data), ErrorKind::Unsupported);
        kernels.step(queue, &data, 10, 5)
    })?;
    queue.run(&graph)?;
    expect_all(&queue, &data, 45)
}

fn an_error_or_panic_while_recording_leaves_the_device_usable(cx: &Context) -> Outcome {
    let (device, queue) = (cx.device()?, cx.queue()?);
    let data = filled(&queue, 1)?;
    let failed = device.graph(|queue| queue.fill(&data, 0).and(data.slice(LEN + 1..).map(drop)));
    assert_fails(failed, ErrorKind::InvalidArgument);
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        device.graph(|queue| queue.fill(&data, 0).map(|()| resume_unwind(Box::new(()))))
    }));
    assert!(panicked.is_err());
    queue.run(&appending(cx, &data, 2)?)?;
    expect_all(&queue, &data, 12)
}

fn a_recording_queue_takes_nothing_afterwards(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (data, mut kept) = (filled(&queue, 0)?, None);
    let graph = cx
        .device()?
        .graph(|queue| kept.insert(queue.clone()).fill(&data, 1))?;
    let late = kept.unwrap().fill(&data, 2);
    assert!(late.is_err(), "work was accepted that would never run");
    queue.run(&graph)?;
    expect_all(&queue, &data, 1)
}

fn a_graph_runs_only_on_its_own_device(cx: &Context) -> Outcome {
    let (queue, other) = (cx.queue()?, cx.host()?);
    let data = filled(&queue, 1)?;
    let graph = appending(cx, &data, 2)?;
    assert_fails(other.queue()?.run(&graph), ErrorKind::InvalidArgument);
    let nested = other.device()?.graph(|queue| queue.run(&graph));
    assert_fails(nested, ErrorKind::InvalidArgument);
    expect_all(&queue, &data, 1)
}

/// A driver's capture can swallow, or be spoiled by, the allocations and waits of other threads.
fn recording_does_not_disturb_other_work(cx: &Context) -> Outcome {
    let (device, kernels) = (cx.device()?, cx.kernels()?);
    on_threads(4, |thread| {
        let queue = cx.queue()?;
        for round in 0..8 {
            let data = queue.zeros((1 + round + 8 * thread) * LEN)?.slice(..LEN)?;
            let graph = device.graph(|recorder| {
                kernels.step(recorder, &data, 10, 2)?;
                kernels.step(&queue, &data, 10, 1)?;
                queue.finish()
            })?;
            queue.run(&graph)?;
            expect_all(&queue, &data, 12)?;
        }
        Ok(())
    })
}

/// Leaves `data` failed, by skipping a graph that writes it.
fn skip_a_run(cx: &Context, data: &Buffer<u32>) -> Outcome<Graph> {
    let (queue, graph) = (cx.queue()?, appending(cx, data, 2)?);
    fail_behind(cx, &queue, || Ok(queue.run(&graph)?))?;
    queue.recover()?;
    Ok(graph)
}

fn a_skipped_run_leaves_its_outputs_failed(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    let graph = skip_a_run(cx, &data)?;
    assert_caused_by(fetch(&queue, &data), CAUSE);
    queue.recover()?;
    queue.fill(&data, 3)?;
    queue.run(&graph)?;
    expect_all(&queue, &data, 32)
}

fn a_graph_is_skipped_only_for_a_failed_buffer_that_it_reads(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 1)?;
    let reads_first = skip_a_run(cx, &data)?;
    let result = queue.run(&reads_first).and_then(|()| queue.finish());
    assert_fails(result, ErrorKind::HostFunction);
    queue.recover()?;
    let overwrites_first = cx.device()?.graph(|queue| {
        queue.fill(&data, 4)?;
        kernels.step(queue, &data, 10, 5)
    })?;
    queue.run(&overwrites_first)?;
    expect_all(&queue, &data, 45)
}
