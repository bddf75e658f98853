//! One event made of several.

use crate::harness::prelude::*;

cases![
    it_completes_when_the_last_does,
    of_no_events_it_is_complete,
    it_fails_as_soon_as_one_does,
    it_keeps_a_failure_from_before_a_recovery,
    a_queue_can_wait_for_it,
    a_time_out_names_each_that_is_open,
    waiting_for_it_in_a_host_function_that_it_waits_for_is_a_deadlock,
];

/// Waits for `event` in each way that there is, while `meanwhile` runs.
fn outcomes(
    event: &Event,
    meanwhile: impl FnOnce() -> Outcome,
) -> Outcome<[polyqueue::Result<()>; 3]> {
    let (called, call) = Mailbox::pair();
    event.on_complete(move |outcome| call.post(outcome));
    std::thread::scope(|scope| {
        let waiters = [
            scope.spawn(|| event.wait()),
            scope.spawn(|| pollster::block_on(event.clone())),
        ];
        meanwhile()?;
        let [waited, awaited] = waiters.map(|waiter| waiter.join().expect("it returns"));
        Ok([waited, awaited, called.take()?])
    })
}

fn it_completes_when_the_last_does(cx: &Context) -> Outcome {
    let (queue, elsewhere) = (cx.queue()?, cx.host()?.queue()?);
    let (signal, gates) = (
        cx.device()?.signal(0u32)?,
        [cx.gate(&queue)?, cx.gate(&elsewhere)?],
    );
    let inner = Event::all(&[queue.record()?, elsewhere.record()?]);
    let all = Event::all(&[inner.clone(), signal.reaches(1)]);
    let outcomes = outcomes(&all, || {
        for gate in gates {
            assert_pending(&inner);
            gate.open();
        }
        inner.wait()?;
        assert_pending(&all);
        signal.store(1);
        Ok(())
    })?;
    assert!(outcomes.iter().all(Result::is_ok) && all.is_complete()?);
    Ok(())
}

fn of_no_events_it_is_complete(cx: &Context) -> Outcome {
    let none = Event::all(&[]);
    assert!(none.is_complete()? && outcomes(&none, || Ok(()))?.iter().all(Result::is_ok));
    let queue = cx.queue()?;
    queue.wait_event(&none)?;
    Ok(queue.finish()?)
}

fn it_fails_as_soon_as_one_does(cx: &Context) -> Outcome {
    let [stuck, failing] = cx.queues(["stuck", "failing"])?;
    let (_closed, gate) = (cx.gate(&stuck)?, cx.gate(&failing)?);
    let all = Event::all(&[stuck.record()?, failing.record()?]);
    let fail = || {
        assert_pending(&all);
        gate.fail(CAUSE);
        Ok(())
    };
    for outcome in outcomes(&all, fail)? {
        assert_caused_by(outcome, CAUSE);
    }
    assert_pending(&stuck.record()?);
    Ok(())
}

fn it_keeps_a_failure_from_before_a_recovery(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let failed = fail_behind(cx, &queue, || Ok(queue.record()?))?;
    queue.recover()?;
    filled(&queue, 1)?;
    assert_caused_by(Event::all(&[failed, queue.record()?]).wait(), CAUSE);
    Ok(())
}

fn a_queue_can_wait_for_it(cx: &Context) -> Outcome {
    let [a, b, waiter] = cx.queues(["a", "b", "waiter"])?;
    let gates = [cx.gate(&a)?, cx.gate(&b)?];
    waiter.wait_event(&Event::all(&[a.record()?, b.record()?]))?;
    for gate in gates {
        assert_pending(&waiter.record()?);
        gate.open();
    }
    Ok(waiter.finish()?)
}

fn a_time_out_names_each_that_is_open(cx: &Context) -> Outcome {
    let queues = cx.queues(["first", "idle", "last"])?;
    let _gates = [cx.gate(&queues[0])?, cx.gate(&queues[2])?];
    let events = queues
        .iter()
        .map(Queue::record)
        .collect::<Result<Vec<_>, _>>()?;
    let error = assert_pending(&Event::all(&events));
    assert_mentions(&error, &["\"first\"", "\"last\""]);
    assert!(!error.to_string().contains("idle"), "{error}");
    Ok(())
}

fn waiting_for_it_in_a_host_function_that_it_waits_for_is_a_deadlock(cx: &Context) -> Outcome {
    let ([other, queue], (seen, see)) = (cx.queues(["other", "own"])?, Mailbox::pair());
    let (_gate, own) = (cx.gate(&other)?, queue.clone());
    queue.host_fn(move || {
        see.post(Event::all(&[other.record()?, own.record()?]).wait());
        Ok(())
    })?;
    assert_fails(seen.take()?, ErrorKind::Deadlock);
    Ok(())
}
