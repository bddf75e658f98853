//! Barriers and `local` memory.

use super::kernel;
use crate::harness::prelude::*;

cases![
    a_barrier_works_in_a_loop,
    barriers_work_in_nested_helper_functions,
    barriers_work_in_conditions,
    a_loop_with_barriers_can_continue_and_break,
    private_variables_outlast_a_barrier,
    what_only_some_work_items_assign_stays_their_own,
    work_items_may_return_apart_after_their_last_barrier,
    many_variables_outlast_one_barrier_or_many,
    a_barrier_works_in_a_group_of_three_axes,
    atomics_count_every_work_item,
    the_last_group_acquires_what_the_others_released,
    a_group_copies_together,
    several_local_arguments_do_not_overlap,
    a_required_group_size_is_used,
];

const SOURCE: &str = include_str!("groups.cl");
/// As in the source.
const GROUP: i32 = 16;
const GROUPS: i32 = 5;
const ITEMS: usize = (GROUP * GROUPS) as usize;

fn grid() -> Grid {
    Grid::linear(ITEMS).group([GROUP as usize])
}

/// `value` of each work-item's group and lane.
fn by_item(value: impl Fn(i32, i32) -> i32) -> Vec<i32> {
    (0..GROUP * GROUPS)
        .map(|item| value(item / GROUP, item % GROUP))
        .collect()
}

fn check(cx: &Context, name: &str, grid: Grid, due: impl Fn(i32, i32) -> i32) -> Outcome {
    let queue = cx.queue()?;
    let out = queue.upload(&[0i32; ITEMS])?;
    // SAFETY: each kernel stays within an element per work-item, and barriers order its sharing.
    unsafe { queue.launch(&kernel(cx, SOURCE, name)?, grid, (&out,))? };
    expect(&queue, &out, &by_item(due))
}

fn sum_of_items(group: i32, lanes: i32) -> i32 {
    (0..lanes).map(|lane| group * GROUP + lane).sum()
}

fn a_barrier_works_in_a_loop(cx: &Context) -> Outcome {
    check(cx, "scan", grid(), |group, lane| {
        sum_of_items(group, lane + 1)
    })
}

fn barriers_work_in_nested_helper_functions(cx: &Context) -> Outcome {
    check(cx, "helpers", grid(), |group, lane| {
        1000 * sum_of_items(group, GROUP) + (lane + 2) % GROUP
    })
}

fn barriers_work_in_conditions(cx: &Context) -> Outcome {
    // The group's sum goes 120, 105, 91: two rounds.
    check(cx, "conditions", grid(), |group, lane| match group % 2 {
        0 => 250,
        _ => 1200 + (lane + 1) % GROUP,
    })
}

fn a_loop_with_barriers_can_continue_and_break(cx: &Context) -> Outcome {
    check(cx, "jumps", grid(), |_, lane| (lane + 3) % GROUP)
}

fn private_variables_outlast_a_barrier(cx: &Context) -> Outcome {
    check(cx, "lasting", grid(), |group, lane| {
        4 * (group * GROUP + lane) + lane + (lane + 1) % GROUP + 1
    })
}

fn what_only_some_work_items_assign_stays_their_own(cx: &Context) -> Outcome {
    check(cx, "parted", grid(), |_, lane| {
        let bits = [
            lane % 2 != 0,
            lane % 3 == 0,
            lane % 4 == 0,
            lane % 5 != 0,
            lane % 6 == 1,
            lane % 7 != 0,
        ];
        (bits.into_iter().rev()).fold(lane % 8 + 1, |high, bit| 2 * high + i32::from(bit))
    })
}

fn work_items_may_return_apart_after_their_last_barrier(cx: &Context) -> Outcome {
    let twice_if_odd = |value: i32| value * (1 + value % 2);
    check(cx, "returns", grid(), |group, lane| {
        100 * twice_if_odd(group) + twice_if_odd(lane) + 10_000 * i32::from(lane < GROUP - 1)
    })
}

fn many_variables_outlast_one_barrier_or_many(cx: &Context) -> Outcome {
    for (name, count) in [("crowded", 60), ("halting", 20)] {
        check(cx, name, grid(), |group, lane| {
            lane * (group..group + count).sum::<i32>() + group + count
        })?;
    }
    Ok(())
}

fn a_barrier_works_in_a_group_of_three_axes(cx: &Context) -> Outcome {
    let grid = Grid::volume(4, 2, 2 * GROUPS as usize).group([4, 2, 2]);
    check(cx, "boxes", grid, |group, lane| {
        group * GROUP + GROUP - 1 - lane
    })
}

fn atomics_count_every_work_item(cx: &Context) -> Outcome {
    check(cx, "counts", grid(), |group, _| {
        if group == 0 {
            GROUPS * sum_of_items(0, GROUP)
        } else {
            0
        }
    })
}

fn a_group_copies_together(cx: &Context) -> Outcome {
    // The even elements, and then the odd ones.
    check(cx, "copies", grid(), |group, lane| {
        group * GROUP + 2 * lane % GROUP + 2 * lane / GROUP
    })
}

fn a_required_group_size_is_used(cx: &Context) -> Outcome {
    check(cx, "required", Grid::linear(ITEMS), |_, lane| {
        100 * (GROUP / 2) + lane % (GROUP / 2)
    })
}

fn several_local_arguments_do_not_overlap(cx: &Context) -> Outcome {
    let (queue, lanes) = (cx.queue()?, GROUP as usize);
    let out = queue.alloc::<i32>(ITEMS)?;
    let args = (
        &out,
        Local::<i8>::new(3),
        Local::<[i32; 4]>::new(lanes),
        Local::<i16>::new(lanes),
    );
    // SAFETY: each `local` argument has the length that the kernel uses.
    unsafe { queue.launch(&kernel(cx, SOURCE, "several_locals")?, grid(), args)? };
    expect(
        &queue,
        &out,
        &by_item(|_, lane| 1 + lane % 3 + 101_010 * (GROUP - 1 - lane)),
    )
}

fn the_last_group_acquires_what_the_others_released(cx: &Context) -> Outcome {
    const GROUPS: usize = 40;
    let (queue, items) = (cx.queue()?, GROUPS * GROUP as usize);
    let kernel = kernel(cx, include_str!("atomics.cl"), "gather")?;
    let (sums, words) = (queue.zeros::<f32>(3)?, queue.zeros::<u32>(1 + GROUPS)?);
    let grid = Grid::linear(items).group([GROUP as usize]);
    // SAFETY: each group has its own part, and all else is changed atomically.
    unsafe { queue.launch(&kernel, grid, (&sums, words.slice(..1)?, words.slice(1..)?))? };
    let items = items as f32;
    expect(&queue, &sums, &[items, items - 1.0, -items])
}
