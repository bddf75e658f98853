//! `polyqueue conform`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use super::Misuse;
use super::output::{reserve, save, save_json};
use super::targets::Devices;
use crate::expectations::Expectations;
use crate::harness::{Case, all_cases};
use crate::report::{Report, write_junit};
use crate::runner::Plan;

#[derive(clap::Args)]
pub struct Arguments {
    /// Run only the cases whose names contain one of these; a whole name chooses just that case
    filter: Vec<String>,
    /// Leave out the cases whose names contain this
    #[arg(long, value_name = "FILTER")]
    skip: Vec<String>,
    #[command(flatten)]
    devices: Devices,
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

pub fn run(arguments: &Arguments) -> Result<bool, Misuse> {
    let every_case = all_cases();
    let plan = Plan {
        expectations: Expectations::load(&arguments.expect, &every_case).map_err(Misuse)?,
        cases: select(every_case, arguments)?,
        repeat: arguments.repeat.get(),
        seed: arguments.seed,
        jobs: arguments.jobs.get(),
        deadline: Duration::from_secs(arguments.deadline.into()),
        isolate: arguments.isolate,
        fail_fast: arguments.fail_fast,
    };
    if arguments.list {
        for case in &plan.cases {
            anstream::println!("{}", case.name);
        }
        return Ok(true);
    }
    if arguments.json.is_some() && arguments.json == arguments.junit {
        return Err(Misuse("--json and --junit name the same file".into()));
    }
    for path in [&arguments.json, &arguments.junit].into_iter().flatten() {
        reserve(path)?;
    }
    let report = Report::new(arguments.devices.test(&plan, arguments.verbose)?);
    if let Some(path) = &arguments.json {
        save_json(path, &report)?;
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
