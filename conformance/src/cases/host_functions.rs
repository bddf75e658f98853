//! Host functions: the user's code, in queue order, on the library's threads.

use std::sync::{Arc, Mutex};

use crate::harness::prelude::*;

cases![
    a_series_of_host_functions_runs_in_order,
    a_blocked_host_function_holds_back_a_kernel,
    a_host_function_starts_after_a_slow_kernel_has_ended,
    a_host_function_runs_with_no_further_call,
    a_host_function_never_runs_on_the_callers_thread,
    a_host_function_edits_data_between_two_copies,
    a_thousand_host_functions_from_many_threads_see_the_final_data,
    each_queues_host_function_sees_its_own_result,
    kernels_and_host_functions_alternate,
    many_host_functions_can_block_at_once,
    a_host_function_enqueues_behind_what_its_queue_already_has,
    a_host_function_can_enqueue_its_own_successor,
    a_host_function_can_run_a_whole_job_on_a_new_queue,
    a_host_function_waits_for_another_queues_event,
    what_a_host_function_owns_is_dropped_before_the_queue_goes_on,
];

fn a_series_of_host_functions_runs_in_order(cx: &Context) -> Outcome {
    let (queue, series) = (cx.queue()?, Arc::new(Mutex::new([0, 1].to_vec())));
    for i in 0..14 {
        let series = series.clone();
        queue.host_fn(move || {
            let mut series = series.try_lock().map_err(|_| "two ran at once")?;
            let next = series[i] + series[i + 1];
            series.push(next);
            Ok(())
        })?;
    }
    queue.finish()?;
    assert_eq!(series.lock().unwrap()[13..], [233, 377, 610]);
    Ok(())
}

fn a_blocked_host_function_holds_back_a_kernel(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    let gate = Gate::host_function(&queue)?;
    cx.kernels()?.step(&queue, &data, 10, 2)?;
    gate.wait_until_reached()?;
    assert_pending(&queue.record()?);
    gate.open();
    expect_all(&queue, &data, 12)
}

fn a_host_function_starts_after_a_slow_kernel_has_ended(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    cx.kernels()?.slow_step(&queue, &data, 10, 2)?;
    let (slow, (seen, sender)) = (queue.record()?, Mailbox::pair());
    for _ in 0..2 {
        let (slow, sender) = (slow.clone(), sender.clone());
        queue.host_fn(move || {
            sender.post(slow.is_complete()?);
            Ok(())
        })?;
    }
    queue.finish()?;
    assert_eq!(seen.drain(), [true, true]);
    expect_all(&queue, &data, 12)
}

fn a_host_function_runs_with_no_further_call(cx: &Context) -> Outcome {
    let (queue, (ran, sender)) = (cx.queue()?, Mailbox::pair());
    cx.kernels()?.step(&queue, &filled(&queue, 1)?, 10, 2)?;
    sender.post_from(&queue, "ran")?;
    assert_eq!(ran.take()?, "ran");
    Ok(())
}

fn a_host_function_never_runs_on_the_callers_thread(cx: &Context) -> Outcome {
    let (queue, (threads, sender)) = (cx.queue()?, Mailbox::pair());
    queue.host_fn(move || {
        sender.post(std::thread::current().id());
        Ok(())
    })?;
    queue.finish()?;
    assert_ne!(threads.take()?, std::thread::current().id());
    Ok(())
}

fn a_host_function_edits_data_between_two_copies(cx: &Context) -> Outcome {
    let [queue, side] = cx.queues(["main", "side"])?;
    let (from, to) = (queue.upload(&pattern(LEN, 1))?, queue.zeros(LEN)?);
    let (mut copy, target) = (queue.download(&from)?, to.clone());
    queue.host_fn(move || Ok(side.write(&target, &stepped(&copy.wait()?, 2, 1))?))?;
    queue.finish()?;
    expect(&queue, &to, &stepped(&pattern(LEN, 1), 2, 1))
}

fn a_thousand_host_functions_from_many_threads_see_the_final_data(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    cx.kernels()?.slow_step(&queue, &data, 10, 2)?;
    let (mut result, host) = (queue.download(&data)?, Arc::new(Mutex::new(0)));
    let (target, (seen, sender)) = (host.clone(), Mailbox::pair());
    queue.host_fn(move || {
        *target.lock().unwrap() = result.wait()?[LEN - 1];
        Ok(())
    })?;
    on_threads(50, |_| {
        for _ in 0..20 {
            let (host, sender) = (host.clone(), sender.clone());
            queue.host_fn(move || {
                sender.post(*host.lock().unwrap());
                Ok(())
            })?;
        }
        Ok(())
    })?;
    queue.finish()?;
    assert_same(&seen.drain(), &[12; 1000]);
    Ok(())
}

