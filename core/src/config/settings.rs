//! The `POLYQUEUE_*` variables, laid over a program's options.

use std::path::PathBuf;
use std::time::Duration;

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use polyqueue_backends::{Workaround, Workarounds};

use super::backend::Backend;
use super::options::{Options, Selector};
use crate::error::{Error, ErrorKind, Result};

/// How an open device behaves.
#[derive(Clone)]
pub struct Settings {
    pub timeout: Option<Duration>,
    pub force_blocking: bool,
    /// Whether every launch that can be checked is.
    pub check: bool,
    pub batches: Batches,
    pub workarounds: Workarounds,
    pub cache: Option<PathBuf>,
    pub trace: Option<PathBuf>,
}

/// Whether bursts of launches go out as graphs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Batches {
    On,
    Off,
    /// Where that is faster.
    Auto,
}

impl Settings {
    pub fn new(options: &Options) -> Result<Self> {
        let timeout = variable("POLYQUEUE_TIMEOUT", timeout)?;
        let force_blocking = variable("POLYQUEUE_FORCE_BLOCKING", switch)?;
        let workarounds = variable("POLYQUEUE_DISABLE_WORKAROUNDS", workarounds)?;
        Ok(Self {
            timeout: timeout.unwrap_or(options.timeout),
            force_blocking: force_blocking.unwrap_or(options.force_blocking),
            check: variable("POLYQUEUE_CHECK", switch)?.unwrap_or(false),
            batches: variable("POLYQUEUE_BATCH", batches)?.unwrap_or(Batches::Auto),
            workarounds: workarounds.unwrap_or_default(),
            cache: path("POLYQUEUE_CACHE").unwrap_or_else(default_cache),
            trace: path("POLYQUEUE_TRACE").flatten(),
        })
    }
}

/// The options with the environment's choice of backends and device.
pub fn with_choice_from_environment(options: &Options) -> Result<Options> {
    let mut options = options.clone();
    options.backends = variable("POLYQUEUE_BACKEND", backends)?.or(options.backends);
    options.selector = variable("POLYQUEUE_DEVICE", selector)?.or(options.selector);
    Ok(options)
}

/// Reads a variable; empty means unset. `parse` fails with what would have been right.
fn variable<T>(name: &str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>> {
    let value = std::env::var_os(name).unwrap_or_default();
    let parsed = match value.to_str().map(unquoted) {
        Some("") => return Ok(None),
        Some(text) => parse(text),
        None => Err("it is not valid Unicode".to_owned()),
    };
    parsed.map(Some).map_err(|why| {
        let message = format!("cannot use {name}={value:?}: {why}");
        Error::new(ErrorKind::Config, message)
    })
}

/// Reads a variable that holds a path, which need not be Unicode, or `off`.
fn path(name: &str) -> Option<Option<PathBuf>> {
    let value = std::env::var_os(name)?;
    match value.to_str().map(unquoted) {
        Some("") => None,
        Some(text) => Some((!is_off(text)).then(|| text.into())),
        None => Some(Some(value.into())),
    }
}

/// The usual place for this user's caches.
fn default_cache() -> Option<PathBuf> {
    Some(choose_native_strategy().ok()?.cache_dir().join("polyqueue"))
}

/// Windows' `set` and Docker's environment files keep the quotes that a shell would remove.
fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let inner = |quote: char| text.strip_prefix(quote)?.strip_suffix(quote);
    inner('"').or(inner('\'')).map_or(text, str::trim)
}

fn list(text: &str) -> impl Iterator<Item = &str> {
    let items = text.split([',', ';']).map(str::trim);
    items.filter(|item| !item.is_empty())
}

fn backends(text: &str) -> Result<Vec<Backend>, String> {
    let mut backends: Vec<Backend> = Vec::new();
    for item in list(text) {
        match item.parse::<Backend>() {
            Ok(backend) => backends.push(backend),
            // Spaces may part two names, as well as the words of "level zero".
            Err(error) => {
                let words: Result<Vec<Backend>> = item.split_whitespace().map(str::parse).collect();
                backends.extend(words.map_err(|_| error.to_string())?);
            }
        }
    }
    if backends.is_empty() {
        backends.push(text.parse().map_err(|error: Error| error.to_string())?);
    }
    Ok(backends)
}

