//! The timeline of `POLYQUEUE_TRACE`, in the Trace Event format that Perfetto opens.

mod clock;
mod file;
mod track;

pub use file::TraceFile;
pub use track::{Span, Track};
