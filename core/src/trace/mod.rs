//! The timeline of `POLYQUEUE_TRACE`, in the Trace Event format that Perfetto opens.

mod clock;
mod file;
mod track;

use std::cell::Cell;
use std::time::Instant;

pub use clock::DeviceClock;
pub use file::TraceFile;
use file::{Quoted, THREADS};
pub use track::{Span, Track};

use crate::sched::timeline::Point;
use crate::sys::unique_id;

thread_local! {
    /// This thread's track, and the file in which it was last given a name.
    static THREAD_TRACK: Cell<(u64, *const TraceFile)> = Cell::new((unique_id(), std::ptr::null()));
}

/// Notes on this thread's track that it has waited for `point` since `began`.
pub fn note_wait(file: &TraceFile, point: &Point, began: Instant) {
    let (track, named_in) = THREAD_TRACK.get();
    if !std::ptr::eq(named_in, file) {
        THREAD_TRACK.set((track, file));
        let thread = std::thread::current();
        file.name_track(THREADS, track, thread.name().unwrap_or("thread"));
    }
    let (start, end) = (file.micros(began), file.micros(Instant::now()));
    file.write(format_args!(
        r#"{{"ph":"X","cat":"wait","name":{},"pid":{THREADS},"tid":{track},"ts":{start:.3},"dur":{:.3},"args":{{"command":{}}}}}"#,
        Quoted(format_args!("wait for {}", point.timeline.label)),
        end - start,
        point.seq,
    ));
}
