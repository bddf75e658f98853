//! What the runner and its children say to each other: a line of JSON at a time.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::harness::Settings;
use crate::probe::{Answer, Quirk, Subject};
use crate::report::{DeviceReport, Missing};

/// The hidden subcommand that makes a process a child.
pub const SUBCOMMAND: &str = "serve-cases";

/// Starts a reply, to tell it from what drivers print on the same pipe.
pub const REPLY_MARK: &str = "@polyqueue-reply ";

/// From the runner, on the child's standard input.
#[derive(Debug, Deserialize, Serialize)]
pub enum Request {
    /// Opens the device that the environment chooses, for cases that may take this long.
    Open(Duration),
    /// Runs a case.
    Run {
        settings: Settings,
        case: String,
        seed: u64,
    },
    /// Asks a driver whether it has a quirk.
    Probe {
        subject: Subject,
        quirk: Quirk,
        patience: Duration,
    },
    /// Asks what the running case waits for.
    Explain,
    /// Releases the device and exits.
    Exit,
}

/// From the child, on its standard output.
#[derive(Debug, Deserialize, Serialize)]
pub enum Reply {
    /// Answers `Open`.
    Opened(Opened),
    /// Answers `Run`, and says whether the child is fit for another case.
    Ended(Ending, bool),
    /// Answers `Probe`.
    Probed(Answer),
    /// Answers `Explain`.
    WaitChains(Vec<String>),
}

/// What came of opening a device.
#[derive(Debug, Deserialize, Serialize)]
pub enum Opened {
    /// This one opened, with these settings, after these were passed over.
    Device(Box<DeviceReport>, Settings, Vec<Missing>),
    /// There is none.
    NoDevice(String),
    /// A variable cannot be understood.
    Misconfigured(String),
    /// The driver failed, hung or crashed.
    Broken(String),
}

/// How a case ended, as its child saw it.
#[derive(Debug, Deserialize, Serialize)]
pub enum Ending {
    Passed,
    Skipped(String),
    Failed(String),
}
