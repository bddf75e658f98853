//! What a backend can report.

use std::fmt;

/// The result of a backend call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure that the caller could not have foreseen.
#[derive(Clone, Debug)]
pub struct Error {
    /// What the caller can do about it.
    pub kind: ErrorKind,
    /// The call that failed, the driver's own code and its name, and the remedy if there is one.
    pub message: String,
}

/// The classes of errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A `POLYQUEUE_*` variable has a value that cannot be used.
    Config,
    /// No device matches, or none could be opened.
    NoDevice,
    /// The call was refused for its arguments, and nothing else failed.
    InvalidArgument,
    /// The device, the queue or the state of the process does not allow this.
    Unsupported,
    /// A program did not compile.
    Build,
    /// Device or host memory ran out.
    OutOfMemory,
    /// A wait gave up. The work goes on, and can be waited for again.
    Timeout,
    /// A wait could never end.
    Deadlock,
    /// A host function returned an error or panicked.
    HostFunction,
    /// A checked kernel tried to leave its memory, or split its group at a barrier.
    KernelFault,
    /// The queue was cancelled.
    Cancelled,
    /// A fault made the device unusable, and nothing runs on it any more.
    DeviceLost,
    /// The driver refused a call, and the device is still usable.
    Driver,
}

impl Error {
    /// An error of `kind`.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
