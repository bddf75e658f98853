//! Dropping never waits, cancels nothing, and frees nothing that work still uses.

use crate::harness::prelude::*;

cases![
    a_dropped_queue_finishes_its_kernels,
    a_dropped_queue_runs_its_held_work_with_no_further_call,
    finishing_the_device_waits_for_a_dropped_queue,
    an_event_outlives_its_queue,
    a_dropped_event_still_holds_back_its_waiter,
    a_dropped_input_stays_intact_for_held_work,
    a_dropped_output_is_not_reused_while_a_kernel_writes_it,
    a_skip_does_not_free_what_earlier_work_still_uses,
    a_slice_keeps_its_dropped_parent_alive,
    a_dropped_kernel_and_module_still_run,
    a_result_outlives_every_other_handle_of_its_device,
    a_dropped_or_forgotten_download_does_not_disturb_later_ones,
    a_host_function_can_drop_the_last_handles_of_its_own_queue_and_device,
    hundreds_of_short_lived_queues_pass_one_buffer_on,
    nothing_waits_when_dropped_under_a_kernel_that_does_not_end,
    nothing_keeps_a_kernel_alive_once_its_handles_and_work_are_gone,
];

fn a_dropped_queue_finishes_its_kernels(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.device()?.queue()?, cx.kernels()?);
    let data = filled(&queue, 1)?;
    kernels.slow_step(&queue, &data, 10, 2)?;
    kernels.step(&queue, &data, 10, 3)?;
    drop(queue);
    expect_all(&cx.queue()?, &data, 123)
}

fn a_dropped_queue_runs_its_held_work_with_no_further_call(cx: &Context) -> Outcome {
    let (queue, (ran, sender)) = (cx.device()?.queue()?, Mailbox::pair());
    let (data, gate) = (filled(&queue, 1)?, cx.gate(&queue)?);
    cx.kernels()?.step(&queue, &data, 10, 2)?;
    sender.post_from(&queue, ())?;
    drop(queue);
    gate.open();
    ran.take()?;
    expect_all(&cx.queue()?, &data, 12)
}

fn finishing_the_device_waits_for_a_dropped_queue(cx: &Context) -> Outcome {
    let (queue, (ran, sender)) = (cx.device()?.queue()?, Mailbox::pair());
    sleep_on(&queue, MOMENT)?;
    sender.post_from(&queue, ())?;
    drop(queue);
    cx.device()?.finish()?;
    assert_eq!(ran.drain().len(), 1);
    Ok(())
}

fn an_event_outlives_its_queue(cx: &Context) -> Outcome {
    let (gone, waiter) = (cx.device()?.queue()?, cx.queue()?);
    let data = filled(&gone, 1)?;
    cx.kernels()?.slow_step(&gone, &data, 10, 2)?;
    let event = gone.record()?;
    drop(gone);
    waiter.wait_event(&event)?;
    waiter.finish()?;
    assert!(event.is_complete()?);
    waiter.wait_event(&event)?;
    expect_all(&waiter, &data, 12)
}

fn a_dropped_event_still_holds_back_its_waiter(cx: &Context) -> Outcome {
    let [a, b] = cx.queues(["a", "b"])?;
    let (data, gate) = (filled(&b, 1)?, cx.gate(&a)?);
    b.wait_event(&a.record()?)?;
    cx.kernels()?.step(&b, &data, 10, 2)?;
    assert_pending(&b.record()?);
    gate.open();
    expect_all(&b, &data, 12)
}

fn a_dropped_input_stays_intact_for_held_work(cx: &Context) -> Outcome {
    let [held, other] = cx.queues(["held", "other"])?;
    let (input, out) = (filled(&other, 21)?, filled(&other, 0)?);
    let gate = cx.gate(&held)?;
    cx.kernels()?.sum(&held, &input, &input, &out)?;
    drop(input);
    let _successors = each_filled(&other, [99; 8])?;
    other.finish()?;
    gate.open();
    expect_all(&held, &out, 42)
}

fn a_dropped_output_is_not_reused_while_a_kernel_writes_it(cx: &Context) -> Outcome {
    let [busy, other] = cx.queues(["busy", "other"])?;
    cx.kernels()?.slow_step(&busy, &filled(&busy, 1)?, 10, 2)?;
    let successors = each_filled(&other, [99; 8])?;
    busy.finish()?;
    successors
        .iter()
        .try_for_each(|b| expect_all(&other, b, 99))
}

fn a_skip_does_not_free_what_earlier_work_still_uses(cx: &Context) -> Outcome {
    let [busy, failing, other] = cx.queues(["busy", "failing", "other"])?;
    let failure = fail_behind(cx, &failing, || Ok(failing.record()?))?;
    cx.kernels()?.slow_step(&busy, &filled(&busy, 1)?, 10, 2)?;
    assert_caused_by(
        busy.wait_event(&failure).and_then(|()| busy.finish()),
        CAUSE,
    );
    let successor = filled(&other, 99)?;
    busy.recover()?;
    expect_all(&other, &successor, 99)
}

