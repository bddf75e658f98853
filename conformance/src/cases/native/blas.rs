//! Real libraries on our queues: CLBlast on OpenCL and cuBLAS on CUDA, where they are installed.

use polyqueue_kernels::scale;

use crate::blas::Blas;
use crate::harness::prelude::*;

cases![
    a_library_call_keeps_its_place_between_kernels,
    a_library_call_waits_behind_a_host_function,
    a_library_call_is_ordered_across_queues_and_a_profiling_switch,
];

fn load(cx: &Context) -> Outcome<&'static Blas> {
    let library = Blas::find(cx.device()?.info().backend()).or_else(skip)?;
    Blas::beside(&cx.queue()?, library).map_err(|error| Stop::Fail(error.to_string()))
}

/// Ones and twos, at odd offsets.
fn operands(queue: &Queue) -> Outcome<[Buffer<f32>; 2]> {
    let operand = |value| queue.upload(&[value; LEN + 3])?.slice(3..);
    Ok([operand(1.0)?, operand(2.0)?])
}

fn a_library_call_keeps_its_place_between_kernels(cx: &Context) -> Outcome {
    let (blas, queue) = (load(cx)?, &cx.queue()?);
    let [x, y] = &operands(queue)?;
    for _ in 0..3 {
        cx.kernels()?.slow_step(queue, &y.cast()?, 1, 0)?;
        scale(queue, 10.0, y)?;
        blas.add(queue, x, y)?;
    }
    expect_all(queue, y, 2111.0)
}

fn a_library_call_waits_behind_a_host_function(cx: &Context) -> Outcome {
    let (blas, queue) = (load(cx)?, &cx.queue()?);
    let [x, y] = &operands(queue)?;
    let gate = cx.gate(queue)?;
    scale(queue, 10.0, y)?;
    blas.add(queue, x, y)?;
    scale(queue, 10.0, y)?;
    assert_pending(&queue.record()?);
    gate.open();
    expect_all(queue, y, 210.0)
}

fn a_library_call_is_ordered_across_queues_and_a_profiling_switch(cx: &Context) -> Outcome {
    let blas = load(cx)?;
    let [before, library, after] = &cx.queues(["before", "library", "after"])?;
    let [x, y] = &operands(before)?;
    library.set_profiling(cx.device()?.info().profiling())?;
    cx.kernels()?.slow_step(before, &x.cast()?, 1, 0)?;
    scale(before, 3.0, x)?;
    blas.add(library, x, y)?;
    after.fill(x, 0.0)?;
    scale(after, 10.0, y)?;
    expect_all(before, y, 50.0)
}
