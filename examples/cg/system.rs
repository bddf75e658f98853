//! The system to solve, on the host and in `f64`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use sprs::{CsMat, TriMat};

use crate::matrix_market;

/// The five-point Laplacian on a square of `side` by `side` points.
pub fn poisson(side: usize) -> CsMat<f64> {
    let mut matrix = TriMat::new((side * side, side * side));
    for point in 0..side * side {
        matrix.add_triplet(point, point, 4.0);
        let left = (point % side > 0).then(|| point - 1);
        for neighbour in [left, point.checked_sub(side)].into_iter().flatten() {
            matrix.add_triplet(point, neighbour, -1.0);
            matrix.add_triplet(neighbour, point, -1.0);
        }
    }
    matrix.to_csr()
}

/// Reads a matrix, and refuses one that is plainly not definite.
pub fn read_matrix(path: &Path) -> Result<CsMat<f64>> {
    to_definite(&matrix_market::read(path)?).with_context(|| path.display().to_string())
}

fn to_definite(entries: &TriMat<f64>) -> Result<CsMat<f64>> {
    const NOT_DEFINITE: &str = "so it is not positive definite, as conjugate gradients need";
    let ((rows, columns), count) = (entries.shape(), entries.nnz());
    ensure!(
        rows == columns,
        "the matrix is not square, but {rows} x {columns}"
    );
    ensure!(rows > 0, "the matrix is empty");
    ensure!(
        count >= rows,
        "the matrix has {count} entries in {rows} rows, {NOT_DEFINITE}"
    );
    ensure!(
        u32::try_from(count).is_ok(),
        "the matrix has more than 2^32 entries"
    );
    let matrix: CsMat<f64> = entries.to_csr();
    // A negative definite matrix is as good: the solver divides by a diagonal entry.
    let diagonal = diagonal(&matrix);
    for (row, value) in (1..).zip(&diagonal) {
        let has_the_sign = value * diagonal[0].signum() > 0.0;
        ensure!(
            has_the_sign,
            "the matrix has {value} at ({row}, {row}), {NOT_DEFINITE}"
        );
    }
    Ok(matrix)
}

pub fn read_vector(path: &Path, len: usize) -> Result<Vec<f64>> {
    let entries = matrix_market::read(path)?;
    let (rows, columns) = entries.shape();
    ensure!(
        [(len, 1), (1, len)].contains(&(rows, columns)),
        "{}: the right-hand side is {rows} x {columns}, but must be {len} x 1",
        path.display()
    );
    let mut vector = vec![0.0; len];
    for (value, (row, column)) in entries.triplet_iter() {
        vector[row.max(column)] += value;
    }
    Ok(vector)
}

pub fn diagonal(matrix: &CsMat<f64>) -> Vec<f64> {
    let entry = |row| matrix.get(row, row).copied().unwrap_or(0.0);
    (0..matrix.rows()).map(entry).collect()
}

/// A place, counted from 1, whose entry differs from its mirror image by more than rounding.
pub fn asymmetry(matrix: &CsMat<f64>) -> Option<(usize, usize)> {
    matrix.iter().find_map(|(value, (row, column))| {
        let mirror = matrix.get(column, row).unwrap_or(&0.0);
        ((value - mirror).abs() > 1e-9 * value.abs()).then_some((row + 1, column + 1))
    })
}

/// `b - matrix * x`.
pub fn residual(matrix: &CsMat<f64>, x: &[f64], b: &[f64]) -> Vec<f64> {
    let rows = matrix.outer_iterator().zip(b);
    rows.map(|(row, b)| {
        b - row
            .iter()
            .map(|(column, value)| value * x[column])
            .sum::<f64>()
    })
    .collect()
}

/// The Euclidean norm, with no overflow in the squares.
pub fn norm(vector: &[f64]) -> f64 {
    vector.iter().fold(0.0, |norm, &value| value.hypot(norm))
}
