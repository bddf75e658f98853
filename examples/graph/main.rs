//! Records 1,000 small launches as a graph, and compares running it with launching them.
//!
//! `cargo run --release --example graph`

use std::process::ExitCode;
use std::time::Instant;

use anstream::println;
use anyhow::{Result, ensure};
use polyqueue::{Grid, HostBatch, Queue};
use polyqueue_examples::{Built, exit_code, open_device};

const CELLS: usize = 64;
const STEPS: usize = 1000;
const RUNS: usize = 3;

#[polyqueue::program(path = "graph/heat.cl")]
struct Heat;

fn main() -> ExitCode {
    exit_code(run())
}

fn run() -> Result<()> {
    let device = open_device()?;
    let queue = device.queue()?;
    let heat = Built::new(&device, Heat::program(), Heat::from_module, |program| {
        program.host_kernel("diffuse", diffuse)
    })?;
    let grid = Grid::linear(CELLS);
    let (rod, scratch) = (queue.alloc::<f32>(CELLS)?, queue.alloc::<f32>(CELLS)?);

    // One function serves both ways, since a graph is recorded through a `&Queue`.
    let simulate = |queue: &Queue| {
        queue.fill(&rod, 0.0)?;
        queue.fill(&rod.slice(..1)?, 100.0)?;
        for (now, next) in [(&rod, &scratch), (&scratch, &rod)].repeat(STEPS / 2) {
            match &heat {
                Built::Checked(heat) => heat.diffuse(queue, grid, now, next)?,
                // SAFETY: each work-item writes its own cell of one buffer, and reads within another.
                Built::InRust(module) => unsafe {
                    queue.launch(&module.kernel("diffuse")?, grid, (now, next))?
                },
            }
        }
        Ok(())
    };
    let graph = device.graph(simulate)?;

    let measure = |name: &str, enqueue: &dyn Fn() -> polyqueue::Result<()>| {
        let mut best = f64::INFINITY;
        for _ in 0..RUNS {
            let start = Instant::now();
            enqueue()?;
            queue.finish()?;
            best = best.min(start.elapsed().as_secs_f64());
        }
        println!("{name}: {:.2} µs a step", best * 1e6 / STEPS as f64);
        queue.download(&rod)?.wait()
    };
    let launched = measure("launched", &|| simulate(&queue))?;
    let replayed = measure("as a graph", &|| queue.run(&graph))?;
    ensure!(launched == replayed, "the two ways disagree");
    println!(
        "both leave the middle of the rod at {:.1} degrees",
        replayed[CELLS / 2]
    );
    Ok(())
}

/// `heat.cl` in Rust, for a host with no C++ compiler.
fn diffuse(batch: &HostBatch) {
    let [now, next] = [0, 1].map(|arg| batch.buffer::<f32>(arg));
    for i in batch.spans().flatten() {
        if i == 0 || i + 1 == now.len() {
            next.set(i, now.get(i));
        } else {
            next.set(
                i,
                0.25 * (now.get(i - 1) + now.get(i + 1)) + 0.5 * now.get(i),
            );
        }
    }
}
