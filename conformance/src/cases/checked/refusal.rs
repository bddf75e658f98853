//! Kernels that cannot be checked, and kernels of which something else runs when they are not.

use crate::harness::prelude::*;

cases![
    a_kernel_that_cannot_be_checked_is_refused_with_its_line_and_still_runs,
    the_portable_source_runs_in_place_of_a_rust_kernel,
    a_variable_checks_every_launch,
];

fn a_kernel_that_cannot_be_checked_is_refused_with_its_line_and_still_runs(
    cx: &Context,
) -> Outcome {
    const SOURCE: &str = "kernel void plain(global uint *out) { *out += 1; }
        kernel void forging(global uint *out) { *(global uint *)(size_t)out += 10; }";
    let (queue, module) = (cx.queue()?, cx.build(&Program::portable(SOURCE))?);
    let (forging, out) = (
        cx.supported(module.kernel("forging"))?,
        queue.zeros::<u32>(1)?,
    );
    let refused = queue.launch_checked(&forging, Grid::linear(1), (&out,));
    let error = assert_fails(refused, ErrorKind::Unsupported);
    assert_mentions(
        &error,
        &["kernel forging", "source:2:", "made from an integer"],
    );
    assert_fails(forging.prepare_checked(), ErrorKind::Unsupported);
    // SAFETY: one work-item touches the one element.
    unsafe { queue.launch(&forging, Grid::linear(1), (&out,))? };
    queue.launch_checked(&module.kernel("plain")?, Grid::linear(1), (&out,))?;
    expect_all(&queue, &out, 11)
}

fn the_portable_source_runs_in_place_of_a_rust_kernel(cx: &Context) -> Outcome {
    let program = Program::portable("kernel void tell(global uint *out) { *out = 1; }")
        .host_kernel("tell", |batch| batch.buffer::<u32>(0).set(0, 2));
    let (queue, tell) = (cx.queue()?, cx.build(&program)?.kernel("tell")?);
    let out = queue.zeros::<u32>(1)?;
    cx.supported(queue.launch_checked(&tell, Grid::linear(1), (&out,)))?;
    expect_all(&queue, &out, 1)
}

fn a_variable_checks_every_launch(cx: &Context) -> Outcome {
    const SOURCE: &str = "kernel void put(global uint *out) { out[get_global_id(0)] = 7; }";
    cx.subprocess(&[("POLYQUEUE_CHECK", "1")], || {
        let (queue, put) = (cx.queue()?, cx.kernel(&Program::portable(SOURCE), "put")?);
        let all = filled(&queue, 1)?;
        // SAFETY: the variable has it checked.
        let launched = unsafe { queue.launch(&put, Grid::linear(32), (&all.slice(..8)?,)) };
        super::assert_ends_in(&queue, launched, ErrorKind::KernelFault)?;
        expect_all(&queue, &all.slice(8..)?, 1)
    })
}
