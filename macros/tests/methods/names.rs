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
