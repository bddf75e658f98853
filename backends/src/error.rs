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

/// The classes of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// There is no library, driver or device.
    NoDevice,
    /// The device, or the software around it, cannot do this. A missing compiler is one case.
    Unsupported,
    /// The compiler refused the program; the message holds its log.
    Build,
    /// Device or host memory ran out.
    OutOfMemory,
    /// The context is poisoned, and nothing runs on the queue concerned any more.
    DeviceLost,
    /// Any other refusal, after which the context is still usable.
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
