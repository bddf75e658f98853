//! Spreads the cases of a run over child processes, and turns what they do into results.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::protocol::{Ending, Reply, Request};
use super::worker::{Trouble, Worker};
use crate::expectations::Expectations;
use crate::harness::{Case, Settings};
use crate::report::{CaseResult, DeviceReport, Status};

/// The name of the extra result that appears when a child does not exit cleanly after its cases.
const EXIT_CHECK: &str = "runner::the_process_exits_cleanly";

/// `Settings` carries these, so that a case can open other devices and choose other options.
const CHOICES: [(&str, &str); 4] = [
    ("POLYQUEUE_BACKEND", ""),
    ("POLYQUEUE_DEVICE", ""),
    ("POLYQUEUE_FORCE_BLOCKING", ""),
    ("POLYQUEUE_TIMEOUT", ""),
];

/// The variables without which a case would be skipped, or run in another way, when it is repeated.
const MODES: [&str; 9] = [
    "POLYQUEUE_BATCH",
    "POLYQUEUE_CHECK",
    "POLYQUEUE_COMPILE_ONLY",
    "POLYQUEUE_DISABLE_WORKAROUNDS",
    "POLYQUEUE_DISRUPTIVE",
    "POLYQUEUE_FORCE_BLOCKING",
    "POLYQUEUE_LARGE",
    "POLYQUEUE_SOAK_STEPS",
    "POLYQUEUE_TIMEOUT",
];

/// What to run on each device, and how.
pub struct Plan {
    /// The chosen cases.
    pub cases: Vec<Case>,
    /// How many times each runs.
    pub repeat: usize,
    /// The seed of the first round; each later round adds one.
    pub seed: u64,
    /// How many children run at once.
    pub jobs: usize,
    /// How long a case may take.
    pub deadline: Duration,
    /// Whether each case gets a child of its own.
    pub isolate: bool,
    /// Whether to start no more cases once one has failed.
    pub fail_fast: bool,
    /// The known failures.
    pub expectations: Expectations,
}

/// A plan and the device that it runs on.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub plan: &'a Plan,
    pub device: &'a DeviceReport,
    pub settings: &'a Settings,
}

impl Plan {
    /// The number of results that a device gives.
    pub fn total(&self) -> usize {
        self.cases.len().saturating_mul(self.repeat)
    }
}

impl Target<'_> {
    /// Runs the plan. `observe` sees results as they come, and they are returned in the plan's order.
    pub fn run(self, mut observe: impl FnMut(&CaseResult)) -> Vec<CaseResult> {
        let next = AtomicUsize::new(0);
        let (sender, finished) = mpsc::channel();
        let mut results: Vec<(usize, CaseResult)> = std::thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, self.plan.jobs.min(self.plan.total())) {
                let next = &next;
                scope.spawn(move || self.work(next, &sender));
            }
            let finished = finished.iter();
            finished.inspect(|(_, result)| observe(result)).collect()
        });
        results.sort_by_key(|(position, _)| *position);
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn work(self, next: &AtomicUsize, results: &mpsc::Sender<(usize, CaseResult)>) {
        let plan = self.plan;
        let report = |position, result: CaseResult| {
            if plan.fail_fast && result.status.is_failure() {
                next.fetch_max(plan.total(), Ordering::Relaxed);
            }
            let _ = results.send((position, result));
        };
        let retire = |worker: Option<Worker>| {
            if let Some(result) = worker.and_then(|worker| self.check_exit(worker)) {
                report(usize::MAX, result);
            }
        };
        let mut worker = None;
        loop {
            let position = next.fetch_add(1, Ordering::Relaxed);
            if position >= plan.total() {
                return retire(worker);
            }
            let case = &plan.cases[position % plan.cases.len()];
            let seed = plan.seed.wrapping_add((position / plan.cases.len()) as u64);
            let (result, reusable) = self.run_case(&mut worker, case, seed);
            report(position, result);
            if plan.isolate || !reusable {
                retire(worker.take());
            }
        }
    }

    /// Runs a case, on a new child if there is none. A child that fails is killed.
    fn run_case(self, slot: &mut Option<Worker>, case: &Case, seed: u64) -> (CaseResult, bool) {
        let request = Request::Run {
            settings: self.settings.clone(),
            case: case.name.clone(),
            seed,
        };
        let mut result = CaseResult::passed(&case.name, seed);
        let mut reusable = false;
        let start = Instant::now();
        match slot.take().map_or_else(|| Worker::spawn(&CHOICES), Ok) {
            Err(error) => result.end(Status::Crashed, format!("no child process: {error}")),
            Ok(mut worker) => {
                match worker.ask(&request, self.plan.deadline) {
                    Ok(Reply::Ended(ending, fit)) => {
                        reusable = fit;
                        match ending {
                            Ending::Passed => {}
                            Ending::Skipped(reason) => result.end(Status::Skipped, reason),
                            Ending::Failed(message) => result.end(Status::Failed, message),
                        }
                    }
                    Ok(other) => result.end(Status::Crashed, format!("a stray reply: {other:?}")),
                    Err(trouble) => result.end(status_of(&trouble), trouble.to_string()),
                }
                result.output = worker.take_output();
                *slot = (!result.status.is_failure()).then_some(worker);
            }
        }
        result.seconds = start.elapsed().as_secs_f64();
        let expectations = &self.plan.expectations;
        expectations.judge(self.device, self.settings.blocking, &mut result);
        if result.status.is_failure() {
            result.repeat = Some(self.command_for(&case.name, seed));
        }
        (result, reusable)
    }

    fn check_exit(self, mut worker: Worker) -> Option<CaseResult> {
        let trouble = worker.close(self.plan.deadline).err()?;
        let mut result = CaseResult::passed(EXIT_CHECK, self.plan.seed);
        result.end(status_of(&trouble), format!("after its cases, {trouble}"));
        result.output = worker.take_output();
        Some(result)
    }

    fn command_for(self, case: &str, seed: u64) -> String {
        let assignment = |name: &&str| {
            let value: String = std::env::var(name).ok().filter(|own| !own.is_empty())?;
            Some(format!("{name}={} ", shell_words::quote(&value)))
        };
        let mode: String = MODES.iter().filter_map(assignment).collect();
        let DeviceReport { backend, index, .. } = self.device;
        format!("{mode}polyqueue conform {case} --backend {backend} --device {index} --seed {seed}")
    }
}

fn status_of(trouble: &Trouble) -> Status {
    match trouble {
        Trouble::Hung(..) => Status::Hung,
        Trouble::Crashed(_) => Status::Crashed,
    }
}
