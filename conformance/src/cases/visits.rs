//! Host functions that see a buffer, and large copies, which are in place where memory is shared.

use std::sync::mpsc;

use crate::harness::prelude::*;

cases![
    a_visit_sees_earlier_work_and_later_work_sees_its_changes,
    a_visit_is_ordered_against_other_queues_by_its_buffer,
    a_slice_or_an_empty_buffer_can_be_visited,
    elements_are_aligned_however_widely,
    shared_memory_is_seen_in_place,
    a_failed_visit_leaves_what_it_may_write_stale,
    a_stale_buffer_is_not_visited,
    a_cancelled_visit_keeps_its_access_until_it_returns,
    a_visit_is_no_part_of_a_graph_or_a_replay,
    a_large_write_waits_for_the_last_owner_of_its_memory,
    a_large_download_that_is_cancelled_leaves_its_buffer_usable,
];

/// Two pieces of a copy in place, and a little.
const LARGE: usize = (16 << 20) + 77;

fn append(queue: &Queue, data: &Buffer<u32>, digit: u32) -> polyqueue::Result<()> {
    queue.visit_mut(data, move |all| {
        all.iter_mut().for_each(|x| *x = *x * 10 + digit);
        Ok(())
    })
}

fn look<T: bytemuck::Pod + Send + Sync>(
    queue: &Queue,
    data: &Buffer<T>,
) -> polyqueue::Result<mpsc::Receiver<Vec<T>>> {
    let (see, seen) = mpsc::channel();
    queue.visit(data, move |all| {
        _ = see.send(all.to_vec());
        Ok(())
    })?;
    Ok(seen)
}

fn a_visit_sees_earlier_work_and_later_work_sees_its_changes(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 1)?;
    kernels.slow_step(&queue, &data, 10, 2)?;
    append(&queue, &data, 3)?;
    kernels.step(&queue, &data, 10, 4)?;
    let seen = look(&queue, &data)?;
    kernels.step(&queue, &data, 10, 5)?;
    expect_all(&queue, &data, 12345)?;
    assert_same(&seen.try_recv()?, &[1234; LEN]);
    Ok(())
}

fn a_visit_is_ordered_against_other_queues_by_its_buffer(cx: &Context) -> Outcome {
    let ([first, second, third], kernels) =
        (cx.queues(["first", "second", "third"])?, cx.kernels()?);
    let data = filled(&first, 1)?;
    let gate = cx.gate(&first)?;
    kernels.slow_step(&first, &data, 10, 2)?;
    append(&second, &data, 3)?;
    let seen = look(&third, &data)?;
    kernels.step(&first, &data, 10, 4)?;
    assert_pending(&third.record()?);
    gate.open();
    expect_all(&first, &data, 1234)?;
    assert_same(&seen.try_recv()?, &[123; LEN]);
    Ok(())
}

fn a_slice_or_an_empty_buffer_can_be_visited(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = queue.upload(&[1u32, 2, 3, 4, 5])?;
    append(&queue, &data.slice(1..4)?, 7)?;
    let (empty, bytes) = (
        look(&queue, &data.slice(2..2)?)?,
        look(&queue, &data.cast::<u8>()?.slice(3..5)?)?,
    );
    expect(&queue, &data, &[1, 27, 37, 47, 5])?;
    assert_eq!(
        (empty.try_recv()?, bytes.try_recv()?),
        (vec![], vec![0, 27])
    );
    Ok(())
}

fn elements_are_aligned_however_widely(cx: &Context) -> Outcome {
    #[derive(Clone, Copy)]
    #[repr(C, align(8192))]
    struct Page([u32; 2048]);
    // SAFETY: it is plain words, with no padding.
    unsafe impl bytemuck::Zeroable for Page {}
    // SAFETY: as above.
    unsafe impl bytemuck::Pod for Page {}
    let queue = cx.queue()?;
    // The small ones push the others off a page's start.
    let buffers = (0..4).map(|_| {
        Ok((
            queue.alloc::<u8>(1)?,
            queue.zeros::<u32>(2048)?.cast::<Page>()?,
        ))
    });
    for (_, page) in buffers.collect::<Outcome<Vec<_>>>()? {
        queue.visit_mut(&page, |all| {
            assert!(all.as_ptr().is_aligned());
            all[0].0[2047] = 9;
            Ok(())
        })?;
        expect(&queue, &page.cast::<u32>()?.slice(2046..)?, &[0, 9])?;
    }
    Ok(())
}

fn shared_memory_is_seen_in_place(cx: &Context) -> Outcome {
    let queue = cx.host()?.queue()?;
    let (data, (addresses, post)) = (filled(&queue, 0)?, Mailbox::pair());
    let (listed, own, tell) = ([data.cast()?], data.clone(), post.clone());
    let native = move |native: &polyqueue::Native| {
        let (base, offset) = native.memory(&own)?;
        tell.post(base.addr() + offset);
        Ok(())
    };
    // SAFETY: it only looks at the address.
    unsafe { queue.native(&listed, &[], native) }?;
    queue.visit(&data, move |all| {
        post.post(all.as_ptr().addr());
        Ok(())
    })?;
    queue.finish()?;
    let addresses: Vec<usize> = addresses.drain();
    assert_eq!(addresses, [addresses[0]; 2]);
    Ok(())
}

