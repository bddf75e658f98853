use polyqueue_kernels::{add, axpy, divide, dot, maximum, minimum, multiply, scale, subtract};

use super::{Exact, Guarded, LENGTHS, small};
use crate::harness::prelude::*;

cases![
    axpy_and_scale_take_every_length,
    axpy_and_scale_take_doubles,
    each_binary_operation_is_right,
    an_output_may_be_an_input,
    integers_wrap_and_keep_their_sign,
    division_is_within_rounding,
    minimum_and_maximum_prefer_a_number_to_nan,
    a_stored_factor_is_read_each_time_a_graph_runs,
];

fn check_axpy_and_scale<T: Exact>(queue: &Queue) -> Outcome {
    for len in LENGTHS {
        let (xs, ys) = (small(len, 1), small(len, 2));
        let (x, y) = (Guarded::<T>::new(queue, &xs)?, Guarded::new(queue, &ys)?);
        axpy(queue, T::from(3), &x.inner, &y.inner)?;
        scale(queue, T::from(-2), &y.inner)?;
        y.expect(queue, xs.iter().zip(&ys).map(|(x, y)| -2 * (3 * x + y)))?;
    }
    Ok(())
}

fn axpy_and_scale_take_every_length(cx: &Context) -> Outcome {
    check_axpy_and_scale::<f32>(&cx.queue()?)
}

fn axpy_and_scale_take_doubles(cx: &Context) -> Outcome {
    cx.require_double()?;
    check_axpy_and_scale::<f64>(&cx.queue()?)
}

fn each_binary_operation_is_right(cx: &Context) -> Outcome {
    type Stock = fn(&Queue, &Buffer<f32>, &Buffer<f32>, &Buffer<f32>) -> polyqueue::Result<()>;
    type Plain = fn(i16, i16) -> i16;
    let operations: [(Stock, Plain); 5] = [
        (add, |a, b| a + b),
        (subtract, |a, b| a - b),
        (multiply, |a, b| a * b),
        (minimum, i16::min),
        (maximum, i16::max),
    ];
    let queue = &cx.queue()?;
    let (xs, ys) = (small(2500, 1), small(2500, 2));
    let (x, y) = (Guarded::new(queue, &xs)?, Guarded::new(queue, &ys)?);
    let out = Guarded::new(queue, &xs)?;
    for (stock, plain) in operations {
        stock(queue, &x.inner, &y.inner, &out.inner)?;
        out.expect(queue, xs.iter().zip(&ys).map(|(&x, &y)| plain(x, y)))?;
    }
    Ok(())
}

fn an_output_may_be_an_input(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let values = small(5000, 3);
    let x = Guarded::<f32>::new(queue, &values)?;
    let same = x.whole.slice(1..=values.len())?;
    multiply(queue, &x.inner, &x.inner, &same)?;
    axpy(queue, 2.0, &same, &x.inner)?;
    x.expect(queue, values.iter().map(|x| 3 * x * x))
}

fn integers_wrap_and_keep_their_sign(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let x = queue.upload(&[i32::MAX, i32::MIN, -1])?;
    let y = queue.upload(&[3, 1, 5])?;
    axpy(queue, 3, &x, &y)?;
    expect(queue, &y, &[i32::MIN, i32::MIN + 1, 2])?;
    let out = queue.alloc::<i32>(3)?;
    minimum(queue, &x, &y, &out)?;
    expect(queue, &out, &[i32::MIN, i32::MIN, -1])?;
    minimum::<u32>(queue, &x.cast()?, &y.cast()?, &out.cast()?)?;
    expect(queue, &out, &[i32::MAX, i32::MIN, 2])
}

fn division_is_within_rounding(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let a = queue.upload(&[1.0f32, -7.5, 1.0])?;
    divide(queue, &a, &queue.upload(&[3.0, 2.5, 0.0])?, &a)?;
    let found = fetch(queue, &a)?;
    let is_near = |index: usize, right: f32| (found[index] / right - 1.0).abs() < 4e-7;
    assert!(is_near(0, 1.0 / 3.0) && is_near(1, -3.0), "{found:?}");
    assert_eq!(found[2], f32::INFINITY);
    Ok(())
}

fn minimum_and_maximum_prefer_a_number_to_nan(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let a = queue.upload(&[f32::NAN, 2.0])?;
    let b = queue.upload(&[1.0, f32::NAN])?;
    for operation in [minimum, maximum] {
        let out = queue.zeros(2)?;
        operation(queue, &a, &b, &out)?;
        expect(queue, &out, &[1.0, 2.0])?;
    }
    Ok(())
}

fn a_stored_factor_is_read_each_time_a_graph_runs(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let (x, factor) = (queue.upload(&[1.0f32, 1.0])?, queue.alloc(1)?);
    let graph = cx.device()?.graph(|queue| {
        dot(queue, &x, &x, &factor)?;
        scale(queue, &factor, &x)
    })?;
    queue.run(&graph)?;
    queue.run(&graph)?;
    expect_all(queue, &x, 16.0)
}
