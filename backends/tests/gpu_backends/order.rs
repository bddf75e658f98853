//! Order between queues and across profiling switches, proved by handing one byte along.

use std::time::Duration;

use polyqueue_backends::{Device, Event, Queue};

use crate::rig::{DEADLINE, at, completes, copy, fill, on_each_device, submit, wait_for};

#[test]
fn a_byte_is_handed_along_queues_that_switch_profiling() {
    const STEPS: usize = 200;
    on_each_device(|_, mut rig| {
        let memory = rig.upload(&[0; STEPS + 1]);
        let mut queues = [(); 3].map(|()| rig.device.create_queue().unwrap());
        submit(&mut rig.queue, &fill(at(&memory, 0), 1, &[9]), false);
        let mut events = vec![rig.queue.sync_event().unwrap()];
        for step in 0..STEPS {
            let queue = &mut queues[step % 3];
            wait_for(queue, &events[step]);
            if step % 5 == 0 && rig.properties.profiling {
                queue.set_profiling(step % 2 == 0).unwrap();
            }
            let hand_on = copy(at(&memory, step), at(&memory, step + 1), 1);
            submit(queue, &hand_on, step % 4 < 2);
            if step % 7 == 0 && rig.properties.profiling {
                queue.set_profiling(step % 2 == 1).unwrap();
            }
            events.push(queue.sync_event().unwrap());
        }
        // An event with nothing but a wait before it covers that wait.
        wait_for(&mut rig.queue, &events[STEPS]);
        rig.finish();
        assert!(events[STEPS].wait(Duration::ZERO).unwrap());
        assert_eq!(rig.download(&memory, STEPS + 1), [9; STEPS + 1]);
    });
}

#[test]
fn timestamps_never_run_backwards() {
    const LEN: usize = 16 << 20;
    on_each_device(|_, mut rig| {
        let memory = rig.device.alloc(LEN).unwrap();
        rig.queue.set_profiling(true).unwrap();
        let before = rig.queue.timestamp().unwrap();
        submit(&mut rig.queue, &fill(at(&memory, 0), LEN, &[1]), false);
        let after = rig.queue.timestamp().unwrap();
        assert!(completes(&after, DEADLINE) && completes(&before, DEADLINE));
        match after.since(&before).unwrap() {
            Some(elapsed) => assert!(!elapsed.is_zero() && elapsed < DEADLINE, "{elapsed:?}"),
            None => assert!(rig.properties.driver.starts_with("rusticl")),
        }
        assert_eq!(before.since(&after).unwrap(), None);
    });
}
