//! Waits that give up, and what they say.

use std::time::Instant;

use crate::harness::prelude::*;

cases![
    a_zero_limit_times_out_on_pending_work_and_passes_on_finished,
    a_time_out_changes_nothing,
    the_largest_limit_does_not_overflow,
    memory_stays_with_a_kernel_whose_wait_timed_out,
    every_blocking_call_obeys_the_devices_time_out,
    a_read_that_timed_out_never_touches_its_slice_again,
    an_explicit_limit_outlasts_the_devices_time_out,
    a_wait_that_sees_progress_outlasts_the_time_out,
    progress_on_an_unrelated_queue_does_not_postpone_a_time_out,
    a_time_out_names_the_device_the_host_function_and_the_remedy,
    a_time_out_follows_a_buffer_to_its_writer,
    a_time_out_follows_a_buffer_to_its_reader,
    a_time_out_follows_events_and_leaves_out_other_queues,
    a_time_out_follows_a_wait_inside_a_host_function,
    a_long_chain_is_shortened_and_keeps_both_ends,
    a_time_out_names_the_kernel_that_does_not_end,
    a_long_run_of_short_kernels_outlasts_the_time_out,
];

fn a_zero_limit_times_out_on_pending_work_and_passes_on_finished(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let gate = cx.gate(&queue)?;
    let event = queue.record()?;
    assert_fails(event.wait_timeout(Duration::ZERO), ErrorKind::Timeout);
    gate.open();
    event.wait()?;
    Ok(event.wait_timeout(Duration::ZERO)?)
}

fn a_time_out_changes_nothing(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (data, gate) = (filled(&queue, 1)?, cx.gate(&queue)?);
    cx.kernels()?.step(&queue, &data, 10, 2)?;
    let event = queue.record()?;
    for limit in [Duration::ZERO, Duration::from_nanos(1), MOMENT] {
        let start = Instant::now();
        assert_fails(event.wait_timeout(limit), ErrorKind::Timeout);
        assert!(start.elapsed() >= limit, "it gave up early");
    }
    cx.kernels()?.step(&queue, &data, 10, 3)?;
    gate.open();
    event.wait()?;
    expect_all(&queue, &data, 123)
}

fn the_largest_limit_does_not_overflow(cx: &Context) -> Outcome {
    let endless = cx.reopen_with(|options| options.timeout(Some(Duration::MAX)))?;
    let queue = endless.queue()?;
    for wait in [
        |e: Event| e.wait_timeout(Duration::MAX),
        |e: Event| e.wait(),
    ] {
        sleep_on(&queue, MOMENT)?;
        wait(queue.record()?)?;
    }
    expect_all(&queue, &filled(&queue, 2)?, 2)
}

/// A library that takes a time-out for completion would hand the kernel's memory out again.
fn memory_stays_with_a_kernel_whose_wait_timed_out(cx: &Context) -> Outcome {
    let [slow, other] = cx.queues(["slow", "other"])?;
    let data = filled(&slow, 1)?;
    cx.kernels()?.slow_step(&slow, &data, 10, 2)?;
    let mut result = slow.download(&data)?;
    drop(data);
    if let Err(error) = result.event().wait_timeout(Duration::from_micros(100)) {
        assert_eq!(error.kind(), ErrorKind::Timeout);
    }
    let fresh = filled(&other, 77)?;
    assert_same(&result.wait()?, &[12; LEN]);
    expect_all(&other, &fresh, 77)
}

fn every_blocking_call_obeys_the_devices_time_out(cx: &Context) -> Outcome {
    let queue = cx.impatient()?.queue()?;
    let gate = Gate::host_function(&queue)?;
    let data = filled(&queue, 3)?;
    let mut result = queue.download(&data)?;
    assert_fails(queue.finish(), ErrorKind::Timeout);
    assert_fails(queue.recover(), ErrorKind::Timeout);
    assert_fails(queue.record()?.wait(), ErrorKind::Timeout);
    assert_fails(queue.device().finish(), ErrorKind::Timeout);
    assert_fails(result.wait(), ErrorKind::Timeout);
    gate.open();
    result.event().wait_timeout(PATIENCE)?;
    assert_same(&result.wait()?, &[3; LEN]);
    Ok(())
}

