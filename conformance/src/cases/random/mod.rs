//! Random programs, compared with a sequential model. `--seed` and `--repeat` give other programs.

mod model;
#[cfg(target_os = "linux")]
mod soak;

use std::sync::Mutex;

use fastrand::Rng;

use crate::harness::prelude::*;
use model::{Failures, World};
#[cfg(target_os = "linux")]
use soak::a_long_run_is_right_and_stays_flat;

cases![
    one_thread_on_several_queues_matches_the_model,
    threads_that_share_buffers_match_the_model,
    threads_that_share_queues_match_their_models,
    among_failures_every_result_is_right_or_an_error,
    #[cfg(target_os = "linux")]
    a_long_run_is_right_and_stays_flat,
];

fn run_alone(cx: &Context, failures: Failures) -> Outcome {
    let mut world = World::new(cx, failures)?;
    let (mut random, mut compared) = (Rng::with_seed(cx.seed()), 0);
    for _ in 0..1000 {
        compared += usize::from(world.step(&mut random)?.verify()?);
    }
    assert!(compared > 0, "no result was compared");
    world.finish()
}

fn one_thread_on_several_queues_matches_the_model(cx: &Context) -> Outcome {
    run_alone(cx, Failures::Never)
}

/// The lock makes a command and its effect on the model one step. Waits happen outside it.
fn threads_that_share_buffers_match_the_model(cx: &Context) -> Outcome {
    let world = Mutex::new(World::new(cx, Failures::Never)?);
    on_threads(4, |thread| {
        let mut random = Rng::with_seed(cx.seed() ^ (thread as u64) << 32);
        for _ in 0..200 {
            let check = world.lock().unwrap().step(&mut random)?;
            check.verify()?;
        }
        Ok(())
    })?;
    world.into_inner().unwrap().finish()
}

/// Each thread has buffers and a model of its own, so nothing keeps them from racing.
fn threads_that_share_queues_match_their_models(cx: &Context) -> Outcome {
    let shared = cx.queues(["a", "b", "c"])?;
    on_threads(4, |thread| {
        let mut random = Rng::with_seed(cx.seed() ^ (thread as u64) << 32);
        let mut world = World::on(cx, shared.to_vec(), Failures::Never)?;
        for _ in 0..200 {
            world.step(&mut random)?.verify()?;
        }
        world.finish()
    })
}

/// The model runs every command, so data that a skipped one left behind would differ from it.
fn among_failures_every_result_is_right_or_an_error(cx: &Context) -> Outcome {
    run_alone(cx, Failures::Sometimes)
}
