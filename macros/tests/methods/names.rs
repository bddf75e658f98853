//! Names that Rust or the macro has a use for.

use polyqueue::{Grid, Result};

use crate::{host, read};

const N: i32 = 4;

#[polyqueue::program(source = "
    kernel void build(global int *queue, int grid, int self, int N, int n, int None, int _) {
        *queue = grid + 10 * self + 100 * N + 1000 * n + 10000 * None + 100000 * _;
    }
    kernel void match(global int *out) { *out = 1; }
    kernel void match_(global int *out) { *out = 2; }
    kernel void into(global int *out) { *out = 3; }
    kernel void größe(global int *x², int typed) { *x² = typed; }
    kernel void fillAll(global int *out) { *out = 5; }

    struct Grid { int Self, fn; };
    kernel void new(struct Grid neverUsed) {}
    kernel void len() {}
    kernel void to_string() {}")]
#[derive(Clone)]
struct Clashing;

#[test]
fn clashing_names_are_escaped() -> Result<()> {
    let Some(queue) = &host() else { return Ok(()) };
    let (kernels, grid) = (Clashing::build(queue.device())?.clone(), Grid::linear(1));
    let out = queue.zeros(6)?;
    kernels.build_(queue, grid, &out, 1, 2, 3, N, 5, 6)?;
    kernels.match__(queue, grid, &out.slice(1..)?)?;
    kernels.match_(queue, grid, &out.slice(2..)?)?;
    kernels.into_(queue, grid, &out.slice(3..)?)?;
    kernels.größe(queue, grid, &out.slice(4..)?, 4)?;
    kernels.fillAll(queue, grid, &out.slice(5..)?)?;
    assert_eq!(read(queue, &out)?, [654_321, 1, 2, 3, 4, 5]);
    Ok(())
}

#[polyqueue::program(source = "
    typedef struct { int T, t, numRows; } State;
    kernel void digits(global int *out, State s) { *out = 100 * s.T + 10 * s.t + s.numRows; }")]
struct Heat;

#[test]
fn a_member_in_snake_case_keeps_its_name() -> Result<()> {
    let Some(queue) = &host() else { return Ok(()) };
    let (t_, t, num_rows, out) = (1, 2, 3, queue.zeros(1)?);
    let state = HeatState { t_, t, num_rows };
    Heat::build(queue.device())?.digits(queue, Grid::linear(1), &out, state)?;
    assert_eq!(read(queue, &out)?, [123]);
    Ok(())
}
