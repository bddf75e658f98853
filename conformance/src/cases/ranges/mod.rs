//! Range replay: the passes, and that every way out leaves what one plain run would.

mod declines;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use polyqueue::{Replay, ReplayRange};

use crate::harness::prelude::*;

cases![
    passes_are_announced_in_order_and_leave_one_result,
    each_pass_names_and_times_each_dispatch,
    each_pass_starts_from_the_memory_that_the_range_began_with,
    a_launch_that_was_skipped_is_not_replayed,
    a_range_that_overwrites_a_failed_buffer_is_replayed,
    commands_run_before_the_range_ends,
    no_passes_and_no_commands_are_fine,
    fills_and_downloads_are_replayed_around,
    overlapping_slices_are_restored_and_their_neighbours_untouched,
    the_launches_of_a_graph_are_dispatches,
    buffers_may_be_made_and_dropped_in_a_range,
    a_range_begins_after_earlier_work_on_any_queue,
    a_range_may_be_longer_than_a_driver_queue,
    ranges_follow_each_other_but_do_not_nest,
    two_queues_replay_at_once,
    profiling_may_switch_inside_a_range,
    other_queues_neither_see_nor_change_a_pass,
    a_pass_does_not_overlap_a_use_of_another_slice_where_that_is_forbidden,
    work_enqueued_during_the_passes_comes_after_them,
    waiting_for_a_replayed_buffer_between_passes_does_not_hang,
    a_dropped_or_forgotten_range_changes_nothing,
    an_error_before_a_pass_ends_the_replay,
    a_panic_before_a_pass_ends_the_replay,
    a_range_on_a_failed_queue_returns_the_cause,
    a_fault_spares_what_the_range_wrote_before_it,
    a_cancel_lets_no_write_in_among_the_passes,
    a_cancel_after_the_last_command_is_reported,
    a_time_out_at_the_end_leaves_one_result,
];

/// A range that appends the digits 2 and 3 to a buffer of ones. Each extra run would show.
struct Fixture {
    queue: Queue,
    kernels: Kernels,
    data: Buffer<u32>,
}

impl Fixture {
    fn parts(cx: &Context) -> Outcome<(Queue, Kernels, Buffer<u32>)> {
        let (queue, kernels) = (cx.queue()?, cx.kernels()?);
        let data = filled(&queue, 1)?;
        Ok((queue, kernels, data))
    }

    fn new(cx: &Context) -> Outcome<Self> {
        let (queue, kernels, data) = Self::parts(cx)?;
        Ok(Self {
            queue,
            kernels,
            data,
        })
    }

    fn append(&self, digit: u32) -> polyqueue::Result<()> {
        self.kernels.step(&self.queue, &self.data, 10, digit)
    }

    /// The range, with `between` called between its two launches.
    fn range_with(&self, between: impl FnOnce() -> Outcome) -> Outcome<ReplayRange> {
        let range = self.queue.begin_range()?;
        self.append(2)?;
        between()?;
        self.append(3)?;
        Ok(range)
    }

    fn range(&self) -> Outcome<ReplayRange> {
        self.range_with(|| Ok(()))
    }

    /// Checks the result, and that the queue takes work and another range.
    #[track_caller]
    fn expect_one_run(&self) -> Outcome {
        expect_all(&self.queue, &self.data, 123)?;
        replay(self.range()?, 1, 2)?;
        expect_all(&self.queue, &self.data, 12323)
    }
}

/// Ends a range that must be replayed.
#[track_caller]
fn replay(range: ReplayRange, passes: usize, dispatches: usize) -> Outcome<Replay> {
    let replay = range.end(passes, |_| Ok(()))?;
    assert_eq!((replay.declined, replay.dispatches), (None, dispatches));
    assert_eq!(replay.passes.len(), passes);
    assert!(
        replay
            .passes
            .iter()
            .all(|pass| pass.dispatches.len() == dispatches)
    );
    Ok(replay)
}

fn passes_are_announced_in_order_and_leave_one_result(cx: &Context) -> Outcome {
    let (fixture, mut announced) = (Fixture::new(cx)?, Vec::new());
    let replay = fixture.range()?.end(4, |pass| {
        announced.push(pass);
        Ok(())
    })?;
    assert_eq!((announced, replay.passes.len()), (vec![0, 1, 2, 3], 4));
    fixture.expect_one_run()
}