/// A driver that was given the slice itself would block in the copy, or write to it later.
fn a_read_that_timed_out_never_touches_its_slice_again(cx: &Context) -> Outcome {
    let queue = cx.impatient()?.queue()?;
    let gate = Gate::host_function(&queue)?;
    let mut values = [9; LEN];
    let read = queue.read(&filled(&queue, 3)?, &mut values);
    assert_fails(read, ErrorKind::Timeout);
    gate.open();
    queue.record()?.wait_timeout(PATIENCE)?;
    assert_same(std::hint::black_box(&values), &[9; LEN]);
    Ok(())
}

fn an_explicit_limit_outlasts_the_devices_time_out(cx: &Context) -> Outcome {
    let queue = cx.impatient()?.queue()?;
    sleep_on(&queue, IMPATIENCE * 3)?;
    Ok(queue.record()?.wait_timeout(PATIENCE)?)
}

fn a_wait_that_sees_progress_outlasts_the_time_out(cx: &Context) -> Outcome {
    let limit = Duration::from_millis(600);
    let device = cx.reopen_with(|options| options.timeout(Some(limit)).force_blocking(false))?;
    let [worker, waiter] = device.queues(["worker", "waiter"])?;
    assert_outlasts(limit, |naps| {
        for naps in std::iter::repeat_n(naps, 40) {
            worker.host_fn(move || {
                naps.take();
                Ok(())
            })?;
        }
        waiter.wait_event(&worker.record()?)?;
        let waited = waiter.finish();
        waiter.record()?.wait_timeout(PATIENCE)?;
        Ok(waited)
    })
}

fn progress_on_an_unrelated_queue_does_not_postpone_a_time_out(cx: &Context) -> Outcome {
    let [stuck, busy] = cx.impatient()?.queues(["stuck", "busy"])?;
    let _gate = Gate::host_function(&stuck)?;
    let waiter = std::thread::spawn(move || stuck.finish());
    eventually("the wait gives up", || {
        sleep_on(&busy, Duration::ZERO)?;
        Ok(waiter.is_finished())
    })?;
    assert_fails(waiter.join().expect("it returns"), ErrorKind::Timeout);
    Ok(())
}

fn a_time_out_names_the_device_the_host_function_and_the_remedy(cx: &Context) -> Outcome {
    let [queue] = cx.impatient()?.queues(["decode"])?;
    let (gate, line) = (Gate::host_function(&queue)?, line!());
    gate.wait_until_reached()?;
    let error = assert_fails(queue.finish(), ErrorKind::Timeout);
    let (device, place) = (queue.device().info(), format!("timeouts.rs:{line}"));
    let limit = format!("timed out after {} ms", IMPATIENCE.as_millis());
    assert_mentions(&error, &[&limit, "\"decode\"", &device.to_string()]);
    assert_mentions(&error, &["host function", &place, "has been running"]);
    assert_mentions(&error, &["still queued", "POLYQUEUE_TIMEOUT"]);
    Ok(())
}

fn a_time_out_follows_a_buffer_to_its_writer(cx: &Context) -> Outcome {
    let [compute, display] = cx.queues(["compute", "display"])?;
    let (data, _gate) = (compute.alloc(LEN)?, cx.gate(&compute)?);
    cx.kernels()?.step(&compute, &data, 0, 1)?;
    let error = assert_pending(display.download(&data)?.event());
    let first = "\"display\" #1 (download) waits for queue \"compute\"";
    assert_mentions(&error, &[first, "which writes its buffer"]);
    assert_mentions(&error, &["(kernel step_all) is held behind #1"]);
    Ok(())
}

