//! rusticl runs nothing until its own queue is flushed, so it shows that each flush is needed.
//!
//! A stall is followed by the flush that was left out, to show that nothing else was wrong.

use std::process::Command;
use std::time::Duration;

use polyqueue_backends::{Device, Queue, Workaround, Workarounds, discover};

use crate::rig::{DEADLINE, Rig, at, completes, copy, fill, skip, submit, wait_for};

const STALL: Duration = Duration::from_secs(2);

/// Runs the calling test again in a child process that enables rusticl and has a deadline.
pub fn on_rusticl(workarounds: Workarounds, test: impl FnOnce(Rig)) {
    const CHILD: &str = "POLYQUEUE_TEST_CHILD";
    const ABSENT: i32 = 77;
    if std::env::var_os(CHILD).is_some() {
        std::thread::spawn(|| {
            std::thread::sleep(2 * DEADLINE);
            std::process::abort();
        });
        let mut adapters = discover::opencl().adapters.iter();
        match adapters.find(|adapter| adapter.properties.driver.starts_with("rusticl")) {
            Some(adapter) => return test(Rig::open(adapter, workarounds)),
            None => std::process::exit(ABSENT),
        }
    }
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .envs([(CHILD, "1"), ("RUSTICL_ENABLE", "llvmpipe")])
        .env_remove("OCL_ICD_VENDORS")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&child.stdout);
    match child.status.code() {
        Some(ABSENT) => skip("rusticl is not installed"),
        _ => assert!(printed.contains("1 passed"), "{}: {printed}", child.status),
    }
}

/// Whether a consumer stalls on the event of a producer that nobody flushes by hand.
fn consumer_stalls(mut rig: Rig, patience: Duration) -> bool {
    let memory = rig.device.alloc(2).unwrap();
    let mut producer = rig.device.create_queue().unwrap();
    submit(&mut producer, &fill(at(&memory, 0), 1, &[7]), true);
    let produced = producer.sync_event().unwrap();
    wait_for(&mut rig.queue, &produced);
    submit(
        &mut rig.queue,
        &copy(at(&memory, 0), at(&memory, 1), 1),
        true,
    );
    let consumed = rig.queue.sync_event().unwrap();
    rig.queue.flush().unwrap();

    let stalled = !completes(&consumed, patience);
    producer.flush().unwrap();
    assert!(completes(&consumed, DEADLINE));
    stalled
}

/// Whether work on the profiling queue stalls behind work on the regular one.
fn switch_stalls(mut rig: Rig, patience: Duration) -> bool {
    let memory = rig.device.alloc(2).unwrap();
    submit(&mut rig.queue, &fill(at(&memory, 0), 1, &[7]), false);
    rig.queue.set_profiling(true).unwrap();
    submit(
        &mut rig.queue,
        &copy(at(&memory, 0), at(&memory, 1), 1),
        true,
    );
    let copied = rig.queue.sync_event().unwrap();

    let stalled = !completes(&copied, patience);
    rig.queue.set_profiling(false).unwrap();
    rig.queue.flush().unwrap();
    assert!(completes(&copied, DEADLINE));
    stalled
}

#[test]
fn a_consumer_stalls_if_its_producer_is_not_flushed() {
    let workarounds = Workarounds::default().without(Workaround::FlushSyncEvent);
    on_rusticl(workarounds, |rig| assert!(consumer_stalls(rig, STALL)));
}

#[test]
fn a_consumer_completes_with_every_workaround() {
    let all = Workarounds::default();
    on_rusticl(all, |rig| assert!(!consumer_stalls(rig, DEADLINE)));
}

#[test]
fn a_switch_stalls_if_only_the_active_queue_is_flushed() {
    let workarounds = Workarounds::default().without(Workaround::FlushBothQueues);
    on_rusticl(workarounds, |rig| assert!(switch_stalls(rig, STALL)));
}

#[test]
fn a_switch_completes_with_every_workaround() {
    let all = Workarounds::default();
    on_rusticl(all, |rig| assert!(!switch_stalls(rig, DEADLINE)));
}
