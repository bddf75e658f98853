//! Running a program to its end, whatever this process does about `SIGCHLD`.

use std::io::{self, Read};
use std::process::{Command, ExitStatus};

/// What a program left behind.
pub struct Ended {
    /// What it wrote to its standard output or error, whichever was a pipe.
    pub text: String,
    /// Lost if `SIGCHLD` is ignored, or if a handler for it reaps every child.
    pub status: Option<ExitStatus>,
}

/// At most one of the command's outputs may be a pipe.
pub fn run(command: &mut Command) -> io::Result<Ended> {
    let mut child = command.spawn()?;
    let mut bytes = Vec::new();
    let read = match (child.stdout.take(), child.stderr.take()) {
        (Some(mut pipe), _) => pipe.read_to_end(&mut bytes),
        (_, Some(mut pipe)) => pipe.read_to_end(&mut bytes),
        _ => Ok(0),
    };
    let status = child.wait().ok();
    read?;
    let text = String::from_utf8_lossy(&bytes).into();
    Ok(Ended { text, status })
}

/// Lets the program wait for children of its own, as clang++ must for the linker. An ignored
/// `SIGCHLD` would be passed on to it.
///
/// Only for a program that is known to start: `spawn` would then wait for a failed one, and panic.
#[cfg(unix)]
pub fn allow_children(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    // SAFETY: all zeros are a valid action, and with no new one the call only reads the old one.
    let is_ignored = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGCHLD, std::ptr::null(), &raw mut action);
        action.sa_sigaction == libc::SIG_IGN
    };
    // The hook costs a `fork`, which is slow in a large process.
    if is_ignored {
        // SAFETY: `signal` may be called between `fork` and `exec`.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGCHLD, libc::SIG_DFL);
                Ok(())
            });
        }
    }
}

#[cfg(not(unix))]
pub fn allow_children(_: &mut Command) {}
