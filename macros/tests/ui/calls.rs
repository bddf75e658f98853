use polyqueue::{Buffer, Grid, Queue};

#[polyqueue::program(source = "kernel void scale(float by, global float *x) {}")]
struct Kernels;

fn call(kernels: &Kernels, queue: &Queue, floats: &Buffer<f32>, integers: &Buffer<i32>) {
    _ = kernels.scale(queue, Grid::linear(1), 2.0, integers);
    _ = kernels.scale(queue, Grid::linear(1), floats);
}

fn main() {}
