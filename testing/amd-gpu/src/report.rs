//! Ends the process when it asks for something that is not simulated.

use std::fmt::Display;
use std::fs::File;
use std::io::Write as _;

/// Also leaves the message for the `run` script, in case a parent process swallows this one's fate.
#[cold]
pub fn stop(why: impl Display) -> ! {
    let line = format!("simulated AMD GPU: {why}\n");
    eprint!("{line}");
    if let Some(path) = std::env::var_os("POLYQUEUE_SIMULATED_REPORT") {
        let report = File::options().append(true).open(path);
        _ = report.and_then(|mut report| report.write_all(line.as_bytes()));
    }
    // SAFETY: the call has no conditions. Exit handlers would wait for this GPU.
    unsafe { libc::_exit(86) }
}
