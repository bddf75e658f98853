//! Kernels that take signals. Queues may share hardware, so no case needs other device work to end
//! while a kernel spins.

use polyqueue::{Decline, DeviceKind, HostBatch, Signal};

use super::Release;
use crate::harness::prelude::*;

cases![
    a_launch_with_a_signal_is_refused_exactly_where_it_cannot_work,
    one_word_of_many_is_an_argument,
    a_signal_must_match_its_parameter,
    a_host_store_releases_a_kernel_that_started_unasked,
    a_write_from_any_queue_releases_a_kernel,
    a_write_behind_earlier_work_releases_a_kernel,
    a_write_behind_a_host_function_releases_a_kernel,
    a_store_publishes_the_stores_before_it,
    a_kernel_releases_a_queue,
    work_that_depends_on_a_spinning_kernel_blocks_no_release,
    drops_and_allocations_return_while_a_kernel_spins,
    a_build_returns_while_a_kernel_spins,
    a_kernel_that_is_never_released_is_named_with_its_signal,
    a_launch_with_a_signal_is_neither_recorded_nor_replayed,
    a_process_exits_while_a_kernel_spins,
];

/// Has a bit in each half, so that a write of half the width shows.
const KEY: u64 = 0x0000_0007_0000_0009;

fn program() -> Program {
    Program::portable(include_str!("signals.cl"))
        .host_kernel("await_release", await_release)
        .host_kernel("answer", answer)
        .host_kernel("double_words", |batch| {
            let words = batch.signals::<u32>(0);
            (batch.spans().flatten()).for_each(|i| words.store(i, 2 * words.load(i)));
        })
}

fn await_release(batch: &HostBatch) {
    let release = batch.signals::<u64>(1);
    batch.signals::<u32>(0).store(0, 1);
    while release.load(0) == 0 {
        std::thread::yield_now();
    }
    batch.buffer::<u64>(2).set(0, release.load(0));
}

fn answer(batch: &HostBatch) {
    let [question, payload, reply] = [0, 1, 2].map(|arg| batch.signals::<u32>(arg));
    let mut last = 0;
    while last != u32::MAX {
        let now = question.load(0);
        if now != last {
            reply.store(0, now.wrapping_add(payload.load(0)));
        }
        last = now;
        std::thread::yield_now();
    }
}

fn kernel(cx: &Context, name: &str) -> Outcome<Kernel> {
    cx.require(cx.device()?.info().kernel_signals(), "kernel_signals")?;
    Ok(cx.module("signals", program)?.kernel(name)?)
}

/// A kernel that spins until `release` is set, which dropping this does.
struct Spinner {
    queue: Queue,
    running: Signal<u32>,
    release: Release<u64>,
    seen: Buffer<u64>,
}

impl Spinner {
    fn launch(cx: &Context) -> Outcome<Self> {
        let (kernel, device) = (kernel(cx, "await_release")?, cx.device()?);
        let [queue] = cx.queues(["spinner"])?;
        let (running, release) = (device.signal(0u32)?, Release(device.signal(0)?, KEY));
        let seen = queue.zeros::<u64>(1)?;
        // SAFETY: one work-item writes the one element of `seen`.
        unsafe { queue.launch(&kernel, Grid::linear(1), (&running, &release.0, &seen))? };
        Ok(Self {
            queue,
            running,
            release,
            seen,
        })
    }

    /// Only loads watch the kernel, so nothing but the launch itself can have started it.
    fn start(cx: &Context) -> Outcome<Self> {
        let spinner = Self::launch(cx)?;
        eventually("the kernel runs", || Ok(spinner.running.load() == 1))?;
        Ok(spinner)
    }

    fn signal(&self) -> &Signal<u64> {
        &self.release.0
    }

    #[track_caller]
    fn expect_released(&self) -> Outcome {
        expect_all(&self.queue, &self.seen, KEY)
    }

    #[track_caller]
    fn release(&self) -> Outcome {
        self.signal().store(KEY);
        self.expect_released()
    }
}

fn a_launch_with_a_signal_is_refused_exactly_where_it_cannot_work(cx: &Context) -> Outcome {
    let (device, queue) = (cx.device()?, cx.queue()?);
    let words = device.signals::<u32>(100)?;
    let word = |index: u32| words.get(index as usize).unwrap();
    (0..100).for_each(|index| word(index).store(index));
    let launched = device.build(&program()).and_then(|module| {
        // SAFETY: each work-item touches its own word.
        unsafe {
            queue.launch(
                &module.kernel("double_words")?,
                Grid::linear(100),
                (&words,),
            )
        }
    });
    let factor = if device.info().kernel_signals() {
        launched.map(|()| 2)?
    } else {
        assert_fails_with(launched, ErrorKind::Unsupported, &["signal"]);
        1
    };
    queue.finish()?;
    (0..100).for_each(|index| assert_eq!(word(index).load(), factor * index));
    Ok(())
}

