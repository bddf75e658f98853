//! The command processor: a thread for each hardware queue, which runs its AQL packets in order.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU16, AtomicU64};
use std::thread::{self, JoinHandle};

use crate::dispatch::{ComputeUnit, Dispatch};
use crate::events::{self, Fault};
use crate::report::stop;
use crate::settings::SETTINGS;
use crate::{address_space, clock};

const PACKET_SIZE: u64 = 64;
/// The offset of `read_dispatch_id` in an `amd_queue_t`.
const READ_INDEX_OFFSET: u64 = 128;

// The types of packet.
const VENDOR_SPECIFIC: u8 = 0;
const INVALID: u8 = 1;
const KERNEL_DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;
const BARRIER_OR: u8 = 5;

// The formats of AMD's own packets.
const PM4_COMMANDS: u8 = 1;
const BARRIER_VALUE: u8 = 2;

/// An `amd_signal_t`.
#[repr(C)]
struct Signal {
    kind: i64,
    value: AtomicI64,
    event_mailbox: u64,
    event_id: u32,
    start_time: AtomicU64,
    end_time: AtomicU64,
}

/// The addresses of a queue's parts.
pub struct Ring {
    pub gpu: u32,
    pub base: u64,
    pub bytes: u64,
    pub read_index: u64,
    pub write_index: u64,
}

pub struct Processor {
    stopping: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl Processor {
    /// # Safety
    /// The ring stays valid until `stop`, and holds packets as the HSA specification has them.
    pub unsafe fn start(ring: Ring) -> Self {
        let stopping = Arc::new(AtomicBool::new(false));
        let queue = Queue {
            ring,
            stopping: stopping.clone(),
        };
        let thread = thread::spawn(move || match std::panic::catch_unwind(|| queue.serve()) {
            Ok(Ok(())) => {}
            Ok(Err(fault)) => events::raise(fault),
            Err(_) => stop("the command processor panicked"),
        });
        Self { stopping, thread }
    }

    /// Abandons the running kernel and the packets after it.
    pub fn stop(self) {
        self.stopping.store(true, Relaxed);
        _ = self.thread.join();
    }
}

struct Queue {
    ring: Ring,
    stopping: Arc<AtomicBool>,
}

impl Queue {
    fn is_halted(&self) -> bool {
        self.stopping.load(Relaxed) || events::fault().is_some()
    }

    fn wait_for(&self, condition: impl Fn() -> bool) {
        clock::poll_until(|| self.is_halted() || condition());
    }

    fn serve(&self) -> Result<(), Fault> {
        let ring = &self.ring;
        let mut unit = ComputeUnit::new(ring.gpu);
        // SAFETY: `start` was promised the ring.
        let [read, written] = [ring.read_index, ring.write_index]
            .map(|index| unsafe { AtomicU64::from_ptr(index as *mut u64) });
        loop {
            let index = read.load(Relaxed);
            let packet = ring.base + index * PACKET_SIZE % ring.bytes;
            // SAFETY: as above.
            let header = unsafe { AtomicU16::from_ptr(packet as *mut u16) };
            self.wait_for(|| {
                index < written.load(Acquire) && header.load(Acquire) as u8 != INVALID
            });
            if self.is_halted() {
                return Ok(());
            }
            // SAFETY: as above, and its header says that the runtime has finished writing it.
            let words = unsafe { *(packet as *const [u64; 8]) };
            if SETTINGS.trace {
                eprintln!("simulated AMD GPU: packet {packet:#x}: {words:x?}");
            }
            let began = clock::now();
            match words[0].to_le_bytes() {
                [KERNEL_DISPATCH, ..] => {
                    let queue = ring.read_index - READ_INDEX_OFFSET;
                    // SAFETY: `start` was promised that the packet is valid.
                    let dispatch = unsafe { Dispatch::new(ring.gpu, packet, queue, index) }?;
                    unit.run(&dispatch, || self.is_halted())?;
                }
                _ => self.barrier(&words)?,
            }
            if self.is_halted() {
                return Ok(());
            }
            header.store(INVALID.into(), Relaxed);
            read.store(index + 1, Release);
            if let Some(signal) = self.signal(words[7])? {
                signal.complete(began);
            }
        }
    }

    fn barrier(&self, words: &[u64; 8]) -> Result<(), Fault> {
        let is_done = |signal: &&Signal| signal.value.load(Acquire) == 0;
        let dependencies = || -> Result<Vec<&Signal>, Fault> {
            let signals = words[1..6].iter().map(|&handle| self.signal(handle));
            signals.filter_map(Result::transpose).collect()
        };
        match words[0].to_le_bytes() {
            [BARRIER_AND, ..] => {
                for signal in dependencies()? {
                    self.wait_for(|| is_done(&signal));
                }
            }
            [BARRIER_OR, ..] => {
                let signals = dependencies()?;
                self.wait_for(|| signals.is_empty() || signals.iter().any(is_done));
            }
            [VENDOR_SPECIFIC, _, BARRIER_VALUE, ..] => {
                let (value, mask, condition) = (words[2] as i64, words[3] as i64, words[4] as u32);
                let holds = match condition {
                    0 => i64::eq,
                    1 => i64::ne,
                    2 => i64::lt,
                    _ => i64::ge,
                };
                if let Some(signal) = self.signal(words[1])? {
                    self.wait_for(|| holds(&(signal.value.load(Acquire) & mask), &value));
                }
            }
            // The runtime sends these to invalidate caches, and there are none.
            [VENDOR_SPECIFIC, _, PM4_COMMANDS, ..] => {}
            _ => stop(format_args!("the packet {words:x?} is not simulated")),
        }
        Ok(())
    }

    fn signal(&self, address: u64) -> Result<Option<&Signal>, Fault> {
        let gpu = self.ring.gpu;
        if address != 0 {
            address_space::find(gpu, address).ok_or(Fault { gpu, address })?;
        }
        // SAFETY: the runtime keeps a signal until the packets that name it have completed.
        Ok(unsafe { (address as *const Signal).as_ref() })
    }
}

impl Signal {
    fn complete(&self, began: u64) {
        self.start_time.store(began, Relaxed);
        self.end_time.store(clock::now(), Relaxed);
        // The runtime may reuse the signal as soon as its value has changed.
        let event = (self.event_mailbox != 0).then_some(self.event_id);
        self.value.fetch_sub(1, SeqCst);
        event.into_iter().for_each(events::set);
    }
}
