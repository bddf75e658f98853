use polyqueue_kernels::{dot, exclusive_prefix_sum, max, min, prefix_sum, sum};

use super::{Exact, Guarded, LENGTHS, small};
use crate::harness::prelude::*;

cases![
    sum_and_dot_take_every_length,
    min_and_max_find_an_extreme_anywhere,
    min_and_max_leave_out_nan,
    min_and_max_tell_signed_from_unsigned,
    a_float_sum_is_accurate_and_repeats_exactly,
    prefix_sums_take_every_length,
    prefix_sums_of_integers_wrap,
    doubles_are_summed_over_three_levels_of_tiles,
];

fn check_sum_and_dot<T: Exact>(queue: &Queue) -> Outcome {
    for len in LENGTHS {
        let (xs, ys) = (small(len, 4), small(len, 5));
        let (x, y) = (Guarded::<T>::new(queue, &xs)?, Guarded::new(queue, &ys)?);
        let out = Guarded::new(queue, &[77, 77])?;
        sum(queue, &x.inner, &out.inner.slice(..1)?)?;
        dot(queue, &x.inner, &y.inner, &out.inner.slice(1..)?)?;
        let products = xs.iter().zip(&ys).map(|(x, y)| x * y);
        out.expect(queue, [xs.iter().sum(), products.sum()])?;
    }
    Ok(())
}

fn sum_and_dot_take_every_length(cx: &Context) -> Outcome {
    check_sum_and_dot::<f32>(&cx.queue()?)
}

fn extremes<T: Exact>(queue: &Queue, values: &[T]) -> Outcome<Vec<T>> {
    let (x, out) = (queue.upload(values)?, queue.alloc(2)?);
    min(queue, &x, &out.slice(..1)?)?;
    max(queue, &x, &out.slice(1..)?)?;
    Ok(fetch(queue, &out)?)
}

fn min_and_max_find_an_extreme_anywhere(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    for (low, high) in [(0, 9000), (4095, 4096), (9000, 255)] {
        let mut values = vec![-5.0f32; 9001];
        (values[low], values[high]) = (-6.0, -4.0);
        assert_eq!(extremes(queue, &values)?, [-6.0, -4.0]);
    }
    Ok(())
}

fn min_and_max_leave_out_nan(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let values = [f32::NAN, 3.0, f32::NAN, 2.0, f32::NAN];
    assert_eq!(extremes(queue, &values)?, [2.0, 3.0]);
    for nothing in [&[][..], &[f32::NAN]] {
        assert_eq!(extremes(queue, nothing)?, [f32::INFINITY, -f32::INFINITY]);
    }
    Ok(())
}

fn min_and_max_tell_signed_from_unsigned(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let (x, out) = (queue.upload(&[5, -1, 2])?, queue.alloc::<i32>(2)?);
    max(queue, &x, &out.slice(..1)?)?;
    max::<u32>(queue, &x.cast()?, &out.slice(1..)?.cast()?)?;
    expect(queue, &out, &[5, -1])
}

fn a_float_sum_is_accurate_and_repeats_exactly(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    // Added one by one, these are off by a part in a thousand.
    let (x, out) = (queue.upload(&vec![0.1f32; 200_000])?, queue.alloc(2)?);
    sum(queue, &x, &out.slice(..1)?)?;
    sum(queue, &x, &out.slice(1..)?)?;
    let sums = fetch(queue, &out)?;
    assert!((sums[0] - 20_000.0).abs() < 0.2, "{sums:?}");
    assert_eq!(sums[0], sums[1]);
    Ok(())
}

fn check_prefix_sums<T: Exact>(queue: &Queue) -> Outcome {
    for len in LENGTHS {
        let values = small(len, 6);
        let mut totals = vec![0];
        for value in &values {
            totals.push(totals[totals.len() - 1] + value);
        }
        let (x, out) = (
            Guarded::<T>::new(queue, &values)?,
            Guarded::new(queue, &values)?,
        );
        prefix_sum(queue, &x.inner, &out.inner)?;
        out.expect(queue, totals[1..].iter().copied())?;
        exclusive_prefix_sum(queue, &x.inner, &x.inner)?;
        x.expect(queue, totals[..len].iter().copied())?;
    }
    Ok(())
}

fn prefix_sums_take_every_length(cx: &Context) -> Outcome {
    check_prefix_sums::<f32>(&cx.queue()?)
}

fn prefix_sums_of_integers_wrap(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let x = queue.upload(&[i32::MAX; 5000])?;
    prefix_sum(queue, &x, &x)?;
    let totals: Vec<i32> = (1..=5000).map(|n| i32::MAX.wrapping_mul(n)).collect();
    expect(queue, &x, &totals)
}

fn doubles_are_summed_over_three_levels_of_tiles(cx: &Context) -> Outcome {
    const LEN: usize = 2048 * 2048 + 3;
    cx.require_double()?;
    let queue = &cx.queue()?;
    check_prefix_sums::<f64>(queue)?;
    let (x, total) = (queue.alloc::<f64>(LEN)?, queue.alloc(1)?);
    queue.fill(&x, 5.0)?;
    sum(queue, &x, &total)?;
    expect_all(queue, &total, 5.0 * LEN as f64)
}
