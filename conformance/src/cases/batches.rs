//! Bursts of launches, which HIP and CUDA get as graphs. Nothing may show that.

use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::harness::prelude::*;

cases![
    kernels_grids_and_arguments_may_change_at_any_place,
    a_smaller_grid_touches_nothing_of_a_larger_one,
    a_sequence_that_repeats_takes_new_buffers,
    small_writes_of_every_length_land_between_launches,
    every_other_command_keeps_its_place_in_a_burst,
    a_fault_in_a_burst_names_its_own_launch,
    a_program_may_be_dropped_after_its_burst,
];

const SOURCE: &str = include_str!("batches.cl");
const ITEMS: usize = 96;

/// A queue, and what its buffer must hold.
struct Rig {
    queue: Queue,
    module: Module,
    data: Buffer<u32>,
    due: Vec<u32>,
    random: Rng,
}

/// Repeats `burst` until it has gone through many graphs, where the device has any.
fn in_batches(cx: &Context, mut burst: impl FnMut(&mut Rig) -> Outcome) -> Outcome {
    cx.require_nonblocking("a launch")?;
    cx.subprocess(&[("POLYQUEUE_BATCH", "on")], || {
        let (queue, began) = (cx.queue()?, Instant::now());
        let mut rig = Rig {
            module: cx.build(&Program::portable(SOURCE))?,
            data: queue.zeros(ITEMS)?,
            due: vec![0; ITEMS],
            random: Rng::with_seed(cx.seed()),
            queue,
        };
        cx.supported(rig.module.kernel("triple"))?;
        let info = cx.device()?.info().clone();
        // The times are known once some thirty graphs have run.
        let is_early = || info.batches() && info.launch_times().is_none();
        for round in 0.. {
            burst(&mut rig)?;
            assert_same(&fetch(&rig.queue, &rig.data)?, &rig.due);
            if round >= 2 && !is_early() {
                break;
            }
            assert!(
                began.elapsed() < Duration::from_secs(40),
                "few bursts are batched"
            );
        }
        Ok(())
    })
}

impl Rig {
    fn triple(&mut self, items: usize) -> Outcome {
        let (kernel, addend) = (self.module.kernel("triple")?, self.random.u32(..));
        // SAFETY: each work-item touches its own element.
        unsafe {
            self.queue
                .launch(&kernel, Grid::linear(items), (&self.data, addend))
        }?;
        self.apply(items, 3, |_| addend);
        Ok(())
    }

    fn triples(&mut self, count: usize) -> Outcome {
        (0..count).try_for_each(|_| self.triple(ITEMS))
    }

    fn apply(&mut self, items: usize, factor: u32, addend: impl Fn(usize) -> u32) {
        for (i, x) in self.due[..items].iter_mut().enumerate() {
            *x = x.wrapping_mul(factor).wrapping_add(addend(i));
        }
    }
}

fn kernels_grids_and_arguments_may_change_at_any_place(cx: &Context) -> Outcome {
    let table: [u32; 256] = std::array::from_fn(|i| (i * i) as u32);
    in_batches(cx, |rig| {
        let (apart, wide) = (rig.module.kernel("apart")?, rig.module.kernel("wide")?);
        for _ in 0..150 {
            let items: usize = rig.random.usize(1..=ITEMS);
            let grid = Grid::linear(items);
            match rig.random.u32(..100) {
                0 => {
                    // SAFETY: each work-item touches its own element.
                    unsafe { rig.queue.launch(&wide, grid, (&rig.data, table)) }?;
                    rig.apply(items, 7, |i| table[i]);
                }
                1..6 => {
                    // SAFETY: as above.
                    unsafe { rig.queue.launch(&apart, grid, (&rig.data, 9u32)) }?;
                    rig.apply(items, 5, |_| 9 + items as u32);
                }
                _ => rig.triple(items)?,
            }
        }
        Ok(())
    })
}

fn a_smaller_grid_touches_nothing_of_a_larger_one(cx: &Context) -> Outcome {
    in_batches(cx, |rig| {
        let name: &str = ["triple", "apart"][rig.random.usize(..2)];
        let kernel = rig.module.kernel(name)?;
        for _ in 0..150 {
            let items: usize = 4 * rig.random.usize(1..=ITEMS / 4);
            let grid = Grid::linear(items).group([4]);
            // SAFETY: each work-item touches its own element.
            unsafe { rig.queue.launch(&kernel, grid, (&rig.data, 9u32)) }?;
            match name {
                "triple" => rig.apply(items, 3, |_| 9),
                _ => rig.apply(items, 5, |_| 9 + items as u32),
            }
        }
        Ok(())
    })
}

