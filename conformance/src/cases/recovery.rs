//! After a failure: stale data never passes for a result, and `recover` makes a queue usable again.

use crate::harness::prelude::*;

cases![
    a_recovered_queue_runs_every_kind_of_command,
    recovering_a_healthy_queue_waits_for_it,
    recovering_covers_a_failure_that_is_still_to_come,
    each_failure_of_a_queue_keeps_its_own_cause,
    a_dependant_stays_failed_until_it_recovers_itself,
    what_a_skipped_command_would_have_written_is_stale,
    a_reader_that_was_already_waiting_gets_the_cause,
    a_read_of_stale_data_leaves_the_slice_alone,
    a_write_a_fill_or_a_copy_makes_stale_data_good,
    a_kernel_that_takes_stale_data_passes_the_failure_on,
    a_copy_of_stale_data_is_stale,
    only_the_range_that_was_skipped_is_stale,
    overwriting_part_of_stale_data_cures_only_that_part,
    a_strided_copy_does_not_cure_the_gaps_between_its_rows,
    a_cure_enqueued_before_the_failure_happens_still_counts,
    a_skipped_write_does_not_spoil_an_earlier_read_that_is_still_held,
    reused_memory_does_not_inherit_a_failure,
    threads_fail_and_recover_one_queue_while_using_it,
    a_callback_can_recover_the_queue_that_failed,
];

/// A buffer of ones whose last write was skipped, on a queue that has since recovered.
fn stale_buffer(cx: &Context, queue: &Queue) -> Outcome<Buffer<u32>> {
    let data = filled(queue, 1)?;
    fail_behind(cx, queue, || Ok(queue.fill(&data, 2)?))?;
    queue.recover()?;
    Ok(data)
}

/// Checks, through a queue of its own, that a buffer gives the cause in place of its contents.
#[track_caller]
fn assert_stale(cx: &Context, buffer: &Buffer<u32>) -> Outcome {
    assert_caused_by(fetch(&cx.queue()?, buffer), CAUSE);
    Ok(())
}

fn a_recovered_queue_runs_every_kind_of_command(cx: &Context) -> Outcome {
    let (queue, (ran, sender)) = (cx.queue()?, Mailbox::pair());
    fail_behind(cx, &queue, || Ok(()))?;
    queue.recover()?;
    let (data, copy) = (queue.upload(&[1; LEN])?, filled(&queue, 0)?);
    cx.kernels()?.step(&queue, &data, 10, 2)?;
    sender.post_from(&queue, ())?;
    queue.copy(&data, &copy)?;
    expect_all(&queue, &copy, 12)?;
    assert_eq!(ran.drain().len(), 1);
    Ok(())
}

fn recovering_a_healthy_queue_waits_for_it(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    cx.kernels()?.slow_step(&queue, &data, 10, 2)?;
    let event = queue.record()?;
    queue.recover()?;
    assert!(event.is_complete()?);
    expect_all(&queue, &data, 12)
}

fn recovering_covers_a_failure_that_is_still_to_come(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let gate = cx.gate(&queue)?;
    std::thread::spawn(move || {
        std::thread::sleep(MOMENT);
        gate.fail(CAUSE);
    });
    queue.recover()?;
    expect_all(&queue, &filled(&queue, 4)?, 4)
}

fn each_failure_of_a_queue_keeps_its_own_cause(cx: &Context) -> Outcome {
    let (queue, mut events) = (cx.queue()?, Vec::new());
    for round in 0..10 {
        let (healthy, gate) = (queue.record()?, cx.gate(&queue)?);
        events.push((healthy, queue.record()?));
        gate.fail(&format!("cause {round}"));
        queue.recover()?;
    }
    for (round, (healthy, failed)) in events.iter().enumerate() {
        healthy.wait()?;
        assert_caused_by(failed.wait(), &format!("cause {round}"));
    }
    Ok(())
}

fn a_dependant_stays_failed_until_it_recovers_itself(cx: &Context) -> Outcome {
    let [a, b] = cx.queues(["a", "b"])?;
    fail_behind(cx, &a, || Ok(b.wait_event(&a.record()?)?))?;
    a.recover()?;
    assert_caused_by(b.finish(), CAUSE);
    b.recover()?;
    b.wait_event(&a.record()?)?;
    expect_all(&b, &filled(&b, 4)?, 4)
}

fn what_a_skipped_command_would_have_written_is_stale(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let [source, targets @ ..] = &each_filled(&queue, [1; 7])?;
    let made = fail_behind(cx, &queue, || {
        queue.write(&targets[0], &[2; LEN])?;
        queue.fill(&targets[1], 2)?;
        queue.copy(source, &targets[2])?;
        queue.copy_2d(source, 32, &targets[3], 32, 16, 4)?;
        cx.kernels()?.sum(&queue, source, source, &targets[4])?;
        drop(queue.write_pinned(&targets[5], cx.device()?.pinned(LEN)?)?);
        Ok([queue.zeros(LEN)?, queue.upload(&[2; LEN])?])
    })?;
    queue.recover()?;
    (targets.iter().chain(&made)).try_for_each(|target| assert_stale(cx, target))?;
    expect_all(&queue, source, 1)
}

fn a_reader_that_was_already_waiting_gets_the_cause(cx: &Context) -> Outcome {
    let [writer, reader] = cx.queues(["writer", "reader"])?;
    let data = filled(&writer, 1)?;
    let mut read = fail_behind(cx, &writer, || {
        writer.fill(&data, 2)?;
        Ok(reader.download(&data)?)
    })?;
    assert_caused_by(read.wait(), CAUSE);
    Ok(())
}

