//! Events, and the order that they give between queues.

use crate::harness::prelude::*;

cases![
    an_event_of_an_idle_queue_completes,
    waiting_for_an_event_alone_delivers_an_earlier_read_back,
    sixteen_queues_compute_a_series_in_turn,
    a_queue_may_wait_for_its_own_events,
    an_event_orders_queues_that_share_no_buffer,
    a_wait_with_nothing_behind_it_still_delays_the_next_event,
    the_producer_does_not_wait_for_its_consumer,
    two_queues_wait_for_each_other_in_turn,
    two_queues_wait_for_one_event,
    a_queue_that_waits_for_two_events_needs_both,
    the_later_of_two_events_can_complete_first,
    a_wait_does_not_hold_back_what_was_enqueued_before_it,
    an_old_event_stays_complete_after_many_newer_ones,
    events_of_one_queue_complete_in_order,
    polling_alone_gets_the_work_done,
    polling_a_new_event_each_time_ends,
    polling_the_consumer_starts_the_producer,
    an_event_recorded_behind_held_work_orders_its_waiter,
    one_event_can_stand_for_a_copy_and_a_read_on_two_queues,
];

fn an_event_of_an_idle_queue_completes(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    queue.finish()?;
    let event = queue.record()?;
    event.wait()?;
    assert!(event.is_complete()?);
    expect_all(&queue, &data, 1)
}

fn waiting_for_an_event_alone_delivers_an_earlier_read_back(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    cx.kernels()?.slow_step(&queue, &data, 10, 2)?;
    let mut result = queue.download(&data)?;
    queue.record()?.wait()?;
    assert!(result.event().is_complete()?);
    assert_same(&result.wait()?, &[12; LEN]);
    Ok(())
}

/// Each queue adds the two terms before its own, after the event of the queue before it.
fn fibonacci(kernels: &Kernels, queues: &[Queue]) -> Outcome {
    let mut terms = vec![filled(&queues[0], 0)?, filled(&queues[0], 1)?];
    let mut previous = queues[0].record()?;
    for (i, queue) in queues.iter().enumerate() {
        terms.push(queue.alloc(LEN)?);
        queue.wait_event(&previous)?;
        kernels.sum(queue, &terms[i], &terms[i + 1], &terms[i + 2])?;
        previous = queue.record()?;
    }
    previous.wait()?;
    let (mut this, mut next) = (0, 1);
    for term in &terms {
        expect_all(&queues[0], term, this)?;
        (this, next) = (next, this + next);
    }
    Ok(())
}

fn sixteen_queues_compute_a_series_in_turn(cx: &Context) -> Outcome {
    fibonacci(&cx.kernels()?, &cx.queues(["term"; 16])?)
}

fn a_queue_may_wait_for_its_own_events(cx: &Context) -> Outcome {
    fibonacci(&cx.kernels()?, &vec![cx.queue()?; 16])
}

fn an_event_orders_queues_that_share_no_buffer(cx: &Context) -> Outcome {
    let ([a, b], kernels) = (cx.queues(["a", "b"])?, cx.kernels()?);
    let (x, y) = (filled(&a, 1)?, filled(&b, 3)?);
    kernels.slow_step(&a, &x, 10, 2)?;
    let slow = a.record()?;
    b.wait_event(&slow)?;
    kernels.step(&b, &y, 10, 4)?;
    expect_all(&b, &y, 34)?;
    assert!(slow.is_complete()?, "b overtook the event that it awaited");
    Ok(())
}

fn a_wait_with_nothing_behind_it_still_delays_the_next_event(cx: &Context) -> Outcome {
    let [a, b, c] = cx.queues(["a", "b", "c"])?;
    cx.kernels()?.slow_step(&a, &filled(&a, 1)?, 10, 2)?;
    let slow = a.record()?;
    b.wait_event(&slow)?;
    c.wait_event(&b.record()?)?;
    c.finish()?;
    assert!(slow.is_complete()?, "c overtook the event that b awaited");
    Ok(())
}

fn the_producer_does_not_wait_for_its_consumer(cx: &Context) -> Outcome {
    let ([a, b], kernels) = (cx.queues(["a", "b"])?, cx.kernels()?);
    let (x, y) = (filled(&a, 1)?, filled(&b, 3)?);
    kernels.slow_step(&a, &x, 10, 2)?;
    b.wait_event(&a.record()?)?;
    let gate = cx.gate(&b)?;
    kernels.step(&b, &y, 10, 4)?;
    expect_all(&a, &x, 12)?;
    assert!(!b.record()?.is_complete()?);
    gate.open();
    expect_all(&b, &y, 34)
}

fn two_queues_wait_for_each_other_in_turn(cx: &Context) -> Outcome {
    let ([a, b], kernels) = (cx.queues(["a", "b"])?, cx.kernels()?);
    let (x, y) = (filled(&a, 0)?, filled(&b, 0)?);
    for round in 1..=500 {
        kernels.step(&a, &x, 1, 1)?;
        b.wait_event(&a.record()?)?;
        b.fill(&y, round * 2)?;
        a.wait_event(&b.record()?)?;
    }
    expect_all(&a, &x, 500)?;
    expect_all(&b, &y, 1000)
}

fn two_queues_wait_for_one_event(cx: &Context) -> Outcome {
    let [source, left, right] = cx.queues(["source", "left", "right"])?;
    let gate = cx.gate(&source)?;
    let event = source.record()?;
    let mut results = Vec::new();
    for queue in [&left, &right] {
        queue.wait_event(&event)?;
        results.push(queue.download(&filled(queue, 6)?)?);
        assert_pending(&queue.record()?);
    }
    gate.open();
    for mut result in results {
        assert_same(&result.wait()?, &[6; LEN]);
    }
    Ok(())
}

