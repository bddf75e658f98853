//! Loops for a profiler. Each waits often enough that nothing is held, so all the work is done on
//! this thread.

use anyhow::Result;

use crate::rig::{Lane, Rig};

const LAUNCHES: usize = 100_000;

pub fn launches(rig: &Rig) -> Result<()> {
    in_batches(rig, 200, |_| Ok(()))
}

pub fn hops(rig: &Rig) -> Result<()> {
    let mut other = rig.device.queue()?;
    in_batches(rig, 40, |lane| {
        std::mem::swap(&mut lane.queue, &mut other);
        Ok(())
    })
}

pub fn round_trips(rig: &Rig) -> Result<()> {
    in_batches(rig, 1, |_| Ok(()))
}

pub fn allocations(rig: &Rig) -> Result<()> {
    let mut lane = rig.lane()?;
    for _ in 0..LAUNCHES {
        let fresh = lane.queue.alloc(1 << 18)?;
        lane.tick(Some(&fresh))?;
        lane.queue.finish()?;
    }
    lane.check()
}

pub fn small_writes(rig: &Rig) -> Result<()> {
    in_batches(rig, 100, |lane| lane.write_word())
}

pub fn library_calls(rig: &Rig) -> Result<()> {
    in_batches(rig, 60, |lane| lane.call_library())
}

fn in_batches(
    rig: &Rig,
    batch: usize,
    mut before_each: impl FnMut(&mut Lane) -> Result<()>,
) -> Result<()> {
    let mut lane = rig.lane()?;
    for _ in 0..LAUNCHES / batch {
        for _ in 0..batch {
            before_each(&mut lane)?;
            lane.tick(None)?;
        }
        lane.queue.finish()?;
    }
    lane.check()
}
