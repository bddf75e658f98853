//! Waits that can never end are refused at once, and those that can are not.

use crate::harness::prelude::*;

cases![
    a_host_function_cannot_finish_its_own_queue,
    a_host_function_cannot_finish_the_device,
    a_host_function_cannot_recover_its_own_queue,
    a_host_function_cannot_read_through_its_own_queue,
    a_host_function_cannot_await_its_own_queue,
    a_cycle_through_events_is_found,
    a_cycle_through_a_buffer_is_found,
    a_cycle_through_the_default_queue_is_found,
    a_cycle_through_another_device_is_found,
    a_cycle_is_found_behind_a_wait_that_could_end,
    of_host_functions_that_wait_in_a_ring_at_least_one_is_refused,
    a_returned_deadlock_fails_the_queue_with_its_explanation,
    waiting_for_an_earlier_point_of_the_own_queue_is_no_deadlock,
    waiting_for_a_host_function_that_is_merely_blocked_is_no_deadlock,
    polling_the_own_queue_is_no_deadlock,
];

type Verdict = Mailbox<polyqueue::Result<()>>;

/// Enqueues a host function that posts what `wait` returns, and itself succeeds.
#[track_caller]
fn wait_inside(
    queue: &Queue,
    wait: impl FnOnce() -> polyqueue::Result<()> + Send + 'static,
) -> Outcome<Verdict> {
    let (verdict, sender) = Mailbox::pair();
    queue.host_fn(move || {
        sender.post(wait());
        Ok(())
    })?;
    Ok(verdict)
}

fn a_host_function_cannot_finish_its_own_queue(cx: &Context) -> Outcome {
    let [queue] = cx.queues(["selfish"])?;
    let own = queue.clone();
    let verdict = wait_inside(&queue, move || own.finish())?;
    let error = assert_fails(verdict.take()?, ErrorKind::Deadlock);
    assert_mentions(&error, &["\"selfish\"", "host function", "deadlock.rs"]);
    expect_all(&queue, &filled(&queue, 1)?, 1)
}

fn a_host_function_cannot_finish_the_device(cx: &Context) -> Outcome {
    let (queue, device) = (cx.queue()?, cx.device()?);
    let verdict = wait_inside(&queue, move || device.finish())?;
    assert_fails(verdict.take()?, ErrorKind::Deadlock);
    Ok(())
}

fn a_host_function_cannot_recover_its_own_queue(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let own = queue.clone();
    let verdict = wait_inside(&queue, move || own.recover())?;
    assert_fails(verdict.take()?, ErrorKind::Deadlock);
    Ok(())
}

fn a_host_function_cannot_read_through_its_own_queue(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (own, data) = (queue.clone(), filled(&queue, 1)?);
    let verdict = wait_inside(&queue, move || own.read(&data, &mut [0; LEN]))?;
    assert_fails(verdict.take()?, ErrorKind::Deadlock);
    Ok(queue.finish()?)
}

fn a_host_function_cannot_await_its_own_queue(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let own = queue.clone();
    let verdict = wait_inside(&queue, move || pollster::block_on(own.record()?))?;
    assert_fails(verdict.take()?, ErrorKind::Deadlock);
    Ok(())
}

fn a_cycle_through_events_is_found(cx: &Context) -> Outcome {
    let [a, b, c] = cx.queues(["a", "b", "c"])?;
    let (gate, last) = (cx.gate(&a)?, c.clone());
    let verdict = wait_inside(&a, move || last.finish())?;
    b.wait_event(&a.record()?)?;
    c.wait_event(&b.record()?)?;
    gate.open();
    let error = assert_fails(verdict.take()?, ErrorKind::Deadlock);
    assert_mentions(&error, &["\"a\"", "\"b\"", "\"c\""]);
    Ok(c.finish()?)
}

fn a_cycle_through_a_buffer_is_found(cx: &Context) -> Outcome {
    let [a, b] = cx.queues(["a", "b"])?;
    let (data, gate) = (filled(&a, 1)?, cx.gate(&a)?);
    let (reader, shared) = (b.clone(), data.clone());
    let verdict = wait_inside(&a, move || fetch(&reader, &shared).map(drop))?;
    a.fill(&data, 2)?;
    gate.open();
    let error = assert_fails(verdict.take()?, ErrorKind::Deadlock);
    assert_mentions(&error, &["which writes its buffer"]);
    expect_all(&b, &data, 2)
}

