//! Order in both directions, and what becomes of failures.

use polyqueue::NativeContext;

use super::{Pair, Witness, handle_of, is_host};
use crate::harness::prelude::*;

cases![
    steps_of_both_libraries_alternate_on_one_queue,
    another_queue_follows_their_work_and_they_follow_it,
    a_burst_has_gone_out_when_it_is_handed_back,
    handing_back_waits_for_what_is_held,
    handing_back_times_out_and_can_be_tried_again,
    handing_back_in_a_host_function_ahead_is_a_deadlock,
    a_borrower_follows_us_and_we_follow_the_borrower,
    lent_memory_is_not_reused_while_the_borrower_may_use_it,
    a_loan_ends_in_order_on_a_queue_that_has_failed,
    the_next_call_reports_a_fault,
    a_fault_on_another_queue_leaves_lent_memory_stale,
    adopted_handles_outlive_us_and_their_owners_go_last,
    what_cannot_be_adopted_is_refused,
];

fn steps_of_both_libraries_alternate_on_one_queue(cx: &Context) -> Outcome {
    let pair = Pair::new(cx)?;
    let (theirs, memory) = pair.their_buffer(0)?;
    for digit in [1, 3, 5] {
        pair.their_step(&theirs, digit)?;
        let ours = pair.import(memory, LEN, theirs.clone())?;
        pair.kernels.slow_step(&pair.shared, &ours, 10, digit + 1)?;
        pair.shared.hand_back(&ours)?;
    }
    pair.their_step(&theirs, 7)?;
    expect_all(&pair.theirs, &theirs, 1_234_567)
}

fn another_queue_follows_their_work_and_they_follow_it(cx: &Context) -> Outcome {
    let pair = Pair::new(cx)?;
    let (theirs, memory) = pair.their_buffer(0)?;
    pair.their_step(&theirs, 1)?;
    let ours = pair.import(memory, LEN, theirs.clone())?;
    for digit in [2, 5] {
        pair.kernels.step(&pair.own, &ours, 10, digit)?;
        pair.kernels.slow_step(&pair.own, &ours, 10, digit + 1)?;
        pair.shared.hand_back(&ours)?;
        pair.their_step(&theirs, digit + 2)?;
        pair.shared.take_over(&ours)?;
    }
    expect_all(&pair.own, &ours, 1_234_567)
}

/// Such a burst is batched on our own queue, and must not be on theirs.
fn a_burst_has_gone_out_when_it_is_handed_back(cx: &Context) -> Outcome {
    let pair = Pair::new(cx)?;
    let (theirs, memory) = pair.their_buffer(1)?;
    let (ours, mut expected) = (pair.import(memory, LEN, theirs.clone())?, 1_u32);
    for queue in [&pair.shared, &pair.own].repeat(3) {
        pair.shared.take_over(&ours)?;
        (0..30).try_for_each(|_| pair.kernels.step(queue, &ours, 1, 1))?;
        pair.shared.hand_back(&ours)?;
        pair.their_kernels.step(&pair.theirs, &theirs, 3, 0)?;
        pair.let_them_go()?;
        expected = (expected + 30) * 3;
    }
    expect_all(&pair.theirs, &theirs, expected)
}

fn handing_back_waits_for_what_is_held(cx: &Context) -> Outcome {
    let pair = Pair::new(cx)?;
    for queue in [&pair.shared, &pair.own] {
        let (theirs, memory) = pair.their_buffer(0)?;
        let ours = pair.import(memory, LEN, theirs.clone())?;
        let gate = cx.gate(queue)?;
        pair.kernels.step(queue, &ours, 10, 1)?;
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(MOMENT);
                gate.open();
            });
            pair.shared.hand_back(&ours)?;
            pair.their_kernels.step(&pair.theirs, &theirs, 10, 2)?;
            pair.let_them_go()
        })?;
        expect_all(&pair.theirs, &theirs, 12)?;
    }
    Ok(())
}

