//! A long random run in one process, which must not grow.

use std::time::Instant;

use fastrand::Rng;

use super::model::{Failures, World};
use crate::harness::prelude::*;

const STEPS_VARIABLE: &str = "POLYQUEUE_SOAK_STEPS";
const ROUND: usize = 500;
const READINGS: usize = 8;

/// What the process holds: KiB of memory, threads, open files, and a simulated driver's handles.
type Holdings = [usize; 4];

/// Pools and the allocator's arenas may still be filling a quarter of the way in.
const SLACK: Holdings = [96 << 10, 80, 16, 500];

fn holdings() -> Outcome<Holdings> {
    Ok([
        process_status("VmRSS")? as usize,
        process_status("Threads")? as usize,
        std::fs::read_dir("/proc/self/fd")?.count(),
        crate::runner::simulated_handles().unwrap_or(0),
    ])
}

pub fn a_long_run_is_right_and_stays_flat(cx: &Context) -> Outcome {
    let steps: usize = match std::env::var(STEPS_VARIABLE).unwrap_or_default().trim() {
        "" => 4 * ROUND,
        text => (text.parse())
            .map_err(|_| Stop::Fail(format!("{STEPS_VARIABLE} is {text:?}, not a number")))?,
    };
    let simulated = std::env::var("POLYQUEUE_SIMULATE").unwrap_or_default();
    let kinds = match simulated.contains("fail-one-in") {
        true => [Failures::FromDriver; 2],
        false => [Failures::Never, Failures::Sometimes],
    };
    cx.subprocess(&[], || {
        let (began, rounds) = (Instant::now(), steps.div_ceil(ROUND).max(1));
        let mut opening = cx.reopen()?;
        let mut random = Rng::with_seed(cx.seed());
        let (mut readings, mut compared) = (Vec::<Holdings>::new(), 0);
        for round in 1..=rounds {
            let mut world = new_world(cx, &mut opening, kinds[round % 2])?;
            for _ in 0..ROUND {
                compared += usize::from(world.step(&mut random)?.verify()?);
            }
            world.finish()?;
            // Printed as it goes, so that a run which its deadline ends shows how far it came.
            if round % rounds.div_ceil(READINGS) == 0 || round == rounds {
                let (done, seconds) = (round * ROUND, began.elapsed().as_secs());
                let held: Holdings = holdings()?;
                eprintln!("{done} steps, {seconds} s: KiB, threads, files, handles {held:?}");
                readings.push(held);
            }
        }
        eprintln!("{compared} downloads compared");
        let (early, late) = (readings[readings.len() / 4], readings[readings.len() - 1]);
        assert!(compared > steps / 100, "too few results were compared");
        assert!((0..4).all(|i| late[i] <= early[i] + SLACK[i]), "it grows");
        Ok(())
    })
}

/// A driver that fails at random may do so here too, or have lost the device in the last round.
fn new_world(cx: &Context, opening: &mut Context, failures: Failures) -> Outcome<World> {
    let attempt = |cx: &Context| {
        let device = cx.device()?;
        let queues = (0..3).map(|_| device.queue()).collect::<Result<_, _>>()?;
        World::on(cx, queues, failures)
    };
    let retries = if failures == Failures::FromDriver {
        20
    } else {
        0
    };
    (0..retries).fold(attempt(opening), |world, _| {
        world.or_else(|_| {
            *opening = cx.reopen()?;
            attempt(opening)
        })
    })
}
