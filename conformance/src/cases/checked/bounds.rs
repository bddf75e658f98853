//! What a checked kernel can reach, and how a fault is told.

use polyqueue::DeviceKind;

use super::{assert_ends_in, kernel_of};
use crate::harness::prelude::*;

cases![
    a_write_past_a_slice_names_its_place_and_spares_the_neighbours,
    a_write_before_a_slice_is_a_fault,
    an_index_from_memory_is_checked,
    every_kind_of_memory_and_access_has_bounds,
    a_local_argument_has_the_length_that_was_passed,
    an_empty_buffer_has_no_elements,
    a_barrier_for_part_of_a_group_is_a_fault,
    pointers_may_leave_and_bad_accesses_may_wait_in_branches,
    barriers_in_a_loop_that_data_bounds_stay_whole,
    long_loops_keep_their_meaning,
    what_c_leaves_undefined_has_a_value,
    an_odd_bool_and_side_effects_mislead_no_proof,
    a_branch_on_padding_hides_no_fault,
    a_group_fits_the_stack_of_a_cpu_or_is_refused,
];

const GUARD: i32 = -1;

fn kernel(cx: &Context, name: &str) -> Outcome<Kernel> {
    kernel_of(cx, include_str!("bounds.cl"), name)
}

/// Eight zeros, between others that no kernel is given.
struct Guarded {
    all: Buffer<i32>,
    inner: Buffer<i32>,
}

impl Guarded {
    fn new(queue: &Queue) -> Outcome<Self> {
        let all = queue.upload(&[GUARD; 72])?;
        let inner = all.slice(32..40)?;
        queue.fill(&inner, 0)?;
        Ok(Self { all, inner })
    }

    #[track_caller]
    fn assert_intact(&self, queue: &Queue) -> Outcome {
        expect_all(queue, &self.all.slice(..32)?, GUARD)?;
        expect_all(queue, &self.all.slice(40..)?, GUARD)
    }
}

fn a_write_past_a_slice_names_its_place_and_spares_the_neighbours(cx: &Context) -> Outcome {
    let ([queue], put) = (cx.queues(["compute"])?, kernel(cx, "put")?);
    let data = Guarded::new(&queue)?;
    queue.launch_checked(&put, Grid::linear(8), (&data.inner, 0))?;
    expect(&queue, &data.inner, &[0, 1, 2, 3, 4, 5, 6, 7])?;
    let launched = queue.launch_checked(&put, Grid::linear(9), (&data.inner, 0));
    let error = assert_ends_in(&queue, launched, ErrorKind::KernelFault)?;
    let expected = "kernel \"put\" (queue \"compute\" #5) wrote outside `out`\n\
        source:5:5: element 8 of 8, by work-item (8, 0, 0)\n    out[i + n] = i;";
    assert_eq!(error.to_string(), expected);
    let launched = queue.fill(&data.inner, 0);
    let launched = launched.and(queue.launch_checked(&put, Grid::linear(32), (&data.inner, 0)));
    assert_ends_in(&queue, launched, ErrorKind::KernelFault)?;
    data.assert_intact(&queue)
}

fn a_write_before_a_slice_is_a_fault(cx: &Context) -> Outcome {
    let (queue, put) = (cx.queue()?, kernel(cx, "put")?);
    let data = Guarded::new(&queue)?;
    let launched = queue.launch_checked(&put, Grid::linear(8), (&data.inner, -1));
    let error = assert_ends_in(&queue, launched, ErrorKind::KernelFault)?;
    assert_mentions(&error, &["element -1 of 8, by work-item (0, 0, 0)"]);
    data.assert_intact(&queue)
}

fn an_index_from_memory_is_checked(cx: &Context) -> Outcome {
    let (queue, gather) = (cx.queue()?, kernel(cx, "gather")?);
    let (out, from) = (queue.alloc::<i32>(3)?, queue.upload(&[10, 11, 12])?);
    let launch = |places: [i32; 3]| {
        queue.launch_checked(
            &gather,
            Grid::linear(3),
            (&out, &from, &queue.upload(&places)?),
        )
    };
    launch([2, 0, 1])?;
    expect(&queue, &out, &[12, 10, 11])?;
    let error = assert_ends_in(&queue, launch([0, i32::MAX, 1]), ErrorKind::KernelFault)?;
    assert_mentions(
        &error,
        &[
            "read outside `from`",
            "element 2147483647 of 3, by work-item (1, 0, 0)",
        ],
    );
    Ok(())
}

