//! Events and copies between the device under test and the host backend, or a second opening of it.

use crate::harness::prelude::*;

cases![
    a_queue_waits_for_another_devices_event,
    another_devices_wait_gets_a_kernel_started,
    a_copy_crosses_devices_on_the_queue_of_either,
    a_copy_crosses_between_two_openings_of_one_device,
    a_queue_copies_between_two_buffers_of_another_device,
    a_copy_between_devices_is_ordered_by_both_buffers,
    a_copy_between_devices_keeps_its_place_in_its_queue,
    kernels_on_two_devices_take_turns_on_one_value,
    a_large_copy_crosses_devices,
    rows_cross_devices_and_leave_the_gaps,
    rows_between_devices_are_ordered_by_both_buffers,
    skipped_rows_leave_the_other_devices_buffer_stale,
    a_copy_of_many_pieces_is_not_torn_by_the_next_writer,
    long_and_many_rows_cross_devices,
    opposite_copies_from_two_threads_both_end,
    a_copy_between_devices_takes_little_host_memory,
    stale_bytes_are_not_copied_to_another_device,
    every_sibling_device_is_reached_both_ways,
    a_batch_mixes_devices,
    a_skipped_copy_leaves_the_other_devices_buffer_stale,
    a_cancelled_queue_copies_nothing_to_another_device,
    a_copy_that_a_cancel_refuses_does_not_happen,
    a_time_out_follows_a_chain_onto_another_device,
    another_devices_buffers_and_kernels_are_refused_elsewhere,
];

fn here_and_on_the_host(cx: &Context) -> Outcome<(Queue, Queue)> {
    Ok((cx.queue()?, cx.host()?.queue()?))
}

fn a_queue_waits_for_another_devices_event(cx: &Context) -> Outcome {
    let (here, there) = here_and_on_the_host(cx)?;
    for (producer, consumer) in [(&here, &there), (&there, &here)] {
        let gate = cx.gate(producer)?;
        consumer.wait_event(&producer.record()?)?;
        let data = filled(consumer, 3)?;
        assert_pending(&consumer.record()?);
        gate.open();
        expect_all(consumer, &data, 3)?;
    }
    Ok(())
}

fn another_devices_wait_gets_a_kernel_started(cx: &Context) -> Outcome {
    let (here, there) = here_and_on_the_host(cx)?;
    let data = filled(&here, 1)?;
    cx.kernels()?.slow_step(&here, &data, 10, 2)?;
    let slow = here.record()?;
    there.wait_event(&slow)?;
    there.finish()?;
    assert!(slow.is_complete()?);
    expect_all(&here, &data, 12)
}

fn a_copy_crosses_devices_on_the_queue_of_either(cx: &Context) -> Outcome {
    let (here, there) = here_and_on_the_host(cx)?;
    for (salt, copier) in [(1, &here), (2, &there)] {
        let (start, away) = (here.upload(&pattern(LEN, salt))?, there.zeros(LEN + 3)?);
        let back = here.zeros(LEN)?;
        copier.copy(&start, &away.slice(3..)?)?;
        copier.copy(&away.slice(3..)?, &back)?;
        expect(&here, &back, &pattern(LEN, salt))?;
        expect(&there, &away, &[vec![0; 3], pattern(LEN, salt)].concat())?;
    }
    Ok(())
}

fn a_copy_crosses_between_two_openings_of_one_device(cx: &Context) -> Outcome {
    let (first, second) = (cx.queue()?, cx.reopen()?.queue()?);
    let (from, to) = (filled(&first, 1)?, filled(&second, 0)?);
    cx.kernels()?.slow_step(&first, &from, 10, 2)?;
    second.copy(&from, &to)?;
    expect_all(&second, &to, 12)
}

fn a_queue_copies_between_two_buffers_of_another_device(cx: &Context) -> Outcome {
    let (here, there) = here_and_on_the_host(cx)?;
    for (owner, copier) in [(&here, &there), (&there, &here)] {
        let (from, to) = (filled(owner, 1)?, filled(owner, 2)?);
        copier.copy(&from, &to)?;
        expect_all(owner, &to, 1)?;
    }
    Ok(())
}