fn each_pass_names_and_times_each_dispatch(cx: &Context) -> Outcome {
    let (queue, kernels, data) = &Fixture::parts(cx)?;
    let range = queue.begin_range()?;
    kernels.sum(queue, data, data, data)?;
    kernels.slow_step(queue, data, 10, 3)?;
    for pass in replay(range, 2, 2)?.passes {
        let names = pass.dispatches.iter().map(|dispatch| &*dispatch.name);
        assert_eq!(names.collect::<Vec<_>>(), ["sum", "slow_step"]);
        let total: Duration = pass
            .dispatches
            .iter()
            .map(|dispatch| dispatch.elapsed)
            .sum();
        assert!(pass.dispatches[1].elapsed > Duration::ZERO, "{pass:?}");
        assert_eq!(total, pass.elapsed);
    }
    expect_all(queue, data, 23)
}

/// Only a kernel's side effects show what a pass saw, so these cases run on the host.
struct Spy {
    host: Context,
    queue: Queue,
    kernel: Kernel,
    seen: Mailbox<u32>,
}

impl Spy {
    fn new(cx: &Context) -> Outcome<Self> {
        let (host, (seen, see)) = (cx.host()?, Mailbox::pair());
        let program = Program::portable("kernel void look(global uint *data) {}");
        let program = program.host_kernel("look", move |batch| {
            let data = batch.buffer::<u32>(0);
            see.post(data.get(0));
            data.set(0, data.get(0) + 1);
        });
        let (kernel, queue) = (host.build(&program)?.kernel("look")?, host.queue()?);
        Ok(Self {
            host,
            queue,
            kernel,
            seen,
        })
    }

    /// Notes the first element, and adds one to it.
    fn look(&self, data: &Buffer<u32>) -> polyqueue::Result<()> {
        // SAFETY: one work-item touches the first element.
        unsafe { self.queue.launch(&self.kernel, Grid::linear(1), (data,)) }
    }
}

fn each_pass_starts_from_the_memory_that_the_range_began_with(cx: &Context) -> Outcome {
    let spy = Spy::new(cx)?;
    let data = filled(&spy.queue, 10)?;
    let range = spy.queue.begin_range()?;
    spy.look(&data)?;
    spy.look(&data)?;
    replay(range, 3, 2)?;
    assert_eq!(spy.seen.drain(), [10, 11].repeat(4));
    Ok(())
}

/// Its inputs may be anything, such as indices that were never uploaded.
fn a_launch_that_was_skipped_is_not_replayed(cx: &Context) -> Outcome {
    for overwritten in [false, true] {
        let spy = Spy::new(cx)?;
        let (data, loader) = (filled(&spy.queue, 10)?, spy.host.queue()?);
        let gate = cx.gate(&loader)?;
        loader.fill(&data, 20)?;
        let range = spy.queue.begin_range()?;
        spy.look(&data)?;
        gate.fail("no input");
        spy.queue.recover()?;
        if overwritten {
            spy.queue.fill(&data, 30)?;
        }
        assert_caused_by(range.end(2, |_| Ok(())), "no input");
        assert_eq!(spy.seen.drain(), [0; 0]);
        assert_eq!(
            fetch(&spy.queue, &data).ok(),
            overwritten.then(|| vec![30; LEN])
        );
    }
    Ok(())
}

fn a_range_that_overwrites_a_failed_buffer_is_replayed(cx: &Context) -> Outcome {
    let (fixture, other) = (Fixture::new(cx)?, cx.queue()?);
    fail_behind(cx, &other, || Ok(other.fill(&fixture.data, 9)?))?;
    let range = fixture.queue.begin_range()?;
    fixture.queue.fill(&fixture.data, 12)?;
    fixture.append(3)?;
    replay(range, 2, 1)?;
    fixture.expect_one_run()
}

fn commands_run_before_the_range_ends(cx: &Context) -> Outcome {
    let fixture = Fixture::new(cx)?;
    let range = fixture.range_with(|| expect_all(&fixture.queue, &fixture.data, 12))?;
    fixture.queue.finish()?;
    replay(range, 2, 2)?;
    fixture.expect_one_run()
}

fn no_passes_and_no_commands_are_fine(cx: &Context) -> Outcome {
    let fixture = Fixture::new(cx)?;
    replay(fixture.queue.begin_range()?, 2, 0)?;
    replay(fixture.range()?, 0, 2)?;
    fixture.expect_one_run()
}

