//! Runs a queue's host functions.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Poll;
use std::time::Instant;

use super::held::Held;
use super::scheduler::{Locked, Scheduler, State};
use crate::command::{Code, Command, HostStep, Operation, Phase, Runner};
use crate::error::{BoxError, Error, ErrorKind};
use crate::sys::{Foreign, workers};

thread_local! {
    /// The id of the queue whose host function this thread is running, or 0. It has no destructor,
    /// so it can be read at exit.
    static CURRENT: Cell<u64> = const { Cell::new(0) };
}

pub fn is_current() -> bool {
    CURRENT.get() != 0
}

/// The queue whose host function this thread is running. That is its first held command.
pub fn current() -> Option<Arc<Scheduler>> {
    is_current().then(|| Scheduler::with_id(CURRENT.get()))?
}

/// Runs `code` as the host function of `queue`, so that its waits are checked for deadlock.
pub fn run_as<T>(queue: &Scheduler, code: impl FnOnce() -> T) -> T {
    struct Restore(u64);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }
    let _restore = Restore(CURRENT.get());
    CURRENT.set(queue.timeline.id);
    code()
}

pub fn is_ready(state: &State) -> bool {
    (state.held.entries.front())
        .is_some_and(|first| first.command.host_step().is_some_and(HostStep::is_ready))
}

/// Runs command `seq` on its caller's thread, if it only enqueues and nothing holds it. Then unlocks.
#[inline(never)]
pub fn run_if_own(locked: Locked<'_>, seq: u64) {
    let own = locked.held.entries.front().filter(|first| first.seq == seq);
    let own = own.and_then(|first| first.command.host_step());
    // In a range, the caller holds its lock too.
    if own.is_some_and(|step| step.is_ready() && step.only_enqueues)
        && !locked.queue.has_range.load(Ordering::SeqCst)
    {
        drop(run(locked, Runner::Dedicated));
    }
}

/// Runs the first held command, which `is_ready`, and submits what it held back.
pub fn run(mut locked: Locked<'_>, runner: Runner) -> Locked<'_> {
    let queue = locked.queue;
    let state: &mut State = &mut locked;
    state.held.entries[0].note_release();
    let step: &mut HostStep = first_step(&mut state.held);
    step.phase = Phase::Running(Instant::now());
    let code = step.code.0.take().expect("present until it runs");
    let (is_native, is_polled) = (step.is_native, step.is_polled);
    let handles = is_native.then(|| state.in_flight.lend());
    let mut paused: Option<Code> = None;
    let call = || match code {
        Code::Host(code) => code(),
        Code::Native(code) => code(handles.expect("asked for")?),
        Code::Polled(mut code) => match code(runner, handles) {
            Poll::Ready(result) => result,
            Poll::Pending => {
                paused = Some(Code::Polled(code));
                Ok(())
            }
        },
    };
    // The user's error is put into words here, because its `Display` is their code too.
    let described = |error: BoxError| (format!("failed: {error}"), Some(Foreign(Some(error))));
    drop(locked);
    let caught = || workers::catch_panic(|| call().err().map(described));
    let failure =
        run_as(queue, caught).unwrap_or_else(|why| Some((format!("panicked: {why}"), None)));
    let mut locked = queue.lock();
    if is_native {
        let state: &mut State = &mut locked;
        state.held.entries[0].parts_issued = usize::from(!is_polled);
        state.in_flight.take_back(first_step(&mut state.held));
    }
    if paused.is_some() {
        let step: &mut HostStep = first_step(&mut locked.held);
        (step.code.0, step.phase) = (paused, Phase::Paused);
        return locked;
    }
    let error = failure.map(|(what, source)| {
        let (timeline, command) = (&queue.timeline, &locked.held.entries[0]);
        let (device, source) = (queue.context.hardware, source.map(|s| Box::new(s) as _));
        let advice = "what depends on it is skipped until `Queue::recover`";
        let message = format!("{timeline} {command} on {device} {what}; {advice}");
        Error::with_source(ErrorKind::HostFunction, message, source)
    });
    first_step(&mut locked.held).phase = Phase::Finished(error.map_or(Ok(()), Err));
    locked.advance();
    locked
}

fn first_step(held: &mut Held) -> &mut HostStep {
    match &mut held.entries[0].command {
        Command::Owned(Operation::Host(step)) => step,
        _ => unreachable!("a host step stays first until it has finished"),
    }
}