fn every_kind_of_memory_and_access_has_bounds(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    for (name, deed, detail) in [
        ("in_private", "wrote outside `own`", "element 4 of 4"),
        ("in_local", "wrote outside `tile`", "element 4 of 4"),
        ("in_constant", "read outside `primes`", "element 4 of 4"),
        ("in_member", "wrote outside `values`", "element 4 of 4"),
        ("in_struct", "wrote outside `out`", "element 8 of 8"),
        ("among_pointers", "read outside `all`", "element 4 of 4"),
        ("in_lane", "used a lane outside a vector", "lane 4 of 4"),
        ("by_vstore", "wrote outside `out`", "element 8 of 8"),
        ("by_vload", "read outside `out`", "element 8 of 8"),
        ("by_atomic", "wrote outside `out`", "element 8 of 8"),
        ("by_frexp", "wrote outside `out`", "element 8 of 8"),
        (
            "by_group_copy",
            "wrote outside `tile`",
            "async_work_group_copy(tile",
        ),
        (
            "misaligned",
            "wrote at a misaligned address in `out`",
            "4 bytes at byte 1",
        ),
        ("never_set", "wrote through a null pointer", "all[n - 3]"),
        ("through_null", "wrote through a null pointer", "*p = 7"),
        (
            "wrapping",
            "wrote outside `out`",
            "element -2147483648 of 8",
        ),
    ] {
        let (kernel, data) = (kernel(cx, name)?, Guarded::new(&queue)?);
        queue.launch_checked(&kernel, Grid::linear(1), (&data.inner, 3))?;
        assert_eq!(fetch(&queue, &data.inner)?[0], 7, "{name}");
        let launched = queue.launch_checked(&kernel, Grid::linear(1), (&data.inner, 4));
        let error = assert_ends_in(&queue, launched, ErrorKind::KernelFault)?;
        assert_mentions(&error, &[name, deed, detail]);
        data.assert_intact(&queue)?;
    }
    let (kernel, data) = (kernel(cx, "in_helper")?, Guarded::new(&queue)?);
    let launched = queue.launch_checked(&kernel, Grid::linear(1), (&data.inner, 8));
    let error = assert_ends_in(&queue, launched, ErrorKind::KernelFault)?;
    assert_mentions(&error, &["outside `out`", "source:13:37: element 8 of 8"]);
    Ok(())
}

fn a_local_argument_has_the_length_that_was_passed(cx: &Context) -> Outcome {
    let (queue, kernel) = (cx.queue()?, kernel(cx, "in_argument")?);
    let out = queue.alloc::<i32>(1)?;
    let launch =
        |n: i32| queue.launch_checked(&kernel, Grid::linear(1), (&out, Local::<i32>::new(5), n));
    launch(4)?;
    expect_all(&queue, &out, 7)?;
    let error = assert_ends_in(&queue, launch(5), ErrorKind::KernelFault)?;
    assert_mentions(&error, &["wrote outside `scratch`", "element 5 of 5"]);
    Ok(())
}

fn an_empty_buffer_has_no_elements(cx: &Context) -> Outcome {
    let (queue, put) = (cx.queue()?, kernel(cx, "put")?);
    let launched = queue.launch_checked(&put, Grid::linear(1), (&queue.alloc::<i32>(0)?, 0));
    let error = assert_ends_in(&queue, launched, ErrorKind::KernelFault)?;
    assert_mentions(&error, &["element 0 of 0"]);
    Ok(())
}

fn a_barrier_for_part_of_a_group_is_a_fault(cx: &Context) -> Outcome {
    let (queue, kernel) = (cx.queue()?, kernel(cx, "split_barrier")?);
    let (out, grid) = (queue.alloc::<i32>(1)?, Grid::linear(4).group([4]));
    for all_or_none in [3, 7] {
        queue.launch_checked(&kernel, grid, (&out, all_or_none))?;
        expect_all(&queue, &out, 7)?;
    }
    let launched = queue.launch_checked(&kernel, grid, (&out, 6));
    let error = assert_ends_in(&queue, launched, ErrorKind::KernelFault)?;
    assert_mentions(
        &error,
        &["only part of a group", "by work-item (0, 0, 0)", "7 - n"],
    );
    Ok(())
}

