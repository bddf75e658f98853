//! Signals between the host and queues, which every device has.

mod running_kernels;

use polyqueue::{Signal, Word};

use crate::harness::prelude::*;

cases![
    the_host_reads_back_what_it_stores,
    adjacent_words_start_at_zero_and_end_at_their_length,
    a_queue_writes_exactly_one_word_of_either_width,
    a_write_lands_with_no_further_call,
    a_write_waits_for_earlier_work,
    writes_land_in_order,
    a_wait_holds_later_work_until_the_host_stores,
    a_wait_that_is_already_met_holds_nothing,
    a_wait_compares_all_bits_without_sign_or_wrap,
    work_waits_for_both_an_event_and_a_signal,
    two_queues_take_turns_through_one_signal,
    one_store_releases_every_waiter,
    a_signal_event_polls_calls_back_and_awaits,
    a_queue_waits_for_a_signal_event,
    a_host_function_releases_another_queue,
    a_wait_that_never_ends_names_both_values,
    a_rising_signal_counts_as_progress,
    a_skipped_write_does_not_land,
    a_dropped_queue_still_waits_and_writes,
    a_dropped_signal_is_not_reused_before_its_write,
    a_signal_of_another_device_works_or_is_refused,
];

fn the_host_reads_back_what_it_stores(cx: &Context) -> Outcome {
    let device = cx.device()?;
    let (narrow, wide) = (device.signal(7u32)?, device.signal(1u64 << 40)?);
    assert_eq!((narrow.load(), wide.load()), (7, 1 << 40));
    narrow.clone().store(u32::MAX);
    wide.store(3);
    assert_eq!((narrow.load(), wide.load()), (u32::MAX, 3));
    Ok(())
}

fn adjacent_words_start_at_zero_and_end_at_their_length(cx: &Context) -> Outcome {
    let device = cx.device()?;
    // Later rounds get the memory that earlier ones left dirty.
    for len in [33, 33, 1, 0] {
        let words = device.signals::<u64>(len)?;
        for word in (0..len).map(|index| words.get(index).unwrap()) {
            assert_eq!(word.load(), 0);
            word.store(u64::MAX);
        }
        assert!(words.get(len).is_none() && words.get(usize::MAX).is_none());
    }
    assert!(device.signals::<u64>(usize::MAX / 4).is_err());
    Ok(())
}

fn a_queue_writes_exactly_one_word_of_either_width(cx: &Context) -> Outcome {
    let (device, queue) = (cx.device()?, cx.queue()?);
    let (narrow, wide) = (device.signals::<u32>(5)?, device.signals::<u64>(5)?);
    for index in [4, 1, 0] {
        queue.write_signal(&narrow.get(index).unwrap(), u32::MAX - index as u32)?;
        queue.write_signal(&wide.get(index).unwrap(), u64::MAX - index as u64)?;
    }
    queue.finish()?;
    let narrow = [0, 1, 2, 3, 4].map(|index| narrow.get(index).unwrap().load() as i32);
    let wide = [0, 1, 2, 3, 4].map(|index| wide.get(index).unwrap().load() as i64);
    assert_eq!((narrow, wide), ([-1, -2, 0, 0, -5], [-1, -2, 0, 0, -5]));
    Ok(())
}

fn a_write_lands_with_no_further_call(cx: &Context) -> Outcome {
    let (queue, signal) = (cx.queue()?, cx.device()?.signal(0u32)?);
    cx.kernels()?.slow_step(&queue, &filled(&queue, 0)?, 1, 1)?;
    queue.write_signal(&signal, 5)?;
    eventually("the write lands", || Ok(signal.load() == 5))
}

fn a_write_waits_for_earlier_work(cx: &Context) -> Outcome {
    let (queue, signal) = (cx.queue()?, cx.device()?.signal(0u32)?);
    let gate = cx.gate(&queue)?;
    queue.write_signal(&signal, 1)?;
    assert_pending(&signal.reaches(1));
    gate.open();
    Ok(signal.reaches(1).wait()?)
}

fn writes_land_in_order(cx: &Context) -> Outcome {
    let (queue, signal) = (cx.queue()?, cx.device()?.signal(0u64)?);
    let (kernels, data) = (cx.kernels()?, filled(&queue, 0)?);
    let mut seen = 0;
    for value in 1..=300 {
        if value % 50 == 0 {
            kernels.step(&queue, &data, 1, 1)?;
        }
        queue.write_signal(&signal, value)?;
        let before = std::mem::replace(&mut seen, signal.load());
        assert!(before <= seen, "the signal fell from {before} to {seen}");
    }
    queue.write_signal(&signal, 2)?;
    queue.finish()?;
    assert_eq!(signal.load(), 2);
    Ok(())
}

/// Releases whatever waits for a signal when the case ends early.
struct Release<W: Word>(Signal<W>, W);

