//! A DMA engine, through which the runtime copies between the host and a GPU. It reads SDMA packets.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::address_space::Tlb;
use crate::clock;
use crate::events::{self, Fault};
use crate::queue::Queue;
use crate::report::stop;
use crate::settings::SETTINGS;

// A packet starts with its operation and sub-operation.
const NOP: [u8; 2] = [0, 0];
const COPY_LINEAR: [u8; 2] = [1, 0];
const FENCE: [u8; 2] = [5, 0];
const TRAP: [u8; 2] = [6, 0];
const POLL: [u8; 2] = [8, 0];
const ATOMIC: [u8; 2] = [10, 0];
const TIMESTAMP: [u8; 2] = [13, 2];

/// The top byte of a poll's header, if it waits for a word of memory to equal a value.
const POLL_MEMORY_EQUALS: u8 = 0xb0;
/// That of an atomic's, if it is a 64-bit addition.
const ATOMIC_ADD_64: u8 = 47 << 1;

pub fn serve(queue: &Queue) -> Result<(), Fault> {
    let (ring, [read, written]) = (&queue.ring, queue.indices());
    let mut tlb = Tlb::new(ring.gpu);
    loop {
        // The indices count bytes.
        let index = read.load(Relaxed);
        queue.wait_for(|| index < written.load(Acquire));
        if queue.is_halted() {
            return Ok(());
        }
        let word = |number: u64| {
            let address = ring.base + (index + 4 * number) % ring.bytes;
            // SAFETY: the address is within the ring.
            unsafe { *(address as *const u32) }
        };
        tlb.refresh();
        let words = run(queue, &mut tlb, word)?;
        read.store(index + 4 * words, Release);
    }
}

/// Runs the packet with these words, and gives their number.
fn run(queue: &Queue, tlb: &mut Tlb, word: impl Fn(u64) -> u32) -> Result<u64, Fault> {
    let pair = |first: u64| u64::from(word(first)) | u64::from(word(first + 1)) << 32;
    let mut locate = |first: u64, len: usize| {
        let (gpu, address) = (queue.ring.gpu, pair(first));
        tlb.translate(address, len).ok_or(Fault { gpu, address })
    };
    let [operation, sub_operation, _, top] = word(0).to_le_bytes();
    if SETTINGS.trace {
        eprintln!("simulated AMD GPU: DMA packet {:#x}", word(0));
    }
    // SAFETY: `locate` gives as many bytes as are used, and the runtime aligns its words.
    unsafe {
        Ok(match ([operation, sub_operation], top) {
            (NOP, _) => 1 + u64::from(word(0) >> 16 & 0x3fff),
            (COPY_LINEAR, _) => {
                let len = word(1) as usize % (1 << 30) + 1;
                let (from, to) = (locate(3, len)?, locate(5, len)?);
                if SETTINGS.transfers {
                    from.copy_to(to, len);
                }
                7
            }
            (FENCE, _) => {
                AtomicU32::from_ptr(locate(1, 4)?.cast()).store(word(3), Release);
                4
            }
            (TRAP, _) => {
                events::set(word(1));
                2
            }
            (POLL, POLL_MEMORY_EQUALS) => {
                let polled = AtomicU32::from_ptr(locate(1, 4)?.cast());
                queue.wait_for(|| polled.load(Acquire) & word(4) == word(3));
                6
            }
            // A poll of a register flushes the host's path to the GPU's memory, which is no cache here.
            (POLL, 0) => 6,
            (ATOMIC, ATOMIC_ADD_64) => {
                AtomicU64::from_ptr(locate(1, 8)?.cast()).fetch_add(pair(3), SeqCst);
                8
            }
            (TIMESTAMP, _) => {
                AtomicU64::from_ptr(locate(1, 8)?.cast()).store(clock::now(), Release);
                3
            }
            _ => stop(format_args!(
                "the DMA packet {:#x} is not simulated",
                word(0)
            )),
        })
    }
}
