//! The cost of a launch as the work around it grows.

use std::sync::{Barrier, mpsc};

use anyhow::Result;
use polyqueue::Buffer;

use crate::rig::{Lane, Rig, median, median_seconds, seconds};

const LAUNCHES: usize = 100_000;

pub fn growth(rig: &Rig) -> Result<()> {
    let queue = rig.device.queue()?;
    series("commands", &[1000, 30_000, 1_000_000], |count| {
        cost(rig, count, 1, &[])
    })?;
    series("queues", &[1, 8, 64], |count| {
        cost(rig, LAUNCHES, count, &[])
    })?;
    // Two series, to tell the cost of having many buffers from that of touching them all.
    for (name, used) in [
        ("buffers, 10 in use", 10),
        ("buffers, all in use", usize::MAX),
    ] {
        series(name, &[10, 1000, 100_000], |count| {
            let buffers: polyqueue::Result<Vec<_>> = (0..count).map(|_| queue.alloc(1)).collect();
            cost(rig, LAUNCHES, 1, &buffers?[..count.min(used)])
        })?;
    }
    series("slices of one buffer", &[10, 1000, 100_000], |count| {
        let whole: Buffer<u32> = queue.alloc(count)?;
        let slices: polyqueue::Result<Vec<_>> = (0..count).map(|i| whole.slice(i..=i)).collect();
        cost(rig, LAUNCHES, 1, &slices?)
    })
}

/// The sizes take turns, since a machine's speed drifts by more than they differ.
pub fn series(name: &str, sizes: &[usize], measure: impl Fn(usize) -> Result<f64>) -> Result<()> {
    const TURNS: usize = 5;
    let mut samples: Vec<Vec<f64>> = vec![Vec::new(); sizes.len()];
    for _ in 0..TURNS {
        for (&size, samples) in sizes.iter().zip(&mut samples) {
            samples.push(measure(size)?);
        }
    }
    let mut first: Option<f64> = None;
    for (size, micros) in sizes.iter().zip(samples.into_iter().map(median)) {
        let ratio = micros / *first.get_or_insert(micros);
        println!("{size:>9} {name:<22} {micros:6.2} µs each, {ratio:.2}x the first");
    }
    Ok(())
}

/// Microseconds per launch, for launches that go round the queues and round the `outputs`.
fn cost(rig: &Rig, launches: usize, queues: usize, outputs: &[Buffer<u32>]) -> Result<f64> {
    let mut lanes: Vec<Lane> = (0..queues).map(|_| rig.lane()).collect::<Result<_>>()?;
    let rounds = (LAUNCHES / launches).clamp(1, 31);
    let time = median_seconds(rounds, || {
        let mut outputs = outputs.iter().cycle();
        (0..launches).try_for_each(|n| lanes[n % queues].tick(outputs.next()))?;
        Ok(rig.device.finish()?)
    })?;
    lanes.iter().try_for_each(Lane::check)?;
    Ok(time * 1e6 / launches as f64)
}

/// Launches that are held reach no driver, so only the library's own locks can slow them.
pub fn threads(rig: &Rig) -> Result<()> {
    const EACH: usize = 5000;
    const ROUNDS: usize = 5;
    for (name, held) in [("threads, held", true), ("threads, running", false)] {
        series(name, &[1, 8], |count| {
            let together = Barrier::new(count);
            let round = |lane: &mut Lane| -> Result<f64> {
                let (release, released) = mpsc::channel::<()>();
                if held {
                    lane.queue.host_fn(move || Ok(released.recv()?))?;
                }
                together.wait();
                let time = seconds(|| (0..EACH).try_for_each(|_| lane.tick(None)));
                together.wait();
                _ = release.send(());
                lane.check().and(time)
            };
            let work = || -> Result<f64> {
                let mut lane = rig.lane()?;
                (0..ROUNDS)
                    .map(|_| round(&mut lane))
                    .collect::<Result<_>>()
                    .map(median)
            };
            let times: Result<Vec<f64>> = std::thread::scope(|scope| {
                let threads: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
                threads
                    .into_iter()
                    .map(|t| t.join().expect("no panic"))
                    .collect()
            });
            Ok(median(times?) * 1e6 / EACH as f64)
        })?;
    }
    Ok(())
}