fn a_queue_that_waits_for_two_events_needs_both(cx: &Context) -> Outcome {
    let [left, right, join] = cx.queues(["left", "right", "join"])?;
    let (first, second) = (cx.gate(&left)?, cx.gate(&right)?);
    join.wait_event(&left.record()?)?;
    join.wait_event(&right.record()?)?;
    let data = filled(&join, 9)?;
    first.open();
    left.finish()?;
    assert_pending(&join.record()?);
    second.open();
    expect_all(&join, &data, 9)
}

fn the_later_of_two_events_can_complete_first(cx: &Context) -> Outcome {
    let [left, right] = cx.queues(["left", "right"])?;
    let (_closed, second) = (cx.gate(&left)?, cx.gate(&right)?);
    let (first_done, sender) = Mailbox::pair();
    for (name, queue) in [("left", &left), ("right", &right)] {
        let sender = sender.clone();
        (queue.record()?).on_complete(move |result| sender.post(result.map(|()| name)));
    }
    std::thread::spawn(move || second.open());
    assert_eq!(first_done.take()??, "right");
    Ok(())
}

fn a_wait_does_not_hold_back_what_was_enqueued_before_it(cx: &Context) -> Outcome {
    let [a, b] = cx.queues(["a", "b"])?;
    let _gate = cx.gate(&a)?;
    let mut before = b.download(&filled(&b, 5)?)?;
    b.wait_event(&a.record()?)?;
    assert_same(&before.wait()?, &[5; LEN]);
    assert_pending(&b.record()?);
    Ok(())
}

/// A driver's events are recycled, and a finished one must not become unfinished for its holder.
fn an_old_event_stays_complete_after_many_newer_ones(cx: &Context) -> Outcome {
    let [a, b] = cx.queues(["a", "b"])?;
    let data = filled(&a, 0)?;
    let old = a.record()?;
    for round in 0..300 {
        a.fill(&data, round)?;
        a.record()?.wait()?;
    }
    let _gate = cx.gate(&a)?;
    assert!(old.is_complete()?);
    b.wait_event(&old)?;
    expect_all(&b, &data, 299)
}

fn events_of_one_queue_complete_in_order(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 0)?;
    kernels.slow_step(&queue, &data, 1, 1)?;
    let mut events = Vec::new();
    for _ in 0..40 {
        kernels.step(&queue, &data, 1, 1)?;
        events.push(queue.record()?);
    }
    eventually("all events are complete", || {
        let newest_first = events.iter().rev().map(Event::is_complete);
        let states = newest_first.collect::<Result<Vec<_>, _>>()?;
        assert!(states.is_sorted(), "a later event completed first");
        Ok(states[0])
    })?;
    expect_all(&queue, &data, 41)
}

fn polling_alone_gets_the_work_done(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    cx.kernels()?.step(&queue, &data, 10, 2)?;
    let event = queue.record()?;
    eventually("the event is complete", || Ok(event.is_complete()?))?;
    expect_all(&queue, &data, 12)
}

/// A marker made for each poll is never complete yet, on most drivers.
fn polling_a_new_event_each_time_ends(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    cx.kernels()?.slow_step(&queue, &data, 10, 2)?;
    eventually("the queue is idle", || Ok(queue.record()?.is_complete()?))?;
    expect_all(&queue, &data, 12)
}

fn polling_the_consumer_starts_the_producer(cx: &Context) -> Outcome {
    let ([a, b], kernels) = (cx.queues(["a", "b"])?, cx.kernels()?);
    let (x, y) = (filled(&a, 1)?, filled(&b, 3)?);
    kernels.step(&a, &x, 10, 2)?;
    b.wait_event(&a.record()?)?;
    kernels.step(&b, &y, 10, 4)?;
    let event = b.record()?;
    eventually("the consumer is done", || Ok(event.is_complete()?))?;
    expect_all(&b, &y, 34)
}

fn an_event_recorded_behind_held_work_orders_its_waiter(cx: &Context) -> Outcome {
    let ([a, b], kernels) = (cx.queues(["a", "b"])?, cx.kernels()?);
    let (x, y) = (filled(&a, 1)?, filled(&b, 3)?);
    let gate = cx.gate(&a)?;
    kernels.slow_step(&a, &x, 10, 2)?;
    let slow = a.record()?;
    let _never_reached = cx.gate(&a)?;
    b.wait_event(&slow)?;
    kernels.step(&b, &y, 10, 4)?;
    gate.open();
    expect_all(&b, &y, 34)?;
    assert!(slow.is_complete()?, "b overtook the event that it awaited");
    Ok(())
}

fn one_event_can_stand_for_a_copy_and_a_read_on_two_queues(cx: &Context) -> Outcome {
    let [copier, reader, join] = cx.queues(["copier", "reader", "join"])?;
    let (from, to) = (copier.upload(&pattern(LEN, 1))?, copier.alloc(LEN)?);
    copier.copy(&from, &to)?;
    let mut read = reader.download(&to)?;
    join.wait_event(&copier.record()?)?;
    join.wait_event(read.event())?;
    join.finish()?;
    assert!(read.event().is_complete()?);
    assert_same(&read.wait()?, &pattern(LEN, 1));
    Ok(())
}
