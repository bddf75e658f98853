//! Events and results as futures, under an executor that knows nothing of them.

use std::pin::pin;
use std::sync::Arc;
use std::task::{self, Poll, Wake, Waker};

use pollster::block_on;

use crate::harness::prelude::*;

cases![
    an_event_can_be_awaited,
    downloads_can_be_awaited_in_a_loop,
    a_future_wakes_its_task_with_no_further_call,
    a_future_wakes_the_task_that_polled_it_last,
    a_future_can_move_to_another_thread,
    a_future_gets_the_failure,
    a_future_times_out_and_can_be_awaited_again,
    dropping_a_polled_future_cancels_nothing_and_frees_its_waker,
    a_result_is_handed_out_once,
    a_waker_can_call_the_library,
];

/// Posts its name when it is woken.
struct Bell(&'static str, Mailbox<&'static str>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.1.post(self.0);
    }
}

fn poll_once<F: Future + Unpin>(future: &mut F, waker: impl Into<Waker>) -> Poll<F::Output> {
    pin!(future).poll(&mut task::Context::from_waker(&waker.into()))
}

fn an_event_can_be_awaited(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    cx.kernels()?.slow_step(&queue, &data, 10, 2)?;
    let event = queue.record()?;
    block_on(event.clone())?;
    assert!(event.is_complete()?);
    expect_all(&queue, &data, 12)
}

fn downloads_can_be_awaited_in_a_loop(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 0)?;
    block_on(async {
        for round in 1..=50 {
            kernels.step(&queue, &data, 1, 1)?;
            assert_same(&queue.download(&data)?.await?, &[round; LEN]);
        }
        Ok(())
    })
}

fn a_future_wakes_its_task_with_no_further_call(cx: &Context) -> Outcome {
    let (queue, (rung, bell)) = (cx.queue()?, Mailbox::pair());
    let gate = cx.gate(&queue)?;
    let mut result = queue.download(&filled(&queue, 4)?)?;
    assert!(poll_once(&mut result, Arc::new(Bell("task", bell.clone()))).is_pending());
    gate.open();
    loop {
        rung.take()?;
        if let Poll::Ready(values) = poll_once(&mut result, Arc::new(Bell("task", bell.clone()))) {
            assert_same(&values?, &[4; LEN]);
            return Ok(());
        }
    }
}

fn a_future_wakes_the_task_that_polled_it_last(cx: &Context) -> Outcome {
    let (queue, (rung, bell)) = (cx.queue()?, Mailbox::pair());
    let gate = cx.gate(&queue)?;
    let mut future = queue.record()?.into_future();
    for name in ["old", "new"] {
        assert!(poll_once(&mut future, Arc::new(Bell(name, bell.clone()))).is_pending());
    }
    gate.open();
    while rung.take()? != "new" {}
    Ok(block_on(future)?)
}

fn a_future_can_move_to_another_thread(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let gate = cx.gate(&queue)?;
    let mut result = queue.download(&filled(&queue, 4)?)?;
    assert!(poll_once(&mut result, Waker::noop().clone()).is_pending());
    let task = std::thread::spawn(move || block_on(result));
    gate.open();
    assert_same(&task.join().expect("the task returns")?, &[4; LEN]);
    Ok(())
}

fn a_future_gets_the_failure(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (data, gate) = (filled(&queue, 4)?, cx.gate(&queue)?);
    let mut result = queue.download(&data)?;
    assert!(poll_once(&mut result, Waker::noop().clone()).is_pending());
    gate.fail("no luck");
    assert_caused_by(block_on(result), "no luck");
    Ok(())
}

fn a_future_times_out_and_can_be_awaited_again(cx: &Context) -> Outcome {
    let [queue] = cx.impatient()?.queues(["stuck"])?;
    let gate = Gate::host_function(&queue)?;
    let mut result = queue.download(&filled(&queue, 4)?)?;
    let error = assert_fails(block_on(&mut result), ErrorKind::Timeout);
    assert_mentions(&error, &["stuck", "host function"]);
    gate.open();
    result.event().wait_timeout(PATIENCE)?;
    assert_same(&block_on(result)?, &[4; LEN]);
    Ok(())
}

fn dropping_a_polled_future_cancels_nothing_and_frees_its_waker(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (gate, bell) = (cx.gate(&queue)?, Arc::new(Bell("", Mailbox::pair().0)));
    let data = filled(&queue, 4)?;
    assert!(poll_once(&mut queue.download(&data)?, bell.clone()).is_pending());
    eventually("the waker is freed", || Ok(Arc::strong_count(&bell) == 1))?;
    gate.open();
    expect_all(&queue, &data, 4)
}

fn a_result_is_handed_out_once(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let mut result = queue.download(&filled(&queue, 4)?)?;
    assert_same(&result.wait()?, &[4; LEN]);
    assert_fails(result.wait(), ErrorKind::InvalidArgument);
    assert_fails(block_on(&mut result), ErrorKind::InvalidArgument);
    assert!(result.event().is_complete()?);
    Ok(())
}

/// Some executors poll a task from inside its waker.
fn a_waker_can_call_the_library(cx: &Context) -> Outcome {
    struct Recorder(Queue, Mailbox<polyqueue::Result<Event>>);
    impl Wake for Recorder {
        fn wake(self: Arc<Self>) {
            self.1.post(self.0.record());
        }
    }
    let (queue, (events, sender)) = (cx.queue()?, Mailbox::pair());
    let gate = cx.gate(&queue)?;
    let mut result = queue.download(&filled(&queue, 4)?)?;
    assert!(poll_once(&mut result, Arc::new(Recorder(queue, sender))).is_pending());
    gate.open();
    events.take()??.wait()?;
    assert_same(&result.wait()?, &[4; LEN]);
    Ok(())
}
