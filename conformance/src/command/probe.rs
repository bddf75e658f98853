//! `polyqueue probe`

use std::time::Duration;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::Misuse;
use super::choice::Choice;
use super::output::print_json;
use crate::probe::{Answer, Quirk, Subject, profile};
use crate::report::{DeviceReport, FORMAT_VERSION};
use crate::runner::{Opened, Reply, Request, Worker};

/// How long a child may take besides its patience, most of it to start a driver and a compiler.
const DEADLINE: Duration = Duration::from_secs(120);

/// The user's own would win over a question's options, and an endless kernel would block its launch.
const VARIABLES: [(&str, &str); 3] = [
    ("POLYQUEUE_BATCH", "on"),
    ("POLYQUEUE_FORCE_BLOCKING", ""),
    ("POLYQUEUE_TIMEOUT", ""),
];

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: Choice,
    /// Fail, instead of skipping, if there is no such device
    #[arg(long)]
    require_device: bool,
    /// How long work may stand still before it counts as stuck; raise it on a busy machine
    #[arg(long, value_name = "SECONDS", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=60))]
    patience: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    format_version: u32,
    device: Option<DeviceReport>,
    /// Why there is no device.
    no_device: Option<String>,
    quirks: Vec<Finding>,
    /// The reported fault that the quirks amount to.
    profile: Option<&'static str>,
}

#[derive(Serialize)]
struct Finding {
    name: Quirk,
    #[serde(flatten)]
    answer: Answer,
}

pub fn run(arguments: &Arguments) -> Result<bool, Misuse> {
    let mut report = Report {
        format_version: FORMAT_VERSION,
        device: None,
        no_device: None,
        quirks: Vec::new(),
        profile: None,
    };
    let say = |line: String| {
        if !arguments.json {
            anstream::println!("{line}");
        }
    };
    let passed = match arguments.choice.open(DEADLINE) {
        Opened::Misconfigured(message) => return Err(Misuse(message)),
        Opened::NoDevice(message) if !arguments.require_device => {
            say(format!("skipped: {}", report.no_device.insert(message)));
            true
        }
        Opened::NoDevice(message) | Opened::Broken(message) => {
            say(format!("failed: {}", report.no_device.insert(message)));
            false
        }
        Opened::Device(device, ..) => {
            say(device.to_string());
            let patience = Duration::from_secs(arguments.patience.into());
            let mut present = Vec::new();
            for name in Quirk::ALL {
                let answer = ask(&device, name, patience);
                say(line(name, &answer));
                present.extend(matches!(answer, Answer::Yes(_)).then_some(name));
                report.quirks.push(Finding { name, answer });
            }
            report.profile = profile(&device.backend, &present);
            say(match report.profile {
                Some(name) => format!("these quirks match the profile {name}"),
                None => "no known profile matches".into(),
            });
            report.device = Some(*device);
            let mut answers = report.quirks.iter().map(|finding| &finding.answer);
            !answers.any(|answer| matches!(answer, Answer::Failed(_)))
        }
    };
    if arguments.json {
        print_json(&report);
    }
    Ok(passed)
}

fn ask(device: &DeviceReport, quirk: Quirk, patience: Duration) -> Answer {
    let mut worker = match Worker::spawn(&VARIABLES) {
        Ok(worker) => worker,
        Err(error) => return Answer::Failed(format!("no child process: {error}")),
    };
    let subject = Subject {
        backend: device.backend.clone(),
        index: device.index,
    };
    let request = Request::Probe {
        subject,
        quirk,
        patience,
    };
    match worker.ask(&request, DEADLINE + patience * 10) {
        Ok(Reply::Probed(answer)) => answer,
        Ok(other) => Answer::Failed(format!("a stray reply: {other:?}")),
        Err(trouble) => Answer::Failed(format!("{trouble}\n{}", worker.take_output().trim_end())),
    }
}

fn line(quirk: Quirk, answer: &Answer) -> String {
    let (word, style, evidence) = match answer {
        Answer::Yes(evidence) => ("yes", AnsiColor::Yellow.on_default().bold(), evidence),
        Answer::No(evidence) => ("no", Style::new(), evidence),
        Answer::Skipped(reason) => ("skipped", Style::new().dimmed(), reason),
        Answer::Failed(reason) => ("failed", AnsiColor::Red.on_default().bold(), reason),
    };
    format!(
        "  {:<24} {style}{word:<7}{style:#} {evidence}",
        quirk.name()
    )
}