fn fills_and_downloads_are_replayed_around(cx: &Context) -> Outcome {
    let (queue, kernels, data) = &Fixture::parts(cx)?;
    let (other, odd) = (filled(queue, 5)?, queue.alloc::<[u8; 3]>(100)?);
    let range = queue.begin_range()?;
    kernels.sum(queue, data, &other, data)?;
    let mut pinned = queue.read_pinned(data, cx.device()?.pinned(LEN)?)?.wait()?;
    queue.fill(&other, 100)?;
    queue.fill(&odd, [1, 2, 3])?;
    kernels.sum(queue, data, &other, data)?;
    assert_same(&pinned, &[6; LEN]);
    pinned.fill(0);
    replay(range, 2, 2)?;
    // The memory is its owner's again, so no pass may write to it.
    assert_same(&pinned, &[0; LEN]);
    expect_all(queue, &odd, [1, 2, 3])?;
    expect_all(queue, data, 106)
}

fn overlapping_slices_are_restored_and_their_neighbours_untouched(cx: &Context) -> Outcome {
    let ([queue, neighbour], kernels) = (cx.queues(["replayed", "neighbour"])?, cx.kernels()?);
    let data = queue.zeros(3 * LEN)?;
    let mut expected = vec![0; 3 * LEN];
    let range = queue.begin_range()?;
    for (digit, start) in [(1, 501), (2, 3), (3, 1000), (4, 501)] {
        kernels.step(&queue, &data.slice(start..start + LEN)?, 10, digit)?;
        (expected[start..start + LEN].iter_mut()).for_each(|value| *value = *value * 10 + digit);
    }
    let outside = data.slice(1000 + LEN..)?;
    range.end(2, |pass| Ok(neighbour.fill(&outside, 8 + pass as u32)?))?;
    expected[1000 + LEN..].fill(9);
    expect(&queue, &data, &expected)
}

fn the_launches_of_a_graph_are_dispatches(cx: &Context) -> Outcome {
    let (queue, kernels, data) = &Fixture::parts(cx)?;
    let graph = cx.device()?.graph(|queue| {
        queue.fill(&queue.alloc(4)?, 0u32)?;
        kernels.step(queue, data, 10, 2)?;
        kernels.step(queue, data, 10, 3)
    })?;
    let range = queue.begin_range()?;
    queue.run(&graph)?;
    queue.run(&graph)?;
    drop(graph);
    replay(range, 2, 4)?;
    expect_all(queue, data, 12323)
}

fn buffers_may_be_made_and_dropped_in_a_range(cx: &Context) -> Outcome {
    let (queue, kernels, data) = &Fixture::parts(cx)?;
    let input = filled(queue, 20)?;
    let range = queue.begin_range()?;
    kernels.sum(queue, &input, data, data)?;
    drop(input);
    for digit in [1, 2] {
        queue.finish()?;
        let scratch = queue.zeros(LEN)?;
        kernels.step(queue, &scratch, 1, 100 * digit)?;
        kernels.sum(queue, &scratch, data, data)?;
    }
    replay(range, 2, 5)?;
    expect_all(queue, data, 321)
}

fn a_range_begins_after_earlier_work_on_any_queue(cx: &Context) -> Outcome {
    let (fixture, earlier) = (Fixture::new(cx)?, cx.queue()?);
    earlier.fill(&fixture.data, 0)?;
    fixture.kernels.slow_step(&earlier, &fixture.data, 1, 0)?;
    let gate = cx.gate(&earlier)?;
    earlier.write(&fixture.data, &[1; LEN])?;
    let range = fixture.range()?;
    gate.open();
    replay(range, 2, 2)?;
    fixture.expect_one_run()
}

fn a_range_may_be_longer_than_a_driver_queue(cx: &Context) -> Outcome {
    let (queue, kernels, data) = &Fixture::parts(cx)?;
    let (range, data) = (queue.begin_range()?, data.slice(..1)?);
    (0..300).try_for_each(|_| kernels.step(queue, &data, 1, 1))?;
    replay(range, 1, 300)?;
    expect_all(queue, &data, 301)
}

fn ranges_follow_each_other_but_do_not_nest(cx: &Context) -> Outcome {
    let fixture = Fixture::new(cx)?;
    let range = fixture.range_with(|| {
        assert_fails(
            fixture.queue.clone().begin_range(),
            ErrorKind::InvalidArgument,
        );
        Ok(())
    })?;
    replay(range, 2, 2)?;
    fixture.expect_one_run()
}

fn two_queues_replay_at_once(cx: &Context) -> Outcome {
    on_threads(2, |_| {
        let fixture = Fixture::new(cx)?;
        replay(fixture.range()?, 5, 2)?;
        fixture.expect_one_run()
    })
}