impl<W: Word> Drop for Release<W> {
    fn drop(&mut self) {
        self.0.store(self.1);
    }
}

fn a_wait_holds_later_work_until_the_host_stores(cx: &Context) -> Outcome {
    let (device, queue) = (cx.device()?, cx.queue()?);
    let (go, progress) = (device.signal(0u32)?, device.signal(0u32)?);
    let release = Release(go.clone(), 11);
    queue.write_signal(&progress, 1)?;
    queue.wait_signal(&go, 10)?;
    queue.write_signal(&progress, 2)?;
    progress.reaches(1).wait()?;
    go.store(9);
    assert_pending(&queue.record()?);
    assert_eq!(progress.load(), 1);
    drop(release);
    eventually("the second write lands", || Ok(progress.load() == 2))
}

fn a_wait_that_is_already_met_holds_nothing(cx: &Context) -> Outcome {
    let (queue, signal) = (cx.queue()?, cx.device()?.signal(5u32)?);
    for value in [0, 4, 5] {
        queue.wait_signal(&signal, value)?;
    }
    queue.write_signal(&signal, 6)?;
    queue.wait_signal(&signal, 6)?;
    expect_all(&queue, &filled(&queue, 3)?, 3)
}

fn a_wait_compares_all_bits_without_sign_or_wrap(cx: &Context) -> Outcome {
    fn check<W: Word>(cx: &Context, below: W, wanted: W, above: W) -> Outcome {
        let (queue, signal) = (cx.queue()?, cx.device()?.signal(below)?);
        let release = Release(signal.clone(), above);
        queue.wait_signal(&signal, wanted)?;
        assert_pending(&queue.record()?);
        drop(release);
        Ok(queue.finish()?)
    }
    check(cx, 1u32, u32::MAX - 1, u32::MAX)?;
    check(cx, 0u32, 1, u32::MAX)?;
    check(cx, u64::from(u32::MAX), 1 << 32, 1 << 63)
}

fn work_waits_for_both_an_event_and_a_signal(cx: &Context) -> Outcome {
    let [producer, consumer] = cx.queues(["producer", "consumer"])?;
    for signal_comes_first in [true, false] {
        let signal = cx.device()?.signal(0u32)?;
        let (gate, release) = (cx.gate(&producer)?, Release(signal.clone(), 1));
        consumer.wait_event(&producer.record()?)?;
        consumer.wait_signal(&signal, 1)?;
        let data = filled(&consumer, 4)?;
        let (mut gate, mut release) = (Some(gate), Some(release));
        match signal_comes_first {
            true => drop(release.take()),
            false => drop(gate.take()),
        }
        assert_pending(&consumer.record()?);
        drop((gate, release));
        expect_all(&consumer, &data, 4)?;
    }
    Ok(())
}

fn two_queues_take_turns_through_one_signal(cx: &Context) -> Outcome {
    const TURNS: u32 = 40;
    let turn = cx.device()?.signal(0u32)?;
    let _release = Release(turn.clone(), u32::MAX);
    let (log, _) = Mailbox::pair();
    let queues = cx.queues(["even", "odd"])?;
    // All of one queue's work is enqueued before any of the other's.
    for (first, queue) in (0..).zip(&queues) {
        for mine in (first..TURNS).step_by(2) {
            queue.wait_signal(&turn, mine)?;
            log.post_from(queue, mine)?;
            queue.write_signal(&turn, mine + 1)?;
        }
    }
    turn.reaches(TURNS).wait()?;
    assert_same(&log.drain(), &(0..TURNS).collect::<Vec<_>>());
    Ok(())
}

fn one_store_releases_every_waiter(cx: &Context) -> Outcome {
    let signal = cx.device()?.signal(0u32)?;
    let release = Release(signal.clone(), 12);
    let mut downloads = Vec::new();
    for value in 1..=12 {
        let queue = cx.queue()?;
        queue.wait_signal(&signal, value)?;
        downloads.push(queue.download(&filled(&queue, value)?)?);
    }
    drop(release);
    for (value, mut download) in (1..).zip(downloads) {
        assert_same(&download.wait()?, &[value; LEN]);
    }
    Ok(())
}

fn a_signal_event_polls_calls_back_and_awaits(cx: &Context) -> Outcome {
    let signal = cx.device()?.signal(0u64)?;
    let [polled, called, awaited] = [1, 2, 3].map(|value| signal.reaches(value));
    let (seen, see) = Mailbox::pair();
    let watched = signal.clone();
    called.on_complete(move |result| see.post(result.map(|()| watched.load())));
    assert!(!polled.is_complete()?);
    signal.store(1);
    eventually("the poll succeeds", || Ok(polled.is_complete()?))?;
    signal.store(2);
    assert_eq!(seen.take()??, 2);
    let queue = cx.queue()?;
    cx.kernels()?.slow_step(&queue, &filled(&queue, 0)?, 1, 1)?;
    queue.write_signal(&signal, 3)?;
    pollster::block_on(awaited.clone().into_future())?;
    assert_eq!(signal.load(), 3);
    signal.store(0);
    assert!(awaited.is_complete()?, "a completed event became pending");
    Ok(())
}

