//! Portable kernels on the host backend, against other ways to use the same processor.

use anyhow::{Context, Result, ensure};
use polyqueue::{Backend, DeviceKind, Grid, Kernel, Options, Program};
use rayon::prelude::*;

use crate::rig::{Rig, median_seconds};

const LEN: usize = 1 << 25;
const GROUP: usize = 256;
const ROUNDS: usize = 15;

pub fn compare() -> Result<()> {
    let open = |backend: Backend| -> Result<Rig> {
        let mut found = polyqueue::devices().found.into_iter();
        let info = found.find(|info| info.backend() == backend && info.kind() == DeviceKind::Cpu);
        Rig::new(
            info.context("there is no such processor device")?
                .open(&Options::new())?,
        )
    };
    let host = open(Backend::Host)?;
    let (ours, rayon) = (triad(&host)?, rayon_triad()?);
    let rate = |seconds: f64| 12.0 * LEN as f64 / 1e9 / seconds;
    println!(
        "triad: {:.1} GB/s on the host backend, {:.1} GB/s in rayon; {:.0}% of it",
        rate(ours),
        rate(rayon),
        rayon / ours * 100.0
    );
    let opencl = open(Backend::OpenCl).context("comparing with OpenCL")?;
    let (ours, theirs) = (reduction(&host)? * 1e3, reduction(&opencl)? * 1e3);
    println!(
        "reduction: {ours:.1} ms on the host backend, {theirs:.1} ms on {}; {:.2}x its time",
        opencl.device.info().driver(),
        ours / theirs
    );
    Ok(())
}

fn triad(rig: &Rig) -> Result<f64> {
    let (queue, kernel) = (rig.device.queue()?, kernel(rig, "triad")?);
    let a = queue.alloc::<f32>(LEN)?;
    let (b, c) = (
        queue.upload(&vec![1f32; LEN])?,
        queue.upload(&vec![2f32; LEN])?,
    );
    let time = median_seconds(ROUNDS, || {
        // SAFETY: each work-item touches its own element of each buffer.
        unsafe { queue.launch(&kernel, Grid::linear(LEN), (&a, &b, &c))? };
        Ok(queue.finish()?)
    })?;
    check_triad(&queue.download(&a)?.wait()?).map(|()| time)
}

fn rayon_triad() -> Result<f64> {
    let (mut a, b, c) = (vec![0f32; LEN], vec![1f32; LEN], vec![2f32; LEN]);
    let time = median_seconds(ROUNDS, || {
        (&mut a, &b, &c)
            .into_par_iter()
            .for_each(|(a, b, c)| *a = b + 3.0 * c);
        Ok(())
    })?;
    check_triad(&a).map(|()| time)
}

fn check_triad(a: &[f32]) -> Result<()> {
    ensure!(a.iter().all(|&a| a == 7.0), "the triad is wrong");
    Ok(())
}

fn reduction(rig: &Rig) -> Result<f64> {
    let (queue, kernel) = (rig.device.queue()?, kernel(rig, "reduce")?);
    let x: Vec<u32> = (0..LEN as u32 / 4).collect();
    let (input, sums) = (queue.upload(&x)?, queue.alloc::<u32>(x.len() / GROUP)?);
    let time = median_seconds(ROUNDS, || {
        // SAFETY: the group has the size that the kernel assumes, and there is a sum for each.
        unsafe {
            queue.launch(
                &kernel,
                Grid::linear(x.len()).group([GROUP]),
                (&sums, &input),
            )?
        };
        Ok(queue.finish()?)
    })?;
    let expected: Vec<u32> = x.chunks(GROUP).map(|group| group.iter().sum()).collect();
    ensure!(
        queue.download(&sums)?.wait()? == expected,
        "the reduction is wrong"
    );
    Ok(time)
}

fn kernel(rig: &Rig, name: &str) -> Result<Kernel> {
    let program = Program::portable(include_str!("host.cl"));
    Ok(rig.device.build(&program)?.kernel(name)?)
}