fn a_cycle_through_the_default_queue_is_found(cx: &Context) -> Outcome {
    let partner = cx.queue_with(&QueueOptions::new().sync_with_default(true))?;
    let default = cx.device()?.default_queue()?;
    let verdict = wait_inside(&partner, move || {
        fetch(&default, &filled(&default, 1)?).map(drop)
    })?;
    assert_fails(verdict.take()?, ErrorKind::Deadlock);
    Ok(())
}

fn a_cycle_through_another_device_is_found(cx: &Context) -> Outcome {
    let (here, there) = (cx.queue()?, cx.host()?.queue()?);
    let own = here.clone();
    let verdict = wait_inside(&here, move || {
        there.wait_event(&own.record()?)?;
        there.finish()
    })?;
    assert_fails(verdict.take()?, ErrorKind::Deadlock);
    Ok(())
}

fn a_cycle_is_found_behind_a_wait_that_could_end(cx: &Context) -> Outcome {
    let [a, innocent, join] = cx.queues(["a", "innocent", "join"])?;
    let (start, _closed, waited) = (cx.gate(&a)?, cx.gate(&innocent)?, join.clone());
    let verdict = wait_inside(&a, move || waited.finish())?;
    join.wait_event(&innocent.record()?)?;
    join.wait_event(&a.record()?)?;
    start.open();
    assert_fails(verdict.take()?, ErrorKind::Deadlock);
    Ok(())
}

fn of_host_functions_that_wait_in_a_ring_at_least_one_is_refused(cx: &Context) -> Outcome {
    for size in [2, 3, 2, 5, 2, 2, 2, 2] {
        let (starter, queues) = (cx.queue()?, cx.queues(["ring"; 5])?);
        let (start, mut verdicts) = (cx.gate(&starter)?, Vec::new());
        for (i, queue) in queues[..size].iter().enumerate() {
            let next = queues[(i + 1) % size].clone();
            queue.wait_event(&starter.record()?)?;
            verdicts.push(wait_inside(queue, move || next.finish())?);
        }
        start.open();
        let mut refused = 0;
        for verdict in verdicts {
            if let Err(error) = verdict.take()? {
                assert_eq!(error.kind(), ErrorKind::Deadlock, "{error}");
                refused += 1;
            }
        }
        assert!(refused > 0);
    }
    Ok(())
}

fn a_returned_deadlock_fails_the_queue_with_its_explanation(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (own, gate) = (queue.clone(), cx.gate(&queue)?);
    queue.host_fn(move || Ok(own.finish()?))?;
    gate.open();
    assert_caused_by(queue.finish(), "deadlock: a host function waits");
    Ok(())
}

fn waiting_for_an_earlier_point_of_the_own_queue_is_no_deadlock(cx: &Context) -> Outcome {
    let [a, b] = cx.queues(["a", "b"])?;
    let (data, gate) = (filled(&a, 1)?, cx.gate(&a)?);
    let earlier = a.record()?;
    b.wait_event(&earlier)?;
    cx.kernels()?.slow_step(&b, &data, 10, 2)?;
    let derived = b.record()?;
    let verdict = wait_inside(&a, move || earlier.wait().and(derived.wait()))?;
    // Only this later part of `b` waits for the host function.
    b.wait_event(&a.record()?)?;
    gate.open();
    verdict.take()??;
    expect_all(&b, &data, 12)
}

fn waiting_for_a_host_function_that_is_merely_blocked_is_no_deadlock(cx: &Context) -> Outcome {
    let [a, b] = cx.queues(["a", "b"])?;
    let gate = cx.gate(&b)?;
    let verdict = wait_inside(&a, move || b.finish())?;
    assert_pending(&a.record()?);
    gate.open();
    Ok(verdict.take()??)
}

fn polling_the_own_queue_is_no_deadlock(cx: &Context) -> Outcome {
    let (queue, (seen, sender)) = (cx.queue()?, Mailbox::pair());
    let own = queue.clone();
    queue.host_fn(move || {
        sender.post(own.record()?.is_complete()?);
        Ok(())
    })?;
    queue.finish()?;
    assert!(!seen.take()?);
    Ok(())
}
