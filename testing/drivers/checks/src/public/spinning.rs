//! A kernel that spins on a signal, and all that must still work meanwhile.

use std::time::{Duration, Instant};

use polyqueue::{Buffer, Device, ErrorKind, Grid, Kernel, Options, Queue, Result, Signal};

use super::rig::{LONG, Rig, after_steps, build_kernel, expect_error, must_return};
use crate::raw::Raw;

crate::scenarios![
    release_from_the_host,
    release_from_the_next_queue,
    release_from_a_fifth_queue,
    release_beside_the_programs_own_streams,
    release_before_the_launch,
    run_graphs_meanwhile,
    run_graphs_on_many_queues_meanwhile,
    refuse_signals_before_the_launch,
    drop_memory_meanwhile,
    enqueue_while_another_thread_waits,
    first_launch_meanwhile,
    build_meanwhile,
    time_the_spinning,
    outlast_queries_that_fail_now_and_then,
    fault_seen_by_a_clock,
];

const SOURCE: &str = "
kernel void spin(global pq_signal32 *started, global pq_signal32 *go, global uint *seen) {
    pq_store(started, 1);
    while (pq_load(go) == 0) {}
    *seen = pq_load(go);
}";

/// A kernel that is running on the rig's queue.
struct Spinner {
    rig: Rig,
    go: Signal<u32>,
    seen: Buffer<u32>,
}

struct Spin(Kernel);

impl Spin {
    fn build(device: &Device) -> Result<Self> {
        build_kernel(device, SOURCE, "spin").map(Self)
    }

    fn launch(
        &self,
        queue: &Queue,
        [started, go]: [&Signal<u32>; 2],
        seen: &Buffer<u32>,
    ) -> Result<()> {
        // SAFETY: one work-item writes the first element.
        unsafe { queue.launch(&self.0, Grid::linear(1), (started, go, seen)) }
    }
}

impl Spinner {
    fn start(rig: Rig) -> Result<Self> {
        let (started, go) = (rig.device.signal(0_u32)?, rig.device.signal(0_u32)?);
        let (spin, seen) = (Spin::build(&rig.device)?, rig.queue.zeros(1)?);
        spin.launch(&rig.queue, [&started, &go], &seen)?;
        started.reaches(1).wait_timeout(LONG)?;
        Ok(Self { rig, go, seen })
    }

    fn expect_release(&self) -> Result<()> {
        assert_eq!(self.rig.queue.download(&self.seen)?.wait()?, [5]);
        Ok(())
    }

    fn release(&self) -> Result<()> {
        self.go.store(5);
        self.expect_release()
    }
}

fn release_from_the_host() -> Result<()> {
    Spinner::start(Rig::open()?)?.release()
}

/// Nothing is called on the releasing queue after its write.
fn release_from_queue(number: usize) -> Result<()> {
    let rig = Rig::open()?;
    let queues = (1..number)
        .map(|_| rig.device.queue())
        .collect::<Result<Vec<_>>>()?;
    let spinner = Spinner::start(rig)?;
    queues[number - 2].write_signal(&spinner.go, 5)?;
    spinner.expect_release()
}

fn release_from_the_next_queue() -> Result<()> {
    release_from_queue(2)
}

fn release_from_a_fifth_queue() -> Result<()> {
    release_from_queue(5)
}

/// With some number of other streams, the two queues come to share a hardware queue.
fn release_beside_the_programs_own_streams() -> Result<()> {
    let (rig, hip) = (Rig::open()?, Raw::open("POLYQUEUE_HIP_LIBRARY"));
    let others: usize = std::env::var("OTHER_STREAMS").unwrap().parse().unwrap();
    for _ in 0..others {
        hip.make("hipStreamCreate", &[], &[]);
    }
    let feeder = rig.device.queue()?;
    let spinner = Spinner::start(rig)?;
    feeder.write_signal(&spinner.go, 5)?;
    spinner.expect_release()
}

/// A write that was enqueued first must not end up behind the kernel that waits for it.
fn release_before_the_launch() -> Result<()> {
    let rig = Rig::open()?;
    let (spin, feeder) = (Spin::build(&rig.device)?, rig.device.queue()?);
    for _ in 0..20 {
        let (started, go) = (rig.device.signal(0_u32)?, rig.device.signal(0_u32)?);
        (0..100).try_for_each(|_| feeder.write_signal(&started, 0))?;
        feeder.write_signal(&go, 5)?;
        spin.launch(&rig.queue, [&started, &go], &rig.buffer)?;
        assert_eq!(rig.queue.download(&rig.buffer)?.wait()?[0], 5);
    }
    Ok(())
}

/// Far more nodes than the driver's ring holds, in many graphs and in one.
fn run_graphs_meanwhile() -> Result<()> {
    for (nodes, runs) in [(1_000, 40), (20_000, 2)] {
        must_return(move || {
            let rig = Rig::open()?;
            let steps =
                |queue: &_| (0..nodes).try_for_each(|digit| rig.step(queue, &rig.buffer, digit));
            let graph = rig.device.graph(steps)?;
            let spinner = Spinner::start(rig)?;
            (0..runs).try_for_each(|_| spinner.rig.queue.run(&graph))?;
            spinner.release()?;
            spinner.rig.expect_steps((0..runs).flat_map(|_| 0..nodes))
        })?;
    }
    Ok(())
}

