//! Making a queue fail, or stall.

use std::sync::{OnceLock, mpsc};
use std::time::{Duration, Instant};

use polyqueue::{Device, Error, ErrorKind, Grid, Kernel, Program, Queue};

use super::check::{assert_fails, assert_mentions};
use super::gate::Mailbox;
use super::{Context, Outcome};

/// The text of the error with which `fail_behind` fails a queue.
pub const CAUSE: &str = "failed on purpose";

/// Runs `enqueue` while `queue` is held back, then fails the queue ahead of what was enqueued.
pub fn fail_behind<T>(
    cx: &Context,
    queue: &Queue,
    enqueue: impl FnOnce() -> Outcome<T>,
) -> Outcome<T> {
    let gate = cx.gate(queue)?;
    let (failure, enqueued) = (queue.record()?, enqueue()?);
    gate.fail(CAUSE);
    assert_caused_by(failure.wait(), CAUSE);
    Ok(enqueued)
}

/// Checks that a call gave the failure of the host function whose error had this text.
#[track_caller]
pub fn assert_caused_by<T>(result: polyqueue::Result<T>, text: &str) -> Error {
    let error = assert_fails(result, ErrorKind::HostFunction);
    assert_mentions(&error, &[text]);
    error
}

/// Makes a call, about `micros` after whose start another thread cancels `queue`.
pub fn racing_a_cancel<T>(queue: &Queue, micros: u64, call: impl FnOnce() -> T) -> T {
    let began: OnceLock<Instant> = OnceLock::new();
    let is_due = |began: &Instant| began.elapsed() >= Duration::from_micros(micros);
    let (is_ready, ready) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            drop(is_ready);
            while !began.get().is_some_and(is_due) {
                std::thread::yield_now();
            }
            queue.cancel().expect("the device is not lost");
        });
        _ = ready.recv();
        began.get_or_init(Instant::now);
        call()
    })
}

/// Enqueues a host function that sleeps.
pub fn sleep_on(queue: &Queue, time: Duration) -> polyqueue::Result<()> {
    queue.host_fn(move || {
        std::thread::sleep(time);
        Ok(())
    })
}

/// Builds, on a `Context::host`, a kernel that touches no memory and runs until something is posted.
pub fn kernel_that_waits(
    host: &Context,
    name: &str,
    params: &str,
) -> Outcome<(Kernel, Mailbox<()>)> {
    let (released, release) = Mailbox::<()>::pair();
    let program = Program::portable(&format!("kernel void {name}({params}) {{}}"))
        .host_kernel(name, move |_| drop(released.take()));
    Ok((host.kernel(&program, name)?, release))
}

/// A kernel named `stray`, ready for a checked launch, that writes where its buffer's first element says.
pub fn stray_kernel(cx: &Context, device: &Device) -> Outcome<Kernel> {
    let program = Program::portable("kernel void stray(global uint *x) { x[x[0]] = 0; }");
    let kernel = cx.supported(
        device
            .build(&program)
            .and_then(|module| module.kernel("stray")),
    )?;
    cx.supported(kernel.prepare_checked())?;
    Ok(kernel)
}

/// Launches, on a `Context::host`, a kernel named `overrun` that faults. Returns what the launch did.
pub fn launch_fault(host: &Context, queue: &Queue) -> Outcome<polyqueue::Result<()>> {
    let program = Program::portable("kernel void overrun(global uint *data) {}")
        .host_kernel("overrun", |batch| batch.buffer::<u32>(0).set(1, 0));
    let (kernel, data) = (host.kernel(&program, "overrun")?, queue.alloc::<u32>(1)?);
    // SAFETY: a Rust kernel's accesses are checked, so its overrun is a panic.
    Ok(unsafe { queue.launch(&kernel, Grid::linear(1), (&data,)) })
}
