//! A launch may use all that the device advertises.

use polyqueue::Args;

use crate::harness::prelude::*;

cases![
    a_launch_can_be_lent_all_local_memory,
    a_kernel_can_declare_all_local_memory,
    a_required_group_runs_if_the_kernels_limit_admits_it,
];

fn program() -> Program {
    Program::portable(include_str!("resources.cl"))
}

/// Checks that one group of `items` passes `len` words round in local memory.
fn assert_exchanges(
    cx: &Context,
    kernel: &Kernel,
    (items, len): (usize, usize),
    sum: &Buffer<u32>,
    args: impl Args,
) -> Outcome {
    let queue = cx.queue()?;
    // SAFETY: the group stays within `len` words, a barrier orders them, and the sum is atomic.
    unsafe { queue.launch(kernel, Grid::linear(items).group([items]), args)? };
    expect_all(&queue, sum, (0..len as u32).fold(0, u32::wrapping_add))
}

fn a_launch_can_be_lent_all_local_memory(cx: &Context) -> Outcome {
    let len = cx.device()?.info().local_memory() / 4;
    let sum = cx.queue()?.zeros(1)?;
    let kernel = cx.kernel(&program(), "lent")?;
    let args = (&sum, Local::<u32>::new(len), len as u32);
    assert_exchanges(cx, &kernel, (16, len), &sum, args)
}

fn a_kernel_can_declare_all_local_memory(cx: &Context) -> Outcome {
    let len = cx.device()?.info().local_memory() / 4;
    let sum = cx.queue()?.zeros(1)?;
    let kernel = cx.kernel(&program().define("DECLARED", len), "declared")?;
    assert_exchanges(cx, &kernel, (16, len), &sum, (&sum,))
}

fn a_required_group_runs_if_the_kernels_limit_admits_it(cx: &Context) -> Outcome {
    let (queue, items) = (cx.queue()?, cx.device()?.info().max_group_size().min(512));
    let kernel = cx.kernel(&program().define("REQUIRED", items), "required")?;
    let sum = queue.zeros(1)?;
    if kernel.max_group_size() >= items {
        return assert_exchanges(cx, &kernel, (items, items), &sum, (&sum,));
    }
    // SAFETY: as in `assert_exchanges`.
    let refused = unsafe { queue.launch(&kernel, Grid::linear(items), (&sum,)) };
    assert_fails(refused, ErrorKind::InvalidArgument);
    skip(format!(
        "the kernel's groups are limited to {}",
        kernel.max_group_size()
    ))
}
