//! `Queue::cancel`, and the kernels that it stops.

use super::{assert_ends_in, kernel_of};
use crate::harness::prelude::*;

cases![
    it_stops_every_kind_of_endless_kernel,
    it_stops_a_kernel_that_has_a_billion_work_items_left,
    a_time_out_says_that_a_checked_kernel_can_be_cancelled,
    it_skips_what_is_held,
    work_that_the_driver_has_ends_and_is_stale,
    an_idle_queue_fails_until_it_recovers,
    other_queues_never_notice,
    one_graph_is_cancelled_on_one_queue_and_runs_on_another,
];

fn endless(cx: &Context, name: &str) -> Outcome<Kernel> {
    cx.require(
        cx.device()?.info().stops_kernels(),
        "a way to reach a running kernel",
    )?;
    cx.require_nonblocking("a launch")?;
    kernel_of(cx, include_str!("queues.cl"), name)
}

/// Cancels the queue once its work has had time to start.
#[track_caller]
fn cancel_running(queue: &Queue) -> Outcome {
    let running: Event = queue.record()?;
    assert_pending(&running);
    queue.cancel()?;
    assert_fails(running.wait(), ErrorKind::Cancelled);
    assert_ends_in(queue, Ok(()), ErrorKind::Cancelled).map(drop)
}

fn it_stops_every_kind_of_endless_kernel(cx: &Context) -> Outcome {
    let (queue, grid) = (cx.queue()?, Grid::linear(128).group([32]));
    for name in [
        "in_a_loop",
        "with_no_effect",
        "in_nested_loops",
        "by_jumps",
        "with_barriers",
        "before_a_barrier",
        "with_sub_groups",
    ] {
        let (kernel, words) = (endless(cx, name)?, filled(&queue, 0)?);
        queue.launch_checked(&kernel, grid, (&words,))?;
        cancel_running(&queue)?;
        assert_fails(fetch(&cx.queue()?, &words), ErrorKind::Cancelled);
        queue.fill(&words, 1)?;
        queue.launch_checked(&kernel, grid, (&words,))?;
        expect_all(&queue, &words, 1)?;
    }
    Ok(())
}

fn it_stops_a_kernel_that_has_a_billion_work_items_left(cx: &Context) -> Outcome {
    let (queue, churn) = (cx.queue()?, endless(cx, "churn")?);
    // A simulated GPU takes minutes just to start so many groups.
    let items: usize = 1 << if cx.is_simulated()? { 18 } else { 30 };
    let words = filled(&queue, 0)?;
    for _ in 0..4 {
        queue.launch_checked(&churn, Grid::linear(items).group([32]), (&words,))?;
    }
    cancel_running(&queue)
}

fn a_time_out_says_that_a_checked_kernel_can_be_cancelled(cx: &Context) -> Outcome {
    let (queue, kernel) = (cx.queue()?, endless(cx, "in_a_loop")?);
    let words = filled(&queue, 0)?;
    queue.finish()?;
    queue.launch_checked(&kernel, Grid::linear(1), (&words,))?;
    let error = assert_pending(&queue.record()?);
    cancel_running(&queue)?;
    assert_mentions(&error, &["kernel in_a_loop", "can be cancelled"]);
    Ok(())
}

fn it_skips_what_is_held(cx: &Context) -> Outcome {
    let (queue, (ran, sender)) = (cx.queue()?, Mailbox::pair());
    let (done, skipped) = (filled(&queue, 1)?, filled(&queue, 2)?);
    queue.finish()?;
    queue.wait_signal(&cx.device()?.signal(0u32)?, 1)?;
    queue.fill(&skipped, 3)?;
    sender.post_from(&queue, ())?;
    cancel_running(&queue)?;
    assert!(ran.drain().is_empty());
    assert_fails(fetch(&cx.queue()?, &skipped), ErrorKind::Cancelled);
    expect_all(&queue, &done, 1)
}

fn work_that_the_driver_has_ends_and_is_stale(cx: &Context) -> Outcome {
    cx.require_nonblocking("a launch")?;
    let host: Context = cx.host()?;
    let (kernel, release) = kernel_that_waits(&host, "hold", "global uint *data")?;
    let queue = host.queue()?;
    let data = filled(&queue, 1)?;
    // SAFETY: the kernel touches no memory.
    unsafe { queue.launch(&kernel, Grid::linear(1), (&data,))? };
    queue.cancel()?;
    release.post(());
    assert_ends_in(&queue, Ok(()), ErrorKind::Cancelled)?;
    assert_fails(fetch(&queue, &data), ErrorKind::Cancelled);
    Ok(())
}

fn an_idle_queue_fails_until_it_recovers(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    let earlier = queue.record()?;
    queue.finish()?;
    queue.cancel()?;
    queue.cancel()?;
    earlier.wait()?;
    assert_fails(queue.finish(), ErrorKind::Cancelled);
    assert_fails(queue.record(), ErrorKind::Cancelled);
    assert_fails(queue.fill(&data, 2), ErrorKind::Cancelled);
    queue.recover()?;
    expect_all(&queue, &data, 1)
}

fn other_queues_never_notice(cx: &Context) -> Outcome {
    let (kernel, put) = (endless(cx, "in_a_loop")?, endless(cx, "put")?);
    let [stuck, other] = cx.queues(["stuck", "other"])?;
    let (words, data) = (filled(&stuck, 0)?, filled(&other, 0)?);
    other.launch_checked(&put, Grid::linear(1), (&data, 0u32))?;
    other.finish()?;
    stuck.launch_checked(&kernel, Grid::linear(1), (&words,))?;
    for at in 1..LEN as u32 {
        other.launch_checked(&put, Grid::linear(1), (&data, at))?;
    }
    cancel_running(&stuck)?;
    expect_all(&other, &data, 7)
}

fn one_graph_is_cancelled_on_one_queue_and_runs_on_another(cx: &Context) -> Outcome {
    let (kernel, put) = (endless(cx, "in_a_loop")?, endless(cx, "put")?);
    let [first, second] = cx.queues(["first", "second"])?;
    let (words, data) = (filled(&first, 0)?, filled(&first, 0)?);
    let graph = cx.device()?.graph(|queue| {
        queue.launch_checked(&kernel, Grid::linear(1), (&words,))?;
        queue.launch_checked(&put, Grid::linear(LEN), (&data, 0u32))
    })?;
    first.run(&graph)?;
    assert_pending(&first.record()?);
    first.cancel()?;
    second.fill(&words, 1)?;
    second.fill(&data, 0)?;
    second.run(&graph)?;
    expect_all(&second, &data, 7)?;
    assert_ends_in(&first, Ok(()), ErrorKind::Cancelled).map(drop)
}
