//! Conjugate gradients with a Jacobi preconditioner, on the device.

use polyqueue::{Buffer, Device, Graph, Grid, Queue, Result};
use polyqueue_examples::{Built, labelled_queue};
use polyqueue_kernels::{CsrMatrix, add, axpy, dot, multiply, scale, spmv};
use sprs::CsMat;

use crate::scalars::*;
use crate::system;

/// Asking the device how far it is makes it wait for the host, so that is not done every time.
const ITERATIONS_PER_LOOK: usize = 16;

pub struct Solver<T: Real> {
    queue: Queue,
    /// The matrix on the device is divided by this, to be positive and within the range of `f32`.
    matrix_scale: f64,
    start: Graph,
    iteration: Graph,
    x: Buffer<T>,
    r: Buffer<T>,
    goal: Buffer<T>,
    progress: Buffer<u32>,
}

pub struct Run {
    pub x: Vec<f64>,
    pub iterations: usize,
    /// The solver met a direction that a positive definite matrix does not have.
    pub broke_down: bool,
}

impl<T: Real> Solver<T> {
    pub fn new(device: &Device, matrix: &CsMat<f64>) -> Result<Self> {
        let queue = labelled_queue(device, "solver")?;
        let diagonal = system::diagonal(matrix);
        let matrix_scale = diagonal[0];
        let a = CsrMatrix::upload(
            &queue,
            matrix.cols(),
            &convert(matrix.indptr().raw_storage(), |start| start as u32),
            &convert(matrix.indices(), |column| column as u32),
            &convert(matrix.data(), |value| T::nearest(value / matrix_scale)),
        )?;
        let jacobi = queue.upload(&convert(&diagonal, |value| {
            T::nearest(matrix_scale / value)
        }))?;

        let vector = || queue.alloc::<T>(matrix.rows());
        let (x, r, z, p, q) = (vector()?, vector()?, vector()?, vector()?, vector()?);
        let (scalars, progress) = (queue.zeros::<T>(SCALARS)?, queue.alloc::<u32>(2)?);
        let scalar = |place: usize| scalars.slice(place..=place);
        let (kernels, grid) = (T::build(device)?, Grid::linear(1));
        let choose = |queue: &Queue, method: Choose<T>, name: &str| match &kernels {
            Built::Checked(kernels) => method(kernels, queue, grid, &scalars, &progress),
            // SAFETY: one work-item touches the places that `scalars.rs` names.
            Built::InRust(module) => unsafe {
                queue.launch(&module.kernel(name)?, grid, (&scalars, &progress))
            },
        };

        let start = device.graph(|queue| {
            queue.fill(&progress, 0)?;
            queue.fill(&x, T::default())?;
            multiply(queue, &jacobi, &r, &p)?;
            dot(queue, &r, &p, &scalar(RZ)?)
        })?;
        let iteration = device.graph(|queue| {
            spmv(queue, &a, &p, &q)?;
            dot(queue, &p, &q, &scalar(PQ)?)?;
            choose(queue, T::CHOOSE_STEP, "choose_step")?;
            axpy(queue, &scalar(ALPHA)?, &p, &x)?;
            axpy(queue, &scalar(MINUS_ALPHA)?, &q, &r)?;
            multiply(queue, &jacobi, &r, &z)?;
            dot(queue, &r, &z, &scalar(RZ)?)?;
            dot(queue, &r, &r, &scalar(RR)?)?;
            choose(queue, T::CHOOSE_DIRECTION, "choose_direction")?;
            scale(queue, &scalar(BETA)?, &p)?;
            add(queue, &z, &p, &p)
        })?;
        Ok(Self {
            goal: scalar(GOAL)?,
            queue,
            matrix_scale,
            start,
            iteration,
            x,
            r,
            progress,
        })
    }

    /// Iterates from zero until the residual, as the iteration tracks it, is `tolerance` times `b`,
    /// or for `limit` iterations. `b` is not zero.
    pub fn run(&self, b: &[f64], tolerance: f64, limit: usize) -> Result<Run> {
        let (queue, b_scale) = (&self.queue, system::norm(b));
        queue.write(&self.r, &convert(b, |value| T::nearest(value / b_scale)))?;
        queue.fill(&self.goal, T::nearest(tolerance * tolerance))?;
        queue.run(&self.start)?;
        let mut progress = [RUNNING, 0];
        while progress[STATE] == RUNNING && (progress[ITERATIONS] as usize) < limit {
            for _ in 0..ITERATIONS_PER_LOOK.min(limit - progress[ITERATIONS] as usize) {
                queue.run(&self.iteration)?;
            }
            queue.read(&self.progress, &mut progress)?;
        }
        let x = queue.download(&self.x)?.wait()?;
        Ok(Run {
            x: convert(&x, |value| value.into() * (b_scale / self.matrix_scale)),
            iterations: progress[ITERATIONS] as usize,
            broke_down: progress[STATE] == BROKE_DOWN,
        })
    }
}

fn convert<A: Copy, B>(values: &[A], convert: impl Fn(A) -> B) -> Vec<B> {
    values.iter().copied().map(convert).collect()
}