fn a_sequence_that_repeats_takes_new_buffers(cx: &Context) -> Outcome {
    in_batches(cx, |rig| {
        let (old, skipped) = (rig.data.clone(), rig.random.usize(..8));
        rig.data = rig.queue.alloc(skipped + ITEMS)?.slice(skipped..)?;
        rig.queue.copy(&old, &rig.data)?;
        let before: Vec<u32> = rig.due.clone();
        rig.triples(130)?;
        assert_same(&fetch(&rig.queue, &old)?, &before);
        Ok(())
    })
}

fn small_writes_of_every_length_land_between_launches(cx: &Context) -> Outcome {
    in_batches(cx, |rig| {
        let (digest, mut due) = (rig.module.kernel("digest")?, [0u8; ITEMS]);
        let bytes: Buffer<u8> = rig.queue.zeros(ITEMS)?;
        // The last few are too long to be carried in the command.
        for len in 1..=68 {
            let start: usize = rig.random.usize(..=ITEMS - len);
            let part: &mut [u8] = &mut due[start..start + len];
            rig.random.fill(part);
            rig.queue.write(&bytes.slice(start..start + len)?, part)?;
            // SAFETY: each work-item touches its own element of each buffer.
            unsafe {
                rig.queue
                    .launch(&digest, Grid::linear(ITEMS), (&rig.data, &bytes))
            }?;
            rig.apply(ITEMS, 31, |i| due[i].into());
        }
        Ok(())
    })
}

fn every_other_command_keeps_its_place_in_a_burst(cx: &Context) -> Outcome {
    in_batches(cx, |rig| {
        let (other, copy) = (rig.queue.device().queue()?, rig.queue.alloc(ITEMS)?);
        rig.triples(20)?;
        rig.queue.copy(&rig.data, &copy)?;
        let copied: Vec<u32> = rig.due.clone();
        rig.triples(20)?;
        rig.queue.fill(&rig.data.slice(..5)?, 7)?;
        rig.due[..5].fill(7);
        rig.triples(20)?;
        rig.queue.host_fn(|| Ok(()))?;
        rig.triples(20)?;
        assert_same(&fetch(&other, &rig.data)?, &rig.due);
        assert_same(&fetch(&other, &copy)?, &copied);
        // A buffer that has crossed queues gets a fence at each use for a while.
        let crossed = std::mem::replace(&mut rig.data, rig.queue.alloc(ITEMS)?);
        Ok(rig.queue.copy(&crossed, &rig.data)?)
    })
}

fn a_fault_in_a_burst_names_its_own_launch(cx: &Context) -> Outcome {
    const LAUNCHES: usize = 100;
    in_batches(cx, |rig| {
        let poke = rig.module.kernel("poke")?;
        cx.supported(poke.prepare_checked())?;
        let (queue, wrong) = (&rig.queue, rig.random.usize(1..LAUNCHES));
        let places =
            Vec::from_iter((0..LAUNCHES).map(|i| if i == wrong { 1000 + i as u32 } else { 0 }));
        let (places, early, late) = (
            queue.upload(&places)?,
            queue.zeros::<u32>(1)?,
            queue.zeros(1)?,
        );
        let launch = |which: usize| {
            let x: &Buffer<u32> = if which < wrong { &early } else { &late };
            queue.launch_checked(&poke, Grid::linear(1), (x, &places, which as u32))
        };
        let ended = (0..LAUNCHES)
            .try_for_each(launch)
            .and_then(|()| queue.finish());
        let fault = assert_fails(ended, ErrorKind::KernelFault);
        assert_mentions(&fault, &["poke", &format!("element {} of 1", 1000 + wrong)]);
        queue.recover()?;
        assert_eq!(fetch(queue, &early)?, [wrong as u32]);
        assert_fails(fetch(queue, &late), ErrorKind::KernelFault);
        Ok(queue.recover()?)
    })
}

fn a_program_may_be_dropped_after_its_burst(cx: &Context) -> Outcome {
    in_batches(cx, |rig| {
        rig.module = cx.build(&Program::portable(SOURCE))?;
        for _ in 0..4 {
            rig.triples(130)?;
            rig.queue.finish()?;
        }
        Ok(rig.queue.device().trim()?)
    })
}
