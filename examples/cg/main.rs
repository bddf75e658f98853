//! Solves a sparse system by preconditioned conjugate gradients, with the iteration as a graph.
//!
//! `cargo run --release --example cg -- [MATRIX.mtx] [--rhs B.mtx] [--out X.mtx]`

mod matrix_market;
mod scalars;
mod solver;
mod system;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anstream::{eprintln, println};
use anyhow::{Result, bail, ensure};
use clap::{Parser, value_parser};
use polyqueue::Device;
use polyqueue_examples::{exit_code, open_device};
use sprs::CsMat;

use scalars::Real;
use solver::Solver;
use system::norm;

/// Solves A x = b for a symmetric, definite A. Exits with 1 if it cannot.
#[derive(Parser)]
#[command(name = "cg")]
struct Arguments {
    /// A as a Matrix Market file. With none, a Poisson problem is built.
    matrix: Option<PathBuf>,
    /// b as a Matrix Market file. With none, b is all ones.
    #[arg(long, value_name = "FILE")]
    rhs: Option<PathBuf>,
    /// Where to write x, as a Matrix Market file.
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The relative residual to reach: |b - A x| / |b|.
    #[arg(long, default_value = "1e-8", value_parser = fraction)]
    tolerance: f64,
    /// When to give up. [default: ten times the rows]
    #[arg(long, value_name = "N")]
    max_iterations: Option<u32>,
    /// The points along a side of the Poisson problem's square.
    #[arg(long, default_value_t = 256, conflicts_with = "matrix")]
    #[arg(value_name = "N", value_parser = value_parser!(u16).range(1..=8192))]
    side: u16,
    /// Calculate in f32 on the device, as one without f64 always does.
    #[arg(long)]
    single: bool,
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    let value = text
        .parse()
        .ok()
        .filter(|&value| 0.0 < value && value < 1.0);
    value.ok_or("expected a number between 0 and 1, such as 1e-8")
}

fn main() -> ExitCode {
    exit_code(run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Result<()> {
    if let Some(out) = arguments.out.iter().flat_map(fs::canonicalize).next() {
        let inputs = arguments.matrix.iter().chain(&arguments.rhs);
        let is_input = inputs.flat_map(fs::canonicalize).any(|input| input == out);
        ensure!(
            !is_input,
            "--out would overwrite the input {}",
            out.display()
        );
    }
    let matrix = match &arguments.matrix {
        Some(path) => system::read_matrix(path)?,
        None => system::poisson(arguments.side.into()),
    };
    let b = match &arguments.rhs {
        Some(path) => system::read_vector(path, matrix.rows())?,
        None => vec![1.0; matrix.rows()],
    };
    if let Some((row, column)) = system::asymmetry(&matrix) {
        eprintln!("warning: the matrix is not symmetric at ({row}, {column}), so this may fail");
    }

    let device = open_device()?;
    println!(
        "matrix: {0} x {0}, {1} entries",
        matrix.rows(),
        matrix.nnz()
    );
    let x = if device.info().double() && !arguments.single {
        solve::<f64>(&device, &matrix, &b, arguments)?
    } else {
        solve::<f32>(&device, &matrix, &b, arguments)?
    };
    match &arguments.out {
        Some(path) => matrix_market::write_vector(path, &x),
        None => Ok(()),
    }
}

/// Runs the solver on what remains of the true residual, taken in `f64` on the host, until that is
/// small enough. So a device with only `f32` reaches the same tolerance.
fn solve<T: Real>(
    device: &Device,
    matrix: &CsMat<f64>,
    b: &[f64],
    arguments: &Arguments,
) -> Result<Vec<f64>> {
    let tolerance = arguments.tolerance;
    let rows = u32::try_from(b.len())?;
    let limit = arguments.max_iterations.unwrap_or(rows.saturating_mul(10)) as usize;
    let solver = Solver::<T>::new(device, matrix)?;
    println!("precision: {}", std::any::type_name::<T>());

    let start = Instant::now();
    let (mut x, mut remainder) = (vec![0.0; b.len()], b.to_vec());
    let mut residual = if norm(b) > 0.0 { 1.0 } else { 0.0 };
    let (mut iterations, mut obstacle) = (0, None);
    while residual > tolerance && obstacle.is_none() {
        let shrink_by = (tolerance / residual).clamp(T::REACH, 0.1);
        let run = solver.run(&remainder, shrink_by, limit - iterations)?;
        x.iter_mut().zip(run.x).for_each(|(x, step)| *x += step);
        remainder = system::residual(matrix, &x, b);
        iterations += run.iterations;
        let before = std::mem::replace(&mut residual, norm(&remainder) / norm(b));
        obstacle = if run.broke_down || !residual.is_finite() {
            Some("the matrix is not symmetric and positive definite, or is nearly singular")
        } else if iterations == limit {
            Some("the limit was reached; raise --max-iterations or --tolerance")
        } else if residual > 0.9 * before {
            Some("rounding keeps the residual from falling further; raise --tolerance")
        } else {
            None
        };
    }

    println!("iterations: {iterations}");
    println!("true residual: {residual:.3e}");
    println!("time: {:.3} s", start.elapsed().as_secs_f64());
    match obstacle {
        Some(why) if residual > tolerance || residual.is_nan() => bail!("did not converge: {why}"),
        _ => Ok(x),
    }
}