fn profiling_may_switch_inside_a_range(cx: &Context) -> Outcome {
    cx.require_profiling()?;
    let fixture = Fixture::new(cx)?;
    let start = fixture.queue.timestamp()?;
    let mut before_passes = None;
    let range = fixture.range_with(|| {
        let middle = fixture.queue.timestamp()?;
        before_passes = Some((middle.since(&start).ok(), middle));
        Ok(fixture.queue.set_profiling(false)?)
    })?;
    replay(range, 2, 2)?;
    let (elapsed, middle) = before_passes.unwrap();
    assert_eq!(
        middle.since(&start).ok(),
        elapsed,
        "a pass moved a timestamp"
    );
    fixture.expect_one_run()
}

fn other_queues_neither_see_nor_change_a_pass(cx: &Context) -> Outcome {
    let (queue, kernels, data) = &Fixture::parts(cx)?;
    let other = cx.queue()?;
    let input = filled(queue, 20)?;
    let range = queue.begin_range()?;
    kernels.slow_step(queue, data, 1, 300)?;
    kernels.sum(queue, &input, data, data)?;
    let mut downloads = Vec::new();
    let replay = range.end(3, |_| {
        downloads.push(other.download(data)?);
        Ok(other.fill(&input, 0)?)
    })?;
    assert_eq!(replay.passes.len(), 3);
    for mut download in downloads {
        assert_same(&download.wait()?, &[321; LEN]);
    }
    expect_all(queue, &input, 0)?;
    expect_all(queue, data, 321)
}

fn a_pass_does_not_overlap_a_use_of_another_slice_where_that_is_forbidden(cx: &Context) -> Outcome {
    let ([queue, other], kernels) = (cx.queues(["range", "other"])?, cx.kernels()?);
    cx.require_profiling()?;
    if queue.device().info().backend() != Backend::OpenCl {
        return skip("only OpenCL keeps two queues out of one buffer");
    }
    let whole = queue.zeros::<u32>(2 * LEN)?;
    let (ours, theirs) = (whole.slice(..LEN)?, whole.slice(LEN..)?);
    let range = queue.begin_range()?;
    kernels.step(&queue, &ours, 10, 1)?;
    sleep_on(&other, 10 * MOMENT)?;
    kernels.step(&other, &theirs, 10, 2)?;
    let used = other.record()?;
    let replay = range.end(1, |_| match used.is_complete()? {
        true => Ok(()),
        false => Err("the other queue may still be using the buffer".into()),
    })?;
    assert_eq!(replay.passes.len(), 1);
    expect_all(&queue, &ours, 1)?;
    expect_all(&queue, &theirs, 2)
}

fn work_enqueued_during_the_passes_comes_after_them(cx: &Context) -> Outcome {
    let (fixture, other) = (Fixture::new(cx)?, cx.queue()?);
    fixture.range()?.end(3, |pass| match pass {
        1 => Ok(fixture.kernels.step(&other, &fixture.data, 10, 5)?),
        _ => Ok(fixture.append(4)?),
    })?;
    expect_all(&fixture.queue, &fixture.data, 123_454)
}

fn waiting_for_a_replayed_buffer_between_passes_does_not_hang(cx: &Context) -> Outcome {
    let (fixture, other) = (Fixture::new(cx)?, cx.queue()?);
    fixture.range()?.end(2, |_| {
        for queue in [&other, &fixture.queue] {
            match fetch(queue, &fixture.data) {
                Ok(seen) => assert_same(&seen, &[123; LEN]),
                refused => _ = assert_fails(refused, ErrorKind::Deadlock),
            }
        }
        Ok(())
    })?;
    fixture.expect_one_run()
}

fn a_dropped_or_forgotten_range_changes_nothing(cx: &Context) -> Outcome {
    // What is forgotten keeps its device open for good, which a check for leaks must not see.
    cx.subprocess(&[], || {
        let fixture = Fixture::new(cx)?;
        drop(fixture.range()?);
        fixture.expect_one_run()?;
        let fixture = Fixture::new(cx)?;
        std::mem::forget(fixture.range()?);
        expect_all(&cx.queue()?, &fixture.data, 123)
    })
}

fn an_error_before_a_pass_ends_the_replay(cx: &Context) -> Outcome {
    for failing in [0, 2] {
        let (fixture, mut calls) = (Fixture::new(cx)?, 0);
        let result = fixture.range()?.end(4, |pass| {
            calls += 1;
            if pass == failing {
                Err("no such counter".into())
            } else {
                Ok(())
            }
        });
        assert_caused_by(result, "no such counter");
        assert_eq!(calls, failing + 1);
        fixture.expect_one_run()?;
    }
    Ok(())
}

