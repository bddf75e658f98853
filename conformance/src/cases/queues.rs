//! One queue's order, and the independence of several.

use crate::harness::prelude::*;

cases![
    a_new_queue_is_idle,
    an_empty_queue_can_be_flushed_and_finished,
    kernels_run_in_the_order_enqueued,
    kernels_and_copies_alternate_along_a_row_of_buffers,
    every_kind_of_transfer_waits_for_a_slow_kernel,
    a_queue_is_busy_until_its_work_has_run,
    finishing_again_with_no_new_work_returns,
    a_flush_does_not_wait_for_held_work,
    flushing_after_every_command_keeps_their_order,
    clones_of_a_queue_share_one_order,
    a_queue_knows_its_label_and_device,
    a_blocked_queue_does_not_delay_another,
    the_last_of_many_blocked_queues_can_release_the_others,
    a_hundred_queues_work_at_once,
    finishing_the_device_waits_for_every_queue,
    a_wait_ignores_what_was_enqueued_after_its_event,
];

fn a_new_queue_is_idle(cx: &Context) -> Outcome {
    assert!(cx.queue()?.record()?.is_complete()?);
    Ok(())
}

fn an_empty_queue_can_be_flushed_and_finished(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    queue.flush()?;
    queue.finish()?;
    expect_all(&queue, &filled(&queue, 3)?, 3)
}

fn kernels_run_in_the_order_enqueued(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 1)?;
    kernels.slow_step(&queue, &data, 10, 2)?;
    for digit in 3..=9 {
        kernels.step(&queue, &data, 10, digit)?;
    }
    expect_all(&queue, &data, 123_456_789)
}

fn kernels_and_copies_alternate_along_a_row_of_buffers(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let mut buffers = vec![filled(&queue, 0)?];
    for i in 0..20 {
        buffers.push(queue.alloc(LEN)?);
        kernels.step(&queue, &buffers[i], 1, 1)?;
        queue.copy(&buffers[i], &buffers[i + 1])?;
    }
    queue.finish()?;
    (1..=20).try_for_each(|i| expect_all(&queue, &buffers[i as usize - 1], i))
}

fn every_kind_of_transfer_waits_for_a_slow_kernel(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let (data, other) = (filled(&queue, 1)?, filled(&queue, 5)?);
    let transfers: [&dyn Fn() -> polyqueue::Result<()>; 3] = [
        &|| queue.write(&data, &[5; LEN]),
        &|| queue.fill(&data, 5),
        &|| queue.copy(&other, &data),
    ];
    for transfer in transfers {
        kernels.slow_step(&queue, &data, 10, 2)?;
        transfer()?;
        expect_all(&queue, &data, 5)?;
    }
    Ok(())
}

fn a_queue_is_busy_until_its_work_has_run(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    let gate = cx.gate(&queue)?;
    cx.kernels()?.step(&queue, &data, 10, 2)?;
    assert!(!queue.record()?.is_complete()?);
    gate.open();
    queue.finish()?;
    assert!(queue.record()?.is_complete()?);
    expect_all(&queue, &data, 12)
}

fn finishing_again_with_no_new_work_returns(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 0)?;
    for _ in 0..200 {
        kernels.step(&queue, &data, 1, 1)?;
        queue.finish()?;
        queue.finish()?;
    }
    expect_all(&queue, &data, 200)
}

fn a_flush_does_not_wait_for_held_work(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let gate = cx.gate(&queue)?;
    let data = filled(&queue, 8)?;
    queue.flush()?;
    assert_pending(&queue.record()?);
    gate.open();
    expect_all(&queue, &data, 8)
}

fn flushing_after_every_command_keeps_their_order(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 0)?;
    for digit in 1..=8 {
        kernels.step(&queue, &data, 10, digit)?;
        queue.flush()?;
    }
    expect_all(&queue, &data, 12_345_678)
}

fn clones_of_a_queue_share_one_order(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let gate = cx.gate(&queue)?;
    let clone = queue.clone();
    let data = filled(&clone, 4)?;
    assert_pending(&clone.record()?);
    drop(clone);
    gate.open();
    expect_all(&queue, &data, 4)
}

fn a_queue_knows_its_label_and_device(cx: &Context) -> Outcome {
    let [named] = cx.queues(["décodage \"1\""])?;
    assert_eq!(named.label(), "décodage \"1\"");
    assert_ne!(cx.queue()?.label(), cx.queue()?.label());
    assert_eq!(named.device().info().name(), cx.device()?.info().name());
    Ok(())
}

fn a_blocked_queue_does_not_delay_another(cx: &Context) -> Outcome {
    let ([blocked, free], kernels) = (cx.queues(["blocked", "free"])?, cx.kernels()?);
    let (held, data) = (filled(&blocked, 1)?, filled(&free, 3)?);
    let gate = cx.gate(&blocked)?;
    kernels.step(&blocked, &held, 10, 2)?;
    kernels.step(&free, &data, 10, 4)?;
    expect_all(&free, &data, 34)?;
    gate.open();
    expect_all(&blocked, &held, 12)
}

/// Drivers map streams onto a few hardware queues, where a blocked one must not stop its neighbours.
fn the_last_of_many_blocked_queues_can_release_the_others(cx: &Context) -> Outcome {
    let kernels = cx.kernels()?;
    let mut waiting = Vec::new();
    for i in 0..12 {
        let queue = cx.queue()?;
        let (data, gate) = (filled(&queue, i)?, cx.gate(&queue)?);
        kernels.step(&queue, &data, 10, 1)?;
        waiting.push((queue.download(&data)?, gate));
    }
    let (results, gates): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
    let last = cx.queue()?;
    kernels.step(&last, &filled(&last, 0)?, 1, 1)?;
    last.host_fn(move || {
        drop(gates);
        Ok(())
    })?;
    for (i, mut result) in (0..).zip(results) {
        assert_same(&result.wait()?, &[i * 10 + 1; LEN]);
    }
    Ok(())
}

fn a_hundred_queues_work_at_once(cx: &Context) -> Outcome {
    let kernels = cx.kernels()?;
    let mut results = Vec::new();
    for i in 0..100 {
        let queue = cx.queue()?;
        let data = filled(&queue, i)?;
        kernels.step(&queue, &data, 10, 1)?;
        results.push(queue.download(&data)?);
    }
    for (i, result) in results.iter_mut().enumerate().rev() {
        assert_same(&result.wait()?, &[i as u32 * 10 + 1; LEN]);
    }
    Ok(())
}

fn finishing_the_device_waits_for_every_queue(cx: &Context) -> Outcome {
    let (queues, kernels) = (cx.queues(["a", "b", "c"])?, cx.kernels()?);
    let (ran, sender) = Mailbox::pair();
    for queue in &queues {
        kernels.slow_step(queue, &filled(queue, 0)?, 1, 1)?;
        sender.post_from(queue, ())?;
    }
    cx.device()?.finish()?;
    assert_eq!(ran.drain().len(), 3);
    Ok(())
}

fn a_wait_ignores_what_was_enqueued_after_its_event(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    cx.kernels()?.slow_step(&queue, &data, 10, 2)?;
    let mut result = queue.download(&data)?;
    let before = queue.record()?;
    let _gate = cx.gate(&queue)?;
    before.wait()?;
    assert_same(&result.wait()?, &[12; LEN]);
    Ok(())
}
