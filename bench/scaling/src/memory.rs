//! What ordinary programs reserve. Each runs on an opening of the device that has nothing else.

use anyhow::{Result, ensure};
use polyqueue::{Buffer, Grid, Options, Queue};

use crate::rig::{Rig, seconds};

/// The elements in a MiB.
const MIB: usize = 1 << 18;

type Program = fn(&Rig, &Queue) -> Result<()>;

pub fn memory(rig: &Rig) -> Result<()> {
    let programs: [(&str, Program); 5] = [
        ("200 temporaries of 256 MiB", temporaries),
        ("300 results of 8 MiB, each from the last", chain),
        ("a buffer that grows to 1,600 MiB in 400 copies", growing),
        ("400 temporaries of 64 MiB behind host functions", gated),
        ("20,000 buffers of 256 bytes", small),
    ];
    for (name, program) in programs {
        let rig = Rig::new(rig.device.info().open(&Options::new())?)?;
        let queue = rig.device.queue()?;
        let millis = 1e3 * seconds(|| program(&rig, &queue).and_then(|()| Ok(queue.finish()?)))?;
        let peak = rig.device.memory_usage().peak_reserved >> 20;
        println!("{name:<48} {peak:>6} MiB at most, {millis:>8.1} ms");
        rig.device.trim()?;
    }
    Ok(())
}

/// `to = from + 1`, over the length of `to`.
fn next(rig: &Rig, queue: &Queue, from: &Buffer<u32>, to: &Buffer<u32>) -> Result<()> {
    // SAFETY: each work-item touches its own element, and `from` is as long as `to`.
    Ok(unsafe {
        queue.launch(
            &rig.module.kernel("next")?,
            Grid::linear(to.len()),
            (from, to),
        )
    }?)
}

fn expect_first(queue: &Queue, data: &Buffer<u32>, value: u32) -> Result<()> {
    let found: u32 = queue.download(&data.slice(..1)?)?.wait()?[0];
    ensure!(found == value, "{found} in place of {value}");
    Ok(())
}

fn temporaries(rig: &Rig, queue: &Queue) -> Result<()> {
    (0..200).try_for_each(|_| {
        let temporary: Buffer<u32> = queue.alloc(256 * MIB)?;
        next(rig, queue, &temporary, &temporary)
    })
}

fn chain(rig: &Rig, queue: &Queue) -> Result<()> {
    let mut x: Buffer<u32> = queue.zeros(8 * MIB)?;
    for _ in 0..300 {
        let y = queue.alloc(8 * MIB)?;
        next(rig, queue, &x, &y)?;
        x = y;
    }
    expect_first(queue, &x, 300)
}

fn growing(_: &Rig, queue: &Queue) -> Result<()> {
    let mut data: Buffer<u32> = queue.upload(&[7])?;
    for step in 1..=400 {
        let larger = queue.alloc(4 * step * MIB)?;
        queue.copy(&data, &larger.slice(..data.len())?)?;
        data = larger;
    }
    expect_first(queue, &data, 7)
}

fn gated(rig: &Rig, queue: &Queue) -> Result<()> {
    (0..400).try_for_each(|_| {
        queue.host_fn(|| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            Ok(())
        })?;
        let temporary: Buffer<u32> = queue.alloc(64 * MIB)?;
        next(rig, queue, &temporary, &temporary)
    })
}

fn small(_: &Rig, queue: &Queue) -> Result<()> {
    let buffers: polyqueue::Result<Vec<Buffer<u8>>> =
        (0..20_000).map(|_| queue.alloc(256)).collect();
    Ok(buffers.map(drop)?)
}
