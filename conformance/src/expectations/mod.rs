//! Known failures, from the files that ship with the command and from the user's own.

use std::ops::Range;
use std::path::Path;

use polyqueue::Backend;
use serde::Deserialize;
use toml::Spanned;

use crate::harness::Case;
use crate::report::{CaseResult, DeviceReport, Status};

const VERSION: i64 = 1;

macro_rules! shipped {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../expectations/", $name)))),*] };
}

const SHIPPED: [(&str, &str); 5] = shipped![
    "amd.toml",
    "arm-mali.toml",
    "cpu-runtimes.toml",
    "intel.toml",
    "nvidia.toml"
];

/// Read before the rest, so that a later format is reported as that and not as unknown fields.
#[derive(Deserialize)]
struct Header {
    version: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: i64,
    #[serde(default)]
    failure: Vec<Entry>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    case: Spanned<String>,
    reason: Spanned<String>,
    backend: Option<Spanned<String>>,
    vendor: Option<String>,
    device: Option<String>,
    driver: Option<String>,
    force_blocking: Option<bool>,
    message: Option<String>,
}

/// The failures that do not fail a run.
#[derive(Debug, Default)]
pub struct Expectations(Vec<Entry>);

impl Expectations {
    /// Reads the shipped files and the user's. An error names the file and the line.
    pub fn load(paths: &[impl AsRef<Path>], cases: &[Case]) -> Result<Self, String> {
        let mut all = Self::default();
        for (name, text) in SHIPPED {
            all.add(name, text, cases)?;
        }
        for path in paths {
            let name = path.as_ref().display().to_string();
            let bytes = std::fs::read(path).map_err(|e| format!("cannot read {name}: {e}"))?;
            let text = str::from_utf8(&bytes).map_err(|error| {
                let line = line_at(&bytes, error.valid_up_to());
                format!("{name}:{line}: this is not UTF-8; save the file in that encoding")
            })?;
            all.add(&name, text, cases)?;
        }
        Ok(all)
    }

    fn add(&mut self, name: &str, text: &str, cases: &[Case]) -> Result<(), String> {
        let mistake = |span: Range<usize>, what: &str| {
            format!("{name}:{}: {what}", line_at(text.as_bytes(), span.start))
        };
        let syntax = |e: toml::de::Error| mistake(e.span().unwrap_or_default(), e.message());
        match toml::from_str::<Header>(text).map_err(syntax)?.version {
            Some(version) if *version.get_ref() == VERSION => {}
            Some(other) => {
                let what = format!("this polyqueue reads version {VERSION}, not {other}");
                return Err(mistake(other.span(), &what));
            }
            None => return Err(mistake(0..0, &format!("begin with `version = {VERSION}`"))),
        }
        for mut entry in toml::from_str::<File>(text).map_err(syntax)?.failure {
            if !cases.iter().any(|case| case.name == *entry.case.get_ref()) {
                let what = format!(
                    "there is no case `{}`; `polyqueue conform --list` prints their names",
                    entry.case
                );
                return Err(mistake(entry.case.span(), &what));
            }
            if entry.reason.get_ref().trim().is_empty() {
                return Err(mistake(entry.reason.span(), "say why the case fails"));
            }
            if let Some(backend) = &mut entry.backend {
                match backend.get_ref().parse::<Backend>() {
                    Ok(parsed) => *backend.get_mut() = parsed.to_string(),
                    Err(error) => return Err(mistake(backend.span(), &error.to_string())),
                }
            }
            self.0.push(entry);
        }
        Ok(())
    }

    /// Excuses a known failure, and turns the pass of a case that should fail into a failure.
    pub fn judge(&self, device: &DeviceReport, blocking: bool, result: &mut CaseResult) {
        let message = result.message.as_deref().unwrap_or_default();
        let mut entries = self.0.iter().filter(|entry| {
            *entry.case.get_ref() == result.name && entry.applies_to(device, blocking)
        });
        let (entry, status) = match result.status {
            Status::Skipped => return,
            Status::Passed => (entries.next(), Status::UnexpectedPass),
            _ => (
                entries.find(|entry| has(message, &entry.message)),
                Status::ExpectedFailure,
            ),
        };
        if let Some(entry) = entry {
            result.expectation = Some(entry.reason.get_ref().clone());
            result.status = status;
        }
    }
}

impl Entry {
    fn applies_to(&self, device: &DeviceReport, blocking: bool) -> bool {
        let backend = self.backend.as_ref();
        backend.is_none_or(|backend| *backend.get_ref() == device.backend)
            && has(&device.vendor, &self.vendor)
            && has(&device.name, &self.device)
            && has(&device.driver, &self.driver)
            && self.force_blocking.is_none_or(|on| on == blocking)
    }
}

/// Whether `part` is in `text`, in any letter case and not as a piece of a longer number: `22.3` is
/// in `22.3.6`, but not in `22.30` or `122.3`.
fn has(text: &str, part: &Option<String>) -> bool {
    let Some(part) = part else { return true };
    let (text, part) = (text.to_lowercase(), part.trim().to_lowercase());
    let digit = |c: char| c.is_ascii_digit();
    let joins = |left: &str, right: &str| left.ends_with(digit) && right.starts_with(digit);
    text.match_indices(&part)
        .any(|(at, _)| !joins(&text[..at], &part) && !joins(&part, &text[at + part.len()..]))
}

fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&b| b == b'\n').count()
}

#[cfg(test)]
mod tests;