fn a_read_of_stale_data_leaves_the_slice_alone(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let mut values = [9; LEN];
    assert_caused_by(queue.read(&stale_buffer(cx, &queue)?, &mut values), CAUSE);
    assert_same(&values, &[9; LEN]);
    Ok(())
}

fn a_write_a_fill_or_a_copy_makes_stale_data_good(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let source = filled(&queue, 5)?;
    type Cure<'a> = &'a dyn Fn(&Buffer<u32>) -> polyqueue::Result<()>;
    let cures: [Cure; 3] = [
        &|data| queue.write(data, &[5; LEN]),
        &|data| queue.fill(data, 5),
        &|data| queue.copy(&source, data),
    ];
    for cure in cures {
        let data = stale_buffer(cx, &queue)?;
        cure(&data)?;
        expect_all(&queue, &data, 5)?;
    }
    Ok(())
}

fn a_kernel_that_takes_stale_data_passes_the_failure_on(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let (stale, good) = (stale_buffer(cx, &queue)?, filled(&queue, 3)?);
    let out = filled(&queue, 0)?;
    let launched = kernels.sum(&queue, &stale, &good, &out);
    assert_caused_by(launched.and_then(|()| queue.finish()), CAUSE);
    queue.recover()?;
    assert_stale(cx, &out)?;
    expect_all(&queue, &good, 3)
}

fn a_copy_of_stale_data_is_stale(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (stale, copy) = (stale_buffer(cx, &queue)?, filled(&queue, 0)?);
    let copied = queue.copy(&stale, &copy);
    assert_caused_by(copied.and_then(|()| queue.finish()), CAUSE);
    assert_stale(cx, &copy)
}

fn only_the_range_that_was_skipped_is_stale(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    fail_behind(cx, &queue, || Ok(queue.fill(&data.slice(100..200)?, 2)?))?;
    queue.recover()?;
    expect_all(&queue, &data.slice(..100)?, 1)?;
    expect_all(&queue, &data.slice(200..)?, 1)?;
    assert_stale(cx, &data.slice(..101)?)?;
    assert_stale(cx, &data.slice(199..)?)
}

fn overwriting_part_of_stale_data_cures_only_that_part(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = stale_buffer(cx, &queue)?;
    queue.fill(&data.slice(100..200)?, 5)?;
    expect_all(&queue, &data.slice(100..200)?, 5)?;
    assert_stale(cx, &data.slice(99..200)?)?;
    assert_stale(cx, &data.slice(100..201)?)?;
    queue.fill(&data.slice(..100)?, 5)?;
    queue.fill(&data.slice(200..)?, 5)?;
    expect_all(&queue, &data, 5)
}

fn a_strided_copy_does_not_cure_the_gaps_between_its_rows(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = stale_buffer(cx, &queue)?;
    let copied = queue.copy_2d(&filled(&queue, 5)?, 32, &data, 32, 16, LEN / 32);
    let gap = copied.and_then(|()| fetch(&queue, &data.slice(16..32)?));
    assert_caused_by(gap, CAUSE);
    assert_stale(cx, &data.slice(16..32)?)
}

fn a_cure_enqueued_before_the_failure_happens_still_counts(cx: &Context) -> Outcome {
    let [failing, other] = cx.queues(["failing", "other"])?;
    let data = filled(&failing, 1)?;
    fail_behind(cx, &failing, || {
        failing.fill(&data, 2)?;
        Ok(other.fill(&data, 3)?)
    })?;
    expect_all(&other, &data, 3)
}

fn a_skipped_write_does_not_spoil_an_earlier_read_that_is_still_held(cx: &Context) -> Outcome {
    let [reader, failing] = cx.queues(["reader", "failing"])?;
    let (data, gate) = (filled(&reader, 1)?, cx.gate(&reader)?);
    let mut read = reader.download(&data)?;
    fail_behind(cx, &failing, || Ok(failing.fill(&data, 2)?))?;
    gate.open();
    assert_same(&read.wait()?, &[1; LEN]);
    assert_stale(cx, &data)
}

fn reused_memory_does_not_inherit_a_failure(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    for _ in 0..4 {
        drop(stale_buffer(cx, &queue)?);
        let fresh = queue.alloc(LEN)?;
        kernels.step(&queue, &fresh, 0, 6)?;
        expect_all(&queue, &fresh, 6)?;
    }
    Ok(())
}

fn threads_fail_and_recover_one_queue_while_using_it(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let unless_failed = |result: polyqueue::Result<()>| {
        if result.is_err() {
            assert_caused_by(result, CAUSE);
        }
    };
    on_threads(4, |thread| {
        let data = queue.alloc(LEN)?;
        for round in 0..60 {
            if round % 4 == thread {
                unless_failed(queue.host_fn(|| Err(CAUSE.into())));
            }
            let values = queue
                .fill(&data, round as u32)
                .and_then(|()| fetch(&queue, &data));
            unless_failed(values.map(|values| assert_same(&values, &[round as u32; LEN])));
            queue.recover()?;
        }
        Ok(())
    })?;
    expect_all(&queue, &filled(&queue, 4)?, 4)
}

fn a_callback_can_recover_the_queue_that_failed(cx: &Context) -> Outcome {
    let (queue, (out, sender)) = (cx.queue()?, Mailbox::pair());
    let (gate, own) = (cx.gate(&queue)?, queue.clone());
    queue.record()?.on_complete(move |_| {
        sender.post(own.recover().and_then(|()| fetch(&own, &filled(&own, 4)?)));
    });
    gate.fail(CAUSE);
    assert_same(&out.take()??, &[4; LEN]);
    Ok(())
}
