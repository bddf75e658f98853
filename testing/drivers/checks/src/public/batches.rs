//! Bursts of launches that go out as graphs.
//!
//! Whether one does depends on its pace, and on another thread having made the graph. So a scenario
//! goes on until the driver has seen the calls that it is about.

use std::time::Instant;

use polyqueue::{ErrorKind, Grid, Result};

use super::Unreleased;
use super::rig::{LEN, LONG, Rig, build_kernel, expect_error, process_sizes};
use crate::raw::{calls_of, resume_held_call};

crate::scenarios![
    leave_a_burst_behind,
    name_a_gathered_launch_that_is_refused,
    burst_while_graphs_fail,
    burst_until_a_graph_is_refused,
    free_a_buffer_while_its_graph_is_made,
    go_on_with_graphs,
    go_on_without_graphs,
    make_no_graph,
    update_graphs_for_long,
];

const BURST: u32 = 200;
/// Just enough for one batch, so that a slow driver gets few launches that time nothing new.
const SHORT_BURST: u32 = 8;

/// The rig, and the digits that its buffer has been given.
struct Bursts {
    rig: Rig,
    digits: Vec<u32>,
}

impl Bursts {
    fn open() -> Result<Self> {
        let (rig, digits) = (Rig::open()?, Vec::new());
        Ok(Self { rig, digits })
    }

    fn once(&mut self, launches: u32) -> Result<()> {
        let Self { rig, digits } = self;
        for _ in 0..launches {
            // No two bursts are alike, so that their nodes need updates.
            let digit = digits.len() as u32;
            digits.push(digit);
            rig.step(&rig.queue, &rig.buffer, digit)?;
        }
        rig.queue.finish()
    }

    #[track_caller]
    fn until(&mut self, launches: u32, is_done: impl Fn() -> bool) -> Result<()> {
        let began = Instant::now();
        while !is_done() {
            assert!(began.elapsed() < LONG, "no burst gets that far");
            self.once(launches)?;
        }
        Ok(())
    }

    /// Goes on until both ways to launch have been timed. Gives how many graphs have run by then.
    fn decide(&mut self) -> Result<usize> {
        let info = self.rig.device.info().clone();
        self.until(SHORT_BURST, || info.launch_times().is_some())?;
        println!("singly and batched: {:?}", info.launch_times());
        Ok(calls_of("hipGraphLaunch"))
    }

    fn check(self) -> Result<()> {
        self.rig.expect_steps(self.digits)
    }
}

/// A kernel that seems only to read is ordered with nothing, so another queue can watch it.
fn leave_a_burst_behind() -> Result<()> {
    const SOURCE: &str =
        "kernel void count(global const uint *x) { ++*(global volatile uint *)x; }";
    let rig = Rig::open()?;
    let count = build_kernel(&rig.device, SOURCE, "count")?;
    let (watcher, began) = (rig.device.queue()?, Instant::now());
    for launches in 1..40 {
        let sum = rig.queue.zeros::<u32>(1)?;
        rig.queue.finish()?;
        for _ in 0..launches {
            // SAFETY: the simulated device's words are not torn, and nothing else writes this one.
            unsafe { rig.queue.launch(&count, Grid::linear(1), (&sum,)) }?;
        }
        while watcher.download(&sum)?.wait()? != [launches] {
            assert!(began.elapsed() < LONG, "{launches} launches never ran");
        }
    }
    Ok(())
}

/// With no graphs, gathered launches go singly. The driver refuses every so many of those.
fn name_a_gathered_launch_that_is_refused() -> Result<Unreleased> {
    let rig = Rig::open()?;
    let (other, began) = (rig.device.queue()?, Instant::now());
    while began.elapsed() < LONG {
        let buffers: Vec<_> = (0..BURST)
            .map(|_| rig.queue.zeros(LEN))
            .collect::<Result<_>>()?;
        rig.queue.finish()?;
        let before = calls_of("hipModuleLaunchKernel");
        let taken = buffers
            .iter()
            .take_while(|buffer| rig.step(&rig.queue, buffer, 1).is_ok());
        let (taken, Err(error)) = (taken.count(), rig.queue.finish()) else {
            // A launch that went at once was refused in its own call.
            continue;
        };
        assert!(
            error.to_string().contains("(kernel append_digit) on"),
            "{error}"
        );
        rig.queue.recover()?;
        let read = |buffer| {
            let found = other
                .download(buffer)
                .and_then(|mut pending| pending.wait());
            other.recover().and(found)
        };
        let accepted = calls_of("hipModuleLaunchKernel") - before - 1;
        assert!(accepted < taken, "all {taken} were accepted");
        for buffer in &buffers[..accepted] {
            assert_eq!(read(buffer)?, [1; LEN]);
        }
        for buffer in &buffers[accepted..taken] {
            expect_error(ErrorKind::Driver, read(buffer));
        }
        return Ok(Unreleased);
    }
    panic!("no gathered launch was refused")
}

