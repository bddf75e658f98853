//! Writes events as they come, so that memory stays bounded and a killed process leaves a whole file.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{File, TryLockError};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::config::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::sys::Mutex;

/// The viewer's groups of tracks, which the format calls processes.
pub const QUEUES: u32 = 1;
pub const THREADS: u32 = 2;

const CLOSING: &str = "\n]\n";

pub struct TraceFile {
    began: Instant,
    /// None after a write has failed.
    file: Mutex<Option<File>>,
}

impl TraceFile {
    /// All devices that name one path share one file.
    pub fn of(settings: &Settings) -> Result<Option<&'static Self>> {
        let open = |path: &PathBuf| {
            Self::at(path).map_err(|error| {
                let message = format!(
                    "cannot use POLYQUEUE_TRACE={path:?}: {error}; name a file that can be written, or off"
                );
                Error::new(ErrorKind::Config, message)
            })
        };
        settings.trace.as_ref().map(open).transpose()
    }

    fn at(path: &Path) -> io::Result<&'static Self> {
        static OPEN: Mutex<BTreeMap<PathBuf, &'static TraceFile>> = Mutex::new(BTreeMap::new());
        let mut open = OPEN.lock();
        if let Some(trace) = open.get(path) {
            return Ok(trace);
        }
        let mut file = create_unshared(path)?;
        let group = |pid: u32, name: &str| {
            format!(r#"{{"ph":"M","name":"process_name","pid":{pid},"args":{{"name":"{name}"}}}}"#)
        };
        let (queues, threads) = (group(QUEUES, "queues"), group(THREADS, "waiting threads"));
        file.write_all(format!("[\n{queues},\n{threads}{CLOSING}").as_bytes())?;
        file.stream_position()?;
        let trace = Box::leak(Box::new(Self {
            began: Instant::now(),
            file: Mutex::new(Some(file)),
        }));
        open.insert(path.to_owned(), trace);
        Ok(trace)
    }

    pub fn micros(&self, moment: Instant) -> f64 {
        moment.saturating_duration_since(self.began).as_secs_f64() * 1e6
    }

    pub fn name_track(&self, group: u32, track: u64, name: impl fmt::Display) {
        self.write(format_args!(
            r#"{{"ph":"M","name":"thread_name","pid":{group},"tid":{track},"args":{{"name":{}}}}}"#,
            quoted(name)
        ));
    }

    /// Appends an event over the closing bracket and puts that back, in one write.
    pub fn write(&self, event: fmt::Arguments<'_>) {
        let text = format!(",\n{event}{CLOSING}");
        let mut slot = self.file.lock();
        let Some(file) = &mut *slot else { return };
        let back = SeekFrom::Current(-(CLOSING.len() as i64));
        if let Err(error) = (file.seek(back)).and_then(|_| file.write_all(text.as_bytes())) {
            log::warn!("the trace ends here, because it cannot be written: {error}");
            *slot = None;
        }
    }
}

/// Two processes, such as the ranks of a job, would write over each other. So one that finds the file
/// in use puts its id in the name.
fn create_unshared(path: &Path) -> io::Result<File> {
    let claim = File::options().append(true).create(true).open(path)?;
    // A lock on Windows would keep readers out too.
    if cfg!(unix) && matches!(claim.try_lock(), Err(TryLockError::WouldBlock)) {
        return create_unshared(&path.with_extension(format!("{}.json", std::process::id())));
    }
    std::mem::forget(claim);
    File::create(path)
}

/// As a JSON string.
pub fn quoted(text: impl fmt::Display) -> String {
    format!("\"{}\"", json_escape::escape_str(&text.to_string()))
}