fn a_slice_keeps_its_dropped_parent_alive(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let tail = queue.upload(&pattern(LEN, 1))?.slice(1000..)?;
    queue.finish()?;
    let _successor = filled(&queue, 99)?;
    expect(&queue, &tail, &pattern(LEN, 1)[1000..])
}

fn a_dropped_kernel_and_module_still_run(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, Kernels::build(&cx.device()?)?);
    let data = filled(&queue, 1)?;
    kernels.step(&queue, &data, 10, 2)?;
    let gate = cx.gate(&queue)?;
    kernels.step(&queue, &data, 10, 3)?;
    drop(kernels);
    gate.open();
    expect_all(&queue, &data, 123)
}

fn a_result_outlives_every_other_handle_of_its_device(cx: &Context) -> Outcome {
    let own = cx.reopen()?;
    let queue = own.queue()?;
    let gate = cx.gate(&queue)?;
    let mut result = queue.download(&filled(&queue, 6)?)?;
    drop((own, queue));
    gate.open();
    assert_same(&result.wait()?, &[6; LEN]);
    Ok(())
}

fn a_dropped_or_forgotten_download_does_not_disturb_later_ones(cx: &Context) -> Outcome {
    // What is forgotten keeps its device open for good, which a check for leaks must not see.
    cx.subprocess(&[], || {
        let queue = cx.queue()?;
        let data = filled(&queue, 1)?;
        cx.kernels()?.slow_step(&queue, &data, 10, 2)?;
        drop(queue.download(&data)?);
        std::mem::forget(queue.download(&data)?);
        let bystanders = vec![vec![7u32; LEN]; 8];
        cx.kernels()?.step(&queue, &data, 10, 3)?;
        expect_all(&queue, &data, 123)?;
        assert!(std::hint::black_box(bystanders) == [[7; LEN]; 8]);
        Ok(())
    })
}

fn a_host_function_can_drop_the_last_handles_of_its_own_queue_and_device(cx: &Context) -> Outcome {
    let own = cx.reopen()?;
    let queue = own.queue()?;
    let (data, gate) = (filled(&queue, 1)?, cx.gate(&queue)?);
    let handles = (own, queue.clone(), data.clone());
    queue.host_fn(move || {
        drop(handles);
        Ok(())
    })?;
    let mut result = queue.download(&data)?;
    drop((queue, data));
    gate.open();
    assert_same(&result.wait()?, &[1; LEN]);
    Ok(())
}

fn hundreds_of_short_lived_queues_pass_one_buffer_on(cx: &Context) -> Outcome {
    let (device, kernels) = (cx.device()?, cx.kernels()?);
    let data = filled(&device.queue()?, 0)?;
    for _ in 0..200 {
        kernels.step(&device.queue()?, &data, 1, 1)?;
    }
    expect_all(&device.queue()?, &data, 200)
}

/// On the host, because only there can a kernel be made to hang without harm.
fn nothing_waits_when_dropped_under_a_kernel_that_does_not_end(cx: &Context) -> Outcome {
    let host = cx.host_with(|options| options.force_blocking(false))?;
    let ((released, release), (seen, sender)) = (Mailbox::pair(), Mailbox::pair());
    let program = Program::portable("kernel void endless(global uint *data) {}");
    let program = program.host_kernel("endless", move |batch| {
        sender.post(released.take().map(|()| batch.buffer::<u32>(0).get(0)));
    });
    let (queue, kernel) = (host.queue()?, host.build(&program)?.kernel("endless")?);
    // SAFETY: a Rust kernel's accesses are checked.
    unsafe { queue.launch(&kernel, Grid::linear(1), (filled(&queue, 5)?,))? };
    drop((host, queue, kernel, program));
    release.post(());
    assert_eq!(seen.take()??, 5);
    Ok(())
}

/// The token lives in a Rust kernel, which only the host has.
fn nothing_keeps_a_kernel_alive_once_its_handles_and_work_are_gone(cx: &Context) -> Outcome {
    let (host, token) = (cx.host()?, std::sync::Arc::new(()));
    let (device, owned) = (host.device()?, token.clone());
    let program = Program::portable("kernel void keep(global uint *data) {}");
    let program = program.host_kernel("keep", move |_| drop(owned.clone()));
    let kernel = device.build(&program)?.kernel("keep")?;
    let queues = [device.default_queue()?, device.queue()?];
    let data = filled(&queues[0], 1)?;
    for queue in &queues {
        // SAFETY: the kernel touches no memory.
        unsafe { queue.launch(&kernel, Grid::linear(1), (&data,))? };
    }
    drop((host, device, program, kernel, queues, data));
    eventually("it is dropped", || {
        Ok(std::sync::Arc::strong_count(&token) == 1)
    })
}
