//! Handles shared between threads.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::harness::prelude::*;

cases![
    threads_allocate_launch_wait_and_free_on_one_queue,
    threads_launch_one_kernel_with_their_own_arguments,
    no_launch_is_lost_when_threads_share_a_queue_and_a_buffer,
    no_launch_is_lost_when_threads_share_only_a_buffer,
    threads_that_name_two_buffers_in_opposite_orders_do_not_deadlock,
    a_download_never_sees_half_of_another_threads_write,
    one_threads_wait_does_not_block_anothers_enqueue,
    many_threads_wait_for_one_event,
    each_step_of_a_job_runs_on_a_new_thread,
    finishing_the_device_returns_while_another_thread_keeps_it_busy,
    threads_build_programs_at_the_same_time,
];

fn threads_allocate_launch_wait_and_free_on_one_queue(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    on_threads(20, |thread| {
        for round in 0..5 {
            let data = filled(&queue, thread as u32)?;
            kernels.step(&queue, &data, 10, round)?;
            queue.finish()?;
            expect_all(&queue, &data, thread as u32 * 10 + round)?;
        }
        Ok(())
    })
}

/// A driver keeps a kernel's arguments in the kernel, where another thread could replace them.
fn threads_launch_one_kernel_with_their_own_arguments(cx: &Context) -> Outcome {
    let kernels = cx.kernels()?;
    on_threads(8, |thread| {
        let queue = cx.queue()?;
        let data = filled(&queue, 0)?;
        for _ in 0..100 {
            kernels.step(&queue, &data, 1, 1 << thread)?;
        }
        expect_all(&queue, &data, 100 << thread)
    })
}

fn no_launch_is_lost_when_threads_share_a_queue_and_a_buffer(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 0)?;
    on_threads(8, |_| {
        (0..60).try_for_each(|_| Ok(kernels.step(&queue, &data, 1, 1)?))
    })?;
    expect_all(&queue, &data, 480)
}

fn no_launch_is_lost_when_threads_share_only_a_buffer(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 0)?;
    on_threads(6, |_| {
        let queue = cx.queue()?;
        (0..50).try_for_each(|_| Ok(kernels.step(&queue, &data, 1, 1)?))
    })?;
    expect_all(&queue, &data, 300)
}

/// If a command took its buffers one at a time, two of these could each come before the other.
fn threads_that_name_two_buffers_in_opposite_orders_do_not_deadlock(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let pair = [filled(&queue, 1)?, filled(&queue, 2)?];
    on_threads(4, |thread| {
        let (queue, from, to) = (cx.queue()?, &pair[thread % 2], &pair[1 - thread % 2]);
        (0..100).try_for_each(|_| Ok(queue.copy(from, to)?))
    })?;
    let winner = fetch(&queue, &pair[0])?[0];
    assert!(winner == 1 || winner == 2);
    pair.iter().try_for_each(|b| expect_all(&queue, b, winner))
}

fn a_download_never_sees_half_of_another_threads_write(cx: &Context) -> Outcome {
    let data = filled(&cx.queue()?, 0)?;
    on_threads(4, |thread| {
        let queue = cx.queue()?;
        for round in 0..50 {
            queue.write(&data, &[thread as u32 * 100 + round; LEN])?;
            let seen = fetch(&queue, &data)?;
            assert_same(&seen, &[seen[0]; LEN]);
        }
        Ok(())
    })
}

/// Some drivers hold a queue's lock while they wait for it.
fn one_threads_wait_does_not_block_anothers_enqueue(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let data = filled(&queue, 1)?;
    let gate = cx.gate(&queue)?;
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| queue.finish());
        std::thread::sleep(MOMENT);
        kernels.step(&queue, &data, 10, 2)?;
        assert!(!queue.record()?.is_complete()?);
        gate.open();
        waiter.join().expect("the waiter returns")?;
        expect_all(&queue, &data, 12)
    })
}

fn many_threads_wait_for_one_event(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (data, kernels) = (filled(&queue, 1)?, cx.kernels()?);
    kernels.slow_step(&queue, &data, 10, 2)?;
    let done = queue.record()?;
    on_threads(12, |_| {
        done.wait()?;
        assert!(done.is_complete()?);
        expect_all(&cx.queue()?, &data, 12)
    })
}

/// HIP and CUDA keep a current device for each thread, and a new thread has none.
fn each_step_of_a_job_runs_on_a_new_thread(cx: &Context) -> Outcome {
    fn elsewhere<T: Send>(step: impl FnOnce() -> T + Send) -> T {
        std::thread::scope(|scope| scope.spawn(step).join().expect("the step returns"))
    }
    let (device, kernels) = (cx.device()?, cx.kernels()?);
    let queue = elsewhere(|| device.queue())?;
    let data = elsewhere(|| queue.upload(&[1u32; LEN]))?;
    elsewhere(|| kernels.step(&queue, &data, 10, 2))?;
    let mut result = elsewhere(|| queue.download(&data))?;
    elsewhere(move || drop((queue, data)));
    assert_same(&elsewhere(|| result.wait())?, &[12; LEN]);
    Ok(())
}

fn finishing_the_device_returns_while_another_thread_keeps_it_busy(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let (data, stop) = (filled(&queue, 0)?, AtomicBool::new(false));
    let (launched, sender) = Mailbox::pair();
    on_threads(2, |thread| {
        if thread == 0 {
            let finished: Outcome = (0..5).try_for_each(|_| {
                launched.take()?;
                Ok(queue.device().finish()?)
            });
            stop.store(true, Ordering::Relaxed);
            return finished;
        }
        let (mut launches, mut previous) = (0, queue.record()?);
        while !stop.load(Ordering::Relaxed) {
            kernels.step(&queue, &data, 1, 1)?;
            launches += 1;
            sender.post(());
            std::mem::replace(&mut previous, queue.record()?).wait()?;
        }
        expect_all(&queue, &data, launches)
    })
}

fn threads_build_programs_at_the_same_time(cx: &Context) -> Outcome {
    let device = cx.device()?;
    on_threads(3, |thread| {
        let queue = cx.queue()?;
        let data = filled(&queue, thread as u32)?;
        Kernels::build(&device)?.step(&queue, &data, 10, 1)?;
        expect_all(&queue, &data, thread as u32 * 10 + 1)
    })
}
