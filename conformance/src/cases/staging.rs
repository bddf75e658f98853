//! Pinned memory, and copies that are too large for one piece of it.

use crate::harness::prelude::*;

cases![
    pinned_memory_goes_to_the_device_and_comes_back,
    pinned_memory_is_handed_back_only_when_the_copy_is_done,
    pinned_copies_use_a_slices_offset,
    a_part_of_pinned_memory_is_copied_and_the_rest_is_kept,
    a_part_of_pinned_memory_must_lie_within_it_and_fit,
    new_pinned_memory_is_zeroed_and_aligned,
    pinned_memory_may_be_empty_but_not_of_another_length,
    an_abandoned_pinned_write_keeps_its_memory_until_it_has_run,
    an_abandoned_pinned_read_does_not_land_in_the_next_owners_memory,
    a_copy_larger_than_the_staging_arrives_whole,
    a_large_held_write_and_download_go_on_with_no_further_call,
    a_large_download_is_not_torn_by_the_next_write,
    results_that_nobody_collects_do_not_starve_later_copies,
    many_small_writes_in_flight_keep_their_own_data,
    another_queue_waits_for_the_last_piece_of_a_large_write,
];

/// More than a queue's staging holds at once, and no multiple of its pieces.
const LARGE: usize = (9 << 20) + 77;

fn pinned_memory_goes_to_the_device_and_comes_back(cx: &Context) -> Outcome {
    let (queue, mut pinned) = (cx.queue()?, cx.device()?.pinned::<u32>(LEN)?);
    let data = queue.alloc(LEN)?;
    pinned.copy_from_slice(&pattern(LEN, 1));
    let pinned = queue.write_pinned(&data, pinned)?.wait()?;
    assert_same(&pinned, &pattern(LEN, 1));
    cx.kernels()?.slow_step(&queue, &data, 3, 1)?;
    let pinned = queue.read_pinned(&data, pinned)?.wait()?;
    assert_same(&pinned, &stepped(&pattern(LEN, 1), 3, 1));
    Ok(())
}

fn pinned_memory_is_handed_back_only_when_the_copy_is_done(cx: &Context) -> Outcome {
    let (queue, mut pinned) = (cx.queue()?, cx.device()?.pinned::<u32>(LEN)?);
    let data = filled(&queue, 0)?;
    for round in 0..5 {
        pinned.fill(round);
        cx.kernels()?.slow_step(&queue, &data, 1, 1)?;
        pinned = queue.write_pinned(&data, pinned)?.wait()?;
        pinned.fill(99);
        expect_all(&queue, &data, round)?;
    }
    Ok(())
}

fn pinned_copies_use_a_slices_offset(cx: &Context) -> Outcome {
    let (queue, mut pinned) = (cx.queue()?, cx.device()?.pinned::<u8>(3)?);
    let data = queue.upload(&[0u8, 1, 2, 3, 4, 5])?;
    pinned.copy_from_slice(&[7, 8, 9]);
    let pinned = queue.write_pinned(&data.slice(1..4)?, pinned)?.wait()?;
    assert_eq!(
        *queue.read_pinned(&data.slice(3..)?, pinned)?.wait()?,
        [9, 4, 5]
    );
    Ok(())
}

fn a_part_of_pinned_memory_is_copied_and_the_rest_is_kept(cx: &Context) -> Outcome {
    let (queue, mut pinned) = (cx.queue()?, cx.device()?.pinned::<u32>(2 * LEN + 9)?);
    let (data, mut due) = (queue.alloc(LEN)?, pattern(pinned.len(), 1));
    pinned.copy_from_slice(&due);
    let pinned = queue.write_pinned_part(&data, pinned, 3..LEN + 3)?.wait()?;
    cx.kernels()?.slow_step(&queue, &data, 3, 1)?;
    let target = LEN + 7..2 * LEN + 7;
    let pinned = (queue.read_pinned_part(&data, pinned, target.clone())?).wait()?;
    due.splice(target, stepped(&due[3..LEN + 3], 3, 1));
    assert_same(&pinned, &due);
    Ok(())
}

fn a_part_of_pinned_memory_must_lie_within_it_and_fit(cx: &Context) -> Outcome {
    let (queue, device) = (cx.queue()?, cx.device()?);
    let data = filled(&queue, 1)?;
    for part in [1..LEN + 1, 1..LEN, usize::MAX - LEN..usize::MAX] {
        let written = queue.write_pinned_part(&data, device.pinned(LEN)?, part.clone());
        assert_fails(written, ErrorKind::InvalidArgument);
        let read = queue.read_pinned_part(&data, device.pinned(LEN)?, part);
        assert_fails(read, ErrorKind::InvalidArgument);
    }
    let mut none = queue.read_pinned_part(&data.slice(..0)?, device.pinned(LEN)?, LEN..)?;
    assert_same(&none.wait()?, &[0; LEN]);
    expect_all(&queue, &data, 1)
}