fn a_copy_between_devices_is_ordered_by_both_buffers(cx: &Context) -> Outcome {
    let (here, there) = here_and_on_the_host(cx)?;
    let (copier, other) = (cx.queue()?, there.device().queue()?);
    let (from, to) = (filled(&here, 1)?, filled(&there, 0)?);
    let gate = cx.gate(&here)?;
    here.fill(&from, 2)?;
    let mut before = there.download(&to)?;
    copier.copy(&from, &to)?;
    here.fill(&from, 3)?;
    let mut after = other.download(&to)?;
    assert_pending(after.event());
    gate.open();
    assert_same(&before.wait()?, &[0; LEN]);
    assert_same(&after.wait()?, &[2; LEN]);
    Ok(())
}

fn a_copy_between_devices_keeps_its_place_in_its_queue(cx: &Context) -> Outcome {
    let (here, there) = here_and_on_the_host(cx)?;
    let (from, to) = (filled(&here, 1)?, filled(&there, 0)?);
    let blocked = cx.gate(&there)?;
    there.fill(&to, 5)?;
    here.copy(&from, &to)?;
    assert_pending(&here.record()?);
    blocked.open();
    expect_all(&there, &to, 1)?;
    let blocked = cx.gate(&here)?;
    here.copy(&to, &from)?;
    there.fill(&to, 7)?;
    assert_pending(&there.record()?);
    blocked.open();
    expect_all(&here, &from, 1)
}

fn kernels_on_two_devices_take_turns_on_one_value(cx: &Context) -> Outcome {
    let host = cx.host()?;
    let (here, there) = (cx.queue()?, host.queue()?);
    let (near, far) = (filled(&here, 0)?, there.alloc(LEN)?);
    for digit in [1, 3, 5, 7] {
        cx.kernels()?.step(&here, &near, 10, digit)?;
        there.copy(&near, &far)?;
        host.kernels()?.step(&there, &far, 10, digit + 1)?;
        there.copy(&far, &near)?;
    }
    expect_all(&here, &near, 12_345_678)
}

fn a_large_copy_crosses_devices(cx: &Context) -> Outcome {
    let (here, there) = here_and_on_the_host(cx)?;
    let values = long_pattern(5_003_500, 1);
    let to = there.alloc(values.len())?;
    here.copy(&here.upload(&values)?, &to)?;
    expect(&there, &to, &values)
}

fn rows_cross_devices_and_leave_the_gaps(cx: &Context) -> Outcome {
    const WIDTH: usize = 5;
    const ROWS: usize = 9;
    let (here, there) = here_and_on_the_host(cx)?;
    let values = pattern(LEN, 1);
    for (source, target) in [(&here, &there), (&there, &here), (&there, &there)] {
        let from = source.upload(&values)?.slice(3..)?;
        for (from_pitch, to_pitch) in [(13, 7), (WIDTH, 7), (13, WIDTH), (WIDTH, WIDTH)] {
            let (to, mut due) = (filled(target, 8)?, vec![8; LEN]);
            here.copy_2d(&from, from_pitch, &to.slice(2..)?, to_pitch, WIDTH, ROWS)?;
            for row in 0..ROWS {
                let copied = &values[3 + row * from_pitch..][..WIDTH];
                due[2 + row * to_pitch..][..WIDTH].copy_from_slice(copied);
            }
            expect(target, &to, &due)?;
        }
    }
    Ok(())
}

fn rows_between_devices_are_ordered_by_both_buffers(cx: &Context) -> Outcome {
    let ((here, there), copier) = (here_and_on_the_host(cx)?, cx.queue()?);
    let (from, to) = (here.upload(&[1u32; 4])?, there.upload(&[0u32; 4])?);
    let gate = cx.gate(&here)?;
    here.fill(&from, 2)?;
    copier.copy_2d(&from, 2, &to, 3, 1, 2)?;
    here.fill(&from, 3)?;
    let mut after = there.download(&to)?;
    assert_pending(after.event());
    gate.open();
    assert_eq!(after.wait()?, [2, 0, 0, 2]);
    Ok(())
}

fn skipped_rows_leave_the_other_devices_buffer_stale(cx: &Context) -> Outcome {
    let (here, there) = here_and_on_the_host(cx)?;
    let (from, to) = (filled(&here, 1)?, filled(&there, 0)?);
    fail_behind(cx, &here, || Ok(here.copy_2d(&from, 2, &to, 3, 1, 2)?))?;
    assert_caused_by(fetch(&there, &to), CAUSE);
    Ok(())
}