/// A quarter of the queues share the kernel's ring, and together they could fill it.
fn run_graphs_on_many_queues_meanwhile() -> Result<()> {
    must_return(|| {
        let (rig, nodes, runs) = (Rig::open()?, 500, 12);
        let mut lanes = Vec::new();
        for _ in 0..24 {
            let queue = rig.device.queue()?;
            let word = queue.zeros(1)?;
            let steps = |queue: &_| (0..nodes).try_for_each(|_| rig.step(queue, &word, 1));
            lanes.push((rig.device.graph(steps)?, queue, word));
        }
        let spinner = Spinner::start(rig)?;
        for (graph, queue, _) in &lanes {
            (0..runs).try_for_each(|_| queue.run(graph))?;
        }
        spinner.release()?;
        let expected = after_steps(std::iter::repeat_n(1, nodes * runs));
        for (_, queue, word) in &lanes {
            assert_eq!(queue.download(word)?.wait()?, [expected]);
        }
        Ok(())
    })
}

fn refuse_signals_before_the_launch() -> Result<()> {
    let rig = Rig::open()?;
    assert!(!rig.device.info().kernel_signals());
    let signal = rig.device.signal(0_u32)?;
    let launched = Spin::build(&rig.device)
        .and_then(|spin| spin.launch(&rig.queue, [&signal; 2], &rig.buffer));
    expect_error(ErrorKind::Unsupported, launched);
    rig.expect_steps([])
}

fn drop_memory_meanwhile() -> Result<()> {
    must_return(|| {
        let rig = Rig::open()?;
        // More than the pools keep.
        let memory = (
            rig.queue.alloc::<u8>(512 << 20)?,
            rig.device.pinned::<u8>(160 << 20)?,
        );
        let other = rig.device.queue()?;
        let spinner = Spinner::start(rig)?;
        drop((memory, other));
        spinner.release()
    })
}

fn enqueue_while_another_thread_waits() -> Result<()> {
    must_return(|| {
        let spinner = Spinner::start(Rig::open()?)?;
        let (rig, queue) = (&spinner.rig, spinner.rig.queue.clone());
        let waiter = std::thread::spawn(move || queue.finish());
        for digit in 0..20 {
            std::thread::sleep(Duration::from_millis(5));
            rig.step(&rig.queue, &rig.buffer, digit)?;
        }
        assert!(!waiter.is_finished());
        spinner.release()?;
        waiter.join().unwrap()?;
        rig.expect_steps(0..20)
    })
}

fn first_launch_meanwhile() -> Result<()> {
    must_return(|| {
        let spinner = Spinner::start(Rig::open()?)?;
        let (rig, other) = (&spinner.rig, spinner.rig.device.queue()?);
        rig.step(&other, &rig.buffer, 1)?;
        other.finish()?;
        spinner.release()?;
        rig.expect_steps([1])
    })
}

/// Under `load-drains` the build cannot end before the kernel, and the release needs no driver.
fn build_meanwhile() -> Result<()> {
    must_return(|| {
        let spinner = Spinner::start(Rig::impatient()?)?;
        let feeder = spinner.rig.device.queue()?;
        let late = build_kernel(&spinner.rig.device, "kernel void late() {}", "late");
        expect_error(ErrorKind::Timeout, late);
        // The load goes on, and keeps every call out of the driver.
        let queue = &spinner.rig.queue;
        assert!(!queue.record()?.is_complete()?);
        expect_error(ErrorKind::Timeout, queue.finish());
        feeder.write_signal(&spinner.go, 5)?;
        queue.record()?.wait_timeout(LONG)
    })
}

/// Only failures in a row may cost the device, and "not ready" is an answer.
fn outlast_queries_that_fail_now_and_then() -> Result<()> {
    let device = Device::open(&Options::new().timeout(Some(Duration::from_secs(2))))?;
    let (queue, spin) = (device.queue()?, Spin::build(&device)?);
    let (started, go) = (device.signal(0_u32)?, device.signal(0_u32)?);
    let seen = queue.alloc::<u32>(1)?;
    spin.launch(&queue, [&started, &go], &seen)?;
    started.reaches(1).wait_timeout(LONG)?;
    expect_error(ErrorKind::Driver, queue.finish());
    expect_error(ErrorKind::Timeout, queue.recover());
    go.store(5);
    queue.recover()
}

/// The second timestamp is enqueued while the kernel runs, and must be taken when it has ended.
fn time_the_spinning() -> Result<()> {
    let (rig, start) = (Rig::open()?, Instant::now());
    let before = rig.queue.timestamp()?;
    let spinner = Spinner::start(rig)?;
    let after = spinner.rig.queue.timestamp()?;
    // Longer than any time between the two enqueues.
    let least = start.elapsed() * 5 / 4;
    std::thread::sleep(least);
    spinner.release()?;
    let measured = after.since(&before)?;
    assert!(
        measured >= least,
        "{measured:?} is less than the kernel took"
    );
    Ok(())
}

/// The fault comes after the launch's call, and no one waits for it, so the query of a time meets it first.
fn fault_seen_by_a_clock() -> Result<()> {
    let rig = Rig::open()?;
    let (before, after) = (rig.queue.timestamp()?, rig.queue.timestamp()?);
    after.since(&before)?;
    let spinner = Spinner::start(rig)?;
    spinner.rig.launch_doomed()?;
    spinner.rig.queue.flush()?;
    spinner.go.store(5);
    let first_error = std::iter::repeat_with(|| after.since(&before)).find(Result::is_err);
    expect_error(ErrorKind::DeviceLost, first_error.unwrap());
    Ok(())
}
