//! Every function with every type. Values are checked last, so that a driver which executes nothing
//! still gets each program to build, and a checker of races sees each kernel run.

use polyqueue_kernels::*;

use super::small;
use crate::harness::prelude::*;

cases![with_f16, with_f32, with_f64, with_i32, with_u32];

/// Over two tiles of any kernel, and a multiple of nothing.
const ROWS: usize = 127;
const COLUMNS: usize = 67;

/// A buffer that ends where the driver's does, so that a checker of bounds sees any overrun.
fn at_the_end<T: Element>(queue: &Queue, values: &[T]) -> polyqueue::Result<Buffer<T>> {
    // The library rounds an allocation up, but not beyond a power of two.
    let whole = queue.alloc(values.len().next_power_of_two().max(LEN))?;
    let end = whole.slice(whole.len() - values.len()..)?;
    queue.write(&end, values).map(|()| end)
}

/// `extra` enqueues what only some types have, from two inputs to an output.
fn check<T: Element + std::fmt::Debug>(
    cx: &Context,
    of: impl Fn(u16) -> T,
    extra: impl Fn(&Queue, [&Buffer<T>; 3]) -> polyqueue::Result<()>,
) -> Outcome {
    let (queue, len) = (&cx.queue()?, ROWS * COLUMNS);
    let values: Vec<u16> = small(len, 3)
        .iter()
        .map(|v| v.unsigned_abs() % 2 + 1)
        .collect();
    let upload = |values: &[u16]| at_the_end(queue, &Vec::from_iter(values.iter().map(|v| of(*v))));
    let (x, y) = (&upload(&values)?, &upload(&values)?);
    let mut due: Vec<(Buffer<T>, Vec<u16>)> = Vec::new();
    let mut output = |values: Vec<u16>| -> polyqueue::Result<Buffer<T>> {
        let out = upload(&vec![0; values.len()])?;
        due.push((out.clone(), values));
        Ok(out)
    };
    let each = |f: fn(u16) -> u16| Vec::from_iter(values.iter().map(|v| f(*v)));
    add(queue, x, y, &output(each(|v| v + v))?)?;
    subtract(queue, x, y, &output(each(|_| 0))?)?;
    multiply(queue, x, y, &output(each(|v| v * v))?)?;
    minimum(queue, x, y, &output(each(|v| v))?)?;
    maximum(queue, x, y, &output(each(|v| v))?)?;
    let scaled = output(each(|v| 6 * v))?;
    axpy(queue, of(2), x, &scaled)?;
    scale(queue, of(3), &scaled)?;
    extra(queue, [x, y, &output(each(|_| 1))?])?;

    sum(queue, x, &output(vec![values.iter().sum()])?)?;
    dot(queue, x, y, &output(vec![each(|v| v * v).iter().sum()])?)?;
    min(queue, x, &output(vec![1])?)?;
    max(queue, x, &output(vec![2])?)?;
    let mut sums: Vec<u16> = vec![0];
    values
        .iter()
        .for_each(|v| sums.push(sums[sums.len() - 1] + v));
    prefix_sum(queue, x, &output(sums[1..].into())?)?;
    exclusive_prefix_sum(queue, x, &output(sums[..len].into())?)?;

    let turned = (0..len).map(|i| values[i % ROWS * COLUMNS + i / ROWS]);
    transpose(queue, x, ROWS, COLUMNS, &output(turned.collect())?)?;
    // Rows of one entry and of many, since their length chooses the kernel's shape.
    for width in [1, COLUMNS] {
        let starts = Vec::from_iter((0..=ROWS).map(|row| (row * width) as u32));
        let columns = Vec::from_iter(0..(ROWS * width) as u32);
        let matrix = CsrMatrix::upload(queue, len, &starts, &columns, &vec![of(1); ROWS * width])?;
        let rows = values.chunks(width).take(ROWS).map(|row| row.iter().sum());
        spmv(queue, &matrix, x, &output(rows.collect())?)?;
    }
    // Bins that fit local memory, and bins that do not.
    let counts: [Buffer<u32>; 2] = [
        at_the_end(queue, &[9; 2])?,
        at_the_end(queue, &[9; 20_000])?,
    ];
    (counts.iter()).try_for_each(|counts| histogram(queue, x, of(1)..=of(2), counts))?;

    for (out, values) in due {
        expect(queue, &out, &Vec::from_iter(values.into_iter().map(&of)))?;
    }
    let count = |value| values.iter().filter(|v| **v == value).count() as u32;
    for counts in counts {
        let mut counts = fetch(queue, &counts)?;
        counts.retain(|count| *count > 0);
        assert_same(&counts, &[count(1), count(2)]);
    }
    Ok(())
}

/// The sums pass 2,048, where adding 1 to an `f16` changes nothing.
fn with_f16(cx: &Context) -> Outcome {
    let nearest = |value: u16| half::f16::from_f32(value.into());
    check(cx, nearest, |queue, [x, y, out]| divide(queue, x, y, out))
}

fn with_f32(cx: &Context) -> Outcome {
    check(cx, f32::from, |queue, [x, y, out]| divide(queue, x, y, out))
}

fn with_f64(cx: &Context) -> Outcome {
    cx.require_double()?;
    check(cx, f64::from, |queue, [x, y, out]| divide(queue, x, y, out))
}

fn with_i32(cx: &Context) -> Outcome {
    check(cx, i32::from, |queue, [_, _, out]| queue.fill(out, 1))
}

fn with_u32(cx: &Context) -> Outcome {
    check(cx, u32::from, |queue, [_, _, out]| queue.fill(out, 1))
}
