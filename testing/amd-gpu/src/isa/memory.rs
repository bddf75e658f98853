//! The memory that a work-group reaches: global, shared and private, in one flat address space.

use super::wave::{GARBAGE, LANES};
use crate::address_space::{APERTURE_SIZE, PRIVATE_APERTURE, SHARED_APERTURE, Tlb};
use crate::report::stop;

pub const SHARED_SIZE: usize = 64 << 10;

pub struct Memory {
    pub tlb: Tlb,
    /// The first address that was not mapped.
    pub fault: Option<u64>,
    /// Of words, so that atomics are aligned.
    shared: Vec<u64>,
    /// Takes the accesses that go nowhere. The widest is 64 bytes.
    void: [u64; 8],
}

impl Memory {
    pub fn new(gpu: u32) -> Self {
        Self {
            tlb: Tlb::new(gpu),
            fault: None,
            shared: Vec::new(),
            void: [0; _],
        }
    }

    /// The hardware allots it in steps of 512 bytes.
    pub fn allot_shared(&mut self, bytes: usize) {
        self.shared.clear();
        let garbage = u64::from_ne_bytes([GARBAGE; 8]);
        self.shared.resize(bytes.next_multiple_of(512) / 8, garbage);
    }

    #[cold]
    fn nowhere(&mut self) -> *mut u8 {
        self.void = [0; _];
        self.void.as_mut_ptr().cast()
    }

    /// A pointer that is valid for `len` bytes, even if the access faults.
    #[inline]
    pub fn global(&mut self, address: u64, len: usize) -> *mut u8 {
        self.tlb.translate(address, len).unwrap_or_else(|| {
            self.fault.get_or_insert(address);
            self.nowhere()
        })
    }

    /// As `global`, for any address. `private` is the wave's.
    #[inline]
    pub fn flat(&mut self, address: u64, len: usize, private: &mut [u8], lane: usize) -> *mut u8 {
        let offset = (address % APERTURE_SIZE) as usize;
        match address - offset as u64 {
            SHARED_APERTURE if offset + len <= size_of_val(&self.shared[..]) => {
                self.shared.as_mut_ptr().wrapping_byte_add(offset).cast()
            }
            // The hardware reads zeros there, and drops writes.
            SHARED_APERTURE => self.nowhere(),
            PRIVATE_APERTURE => {
                let size = private.len() / LANES;
                if offset + len > size {
                    stop(format_args!("{offset} is beyond {size} private bytes"));
                }
                private[lane * size + offset..].as_mut_ptr()
            }
            _ => self.global(address, len),
        }
    }

    /// The eight bytes of code at `pc`.
    #[inline]
    pub fn fetch(&mut self, pc: u64) -> u64 {
        // SAFETY: `global` gives that many bytes.
        unsafe { self.global(pc, 8).cast::<u64>().read_unaligned() }
    }
}
