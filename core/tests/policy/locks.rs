//! The user's code runs under none of our locks.

use std::fmt;
use std::sync::mpsc::{self, Sender};

use polyqueue::{Buffer, Queue};

use super::{PATIENCE, host};

/// An error that uses its queue and a buffer when it is dropped.
struct Meddler(Queue, Buffer<u32>, Sender<polyqueue::Result<()>>);

impl Drop for Meddler {
    fn drop(&mut self) {
        let Self(queue, buffer, report) = self;
        _ = report.send(queue.fill(buffer, 1).and_then(|()| queue.device().finish()));
    }
}

impl fmt::Debug for Meddler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a meddler")
    }
}

impl fmt::Display for Meddler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for Meddler {}

#[test]
fn an_error_may_use_its_queue_when_it_is_dropped() {
    let ended = super::child::run(|| {
        let queue = host(PATIENCE / 12).queue().unwrap();
        let (data, (report, reports)) = (queue.zeros::<u32>(1).unwrap(), mpsc::channel());
        let (open, opened) = mpsc::channel::<()>();
        let meddler = Meddler(queue.clone(), data.clone(), report);
        let fail = move || {
            Err(opened
                .recv()
                .map_or_else(|_| meddler.into(), |()| "".into()))
        };
        queue.host_fn(fail).unwrap();
        queue.fill(&data, 2).unwrap();
        drop(open);
        let failure = queue.finish().unwrap_err();
        assert!(std::error::Error::source(&failure).unwrap().is::<Meddler>());
        drop(failure);
        queue.recover().unwrap();
        // The device remembers a failure until the next, and then the stale bytes are its last holder.
        let other = queue.device().queue().unwrap();
        other.host_fn(|| Err("another".into())).unwrap();
        other.finish().unwrap_err();
        other.recover().unwrap();
        queue.fill(&data, 3).unwrap();
        reports.recv().unwrap().unwrap();
    });
    assert_eq!(ended.status, Some(0), "{}", ended.output);
}
