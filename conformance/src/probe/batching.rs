//! Whether batches are slower than single launches, as the library itself times them.

use std::ops::RangeFrom;
use std::time::{Duration, Instant};

use polyqueue::{DeviceInfo, Grid, Options, Program, Result};

use super::Answer;

const COUNT: &str = "kernel void count(global uint *x, uint by) { x[0] += by; }";

pub fn ask(info: &DeviceInfo, patience: Duration) -> Result<Answer> {
    if !info.batches() {
        return Ok(Answer::Skipped(
            "this driver's launches always go singly".into(),
        ));
    }
    let device = info.open(&Options::new().force_blocking(false))?;
    let (count, queue) = (
        device.build(&Program::portable(COUNT))?.kernel("count")?,
        device.queue()?,
    );
    let (sum, began) = (queue.zeros::<u32>(1)?, Instant::now());
    // No argument comes twice, or a graph's nodes would need no update and seem free.
    let mut arguments: RangeFrom<u32> = 0..;
    while began.elapsed() < patience * 5 {
        if let Some([singly, batched]) = info.launch_times() {
            let evidence = |outcome: &str| {
                format!(
                    "a launch takes {singly:.2?} singly and {batched:.2?} in a batch, so {outcome}"
                )
            };
            return Ok(match batched < singly {
                true => Answer::No(evidence("bursts are batched")),
                false => Answer::Yes(evidence("launches go singly")),
            });
        }
        for by in arguments.by_ref().take(200) {
            // SAFETY: one work-item touches the one element.
            unsafe { queue.launch(&count, Grid::linear(1), (&sum, by)) }?;
        }
        queue.finish()?;
    }
    Ok(Answer::Failed(
        "too few bursts were batched to time them".into(),
    ))
}