fn a_panic_before_a_pass_ends_the_replay(cx: &Context) -> Outcome {
    for failing in [0, 2] {
        let fixture = Fixture::new(cx)?;
        let range = fixture.range()?;
        let before_pass = |pass| {
            if pass == failing {
                resume_unwind(Box::new(()))
            } else {
                Ok(())
            }
        };
        let result = catch_unwind(AssertUnwindSafe(|| range.end(4, before_pass)));
        assert!(!matches!(result, Ok(Ok(_))), "the panic was lost");
        expect_all(&cx.queue()?, &fixture.data, 123)?;
        fixture.expect_one_run()?;
    }
    Ok(())
}

fn a_range_on_a_failed_queue_returns_the_cause(cx: &Context) -> Outcome {
    let fixture = Fixture::new(cx)?;
    let gate = cx.gate(&fixture.queue)?;
    let range = fixture.range()?;
    gate.fail("no input");
    let result = range.end(2, |_| panic!("a failed range was replayed"));
    assert_caused_by(result, "no input");
    fixture.queue.recover()?;
    assert_fails(
        fetch(&fixture.queue, &fixture.data),
        ErrorKind::HostFunction,
    );
    fixture.queue.recover()?;
    fixture.queue.fill(&fixture.data, 1)?;
    replay(fixture.range()?, 2, 2)?;
    fixture.expect_one_run()
}

fn a_fault_spares_what_the_range_wrote_before_it(cx: &Context) -> Outcome {
    let (fixture, stray) = (Fixture::new(cx)?, stray_kernel(cx, &cx.device()?)?);
    let (queue, bad) = (&fixture.queue, filled(&fixture.queue, LEN as u32)?);
    let gate = cx.gate(queue)?;
    let range = fixture.range()?;
    queue.launch_checked(&stray, Grid::linear(1), (&bad,))?;
    // The fault comes while `end` waits.
    std::thread::spawn(move || {
        std::thread::sleep(MOMENT);
        gate.open();
    });
    assert_fails(range.end(2, |_| Ok(())), ErrorKind::KernelFault);
    queue.recover()?;
    assert_fails(fetch(&cx.queue()?, &bad), ErrorKind::KernelFault);
    fixture.expect_one_run()
}

fn a_cancel_lets_no_write_in_among_the_passes(cx: &Context) -> Outcome {
    let (fixture, other) = (Fixture::new(cx)?, cx.queue()?);
    for round in 0..100 {
        fixture.queue.fill(&fixture.data, 1)?;
        let (range, mut expected) = (fixture.range()?, 123);
        fixture.queue.finish()?;
        let ended = racing_a_cancel(&fixture.queue, 2 * round, || {
            range.end(1, |_| {
                expected = 7;
                Ok(other.fill(&fixture.data, 7)?)
            })
        });
        match ended {
            Ok(report) => assert_eq!(report.passes.len(), 1),
            cancelled => _ = assert_fails(cancelled, ErrorKind::Cancelled),
        }
        fixture.queue.recover()?;
        expect_all(&other, &fixture.data, expected)?;
    }
    Ok(())
}

fn a_cancel_after_the_last_command_is_reported(cx: &Context) -> Outcome {
    let fixture = Fixture::new(cx)?;
    let range = fixture.range()?;
    fixture.queue.finish()?;
    fixture.queue.cancel()?;
    assert_fails(range.end(2, |_| Ok(())), ErrorKind::Cancelled);
    fixture.queue.recover()?;
    fixture.expect_one_run()
}

fn a_time_out_at_the_end_leaves_one_result(cx: &Context) -> Outcome {
    let hasty = cx.impatient()?;
    let (queue, kernels) = (hasty.queue()?, hasty.kernels()?);
    let gate = hasty.gate(&queue)?;
    let data = filled(&queue, 1)?;
    let range = queue.begin_range()?;
    kernels.step(&queue, &data, 10, 2)?;
    let result = range.end(2, |_| panic!("an unfinished range was replayed"));
    assert_fails(result, ErrorKind::Timeout);
    let mut download = queue.download(&data)?;
    gate.open();
    download.event().wait_timeout(PATIENCE)?;
    assert_same(&download.wait()?, &[12; LEN]);
    Ok(())
}