fn each_queues_host_function_sees_its_own_result(cx: &Context) -> Outcome {
    let (kernels, (seen, sender)) = (cx.kernels()?, Mailbox::pair());
    for (id, queue) in (1..).zip(cx.queues(["a", "b"])?) {
        let data = filled(&queue, id)?;
        kernels.slow_step(&queue, &data, 10, 5)?;
        let (mut result, sender) = (queue.download(&data)?, sender.clone());
        queue.host_fn(move || {
            sender.post((id, result.wait()?[LEN - 1]));
            Ok(())
        })?;
    }
    let mut seen = [seen.take()?, seen.take()?];
    seen.sort();
    assert_eq!(seen, [(1, 15), (2, 25)]);
    Ok(())
}

/// Built on a driver's callbacks and user events, this hangs on some Intel drivers.
fn kernels_and_host_functions_alternate(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let (data, (seen, sender)) = (filled(&queue, 0)?, Mailbox::pair());
    for _ in 0..100 {
        kernels.step(&queue, &data, 1, 1)?;
        let (mut last, sender) = (queue.download(&data.slice(LEN - 1..)?)?, sender.clone());
        queue.host_fn(move || {
            sender.post(last.wait()?[0]);
            Ok(())
        })?;
    }
    queue.finish()?;
    assert_same(&seen.drain(), &Vec::from_iter(1..=100));
    Ok(())
}

fn many_host_functions_can_block_at_once(cx: &Context) -> Outcome {
    let (starter, (arrived, sender)) = (cx.queue()?, Mailbox::pair());
    let (leave, release) = Mailbox::<()>::pair();
    let start = cx.gate(&starter)?;
    for _ in 0..40 {
        let (queue, sender, leave) = (cx.queue()?, sender.clone(), leave.clone());
        queue.wait_event(&starter.record()?)?;
        queue.host_fn(move || {
            sender.post(());
            Ok(leave.take()?)
        })?;
    }
    start.open();
    (0..40).try_for_each(|_| arrived.take())?;
    (0..40).for_each(|_| release.post(()));
    Ok(cx.device()?.finish()?)
}

fn a_host_function_enqueues_behind_what_its_queue_already_has(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let (data, gate) = (filled(&queue, 1)?, cx.gate(&queue)?);
    let inner = (queue.clone(), kernels.clone(), data.clone());
    queue.host_fn(move || Ok(inner.1.step(&inner.0, &inner.2, 10, 3)?))?;
    kernels.step(&queue, &data, 10, 2)?;
    gate.open();
    queue.finish()?;
    expect_all(&queue, &data, 123)
}

fn a_host_function_can_enqueue_its_own_successor(cx: &Context) -> Outcome {
    fn count_down(queue: Queue, left: u32, done: Mailbox<u32>) -> polyqueue::Result<()> {
        queue.clone().host_fn(move || {
            done.post(left);
            match left {
                0 => Ok(()),
                _ => Ok(count_down(queue, left - 1, done)?),
            }
        })
    }
    let (seen, sender) = Mailbox::pair();
    count_down(cx.queue()?, 500, sender)?;
    for left in (0..=500).rev() {
        assert_eq!(seen.take()?, left);
    }
    Ok(())
}

fn a_host_function_can_run_a_whole_job_on_a_new_queue(cx: &Context) -> Outcome {
    let (queue, device, (out, sender)) = (cx.queue()?, cx.device()?, Mailbox::pair());
    queue.host_fn(move || {
        let (queue, kernels) = (device.queue()?, Kernels::build(&device)?);
        let data = filled(&queue, 1)?;
        kernels.step(&queue, &data, 10, 2)?;
        sender.post(fetch(&queue, &data)?);
        Ok(())
    })?;
    queue.finish()?;
    assert_same(&out.take()?, &[12; LEN]);
    Ok(())
}

fn a_host_function_waits_for_another_queues_event(cx: &Context) -> Outcome {
    let ([a, b], (order, sender)) = (cx.queues(["a", "b"])?, Mailbox::pair());
    let gate = cx.gate(&a)?;
    sender.post_from(&a, "a")?;
    b.wait_event(&a.record()?)?;
    sender.post_from(&b, "b")?;
    assert_pending(&b.record()?);
    gate.open();
    b.finish()?;
    assert_eq!(order.drain(), ["a", "b"]);
    Ok(())
}

fn what_a_host_function_owns_is_dropped_before_the_queue_goes_on(cx: &Context) -> Outcome {
    let (queue, token) = (cx.queue()?, Arc::new(()));
    let owned = token.clone();
    queue.host_fn(move || {
        let _keep = &owned;
        Ok(())
    })?;
    queue.finish()?;
    assert_eq!(Arc::strong_count(&token), 1);
    Ok(())
}
