//! The profiling switch and timestamps.

use std::time::Instant;

use crate::harness::prelude::*;

cases![
    order_holds_across_every_switch,
    polling_after_a_switch_finishes_the_work_before_it,
    a_profiling_queue_waits_for_a_plain_one,
    a_wait_from_before_a_switch_holds_work_after_it,
    switching_back_and_forth_with_no_work_between_is_harmless,
    a_kernel_takes_some_time_and_no_more_than_has_passed,
    timestamps_around_a_sleep_measure_at_least_that,
    consecutive_intervals_add_up,
    timestamps_in_reverse_order_are_refused,
    timestamps_of_two_devices_are_refused,
    timestamps_of_two_queues_can_be_compared,
    a_timestamp_that_is_held_has_no_time_yet,
    a_skipped_timestamp_gives_the_cause,
    a_timestamp_outlives_the_switch_later_events_and_its_queue,
    profiling_works_exactly_where_the_device_says_so,
];

fn profiled_queue(cx: &Context) -> Outcome<Queue> {
    cx.require_profiling()?;
    cx.queue()
}

/// Checks a device's interval against the host's interval around it, with room for drift.
#[track_caller]
fn assert_within(measured: Duration, since: Instant) {
    let most = since.elapsed() * 2 + Duration::from_millis(1);
    assert!(measured <= most, "{measured:?} cannot have passed");
}

fn order_holds_across_every_switch(cx: &Context) -> Outcome {
    let (queue, kernels) = (profiled_queue(cx)?, cx.kernels()?);
    let data = filled(&queue, 0)?;
    for (digit, on) in (1..).zip([true, false, true, true, false, false]) {
        kernels.slow_step(&queue, &data, 10, digit)?;
        queue.set_profiling(on)?;
    }
    expect_all(&queue, &data, 123_456)
}

/// OpenCL has two queues behind the switch, and a lazy driver needs both flushed.
fn polling_after_a_switch_finishes_the_work_before_it(cx: &Context) -> Outcome {
    let (queue, kernels) = (profiled_queue(cx)?, cx.kernels()?);
    let data = filled(&queue, 0)?;
    for (digit, on) in [(1, true), (2, false)] {
        kernels.step(&queue, &data, 10, digit)?;
        queue.set_profiling(on)?;
        let event = queue.record()?;
        eventually("the event is complete", || Ok(event.is_complete()?))?;
    }
    expect_all(&queue, &data, 12)
}

fn a_profiling_queue_waits_for_a_plain_one(cx: &Context) -> Outcome {
    let (plain, profiled, kernels) = (cx.queue()?, profiled_queue(cx)?, cx.kernels()?);
    let data = filled(&plain, 1)?;
    profiled.set_profiling(true)?;
    kernels.step(&plain, &data, 10, 2)?;
    profiled.wait_event(&plain.record()?)?;
    kernels.step(&profiled, &data, 10, 3)?;
    expect_all(&profiled, &data, 123)
}

fn a_wait_from_before_a_switch_holds_work_after_it(cx: &Context) -> Outcome {
    let (producer, queue) = (cx.queue()?, profiled_queue(cx)?);
    cx.kernels()?
        .slow_step(&producer, &filled(&producer, 1)?, 10, 2)?;
    let slow = producer.record()?;
    queue.wait_event(&slow)?;
    queue.set_profiling(true)?;
    expect_all(&queue, &filled(&queue, 3)?, 3)?;
    assert!(slow.is_complete()?, "the switch lost the wait");
    Ok(())
}

fn switching_back_and_forth_with_no_work_between_is_harmless(cx: &Context) -> Outcome {
    let queue = profiled_queue(cx)?;
    let data = filled(&queue, 1)?;
    cx.kernels()?.slow_step(&queue, &data, 10, 2)?;
    (0..301).try_for_each(|i| queue.set_profiling(i % 2 == 0))?;
    expect_all(&queue, &data, 12)
}

fn a_kernel_takes_some_time_and_no_more_than_has_passed(cx: &Context) -> Outcome {
    let (queue, kernels) = (profiled_queue(cx)?, cx.kernels()?);
    let (data, start) = (filled(&queue, 1)?, Instant::now());
    let before = queue.timestamp()?;
    kernels.slow_step(&queue, &data, 10, 2)?;
    let elapsed = cx.supported(queue.timestamp()?.since(&before))?;
    assert!(elapsed > Duration::ZERO);
    assert_within(elapsed, start);
    expect_all(&queue, &data, 12)
}