fn one_word_of_many_is_an_argument(cx: &Context) -> Outcome {
    let (kernel, queue) = (kernel(cx, "double_words")?, cx.queue()?);
    let words = cx.device()?.signals::<u32>(3)?;
    let words = [0, 1, 2].map(|index| words.get(index).unwrap());
    words.iter().for_each(|word| word.store(21));
    // SAFETY: one work-item touches one word.
    unsafe { queue.launch(&kernel, Grid::linear(1), (&words[1],))? };
    queue.finish()?;
    assert_eq!(words.map(|word| word.load()), [21, 42, 21]);
    Ok(())
}

fn a_signal_must_match_its_parameter(cx: &Context) -> Outcome {
    let (kernel, queue, one) = (kernel(cx, "double_words")?, cx.queue()?, Grid::linear(1));
    let (narrow, wide) = (cx.device()?.signal(1u32)?, cx.device()?.signal(1u64)?);
    let foreign = cx.host()?.device()?.signal(1u32)?;
    // SAFETY: each of these is refused.
    let results = unsafe {
        [
            queue.launch(&kernel, one, (&wide,)),
            queue.launch(&kernel, one, (&foreign,)),
            queue.launch(&kernel, one, (&filled(&queue, 1)?,)),
            queue.launch(&cx.kernels()?.step, one, (&narrow, 2u32, 0u32)),
        ]
    };
    for result in results {
        assert_fails(result, ErrorKind::InvalidArgument);
    }
    queue.finish()?;
    assert_eq!((narrow.load(), wide.load(), foreign.load()), (1, 1, 1));
    Ok(())
}

fn a_host_store_releases_a_kernel_that_started_unasked(cx: &Context) -> Outcome {
    let spinner = Spinner::start(cx)?;
    assert_pending(&spinner.queue.record()?);
    spinner.release()
}

/// With more queues than a device has hardware queues, one of them shares the kernel's.
fn a_write_from_any_queue_releases_a_kernel(cx: &Context) -> Outcome {
    let (device, kernel) = (cx.device()?, kernel(cx, "answer")?);
    let queues = cx.queues(["spinner"; 10])?;
    let (question, reply) = (device.signal(0u32)?, device.signal(0u32)?);
    let stop = Release(question.clone(), u32::MAX);
    let args = (&question, device.signal(100u32)?, &reply);
    // SAFETY: the kernel touches one word of each signal.
    unsafe { queues[0].launch(&kernel, Grid::linear(1), args)? };
    for (number, queue) in (1..).zip(&queues[1..]) {
        queue.write_signal(&question, number)?;
        eventually("the kernel answers", || Ok(reply.load() == 100 + number))?;
    }
    drop(stop);
    Ok(queues[0].finish()?)
}

fn a_write_behind_earlier_work_releases_a_kernel(cx: &Context) -> Outcome {
    kernel(cx, "await_release")?;
    let (queues, kernels) = (cx.queues(["releaser"; 5])?, cx.kernels()?);
    for queue in &queues {
        kernels.slow_step(queue, &filled(queue, 1)?, 10, 2)?;
        queue.flush()?;
    }
    // Intel's CPU runtime may give its only worker thread to the later kernel, and no API forbids it.
    let device = cx.device()?;
    if device.info().kind() == DeviceKind::Cpu && device.info().backend() != Backend::Host {
        device.finish()?;
    }
    let spinner = Spinner::launch(cx)?;
    for pair in queues.windows(2) {
        pair[1].wait_event(&pair[0].record()?)?;
    }
    queues[4].write_signal(spinner.signal(), KEY)?;
    spinner.expect_released()
}

fn a_write_behind_a_host_function_releases_a_kernel(cx: &Context) -> Outcome {
    let (queue, spinner) = (cx.queue()?, Spinner::start(cx)?);
    let gate = cx.gate(&queue)?;
    queue.write_signal(spinner.signal(), KEY)?;
    assert_pending(&spinner.queue.record()?);
    gate.open();
    spinner.expect_released()
}

fn a_store_publishes_the_stores_before_it(cx: &Context) -> Outcome {
    let (device, kernel, queue) = (cx.device()?, kernel(cx, "answer")?, cx.queue()?);
    let signal = || device.signal(0u32);
    let (question, payload, reply) = (signal()?, signal()?, signal()?);
    let _stop = Release(question.clone(), u32::MAX);
    // SAFETY: the kernel touches one word of each signal.
    unsafe { queue.launch(&kernel, Grid::linear(1), (&question, &payload, &reply))? };
    for number in 1..=50 {
        payload.store(1000 * number);
        question.store(number);
        reply.reaches(1001 * (number - 1) + 1).wait()?;
        assert_eq!(reply.load(), 1001 * number);
    }
    Ok(())
}

