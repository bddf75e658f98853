//! Keeps one kernel running and feeds it jobs through a ring of signals.
//!
//! `cargo run --release --example worker -- [--jobs N] [--queues N]`

use std::process::ExitCode;
use std::time::Instant;

use anstream::println;
use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use polyqueue::{Device, Grid, HostBatch, Queue, Signal, Signals};
use polyqueue_examples::{Built, exit_code, labelled_queue, open_device};

const SLOTS: usize = 1024;

#[polyqueue::program(path = "worker/worker.cl")]
struct Kernels;

/// Starts a kernel, feeds it jobs, checks every answer and stops it; then does so again.
#[derive(Parser)]
#[command(name = "worker")]
struct Arguments {
    /// The jobs for each of the two runs.
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    jobs: u32,
    /// The queues that take turns to announce jobs. Some may share the kernel's hardware queue.
    #[arg(long, value_name = "N", default_value_t = 8)]
    #[arg(value_parser = value_parser!(u16).range(1..=256))]
    queues: u16,
    /// Wait for the kernel without stopping it, to see the time-out. Try POLYQUEUE_TIMEOUT=2.
    #[arg(long)]
    forget_to_stop: bool,
}

fn main() -> ExitCode {
    exit_code(run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Result<()> {
    let device = open_device()?;
    ensure!(
        device.info().kernel_signals(),
        "a running kernel cannot see signals on {}; try POLYQUEUE_BACKEND=host",
        device.info()
    );
    let worker = Worker::new(&device)?;
    let feeders = (0..arguments.queues)
        .map(|number| labelled_queue(&device, &format!("feeder {number}")))
        .collect::<Result<Vec<_>, _>>()?;

    for round in 1..=2 {
        let start = Instant::now();
        worker.start()?;
        let checked = feed(&worker, &feeders, arguments.jobs)?;
        if !arguments.forget_to_stop {
            feeders[0].write_signal(&worker.stop, 1)?;
        }
        worker.queue.finish()?;
        let seconds = start.elapsed().as_secs_f64();
        println!("run {round}: {checked} answers right, kernel stopped, {seconds:.3} s");
    }
    Ok(())
}

/// Fills the ring, announces it, waits for the answers and checks them, until `count` are done.
fn feed(worker: &Worker, feeders: &[Queue], count: u32) -> Result<u64> {
    let job = |number: u64| (number as u32).wrapping_mul(2_654_435_761);
    let slot = |number: u64| number as usize % SLOTS;
    let first = worker.served.load();
    let last = first + u64::from(count);
    let mut checked = 0;
    for (start, feeder) in (first..last).step_by(SLOTS).zip(feeders.iter().cycle()) {
        let end = last.min(start + SLOTS as u64);
        for number in start..end {
            worker.jobs.get(slot(number)).unwrap().store(job(number));
        }
        feeder.write_signal(&worker.posted, end)?;
        worker.served.reaches(end).wait()?;
        for number in start..end {
            let answer = worker.answers.get(slot(number)).unwrap().load();
            let right = u64::from(job(number)).pow(2) + number;
            ensure!(answer == right, "job {number} gave {answer}, not {right}");
            checked += 1;
        }
    }
    Ok(checked)
}

struct Worker {
    queue: Queue,
    kernels: Built<Kernels>,
    jobs: Signals<u32>,
    answers: Signals<u64>,
    posted: Signal<u64>,
    served: Signal<u64>,
    stop: Signal<u32>,
}

impl Worker {
    fn new(device: &Device) -> Result<Self> {
        let kernels = Built::new(
            device,
            Kernels::program(),
            Kernels::from_module,
            |program| program.host_kernel("serve", serve),
        )?;
        Ok(Self {
            queue: labelled_queue(device, "worker")?,
            kernels,
            jobs: device.signals(SLOTS)?,
            answers: device.signals(SLOTS)?,
            posted: device.signal(0)?,
            served: device.signal(0)?,
            stop: device.signal(0)?,
        })
    }

    fn start(&self) -> Result<()> {
        self.stop.store(0);
        let (jobs, answers, slots) = (&self.jobs, &self.answers, SLOTS as u32);
        let (posted, served, stop) = (&self.posted, &self.served, &self.stop);
        let (queue, grid) = (&self.queue, Grid::linear(1));
        match &self.kernels {
            Built::Checked(kernels) => {
                kernels.serve(queue, grid, jobs, answers, slots, posted, served, stop)?
            }
            Built::InRust(module) => {
                let args = (jobs, answers, slots, posted, served, stop);
                // SAFETY: the kernel touches only signals, and those of the ring below `slots`.
                unsafe { queue.launch(&module.kernel("serve")?, grid, args)? }
            }
        }
        Ok(())
    }
}

impl Drop for Worker {
    /// A store from the host releases the kernel on every way out, whatever the queues are doing.
    fn drop(&mut self) {
        self.stop.store(1);
    }
}

/// `worker.cl` in Rust, for a host with no C++ compiler.
fn serve(batch: &HostBatch) {
    let [jobs, stop] = [0, 5].map(|arg| batch.signals::<u32>(arg));
    let [answers, posted, served] = [1, 3, 4].map(|arg| batch.signals::<u64>(arg));
    while stop.load(0) == 0 {
        let (start, end) = (served.load(0), posted.load(0));
        for number in start..end {
            let slot = number as usize % SLOTS;
            let job = u64::from(jobs.load(slot));
            answers.store(slot, job * job + number);
        }
        served.store(0, end);
        std::thread::yield_now();
    }
}
