//! A wait times out only when work really stands still.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::sleep;
use std::time::Duration;

use polyqueue::{ErrorKind, Grid, Program};

use super::{PATIENCE, host, kernel, launch};

/// With this time-out, four short launches share a fence, and four of `LONG` outlast it.
const TIMEOUT: Duration = Duration::from_secs(4);
const LONG: Duration = Duration::from_millis(1500);

#[test]
fn long_kernels_each_show_progress() {
    let device = host(TIMEOUT);
    let (queue, long) = (
        device.queue().unwrap(),
        kernel(&device, "slow", || sleep(LONG)),
    );
    (0..4).for_each(|_| launch(&queue, &long));
    queue.finish().unwrap();
}

#[test]
fn so_does_one_that_was_short_on_a_smaller_grid() {
    let device = host(TIMEOUT);
    let program = Program::portable("kernel void grows() {}").host_kernel("grows", |batch| {
        sleep(LONG * u32::from(batch.spans().any(|span| span.contains(&1))));
    });
    let grows = device.build(&program).unwrap().kernel("grows").unwrap();
    let queue = device.queue().unwrap();
    for items in [1, 2] {
        // SAFETY: the kernel touches no memory.
        (0..4).for_each(|_| unsafe { queue.launch(&grows, Grid::linear(items), ()) }.unwrap());
        queue.finish().unwrap();
    }
}

#[test]
fn one_that_turns_long_through_its_data_times_out_once() {
    let (device, millis) = (host(TIMEOUT), Arc::new(AtomicU64::new(0)));
    let length = millis.clone();
    let turns = kernel(&device, "turns", move || {
        sleep(Duration::from_millis(length.load(SeqCst)))
    });
    let queue = device.queue().unwrap();
    for _ in 0..8 {
        launch(&queue, &turns);
        queue.finish().unwrap();
    }
    millis.store(LONG.as_millis() as u64, SeqCst);
    (0..4).for_each(|_| launch(&queue, &turns));
    let error = queue.finish().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
    for part in ["#9 (kernel turns)", "up to #12"] {
        assert!(error.to_string().contains(part), "{error}");
    }
    queue.finish().unwrap();
    (0..4).for_each(|_| launch(&queue, &turns));
    queue.finish().unwrap();
}

#[test]
#[cfg(unix)]
fn the_time_for_which_the_process_is_stopped_does_not_count() {
    const LIMIT: Duration = Duration::from_secs(2);
    let body = || {
        let device = host(LIMIT);
        let (release, released) = mpsc::channel::<()>();
        let released = Mutex::new(released);
        let waits = kernel(&device, "waits", move || {
            _ = released.lock().unwrap().recv()
        });
        let queue = device.queue().unwrap();
        launch(&queue, &waits);
        let event = queue.record().unwrap();
        std::thread::scope(|scope| {
            let waiters = [
                scope.spawn(|| event.wait()),
                scope.spawn(|| event.wait_timeout(LIMIT)),
            ];
            sleep(LIMIT / 20);
            // It ends soon after the process goes on, but not before the waiters have looked.
            let mut last = std::time::Instant::now();
            println!("stop me");
            while std::mem::replace(&mut last, std::time::Instant::now()).elapsed() < LIMIT {
                sleep(LIMIT / 200);
            }
            sleep(LIMIT / 10);
            drop(release);
            waiters
                .into_iter()
                .for_each(|waiter| waiter.join().unwrap().unwrap());
        });
    };
    let ended = super::child::run_watched(body, |process, output| {
        if output.contains("stop me") {
            // SAFETY: the process is our child, which has not been waited for.
            let send = |signal| assert_eq!(unsafe { libc::kill(process as i32, signal) }, 0);
            send(libc::SIGSTOP);
            sleep(LIMIT * 3 / 2);
            send(libc::SIGCONT);
        }
    });
    assert_eq!(ended.status, Some(0), "{}", ended.output);
    assert!(ended.exit_took < PATIENCE);
}