fn a_kernel_releases_a_queue(cx: &Context) -> Outcome {
    let (queue, spinner) = (cx.queue()?, Spinner::launch(cx)?);
    queue.wait_signal(&spinner.running, 1)?;
    queue.write_signal(spinner.signal(), KEY)?;
    spinner.expect_released()
}

fn work_that_depends_on_a_spinning_kernel_blocks_no_release(cx: &Context) -> Outcome {
    let (readers, releaser) = (cx.queues(["reader"; 5])?, cx.queue()?);
    let spinner = Spinner::start(cx)?;
    let downloads = readers.iter().map(|queue| queue.download(&spinner.seen));
    let downloads = downloads.collect::<Result<Vec<_>, _>>()?;
    assert_pending(downloads[0].event());
    releaser.write_signal(spinner.signal(), KEY)?;
    for mut download in downloads {
        assert_eq!(download.wait()?, [KEY]);
    }
    Ok(())
}

fn drops_and_allocations_return_while_a_kernel_spins(cx: &Context) -> Outcome {
    kernel(cx, "await_release")?;
    let other = cx.reopen()?;
    let (device, queue) = (other.device()?, other.queue()?);
    let data = filled(&queue, 1)?;
    let graph = device.graph(|queue| queue.fill(&data, 2))?;
    queue.run(&graph)?;
    queue.finish()?;
    let owned = (
        device.pinned::<u8>(1 << 20)?,
        device.signal(0u32)?,
        other.kernels()?,
    );

    let spinner = Spinner::start(cx)?;
    // With these goes a whole open device, so no pool can keep their memory from the driver.
    drop((owned, graph, data, queue, device, other));
    let device = cx.device()?;
    drop((
        device.queue()?.alloc::<u8>(3 << 20)?,
        device.pinned::<u8>(3 << 20)?,
    ));
    assert_pending(&spinner.queue.record()?);
    spinner.release()
}

fn a_build_returns_while_a_kernel_spins(cx: &Context) -> Outcome {
    kernel(cx, "await_release")?;
    let hasty = cx.reopen_with(|options| options.timeout(Some(Duration::from_millis(300))))?;
    let spinner = Spinner::start(cx)?;
    let program = Kernels::program().define("BUILT_BESIDE_A_SPINNER", 1);
    // A driver may need an idle device to load code.
    match hasty
        .device()?
        .build(&program)
        .and_then(|module| module.kernel("sum"))
    {
        Ok(kernel) => assert_eq!(kernel.name(), "sum"),
        late => assert_fails_with(late, ErrorKind::Timeout, &["signal"]),
    }
    spinner.release()
}

fn a_kernel_that_is_never_released_is_named_with_its_signal(cx: &Context) -> Outcome {
    let hasty = cx.impatient()?;
    let (device, kernel, queue) = (hasty.device()?, kernel(&hasty, "answer")?, hasty.queue()?);
    let (question, reply) = (device.signal(4321u32)?, device.signal(0u32)?);
    let stop = Release(question.clone(), u32::MAX);
    // SAFETY: the kernel touches one word of each signal.
    unsafe {
        queue.launch(
            &kernel,
            Grid::linear(1),
            (&question, device.signal(1u32)?, &reply),
        )?
    };
    eventually("the kernel answers", || Ok(reply.load() == 4322))?;
    for result in [queue.finish(), device.finish()] {
        assert_fails_with(
            result,
            ErrorKind::Timeout,
            &["answer", "question = 4321, payload = 1, reply = 4322"],
        );
    }
    drop(stop);
    Ok(queue.record()?.wait_timeout(PATIENCE)?)
}

fn a_launch_with_a_signal_is_neither_recorded_nor_replayed(cx: &Context) -> Outcome {
    let (device, kernel, queue) = (cx.device()?, kernel(cx, "double_words")?, cx.queue()?);
    let word = device.signal(21u32)?;
    // SAFETY: one work-item touches one word.
    let launch = |queue: &Queue| unsafe { queue.launch(&kernel, Grid::linear(1), (&word,)) };
    assert_fails(device.graph(launch), ErrorKind::Unsupported);
    let range = queue.begin_range()?;
    launch(&queue)?;
    let replay = range.end(2, |_| Ok(()))?;
    assert_eq!(
        (replay.declined, replay.dispatches),
        (Some(Decline::SignalInRange), 1)
    );
    assert_eq!(word.load(), 42);
    Ok(())
}

fn a_process_exits_while_a_kernel_spins(cx: &Context) -> Outcome {
    cx.subprocess(&[], || Spinner::start(cx).map(std::mem::forget))
}
