//! What it costs to wait: for a long kernel, for full queues, for nothing, and for a build.

use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use polyqueue::{Grid, Program};

use crate::rig::{Rig, SOURCE, median, seconds};

/// The processor time of this process, the driver's threads included.
fn processor_seconds() -> f64 {
    #[cfg(unix)]
    {
        let mut time = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        // SAFETY: the call writes one `timespec`.
        unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
        time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
    }
    #[cfg(not(unix))]
    f64::NAN
}

fn share_of_a_core(run: impl FnOnce() -> Result<()>) -> Result<(f64, f64)> {
    let before = processor_seconds();
    let elapsed = seconds(run)?;
    Ok((elapsed, (processor_seconds() - before) / elapsed * 100.0))
}

pub fn waiting(rig: &Rig) -> Result<()> {
    let (queue, churn) = (rig.device.queue()?, rig.module.kernel("churn")?);
    let state = queue.zeros::<u32>(1)?;
    // SAFETY: one work-item touches the one element.
    let launch = |steps: u64| unsafe { queue.launch(&churn, Grid::linear(1), (&state, steps)) };
    let run = |steps: u64| Ok(launch(steps).and_then(|()| queue.finish())?);
    run(1)?;
    let steps_a_second = 1e7 / seconds(|| run(10_000_000))?;

    let (elapsed, share) = share_of_a_core(|| run(10 * steps_a_second as u64))?;
    println!("waiting {elapsed:.1} s for a kernel takes {share:.2}% of a core");

    // Each wait is long enough to have backed off fully.
    let delay = |round: u32| -> Result<f64> {
        let (began, start) = (Instant::now(), queue.timestamp()?);
        launch((steps_a_second * (0.1 + f64::from(round) * 1e-4)) as u64)?;
        let on_device = queue.timestamp()?.since(&start)?;
        Ok(began.elapsed().saturating_sub(on_device).as_secs_f64() * 1e3)
    };
    let delays: Vec<f64> = (0..11).map(delay).collect::<Result<_>>()?;
    let worst = delays.iter().copied().fold(0.0, f64::max);
    println!(
        "a wait returns {:.2} ms after its kernel, at worst {worst:.2} ms",
        median(delays)
    );

    let (_, share) = share_of_a_core(|| {
        std::thread::sleep(Duration::from_secs(1));
        Ok(())
    })?;
    println!("an idle device takes {share:.3}% of a core");

    let steps = (steps_a_second * 20e-6) as u64;
    ([1, 8, 64].into_iter()).try_for_each(|queues| full_queues(rig, queues, steps))
}

/// The wait for many kernels of `steps`, most of which are held because their queue is full.
fn full_queues(rig: &Rig, queues: usize, steps: u64) -> Result<()> {
    const EACH: usize = 5000;
    let churn = rig.module.kernel("churn")?;
    let (mut lanes, mut releases) = (Vec::new(), Vec::new());
    for _ in 0..queues {
        let (queue, (release, released)) = (rig.device.queue()?, mpsc::channel::<()>());
        let state = queue.zeros::<u32>(1)?;
        queue.host_fn(move || Ok(released.recv()?))?;
        for _ in 0..EACH {
            // SAFETY: one work-item touches the one element.
            unsafe { queue.launch(&churn, Grid::linear(1), (&state, steps)) }?;
        }
        lanes.push((queue, state));
        releases.push(release);
    }
    let (elapsed, share) = share_of_a_core(|| {
        releases.iter().try_for_each(|release| release.send(()))?;
        Ok(rig.device.finish()?)
    })?;
    let step = |x: u32, _| (x ^ (x >> 7)).wrapping_mul(2_654_435_761).wrapping_add(1);
    let expected: u32 = (0..steps * EACH as u64).fold(0, step);
    for (queue, state) in &lanes {
        ensure!(
            queue.download(state)?.wait()? == [expected],
            "a launch was lost"
        );
    }
    let micros = elapsed * 1e6 / EACH as f64;
    println!(
        "{queues} full queues take {share:.0}% of a core, and {micros:.1} µs a kernel on each"
    );
    Ok(())
}

pub fn build(rig: &Rig) -> Result<()> {
    let (mut cold, mut warm) = (Vec::new(), Vec::new());
    for _ in 0..5 {
        // A constant that no cache has seen, the driver's own included.
        let unseen = SystemTime::UNIX_EPOCH.elapsed()?.as_nanos() as u32;
        let program = Program::portable(&SOURCE.replace("2654435761", &unseen.to_string()));
        for times in [&mut cold, &mut warm] {
            times.push(seconds(|| Ok(rig.device.build(&program).map(drop)?))? * 1e3);
        }
    }
    let (cold, warm) = (median(cold), median(warm));
    println!(
        "a build takes {cold:.1} ms cold and {warm:.2} ms warm, {:.0}x faster",
        cold / warm
    );
    Ok(())
}