/// A device that a copy reaches only through the host, unless the one under test is the host itself.
fn far_buffers(cx: &Context, len: usize) -> Outcome<(Queue, Buffer<u32>, Queue, Buffer<u32>)> {
    let (here, there) = here_and_on_the_host(cx)?;
    let (near, far) = (here.zeros(len)?, there.zeros(len)?);
    Ok((here, near, there, far))
}

fn a_copy_of_many_pieces_is_not_torn_by_the_next_writer(cx: &Context) -> Outcome {
    let (values, writer) = (long_pattern(7_004_900, 1), cx.queue()?);
    let (here, from, there, to) = far_buffers(cx, values.len())?;
    here.write(&from, &values)?;
    there.copy(&from, &to)?;
    writer.fill(&from.slice(values.len() - LEN..)?, 0)?;
    expect(&there.device().queue()?, &to, &values)
}

fn long_and_many_rows_cross_devices(cx: &Context) -> Outcome {
    const SIZE: usize = 4_403_080;
    let values = long_pattern(SIZE, 1);
    let (here, near, there, far) = far_buffers(cx, SIZE)?;
    for (width, rows) in [((2 << 20) + 5, 2), (100_000, 23)] {
        for ((source, from), (target, to)) in [
            ((&here, &near), (&there, &far)),
            ((&there, &far), (&here, &near)),
        ] {
            source.write(from, &values)?;
            target.fill(to, 8)?;
            here.copy_2d(from, width + 3, to, width + 1, width, rows)?;
            let mut due = vec![8; SIZE];
            for row in 0..rows {
                due[row * (width + 1)..][..width]
                    .copy_from_slice(&values[row * (width + 3)..][..width]);
            }
            expect(target, to, &due)?;
        }
    }
    Ok(())
}

fn opposite_copies_from_two_threads_both_end(cx: &Context) -> Outcome {
    let (here, near, there, far) = far_buffers(cx, LEN)?;
    here.fill(&near, 1)?;
    there.fill(&far, 2)?;
    let repeat = |queue: &Queue, from, to| (0..20).try_for_each(|_| queue.copy(from, to));
    std::thread::scope(|scope| {
        let other = scope.spawn(|| repeat(&there, &far, &near));
        repeat(&here, &near, &far).and(other.join().expect("no panic"))
    })?;
    let found: Vec<u32> = fetch(&here, &near)?;
    assert!(found == [1; LEN] || found == [2; LEN]);
    expect(&there, &far, &found)
}

fn a_copy_between_devices_takes_little_host_memory(cx: &Context) -> Outcome {
    const MIB: usize = 96;
    if !cfg!(target_os = "linux") {
        return skip("reads Linux's /proc");
    }
    cx.require(
        cx.device()?.info().max_allocation() >> 20 >= MIB as u64,
        "room",
    )?;
    cx.subprocess(&[], || {
        let (here, near, there, far) = far_buffers(cx, MIB << 18)?;
        // Until they are written, their pages are not there.
        here.fill(&near, 1).and_then(|()| here.finish())?;
        there.fill(&far, 2).and_then(|()| there.finish())?;
        let before = process_status("VmHWM")?;
        there.copy(&near, &far)?;
        expect(&there, &far.slice((MIB << 18) - 2..)?, &[1, 1])?;
        let grown = (process_status("VmHWM")? - before) >> 10;
        assert!(grown < 64, "the process grew by {grown} MiB");
        Ok(())
    })
}

fn stale_bytes_are_not_copied_to_another_device(cx: &Context) -> Outcome {
    for other in [cx.host()?, cx.reopen()?] {
        let (here, there) = (cx.queue()?, other.queue()?);
        let (from, to) = (filled(&here, 1)?, filled(&there, 0)?);
        fail_behind(cx, &here, || Ok(here.fill(&from, 2)?))?;
        assert_caused_by(there.copy(&from, &to).and_then(|()| there.finish()), CAUSE);
        assert_caused_by(fetch(&other.queue()?, &to), CAUSE);
        // The other way, the first that the target's device hears of a failure is the copy's.
        let fresh = cx.reopen()?.queue()?;
        let (copier, target) = (cx.queue()?, filled(&fresh, 0)?);
        assert_caused_by(
            copier.copy(&from, &target).and_then(|()| copier.finish()),
            CAUSE,
        );
        assert_caused_by(fetch(&fresh, &target), CAUSE);
    }
    Ok(())
}

