//! Tells the driver's share of the cost of many queues from polyqueue's.

use std::time::Duration;

use polyqueue::{Backend, Device};

use crate::bench::cuda::Cuda;
use crate::bench::measure::interleave;
use crate::bench::opencl::OpenCl;
use crate::bench::ours::Ours;
use crate::bench::side::{Result, Side};
use crate::bench::workloads::{Amount, spread};

const MANY: usize = 64;
/// More than a queue may have in flight, for each.
const LAUNCHES: usize = 500 * MANY;
const TIME: Duration = Duration::from_secs(10);

pub fn compare(device: &Device) -> Result<()> {
    let (name, index) = (device.info().name(), device.info().index());
    match device.info().backend() {
        Backend::Cuda => beside(device, &Cuda::new(name, index as i32, MANY)?),
        Backend::OpenCl => beside(device, &OpenCl::new(name, MANY)?),
        other => {
            println!("queues: skipped, as the {other} backend has no plain form");
            Ok(())
        }
    }
}

fn beside(device: &Device, plain: &impl Side) -> Result<()> {
    let ours = Ours::new(device, MANY)?;
    let mut trials = [
        ("polyqueue", spread(&ours, 1, LAUNCHES)?),
        ("polyqueue", spread(&ours, MANY, LAUNCHES)?),
        ("plain", spread(plain, 1, LAUNCHES)?),
        ("plain", spread(plain, MANY, LAUNCHES)?),
    ];
    let timings = interleave(&mut trials, Amount::Operations(LAUNCHES), TIME)?;
    for (pair, timings) in trials.chunks(2).zip(timings.chunks(2)) {
        let (name, one, many) = (pair[0].0, timings[0].median, timings[1].median);
        let ratio = many / one;
        println!("{name:>9}: {one:.2} µs a launch on one queue, {many:.2} on {MANY}, {ratio:.2}x");
    }
    Ok(())
}
