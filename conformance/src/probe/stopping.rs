//! Whether `DeviceInfo::stops_kernels` is true.

use std::time::{Duration, Instant};

use polyqueue::{Device, DeviceInfo, ErrorKind, Grid, Options, Program, Result};

use super::Answer;

const ENDLESS: &str = "kernel void endless(global volatile uint *word) { while (!*word) {} }";

/// Long enough for the kernel to start, and too short for a display's watchdog.
const RUNNING: Duration = Duration::from_millis(200);

pub fn ask(info: &DeviceInfo, patience: Duration) -> Result<Answer> {
    if !info.stops_kernels() {
        return Ok(Answer::Yes(
            "the library knows no way to reach a running kernel here".into(),
        ));
    }
    let device: Device = info.open(&Options::new().timeout(Some(patience * 5)))?;
    let endless = match device.build(&Program::portable(ENDLESS))?.kernel("endless") {
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            return Ok(Answer::Skipped(error.to_string()));
        }
        kernel => kernel?,
    };
    let (queue, grid) = (device.queue()?, Grid::linear(2048 * info.compute_units()));
    // Some drivers compile at the first launch.
    let word = queue.upload(&[1u32])?;
    queue.launch_checked(&endless, grid, (&word,))?;
    queue.fill(&word, 0)?;
    queue.finish()?;
    queue.launch_checked(&endless, grid, (&word,))?;
    if queue.record()?.wait_timeout(RUNNING).is_ok() {
        return Ok(Answer::Failed("an endless kernel ended by itself".into()));
    }
    let began = Instant::now();
    queue.cancel()?;
    queue.recover()?;
    let millis: f64 = began.elapsed().as_secs_f64() * 1e3;
    Ok(Answer::No(format!(
        "a kernel that filled the device stopped in {millis:.1} ms"
    )))
}
