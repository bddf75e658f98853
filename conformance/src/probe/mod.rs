//! Which known quirks a driver has, asked below the library's workarounds.

mod batching;
mod busy;
mod questions;
mod rig;
mod stopping;

use std::time::Duration;

use polyqueue::DeviceInfo;
use serde::{Deserialize, Serialize};

pub use rig::Subject;

/// A way in which drivers are known to surprise their callers.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Quirk {
    NeedsFlush,
    NeedsProducerFlush,
    MissesEvents,
    QueuesNotIndependent,
    FreeBlocks,
    CopyBlocks,
    TimestampsOutOfOrder,
    CannotStopKernels,
    SlowGraphs,
}

impl Quirk {
    pub const ALL: [Self; 9] = [
        Self::NeedsFlush,
        Self::NeedsProducerFlush,
        Self::MissesEvents,
        Self::QueuesNotIndependent,
        Self::FreeBlocks,
        Self::CopyBlocks,
        Self::TimestampsOutOfOrder,
        Self::CannotStopKernels,
        Self::SlowGraphs,
    ];

    /// Its name in both reports.
    pub fn name(self) -> String {
        let name = serde_json::to_value(self).expect("a quirk is plain data");
        name.as_str().unwrap_or_default().to_owned()
    }

    /// Puts the question to the driver. It may leave work that never ends, so each question needs
    /// a process of its own. What has not happened within `patience` is taken not to happen.
    pub fn ask(self, subject: &Subject, patience: Duration) -> Answer {
        let question = match self {
            Self::NeedsFlush => questions::needs_flush,
            Self::NeedsProducerFlush => questions::needs_producer_flush,
            Self::MissesEvents => questions::misses_events,
            Self::QueuesNotIndependent => questions::queues_not_independent,
            Self::FreeBlocks => questions::free_blocks,
            Self::CopyBlocks => questions::copy_blocks,
            Self::TimestampsOutOfOrder => questions::timestamps_out_of_order,
            Self::CannotStopKernels => return ask_the_library(subject, patience, stopping::ask),
            Self::SlowGraphs => return ask_the_library(subject, patience, batching::ask),
        };
        question(subject, patience).unwrap_or_else(|error| Answer::Failed(error.message))
    }
}

/// For a question that takes the compiler and the scheduler, and so goes through the public API.
fn ask_the_library(
    subject: &Subject,
    patience: Duration,
    question: fn(&DeviceInfo, Duration) -> polyqueue::Result<Answer>,
) -> Answer {
    let is_it = |own: &DeviceInfo| {
        own.index() == subject.index
            && subject
                .backend
                .parse()
                .is_ok_and(|backend| own.backend() == backend)
    };
    match polyqueue::devices().found.into_iter().find(is_it) {
        Some(info) => {
            question(&info, patience).unwrap_or_else(|error| Answer::Failed(error.to_string()))
        }
        None => Answer::Failed("the device is gone".into()),
    }
}

/// Whether the driver has a quirk, and what showed it.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case", tag = "answer", content = "evidence")]
pub enum Answer {
    Yes(String),
    No(String),
    /// The device lacks what the question needs.
    Skipped(String),
    /// The driver refused a call, hung or crashed.
    Failed(String),
}

/// A machine on which a fault was reported, as a backend and the quirks that make up the fault.
const PROFILES: &[(&str, &str, &[Quirk])] = &[
    (
        "aurora",
        "level-zero",
        &[Quirk::NeedsFlush, Quirk::MissesEvents],
    ),
    (
        "mali-g52",
        "opencl",
        &[Quirk::NeedsFlush, Quirk::NeedsProducerFlush],
    ),
    (
        "windows-rdna4",
        "hip",
        &[Quirk::NeedsFlush, Quirk::QueuesNotIndependent],
    ),
];

/// The reported fault that a driver of `backend` with these quirks has too.
pub fn profile(backend: &str, present: &[Quirk]) -> Option<&'static str> {
    let fits = |quirks: &[Quirk]| quirks.iter().all(|quirk| present.contains(quirk));
    let mut profiles = PROFILES.iter();
    let (name, ..) = profiles.find(|(_, api, quirks)| *api == backend && fits(quirks))?;
    Some(name)
}
