//! The command processor, which runs the AQL packets of a hardware queue in order.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicI64, AtomicU16, AtomicU64};

use crate::dispatch::{ComputeUnit, Dispatch};
use crate::events::{self, Fault};
use crate::queue::Queue;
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

pub fn serve(queue: &Queue) -> Result<(), Fault> {
    let ring = &queue.ring;
    let mut unit = ComputeUnit::new(ring.gpu);
    let [read, written] = queue.indices();
    loop {
        let index = read.load(Relaxed);
        let packet = ring.base + index * PACKET_SIZE % ring.bytes;
        // SAFETY: a queue's ring is valid.
        let header = unsafe { AtomicU16::from_ptr(packet as *mut u16) };
        queue.wait_for(|| index < written.load(Acquire) && header.load(Acquire) as u8 != INVALID);
        if queue.is_halted() {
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
                let descriptor = ring.read_index - READ_INDEX_OFFSET;
                // SAFETY: `Server::start` was promised that the packet is valid.
                let dispatch = unsafe { Dispatch::new(ring.gpu, packet, descriptor, index) }?;
                unit.run(&dispatch, || queue.is_halted())?;
            }
            _ => barrier(queue, &words)?,
        }
        if queue.is_halted() {
            return Ok(());
        }
        header.store(INVALID.into(), Relaxed);
        read.store(index + 1, Release);
        if let Some(signal) = signal_at(queue, words[7])? {
            signal.complete(began);
        }
    }
}

fn barrier(queue: &Queue, words: &[u64; 8]) -> Result<(), Fault> {
    let is_done = |signal: &&Signal| signal.value.load(Acquire) == 0;
    let dependencies = || -> Result<Vec<&Signal>, Fault> {
        let signals = words[1..6].iter().map(|&handle| signal_at(queue, handle));
        signals.filter_map(Result::transpose).collect()
    };
    match words[0].to_le_bytes() {
        [BARRIER_AND, ..] => {
            for signal in dependencies()? {
                queue.wait_for(|| is_done(&signal));
            }
        }
        [BARRIER_OR, ..] => {
            let signals = dependencies()?;
            queue.wait_for(|| signals.is_empty() || signals.iter().any(is_done));
        }
        [VENDOR_SPECIFIC, _, BARRIER_VALUE, ..] => {
            let (value, mask, condition) = (words[2] as i64, words[3] as i64, words[4] as u32);
            let holds = match condition {
                0 => i64::eq,
                1 => i64::ne,
                2 => i64::lt,
                _ => i64::ge,
            };
            if let Some(signal) = signal_at(queue, words[1])? {
                queue.wait_for(|| holds(&(signal.value.load(Acquire) & mask), &value));
            }
        }
        // The runtime sends these to invalidate caches, and there are none.
        [VENDOR_SPECIFIC, _, PM4_COMMANDS, ..] => {}
        _ => stop(format_args!("the packet {words:x?} is not simulated")),
    }
    Ok(())
}

fn signal_at(queue: &Queue, address: u64) -> Result<Option<&Signal>, Fault> {
    let gpu = queue.ring.gpu;
    if address != 0 {
        address_space::find(gpu, address).ok_or(Fault { gpu, address })?;
    }
    // SAFETY: the runtime keeps a signal until the packets that name it have completed.
    Ok(unsafe { (address as *const Signal).as_ref() })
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
