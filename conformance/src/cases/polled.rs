//! `Queue::enqueue_polled`: a command that another library starts and polls.

use std::ffi::c_void;
use std::task::Poll;

use polyqueue::{BoxError, Polled, PolledOptions, StartOrder};

use crate::harness::prelude::*;

cases![
    it_is_ordered_by_its_queue_and_its_buffers,
    in_place_it_gets_the_memory_of_a_native_command,
    a_timeout_names_it_and_the_chain_behind_it,
    an_error_or_a_panic_leaves_its_outputs_stale,
    it_replaces_stale_bytes_and_never_starts_on_them,
    it_never_starts_behind_a_kernel_that_faults,
    a_cancel_is_passed_on_and_the_memory_is_kept,
    it_goes_on_after_the_wait_that_started_it_has_timed_out,
    commands_of_one_order_start_in_it_and_end_in_any,
    none_takes_the_place_of_one_that_never_started,
    a_graph_refuses_it,
];

type Place = (*mut c_void, usize);

#[derive(Debug, PartialEq)]
enum Call {
    /// With the address and the offset of each buffer.
    Start(Vec<(usize, usize)>),
    Cancel,
}

/// Works on buffers of `LEN` elements in pinned memory: when it is told to end, it writes 7 more than
/// the sum of its reads to each of its writes.
struct Adder {
    reads: Vec<usize>,
    writes: Vec<usize>,
    remote: Remote,
}

#[derive(Clone)]
struct Remote {
    calls: Mailbox<Call>,
    verdict: Mailbox<Verdict>,
}

#[derive(Clone, Copy)]
enum Verdict {
    Add,
    /// It ends well, and touches no memory.
    Leave,
    Fail,
    Panic,
}

impl Polled for Adder {
    fn start(&mut self, reads: &[Place], writes: &[Place]) -> Result<(), BoxError> {
        let address = |place: &Place| place.0.expose_provenance();
        self.reads = reads.iter().map(address).collect();
        self.writes = writes.iter().map(address).collect();
        let all = reads.iter().chain(writes).map(|own| (address(own), own.1));
        self.remote.calls.post(Call::Start(all.collect()));
        Ok(())
    }

    fn poll(&mut self) -> Poll<Result<(), BoxError>> {
        let element = |start: &usize, index: usize| {
            std::ptr::with_exposed_provenance_mut::<u32>(*start).wrapping_add(index)
        };
        match self.remote.verdict.drain().pop() {
            None => return Poll::Pending,
            Some(Verdict::Fail) => return Poll::Ready(Err("the line is down".into())),
            Some(Verdict::Panic) => std::panic::resume_unwind(Box::new("the line is down")),
            Some(Verdict::Leave) => {}
            // SAFETY: each has `LEN` elements, and is the command's until this returns.
            Some(Verdict::Add) => (0..LEN).for_each(|index| unsafe {
                let sum: u32 = self.reads.iter().map(|own| *element(own, index)).sum();
                (self.writes.iter()).for_each(|own| *element(own, index) = sum + 7);
            }),
        }
        Poll::Ready(Ok(()))
    }

    fn cancel(&mut self) {
        self.remote.calls.post(Call::Cancel);
    }
}

impl Remote {
    fn new() -> Self {
        let (calls, verdict) = (Mailbox::pair().0, Mailbox::pair().0);
        Self { calls, verdict }
    }

    fn ending(verdict: Verdict) -> Self {
        let remote = Self::new();
        remote.verdict.post(verdict);
        remote
    }

    fn enqueue(
        &self,
        queue: &Queue,
        options: PolledOptions,
        reads: &[&Buffer<u32>],
        writes: &[&Buffer<u32>],
    ) -> polyqueue::Result<Event> {
        let bytes =
            |list: &[&Buffer<u32>]| list.iter().map(|b| b.cast()).collect::<Result<Vec<_>, _>>();
        let adder = Adder {
            reads: Vec::new(),
            writes: Vec::new(),
            remote: self.clone(),
        };
        queue.enqueue_polled(options, &bytes(reads)?, &bytes(writes)?, adder)
    }

    fn await_start(&self) -> Outcome {
        assert!(matches!(self.calls.take()?, Call::Start(_)));
        Ok(())
    }
}

fn plain() -> PolledOptions {
    PolledOptions::new("sum")
}

fn outcome(enqueued: polyqueue::Result<Event>) -> polyqueue::Result<()> {
    enqueued?.wait()
}

