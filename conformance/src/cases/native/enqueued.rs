//! `Queue::enqueue_native`: a native command that does not wait for earlier work to end.

use polyqueue::{BoxError, Native};

use crate::harness::prelude::*;

cases![
    it_runs_in_its_own_call_while_earlier_work_goes_on,
    it_is_held_behind_a_host_function_and_another_queue,
    an_error_fails_the_queue_and_its_outputs,
    its_outputs_are_stale_after_an_earlier_fault,
    it_may_enqueue_on_its_own_queue_and_cancel_it,
];

fn inspect(
    queue: &Queue,
    writes: &[Buffer<u8>],
    look: impl FnOnce(&Native) -> Result<(), BoxError> + Send + 'static,
) -> polyqueue::Result<()> {
    // SAFETY: no caller's `look` calls the driver, or touches memory.
    unsafe { queue.enqueue_native(&[], writes, look) }
}

fn it_runs_in_its_own_call_while_earlier_work_goes_on(cx: &Context) -> Outcome {
    cx.require_nonblocking("a launch")?;
    let host = cx.host()?;
    let thread = std::thread::current().id();
    let (hold, release) = kernel_that_waits(&host, "hold", "global uint *x")?;
    let [before, queue] = host.queues(["before", "native"])?;
    let data = filled(&before, 0)?;
    // SAFETY: the kernel touches no memory.
    unsafe { before.launch(&hold, Grid::linear(1), (&data,)) }?;
    // On the kernel's queue, on one that must wait for it, and on the device under test.
    let tested = cx.queue()?;
    cx.kernels()?
        .slow_step(&tested, &filled(&tested, 0)?, 1, 0)?;
    let written = [data.cast()?];
    for (queue, writes) in [(&before, &[][..]), (&queue, &written), (&tested, &[])] {
        let (seen, see) = Mailbox::pair();
        inspect(queue, writes, move |_| {
            see.post(std::thread::current().id());
            Ok(())
        })?;
        assert_eq!(seen.drain(), [thread]);
    }
    assert_pending(&queue.record()?);
    release.post(());
    Ok(queue.finish()?)
}

fn it_is_held_behind_a_host_function_and_another_queue(cx: &Context) -> Outcome {
    let [before, queue] = cx.queues(["before", "native"])?;
    let (data, (seen, see)) = (filled(&before, 1)?, Mailbox::pair());
    let gate = cx.gate(&before)?;
    before.fill(&data, 2)?;
    inspect(&queue, &[data.cast()?], move |_| {
        see.post(());
        Ok(())
    })?;
    cx.kernels()?.step(&queue, &data, 10, 3)?;
    assert_pending(&queue.record()?);
    assert_eq!(seen.drain(), []);
    gate.open();
    expect_all(&queue, &data, 23)?;
    assert_eq!(seen.drain(), [()]);
    Ok(())
}

fn an_error_fails_the_queue_and_its_outputs(cx: &Context) -> Outcome {
    let [queue, other] = cx.queues(["native", "other"])?;
    let (earlier, output) = (filled(&queue, 1)?, filled(&queue, 2)?);
    cx.kernels()?.slow_step(&queue, &earlier, 10, 3)?;
    let enqueued = inspect(&queue, &[output.cast()?], |_| Err("status 13".into()));
    let error = assert_fails(
        enqueued.and_then(|()| queue.finish()),
        ErrorKind::HostFunction,
    );
    assert_mentions(&error, &["native command", "status 13"]);
    expect_all(&other, &earlier, 13)?;
    assert_fails(fetch(&other, &output), ErrorKind::HostFunction);
    Ok(())
}

fn its_outputs_are_stale_after_an_earlier_fault(cx: &Context) -> Outcome {
    cx.require_nonblocking("a launch")?;
    let stray = stray_kernel(cx, &cx.device()?)?;
    let [queue, other] = cx.queues(["native", "other"])?;
    let (index, output) = (queue.upload(&[5u32])?, filled(&queue, 2)?);
    queue.launch_checked(&stray, Grid::linear(1), (&index,))?;
    inspect(&queue, &[output.cast()?], |_| Ok(()))?;
    assert_fails(queue.finish(), ErrorKind::KernelFault);
    assert_fails(fetch(&other, &output), ErrorKind::KernelFault);
    Ok(())
}

fn it_may_enqueue_on_its_own_queue_and_cancel_it(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 1)?;
    let (inner, inner_data) = (queue.clone(), data.clone());
    inspect(&queue, &[], move |_| {
        Ok(kernels.step(&inner, &inner_data, 10, 2)?)
    })?;
    expect_all(&queue, &data, 12)?;
    let inner = queue.clone();
    let enqueued = inspect(&queue, &[data.cast()?], move |_| Ok(inner.cancel()?));
    assert_fails(enqueued.and_then(|()| queue.finish()), ErrorKind::Cancelled);
    queue.recover()?;
    assert_fails(fetch(&queue, &data), ErrorKind::Cancelled);
    Ok(())
}
