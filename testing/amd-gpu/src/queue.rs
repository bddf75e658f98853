//! A hardware queue: a ring that the runtime writes, and the thread that reads it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::{self, JoinHandle};

use crate::clock;
use crate::events::{self, Fault};
use crate::report::stop;

/// The addresses of a queue's parts.
pub struct Ring {
    pub gpu: u32,
    pub base: u64,
    pub bytes: u64,
    pub read_index: u64,
    pub write_index: u64,
}

/// What the thread has. Its ring is valid.
pub struct Queue {
    pub ring: Ring,
    stopping: Arc<AtomicBool>,
}

impl Queue {
    pub fn is_halted(&self) -> bool {
        self.stopping.load(Relaxed) || events::fault().is_some()
    }

    /// Also returns once the queue is halted.
    pub fn wait_for(&self, condition: impl Fn() -> bool) {
        clock::poll_until(|| self.is_halted() || condition());
    }

    /// How far the GPU has read, and how far the runtime has written.
    pub fn indices(&self) -> [&AtomicU64; 2] {
        // SAFETY: `Server::start` was promised the ring.
        [self.ring.read_index, self.ring.write_index]
            .map(|index| unsafe { AtomicU64::from_ptr(index as *mut u64) })
    }
}

/// What the driver has.
pub struct Server {
    stopping: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl Server {
    /// # Safety
    /// The ring stays valid until `stop`, and holds well-formed packets of the kind that `serve` takes.
    pub unsafe fn start(ring: Ring, serve: fn(&Queue) -> Result<(), Fault>) -> Self {
        let stopping = Arc::new(AtomicBool::new(false));
        let queue = Queue {
            ring,
            stopping: stopping.clone(),
        };
        let thread = thread::spawn(move || match std::panic::catch_unwind(|| serve(&queue)) {
            Ok(Ok(())) => {}
            Ok(Err(fault)) => events::raise(fault),
            Err(_) => stop("a queue's thread panicked"),
        });
        Self { stopping, thread }
    }

    /// Abandons the running packet and those after it.
    pub fn stop(self) {
        self.stopping.store(true, Relaxed);
        _ = self.thread.join();
    }
}