fn a_queue_waits_for_a_signal_event(cx: &Context) -> Outcome {
    let (queue, signal) = (cx.queue()?, cx.host()?.device()?.signal(0u32)?);
    let release = Release(signal.clone(), 1);
    queue.wait_event(&signal.reaches(1))?;
    let data = filled(&queue, 8)?;
    assert_pending(&queue.record()?);
    drop(release);
    expect_all(&queue, &data, 8)
}

fn a_host_function_releases_another_queue(cx: &Context) -> Outcome {
    let [waiter, releaser] = cx.queues(["waiter", "releaser"])?;
    let signal = cx.device()?.signal(0u32)?;
    let release = Release(signal.clone(), 1);
    waiter.wait_signal(&signal, 1)?;
    let mut download = waiter.download(&filled(&waiter, 6)?)?;
    releaser.host_fn(move || {
        drop(release);
        assert_same(&download.wait()?, &[6; LEN]);
        Ok(())
    })?;
    Ok(releaser.finish()?)
}

fn a_wait_that_never_ends_names_both_values(cx: &Context) -> Outcome {
    let hasty = cx.impatient()?;
    let ([queue], signal) = (hasty.queues(["patient"])?, hasty.device()?.signal(1234u32)?);
    let release = Release(signal.clone(), 5678);
    queue.wait_signal(&signal, 5678)?;
    let error = assert_fails(queue.finish(), ErrorKind::Timeout);
    assert_mentions(&error, &["patient", "signal", "1234", "5678"]);
    let error = assert_fails(signal.reaches(4321).wait(), ErrorKind::Timeout);
    assert_mentions(&error, &["signal", "1234", "4321"]);
    drop(release);
    Ok(queue.record()?.wait_timeout(PATIENCE)?)
}

fn a_rising_signal_counts_as_progress(cx: &Context) -> Outcome {
    const LIMIT: Duration = Duration::from_millis(200);
    const STEPS: u32 = 45;
    let hasty = cx.reopen_with(|options| options.timeout(Some(LIMIT)))?;
    assert_outlasts(LIMIT, |naps| {
        let signal = hasty.device()?.signal(0u32)?;
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for value in 1..=STEPS {
                    naps.take();
                    signal.store(value);
                }
            });
            Ok(signal.reaches(STEPS).wait())
        })
    })
}

fn a_skipped_write_does_not_land(cx: &Context) -> Outcome {
    let (queue, signal) = (cx.queue()?, cx.device()?.signal(0u32)?);
    let gate = cx.gate(&queue)?;
    queue.write_signal(&signal, 1)?;
    queue.wait_signal(&signal, 1)?;
    gate.fail("no result");
    assert_fails(queue.finish(), ErrorKind::HostFunction);
    queue.recover()?;
    assert_eq!(signal.load(), 0);
    queue.write_signal(&signal, 2)?;
    Ok(signal.reaches(2).wait()?)
}

fn a_dropped_queue_still_waits_and_writes(cx: &Context) -> Outcome {
    let device = cx.device()?;
    let (go, done) = (device.signal(0u32)?, device.signal(0u32)?);
    let release = Release(go.clone(), 1);
    let queue = device.queue()?;
    queue.wait_signal(&go, 1)?;
    queue.write_signal(&done, 1)?;
    drop((queue, go));
    assert_pending(&done.reaches(1));
    drop(release);
    eventually("the write lands", || Ok(done.load() == 1))
}

fn a_dropped_signal_is_not_reused_before_its_write(cx: &Context) -> Outcome {
    let (device, queue) = (cx.device()?, cx.queue()?);
    cx.kernels()?.slow_step(&queue, &filled(&queue, 0)?, 1, 1)?;
    queue.write_signal(&device.signal(0u32)?, 99)?;
    let later = (0..8).map(|_| device.signal(0u32));
    let later = later.collect::<Result<Vec<_>, _>>()?;
    queue.finish()?;
    assert!(later.iter().all(|signal| signal.load() == 0));
    Ok(())
}

fn a_signal_of_another_device_works_or_is_refused(cx: &Context) -> Outcome {
    let (queue, signal) = (cx.queue()?, cx.host()?.device()?.signal(0u32)?);
    match queue.write_signal(&signal, 3) {
        Ok(()) => signal.reaches(3).wait()?,
        refused => _ = assert_fails(refused, ErrorKind::InvalidArgument),
    }
    Ok(queue.finish()?)
}