fn handing_back_times_out_and_can_be_tried_again(cx: &Context) -> Outcome {
    cx.require_nonblocking("a launch")?;
    let pair = Pair::with(cx, |options| options.timeout(Some(IMPATIENCE)))?;
    let ours = pair.own.alloc::<u32>(LEN)?;
    let gate = cx.gate(&pair.own)?;
    pair.own.fill(&ours, 7)?;
    // SAFETY: nobody borrows it.
    let error = assert_fails(unsafe { pair.shared.lend(&ours) }, ErrorKind::Timeout);
    assert_mentions(&error, &["\"own\"", "host function"]);
    gate.open();
    pair.own.record()?.wait_timeout(PATIENCE)?;
    Ok(pair.shared.hand_back(&ours)?)
}

fn handing_back_in_a_host_function_ahead_is_a_deadlock(cx: &Context) -> Outcome {
    let pair = Pair::new(cx)?;
    let (ours, (heard, tell)) = (filled(&pair.shared, 0)?, Mailbox::pair());
    let shared = pair.shared.clone();
    pair.shared.host_fn(move || {
        tell.post(shared.hand_back(&ours));
        Ok(())
    })?;
    assert_fails(heard.take()?, ErrorKind::Deadlock);
    Ok(pair.shared.finish()?)
}

fn a_borrower_follows_us_and_we_follow_the_borrower(cx: &Context) -> Outcome {
    let pair = Pair::new(cx)?;
    let whole = pair.own.zeros::<u32>(LEN + 3)?;
    let ours = whole.slice(3..)?;
    for digit in [1, 3] {
        pair.kernels.slow_step(&pair.own, &ours, 10, digit)?;
        // SAFETY: their step is in the shared queue before the loan ends.
        let loan = unsafe { pair.shared.lend(&ours) }?;
        pair.their_step(&pair.borrow(loan.memory())?, digit + 1)?;
    }
    pair.kernels.step(&pair.own, &ours, 10, 5)?;
    expect_all(&pair.own, &whole.slice(..3)?, 0)?;
    expect_all(&pair.own, &ours, 12345)
}

/// Lends a buffer and drops it. They read it late, while we fill whatever memory we can get.
fn lend_and_drop(pair: &Pair, meanwhile: impl FnOnce() -> Outcome) -> Outcome {
    let (delay, result) = (filled(&pair.theirs, 0)?, filled(&pair.theirs, 0)?);
    pair.their_step(&delay, 0)?;
    // SAFETY: their copy is in the shared queue before the loan ends.
    let loan = unsafe { pair.shared.lend(&filled(&pair.own, 7)?) }?;
    let scribble = || each_filled(&pair.own, [9; 4]);
    let during = scribble()?;
    pair.own.finish()?;
    meanwhile()?;
    (0..3).try_for_each(|_| pair.their_step(&delay, 0))?;
    pair.theirs.copy(&pair.borrow(loan.memory())?, &result)?;
    pair.let_them_go()?;
    drop(loan);
    let after = scribble()?;
    pair.own.finish()?;
    expect_all(&pair.theirs, &result, 7)?;
    drop((during, after));
    pair.own.device().trim()?;
    assert_eq!(pair.own.device().memory_usage().live, 0);
    Ok(())
}

fn lent_memory_is_not_reused_while_the_borrower_may_use_it(cx: &Context) -> Outcome {
    lend_and_drop(&Pair::new(cx)?, || Ok(()))
}

fn a_loan_ends_in_order_on_a_queue_that_has_failed(cx: &Context) -> Outcome {
    let pair = Pair::new(cx)?;
    lend_and_drop(&pair, || Ok(pair.shared.cancel()?))?;
    Ok(pair.shared.recover()?)
}

/// Launches a kernel that faults, behind a step that keeps that from being known at once.
fn stray(cx: &Context, pair: &Pair, queue: &Queue, data: &Buffer<u32>) -> Outcome {
    cx.require_nonblocking("a launch")?;
    let kernel = stray_kernel(cx, queue.device())?;
    pair.kernels.slow_step(queue, data, 0, LEN as u32)?;
    Ok(queue.launch_checked(&kernel, Grid::linear(1), (data,))?)
}

