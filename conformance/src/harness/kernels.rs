//! The kernels that most cases use. Each has a Rust twin, so the host needs no compiler for them.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use polyqueue::{Buffer, Device, Grid, HostBatch, Kernel, Program, Queue, Result};

use super::check::filled;

/// About how long `Kernels::slow_step` runs on `LEN` elements.
const SLOW: Duration = Duration::from_millis(10);

/// Ends the search for that many rounds on a driver that cuts long loops short, as llvmpipe does.
const MAX_ROUNDS: u32 = 1 << 22;

/// The common kernels, built for one device, behind safe calls.
#[derive(Clone)]
pub struct Kernels {
    /// `step_all(global uint *data, uint factor, uint addend)`
    pub step: Kernel,
    /// `sum(global const uint *a, global const uint *b, global uint *out)`
    pub sum: Kernel,
    slow_step: Kernel,
    slow_rounds: Arc<OnceLock<u32>>,
}

impl Kernels {
    /// Their program.
    pub fn program() -> Program {
        Program::portable(include_str!("common.cl"))
            .host_kernel("step_all", step)
            .host_kernel("slow_step", |batch| {
                let rounds = u64::from(batch.value::<u32>(3));
                let items = batch.spans().map(|span| span.len() as u64).sum::<u64>();
                std::thread::sleep(Duration::from_nanos(rounds * items));
                step(batch);
            })
            .host_kernel("sum", |batch| {
                let [a, b, out] = [0, 1, 2].map(|arg| batch.buffer::<u32>(arg));
                for i in batch.spans().flatten() {
                    out.set(i, a.get(i).wrapping_add(b.get(i)));
                }
            })
    }

    /// Builds them.
    pub fn build(device: &Device) -> Result<Self> {
        let module = device.build(&Self::program())?;
        Ok(Self {
            step: module.kernel("step_all")?,
            sum: module.kernel("sum")?,
            slow_step: module.kernel("slow_step")?,
            slow_rounds: Arc::default(),
        })
    }

    /// `data = data * factor + addend`, wrapping. With a factor of 10, each step appends a digit.
    pub fn step(&self, queue: &Queue, data: &Buffer<u32>, factor: u32, addend: u32) -> Result<()> {
        // SAFETY: each work-item touches its own element.
        unsafe { queue.launch(&self.step, Grid::linear(data.len()), (data, factor, addend)) }
    }

    /// A `step` that keeps the device busy for long enough that unordered work would overtake it.
    pub fn slow_step(
        &self,
        queue: &Queue,
        data: &Buffer<u32>,
        factor: u32,
        addend: u32,
    ) -> Result<()> {
        let rounds = match self.slow_rounds.get() {
            Some(&rounds) => rounds,
            None => {
                let rounds = self.calibrate(queue.device())?;
                *self.slow_rounds.get_or_init(|| rounds)
            }
        };
        self.burn(queue, data, [factor, addend, rounds])
    }

    /// `out = a + b`, wrapping. `out` is apart from the others, or the very same range.
    pub fn sum(
        &self,
        queue: &Queue,
        a: &Buffer<u32>,
        b: &Buffer<u32>,
        out: &Buffer<u32>,
    ) -> Result<()> {
        assert!(a.len() == out.len() && b.len() == out.len());
        // SAFETY: each work-item touches its own element of each buffer.
        unsafe { queue.launch(&self.sum, Grid::linear(out.len()), (a, b, out)) }
    }

    fn burn(&self, queue: &Queue, data: &Buffer<u32>, values: [u32; 3]) -> Result<()> {
        let [factor, addend, rounds] = values;
        let args = (data, factor, addend, rounds, 0u32);
        // SAFETY: each work-item touches its own element.
        unsafe { queue.launch(&self.slow_step, Grid::linear(data.len()), args) }
    }

    fn calibrate(&self, device: &Device) -> Result<u32> {
        let queue = device.queue()?;
        let data = filled(&queue, 0)?;
        let time = |rounds| -> Result<Duration> {
            let start = Instant::now();
            self.burn(&queue, &data, [1, 0, rounds])?;
            queue.finish()?;
            Ok(start.elapsed())
        };
        // The first launch may compile.
        time(0)?;
        let mut rounds = 1 << 12;
        while rounds < MAX_ROUNDS && time(rounds)? < SLOW {
            rounds *= 2;
        }
        Ok(rounds)
    }
}

fn step(batch: &HostBatch) {
    let data = batch.buffer::<u32>(0);
    let (factor, addend) = (batch.value::<u32>(1), batch.value::<u32>(2));
    for i in batch.spans().flatten() {
        data.set(i, data.get(i).wrapping_mul(factor).wrapping_add(addend));
    }
}
