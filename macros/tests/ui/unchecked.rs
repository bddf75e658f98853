#![forbid(unsafe_code)]

use polyqueue::{Grid, Queue};

#[polyqueue::program(source = "kernel void poke(ulong address) { *(global int *)address = 1; }")]
struct Kernels;

fn call(kernels: &Kernels, queue: &Queue) {
    _ = kernels.poke(queue, Grid::linear(1), 0);
}

fn main() {}
