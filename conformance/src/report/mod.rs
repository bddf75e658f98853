//! What a run found. These types are the JSON report, so a change of meaning is a new version.

mod console;
mod device;
mod junit;

use std::collections::BTreeMap;

use serde::Serialize;

pub use console::{Console, print_inventory};
pub use device::{DeviceReport, Inventory, Missing};
pub use junit::write_junit;

/// The version of the JSON that `conform` and `devices` write.
pub const FORMAT_VERSION: u32 = 1;

/// One `polyqueue conform`.
#[derive(Debug, Serialize)]
pub struct Report {
    pub format_version: u32,
    pub polyqueue_version: &'static str,
    pub os: &'static str,
    pub os_release: Option<String>,
    pub arch: &'static str,
    /// The `POLYQUEUE_*` variables that were set.
    pub variables: BTreeMap<String, String>,
    /// Whether the exit code is 0.
    pub success: bool,
    pub runs: Vec<Run>,
}

impl Report {
    /// The report of these runs on this machine.
    pub fn new(runs: Vec<Run>) -> Self {
        let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").ok();
        let text = |os: std::ffi::OsString| os.to_string_lossy().into_owned();
        let variables = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
        Self {
            format_version: FORMAT_VERSION,
            polyqueue_version: env!("CARGO_PKG_VERSION"),
            os: std::env::consts::OS,
            os_release: release.map(|release| release.trim().to_owned()),
            arch: std::env::consts::ARCH,
            variables: variables
                .filter(|(name, _)| name.starts_with("POLYQUEUE_"))
                .collect(),
            success: runs.iter().all(|run| run.failures() == 0),
            runs,
        }
    }
}

/// The results of one device, or the single result that says why there is no device.
#[derive(Debug, Serialize)]
pub struct Run {
    pub device: Option<DeviceReport>,
    pub force_blocking: bool,
    /// How many results have each status.
    pub summary: BTreeMap<Status, usize>,
    pub cases: Vec<CaseResult>,
}

impl Run {
    /// Counts the results.
    pub fn new(device: Option<DeviceReport>, force_blocking: bool, cases: Vec<CaseResult>) -> Self {
        let mut summary = BTreeMap::new();
        for case in &cases {
            *summary.entry(case.status).or_default() += 1;
        }
        Self {
            device,
            force_blocking,
            summary,
            cases,
        }
    }

    /// How many results fail the run.
    pub fn failures(&self) -> usize {
        self.cases.iter().filter(|c| c.status.is_failure()).count()
    }
}

/// One run of one case.
#[derive(Debug, Serialize)]
pub struct CaseResult {
    pub name: String,
    pub status: Status,
    pub seed: u64,
    pub seconds: f64,
    /// Why it failed or was skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The reason of the expectation that applies to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expectation: Option<String>,
    /// The command that runs it again, if it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<String>,
    /// What the child printed meanwhile.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub output: String,
}

impl CaseResult {
    /// A pass, until `end` says otherwise.
    pub fn passed(name: &str, seed: u64) -> Self {
        Self {
            name: name.to_owned(),
            status: Status::Passed,
            seed,
            seconds: 0.0,
            message: None,
            expectation: None,
            repeat: None,
            output: String::new(),
        }
    }

    /// Records something other than a pass.
    pub fn end(&mut self, status: Status, message: String) {
        (self.status, self.message) = (status, Some(message));
    }
}

/// What became of a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Passed,
    Skipped,
    ExpectedFailure,
    Failed,
    Hung,
    Crashed,
    UnexpectedPass,
}

impl Status {
    /// Whether it makes the command exit with 1.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Passed | Self::Skipped | Self::ExpectedFailure)
    }

    fn words(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Skipped => "skipped",
            Self::ExpectedFailure => "failed as expected",
            Self::Failed => "failed",
            Self::Hung => "hung",
            Self::Crashed => "crashed",
            Self::UnexpectedPass => "passed unexpectedly",
        }
    }
}
