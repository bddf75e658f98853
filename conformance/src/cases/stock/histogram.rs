use polyqueue_kernels::histogram;

use super::small;
use crate::harness::prelude::*;

cases![
    integers_get_a_bin_each_and_old_counts_go,
    bins_may_span_all_integers,
    more_bins_than_local_memory_holds,
    integers_on_both_sides_of_each_border_keep_apart,
    crowded_bins_are_counted_among_few_and_many,
    floats_outside_the_range_are_not_counted,
    doubles_keep_their_precision,
    a_range_that_cannot_be_divided_is_refused,
];

fn integers_get_a_bin_each_and_old_counts_go(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let counts = queue.upload(&[9; 11])?;
    for len in [70_001, 1, 0] {
        let values: Vec<i32> = small(len, 7).into_iter().map(i32::from).collect();
        histogram(queue, &queue.upload(&values)?, -5..=5, &counts)?;
        let count = |bin| values.iter().filter(|&&value| value == bin).count() as u32;
        expect(queue, &counts, &(-5..=5).map(count).collect::<Vec<_>>())?;
    }
    Ok(())
}

fn bins_may_span_all_integers(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let x = queue.upload(&[
        i32::MIN,
        -1,
        -1,
        0,
        0,
        0,
        i32::MAX,
        1 << 30,
        1 << 30,
        1 << 30,
    ])?;
    let counts = queue.alloc(4)?;
    histogram(queue, &x, i32::MIN..=i32::MAX, &counts)?;
    expect(queue, &counts, &[1, 2, 3, 4])?;
    histogram(queue, &x.cast()?, 0..=u32::MAX, &counts)?;
    expect(queue, &counts, &[3, 4, 1, 2])
}

fn more_bins_than_local_memory_holds(cx: &Context) -> Outcome {
    const BINS: i32 = 40_000;
    let queue = &cx.queue()?;
    let x = queue.upload(&(0..3 * BINS).collect::<Vec<_>>())?;
    let counts = queue.alloc(BINS as usize)?;
    histogram(queue, &x, 0..=3 * BINS - 1, &counts)?;
    expect_all(queue, &counts, 3)
}

fn integers_on_both_sides_of_each_border_keep_apart(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    for (units, bins) in [(1 << 32, 999), ((1 << 32) - 5, 9973), (3000, 1000), (7, 3)] {
        let first_of = |bin: u64| (bin * units).div_ceil(bins);
        let ends = (0..bins).flat_map(|bin| [first_of(bin), first_of(bin + 1) - 1]);
        let x = queue.upload(&Vec::from_iter(ends.map(|value| value as u32)))?;
        let counts = queue.alloc(bins as usize)?;
        histogram(queue, &x, 0..=(units - 1) as u32, &counts)?;
        expect_all(queue, &counts, 2)?;
    }
    // With more bins than integers, each goes to the first bin that it covers.
    let counts = queue.alloc(8)?;
    histogram(queue, &queue.upload(&[5u32, 6, 7])?, 5..=7, &counts)?;
    expect(queue, &counts, &[1, 0, 1, 0, 0, 1, 0, 0])
}

fn crowded_bins_are_counted_among_few_and_many(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let mut random = fastrand::Rng::with_seed(11);
    for bins in [8192, 8193] {
        // The crowded bins are a power of two apart, and so compete for one place in local memory.
        let mut draw = || [0, 0, 4096, bins - 1, random.u32(..bins + 99)][random.usize(..5)];
        let values = Vec::from_iter((0..40_001).map(|_| draw()));
        let mut due = vec![0; bins as usize];
        for &value in values.iter().filter(|&&value| value < bins) {
            due[value as usize] += 1;
        }
        let counts = queue.alloc(due.len())?;
        histogram(queue, &queue.upload(&values)?, 0..=bins - 1, &counts)?;
        expect(queue, &counts, &due)?;
    }
    Ok(())
}

fn floats_outside_the_range_are_not_counted(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let values = [
        -1.0,
        -0.51,
        0.0,
        0.75,
        1.0,
        1.0,
        1.01,
        -1.01,
        f32::NAN,
        f32::INFINITY,
    ];
    let counts = queue.alloc(4)?;
    histogram(queue, &queue.upload(&values)?, -1.0..=1.0, &counts)?;
    expect(queue, &counts, &[2, 0, 1, 3])
}

fn doubles_keep_their_precision(cx: &Context) -> Outcome {
    cx.require_double()?;
    let queue = &cx.queue()?;
    let x = queue.upload(&[1e12 + 0.5, 1e12 + 2.5, 1e12 + 2.75])?;
    let counts = queue.alloc(3)?;
    histogram(queue, &x, 1e12..=1e12 + 3.0, &counts)?;
    expect(queue, &counts, &[1, 0, 2])
}

fn a_range_that_cannot_be_divided_is_refused(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let (x, counts) = (queue.upload(&[1.0f32])?, queue.upload(&[7, 7])?);
    let ends = [
        (1.0, 1.0),
        (2.0, 1.0),
        (0.0, f32::NAN),
        (f32::MIN, f32::MAX),
        (0.0, 1e-42),
    ];
    for (low, high) in ends {
        let refused = histogram(queue, &x, low..=high, &counts);
        assert_fails_with(refused, ErrorKind::InvalidArgument, &["range"]);
    }
    let no_bins = histogram(queue, &x, 0.0..=1.0, &counts.slice(..0)?);
    assert_fails(no_bins, ErrorKind::InvalidArgument);
    expect_all(queue, &counts, 7)
}
