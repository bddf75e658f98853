//! Deep queues and back-pressure.

use crate::harness::prelude::*;

cases![
    far_more_launches_than_a_driver_takes_need_only_one_wait,
    a_deep_backlog_drains_in_order_with_no_further_call,
    a_queue_can_wait_for_more_events_than_a_driver_takes,
    a_full_queue_times_out_and_enqueues_nothing,
    an_enqueue_on_a_full_queue_goes_on_when_there_is_room,
    a_host_function_enqueues_past_the_limit,
    a_failure_releases_an_enqueue_that_waits_for_room,
    a_chain_of_a_thousand_queues_is_released_from_one_end,
];

/// How many commands a queue holds before enqueueing waits.
const HELD: usize = 65_536;

/// A queue that holds all the commands that it can. They do nothing, so that they are quick to run.
fn full_queue(cx: &Context) -> Outcome<(Queue, Gate)> {
    let [queue, idle] = cx.queues(["full", "idle"])?;
    let (gate, done) = (Gate::host_function(&queue)?, idle.record()?);
    (1..HELD).try_for_each(|_| queue.wait_event(&done))?;
    Ok((queue, gate))
}

fn far_more_launches_than_a_driver_takes_need_only_one_wait(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 0)?;
    kernels.slow_step(&queue, &data, 1, 0)?;
    for _ in 0..1100 {
        kernels.step(&queue, &data, 1, 1)?;
    }
    expect_all(&queue, &data, 1100)
}

fn a_deep_backlog_drains_in_order_with_no_further_call(cx: &Context) -> Outcome {
    cx.require_nonblocking("enqueueing")?;
    let (queue, (done, sender)) = (cx.queue()?, Mailbox::pair());
    let (data, gate) = (filled(&queue, 0)?, cx.gate(&queue)?);
    for start in 0..LEN {
        queue.fill(&data.slice(start..)?, start as u32)?;
    }
    sender.post_from(&queue, ())?;
    gate.open();
    done.take()?;
    expect(&queue, &data, &Vec::from_iter(0..LEN as u32))
}

fn a_queue_can_wait_for_more_events_than_a_driver_takes(cx: &Context) -> Outcome {
    let ([producer, consumer], kernels) = (cx.queues(["producer", "consumer"])?, cx.kernels()?);
    let data = filled(&producer, 0)?;
    kernels.slow_step(&producer, &data, 1, 0)?;
    for round in 1..=600 {
        producer.fill(&data, round)?;
        consumer.wait_event(&producer.record()?)?;
    }
    consumer.finish()?;
    assert!(producer.record()?.is_complete()?);
    expect_all(&consumer, &data, 600)
}

fn a_full_queue_times_out_and_enqueues_nothing(cx: &Context) -> Outcome {
    cx.require_nonblocking("enqueueing")?;
    let (queue, gate) = full_queue(&cx.impatient()?)?;
    let other = queue.device().queue()?;
    let data = filled(&other, 1)?;
    let error = assert_fails(queue.fill(&data, 2), ErrorKind::Timeout);
    assert_mentions(&error, &["nothing was enqueued", "host function"]);
    let away = cx.host()?.queue()?;
    let far = filled(&away, 3)?;
    assert_fails(queue.copy(&data, &far), ErrorKind::Timeout);
    gate.open();
    queue.record()?.wait_timeout(PATIENCE)?;
    expect_all(&away, &far, 3)?;
    let mut result = other.download(&data)?;
    result.event().wait_timeout(PATIENCE)?;
    assert_same(&result.wait()?, &[1; LEN]);
    Ok(())
}

fn an_enqueue_on_a_full_queue_goes_on_when_there_is_room(cx: &Context) -> Outcome {
    cx.require_nonblocking("enqueueing")?;
    let (queue, gate) = full_queue(cx)?;
    let own = queue.clone();
    let late = std::thread::spawn(move || filled(&own, 2));
    std::thread::sleep(MOMENT);
    assert!(!late.is_finished(), "it did not wait for room");
    gate.open();
    expect_all(&queue, &late.join().expect("it returns")?, 2)
}

/// It may be the very function that the queue is waiting for.
fn a_host_function_enqueues_past_the_limit(cx: &Context) -> Outcome {
    let ([queue, idle], (out, sender)) = (cx.queues(["full", "idle"])?, Mailbox::pair());
    let (own, done) = (queue.clone(), idle.record()?);
    queue.host_fn(move || {
        (0..HELD + 10).try_for_each(|_| own.wait_event(&done))?;
        sender.post(own.download(&filled(&own, 2)?)?);
        Ok(())
    })?;
    assert_same(&out.take()?.wait()?, &[2; LEN]);
    Ok(())
}

fn a_failure_releases_an_enqueue_that_waits_for_room(cx: &Context) -> Outcome {
    cx.require_nonblocking("enqueueing")?;
    let (queue, gate) = full_queue(cx)?;
    let late = std::thread::spawn(move || filled(&queue, 2));
    std::thread::sleep(MOMENT);
    gate.fail(CAUSE);
    assert_caused_by(late.join().expect("it returns"), CAUSE);
    Ok(())
}

/// On the host, because a driver's queue can cost a thread and megabytes.
fn a_chain_of_a_thousand_queues_is_released_from_one_end(cx: &Context) -> Outcome {
    let device = cx
        .host_with(|options| options.force_blocking(false))?
        .device()?;
    let first = device.queue()?;
    let gate = Gate::host_function(&first)?;
    let (data, mut last) = (filled(&first, 7)?, first);
    for _ in 0..1000 {
        let next = device.queue()?;
        next.wait_event(&last.record()?)?;
        last = next;
    }
    assert_pending(&last.record()?);
    gate.open();
    expect_all(&last, &data, 7)
}
