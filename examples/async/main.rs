//! Awaits device work under tokio. Eight tasks share one thread, and none of them blocks it.
//!
//! `cargo run --release --example async`

use std::process::ExitCode;
use std::time::Duration;

use anstream::println;
use anyhow::{Result, ensure};
use polyqueue::{Device, Pending, Queue};
use polyqueue_examples::{exit_code, labelled_queue, open_device};
use tokio::task::JoinSet;

const LEN: u32 = 10_000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    exit_code(run().await)
}

async fn run() -> Result<()> {
    let device = open_device()?;
    // The first use of a stock kernel compiles it, which blocks, so it is done on another thread.
    let warm = device.clone();
    tokio::task::spawn_blocking(move || start_sum(&warm.queue()?, &[0]).map(drop)).await??;

    let tasks: JoinSet<Result<(u32, u32)>> = (1..=8)
        .map(|n| sum_of_multiples(device.clone(), n))
        .collect();
    let mut sums: Vec<(u32, u32)> = tasks.join_all().await.into_iter().collect::<Result<_>>()?;
    sums.sort();
    for (n, sum) in sums {
        println!("the first {LEN} multiples of {n} add up to {sum}");
    }

    // Giving up on a future is safe: the work goes on, and can be awaited again.
    let signal = device.signal(0u32)?;
    let event = signal.reaches(1);
    let early = tokio::time::timeout(Duration::from_millis(10), event.clone()).await;
    ensure!(
        early.is_err(),
        "the event completed before its signal was set"
    );
    signal.store(1);
    event.await?;
    println!("the event completed once its signal was set");
    Ok(())
}

async fn sum_of_multiples(device: Device, n: u32) -> Result<(u32, u32)> {
    let queue = labelled_queue(&device, &format!("task {n}"))?;
    let multiples: Vec<u32> = (1..=LEN).map(|i| i * n).collect();
    Ok((n, start_sum(&queue, &multiples)?.await?[0]))
}

fn start_sum(queue: &Queue, numbers: &[u32]) -> polyqueue::Result<Pending<Vec<u32>>> {
    let sum = queue.alloc(1)?;
    polyqueue_kernels::sum(queue, &queue.upload(numbers)?, &sum)?;
    queue.download(&sum)
}
