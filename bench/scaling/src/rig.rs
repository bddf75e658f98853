//! The kernels, and a counter that shows whether every launch ran.

use std::time::Instant;

use anyhow::{Result, ensure};
use polyqueue::{Buffer, Device, Grid, Kernel, Module, Program, Queue};

pub const SOURCE: &str = include_str!("kernels.cl");

pub struct Rig {
    pub device: Device,
    pub module: Module,
    tick: Kernel,
    next: Kernel,
}

/// A queue with the three buffers of the counting kernel.
pub struct Lane {
    pub queue: Queue,
    count: Buffer<u32>,
    one: Buffer<u32>,
    copy: Buffer<u32>,
    launched: u32,
    tick: Kernel,
    next: Kernel,
}

impl Rig {
    pub fn new(device: Device) -> Result<Self> {
        let module = device.build(&Program::portable(SOURCE))?;
        let (tick, next) = (module.kernel("tick")?, module.kernel("next")?);
        Ok(Self {
            device,
            module,
            tick,
            next,
        })
    }

    pub fn lane(&self) -> Result<Lane> {
        let queue = self.device.queue()?;
        Ok(Lane {
            count: queue.zeros(1)?,
            one: queue.upload(&[1])?,
            copy: queue.zeros(1)?,
            launched: 0,
            tick: self.tick.clone(),
            next: self.next.clone(),
            queue,
        })
    }
}

impl Lane {
    /// Launches once, with `copy` in place of the lane's own third buffer.
    #[inline(never)]
    pub fn tick(&mut self, copy: Option<&Buffer<u32>>) -> Result<()> {
        self.launched += 1;
        let args = (&self.count, &self.one, copy.unwrap_or(&self.copy));
        // SAFETY: one work-item touches the first element of each buffer, and none is empty.
        Ok(unsafe { self.queue.launch(&self.tick, Grid::linear(1), args) }?)
    }

    #[inline(never)]
    pub fn write_word(&self) -> Result<()> {
        Ok(self.queue.write(&self.one, &[1])?)
    }

    #[inline(never)]
    pub fn call_library(&self) -> Result<()> {
        let (reads, writes) = ([self.one.cast()?], [self.copy.cast()?]);
        // SAFETY: it enqueues nothing.
        Ok(unsafe { self.queue.enqueue_native(&reads, &writes, |_| Ok(())) }?)
    }

    /// A launch on any queue that counts as a read of all of `from`.
    pub fn read(&self, queue: &Queue, from: &Buffer<u32>, to: &Buffer<u32>) -> Result<()> {
        // SAFETY: one work-item touches the first element of each buffer, and none is empty.
        Ok(unsafe { queue.launch(&self.next, Grid::linear(1), (from, to)) }?)
    }

    pub fn check(&self) -> Result<()> {
        let counted: u32 = self.queue.download(&self.count)?.wait()?[0];
        ensure!(
            counted == self.launched,
            "{counted} of {} launches ran",
            self.launched
        );
        Ok(())
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn seconds(run: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    run().map(|()| start.elapsed().as_secs_f64())
}

/// The median seconds of `rounds` runs, after one to warm up.
pub fn median_seconds(rounds: usize, mut run: impl FnMut() -> Result<()>) -> Result<f64> {
    run()?;
    (0..rounds)
        .map(|_| seconds(&mut run))
        .collect::<Result<_>>()
        .map(median)
}
