//! Forced blocking: each enqueue waits for its command, and that adds no deadlock.

use crate::harness::prelude::*;

cases![
    the_queue_is_drained_after_every_command,
    a_fault_is_reported_by_its_launch_and_otherwise_by_a_later_wait,
    a_host_functions_failure_is_reported_by_its_own_call,
    there_is_no_drain_after_a_call_that_failed,
    a_host_function_that_waits_for_its_caller_is_let_go,
    an_enqueue_from_a_host_function_is_not_waited_for,
    an_enqueue_from_a_callback_is_not_waited_for,
];

fn forced(cx: &Context) -> Outcome<Context> {
    cx.reopen_with(|options| options.force_blocking(true))
}

fn the_queue_is_drained_after_every_command(cx: &Context) -> Outcome {
    let forced = forced(cx)?;
    let (queue, kernels) = (forced.queue()?, forced.kernels()?);
    let (data, other) = (filled(&queue, 1)?, filled(&queue, 0)?);
    let commands: [&dyn Fn() -> polyqueue::Result<()>; 7] = [
        &|| queue.write(&data, &[4; LEN]),
        &|| kernels.slow_step(&queue, &data, 10, 2),
        &|| queue.copy(&data, &other),
        &|| queue.fill(&data, 0),
        &|| queue.download(&data).map(drop),
        &|| queue.upload(&[0u8; 1 << 16]).map(drop),
        &|| sleep_on(&queue, MOMENT),
    ];
    for (index, command) in commands.iter().enumerate() {
        command()?;
        assert!(queue.record()?.is_complete()?, "after command {index}");
    }
    expect_all(&queue, &other, 42)
}

fn a_fault_is_reported_by_its_launch_and_otherwise_by_a_later_wait(cx: &Context) -> Outcome {
    let host = cx.host_with(|options| options.force_blocking(true))?;
    let error = assert_fails(launch_fault(&host, &host.queue()?)?, ErrorKind::DeviceLost);
    assert_mentions(&error, &["kernel overrun"]);

    let host = cx.host_with(|options| options.force_blocking(false))?;
    let queue = host.queue()?;
    launch_fault(&host, &queue)??;
    assert_fails(queue.finish(), ErrorKind::DeviceLost);
    Ok(())
}

fn a_host_functions_failure_is_reported_by_its_own_call(cx: &Context) -> Outcome {
    let queue = forced(cx)?.queue()?;
    assert_caused_by(queue.host_fn(|| Err(CAUSE.into())), CAUSE);
    queue.recover()?;
    expect_all(&queue, &filled(&queue, 1)?, 1)
}

/// A drain would wait for the kernel that does not end, and report its time-out instead.
fn there_is_no_drain_after_a_call_that_failed(cx: &Context) -> Outcome {
    let host = cx.host_with(|options| options.force_blocking(true).timeout(Some(IMPATIENCE)))?;
    let queue = host.queue()?;
    let (kernel, release) = kernel_that_waits(&host, "endless", "")?;
    // SAFETY: the kernel touches no memory.
    let launched = unsafe { queue.launch(&kernel, Grid::linear(1), ()) };
    assert_fails_with(launched, ErrorKind::Timeout, &["endless"]);
    let refused = queue.write(&queue.alloc::<u32>(2)?, &[1]);
    assert_fails(refused, ErrorKind::InvalidArgument);
    release.post(());
    Ok(queue.record()?.wait_timeout(PATIENCE)?)
}

fn a_host_function_that_waits_for_its_caller_is_let_go(cx: &Context) -> Outcome {
    let [queue, other] = forced(cx)?.queues(["gated", "other"])?;
    let gate = Gate::host_function(&queue)?;
    let data = filled(&queue, 1)?;
    let mut result = other.download(&data)?;
    assert!(!result.event().is_complete()?);
    gate.open();
    assert_same(&result.wait()?, &[1; LEN]);
    Ok(())
}

fn an_enqueue_from_a_host_function_is_not_waited_for(cx: &Context) -> Outcome {
    let (queue, (out, sender)) = (forced(cx)?.queue()?, Mailbox::pair());
    let own = queue.clone();
    queue.host_fn(move || {
        sender.post(own.download(&filled(&own, 1)?)?);
        Ok(())
    })?;
    assert_same(&out.take()?.wait()?, &[1; LEN]);
    Ok(())
}

fn an_enqueue_from_a_callback_is_not_waited_for(cx: &Context) -> Outcome {
    let (queue, (out, sender)) = (forced(cx)?.queue()?, Mailbox::pair());
    let own = queue.clone();
    (queue.record()?).on_complete(move |_| sender.post(own.host_fn(|| Err(CAUSE.into()))));
    out.take()??;
    assert_caused_by(queue.finish(), CAUSE);
    Ok(())
}