fn pointers_may_leave_and_bad_accesses_may_wait_in_branches(cx: &Context) -> Outcome {
    let (queue, kernel) = (cx.queue()?, kernel(cx, "adventurous")?);
    let (out, never) = (queue.alloc::<i32>(4)?, queue.alloc::<i32>(0)?);
    queue.launch_checked(&kernel, Grid::linear(1), (&out, &never, 4))?;
    expect(&queue, &out, &[104, 3, 2, 1])
}

fn barriers_in_a_loop_that_data_bounds_stay_whole(cx: &Context) -> Outcome {
    let (queue, kernel) = (cx.queue()?, kernel(cx, "rounds")?);
    let (out, counts) = (queue.alloc::<i32>(12)?, queue.upload(&[0, 1, 603])?);
    queue.launch_checked(&kernel, Grid::linear(12).group([4]), (&out, &counts))?;
    expect(&queue, &out, &[0, 1, 2, 3, 1, 2, 3, 0, 3, 0, 1, 2])
}

fn long_loops_keep_their_meaning(cx: &Context) -> Outcome {
    let (queue, kernel) = (cx.queue()?, kernel(cx, "long_loops")?);
    let out = queue.alloc::<i32>(5)?;
    for n in [511, 512, 513, 1024, 1540] {
        queue.launch_checked(&kernel, Grid::linear(1), (&out, n))?;
        let turns: i32 = (n - 5) / 3 + 1;
        expect(&queue, &out, &[turns, 3 * turns, 2 * n, 3, n])?;
    }
    Ok(())
}

fn what_c_leaves_undefined_has_a_value(cx: &Context) -> Outcome {
    let (queue, kernel) = (cx.queue()?, kernel(cx, "undefined")?);
    let out = queue.upload(&[GUARD; 4])?;
    queue.launch_checked(&kernel, Grid::linear(1), (&out, 0))?;
    expect(&queue, &out, &[0, i32::MAX, i32::MIN, 1])
}

fn an_odd_bool_and_side_effects_mislead_no_proof(cx: &Context) -> Outcome {
    let (queue, kernel) = (cx.queue()?, kernel(cx, "out_of_order")?);
    let data = Guarded::new(&queue)?;
    queue.launch_checked(&kernel, Grid::linear(1), (&data.inner, 21))?;
    expect(&queue, &data.inner, &[21, 7, 7, 7, 7, 0, 0, 0])?;
    data.assert_intact(&queue)
}

/// LLVM takes such a branch for unreachable, with all that leads to it.
fn a_branch_on_padding_hides_no_fault(cx: &Context) -> Outcome {
    const SOURCE: &str = "kernel void padded(global int *out) {
        out[*out + 8] = 7;
        int3 three = (int3)(out[1], out[2], out[3]);
        if (as_int4(three).w) out[0] = 1; else out[1] = 2;
    }";
    let (queue, padded) = (cx.queue()?, kernel_of(cx, SOURCE, "padded")?);
    let data = Guarded::new(&queue)?;
    let launched = queue.launch_checked(&padded, Grid::linear(1), (&data.inner,));
    assert_ends_in(&queue, launched, ErrorKind::KernelFault)?;
    data.assert_intact(&queue)
}

fn a_group_fits_the_stack_of_a_cpu_or_is_refused(cx: &Context) -> Outcome {
    const SOURCE: &str = "kernel void roomy(global uint *data) {
        uint row[4096], own = data[get_global_id(0)];
        row[own] = 3;
        data[get_global_id(0)] = row[own] + row[own + 1];
    }";
    let info = cx.device()?.info().clone();
    let is_cpu: bool = info.kind() == DeviceKind::Cpu;
    cx.require(is_cpu, "stacks in the host's memory")?;
    if info.name().contains("llvmpipe") {
        return skip("llvmpipe takes minutes to compile the zeroing of so large an array");
    }
    let (queue, roomy) = (cx.queue()?, kernel_of(cx, SOURCE, "roomy")?);
    for group in [None, Some(1 << roomy.max_group_size().min(LEN).ilog2())] {
        let (data, line) = (filled(&queue, 5)?, Grid::linear(LEN));
        let grid = group.map_or(line, |items| line.group([items]));
        match queue.launch_checked(&roomy, grid, (&data,)) {
            Ok(()) => expect_all(&queue, &data, 3)?,
            refused if group.is_some() => {
                assert_fails_with(refused, ErrorKind::InvalidArgument, &["exceeds the limit"]);
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
