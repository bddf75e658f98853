//! `polyqueue conform`

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use polyqueue::Backend;

use super::Misuse;
use crate::expectations::Expectations;
use crate::harness::{Case, all_cases};
use crate::report::{CaseResult, Console, Report, Run, Status, write_junit};
use crate::runner::{Opened, Plan, Reply, Request, Target, Worker};

/// The name of the one result of a run that has no device.
const DEVICE_CHECK: &str = "runner::a_device_opens";

#[derive(clap::Args)]
pub struct Arguments {
    /// Run only the cases whose names contain one of these; a whole name chooses just that case
    filter: Vec<String>,
    /// Leave out the cases whose names contain this
    #[arg(long, value_name = "FILTER")]
    skip: Vec<String>,
    /// The backend: hip, cuda, level-zero, opencl or host [default: POLYQUEUE_BACKEND]
    #[arg(long, value_name = "B", value_delimiter = ',')]
    backend: Vec<Backend>,
    /// An index within the backend, or part of a name [default: POLYQUEUE_DEVICE]
    #[arg(long, value_name = "D", conflicts_with = "all")]
    device: Option<String>,
    /// Test every device of the allowed backends
    #[arg(long)]
    all: bool,
    /// Fail, instead of skipping, if there is no such device
    #[arg(long)]
    require_device: bool,
    /// Print the names of the cases, and run none
    #[arg(long)]
    list: bool,
    /// Run each case this many times, with the next seed each time
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroUsize,
    /// The seed of the random cases
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// How many child processes run cases at once
    #[arg(long, short, value_name = "N", default_value = "2")]
    jobs: NonZeroUsize,
    /// How long a case may take before it counts as hung
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    deadline: u32,
    /// Start a new process for every case, not only after a failure
    #[arg(long)]
    isolate: bool,
    /// Start no more cases on a device once one has failed
    #[arg(long)]
    fail_fast: bool,
    /// Also read known failures from this file
    #[arg(long, value_name = "FILE")]
    expect: Vec<PathBuf>,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print a line for every case
    #[arg(long, short)]
    verbose: bool,
}

/// A choice of device, as values of `POLYQUEUE_BACKEND` and `POLYQUEUE_DEVICE`.
struct Choice {
    backend: String,
    device: String,
    required: bool,
}

pub fn run(arguments: &Arguments) -> Result<bool, Misuse> {
    let every_case = all_cases();
    let plan = Plan {
        expectations: Expectations::load(&arguments.expect, &every_case).map_err(Misuse)?,
        cases: select(every_case, arguments)?,
        repeat: arguments.repeat.get(),
        seed: arguments.seed,
        jobs: arguments.jobs.get(),
        deadline: Duration::from_secs(arguments.deadline.into()),
        blocking: forced_blocking(),
        isolate: arguments.isolate,
        fail_fast: arguments.fail_fast,
    };
    if arguments.list {
        for case in &plan.cases {
            anstream::println!("{}", case.name);
        }
        return Ok(true);
    }
    // A path that cannot be written is better found before a long run than after it.
    for path in [&arguments.json, &arguments.junit].into_iter().flatten() {
        save(path, |_| Ok(()))?;
    }
    let choices = choices(arguments)?;
    let runs = choices.iter().map(|c| test(&plan, c, arguments.verbose));
    let report = Report::new(runs.collect::<Result<_, _>>()?, plan.blocking);
    if let Some(path) = &arguments.json {
        save(path, |file| {
            serde_json::to_writer_pretty(&mut *file, &report)?;
            writeln!(file)
        })?;
    }
    if let Some(path) = &arguments.junit {
        save(path, |file| write_junit(&report, file))?;
    }
    Ok(report.success)
}

fn select(mut cases: Vec<Case>, arguments: &Arguments) -> Result<Vec<Case>, Misuse> {
    let mut chosen = vec![arguments.filter.is_empty(); cases.len()];
    for filter in &arguments.filter {
        let whole = cases.iter().any(|case| case.name == *filter);
        let matches = |case: &Case| case.name == *filter || (!whole && case.name.contains(filter));
        if !cases.iter().any(matches) {
            let hint = "`polyqueue conform --list` prints their names";
            return Err(Misuse(format!("no case matches {filter:?}; {hint}")));
        }
        for (chosen, case) in chosen.iter_mut().zip(&cases) {
            *chosen |= matches(case);
        }
    }
    let mut chosen = chosen.into_iter();
    cases.retain(|_| chosen.next() == Some(true));
    cases.retain(|case| !arguments.skip.iter().any(|part| case.name.contains(part)));
    if cases.is_empty() {
        return Err(Misuse("--skip leaves no case to run".to_owned()));
    }
    Ok(cases)
}

