//! Kernels that fault or never end, and host functions that fail.

use std::sync::mpsc;
use std::time::Duration;

use polyqueue::{Device, ErrorKind, Result};

use super::Unreleased;
use super::rig::{LEN, LONG, Rig, expect_error, must_return};
use crate::raw::Raw;

crate::scenarios![
    wait_for_a_stalled_kernel,
    read_behind_a_stalled_kernel,
    enqueue_behind_a_stalled_kernel,
    drop_a_stalled_queue,
    poll_a_stalled_kernel,
    fault_seen_by_a_wait,
    fault_seen_by_its_launch,
    fault_seen_by_every_waiter,
    fault_in_a_stream_of_commands,
    fail_a_host_function,
    exit_during_a_drop,
];

fn wait_for_a_stalled_kernel() -> Result<Unreleased> {
    let rig = Rig::impatient()?;
    rig.launch_doomed()?;
    rig.step(&rig.queue, &rig.buffer, 1)?;
    let message = expect_error(ErrorKind::Timeout, rig.queue.finish()).to_string();
    assert!(
        message.contains("\"main\"") && message.contains("kernel doomed"),
        "{message}"
    );
    Ok(Unreleased)
}

fn read_behind_a_stalled_kernel() -> Result<Unreleased> {
    let rig = Rig::impatient()?;
    rig.launch_doomed()?;
    must_return(move || {
        let mut word = [9];
        expect_error(
            ErrorKind::Timeout,
            rig.queue.read(&rig.buffer.slice(..1)?, &mut word),
        );
        assert_eq!(word, [9]);
        Ok(Unreleased)
    })
}

fn enqueue_behind_a_stalled_kernel() -> Result<Unreleased> {
    let rig = Rig::impatient()?;
    rig.launch_doomed()?;
    must_return(move || {
        let refusal = (0..1_000_000).try_for_each(|value| rig.queue.fill(&rig.buffer, value));
        expect_error(ErrorKind::Timeout, refusal);
        Ok(Unreleased)
    })
}

/// The driver reports it if anything that the kernel uses is released.
fn drop_a_stalled_queue() -> Result<Unreleased> {
    let rig = Rig::impatient()?;
    rig.launch_doomed()?;
    let event = rig.queue.record()?;
    must_return(move || drop(rig));
    expect_error(ErrorKind::Timeout, event.wait());
    must_return(move || drop(event));
    Ok(Unreleased)
}

fn poll_a_stalled_kernel() -> Result<Unreleased> {
    let rig = Rig::impatient()?;
    rig.launch_doomed()?;
    assert!(!rig.queue.record()?.is_complete()?);
    let last_error = Raw::open("POLYQUEUE_HIP_LIBRARY").status("hipGetLastError", &[]);
    assert_eq!(last_error, 0, "the poll left an error behind");
    Ok(Unreleased)
}

fn fault_seen_by_a_wait() -> Result<()> {
    let rig = Rig::open()?;
    rig.launch_doomed()?;
    expect_error(ErrorKind::DeviceLost, rig.queue.finish());
    Ok(())
}

fn fault_seen_by_its_launch() -> Result<()> {
    let rig = Rig::open()?;
    rig.step(&rig.queue, &rig.buffer, 1)?;
    let message = expect_error(ErrorKind::DeviceLost, rig.launch_doomed()).to_string();
    assert!(message.contains("doomed"), "{message}");
    Ok(())
}

/// The waiters are in place before the fault, and one is on a queue that the kernel does not touch.
fn fault_seen_by_every_waiter() -> Result<()> {
    let rig = Rig::open()?;
    let (gate, never) = (rig.device.signal(0_u32)?, rig.device.signal(0_u32)?);
    let (dependant, bystander) = (rig.device.queue()?, rig.device.queue()?);
    rig.queue.wait_signal(&gate, 1)?;
    rig.launch_doomed()?;
    let mut download = dependant.download(&rig.buffer)?;
    bystander.wait_signal(&never, 1)?;
    let (sender, results) = mpsc::channel();
    for queue in [&rig.queue, &dependant, &bystander] {
        let (event, waiter, callback) = (queue.record()?, sender.clone(), sender.clone());
        event.on_complete(move |ended| callback.send(ended).unwrap());
        std::thread::spawn(move || waiter.send(event.wait()));
    }
    gate.store(1);
    let cause = expect_error(ErrorKind::DeviceLost, download.wait());
    for _ in 0..6 {
        expect_error(ErrorKind::DeviceLost, results.recv_timeout(LONG).unwrap());
    }
    println!("{cause}");
    expect_error(ErrorKind::DeviceLost, rig.step(&rig.queue, &rig.buffer, 1));
    Ok(())
}

/// Under `fault-after`, whichever call comes next is the first to fail.
fn fault_in_a_stream_of_commands() -> Result<()> {
    let rig = Rig::open()?;
    let round = |digit| {
        rig.step(&rig.queue, &rig.buffer, digit)?;
        rig.queue.download(&rig.buffer)?.wait().map(drop)
    };
    expect_error(ErrorKind::DeviceLost, (0..100).try_for_each(round));
    expect_error(ErrorKind::DeviceLost, rig.device.finish());
    Ok(())
}

fn fail_a_host_function() -> Result<()> {
    let rig = Rig::open()?;
    let (gate, other) = (rig.device.signal(0_u32)?, rig.device.queue()?);
    rig.queue.wait_signal(&gate, 1)?;
    rig.queue.host_fn(|| Err("cancelled".into()))?;
    rig.step(&rig.queue, &rig.buffer, 1)?;
    let (sender, callback) = mpsc::channel();
    rig.queue
        .record()?
        .on_complete(move |ended| sender.send(ended).unwrap());
    let mut download = other.download(&rig.buffer)?;
    gate.store(1);
    expect_error(ErrorKind::HostFunction, download.wait());
    expect_error(
        ErrorKind::HostFunction,
        callback.recv_timeout(LONG).unwrap(),
    );
    rig.queue.recover()?;
    rig.queue.write(&rig.buffer, &[0; LEN])?;
    rig.step(&rig.queue, &rig.buffer, 2)?;
    rig.expect_steps([2])
}

/// Under `slow-exit`, some of the drops come before the driver's exit handler, and some during it.
fn exit_during_a_drop() -> Result<Unreleased> {
    for delay in [0, 1, 5, 20, 100, 200] {
        let queue = Device::open_default()?.queue()?;
        let buffer = queue.upload(&[1_u32])?;
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(delay));
            drop((buffer, queue));
        });
    }
    Ok(Unreleased)
}
