//! The kernels of `cg.cl`, and the same in Rust for a host with no C++ compiler.

use std::ops::Neg;

use polyqueue::{Buffer, Device, Grid, HostBatch, Program, Queue, Result};
use polyqueue_examples::Built;
use polyqueue_kernels::Float;

/// Places in the buffer of scalars. `PQ` is the dot product of `p` and `q`, and so on.
pub const PQ: usize = 0;
pub const RZ: usize = 1;
pub const RR: usize = 2;
const OLD_RZ: usize = 3;
/// The solver stops when `RR` is down to this.
pub const GOAL: usize = 4;
pub const ALPHA: usize = 5;
pub const MINUS_ALPHA: usize = 6;
pub const BETA: usize = 7;
pub const SCALARS: usize = 8;

/// Places in the buffer of progress.
pub const STATE: usize = 0;
pub const ITERATIONS: usize = 1;

pub const RUNNING: u32 = 0;
const CONVERGED: u32 = 1;
pub const BROKE_DOWN: u32 = 2;

#[polyqueue::program(path = "cg/cg.cl", defines(T = "float"))]
pub struct Single;

#[polyqueue::program(path = "cg/cg.cl", defines(T = "double"))]
pub struct Double;

/// The method of either kernel.
pub type Choose<T> =
    fn(&<T as Real>::Kernels, &Queue, Grid, &Buffer<T>, &Buffer<u32>) -> Result<()>;

/// The type that the device calculates in.
pub trait Real: Float + Default + Neg<Output = Self> {
    type Kernels;
    const CHOOSE_STEP: Choose<Self>;
    const CHOOSE_DIRECTION: Choose<Self>;
    /// The most that one run of the solver is asked to shrink the residual by.
    const REACH: f64;

    fn build(device: &Device) -> Result<Built<Self::Kernels>>;
    fn nearest(value: f64) -> Self;
}

impl Real for f32 {
    type Kernels = Single;
    const CHOOSE_STEP: Choose<Self> = Single::choose_step;
    const CHOOSE_DIRECTION: Choose<Self> = Single::choose_direction;
    const REACH: f64 = 1e-5;

    fn build(device: &Device) -> Result<Built<Single>> {
        Built::new(
            device,
            Single::program(),
            Single::from_module,
            in_rust::<Self>,
        )
    }

    fn nearest(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    type Kernels = Double;
    const CHOOSE_STEP: Choose<Self> = Double::choose_step;
    const CHOOSE_DIRECTION: Choose<Self> = Double::choose_direction;
    const REACH: f64 = 1e-14;

    fn build(device: &Device) -> Result<Built<Double>> {
        Built::new(
            device,
            Double::program(),
            Double::from_module,
            in_rust::<Self>,
        )
    }

    fn nearest(value: f64) -> Self {
        value
    }
}

fn in_rust<T: Real>(program: Program) -> Program {
    program
        .host_kernel("choose_step", choose_step::<T>)
        .host_kernel("choose_direction", choose_direction::<T>)
}

fn choose_step<T: Real>(batch: &HostBatch) {
    let (scalars, progress) = (batch.buffer::<T>(0), batch.buffer::<u32>(1));
    let curves_up = scalars.get(PQ) > T::default();
    if progress.get(STATE) == RUNNING && !curves_up {
        progress.set(STATE, BROKE_DOWN);
    }
    let alpha = match progress.get(STATE) {
        RUNNING => scalars.get(RZ) / scalars.get(PQ),
        _ => T::default(),
    };
    scalars.set(ALPHA, alpha);
    scalars.set(MINUS_ALPHA, -alpha);
    scalars.set(OLD_RZ, scalars.get(RZ));
}

fn choose_direction<T: Real>(batch: &HostBatch) {
    let (scalars, progress) = (batch.buffer::<T>(0), batch.buffer::<u32>(1));
    if progress.get(STATE) == RUNNING {
        progress.set(ITERATIONS, progress.get(ITERATIONS) + 1);
        if scalars.get(RR) <= scalars.get(GOAL) {
            progress.set(STATE, CONVERGED);
        }
    }
    let beta = match progress.get(STATE) {
        RUNNING => scalars.get(RZ) / scalars.get(OLD_RZ),
        _ => T::default(),
    };
    scalars.set(BETA, beta);
}
