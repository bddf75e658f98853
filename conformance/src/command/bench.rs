//! `polyqueue bench`

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use clap::ValueEnum;
use polyqueue::{Device, DeviceInfo, ErrorKind};
use serde::Serialize;

use super::Misuse;
use super::choice::Choice;
use super::output::{reserve, save_json};
use crate::bench::{self, Bench, Row, Subject, Timing};
use crate::report::{DeviceReport, FORMAT_VERSION};

/// The plain driver calls have no time-out of their own.
const ROW_DEADLINE: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Arguments {
    /// Measure only these rows
    #[arg(value_name = "ROW")]
    rows: Vec<Subject>,
    #[command(flatten)]
    choice: Choice,
    /// The size of the large arrays [default: 1024, or less to fit the device]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u16).range(1..))]
    size: Option<u16>,
    /// How long to repeat each row, which runs at least five times
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 700)]
    #[arg(value_parser = clap::value_parser!(u64).range(..=60_000))]
    time: u64,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report {
    format_version: u32,
    device: DeviceReport,
    /// Whether the command was built with optimisation, without which the figures mean little.
    optimised: bool,
    array_mib: usize,
    rows: Vec<Row>,
    /// The rows that gave an error or a wrong result.
    failures: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<bool, Misuse> {
    if let Some(path) = &arguments.json {
        reserve(path)?;
    }
    for (name, value) in arguments.choice.variables() {
        // SAFETY: the command has started no thread yet, and has loaded no driver that could.
        unsafe { std::env::set_var(name, value) };
    }
    let measured = match Device::open_default() {
        Err(error) if error.kind() == ErrorKind::Config => return Err(Misuse(error.to_string())),
        Err(error) => Err(error.into()),
        Ok(device) => measure(&device, array_mib(device.info(), arguments)?, arguments),
    };
    match measured {
        Ok(report) => {
            if let Some(path) = &arguments.json {
                save_json(path, &report)?;
            }
            Ok(report.failures.is_empty())
        }
        Err(error) => {
            anstream::eprintln!("failed: {error}");
            Ok(false)
        }
    }
}

fn array_mib(info: &DeviceInfo, arguments: &Arguments) -> Result<usize, Misuse> {
    // The array is made on the host first, where a lack of memory would abort the process.
    let most: u64 = info.memory().min(isize::MAX as u64) >> 20;
    match arguments.size {
        None => Ok(bench::fitting_size(info)),
        Some(size) if u64::from(size) <= most => Ok(size.into()),
        Some(size) => Err(Misuse(format!(
            "--size {size} is more than the {most} MiB of {info}"
        ))),
    }
}

fn measure(device: &Device, array_mib: usize, arguments: &Arguments) -> bench::Result<Report> {
    let mut report = Report {
        format_version: FORMAT_VERSION,
        device: DeviceReport::new(device.info()),
        optimised: !cfg!(debug_assertions),
        array_mib,
        rows: Vec::new(),
        failures: Vec::new(),
    };
    anstream::println!("{}, arrays of {} MiB", report.device, report.array_mib);
    if !report.optimised {
        anstream::println!("this is a debug build; use --release for figures that mean something");
    }
    let bench = Bench::new(device, report.array_mib)?;
    if let Some(reason) = bench.no_raw() {
        anstream::println!("no raw figures: {reason}");
    }
    anstream::println!(
        "{:<20}{:>24}{:>24}{:>10}",
        "row",
        "polyqueue",
        "raw or unchecked",
        "speed-up"
    );
    let workloads = match arguments.rows.as_slice() {
        [] => Subject::value_variants(),
        chosen => chosen,
    };
    for &workload in workloads {
        let name = workload.name();
        if let Some(reason) = bench.lacks(workload) {
            anstream::println!("{name:<20}skipped: {reason}");
            continue;
        }
        match within_deadline(&name, || {
            bench.measure(workload, Duration::from_millis(arguments.time))
        }) {
            Ok(row) => {
                anstream::println!("{}", line(&row));
                report.rows.push(row);
            }
            Err(error) => {
                anstream::println!("{name:<20}failed: {error}");
                report.failures.push(format!("{name}: {error}"));
            }
        }
    }
    anstream::println!("medians, with the interquartile range as a share of each");
    Ok(report)
}

/// Ends the process if `work` hangs.
fn within_deadline<T>(name: &str, work: impl FnOnce() -> T) -> T {
    std::thread::scope(|scope| {
        let (_working, watched) = mpsc::channel::<()>();
        scope.spawn(move || {
            if watched.recv_timeout(ROW_DEADLINE) == Err(RecvTimeoutError::Timeout) {
                anstream::eprintln!("failed: {name} did not end within {ROW_DEADLINE:?}");
                std::process::abort();
            }
        });
        work()
    })
}

fn line(row: &Row) -> String {
    let cell = |Timing { median, spread, .. }| {
        format!("{median:.2} {:<4} {:>4.0}%", row.unit, spread * 100.0)
    };
    let raw = row.raw.or(row.unchecked).map_or("-".into(), cell);
    let speedup = row
        .speedup
        .map_or("-".into(), |ratio| format!("{ratio:.2}"));
    format!(
        "{:<20}{:>24}{raw:>24}{speedup:>10}",
        row.name,
        cell(row.polyqueue)
    )
}