fn new_pinned_memory_is_zeroed_and_aligned(cx: &Context) -> Outcome {
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C, align(64))]
    struct Line([u8; 64]);
    let device = cx.device()?;
    for _ in 0..3 {
        let mut lines = device.pinned::<Line>(5)?;
        assert!(lines.as_ptr().is_aligned());
        assert_same(bytemuck::cast_slice::<_, u8>(&lines), &[0; 320]);
        lines.fill(Line([0xff; 64]));
    }
    Ok(())
}

fn pinned_memory_may_be_empty_but_not_of_another_length(cx: &Context) -> Outcome {
    let (queue, device) = (cx.queue()?, cx.device()?);
    let data = filled(&queue, 1)?;
    let mut none = queue.read_pinned(&data.slice(..0)?, device.pinned(0)?)?;
    assert!(none.wait()?.is_empty());
    let written = queue.write_pinned(&data, device.pinned(LEN - 1)?);
    assert_fails(written, ErrorKind::InvalidArgument);
    let read = queue.read_pinned(&data, device.pinned(LEN + 1)?);
    assert_fails(read, ErrorKind::InvalidArgument);
    expect_all(&queue, &data, 1)
}

fn an_abandoned_pinned_write_keeps_its_memory_until_it_has_run(cx: &Context) -> Outcome {
    let (queue, device) = (cx.queue()?, cx.device()?);
    let (data, gate) = (queue.alloc(LEN)?, cx.gate(&queue)?);
    let mut pinned = device.pinned::<u32>(LEN)?;
    pinned.fill(5);
    drop(queue.write_pinned(&data, pinned)?);
    let mut next = device.pinned::<u32>(LEN)?;
    next.fill(6);
    gate.open();
    expect_all(&queue, &data, 5)
}

fn an_abandoned_pinned_read_does_not_land_in_the_next_owners_memory(cx: &Context) -> Outcome {
    let (queue, device) = (cx.queue()?, cx.device()?);
    let data = filled(&queue, 5)?;
    cx.kernels()?.slow_step(&queue, &data, 1, 0)?;
    drop(queue.read_pinned(&data, device.pinned(LEN)?)?);
    let mut next = device.pinned::<u32>(LEN)?;
    next.fill(6);
    queue.finish()?;
    assert_same(&next, &[6; LEN]);
    Ok(())
}

fn a_copy_larger_than_the_staging_arrives_whole(cx: &Context) -> Outcome {
    let (queue, values) = (cx.queue()?, long_pattern(LARGE, 1));
    let data = queue.alloc(LARGE + 1)?.slice(1..)?;
    queue.write(&data, &values)?;
    let mut back = vec![0; LARGE];
    queue.read(&data, &mut back)?;
    assert_same(&back, &values);
    Ok(())
}

fn a_large_held_write_and_download_go_on_with_no_further_call(cx: &Context) -> Outcome {
    let (queue, values, (done, sender)) = (cx.queue()?, long_pattern(LARGE, 2), Mailbox::pair());
    let gate = cx.gate(&queue)?;
    let mut result = queue.download(&queue.upload(&values)?)?;
    sender.post_from(&queue, ())?;
    gate.open();
    done.take()?;
    assert_same(&result.wait()?, &values);
    Ok(())
}

fn a_large_download_is_not_torn_by_the_next_write(cx: &Context) -> Outcome {
    let [reader, writer] = cx.queues(["reader", "writer"])?;
    let values = long_pattern(LARGE, 3);
    let data = writer.upload(&values)?;
    let mut result = reader.download(&data)?;
    writer.fill(&data.slice(LARGE - LEN..)?, 0)?;
    assert_same(&result.wait()?, &values);
    Ok(())
}

fn results_that_nobody_collects_do_not_starve_later_copies(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let values = &long_pattern(1 << 20, 4);
    let data = queue.upload(values)?;
    let uncollected = (0..12).map(|_| queue.download(&data));
    let mut uncollected = uncollected.collect::<Result<Vec<_>, _>>()?;
    expect(&queue, &data, values)?;
    assert_same(&uncollected[0].wait()?, values);
    Ok(())
}

fn many_small_writes_in_flight_keep_their_own_data(cx: &Context) -> Outcome {
    let (queue, values) = (cx.queue()?, pattern(LEN, 1));
    let data = filled(&queue, 0)?;
    cx.kernels()?.slow_step(&queue, &data, 1, 1)?;
    for at in (0..LEN).step_by(2) {
        queue.write(&data.slice(at..at + 2)?, &values[at..at + 2])?;
    }
    expect(&queue, &data, &values)
}

fn another_queue_waits_for_the_last_piece_of_a_large_write(cx: &Context) -> Outcome {
    let [writer, reader] = cx.queues(["writer", "reader"])?;
    let (values, data) = (long_pattern(LARGE, 5), writer.alloc(LARGE)?);
    let (tail, gate) = (data.slice(LARGE - LEN..)?, cx.gate(&writer)?);
    writer.write(&data, &values)?;
    cx.kernels()?.step(&reader, &tail, 3, 1)?;
    gate.open();
    expect(&reader, &tail, &stepped(&values[LARGE - LEN..], 3, 1))
}
