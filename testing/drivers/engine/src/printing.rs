//! Taking what a kernel prints, which PoCL would write straight to standard output.

use std::fs::File;
use std::io::{Read, Seek, Write, stdout};
use std::os::fd::{AsFd, AsRawFd, FromRawFd};

use parking_lot::Mutex;

use crate::{Launch, Switch};

/// Held by whoever uses or redirects standard output.
static TURN: Mutex<()> = Mutex::new(());

/// Writes to standard output, and never into what is being taken from a kernel.
pub fn print(text: &[u8]) {
    if !text.is_empty() {
        let _turn = TURN.lock();
        _ = stdout().write_all(text).and_then(|()| stdout().flush());
    }
}

impl Launch {
    /// Under `held-printf`, `take` gets the kernel's output before the launch ends. Such kernels run
    /// one at a time, since standard output is the whole process's.
    #[must_use]
    pub fn printing_to(self, take: impl Fn(&[u8]) + Send + Sync + 'static) -> Self {
        if !Switch::HeldPrintf.on() {
            return self;
        }
        let run = self.body;
        let body = Box::new(move |args: &[_]| {
            let _turn = TURN.lock();
            take(&printed_by(|| run(args)).expect("a file for a kernel's output"));
        });
        Self { body, ..self }
    }
}

fn printed_by(work: impl FnOnce()) -> std::io::Result<Vec<u8>> {
    let original = stdout().as_fd().try_clone_to_owned()?;
    // SAFETY: the name ends in a NUL, the new descriptor is ours, and standard output stays open.
    let mut file = unsafe {
        let file = File::from_raw_fd(libc::memfd_create(c"printf".as_ptr(), 0));
        libc::dup2(file.as_raw_fd(), libc::STDOUT_FILENO);
        work();
        libc::dup2(original.as_raw_fd(), libc::STDOUT_FILENO);
        file
    };
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes).map(|_| bytes)
}
