//! Measures the stock kernels against a triad in the same run.
//!
//! `cargo run --release --example bandwidth -- [--mib N]`

use std::process::ExitCode;
use std::time::Instant;

use anstream::println;
use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use polyqueue::{Buffer, Grid, HostBatch, Queue};
use polyqueue_examples::{Built, exit_code, open_device};
use polyqueue_kernels::{add, axpy, dot, histogram, max, prefix_sum, scale, sum, transpose};

const MIB: u64 = 1 << 20;
const ROUNDS: usize = 5;
const CALLS_PER_ROUND: u32 = 8;

/// Prints the bandwidth of each stock kernel on `f32`, counting each input and output once.
#[derive(Parser)]
#[command(name = "bandwidth")]
struct Arguments {
    /// The size of each of three arrays. [default: 1024, or less on a small device]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=1 << 20))]
    mib: Option<u64>,
}

#[polyqueue::program(path = "bandwidth/triad.cl")]
struct Triad;

type Work<'a> = &'a dyn Fn() -> polyqueue::Result<()>;

fn main() -> ExitCode {
    exit_code(run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Result<()> {
    let device = open_device()?;
    let queue = &device.queue()?;
    let room = (device.info().memory() / 16).min(device.info().max_allocation());
    let mib = arguments.mib.unwrap_or((room / MIB).clamp(1, 1024));
    let len = usize::try_from(mib * MIB)? / size_of::<f32>();
    let array = |value: f32| -> Result<Buffer<f32>> {
        let array = queue.alloc(len)?;
        queue.fill(&array, value)?;
        Ok(array)
    };
    let (a, b, c) = (&array(0.0)?, &array(1.0)?, &array(2.0)?);
    let (number, counts) = (&queue.alloc::<f32>(1)?, &queue.alloc::<u32>(256)?);
    let rows = 1 << (len.trailing_zeros() / 2);

    let built = Built::new(&device, Triad::program(), Triad::from_module, |program| {
        program.host_kernel("triad", triad)
    })?;
    let (grid, a4, b4, c4) = (Grid::linear(len / 4), &a.cast()?, &b.cast()?, &c.cast()?);
    let triad = || match &built {
        Built::Checked(kernels) => kernels.triad(queue, grid, a4, b4, c4),
        // SAFETY: each work-item touches its own four elements of each array.
        Built::InRust(module) => unsafe { queue.launch(&module.kernel("triad")?, grid, (a, b, c)) },
    };
    // With the number of arrays that each reads and writes. The histogram counts the ramp that the
    // prefix sum leaves.
    let kernels: [(&str, u64, Work); 10] = [
        ("triad", 3, &triad),
        ("axpy", 3, &|| axpy(queue, 2.0, b, a)),
        ("scale", 2, &|| scale(queue, 0.5, a)),
        ("add", 3, &|| add(queue, b, c, a)),
        ("sum", 1, &|| sum(queue, b, number)),
        ("max", 1, &|| max(queue, b, number)),
        ("dot", 2, &|| dot(queue, b, c, number)),
        ("transpose", 2, &|| transpose(queue, b, rows, len / rows, a)),
        ("prefix_sum", 2, &|| prefix_sum(queue, b, a)),
        ("histogram", 1, &|| {
            histogram(queue, a, 0.0..=len as f32, counts)
        }),
    ];

    println!("{mib} MiB an array, the median of {ROUNDS} rounds of {CALLS_PER_ROUND} calls");
    let mut reference = None;
    for (name, arrays, work) in kernels {
        let rate = (arrays * mib * MIB) as f64 / seconds_per_call(queue, work)?;
        let share = 100.0 * rate / *reference.get_or_insert(rate);
        println!(
            "{name:<12}{:>9.1} GB/s{share:>6.0}% of the triad",
            rate / 1e9
        );
    }

    let product = f64::from(queue.download(number)?.wait()?[0]);
    let bins = queue.download(counts)?.wait()?;
    let counted: f64 = bins.into_iter().map(f64::from).sum();
    let near = |value: f64, right: usize| (value / right as f64 - 1.0).abs() < 1e-4;
    ensure!(
        near(product, 2 * len),
        "the dot product is wrong: {product}"
    );
    ensure!(
        near(counted, len),
        "the histogram is wrong: {counted} counted"
    );
    Ok(())
}

fn seconds_per_call(queue: &Queue, work: Work) -> Result<f64> {
    // The first call builds the program.
    work()?;
    queue.finish()?;
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let start = Instant::now();
        (0..CALLS_PER_ROUND).try_for_each(|_| work())?;
        queue.finish()?;
        rounds.push(start.elapsed() / CALLS_PER_ROUND);
    }
    rounds.sort();
    Ok(rounds[ROUNDS / 2].as_secs_f64())
}

/// `triad.cl` in Rust, for a host with no C++ compiler.
fn triad(batch: &HostBatch) {
    let [a, b, c] = [0, 1, 2].map(|arg| batch.buffer::<f32>(arg));
    for span in batch.spans() {
        (4 * span.start..4 * span.end).for_each(|i| a.set(i, b.get(i) + 2.0 * c.get(i)));
    }
}
