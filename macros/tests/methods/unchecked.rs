//! A kernel that cannot be checked, beside one that can.

use polyqueue::{Grid, Result};

use crate::{host, read};

#[polyqueue::program(source = "
    kernel void forge(global int *out) { *(global int *)(ulong)out = 1; }
    kernel void add(global int *out) { *out += 2; }")]
struct Kernels;

#[test]
fn an_unsafe_method_runs_without_checks() -> Result<()> {
    let Some(queue) = &host() else { return Ok(()) };
    let (kernels, out) = (Kernels::build(queue.device())?, queue.zeros(1)?);
    // SAFETY: one work-item writes the first element.
    unsafe { kernels.forge(queue, Grid::linear(1), &out)? };
    kernels.add(queue, Grid::linear(1), &out)?;
    assert_eq!(read(queue, &out)?, [3]);
    Ok(())
}
