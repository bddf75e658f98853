//! Runs a queue's host functions.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Instant;

use polyqueue_backends::Queue as _;

use super::held::Held;
use super::scheduler::{Locked, Scheduler, State};
use crate::command::Command;
use crate::command::host_step::{Code, HostStep, Phase};
use crate::command::operation::Operation;
use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::sys::workers::{self, Foreign};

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

/// Runs the first held command, which `is_ready`, and submits what it held back.
pub fn run(mut locked: Locked<'_>) -> Locked<'_> {
    let queue = locked.queue;
    let State {
        held, in_flight, ..
    } = &mut *locked;
    held.entries[0].note_release();
    let step: &mut HostStep = first_step(held);
    step.phase = Phase::Running(Instant::now());
    let code = step.code.0.take().expect("present until it runs");
    let handles = step
        .is_native
        .then(|| in_flight.queue.call(|queue| queue.native()));
    let call = move || match code {
        Code::Host(code) => code(),
        Code::Native(code) => code(handles.expect("asked for")?),
    };
    // The user's error is put into words here, because its `Display` is their code too.
    let described = |error: BoxError| (format!("failed: {error}"), Some(Foreign(Some(error))));
    drop(locked);
    let failure = run_as(queue, || {
        workers::catch_panic(|| call().err().map(described))
    })
    .unwrap_or_else(|message| Some((format!("panicked: {message}"), None)));
    let mut locked = queue.lock();
    let result: Result<()> = failure.map_or(Ok(()), |(what, source)| {
        let (timeline, command) = (&queue.timeline, &locked.held.entries[0]);
        let advice = "what depends on it is skipped until `Queue::recover`";
        let message = format!(
            "{timeline} {command} on {} {what}; {advice}",
            queue.context.hardware
        );
        Err(Error::with_source(
            ErrorKind::HostFunction,
            message,
            source.map(|source| Box::new(source) as _),
        ))
    });
    first_step(&mut locked.held).phase = Phase::Finished(result);
    locked.advance();
    locked
}

fn first_step(held: &mut Held) -> &mut HostStep {
    match &mut held.entries[0].command {
        Command::Owned(Operation::Host(step)) => step,
        _ => unreachable!("a host step stays first until it has finished"),
    }
}
