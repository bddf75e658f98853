//! `Event::on_complete`.

use crate::harness::prelude::*;

cases![
    a_callback_comes_with_no_further_call,
    a_callback_does_not_come_early,
    a_complete_event_calls_back_on_another_thread,
    each_of_many_callbacks_is_called_once,
    a_blocked_callback_holds_back_no_queue_and_no_callback,
    a_callback_can_enqueue_on_and_wait_for_its_own_queue,
    callbacks_can_drive_a_loop,
    a_callback_gets_the_failure,
    a_callback_that_panics_harms_nothing,
    a_callback_comes_after_its_event_and_queue_are_dropped,
    a_callback_at_the_end_of_a_chain_of_queues_comes,
];

/// Where an event's callback posts what it was given.
fn outcome_of(event: &Event) -> Mailbox<polyqueue::Result<()>> {
    let (outcome, sender) = Mailbox::pair();
    event.on_complete(move |result| sender.post(result));
    outcome
}

fn a_callback_comes_with_no_further_call(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    cx.kernels()?.slow_step(&queue, &data, 10, 2)?;
    let mut result = queue.download(&data)?;
    outcome_of(result.event()).take()??;
    assert!(result.event().is_complete()?);
    assert_same(&result.wait()?, &[12; LEN]);
    Ok(())
}

fn a_callback_does_not_come_early(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let gate = cx.gate(&queue)?;
    let event = queue.record()?;
    let outcome = outcome_of(&event);
    assert_pending(&event);
    assert!(outcome.drain().is_empty());
    gate.open();
    Ok(outcome.take()??)
}

fn a_complete_event_calls_back_on_another_thread(cx: &Context) -> Outcome {
    let (event, (threads, sender)) = (cx.queue()?.record()?, Mailbox::pair());
    event.wait()?;
    event.on_complete(move |result| sender.post(result.map(|()| std::thread::current().id())));
    assert_ne!(threads.take()??, std::thread::current().id());
    Ok(())
}

fn each_of_many_callbacks_is_called_once(cx: &Context) -> Outcome {
    let (queue, (called, sender)) = (cx.queue()?, Mailbox::pair());
    let data = filled(&queue, 0)?;
    for fill in 0..50 {
        queue.fill(&data, fill)?;
        let event = queue.record()?;
        for id in fill * 4..fill * 4 + 4 {
            let sender = sender.clone();
            event.on_complete(move |result| sender.post(result.map(|()| id)));
        }
    }
    let mut ids = Vec::new();
    for _ in 0..200 {
        ids.push(called.take()??);
    }
    ids.sort();
    assert_same(&ids, &Vec::from_iter(0..200));
    Ok(())
}

fn a_blocked_callback_holds_back_no_queue_and_no_callback(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let ((entered, enter), (leave, release)) = (Mailbox::pair(), Mailbox::pair());
    let data = filled(&queue, 1)?;
    let event = queue.record()?;
    event.on_complete(move |_| {
        enter.post("entered");
        enter.post(leave.take().unwrap_or("gave up"));
    });
    assert_eq!(entered.take()?, "entered");
    outcome_of(&event).take()??;
    cx.kernels()?.step(&queue, &data, 10, 2)?;
    expect_all(&queue, &data, 12)?;
    release.post("released");
    assert_eq!(entered.take()?, "released");
    Ok(())
}

fn a_callback_can_enqueue_on_and_wait_for_its_own_queue(cx: &Context) -> Outcome {
    let (queue, kernels, (out, sender)) = (cx.queue()?, cx.kernels()?, Mailbox::pair());
    let data = filled(&queue, 1)?;
    queue.record()?.on_complete(move |result| {
        let launched = result.and_then(|()| kernels.step(&queue, &data, 10, 2));
        sender.post(launched.and_then(|()| fetch(&queue, &data)));
    });
    assert_same(&out.take()??, &[12; LEN]);
    Ok(())
}

fn callbacks_can_drive_a_loop(cx: &Context) -> Outcome {
    type Done = Mailbox<polyqueue::Result<()>>;
    fn again(queue: Queue, kernels: Kernels, data: Buffer<u32>, left: u32, done: Done) {
        match kernels
            .step(&queue, &data, 1, 1)
            .and_then(|()| queue.record())
        {
            Ok(event) if left > 1 => event.on_complete(move |result| match result {
                Ok(()) => again(queue, kernels, data, left - 1, done),
                failure => done.post(failure),
            }),
            last => done.post(last.map(drop)),
        }
    }
    let (queue, (done, sender)) = (cx.queue()?, Mailbox::pair());
    let data = filled(&queue, 0)?;
    again(queue.clone(), cx.kernels()?, data.clone(), 100, sender);
    done.take()??;
    expect_all(&queue, &data, 100)
}

fn a_callback_gets_the_failure(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let gate = cx.gate(&queue)?;
    let event = queue.record()?;
    let before = outcome_of(&event);
    gate.fail("no luck");
    assert_caused_by(before.take()?, "no luck");
    assert_fails(outcome_of(&event).take()?, ErrorKind::HostFunction);
    Ok(())
}

fn a_callback_that_panics_harms_nothing(cx: &Context) -> Outcome {
    let (queue, (entered, enter)) = (cx.queue()?, Mailbox::pair());
    let data = filled(&queue, 1)?;
    queue.record()?.on_complete(move |_| {
        enter.post(());
        panic!("this callback is meant to panic");
    });
    entered.take()?;
    cx.kernels()?.step(&queue, &data, 10, 2)?;
    outcome_of(&queue.record()?).take()??;
    expect_all(&queue, &data, 12)
}

fn a_callback_comes_after_its_event_and_queue_are_dropped(cx: &Context) -> Outcome {
    let queue = cx.device()?.queue()?;
    let gate = cx.gate(&queue)?;
    cx.kernels()?.step(&queue, &filled(&queue, 1)?, 10, 2)?;
    let outcome = outcome_of(&queue.record()?);
    drop(queue);
    gate.open();
    Ok(outcome.take()??)
}

fn a_callback_at_the_end_of_a_chain_of_queues_comes(cx: &Context) -> Outcome {
    let (queues, kernels) = (cx.queues(["a", "b", "c"])?, cx.kernels()?);
    let data = filled(&queues[0], 0)?;
    for (digit, queue) in (1..).zip(&queues) {
        kernels.step(queue, &data, 10, digit)?;
    }
    outcome_of(&queues[2].record()?).take()??;
    expect_all(&queues[0], &data, 123)
}
