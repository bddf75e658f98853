use polyqueue_kernels::{CsrMatrix, scale, spmv, transpose};

use super::{Exact, Guarded, small, typed};
use crate::harness::prelude::*;

cases![
    transpose_takes_every_shape,
    spmv_takes_empty_short_and_long_rows,
    matrices_take_doubles,
    a_matrix_takes_new_values,
];

fn check_transpose<T: Exact>(queue: &Queue) -> Outcome {
    for (rows, columns) in [
        (0, 5),
        (5, 0),
        (1, 1),
        (1, 130),
        (130, 1),
        (64, 64),
        (97, 131),
    ] {
        let values: Vec<i16> = (0..(rows * columns) as i16).collect();
        let (x, out) = (
            Guarded::<T>::new(queue, &values)?,
            Guarded::new(queue, &values)?,
        );
        transpose(queue, &x.inner, rows, columns, &out.inner)?;
        let turned = (0..values.len()).map(|i| values[i % rows * columns + i / rows]);
        out.expect(queue, turned)?;
    }
    Ok(())
}

fn transpose_takes_every_shape(cx: &Context) -> Outcome {
    check_transpose::<f32>(&cx.queue()?)
}

/// A GPU gives longer rows more work-items, so the longest row varies.
fn check_spmv<T: Exact>(queue: &Queue) -> Outcome {
    let mut random = fastrand::Rng::with_seed(8);
    for (rows, columns, longest) in [
        (0, 3, 0),
        (3, 0, 0),
        (601, 77, 5),
        (70, 90, 50),
        (19, 50, 400),
    ] {
        let xs = small(columns, 9);
        let (mut starts, mut indices, mut values, mut ys) = (vec![0], vec![], vec![], vec![]);
        for _ in 0..rows {
            let mut y = 0;
            for _ in 0..random.usize(..=longest) {
                let (column, value) = (random.usize(..columns), random.i16(-8..8));
                indices.push(column as u32);
                values.push(value);
                y += value * xs[column];
            }
            starts.push(indices.len() as u32);
            ys.push(y);
        }
        let matrix = CsrMatrix::upload(queue, columns, &starts, &indices, &typed::<T>(values))?;
        assert_eq!((matrix.rows(), matrix.columns()), (rows, columns));
        let (x, y) = (
            Guarded::new(queue, &xs)?,
            Guarded::new(queue, &vec![77; rows])?,
        );
        spmv(queue, &matrix, &x.inner, &y.inner)?;
        y.expect(queue, ys)?;
    }
    Ok(())
}

fn spmv_takes_empty_short_and_long_rows(cx: &Context) -> Outcome {
    check_spmv::<f32>(&cx.queue()?)
}

fn matrices_take_doubles(cx: &Context) -> Outcome {
    cx.require_double()?;
    check_transpose::<f64>(&cx.queue()?)?;
    check_spmv::<f64>(&cx.queue()?)
}

fn a_matrix_takes_new_values(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let matrix = CsrMatrix::upload(queue, 2, &[0, 1, 3], &[1, 0, 1], &[1.0f32, 2.0, 3.0])?;
    let (x, y) = (queue.upload(&[10.0, 1.0])?, queue.alloc(2)?);
    scale(queue, 2.0, matrix.values())?;
    spmv(queue, &matrix, &x, &y)?;
    expect(queue, &y, &[2.0, 46.0])
}