fn it_is_ordered_by_its_queue_and_its_buffers(cx: &Context) -> Outcome {
    let [before, queue, after] = cx.queues(["before", "polled", "after"])?;
    let (kernels, remote) = (cx.kernels()?, Remote::new());
    let (x, y, sum) = (filled(&before, 1)?, filled(&queue, 2)?, filled(&after, 0)?);
    kernels.slow_step(&before, &x, 10, 3)?;
    kernels.step(&queue, &y, 100, 0)?;
    let ended = remote.enqueue(&queue, plain(), &[&x, &y], &[&sum, &y])?;
    remote.await_start()?;
    expect_all(&before, &x, 13)?;
    kernels.step(&after, &sum, 2, 1)?;
    assert_pending(&after.record()?);
    assert!(!ended.is_complete()?);
    remote.verdict.post(Verdict::Add);
    expect_all(&after, &sum, 441)?;
    expect_all(&queue, &y, 220)
}

fn in_place_it_gets_the_memory_of_a_native_command(cx: &Context) -> Outcome {
    let (queue, remote) = (cx.queue()?, Remote::ending(Verdict::Leave));
    let whole = filled(&queue, 5)?;
    let (part, empty) = (whole.slice(3..)?, whole.slice(..0)?);
    let ((seen, see), listed) = (Mailbox::pair(), part.clone());
    let look = move |native: &polyqueue::Native| {
        see.post(native.memory(&listed).map(|own| (own.0.addr(), own.1))?);
        Ok(())
    };
    // SAFETY: `look` does not call the driver, or touch memory.
    unsafe { queue.native(&[part.cast()?], &[], look) }?;
    outcome(remote.enqueue(&queue, plain().in_place(true), &[&empty], &[&part]))?;
    assert_eq!(
        remote.calls.drain(),
        [Call::Start(vec![(0, 0), seen.take()?])]
    );
    expect_all(&queue, &whole, 5)
}

fn a_timeout_names_it_and_the_chain_behind_it(cx: &Context) -> Outcome {
    let cx = cx.impatient()?;
    cx.require_nonblocking("a polled command")?;
    let [first, second, reader] = cx.queues(["first", "second", "reader"])?;
    let (order, data) = (StartOrder::new(), second.alloc::<u32>(LEN)?);
    let (late, prompt) = (Remote::new(), Remote::ending(Verdict::Add));
    late.enqueue(&first, PolledOptions::new("news from afar"), &[], &[])?;
    late.await_start()?;
    prompt.enqueue(&first, plain().start_order(&order), &[], &[])?;
    Remote::ending(Verdict::Add).enqueue(&second, plain().start_order(&order), &[], &[&data])?;
    let mut read = reader.download(&data)?;
    let parts = [
        "\"reader\" #1 (download) waits for queue \"second\" #1",
        "must start after queue \"first\" #2",
        "\"first\" #1 (news from afar, ",
        "polled.rs",
    ];
    eventually("a time-out names the whole chain", || {
        let text = assert_fails(read.wait(), ErrorKind::Timeout).to_string();
        Ok(parts.iter().all(|part| text.contains(part)))
    })?;
    late.verdict.post(Verdict::Leave);
    read.event().wait_timeout(PATIENCE)?;
    assert_same(&read.wait()?, &[7; LEN]);
    Ok(first.record()?.wait_timeout(PATIENCE)?)
}

fn an_error_or_a_panic_leaves_its_outputs_stale(cx: &Context) -> Outcome {
    for (verdict, in_place) in [
        (Verdict::Fail, false),
        (Verdict::Fail, true),
        (Verdict::Panic, false),
    ] {
        let [queue, other] = cx.queues(["polled", "other"])?;
        let (input, output) = (filled(&queue, 1)?, filled(&queue, 2)?);
        let options = plain().in_place(in_place);
        let enqueued = Remote::ending(verdict).enqueue(&queue, options, &[&input], &[&output]);
        let error = assert_fails(outcome(enqueued), ErrorKind::HostFunction);
        assert_mentions(&error, &["(sum, ", "the line is down"]);
        expect_all(&other, &input, 1)?;
        assert_fails(fetch(&other, &output), ErrorKind::HostFunction);
    }
    Ok(())
}

fn it_replaces_stale_bytes_and_never_starts_on_them(cx: &Context) -> Outcome {
    let (queue, remote) = (cx.queue()?, Remote::ending(Verdict::Add));
    let data = filled(&queue, 1)?;
    let spoiling = Remote::ending(Verdict::Fail).enqueue(&queue, plain(), &[], &[&data]);
    assert_fails(outcome(spoiling), ErrorKind::HostFunction);
    queue.recover()?;
    let reading = remote.enqueue(&queue, plain(), &[&data], &[]);
    assert_fails(outcome(reading), ErrorKind::HostFunction);
    queue.recover()?;
    assert_eq!(remote.calls.drain(), []);
    remote.enqueue(&queue, plain(), &[], &[&data])?;
    expect_all(&queue, &data, 7)
}

