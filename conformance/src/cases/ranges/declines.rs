//! Each reason for which a range is not replayed, and what comes close without being one.

use polyqueue::Decline::{self, *};
use polyqueue::ReplayRange;

use super::{Fixture, replay};
use crate::harness::prelude::*;

cases![
    a_write_of_one_byte_declines,
    an_upload_declines,
    a_pinned_write_declines,
    each_kind_of_device_copy_declines,
    a_copy_inside_a_graph_declines,
    a_copy_from_another_device_declines,
    a_copy_declines_with_profiling_on,
    a_copy_declines_with_tracing_on,
    a_host_function_declines,
    a_signal_write_or_wait_declines,
    a_native_command_declines,
    another_queue_that_writes_an_output_declines,
    another_queue_that_writes_an_input_declines,
    another_queue_that_reads_an_output_declines,
    a_declined_range_does_not_tie_its_queue_to_the_other,
    a_snapshot_that_does_not_fit_declines,
    the_first_reason_is_the_one_reported,
    a_refused_or_empty_copy_does_not_decline,
    copies_elsewhere_do_not_decline,
];

#[track_caller]
fn assert_declined(range: ReplayRange, reason: Decline, dispatches: usize) -> Outcome {
    let replay = range.end(3, |_| panic!("a declined range announced a pass"))?;
    assert_eq!(
        (replay.declined, replay.dispatches),
        (Some(reason), dispatches)
    );
    assert!(replay.passes.is_empty());
    Ok(())
}

/// Checks that `between` declines a range, in which it may set a spare buffer from 0 to `spare`.
#[track_caller]
fn check(
    cx: &Context,
    reason: Decline,
    spare: u32,
    between: impl FnOnce(&Fixture, &Buffer<u32>) -> Outcome,
) -> Outcome {
    let fixture = Fixture::new(cx)?;
    let buffer = fixture.queue.zeros(1)?;
    assert_declined(
        fixture.range_with(|| between(&fixture, &buffer))?,
        reason,
        2,
    )?;
    expect_all(&fixture.queue, &buffer, spare)?;
    fixture.expect_one_run()
}

fn write_one_byte(fixture: &Fixture, spare: &Buffer<u32>) -> Outcome {
    Ok(fixture.queue.write(&spare.cast()?.slice(..1)?, &[7u8])?)
}

fn a_write_of_one_byte_declines(cx: &Context) -> Outcome {
    check(cx, MemoryCopyInRange, 7, write_one_byte)
}

fn an_upload_declines(cx: &Context) -> Outcome {
    check(cx, MemoryCopyInRange, 0, |fixture, _| {
        expect_all(&fixture.queue, &fixture.queue.upload(&[5u8; 100_000])?, 5)
    })
}

fn a_pinned_write_declines(cx: &Context) -> Outcome {
    check(cx, MemoryCopyInRange, 7, |fixture, spare| {
        let mut pinned = cx.device()?.pinned(1)?;
        pinned[0] = 7;
        Ok(fixture.queue.write_pinned(spare, pinned).map(drop)?)
    })
}

fn each_kind_of_device_copy_declines(cx: &Context) -> Outcome {
    type Copy = fn(&Queue, &Buffer<u32>, &Buffer<u32>) -> polyqueue::Result<()>;
    let copies: [Copy; 3] = [
        |queue, from, to| queue.copy(from, to),
        |queue, from, to| queue.copy_batch(&[(from, to)]),
        |queue, from, to| queue.copy_2d(from, 1, to, 1, 1, 1),
    ];
    copies.into_iter().try_for_each(|copy| {
        check(cx, MemoryCopyInRange, 12, |fixture, spare| {
            Ok(copy(&fixture.queue, &fixture.data.slice(..1)?, spare)?)
        })
    })
}

fn a_copy_inside_a_graph_declines(cx: &Context) -> Outcome {
    check(cx, MemoryCopyInRange, 12, |fixture, spare| {
        let graph = cx
            .device()?
            .graph(|queue| queue.copy(&fixture.data.slice(..1)?, spare))?;
        Ok(fixture.queue.run(&graph)?)
    })
}

fn a_copy_from_another_device_declines(cx: &Context) -> Outcome {
    let foreign = cx.host()?.queue()?.upload(&[7])?;
    check(cx, MemoryCopyInRange, 7, |fixture, spare| {
        Ok(fixture.queue.copy(&foreign, spare)?)
    })
}

fn a_copy_declines_with_profiling_on(cx: &Context) -> Outcome {
    cx.require_profiling()?;
    check(cx, MemoryCopyInRange, 7, |fixture, spare| {
        fixture.queue.set_profiling(true)?;
        write_one_byte(fixture, spare)
    })
}

fn a_copy_declines_with_tracing_on(cx: &Context) -> Outcome {
    cx.subprocess_with_path("POLYQUEUE_TRACE", |_| {
        check(cx, MemoryCopyInRange, 7, write_one_byte)
    })
}

fn a_host_function_declines(cx: &Context) -> Outcome {
    let (calls, call) = Mailbox::pair();
    check(cx, HostFunctionInRange, 0, |fixture, _| {
        Ok(call.post_from(&fixture.queue, ())?)
    })?;
    assert_eq!(calls.drain().len(), 1);
    Ok(())
}

