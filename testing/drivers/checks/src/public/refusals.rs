//! Calls that the driver refuses, or never returns from.

use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Duration;

use polyqueue::{Device, ErrorKind, Grid, Result};

use super::Unreleased;
use super::rig::{LEN, Rig, build_kernel, expect_error, must_return};

crate::scenarios![
    hear_of_a_refusal_in_its_own_call,
    retry_writes_among_host_functions,
    leak_a_command_that_the_driver_has_in_part,
    poll_behind_a_blocked_call,
];

/// The launch must first ask its producer for a fence.
fn hear_of_a_refusal_in_its_own_call() -> Result<Unreleased> {
    let rig = Rig::open()?;
    let other = rig.device.queue()?;
    rig.launch_doomed()?;
    rig.queue.fill(&rig.buffer, 1)?;
    expect_error(ErrorKind::Driver, rig.step(&other, &rig.buffer, 2));
    other.flush()?;
    Ok(Unreleased)
}

/// A write that is refused for lack of memory is tried again, and may be held by then.
fn retry_writes_among_host_functions() -> Result<()> {
    let rig = Rig::open()?;
    let round = |value: u32| -> Result<usize> {
        let written = rig.queue.write(&rig.buffer, &[value; LEN]);
        let read = written.and_then(|()| rig.queue.download(&rig.buffer)?.wait());
        match &read {
            Ok(found) => assert_eq!(found, &[value; LEN]),
            Err(error) => assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}"),
        }
        rig.queue.recover().map(|()| read.is_ok().into())
    };
    let landed: usize = std::thread::scope(|scope| {
        let writer = scope.spawn(|| (0..500).map(round).sum::<Result<usize>>());
        while !writer.is_finished() {
            _ = rig.queue.host_fn(|| Ok(()));
            std::thread::sleep(Duration::from_micros(300));
        }
        writer.join().unwrap()
    })?;
    assert_ne!(landed, 0, "every write failed");
    Ok(())
}

/// A free would wait for the stalled kernel, and `trim` with it.
fn leak_a_command_that_the_driver_has_in_part() -> Result<Unreleased> {
    let device = Device::open_default()?;
    let doomed = build_kernel(&device, "kernel void doomed() {}", "doomed")?;
    let queue = device.queue()?;
    let (from, to) = (queue.alloc::<u8>(1 << 20)?, queue.alloc::<u8>(1 << 20)?);
    let (from, to) = (from.slice(..1)?, to.slice(..1)?);
    // SAFETY: the kernel touches no memory.
    unsafe { queue.launch(&doomed, Grid::linear(1), ()) }?;
    // More than a driver is given at once.
    _ = queue.copy_batch(&[(&from, &to); 1000]);
    expect_error(ErrorKind::DeviceLost, queue.recover());
    let info = device.info().clone();
    drop((device, queue, from, to));
    must_return(move || {
        let second = info.open(&Default::default())?;
        (0..100).try_for_each(|_| second.trim())?;
        Ok(Unreleased)
    })
}

/// Were each poll or drop to wait for the queue's lock a little, they would not end in time.
fn poll_behind_a_blocked_call() -> Result<Unreleased> {
    let rig = Rig::open()?;
    rig.launch_doomed()?;
    let (event, queue, buffer) = (rig.queue.record()?, rig.queue.clone(), rig.buffer.clone());
    std::thread::spawn(move || (0..100).try_for_each(|value| queue.fill(&buffer, value)));
    let is_blocked = || {
        let timeout = expect_error(ErrorKind::Timeout, event.wait_timeout(Duration::ZERO));
        timeout.to_string().contains("inside a driver call")
    };
    while !is_blocked() {}
    must_return(move || {
        for _ in 0..5000 {
            let mut future = event.clone().into_future();
            let polled = Pin::new(&mut future).poll(&mut Context::from_waker(Waker::noop()));
            assert!(polled.is_pending() && !event.is_complete()?);
        }
        Ok(Unreleased)
    })
}