fn it_never_starts_behind_a_kernel_that_faults(cx: &Context) -> Outcome {
    cx.require_nonblocking("a launch")?;
    let stray = stray_kernel(cx, &cx.device()?)?;
    for (on, in_place) in [(0, false), (0, true), (1, false), (1, true)] {
        let (queues, remote) = (
            cx.queues(["kernel", "other"])?,
            Remote::ending(Verdict::Leave),
        );
        let data = filled(&queues[0], LEN as u32)?;
        queues[0].launch_checked(&stray, Grid::linear(1), (&data,))?;
        let enqueued = remote.enqueue(&queues[on], plain().in_place(in_place), &[&data], &[]);
        assert_fails(outcome(enqueued), ErrorKind::KernelFault);
        queues.iter().try_for_each(Queue::recover)?;
        assert_eq!(remote.calls.drain(), []);
    }
    Ok(())
}

fn a_cancel_is_passed_on_and_the_memory_is_kept(cx: &Context) -> Outcome {
    let ([queue, other], remote) = (cx.queues(["polled", "other"])?, Remote::new());
    let output = filled(&queue, 1)?;
    let ended = remote.enqueue(&queue, plain(), &[], &[&output])?;
    remote.await_start()?;
    queue.cancel()?;
    assert_fails(ended.wait(), ErrorKind::Cancelled);
    assert_eq!(remote.calls.take()?, Call::Cancel);
    // This would be the command's memory, had that gone back to the pool.
    let pinned = cx.device()?.pinned::<u32>(LEN)?;
    remote.verdict.post(Verdict::Add);
    queue.recover()?;
    assert_same(&pinned, &[0; LEN]);
    assert_eq!(remote.calls.drain(), []);
    assert_fails(fetch(&other, &output), ErrorKind::Cancelled);
    Ok(())
}

fn it_goes_on_after_the_wait_that_started_it_has_timed_out(cx: &Context) -> Outcome {
    cx.require_nonblocking("a polled command")?;
    let queue = cx.impatient()?.queue()?;
    let data = queue.alloc::<u32>(LEN)?;
    // Which thread starts it is a race, so there are several rounds.
    for in_place in [false, true].repeat(3) {
        let remote = Remote::new();
        queue.fill(&data, 1)?;
        let ended = remote.enqueue(&queue, plain().in_place(in_place), &[&data], &[])?;
        eventually("it is seen to run", || {
            let error = assert_fails(ended.wait(), ErrorKind::Timeout);
            Ok(error.to_string().contains("has been running"))
        })?;
        remote.await_start()?;
        queue.cancel()?;
        assert_eq!(remote.calls.take()?, Call::Cancel);
        remote.verdict.post(Verdict::Leave);
        eventually("it has ended", || Ok(queue.recover().is_ok()))?;
        assert_eq!(remote.calls.drain(), []);
    }
    Ok(())
}

fn commands_of_one_order_start_in_it_and_end_in_any(cx: &Context) -> Outcome {
    cx.require_nonblocking("a polled command")?;
    let [a, b, c] = cx.queues(["a", "b", "c"])?;
    let (order, gate) = (StartOrder::new(), cx.gate(&a)?);
    let (first, second) = (Remote::new(), Remote::ending(Verdict::Leave));
    let first_end = first.enqueue(&a, plain().start_order(&order), &[], &[])?;
    let second_end = second.enqueue(&b, plain().start_order(&order), &[], &[])?;
    outcome(Remote::ending(Verdict::Leave).enqueue(&c, plain(), &[], &[]))?;
    assert_pending(&second_end);
    assert_eq!(second.calls.drain(), []);
    gate.open();
    second_end.wait()?;
    assert_eq!(first.calls.drain(), [Call::Start(Vec::new())]);
    first.verdict.post(Verdict::Leave);
    Ok(first_end.wait()?)
}

fn none_takes_the_place_of_one_that_never_started(cx: &Context) -> Outcome {
    cx.require_nonblocking("a polled command")?;
    let [a, b] = cx.queues(["a", "b"])?;
    let (order, gate, remote) = (
        StartOrder::new(),
        cx.gate(&a)?,
        Remote::ending(Verdict::Leave),
    );
    let enqueue = |queue| remote.enqueue(queue, plain().start_order(&order), &[], &[]);
    enqueue(&a)?;
    let behind = enqueue(&b);
    gate.fail("no input");
    let error = assert_fails(outcome(behind), ErrorKind::HostFunction);
    assert_mentions(&error, &["must start after queue \"a\" #2", "no input"]);
    // No call has returned the first failure yet.
    b.recover()?;
    assert_fails(outcome(enqueue(&b)), ErrorKind::HostFunction);
    b.recover()?;
    assert_eq!(remote.calls.drain(), []);
    assert_fails(a.finish(), ErrorKind::HostFunction);
    outcome(enqueue(&b))?;
    remote.await_start()
}

fn a_graph_refuses_it(cx: &Context) -> Outcome {
    let record = |queue: &Queue| Remote::new().enqueue(queue, plain(), &[], &[]).map(drop);
    assert_fails(cx.device()?.graph(record), ErrorKind::Unsupported);
    Ok(())
}
