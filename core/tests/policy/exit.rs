//! What runs when the process exits, and what is dropped.

use std::thread::sleep;
use std::time::Duration;

use polyqueue::{Grid, Program, Queue};

use super::child::{self, Ended, leave};
use super::{PATIENCE, host, kernel, launch};

/// How long exit waits for work that stands still.
const STALL: Duration = Duration::from_secs(10);

fn say(queue: &Queue, text: impl Into<String>) {
    let text = text.into();
    let say = move || {
        println!("ran {text}");
        Ok(())
    };
    queue.host_fn(say).unwrap();
}

fn block(queue: &Queue) {
    let for_ever = || loop {
        std::thread::park();
    };
    queue.host_fn(for_ever).unwrap();
}

#[track_caller]
fn expect(ended: &Ended, status: i32, ran: &[&str], gave_up: bool) {
    let lines = ended.output.lines();
    let found: Vec<&str> = lines
        .filter_map(|l| Some(l.split_once("ran ")?.1))
        .collect();
    assert_eq!(
        (ended.status, &*found),
        (Some(status), ran),
        "{}",
        ended.output
    );
    let has_waited = ended.exit_took > STALL * 9 / 10;
    assert_eq!(has_waited, gave_up, "{:?}", ended.exit_took);
}

#[test]
fn owed_host_functions_and_callbacks_run_in_order() {
    let ended = child::run(|| {
        let device = host(PATIENCE);
        let queue = device.queue().unwrap();
        let nap = kernel(&device, "nap", || sleep(Duration::from_millis(5)));
        for record in 0..20 {
            launch(&queue, &nap);
            say(&queue, record.to_string());
        }
        launch(&queue, &nap);
        queue.record().unwrap().on_complete(|outcome| {
            sleep(Duration::from_millis(50));
            println!("ran {outcome:?}");
        });
    });
    let records: Vec<String> = (0..20).map(|record| record.to_string()).collect();
    let ran: Vec<&str> = records.iter().map(|r| &**r).chain(["Ok(())"]).collect();
    expect(&ended, 0, &ran, false);
    assert!(!ended.output.contains("log:"), "{}", ended.output);
}

#[test]
fn they_run_for_as_long_as_work_moves() {
    let ended = child::run(|| {
        let device = host(PATIENCE);
        let (queue, nap) = (
            device.queue().unwrap(),
            kernel(&device, "nap", || sleep(STALL / 10)),
        );
        (0..12).for_each(|_| launch(&queue, &nap));
        say(&queue, "last");
    });
    expect(&ended, 0, &["last"], true);
}

#[test]
fn a_blocked_one_is_given_up_and_named() {
    let ended = child::run(|| {
        let queue = host(PATIENCE).queue().unwrap();
        say(&queue, "first");
        block(&queue);
        say(&queue, "never");
    });
    expect(&ended, 0, &["first"], true);
    assert!(
        ended
            .output
            .contains("drops the host functions up to queue \"q0\" #3")
    );
}

#[test]
#[cfg(target_env = "gnu")]
fn a_failing_exit_waits_for_none() {
    let ended = child::run(|| {
        block(&host(PATIENCE).queue().unwrap());
        leave(3);
    });
    expect(&ended, 3, &[], false);
}

#[test]
fn what_stands_behind_a_signal_wait_is_dropped_at_once() {
    let ended = child::run(|| {
        let device = host(PATIENCE);
        let [waiter, follower] = [(); 2].map(|()| device.queue().unwrap());
        say(&waiter, "first");
        waiter
            .wait_signal(&device.signal(0u32).unwrap(), 1)
            .unwrap();
        say(&waiter, "never");
        follower.wait_event(&waiter.record().unwrap()).unwrap();
        say(&follower, "nor this");
        follower
            .record()
            .unwrap()
            .on_complete(|_| println!("ran a callback"));
    });
    expect(&ended, 0, &["first"], false);
    for part in ["\"q0\" #3", "\"q1\" #2", "a callback", "waits for a signal"] {
        assert!(ended.output.contains(part), "{part}: {}", ended.output);
    }
}

#[test]
fn so_is_what_stands_behind_a_spinning_kernel() {
    let ended = child::run(|| {
        let device = host(PATIENCE);
        let program = Program::portable("kernel void spin(global pq_signal32 *s) {}")
            .host_kernel("spin", |_| sleep(Duration::MAX));
        let spin = device.build(&program).unwrap().kernel("spin").unwrap();
        let (queue, signal) = (device.queue().unwrap(), device.signal(0u32).unwrap());
        // SAFETY: the kernel touches no memory.
        unsafe { queue.launch(&spin, Grid::linear(1), (&signal,)) }.unwrap();
        say(&queue, "never");
    });
    expect(&ended, 0, &[], false);
    assert!(ended.output.contains("may be spinning"), "{}", ended.output);
}

#[test]
fn and_behind_the_host_function_that_exits() {
    let ended = child::run(|| {
        let device = host(PATIENCE);
        let [leaving, other] = [(); 2].map(|()| device.queue().unwrap());
        let start = device.signal(0u32).unwrap();
        leaving.wait_signal(&start, 1).unwrap();
        leaving.host_fn(|| leave(0)).unwrap();
        say(&leaving, "never");
        launch(
            &other,
            &kernel(&device, "nap", || sleep(Duration::from_millis(200))),
        );
        say(&other, "elsewhere");
        start.store(1);
        sleep(Duration::MAX);
    });
    expect(&ended, 0, &["elsewhere"], false);
}

#[test]
fn a_callback_that_exits_does_not_wait_for_itself() {
    let ended = child::run(|| {
        let event = host(PATIENCE).queue().unwrap().record().unwrap();
        event.on_complete(|_| leave(0));
        sleep(Duration::MAX);
    });
    expect(&ended, 0, &[], false);
}
