//! Running part of a case in a process of its own.

use std::sync::atomic::Ordering;

use super::{Context, Outcome, Stop, lock};
use crate::runner::{Ending, Reply, Request, Worker, finish_step};

/// Tells a process which call of `Context::subprocess`, counted from 0, it was started for.
pub const STEP_VARIABLE: &str = "POLYQUEUE_CONFORMANCE_STEP";

impl Context {
    /// Runs `body` in a new process with these variables set, where an empty value unsets one. The
    /// process must then exit cleanly, with whatever work `body` left in flight.
    ///
    /// The new process runs the case from its start and passes over the other subprocesses, so
    /// what comes before this call should be cheap. `POLYQUEUE_BACKEND` and `POLYQUEUE_DEVICE` are
    /// unset there, and `device` still opens the device under test.
    pub fn subprocess(
        &self,
        variables: &[(&str, &str)],
        body: impl FnOnce() -> Outcome,
    ) -> Outcome {
        let step = self
            .subprocesses
            .fetch_add(1, Ordering::Relaxed)
            .to_string();
        match std::env::var(STEP_VARIABLE) {
            Ok(mine) if mine == step => finish_step(body),
            Ok(_) => return Ok(()),
            Err(_) => {}
        }
        let mut all = variables.to_vec();
        all.push((STEP_VARIABLE, &step));
        let mut worker = Worker::spawn(&all)?;
        let request = Request::Run {
            settings: self.settings.clone(),
            case: lock(&self.case).clone(),
            seed: self.seed(),
        };
        // Shorter than the case's own deadline, so that this is what reports a hang.
        let deadline = self.settings.deadline * 3 / 4;
        let reply = worker.ask(&request, deadline);
        eprint!("{}", worker.take_output());
        let problem = match reply {
            Ok(Reply::Ended(Ending::Passed, _)) => match worker.close(deadline) {
                Ok(()) => return Ok(()),
                Err(trouble) => format!("at exit, {trouble}"),
            },
            Ok(Reply::Ended(Ending::Skipped(reason), _)) => return Err(Stop::Skip(reason)),
            Ok(Reply::Ended(Ending::Failed(message), _)) => message,
            Ok(other) => format!("unexpected reply {other:?}"),
            Err(trouble) => trouble.to_string(),
        };
        Err(Stop::Fail(format!(
            "in a subprocess with {variables:?}: {problem}"
        )))
    }

    /// The backend of the device under test and its index there, without loading a driver.
    pub fn address(&self) -> (&str, usize) {
        (&self.settings.backend, self.settings.index)
    }
}