fn the_next_call_reports_a_fault(cx: &Context) -> Outcome {
    let pair = Pair::adopted(cx)?;
    let (theirs, memory) = pair.their_buffer(0)?;
    let ours = pair.import(memory, LEN, theirs.clone())?;
    stray(cx, &pair, &pair.shared, &ours)?;
    let handed_back = pair.shared.hand_back(&ours);
    drop(ours);
    pair.their_step(&theirs, 1)?;
    expect_all(&pair.theirs, &theirs, LEN as u32 * 10 + 1)?;
    let next = handed_back.and_then(|()| pair.import::<u32>(memory, LEN, theirs));
    assert_fails_with(next, ErrorKind::KernelFault, &["stray"]);
    Ok(pair.shared.recover()?)
}

fn a_fault_on_another_queue_leaves_lent_memory_stale(cx: &Context) -> Outcome {
    let pair = Pair::new(cx)?;
    let ours = filled(&pair.own, 0)?;
    stray(cx, &pair, &pair.own, &ours)?;
    // SAFETY: nobody borrows it.
    let lend = || unsafe { pair.shared.lend(&ours) }.map(drop);
    let read = lend().and_then(|()| fetch(&pair.shared, &ours));
    assert_fails(read, ErrorKind::KernelFault);
    assert_fails(pair.own.finish(), ErrorKind::KernelFault);
    pair.shared.recover()?;
    assert_fails(lend(), ErrorKind::KernelFault);
    Ok(())
}

fn adopted_handles_outlive_us_and_their_owners_go_last(cx: &Context) -> Outcome {
    let (device, theirs) = (cx.device()?, cx.queue()?);
    cx.require(!is_host(&theirs), "a context to adopt")?;
    let ([of_context, of_queue], handle) = (<[Witness; 2]>::default(), handle_of(&theirs)?);
    // SAFETY: the case keeps both until the owners have been dropped.
    let (ours, shared) = unsafe {
        let ours = Device::adopt(device.native_context(), of_context.owner(), &Options::new())?;
        let shared = ours.adopt_queue(handle, of_queue.owner(), &QueueOptions::new())?;
        (ours, shared)
    };
    assert_eq!(ours.native_context(), device.native_context());
    assert_eq!(handle_of(&shared)?, handle);
    assert_fails(shared.begin_range(), ErrorKind::Unsupported);
    let gate = cx.gate(&shared)?;
    let data = filled(&shared, 1)?;
    drop((ours, shared));
    std::thread::sleep(MOMENT);
    assert_eq!(of_queue.owners(), 1);
    gate.open();
    of_queue.wait_for_none()?;
    assert_eq!(of_context.owners(), 1);
    drop(data);
    of_context.wait_for_none()?;
    expect_all(&theirs, &filled(&theirs, 2)?, 2)
}

fn what_cannot_be_adopted_is_refused(cx: &Context) -> Outcome {
    let (device, owners) = (cx.device()?, Witness::default());
    let native: NativeContext = device.native_context();
    // SAFETY: each is refused before a driver is given a handle that is not valid.
    let adopt = |native| unsafe { Device::adopt(native, owners.owner(), &Options::new()) };
    let unknown = NativeContext {
        device: 999 as _,
        ..native
    };
    assert_fails_with(adopt(unknown), ErrorKind::NoDevice, &["0x3e7"]);
    let (context, queue): (usize, usize) = match native.backend {
        // The second is the per-thread stream.
        Backend::Hip | Backend::Cuda => (1, 2),
        _ => (0, 0),
    };
    if native.backend != Backend::Cuda {
        let context = context as _;
        assert_fails(
            adopt(NativeContext { context, ..native }),
            ErrorKind::InvalidArgument,
        );
    }
    // SAFETY: as above.
    let adopted = unsafe { device.adopt_queue(queue as _, owners.owner(), &QueueOptions::new()) };
    assert_fails(adopted, ErrorKind::InvalidArgument);
    owners.wait_for_none()
}
