//! A failure reaches whatever depends on it, and nothing else.

use std::error::Error as _;
use std::sync::Arc;

use crate::harness::prelude::*;

cases![
    a_failed_event_gives_its_cause_to_every_wait_and_poll,
    a_failure_wakes_a_thread_that_is_already_waiting,
    the_first_cause_is_kept,
    the_host_functions_own_error_is_the_source,
    a_panic_in_a_host_function_is_an_error_with_its_message,
    work_before_a_failure_keeps_its_result,
    host_functions_behind_a_failure_are_dropped_unrun,
    a_failed_queue_refuses_every_command_with_the_cause,
    a_failure_travels_along_events,
    waiting_for_an_event_that_has_already_failed_fails_the_waiter,
    a_failure_travels_to_another_device,
    other_queues_go_on,
    a_skipped_read_does_not_fail_the_next_writer,
    a_refused_argument_fails_nothing,
    finishing_the_device_reports_a_dropped_queues_failure_once,
    a_fault_loses_the_device_for_every_wait_at_once,
    a_lost_device_fails_its_dependants_and_can_be_opened_again,
    a_host_function_fails_cleanly_when_its_error_or_panic_misbehaves,
    what_a_skipped_host_function_owns_may_call_the_library_when_dropped,
];

fn a_failed_event_gives_its_cause_to_every_wait_and_poll(cx: &Context) -> Outcome {
    let [queue] = cx.queues(["decode"])?;
    let gate = cx.gate(&queue)?;
    let event = queue.record()?;
    gate.fail("bad frame");
    for _ in 0..2 {
        let error = assert_caused_by(event.wait(), "bad frame");
        assert_mentions(&error, &["\"decode\"", "failure.rs", "recover"]);
        assert_caused_by(event.is_complete(), "bad frame");
        assert_caused_by(event.wait_timeout(Duration::ZERO), "bad frame");
    }
    Ok(())
}

fn a_failure_wakes_a_thread_that_is_already_waiting(cx: &Context) -> Outcome {
    let queue = cx.reopen_with(|options| options.timeout(None))?.queue()?;
    let gate = cx.gate(&queue)?;
    let event = queue.record()?;
    std::thread::spawn(move || {
        std::thread::sleep(MOMENT);
        gate.fail("too late");
    });
    assert_caused_by(event.wait(), "too late");
    Ok(())
}

fn the_first_cause_is_kept(cx: &Context) -> Outcome {
    let [queue, other] = cx.queues(["main", "other"])?;
    let (first, second) = (cx.gate(&queue)?, cx.gate(&other)?);
    queue.wait_event(&other.record()?)?;
    queue.host_fn(|| Err("third".into()))?;
    let last = queue.record()?;
    first.fail("the first");
    assert_caused_by(last.wait(), "the first");
    second.fail("the second");
    assert_caused_by(other.finish(), "the second");
    assert_caused_by(last.wait(), "the first");
    assert_caused_by(queue.finish(), "the first");
    Ok(())
}

fn the_host_functions_own_error_is_the_source(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let gate = cx.gate(&queue)?;
    queue.host_fn(|| Err(std::io::Error::from(std::io::ErrorKind::NotFound).into()))?;
    gate.open();
    let error = assert_fails(queue.finish(), ErrorKind::HostFunction);
    let source = error
        .source()
        .and_then(|e| e.downcast_ref::<std::io::Error>());
    assert_eq!(source.map(|e| e.kind()), Some(std::io::ErrorKind::NotFound));
    Ok(())
}

fn a_panic_in_a_host_function_is_an_error_with_its_message(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let gate = cx.gate(&queue)?;
    queue.host_fn(|| panic!("meant to panic, number {}", std::hint::black_box(7)))?;
    gate.open();
    assert_caused_by(queue.finish(), "meant to panic, number 7");
    queue.recover()?;
    let gate = cx.gate(&queue)?;
    queue.host_fn(|| std::panic::resume_unwind(Box::new(7)))?;
    gate.open();
    assert_caused_by(queue.finish(), "panicked");
    Ok(())
}

