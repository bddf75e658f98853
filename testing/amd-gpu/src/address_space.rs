//! Which addresses each GPU may touch, and where they lie in this process.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;

/// Flat addresses from here reach work-group memory.
pub const SHARED_APERTURE: u64 = 1 << 48;
/// Flat addresses from here reach a work-item's private memory.
pub const PRIVATE_APERTURE: u64 = 2 << 48;
pub const APERTURE_SIZE: u64 = 1 << 32;

#[derive(Clone, Copy, Default)]
pub struct Allocation {
    pub start: u64,
    pub size: u64,
    /// The host's address of `start`. They differ only for memory that the program had registered.
    pub host: u64,
    /// The GPU whose own memory this is, if any.
    pub home: Option<u32>,
    /// A bit for each GPU that has it mapped.
    pub mapped: u32,
}

impl Allocation {
    #[inline]
    fn translate(&self, address: u64, len: usize) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.start);
        (offset < self.size && len as u64 <= self.size - offset)
            .then(|| (self.host + offset) as *mut u8)
    }
}

/// By their start.
static ALLOCATIONS: RwLock<BTreeMap<u64, Allocation>> = RwLock::new(BTreeMap::new());
static GENERATION: AtomicU64 = AtomicU64::new(0);

/// Changes the page tables.
pub fn edit<T>(change: impl FnOnce(&mut BTreeMap<u64, Allocation>) -> T) -> T {
    let mut allocations = ALLOCATIONS.write();
    GENERATION.fetch_add(1, Ordering::Release);
    change(&mut allocations)
}

/// The allocation through which `gpu` reaches `address`.
pub fn find(gpu: u32, address: u64) -> Option<Allocation> {
    let allocations = ALLOCATIONS.read();
    let (_, found) = allocations.range(..=address).next_back()?;
    (address - found.start < found.size && found.mapped >> gpu & 1 == 1).then_some(*found)
}

/// One GPU's view, with the allocations that it used last.
#[derive(Default)]
pub struct Tlb {
    gpu: u32,
    generation: u64,
    recent: [Allocation; 4],
}

impl Tlb {
    pub fn new(gpu: u32) -> Self {
        Self {
            gpu,
            ..Self::default()
        }
    }

    /// Where `len` bytes lie in this process; `None` if the GPU would fault.
    #[inline]
    pub fn translate(&mut self, address: u64, len: usize) -> Option<*mut u8> {
        let hit = self.recent.iter().find_map(|a| a.translate(address, len));
        hit.or_else(|| self.miss(address, len))
    }

    #[cold]
    fn miss(&mut self, address: u64, len: usize) -> Option<*mut u8> {
        self.recent.rotate_right(1);
        self.recent[0] = find(self.gpu, address)?;
        self.recent[0].translate(address, len)
    }

    /// Forgets what may have been unmapped since the last call.
    pub fn refresh(&mut self) {
        let generation = GENERATION.load(Ordering::Acquire);
        if std::mem::replace(&mut self.generation, generation) != generation {
            self.recent = Default::default();
        }
    }
}