fn variable(name: &str) -> String {
    let value = std::env::var_os(name).unwrap_or_default();
    value.to_string_lossy().trim().to_owned()
}

/// A value that is neither on nor off is refused later, when the library opens a device.
fn forced_blocking() -> bool {
    let value = variable("POLYQUEUE_FORCE_BLOCKING").to_lowercase();
    !["", "0", "off", "no", "false"].contains(&value.as_str())
}

fn choices(arguments: &Arguments) -> Result<Vec<Choice>, Misuse> {
    let names: Vec<String> = arguments.backend.iter().map(Backend::to_string).collect();
    let allowed = match names.is_empty() {
        true => variable("POLYQUEUE_BACKEND"),
        false => names.join(","),
    };
    if !arguments.all {
        let device = arguments.device.clone();
        return Ok(vec![Choice {
            backend: allowed,
            device: device.unwrap_or_else(|| variable("POLYQUEUE_DEVICE")),
            required: arguments.require_device,
        }]);
    }
    let names = allowed.split(',').filter(|name| !name.trim().is_empty());
    let named: Result<Vec<Backend>, _> = names.map(str::parse).collect();
    let named = named.map_err(|error| Misuse(format!("POLYQUEUE_BACKEND: {error}")))?;
    let backends = if named.is_empty() {
        Backend::ALL
    } else {
        &named
    };
    let found = polyqueue::devices().found;
    let mut choices = Vec::new();
    for &backend in backends {
        let choice = |device, required| Choice {
            backend: backend.to_string(),
            device,
            required,
        };
        let mut devices = found.iter().filter(|d| d.backend() == backend).peekable();
        if devices.peek().is_none() {
            let required = arguments.require_device && !named.is_empty();
            choices.push(choice(String::new(), required));
        }
        choices.extend(devices.map(|info| choice(info.index().to_string(), true)));
    }
    Ok(choices)
}

fn test(plan: &Plan, choice: &Choice, verbose: bool) -> Result<Run, Misuse> {
    let (status, message) = match open(choice, plan.deadline) {
        Opened::Device(device, passed_over) => {
            let mut console = Console::begin(&device, &passed_over, plan.total(), verbose);
            let target = Target {
                plan,
                device: &device,
            };
            let results = target.run(|result| console.observe(result));
            let run = Run::new(Some(*device), results);
            console.end(&run);
            return Ok(run);
        }
        Opened::Misconfigured(message) => return Err(Misuse(message)),
        Opened::NoDevice(message) if !choice.required => (Status::Skipped, message),
        Opened::NoDevice(message) | Opened::Broken(message) => (Status::Failed, message),
    };
    let mut result = CaseResult::passed(DEVICE_CHECK, plan.seed);
    result.end(status, message);
    Console::print(&result);
    Ok(Run::new(None, vec![result]))
}

/// Opens the device in a child, because a driver can hang or crash even here.
fn open(choice: &Choice, deadline: Duration) -> Opened {
    let variables = [
        ("POLYQUEUE_BACKEND", choice.backend.as_str()),
        ("POLYQUEUE_DEVICE", &choice.device),
    ];
    let mut worker = match Worker::spawn(&variables) {
        Ok(worker) => worker,
        Err(error) => return Opened::Broken(format!("no child process: {error}")),
    };
    match worker.ask(&Request::Open, deadline) {
        Ok(Reply::Opened(opened)) => opened,
        Ok(other) => Opened::Broken(format!("a stray reply: {other:?}")),
        Err(trouble) => Opened::Broken(format!("{trouble}\n{}", worker.take_output())),
    }
}

pub(super) fn save(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Misuse> {
    let saved = File::create(path).map(BufWriter::new).and_then(|mut file| {
        write(&mut file)?;
        file.flush()
    });
    saved.map_err(|error| Misuse(format!("cannot write {}: {error}", path.display())))
}