fn work_before_a_failure_keeps_its_result(cx: &Context) -> Outcome {
    let [queue, other] = cx.queues(["main", "other"])?;
    let data = filled(&queue, 1)?;
    cx.kernels()?.slow_step(&queue, &data, 10, 2)?;
    let mut before = queue.download(&data)?;
    fail_behind(cx, &queue, || Ok(()))?;
    assert_same(&before.wait()?, &[12; LEN]);
    other.wait_event(before.event())?;
    expect_all(&other, &data, 12)
}

fn host_functions_behind_a_failure_are_dropped_unrun(cx: &Context) -> Outcome {
    let (queue, token, (ran, sender)) = (cx.queue()?, Arc::new(()), Mailbox::pair());
    fail_behind(cx, &queue, || Ok(sender.post_from(&queue, token.clone())?))?;
    queue.recover()?;
    eventually("it is dropped", || Ok(Arc::strong_count(&token) == 1))?;
    assert!(ran.drain().is_empty());
    Ok(())
}

fn a_failed_queue_refuses_every_command_with_the_cause(cx: &Context) -> Outcome {
    let ([queue, other], kernels) = (cx.queues(["main", "other"])?, cx.kernels()?);
    let (data, spare) = (filled(&queue, 1)?, filled(&queue, 2)?);
    fail_behind(cx, &queue, || Ok(()))?;
    let refusals = [
        queue.fill(&data, 3),
        queue.write(&data, &[3; LEN]),
        queue.copy(&spare, &data),
        kernels.step(&queue, &data, 10, 3),
        queue.download(&data).map(drop),
        queue.upload(&[3]).map(drop),
        queue.host_fn(|| Ok(())),
        queue.wait_event(&other.record()?),
        queue.record().map(drop),
        queue.finish(),
    ];
    for refusal in refusals {
        assert_caused_by(refusal, CAUSE);
    }
    expect_all(&other, &data, 1)
}

fn a_failure_travels_along_events(cx: &Context) -> Outcome {
    let [a, b, c] = cx.queues(["a", "b", "c"])?;
    let (ran, sender) = Mailbox::pair();
    fail_behind(cx, &a, || {
        b.wait_event(&a.record()?)?;
        c.wait_event(&b.record()?)?;
        Ok(sender.post_from(&c, ())?)
    })?;
    assert_caused_by(c.finish(), CAUSE);
    assert_caused_by(b.finish(), CAUSE);
    c.recover()?;
    assert!(ran.drain().is_empty());
    Ok(())
}

fn waiting_for_an_event_that_has_already_failed_fails_the_waiter(cx: &Context) -> Outcome {
    let [a, b] = cx.queues(["a", "b"])?;
    let event = fail_behind(cx, &a, || Ok(a.record()?))?;
    a.recover()?;
    assert_caused_by(b.wait_event(&event).and_then(|()| b.finish()), CAUSE);
    Ok(())
}

fn a_failure_travels_to_another_device(cx: &Context) -> Outcome {
    let (here, there) = (cx.queue()?, cx.host()?.queue()?);
    fail_behind(cx, &here, || Ok(there.wait_event(&here.record()?)?))?;
    assert_caused_by(there.finish(), CAUSE);
    Ok(())
}

fn other_queues_go_on(cx: &Context) -> Outcome {
    let ([failing, other], kernels) = (cx.queues(["failing", "other"])?, cx.kernels()?);
    let data = filled(&other, 1)?;
    kernels.slow_step(&other, &data, 10, 2)?;
    fail_behind(cx, &failing, || Ok(failing.wait_event(&other.record()?)?))?;
    kernels.step(&other, &data, 10, 3)?;
    expect_all(&other, &data, 123)
}

fn a_skipped_read_does_not_fail_the_next_writer(cx: &Context) -> Outcome {
    let [reader, writer] = cx.queues(["reader", "writer"])?;
    let data = filled(&writer, 1)?;
    let mut skipped = fail_behind(cx, &reader, || {
        let read = reader.download(&data)?;
        cx.kernels()?.step(&writer, &data, 10, 2)?;
        Ok(read)
    })?;
    assert_caused_by(skipped.wait(), CAUSE);
    expect_all(&writer, &data, 12)
}