fn selector(text: &str) -> Result<Selector, String> {
    let (index, name) = (text.parse().ok(), Some(text.to_owned()));
    Ok(Selector { index, name })
}

fn is_off(text: &str) -> bool {
    switch(text) == Ok(false)
}

fn switch(text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "1" | "on" | "true" | "yes" => Ok(true),
        "0" | "off" | "false" | "no" | "none" => Ok(false),
        _ => Err("the choices are 1, on, true, yes, and 0, off, false, no".to_owned()),
    }
}

fn batches(text: &str) -> Result<Batches, String> {
    match switch(text) {
        Ok(true) => Ok(Batches::On),
        Ok(false) => Ok(Batches::Off),
        Err(_) if text.eq_ignore_ascii_case("auto") => Ok(Batches::Auto),
        Err(_) => Err("the choices are on, off and auto".to_owned()),
    }
}

fn timeout(text: &str) -> Result<Option<Duration>, String> {
    // Zero means "never" to some and "at once" to others, so it is refused below.
    if text != "0" && is_off(text) {
        return Ok(None);
    }
    let seconds = || Duration::try_from_secs_f64(text.parse().ok()?).ok();
    match seconds().or(humantime::parse_duration(&text.to_lowercase()).ok()) {
        Some(limit) if !limit.is_zero() => Ok(Some(limit)),
        _ => Err("give a time above zero, such as 500ms, 30 (seconds) or 10m, or off".to_owned()),
    }
}

fn workarounds(text: &str) -> Result<Workarounds, String> {
    list(text).try_fold(Workarounds::default(), |set, name| {
        let named = |workaround: &&Workaround| workaround.name().eq_ignore_ascii_case(name);
        let workaround = Workaround::ALL.iter().find(named).ok_or_else(|| {
            let choices: Vec<&str> = Workaround::ALL.iter().map(|w| w.name()).collect();
            let choices: String = choices.join(", ");
            format!("{name:?} is no workaround; the choices are {choices}")
        })?;
        Ok(set.without(*workaround))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timeouts_take_units_and_off() {
        let millis = |text| timeout(text).map(|limit| limit.map(|limit| limit.as_millis()));
        assert_eq!(millis("500ms"), Ok(Some(500)));
        assert_eq!(millis("30"), Ok(Some(30_000)));
        assert_eq!(millis("1.5 S"), Ok(Some(1500)));
        assert_eq!(millis("10m"), Ok(Some(600_000)));
        for (unit, each) in [
            ("sec secs second seconds", 1),
            ("min mins minute minutes", 60),
            ("h hour hours", 3600),
        ] {
            for text in unit.split(' ').map(|unit| format!("2{unit}")) {
                assert_eq!(
                    timeout(&text),
                    Ok(Some(Duration::from_secs(2 * each))),
                    "{text}"
                );
            }
        }
        assert_eq!(millis("0.25"), Ok(Some(250)));
        assert_eq!(millis("OFF"), Ok(None));
        for bad in [
            "0",
            "0ms",
            "-1",
            "soon",
            "ms",
            "1,5",
            "nan",
            "1e400",
            "10 parsecs",
        ] {
            assert!(timeout(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn backend_lists_take_the_usual_spellings() {
        use Backend::*;
        assert_eq!(
            backends("ROCm , Level Zero;cl,"),
            Ok(vec![Hip, LevelZero, OpenCl])
        );
        assert_eq!(backends("l0 cpu"), Ok(vec![LevelZero, Host]));
        for bad in ["vulkan", "hip,metal", ","] {
            assert!(backends(bad).unwrap_err().contains("level-zero"), "{bad}");
        }
    }

    #[test]
    fn batches_take_a_switch_or_auto() {
        let parsed = ["ON", "0", "Auto"].map(batches);
        assert_eq!(parsed, [Batches::On, Batches::Off, Batches::Auto].map(Ok));
        assert!(batches("sometimes").unwrap_err().contains("auto"));
    }

    #[test]
    fn quotes_around_a_value_are_dropped() {
        assert_eq!(unquoted(" \"hip, host\"\r"), "hip, host");
        assert_eq!(unquoted("'"), "'");
    }
}