fn timestamps_around_a_sleep_measure_at_least_that(cx: &Context) -> Outcome {
    let (queue, start) = (profiled_queue(cx)?, Instant::now());
    let before = queue.timestamp()?;
    sleep_on(&queue, MOMENT * 2)?;
    let elapsed = cx.supported(queue.timestamp()?.since(&before))?;
    assert!(elapsed >= MOMENT, "only {elapsed:?} passed");
    assert_within(elapsed, start);
    Ok(())
}

fn consecutive_intervals_add_up(cx: &Context) -> Outcome {
    let (queue, kernels) = (profiled_queue(cx)?, cx.kernels()?);
    let (data, mut stamps) = (filled(&queue, 0)?, vec![queue.timestamp()?]);
    for _ in 0..20 {
        kernels.step(&queue, &data, 1, 1)?;
        stamps.push(queue.timestamp()?);
    }
    let parts = stamps.windows(2).map(|pair| pair[1].since(&pair[0]));
    let parts: Duration = cx.supported(parts.sum())?;
    let whole = cx.supported(stamps[20].since(&stamps[0]))?;
    let rounding = whole / 100 + Duration::from_micros(40);
    assert!(parts.abs_diff(whole) <= rounding, "{parts:?}, {whole:?}");
    assert_eq!(cx.supported(stamps[3].since(&stamps[3]))?, Duration::ZERO);
    Ok(())
}

fn timestamps_in_reverse_order_are_refused(cx: &Context) -> Outcome {
    let queue = profiled_queue(cx)?;
    let before = queue.timestamp()?;
    cx.kernels()?.step(&queue, &filled(&queue, 0)?, 1, 1)?;
    let after = queue.timestamp()?;
    assert_fails(before.since(&after), ErrorKind::InvalidArgument);
    Ok(())
}

fn timestamps_of_two_devices_are_refused(cx: &Context) -> Outcome {
    let here = profiled_queue(cx)?.timestamp()?;
    let there = cx.host()?.queue()?.timestamp()?;
    assert_fails(there.since(&here), ErrorKind::InvalidArgument);
    Ok(())
}

fn timestamps_of_two_queues_can_be_compared(cx: &Context) -> Outcome {
    let (a, b, start) = (profiled_queue(cx)?, cx.queue()?, Instant::now());
    let before = a.timestamp()?;
    sleep_on(&a, MOMENT * 2)?;
    b.wait_event(&a.record()?)?;
    let elapsed = cx.supported(b.timestamp()?.since(&before))?;
    assert!(elapsed >= MOMENT, "only {elapsed:?} passed");
    assert_within(elapsed, start);
    Ok(())
}

fn a_timestamp_that_is_held_has_no_time_yet(cx: &Context) -> Outcome {
    cx.require_profiling()?;
    let queue = cx.impatient()?.queue()?;
    let gate = Gate::host_function(&queue)?;
    let (first, second) = (queue.timestamp()?, queue.timestamp()?);
    assert_fails(second.since(&first), ErrorKind::Timeout);
    let start = Instant::now();
    gate.open();
    queue.record()?.wait_timeout(PATIENCE)?;
    assert_within(cx.supported(second.since(&first))?, start);
    Ok(())
}

fn a_skipped_timestamp_gives_the_cause(cx: &Context) -> Outcome {
    let queue = profiled_queue(cx)?;
    let before = queue.timestamp()?;
    let skipped = fail_behind(cx, &queue, || Ok(queue.timestamp()?))?;
    assert_caused_by(skipped.since(&before), CAUSE);
    Ok(())
}

fn a_timestamp_outlives_the_switch_later_events_and_its_queue(cx: &Context) -> Outcome {
    cx.require_profiling()?;
    let queue = cx.device()?.queue()?;
    let before = queue.timestamp()?;
    let data = filled(&queue, 0)?;
    let after = queue.timestamp()?;
    let elapsed = cx.supported(after.since(&before))?;
    for _ in 0..40 {
        queue.timestamp()?;
        queue.set_profiling(false)?;
        queue.fill(&data, 1)?;
        queue.finish()?;
    }
    drop(queue);
    assert_eq!(after.since(&before)?, elapsed);
    Ok(())
}

fn profiling_works_exactly_where_the_device_says_so(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    for attempt in [queue.set_profiling(true), queue.timestamp().map(drop)] {
        match queue.device().info().profiling() {
            true => attempt?,
            false => drop(assert_fails(attempt, ErrorKind::Unsupported)),
        }
    }
    expect_all(&queue, &filled(&queue, 1)?, 1)
}