fn a_refused_argument_fails_nothing(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 1)?;
    kernels.step(&queue, &data, 10, 2)?;
    assert_fails(queue.write(&data, &[0; 3]), ErrorKind::InvalidArgument);
    kernels.step(&queue, &data, 10, 3)?;
    expect_all(&queue, &data, 123)?;
    Ok(cx.device()?.finish()?)
}

fn finishing_the_device_reports_a_dropped_queues_failure_once(cx: &Context) -> Outcome {
    let device = cx.device()?;
    let gate = cx.gate(&device.queue()?)?;
    gate.fail("nobody was looking");
    assert_caused_by(device.finish(), "nobody was looking");
    Ok(device.finish()?)
}

/// On the host, because only there can a kernel be made to fault without harm.
fn a_fault_loses_the_device_for_every_wait_at_once(cx: &Context) -> Outcome {
    let host = cx.host_with(|options| options.force_blocking(false))?;
    let [faulty, blocked] = host.queues(["faulty", "blocked"])?;
    let _gate = host.gate(&blocked)?;
    let held = blocked.record()?;
    let waiter = std::thread::spawn(move || held.wait());
    let fault = launch_fault(&host, &faulty)?.and_then(|()| faulty.finish());
    assert_fails_with(fault, ErrorKind::DeviceLost, &["faulty"]);
    assert_fails(waiter.join().expect("it returns"), ErrorKind::DeviceLost);
    assert_fails(faulty.recover(), ErrorKind::DeviceLost);
    assert_fails(blocked.zeros::<u32>(1), ErrorKind::DeviceLost);
    assert_fails(host.device()?.queue(), ErrorKind::DeviceLost);
    Ok(())
}

fn a_lost_device_fails_its_dependants_and_can_be_opened_again(cx: &Context) -> Outcome {
    let host = cx.host_with(|options| options.force_blocking(false))?;
    let ([dependant, other], faulty) = (cx.queues(["dependant", "other"])?, host.queue()?);
    let gate = cx.gate(&faulty)?;
    launch_fault(&host, &faulty)??;
    dependant.wait_event(&faulty.record()?)?;
    gate.open();
    assert_fails(dependant.finish(), ErrorKind::DeviceLost);
    dependant.recover()?;
    for queue in [dependant, other, cx.host()?.queue()?] {
        expect_all(&queue, &filled(&queue, 5)?, 5)?;
    }
    Ok(())
}

fn a_host_function_fails_cleanly_when_its_error_or_panic_misbehaves(cx: &Context) -> Outcome {
    #[derive(Debug)]
    struct Unruly(bool);
    impl std::error::Error for Unruly {}
    impl std::fmt::Display for Unruly {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            panic!("meant to panic when printed")
        }
    }
    impl Drop for Unruly {
        fn drop(&mut self) {
            assert!(!self.0, "meant to panic when dropped");
        }
    }
    let queue = cx.queue()?;
    let functions: [fn() -> Result<(), polyqueue::BoxError>; 2] = [
        || Err(Unruly(false).into()),
        || std::panic::resume_unwind(Box::new(Unruly(true))),
    ];
    for function in functions {
        let ran = queue.host_fn(function).and_then(|()| queue.finish());
        assert_fails(ran, ErrorKind::HostFunction);
        queue.recover()?;
    }
    expect_all(&queue, &filled(&queue, 4)?, 4)
}

fn what_a_skipped_host_function_owns_may_call_the_library_when_dropped(cx: &Context) -> Outcome {
    struct Guard(Queue, Mailbox<polyqueue::Result<()>>);
    impl Drop for Guard {
        fn drop(&mut self) {
            self.1.post(self.0.finish());
        }
    }
    let (queue, (seen, sender)) = (cx.queue()?, Mailbox::pair());
    let guarded = || {
        let guard = Guard(queue.clone(), sender.clone());
        queue.host_fn(move || {
            drop(guard);
            Ok(())
        })
    };
    fail_behind(cx, &queue, || Ok(guarded()?))?;
    assert_caused_by(seen.take()?, CAUSE);
    assert_caused_by(guarded(), CAUSE);
    assert_caused_by(seen.take()?, CAUSE);
    Ok(())
}
