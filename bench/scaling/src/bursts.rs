//! How long the last launches of a burst take to start, when their queue is never called again.

use std::time::Instant;

use anyhow::Result;
use polyqueue::{Buffer, Grid, Program};

use crate::rig::{Rig, median};

/// It seems only to read, so it is ordered with nothing and another queue can watch it.
const COUNT: &str = "kernel void count(global const uint *x) { ++*(global volatile uint *)x; }";

pub fn ends(rig: &Rig) -> Result<()> {
    let count = rig
        .device
        .build(&Program::portable(COUNT))?
        .kernel("count")?;
    let (queue, watcher) = (rig.device.queue()?, rig.device.queue()?);
    let delay = |launches: u32| -> Result<f64> {
        let sum: Buffer<u32> = queue.zeros(1)?;
        queue.finish()?;
        for _ in 0..launches {
            // SAFETY: nothing else writes the word, and a torn reading would only be read again.
            unsafe { queue.launch(&count, Grid::linear(1), (&sum,)) }?;
        }
        let (began, mut seen) = (Instant::now(), [0]);
        while seen != [launches] {
            anyhow::ensure!(began.elapsed().as_secs() < 10, "the driver needs a flush");
            watcher.read(&sum, &mut seen)?;
        }
        Ok(began.elapsed().as_secs_f64() * 1e6)
    };
    println!("from the last launch's return until another queue has read its result");
    for launches in [1, 6, 50, 200] {
        let delays: Vec<f64> = (0..201).map(|_| delay(launches)).collect::<Result<_>>()?;
        println!("  {launches:>3} launches: {:.0} µs", median(delays));
    }
    Ok(())
}