/// Another GPU of this backend, or this one through another backend.
fn every_sibling_device_is_reached_both_ways(cx: &Context) -> Outcome {
    let own = cx.device()?.info().clone();
    let is_sibling = |other: &polyqueue::DeviceInfo| match other.backend() == own.backend() {
        true => other.index() != own.index() && other.driver() == own.driver(),
        false => other.uuid().is_some() && other.uuid() == own.uuid(),
    };
    let Some(sibling) = polyqueue::devices().found.into_iter().find(is_sibling) else {
        return skip("needs a second GPU, or a second backend for this one");
    };
    let (here, there) = (cx.queue()?, sibling.open(&Options::new())?.queue()?);
    let values = long_pattern(2_501_750, 1);
    for copier in [&here, &there] {
        let (start, away) = (here.upload(&values)?, there.zeros(values.len())?);
        let back = here.zeros(values.len())?;
        cx.kernels()?.slow_step(&here, &start.slice(..LEN)?, 1, 0)?;
        copier.copy(&start, &away)?;
        copier.copy_2d(&away, 7, &back, 5, 3, 2)?;
        expect(
            &here,
            &back.slice(..8)?,
            &[&values[..3], &[0, 0], &values[7..10]].concat(),
        )?;
        copier.copy(&away, &back)?;
        expect(&here, &back, &values)?;
    }
    Ok(())
}

fn a_batch_mixes_devices(cx: &Context) -> Outcome {
    let (here, there) = here_and_on_the_host(cx)?;
    let (from, near, far) = (filled(&here, 4)?, here.zeros(LEN)?, there.zeros(LEN)?);
    here.copy_batch(&[(&from, &far), (&from, &near)])?;
    expect_all(&here, &near, 4)?;
    expect_all(&there, &far, 4)
}

fn a_skipped_copy_leaves_the_other_devices_buffer_stale(cx: &Context) -> Outcome {
    let (here, there) = here_and_on_the_host(cx)?;
    let (from, to) = (filled(&here, 1)?, filled(&there, 0)?);
    fail_behind(cx, &here, || Ok(here.copy(&from, &to)?))?;
    assert_caused_by(fetch(&there, &to), CAUSE);
    here.recover()?;
    here.copy(&from, &to)?;
    expect_all(&there.device().queue()?, &to, 1)
}

fn a_cancelled_queue_copies_nothing_to_another_device(cx: &Context) -> Outcome {
    let (here, there) = here_and_on_the_host(cx)?;
    let (from, to) = (filled(&here, 1)?, filled(&there, 0)?);
    here.finish()?;
    here.cancel()?;
    assert_fails(here.copy(&from, &to), ErrorKind::Cancelled);
    expect_all(&there, &to, 0)
}

fn a_copy_that_a_cancel_refuses_does_not_happen(cx: &Context) -> Outcome {
    cx.require_nonblocking("enqueueing")?;
    let (here, there) = here_and_on_the_host(cx)?;
    let (from, to) = (filled(&here, 1)?, filled(&there, 0)?);
    for round in 0..200 {
        there.fill(&to, 0)?;
        here.finish()?;
        let copied = racing_a_cancel(&here, round, || here.copy(&from, &to));
        if let Ok(found) = fetch(&there, &to) {
            assert_same(&found, &[u32::from(copied.is_ok()); LEN]);
        }
        here.recover()?;
        there.recover()?;
    }
    Ok(())
}

fn a_time_out_follows_a_chain_onto_another_device(cx: &Context) -> Outcome {
    let ([here], [there]) = (cx.queues(["here"])?, cx.host()?.queues(["there"])?);
    let _gate = cx.gate(&there)?;
    here.wait_event(&there.record()?)?;
    let error = assert_pending(&here.record()?);
    assert_mentions(&error, &["\"here\"", "\"there\" #1"]);
    Ok(())
}

fn another_devices_buffers_and_kernels_are_refused_elsewhere(cx: &Context) -> Outcome {
    let ((here, there), kernels) = (here_and_on_the_host(cx)?, cx.kernels()?);
    let (near, far) = (filled(&here, 1)?, filled(&there, 2)?);
    let refusals = [
        kernels.step(&here, &far, 10, 3),
        kernels.step(&there, &far, 10, 3),
        here.fill(&far, 3),
        here.write(&far, &[3; LEN]),
        there.download(&near).map(drop),
        here.write_pinned(&near, there.device().pinned(LEN)?)
            .map(drop),
    ];
    for refusal in refusals {
        assert_fails(refusal, ErrorKind::InvalidArgument);
    }
    expect_all(&here, &near, 1)?;
    expect_all(&there, &far, 2)
}
