//! What kernels print.

use std::io::stdout;
use std::os::fd::{AsFd, AsRawFd};

use super::Outcome;

/// What `work` writes to standard output. Call it in a `Context::subprocess`, as it redirects that.
pub fn printed_by(work: impl FnOnce() -> Outcome) -> Outcome<String> {
    let file = tempfile::NamedTempFile::new()?;
    let original = stdout().as_fd().try_clone_to_owned()?;
    // SAFETY: both descriptors are open, and standard output stays so. Drivers print through C's
    // buffers, all of which a null stream flushes.
    let print_to = |to: &dyn AsRawFd| unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::dup2(to.as_raw_fd(), libc::STDOUT_FILENO)
    };
    print_to(&file);
    let outcome = work();
    print_to(&original);
    outcome?;
    Ok(std::fs::read_to_string(file.path())?)
}
