//! Replays a range of work several times, as a profiler would, without changing its result.
//!
//! `cargo run --release --example replay`

use std::process::ExitCode;

use anstream::println;
use anyhow::{Context, Result, ensure};
use polyqueue_examples::{exit_code, open_device};
use polyqueue_kernels::{prefix_sum, scale};

const LEN: usize = 1 << 20;
const COUNTERS: [&str; 3] = ["memory traffic", "cache hits", "instructions"];

fn main() -> ExitCode {
    exit_code(run())
}

fn run() -> Result<()> {
    let queue = open_device()?.queue()?;
    let values = queue.upload(&vec![1u32; LEN])?;

    // Both steps work in place, so running them twice would give another result.
    let range = queue.begin_range()?;
    scale(&queue, 3, &values)?;
    prefix_sum(&queue, &values, &values)?;
    let replay = range.end(COUNTERS.len(), |pass| {
        println!("pass {pass}: a profiler would now count {}", COUNTERS[pass]);
        Ok(())
    })?;
    for (number, pass) in replay.passes.iter().enumerate() {
        println!("pass {number} took {:.1?}", pass.elapsed);
        for dispatch in &pass.dispatches {
            println!("  {:<18}{:>10.1?}", dispatch.name, dispatch.elapsed);
        }
    }
    let total = queue.download(&values.slice(LEN - 1..)?)?.wait()?[0];
    ensure!(total as usize == 3 * LEN, "the total is wrong: {total}");
    println!("the total is {total}, as after one plain run");

    // A copy into device memory makes a range decline. Its work still runs, once.
    let range = queue.begin_range()?;
    queue.write(&values.slice(..1)?, &[7])?;
    scale(&queue, 3, &values)?;
    let replay = range.end(COUNTERS.len(), |_| Ok(()))?;
    let reason = replay
        .declined
        .context("a range with a write was replayed")?;
    println!("a range with a write is declined, because {reason}");
    Ok(())
}
