//! The one error type.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use polyqueue_backends as backends;

pub use polyqueue_backends::ErrorKind;

/// The result of a polyqueue call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The error that a host function returns.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A failure. Its text says what failed, where, the driver's own code, and what to do next.
///
/// For a host function that failed, [`source`](std::error::Error::source) is the error it returned.
#[derive(Clone)]
pub struct Error(Arc<Details>);

/// A `BoxError`, or something that holds one.
type Source = Box<dyn AsRef<dyn std::error::Error + Send + Sync> + Send + Sync>;

struct Details {
    kind: ErrorKind,
    message: String,
    source: Option<Source>,
    reported: AtomicBool,
}

impl Error {
    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// An error of a library that builds on this one. Its functions need to return this type, to be
    /// called while a graph is recorded.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::with_source(kind, message.into(), None)
    }

    pub(crate) fn with_source(kind: ErrorKind, message: String, source: Option<Source>) -> Self {
        Self(Arc::new(Details {
            kind,
            message,
            source,
            reported: AtomicBool::new(false),
        }))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn out_of_host_memory(bytes: usize) -> Self {
        let message = format!("the host has no room for a copy of {bytes} bytes");
        Self::new(ErrorKind::OutOfMemory, message)
    }

    /// The same error, with where it happened in front.
    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        Self::new(self.kind(), format!("{place}: {self}"))
    }

    /// Notes that the user has been given this failure, so `Device::finish` need not repeat it.
    pub(crate) fn report(self) -> Self {
        self.0.reported.store(true, Ordering::Relaxed);
        self
    }

    pub(crate) fn is_reported(&self) -> bool {
        self.0.reported.load(Ordering::Relaxed)
    }

    pub(crate) fn is(&self, other: &Error) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Not `From`, which would make the backends' type part of the public API.
    #[cold]
    pub(crate) fn from_backend(error: backends::Error) -> Self {
        Self::new(error.kind, error.message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

// `main` and `unwrap` print this form, so a wait chain keeps its lines.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source.as_ref() as _)
    }
}
