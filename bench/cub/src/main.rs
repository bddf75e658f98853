//! Times the stock kernels and NVIDIA's CUB in turn, on the same queue and input, and checks that
//! their results are the same. `docs/stock-kernels.md` has the commands.

mod cub;

use std::any::type_name;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use polyqueue::{Backend, Buffer, Device, Grid, Module, Options, Pod, Program, Queue};
use polyqueue_kernels::{Element, histogram, prefix_sum, sum};

use crate::cub::Cub;

const ROUNDS: usize = 7;
const CALLS_PER_ROUND: u32 = 16;

/// Prints the time of each stock kernel and of CUB's, through CUDA.
#[derive(Parser)]
struct Arguments {
    /// The shared library that nvcc made of cub.cu
    library: PathBuf,
    /// The size of the input
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = value_parser!(u16).range(1..=4096))]
    mib: u16,
}

fn main() -> Result<()> {
    let Arguments { library, mib } = Arguments::parse();
    let device = Device::open(&Options::new().backends(&[Backend::Cuda]))?;
    let queue = device.queue()?;
    let bench = Bench {
        cub: Cub::load(&library)?,
        data: device.build(&Program::portable(include_str!("data.cl")))?,
        input: queue.alloc(usize::from(mib) << 20)?,
        queue,
    };
    println!("device: {}", device.info());
    println!("{mib} MiB, the median of {ROUNDS} rounds of {CALLS_PER_ROUND} calls");
    println!("{:<48}{:>10}{:>10}{:>10}", "µs", "ours", "CUB", "speed-up");

    bench.sum()?;
    bench.prefix_sum::<f32>()?;
    bench.prefix_sum::<i32>()?;
    bench.prefix_sum::<f64>()?;
    for bins in [16, 256, 4096, 65536] {
        for used in [bins, 1] {
            bench.histogram(bins, used, bins as f32)?;
        }
    }
    bench.histogram(256, 256, 255i32)
}

struct Bench {
    queue: Queue,
    cub: Cub,
    data: Module,
    input: Buffer<u8>,
}

impl Bench {
    fn sum(&self) -> Result<()> {
        let x = &self.draw::<f32>(-1, 3)?;
        self.compare("sum", "", x, 1, |out| sum(&self.queue, x, out))
    }

    fn prefix_sum<T: Element>(&self) -> Result<()> {
        let x = &self.draw::<T>(-1, 3)?;
        let ours = |out: &_| prefix_sum(&self.queue, x, out);
        self.compare("prefix_sum", "", x, x.len(), ours)
    }

    /// The elements fall into the first `used` bins, each of which is one wide.
    fn histogram<T: Element>(&self, bins: u32, used: u32, high: T) -> Result<()> {
        let x = &self.draw::<T>(0, used)?;
        let ours = |counts: &_| histogram(&self.queue, x, T::zeroed()..=high, counts);
        let detail = format!(", in {used} of {bins} bins");
        self.compare("histogram", &detail, x, bins as usize, ours)
    }

    /// Fills the input with `values` whole numbers, from `low` on.
    fn draw<T: Element>(&self, low: i32, values: u32) -> Result<Buffer<T>> {
        let x = self.input.cast::<T>()?;
        let kernel = self.data.kernel(&format!("draw_{}", type_name::<T>()))?;
        (self.queue).launch_checked(&kernel, Grid::linear(x.len()), (&x, low, values))?;
        Ok(x)
    }

    /// Prints one row. `ours` must write what CUB's function of this name does.
    fn compare<T: Pod, Out: Pod>(
        &self,
        name: &str,
        detail: &str,
        x: &Buffer<T>,
        outputs: usize,
        ours: impl Fn(&Buffer<Out>) -> polyqueue::Result<()>,
    ) -> Result<()> {
        let (queue, ty) = (&self.queue, type_name::<T>());
        let outs: [Buffer<Out>; 2] = [queue.alloc(outputs)?, queue.alloc(outputs)?];
        let words: [Buffer<u32>; 2] = [outs[0].cast()?, outs[1].cast()?];
        // What neither side writes must differ.
        queue.fill(&words[0], 1)?;
        queue.fill(&words[1], 2)?;
        // SAFETY: the name has the input's type, and the output suits our function of that name.
        let theirs = unsafe { (self.cub).prepare(queue, &format!("{name}_{ty}"), x, &outs[1])? };
        let [ours, theirs] = self.medians([
            &|| (0..CALLS_PER_ROUND).try_for_each(|_| ours(&outs[0])),
            &|| theirs.enqueue(queue, CALLS_PER_ROUND),
        ])?;

        let row = format!("{name} of {ty}{detail}");
        let wrong = self.differences(&words)?;
        ensure!(wrong == 0, "{row}: {wrong} words differ from CUB's");
        println!("{row:<48}{ours:>10.1}{theirs:>10.1}{:>10.2}", theirs / ours);
        Ok(())
    }

    /// Each side's microseconds a call. The first round builds programs, and does not count.
    fn medians(&self, sides: [&dyn Fn() -> polyqueue::Result<()>; 2]) -> Result<[f64; 2]> {
        let mut rounds = [[Duration::ZERO; ROUNDS + 1]; 2];
        for round in 0..=ROUNDS {
            for (side, times) in sides.iter().zip(&mut rounds) {
                let start = Instant::now();
                side()?;
                self.queue.finish()?;
                times[round] = start.elapsed() / CALLS_PER_ROUND;
            }
        }
        Ok(rounds.map(|[_, mut times @ ..]| {
            times.sort();
            times[ROUNDS / 2].as_secs_f64() * 1e6
        }))
    }

    fn differences(&self, [a, b]: &[Buffer<u32>; 2]) -> Result<u32> {
        let (kernel, count) = (self.data.kernel("count_differences")?, self.queue.zeros(1)?);
        (self.queue).launch_checked(&kernel, Grid::linear(a.len()), (a, b, &count))?;
        Ok(self.queue.download(&count)?.wait()?[0])
    }
}
