//! The default queue takes turns with the queues that ask for it, as HIP's null stream does.

use crate::harness::prelude::*;

cases![
    a_device_has_one_default_queue,
    the_default_queue_waits_for_a_partners_earlier_work,
    a_partner_waits_for_the_default_queues_earlier_work,
    a_new_partner_waits_for_work_from_before_it_was_made,
    partners_do_not_wait_for_each_other,
    an_ordinary_queue_ignores_the_default_queue,
    a_command_on_the_default_queue_is_a_barrier_between_partners,
    a_time_out_says_that_the_queues_take_turns,
    a_partners_failure_does_not_fail_the_default_queue,
    threads_on_the_default_queue_and_its_partners_do_not_deadlock,
];

fn partner(cx: &Context, label: &str) -> Outcome<Queue> {
    cx.queue_with(&QueueOptions::new().label(label).sync_with_default(true))
}

/// Checks that a download on `second` waits for a gate on `first`, though they share no buffer.
fn assert_follows(cx: &Context, first: &Queue, second: &Queue) -> Outcome {
    let gate = cx.gate(first)?;
    let mut result = second.download(&filled(second, 3)?)?;
    assert_pending(result.event());
    gate.open();
    assert_same(&result.wait()?, &[3; LEN]);
    Ok(())
}

fn assert_independent(cx: &Context, first: &Queue, second: &Queue) -> Outcome {
    let _gate = cx.gate(first)?;
    expect_all(second, &filled(second, 3)?, 3)
}

fn a_device_has_one_default_queue(cx: &Context) -> Outcome {
    let device = cx.device()?;
    assert_follows(cx, &device.default_queue()?, &device.default_queue()?)
}

fn the_default_queue_waits_for_a_partners_earlier_work(cx: &Context) -> Outcome {
    assert_follows(cx, &partner(cx, "partner")?, &cx.device()?.default_queue()?)
}

fn a_partner_waits_for_the_default_queues_earlier_work(cx: &Context) -> Outcome {
    assert_follows(cx, &cx.device()?.default_queue()?, &partner(cx, "partner")?)
}

fn a_new_partner_waits_for_work_from_before_it_was_made(cx: &Context) -> Outcome {
    let gate = cx.gate(&cx.device()?.default_queue()?)?;
    let late = partner(cx, "late")?;
    let data = filled(&late, 3)?;
    assert_pending(&late.record()?);
    gate.open();
    expect_all(&late, &data, 3)
}

fn partners_do_not_wait_for_each_other(cx: &Context) -> Outcome {
    assert_independent(cx, &partner(cx, "a")?, &partner(cx, "b")?)
}

fn an_ordinary_queue_ignores_the_default_queue(cx: &Context) -> Outcome {
    let (default, plain) = (cx.device()?.default_queue()?, cx.queue()?);
    assert_independent(cx, &default, &plain)?;
    assert_independent(cx, &plain, &default)
}

fn a_command_on_the_default_queue_is_a_barrier_between_partners(cx: &Context) -> Outcome {
    let (a, b) = (partner(cx, "a")?, partner(cx, "b")?);
    let (default, (order, sender)) = (cx.device()?.default_queue()?, Mailbox::pair());
    for round in 0..10 {
        cx.kernels()?.step(&a, &filled(&a, 0)?, 1, 1)?;
        for (turn, queue) in (0..).zip([&a, &default, &b, &default]) {
            sender.post_from(queue, round * 4 + turn)?;
        }
    }
    default.finish()?;
    assert_same(&order.drain(), &Vec::from_iter(0..40));
    Ok(())
}

fn a_time_out_says_that_the_queues_take_turns(cx: &Context) -> Outcome {
    let (default, slow) = (cx.device()?.default_queue()?, partner(cx, "slow")?);
    let _gate = cx.gate(&slow)?;
    filled(&default, 1)?;
    let error = assert_pending(&default.record()?);
    assert_mentions(&error, &["\"default\"", "\"slow\"", "takes turns"]);
    Ok(())
}

fn a_partners_failure_does_not_fail_the_default_queue(cx: &Context) -> Outcome {
    let (default, failing) = (cx.device()?.default_queue()?, partner(cx, "failing")?);
    let data = fail_behind(cx, &failing, || Ok(filled(&default, 3)?))?;
    expect_all(&default, &data, 3)
}

fn threads_on_the_default_queue_and_its_partners_do_not_deadlock(cx: &Context) -> Outcome {
    let kernels = cx.kernels()?;
    on_threads(4, |thread| {
        let queue = match thread {
            0 | 1 => cx.device()?.default_queue()?,
            _ => partner(cx, "partner")?,
        };
        let data = filled(&queue, 0)?;
        (0..50).try_for_each(|_| kernels.step(&queue, &data, 1, 1))?;
        expect_all(&queue, &data, 50)
    })
}