fn a_failed_visit_leaves_what_it_may_write_stale(cx: &Context) -> Outcome {
    for panics in [false, true] {
        let [queue, other] = cx.queues(["visitor", "other"])?;
        let (input, output) = (filled(&queue, 1)?, filled(&queue, 2)?);
        let fail = move || match panics {
            true => std::panic::resume_unwind(Box::new("bad element")),
            false => Err("bad element".into()),
        };
        let enqueued = queue.visit(&input, move |_| fail());
        assert_fails(
            enqueued.and_then(|()| queue.finish()),
            ErrorKind::HostFunction,
        );
        queue.recover()?;
        let enqueued = queue.visit_mut(&output, move |_| fail());
        let error = assert_fails(
            enqueued.and_then(|()| queue.finish()),
            ErrorKind::HostFunction,
        );
        assert_mentions(&error, &["(visit, ", "visits.rs", "bad element"]);
        cx.kernels()?.step(&other, &input, 10, 3)?;
        expect_all(&other, &input, 13)?;
        assert_fails(fetch(&other, &output), ErrorKind::HostFunction);
    }
    Ok(())
}

fn a_stale_buffer_is_not_visited(cx: &Context) -> Outcome {
    let [queue, visitor] = cx.queues(["writer", "visitor"])?;
    let data = filled(&queue, 1)?;
    fail_behind(cx, &queue, || Ok(queue.fill(&data, 2)?))?;
    let enqueued = visitor.visit(&data, |_| unreachable!("the buffer is stale"));
    assert_caused_by(enqueued.and_then(|()| visitor.finish()), CAUSE);
    Ok(())
}

fn a_cancelled_visit_keeps_its_access_until_it_returns(cx: &Context) -> Outcome {
    cx.require_nonblocking("a visit")?;
    let [visitor, writer] = cx.queues(["visitor", "writer"])?;
    let data = filled(&visitor, 1)?;
    let ((see, seen), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    visitor.visit(&data, move |all| {
        see.send(all.to_vec())?;
        _ = released.recv();
        Ok(see.send(all.to_vec())?)
    })?;
    assert_same(&seen.recv_timeout(PATIENCE)?, &[1; LEN]);
    visitor.cancel()?;
    writer.fill(&data, 2)?;
    assert_pending(&writer.record()?);
    drop(release);
    assert_same(&seen.recv_timeout(PATIENCE)?, &[1; LEN]);
    expect_all(&writer, &data, 2)
}

fn a_visit_is_no_part_of_a_graph_or_a_replay(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    let recorded = cx.device()?.graph(|recording| append(recording, &data, 2));
    assert_fails(recorded, ErrorKind::Unsupported);
    let range = cx.supported(queue.begin_range())?;
    append(&queue, &data, 3)?;
    let report = range.end(1, |_| Ok(()))?;
    assert_eq!(
        report.declined,
        Some(polyqueue::Decline::HostFunctionInRange)
    );
    expect_all(&queue, &data, 13)
}

fn a_large_write_waits_for_the_last_owner_of_its_memory(cx: &Context) -> Outcome {
    let ([owner, writer], values) = (cx.queues(["owner", "writer"])?, long_pattern(500_350, 1));
    let earlier: Buffer<u32> = owner.zeros(values.len())?;
    for _ in 0..3 {
        cx.kernels()?
            .slow_step(&owner, &earlier.slice(..LEN)?, 10, 2)?;
    }
    drop(earlier);
    let data: Buffer<u32> = owner.alloc(values.len())?;
    writer.write(&data, &values)?;
    owner.finish()?;
    expect(&writer, &data, &values)
}

fn a_large_download_that_is_cancelled_leaves_its_buffer_usable(cx: &Context) -> Outcome {
    cx.require_nonblocking("a download")?;
    let [queue, other] = cx.queues(["reader", "other"])?;
    let (data, busy) = (queue.zeros::<u32>(LARGE)?, filled(&queue, 0)?);
    queue.finish()?;
    cx.kernels()?.slow_step(&queue, &busy, 1, 0)?;
    let _download = queue.download(&data)?;
    queue.cancel()?;
    queue.recover()?;
    let tail = data.slice(LARGE - LEN..)?;
    cx.kernels()?.step(&other, &data.slice(..LEN)?, 1, 3)?;
    cx.kernels()?.step(&other, &tail, 1, 4)?;
    let found: Vec<u32> = fetch(&queue, &data)?;
    assert_eq!([found[0], found[LEN], found[LARGE - 1]], [3, 0, 4]);
    Ok(())
}
