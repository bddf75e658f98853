//! A trace's file, among several processes.

use std::fs::{self, File, TryLockError};

use super::{PATIENCE, child, host, kernel, launch};

#[test]
fn a_trace_that_another_process_is_writing_is_left_whole() {
    let ended = child::run(|| {
        let folder = tempfile::tempdir().unwrap();
        let theirs = folder.path().join("trace.json");
        fs::write(&theirs, "theirs").unwrap();
        // A lock belongs to the open file, so this one stands for another process's.
        let writer = File::open(&theirs).unwrap();
        writer.lock().unwrap();
        // SAFETY: the process runs this test alone, which has started no thread.
        unsafe { std::env::set_var("POLYQUEUE_TRACE", &theirs) };
        for name in ["first", "second"] {
            let queue = host(PATIENCE).queue().unwrap();
            launch(&queue, &kernel(queue.device(), name, || ()));
            queue.finish().unwrap();
        }
        assert_eq!(fs::read_to_string(&theirs).unwrap(), "theirs");
        let ours = theirs.with_file_name(format!("trace.{}.json", std::process::id()));
        let text = fs::read_to_string(&ours).unwrap();
        assert!(text.contains("kernel first") && text.contains("kernel second"));
        let locked = File::open(&ours).unwrap().try_lock();
        assert!(matches!(locked, Err(TryLockError::WouldBlock)));
    });
    assert_eq!(ended.status, Some(0), "{}", ended.output);
}
