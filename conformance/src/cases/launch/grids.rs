//! Exactly the work-items of a grid run, in groups of the size that was asked for.

use super::kernel;
use crate::harness::prelude::*;

cases![
    a_line_of_odd_length_is_covered_exactly,
    a_plane_of_odd_sides_is_covered_exactly,
    a_volume_of_odd_sides_is_covered_exactly,
    a_prime_number_of_items_above_any_group_is_covered_exactly,
    a_plane_of_more_than_65535_rows_is_covered_exactly,
    an_empty_grid_does_nothing,
    a_kernel_sees_the_group_size_that_was_asked_for,
    a_chosen_group_size_divides_the_grid_of_a_kernel_that_can_see_it,
    the_largest_group_runs_and_a_larger_one_is_refused,
    a_group_that_does_not_divide_the_grid_is_refused,
    a_grid_whose_size_overflows_is_refused,
    groups_reduce_in_local_memory_sized_at_launch,
];

/// Checks that each item of `grid`, which has this size, runs once, and that no other does.
#[track_caller]
fn assert_visited(cx: &Context, grid: Grid, [x, y, z]: [u32; 3]) -> Outcome {
    let (queue, items) = (cx.queue()?, x * y * z);
    let mut expected = Vec::from_iter(1..=items);
    expected.resize(items as usize + 4096, 0);
    let out = queue.zeros(expected.len())?;
    // SAFETY: each work-item adds to its own element, atomically.
    unsafe { queue.launch(&kernel(cx, "visit")?, grid, (&out, x, y))? };
    expect(&queue, &out, &expected)
}

/// The global and the group size, as a kernel sees them.
fn shape_of(cx: &Context, grid: Grid) -> Outcome<polyqueue::Result<Vec<u32>>> {
    let queue = cx.queue()?;
    let out = queue.zeros(6)?;
    // SAFETY: one work-item writes six elements.
    let launched = unsafe { queue.launch(&kernel(cx, "shape")?, grid, (&out,)) };
    Ok(launched.and_then(|()| fetch(&queue, &out)))
}

fn a_line_of_odd_length_is_covered_exactly(cx: &Context) -> Outcome {
    assert_visited(cx, Grid::linear(1), [1, 1, 1])?;
    assert_visited(cx, Grid::linear(1027), [1027, 1, 1])
}

fn a_plane_of_odd_sides_is_covered_exactly(cx: &Context) -> Outcome {
    assert_visited(cx, Grid::plane(31, 7), [31, 7, 1])
}

fn a_volume_of_odd_sides_is_covered_exactly(cx: &Context) -> Outcome {
    assert_visited(cx, Grid::volume(5, 3, 67), [5, 3, 67])
}

fn a_prime_number_of_items_above_any_group_is_covered_exactly(cx: &Context) -> Outcome {
    assert_visited(cx, Grid::linear(65_537), [65_537, 1, 1])
}

/// HIP and CUDA allow 65,535 groups along the second and third axis.
fn a_plane_of_more_than_65535_rows_is_covered_exactly(cx: &Context) -> Outcome {
    assert_visited(cx, Grid::plane(1, 70_001), [1, 70_001, 1])
}

fn an_empty_grid_does_nothing(cx: &Context) -> Outcome {
    assert_visited(cx, Grid::linear(0), [0, 1, 1])?;
    assert_visited(cx, Grid::volume(4, 0, 4).group([2, 2, 2]), [4, 0, 4])
}

fn a_kernel_sees_the_group_size_that_was_asked_for(cx: &Context) -> Outcome {
    let grid = Grid::volume(8, 6, 4).group([4, 3, 2]);
    assert_eq!(shape_of(cx, grid)??, [8, 6, 4, 4, 3, 2]);
    Ok(())
}

fn a_chosen_group_size_divides_the_grid_of_a_kernel_that_can_see_it(cx: &Context) -> Outcome {
    let shape = shape_of(cx, Grid::plane(1027, 6))??;
    assert_eq!(shape[..3], [1027, 6, 1]);
    assert!(
        (0..3).all(|axis| shape[axis] % shape[3 + axis] == 0),
        "{shape:?}"
    );
    Ok(())
}

fn the_largest_group_runs_and_a_larger_one_is_refused(cx: &Context) -> Outcome {
    let most = kernel(cx, "shape")?.max_group_size();
    assert!((1..=cx.device()?.info().max_group_size()).contains(&most));
    let shape = shape_of(cx, Grid::linear(most).group([most]))??;
    assert_eq!(shape[3] as usize, most);
    let refused = shape_of(cx, Grid::plane(most, 2).group([most, 2]))?;
    assert_fails_with(refused, ErrorKind::InvalidArgument, &[&most.to_string()]);
    Ok(())
}

fn a_group_that_does_not_divide_the_grid_is_refused(cx: &Context) -> Outcome {
    let grids = [
        Grid::linear(10).group([4]),
        Grid::linear(10).group([0]),
        Grid::linear(10).group([5, 2]),
        Grid::plane(8, 9).group([4, 2]),
    ];
    for grid in grids {
        assert_fails(shape_of(cx, grid)?, ErrorKind::InvalidArgument);
    }
    Ok(())
}

fn a_grid_whose_size_overflows_is_refused(cx: &Context) -> Outcome {
    let refused = shape_of(cx, Grid::volume(usize::MAX, usize::MAX, 2))?;
    assert_fails(refused, ErrorKind::InvalidArgument);
    Ok(())
}

fn groups_reduce_in_local_memory_sized_at_launch(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (input, out) = (queue.upload(&Vec::from_iter(0..64u32))?, queue.zeros(4)?);
    let (grid, scratch) = (Grid::linear(64).group([16]), Local::<u32>::new(16));
    // SAFETY: there is an element of input and of scratch for each item, and of `out` for each group.
    unsafe { queue.launch(&kernel(cx, "group_sums")?, grid, (&input, &out, scratch))? };
    expect(&queue, &out, &[120u32, 376, 632, 888])
}
