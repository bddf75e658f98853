//! `Queue::native`: the user's own driver calls, in queue order.

mod blas;
mod contexts;
mod early_start;
mod enqueued;
mod programs;

use polyqueue::{BoxError, Native};

use crate::harness::prelude::*;

cases![
    it_runs_once_between_its_neighbours,
    it_is_ordered_by_the_buffers_that_it_lists,
    a_slice_has_the_handle_of_its_buffer_and_an_offset,
    only_listed_memory_of_this_device_has_a_handle,
    an_error_or_panic_fails_the_queue_and_its_outputs,
    host_memory_is_an_address,
];

/// A native command that only looks.
fn inspect(
    queue: &Queue,
    [reads, writes]: [&[Buffer<u8>]; 2],
    look: impl FnOnce(&Native) -> Result<(), BoxError> + Send + 'static,
) -> polyqueue::Result<()> {
    // SAFETY: no caller's `look` enqueues anything, or touches memory.
    unsafe { queue.native(reads, writes, look) }
}

fn it_runs_once_between_its_neighbours(cx: &Context) -> Outcome {
    let (queue, signal) = (cx.queue()?, cx.device()?.signal(0u32)?);
    let (seen, see) = Mailbox::pair();
    let (gate, watched) = (cx.gate(&queue)?, signal.clone());
    queue.write_signal(&signal, 1)?;
    inspect(&queue, [&[], &[]], move |_| {
        std::thread::sleep(MOMENT);
        see.post(watched.load());
        Ok(())
    })?;
    queue.write_signal(&signal, 2)?;
    gate.open();
    queue.finish()?;
    assert_eq!((seen.drain(), signal.load()), (vec![1], 2));
    Ok(())
}

fn it_is_ordered_by_the_buffers_that_it_lists(cx: &Context) -> Outcome {
    let [before, native, after] = cx.queues(["before", "native", "after"])?;
    let (input, output) = (filled(&before, 1)?, filled(&before, 2)?);
    let gate = cx.gate(&before)?;
    before.fill(&input, 3)?;
    inspect(&native, [&[input.cast()?], &[output.cast()?]], |_| Ok(()))?;
    let mut download = after.download(&output)?;
    assert_pending(&native.record()?);
    assert_pending(download.event());
    gate.open();
    assert_same(&download.wait()?, &[2; LEN]);
    Ok(())
}

fn a_slice_has_the_handle_of_its_buffer_and_an_offset(cx: &Context) -> Outcome {
    let (queue, backend) = (cx.queue()?, cx.device()?.info().backend());
    let data = filled(&queue, 0)?;
    inspect(&queue, [&[data.cast()?], &[]], move |native| {
        let (handle, start) = native.memory(&data)?;
        assert_eq!(native.memory(&data.slice(3..9)?)?, (handle, start + 12));
        assert!(!handle.is_null());
        assert_eq!(native.queue().is_null(), backend == Backend::Host);
        Ok(())
    })?;
    Ok(queue.finish()?)
}

fn only_listed_memory_of_this_device_has_a_handle(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (data, unlisted) = (filled(&queue, 0)?, filled(&queue, 0)?);
    let foreign = filled(&cx.host()?.queue()?, 0)?;
    let refused = inspect(&queue, [&[], &[foreign.cast()?]], |_| Ok(()));
    assert_fails(refused, ErrorKind::InvalidArgument);
    inspect(&queue, [&[data.slice(..10)?.cast()?], &[]], move |native| {
        for buffer in [unlisted, foreign, data.slice(9..11)?] {
            assert_fails(native.memory(&buffer), ErrorKind::InvalidArgument);
        }
        Ok(())
    })?;
    Ok(queue.finish()?)
}

fn an_error_or_panic_fails_the_queue_and_its_outputs(cx: &Context) -> Outcome {
    for panics in [false, true] {
        let [queue, other] = cx.queues(["native", "other"])?;
        let (input, output) = (filled(&queue, 1)?, filled(&queue, 2)?);
        let enqueued = inspect(&queue, [&[input.cast()?], &[output.cast()?]], move |_| {
            if panics {
                std::panic::resume_unwind(Box::new("status 13"));
            }
            Err("status 13".into())
        });
        let error = assert_fails(
            enqueued.and_then(|()| queue.finish()),
            ErrorKind::HostFunction,
        );
        assert_mentions(&error, &["native command", "status 13"]);
        expect_all(&other, &input, 1)?;
        assert_fails(fetch(&other, &output), ErrorKind::HostFunction);
    }
    Ok(())
}

fn host_memory_is_an_address(cx: &Context) -> Outcome {
    let host = cx.host()?;
    let (queue, kernels) = (host.queue()?, host.kernels()?);
    let data = filled(&queue, 1)?;
    let last = data.slice(LEN - 1..)?;
    kernels.slow_step(&queue, &data, 10, 2)?;
    let (listed, element) = (last.cast()?, last.clone());
    let append = move |native: &Native| {
        let (base, offset) = native.memory(&element)?;
        // SAFETY: this is the address of the listed element, which nothing else uses meanwhile.
        unsafe { *base.byte_add(offset).cast::<u32>() *= 10 };
        Ok(())
    };
    // SAFETY: the function touches only the listed element.
    unsafe { queue.native(&[], &[listed], append)? };
    kernels.step(&queue, &data, 10, 3)?;
    expect_all(&queue, &last, 1203)
}