fn a_time_out_follows_a_buffer_to_its_reader(cx: &Context) -> Outcome {
    let [reader, writer] = cx.queues(["reader", "writer"])?;
    let (data, _gate) = (reader.alloc::<u32>(LEN)?, cx.gate(&reader)?);
    drop(reader.download(&data)?);
    writer.fill(&data, 1)?;
    let error = assert_pending(&writer.record()?);
    assert_mentions(&error, &["\"reader\"", "which reads its buffer"]);
    Ok(())
}

fn a_time_out_follows_events_and_leaves_out_other_queues(cx: &Context) -> Outcome {
    let [first, second, third, other] = cx.queues(["first", "second", "third", "bystander"])?;
    let _gates = (cx.gate(&first)?, cx.gate(&other)?);
    second.wait_event(&first.record()?)?;
    third.wait_event(&second.record()?)?;
    let text = assert_pending(&third.record()?).to_string();
    let places = ["\"third\"", "\"second\"", "\"first\""].map(|label| text.find(label));
    assert!(places[0].is_some() && places.is_sorted(), "{text}");
    assert!(!text.contains("bystander"), "{text}");
    Ok(())
}

fn a_time_out_follows_a_wait_inside_a_host_function(cx: &Context) -> Outcome {
    let [inner, outer] = cx.queues(["inner", "outer"])?;
    let _gate = cx.gate(&inner)?;
    let event = inner.record()?;
    outer.host_fn(move || Ok(event.wait()?))?;
    eventually("the chain reaches the inner queue", || {
        let error = assert_pending(&outer.record()?);
        Ok(error.to_string().contains("\"inner\""))
    })
}

fn a_long_chain_is_shortened_and_keeps_both_ends(cx: &Context) -> Outcome {
    let [mut last] = cx.queues(["root"])?;
    let _gate = cx.gate(&last)?;
    for link in 0..60 {
        let [queue] = cx.queues([&format!("link {link}")])?;
        queue.wait_event(&last.record()?)?;
        last = queue;
    }
    let error = assert_pending(&last.record()?);
    assert_mentions(&error, &["\"link 59\"", "\"root\""]);
    assert!(error.to_string().lines().count() < 40, "{error}");
    Ok(())
}

/// On the host, because only there can a kernel be made to hang without harm.
fn a_time_out_names_the_kernel_that_does_not_end(cx: &Context) -> Outcome {
    let host = cx.host_with(|options| options.timeout(Some(IMPATIENCE)).force_blocking(false))?;
    let [queue] = host.queues(["compute"])?;
    let (endless, release) = kernel_that_waits(&host, "endless", "")?;
    // SAFETY: the kernel touches no memory.
    unsafe { queue.launch(&endless, Grid::linear(1), ()) }?;
    let mut result = queue.download(&filled(&queue, 3)?)?;
    let error = assert_fails(result.wait(), ErrorKind::Timeout);
    assert_mentions(
        &error,
        &["\"compute\" #1 (kernel endless) is on the device"],
    );
    release.post(());
    result.event().wait_timeout(PATIENCE)?;
    assert_same(&result.wait()?, &[3; LEN]);
    Ok(())
}

/// On the host, where a kernel takes as long as it is told to.
fn a_long_run_of_short_kernels_outlasts_the_time_out(cx: &Context) -> Outcome {
    let limit = Duration::from_millis(600);
    let host = cx.host_with(|options| options.timeout(Some(limit)).force_blocking(false))?;
    assert_outlasts(limit, |naps| {
        let program = Program::portable("kernel void nap() {}");
        let program = program.host_kernel("nap", move |_| naps.take());
        let (queue, nap) = (host.queue()?, host.kernel(&program, "nap")?);
        // SAFETY: the kernel touches no memory.
        (0..40).try_for_each(|_| unsafe { queue.launch(&nap, Grid::linear(1), ()) })?;
        let waited = pollster::block_on(queue.record()?);
        queue.record()?.wait_timeout(PATIENCE)?;
        Ok(waited)
    })
}