fn a_signal_write_or_wait_declines(cx: &Context) -> Outcome {
    let signal = cx.device()?.signal(0u32)?;
    check(cx, SignalInRange, 0, |fixture, _| {
        Ok(fixture.queue.write_signal(&signal, 4)?)
    })?;
    check(cx, SignalInRange, 0, |fixture, _| {
        Ok(fixture.queue.wait_signal(&signal, 4)?)
    })
}

fn a_native_command_declines(cx: &Context) -> Outcome {
    check(cx, NativeCommandInRange, 0, |fixture, _| {
        // SAFETY: the function does nothing.
        unsafe { fixture.queue.native(&[], &[], |_| Ok(()))? };
        Ok(())
    })
}

fn another_queue_that_writes_an_output_declines(cx: &Context) -> Outcome {
    for comes_last in [false, true] {
        let (fixture, other) = (Fixture::new(cx)?, cx.queue()?);
        let meddle = || Ok(fixture.kernels.step(&other, &fixture.data, 10, 9)?);
        let range = fixture.range_with(|| if comes_last { Ok(()) } else { meddle() })?;
        if comes_last {
            meddle()?;
        }
        assert_declined(range, UsedByAnotherQueue, 2)?;
        expect_all(
            &fixture.queue,
            &fixture.data,
            if comes_last { 1239 } else { 1293 },
        )?;
    }
    Ok(())
}

fn another_queue_that_writes_an_input_declines(cx: &Context) -> Outcome {
    let (queue, kernels, data) = &Fixture::parts(cx)?;
    let other = cx.queue()?;
    let input = filled(queue, 20)?;
    let range = queue.begin_range()?;
    kernels.sum(queue, &input, data, data)?;
    other.fill(&input.slice(LEN - 1..)?, 500)?;
    assert_declined(range, UsedByAnotherQueue, 1)?;
    expect_all(queue, data, 21)
}

fn another_queue_that_reads_an_output_declines(cx: &Context) -> Outcome {
    check(cx, UsedByAnotherQueue, 0, |fixture, _| {
        expect_all(&cx.queue()?, &fixture.data, 12)
    })
}

fn a_declined_range_does_not_tie_its_queue_to_the_other(cx: &Context) -> Outcome {
    let (fixture, other) = (Fixture::new(cx)?, cx.queue()?);
    let range = fixture.range()?;
    fail_behind(cx, &other, || {
        other.fill(&fixture.data, 0)?;
        assert_declined(range, UsedByAnotherQueue, 2)?;
        Ok(fixture.queue.finish()?)
    })?;
    expect_all(&fixture.queue, &filled(&fixture.queue, 5)?, 5)
}

/// On the host, whose memory costs nothing until it is touched, so that all of it can be taken.
fn a_snapshot_that_does_not_fit_declines(cx: &Context) -> Outcome {
    const BYTES: usize = 1 << 20;
    if !cfg!(target_os = "linux") {
        return skip("needs a system that promises memory before it has it");
    }
    cx.subprocess(&[], || {
        let host = cx.host()?;
        let (queue, kernels) = (host.queue()?, host.kernels()?);
        let data = queue.zeros::<u32>(BYTES / 4)?;
        let (first, mut spare) = (data.slice(..1)?, vec![queue.alloc::<u8>(BYTES)?]);
        expect_all(&queue, &first, 0)?;
        let (mut taken, mut size) = (Vec::new(), usize::MAX / 4 + 1);
        while size >= BYTES {
            match queue.alloc::<u8>(size) {
                Ok(block) => taken.push(block),
                Err(_) => size /= 2,
            }
        }
        // A replay needs two copies: what the range began with, and what its first run left.
        // There is room for none, and then for one.
        for digit in [2, 3] {
            let range = queue.begin_range()?;
            kernels.step(&queue, &data, 10, digit)?;
            assert_declined(range, SnapshotDoesNotFit, 1)?;
            spare.clear();
        }
        expect_all(&queue, &first, 23)
    })
}

fn the_first_reason_is_the_one_reported(cx: &Context) -> Outcome {
    check(cx, HostFunctionInRange, 7, |fixture, spare| {
        fixture.queue.host_fn(|| Ok(()))?;
        write_one_byte(fixture, spare)
    })
}

fn a_refused_or_empty_copy_does_not_decline(cx: &Context) -> Outcome {
    let fixture = Fixture::new(cx)?;
    let range = fixture.range_with(|| {
        assert_fails(
            fixture.queue.write(&fixture.data, &[0]),
            ErrorKind::InvalidArgument,
        );
        Ok(fixture.queue.write(&fixture.data.slice(..0)?, &[])?)
    })?;
    replay(range, 2, 2)?;
    fixture.expect_one_run()
}

fn copies_elsewhere_do_not_decline(cx: &Context) -> Outcome {
    let (fixture, other) = (Fixture::new(cx)?, cx.queue()?);
    fixture.queue.write(&fixture.data, &[1; LEN])?;
    let range = fixture.range_with(|| {
        expect_all(&other, &other.upload(&[5; 9])?, 5)?;
        Ok(fixture.queue.wait_event(&other.record()?)?)
    })?;
    replay(range, 2, 2)?;
    fixture.expect_one_run()
}