/// Under `fail-call` and `fail-again`, with the same call in `FAILING_CALL`.
fn burst_while_graphs_fail() -> Result<()> {
    let failing = std::env::var("FAILING_CALL").unwrap();
    let (name, nth) = failing.split_once(':').unwrap();
    let mut bursts = Bursts::open()?;
    bursts.until(BURST, || calls_of(name) >= nth.parse().unwrap())?;
    (0..15).try_for_each(|_| bursts.once(BURST))?;
    bursts.check()
}

fn burst_until_a_graph_is_refused() -> Result<()> {
    let mut bursts = Bursts::open()?;
    let message = expect_error(ErrorKind::Driver, bursts.until(BURST, || false)).to_string();
    assert!(
        message.contains("(kernel append_digit) or a later command"),
        "{message}"
    );
    let rig = &bursts.rig;
    rig.queue.recover()?;
    expect_error(ErrorKind::Driver, rig.expect_steps([]));
    rig.queue.recover()?;
    rig.queue.fill(&rig.buffer, 0)?;
    bursts.digits.clear();
    bursts.once(BURST)?;
    bursts.check()
}

/// Under `hold-call=hipGraphCreate`.
fn free_a_buffer_while_its_graph_is_made() -> Result<()> {
    let mut bursts = Bursts::open()?;
    // So large a buffer is an allocation of its own.
    let temporary = bursts.rig.queue.zeros(4 << 20)?.slice(..LEN)?;
    let kept = std::mem::replace(&mut bursts.rig.buffer, temporary);
    bursts.until(BURST, || calls_of("hipGraphCreate") > 0)?;
    let frees = calls_of("hipFree");
    (bursts.rig.buffer, bursts.digits) = (kept, Vec::new());
    bursts.rig.device.trim()?;
    assert!(calls_of("hipFree") > frees, "the buffer is still there");
    resume_held_call();
    bursts.until(BURST, || calls_of("hipGraphLaunch") > 0)?;
    bursts.check()
}

fn go_on_with_graphs() -> Result<()> {
    let mut bursts = Bursts::open()?;
    let graphs = bursts.decide()?;
    bursts.until(SHORT_BURST, || calls_of("hipGraphLaunch") > graphs)?;
    bursts.check()
}

fn go_on_without_graphs() -> Result<()> {
    let mut bursts = Bursts::open()?;
    let graphs = bursts.decide()?;
    (0..3).try_for_each(|_| bursts.once(BURST))?;
    assert_eq!(calls_of("hipGraphLaunch"), graphs);
    bursts.check()
}

fn make_no_graph() -> Result<()> {
    let mut bursts = Bursts::open()?;
    (0..20).try_for_each(|_| bursts.once(BURST))?;
    assert_eq!(calls_of("hipGraphCreate"), 0);
    bursts.check()
}

fn update_graphs_for_long() -> Result<()> {
    const SOURCE: &str = "typedef struct { uint at[200]; } Table; kernel void idle(Table table) {}";
    let rig = Rig::open()?;
    let idle = build_kernel(&rig.device, SOURCE, "idle")?;
    let mut values = 0_u32..;
    let mut taken_after = |bursts: u32| -> Result<usize> {
        for _ in 0..bursts {
            for value in (&mut values).take(12) {
                // SAFETY: the kernel touches no memory.
                unsafe { rig.queue.launch(&idle, Grid::linear(1), ([value; 200],)) }?;
            }
            rig.queue.finish()?;
        }
        let [_, resident] = process_sizes();
        Ok(resident)
    };
    let (early, late) = (taken_after(500)?, taken_after(2500)?);
    println!("{early} bytes, then {late}");
    assert!(late < early + (8 << 20), "the process grows");
    Ok(())
}
