//! Running a kernel: one work-group after another, whose waves take turns.

use std::time::Duration;

use crate::address_space;
use crate::events::Fault;
use crate::instructions::Decoder;
use crate::isa::memory::{Memory, SHARED_SIZE};
use crate::isa::wave::{LANES, State, Wave};
use crate::report::stop;
use crate::settings::SETTINGS;

/// Code for firmware that cannot preload arguments, which a kernel that asks for it starts with.
const PRELOAD_HEADER: i64 = 256;
const MAX_GROUP_SIZE: u32 = 1024;
/// Instructions in a wave's turn.
const TURN: usize = 10_000;
/// A group that has polled this often sleeps, so that a spinning kernel leaves the host its cores.
const POLLS_PER_NAP: usize = 32;

/// An `hsa_kernel_dispatch_packet_t`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Packet {
    header_and_setup: u32,
    group_size: [u16; 3],
    grid_size: [u32; 3],
    private_segment_size: u32,
    group_segment_size: u32,
    kernel_object: u64,
    kernarg_address: u64,
}

/// A code object's kernel descriptor.
#[repr(C)]
#[derive(Clone, Copy)]
struct Descriptor {
    segment_sizes: [u32; 4],
    entry_offset: i64,
    reserved: [u32; 5],
    rsrc3: u32,
    rsrc1: u32,
    rsrc2: u32,
    properties: u16,
    /// How many words of the arguments start in registers, and above 7 bits the first of them.
    preload: u16,
}

pub struct Dispatch {
    gpu: u32,
    packet: Packet,
    descriptor: Descriptor,
    entry: u64,
    /// The scalar registers that every wave starts with, before its group's ids.
    user_registers: Vec<u32>,
}

impl Dispatch {
    /// # Safety
    /// `address` is that of a valid dispatch packet.
    pub unsafe fn new(gpu: u32, address: u64, queue: u64, index: u64) -> Result<Self, Fault> {
        // SAFETY: the caller's promise.
        let packet = unsafe { *(address as *const Packet) };
        let items: u64 = packet.group_size.map(u64::from).iter().product();
        let shared = packet.group_segment_size;
        if !(1..=MAX_GROUP_SIZE.into()).contains(&items) || shared as usize > SHARED_SIZE {
            stop(format_args!(
                "no group has {items} items and {shared} bytes"
            ));
        }
        address_space::find(gpu, packet.kernel_object).ok_or(Fault {
            gpu,
            address: packet.kernel_object,
        })?;
        // SAFETY: the packet is valid, and its kernel is still loaded.
        let descriptor = unsafe { *(packet.kernel_object as *const Descriptor) };
        // Each value and its number of registers, in the order of the bits that ask for them.
        let offered: [(u128, usize); 7] = [
            (0, 4),
            (address.into(), 2),
            (queue.into(), 2),
            (packet.kernarg_address.into(), 2),
            (index.into(), 2),
            (0, 2),
            (packet.private_segment_size.into(), 1),
        ];
        let mut user_registers: Vec<u32> = (offered.into_iter().enumerate())
            .filter(|(bit, _)| descriptor.properties >> bit & 1 == 1)
            .flat_map(|(_, (value, words))| (0..words).map(move |i| (value >> (32 * i)) as u32))
            .collect();
        let (preloaded, first) = (descriptor.preload & 127, descriptor.preload >> 7);
        let arguments = packet.kernarg_address as *const u32;
        // SAFETY: the packet is valid, and the descriptor names words of the kernel's arguments.
        user_registers
            .extend((first..first + preloaded).map(|i| unsafe { *arguments.add(i.into()) }));
        let skipped = if preloaded == 0 { 0 } else { PRELOAD_HEADER };
        user_registers.resize((descriptor.rsrc2 >> 1 & 31) as usize, 0);
        Ok(Self {
            gpu,
            packet,
            descriptor,
            entry: (packet.kernel_object).wrapping_add_signed(descriptor.entry_offset + skipped),
            user_registers,
        })
    }

    fn is_switched_off(&self) -> bool {
        match (SETTINGS.executes, SETTINGS.transfers) {
            (true, true) => false,
            (executes, _) if self.is_the_programs() => !executes,
            (_, transfers) => !transfers,
        }
    }

    /// Whether the kernel is the program's, and not one with which the runtime copies and fills.
    /// Those are bare code, or have their names between their ELF header and their descriptors.
    fn is_the_programs(&self) -> bool {
        const PREFIX: &[u8] = b"__amd_rocclr_";
        let end = self.packet.kernel_object;
        let start = address_space::find(self.gpu, end).map_or(end, |found| found.start);
        // SAFETY: these bytes are of one allocation.
        let before = unsafe { std::slice::from_raw_parts(start as _, (end - start) as usize) };
        let header = (before.chunks(4096)).rposition(|page| page.starts_with(b"\x7fELF"));
        header
            .is_some_and(|page| !(before[page * 4096..].windows(PREFIX.len())).any(|w| w == PREFIX))
    }

    /// Sets up as many of `waves` as the group with these ids needs.
    fn start_group<'a>(&self, ids: [u32; 3], waves: &'a mut Vec<Wave>) -> &'a mut [Wave] {
        let (packet, rsrc2) = (&self.packet, self.descriptor.rsrc2);
        // The last group along an axis may be partial.
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let size = u32::from(packet.group_size[axis]);
            size.min(packet.grid_size[axis] - ids[axis] * size)
        });
        let items = (x * y * z) as usize;
        let count = items.div_ceil(LANES);
        waves.resize_with(count.max(waves.len()), Wave::default);
        // A work-item's ids share a register, ten bits each.
        let wanted_ids: u32 = (1 << (10 * ((rsrc2 >> 11 & 3).min(2) + 1))) - 1;
        let mut item_ids = (0..z)
            .flat_map(|k| (0..y).flat_map(move |j| (0..x).map(move |i| i | j << 10 | k << 20)));
        for (number, wave) in waves[..count].iter_mut().enumerate() {
            let lanes = LANES.min(items - number * LANES);
            wave.start(self.entry, lanes, packet.private_segment_size as usize);
            let group_ids = (0..3).filter(|axis| rsrc2 >> (7 + axis) & 1 == 1);
            let values = (self.user_registers.iter().copied()).chain(group_ids.map(|a| ids[a]));
            (wave.scalars.iter_mut().zip(values)).for_each(|(register, value)| *register = value);
            for (register, id) in wave.vectors[0].iter_mut().zip(&mut item_ids) {
                *register = id & wanted_ids;
            }
        }
        &mut waves[..count]
    }
}

/// What one hardware queue runs its kernels on.
pub struct ComputeUnit {
    waves: Vec<Wave>,
    memory: Memory,
    decoder: Decoder,
}

impl ComputeUnit {
    pub fn new(gpu: u32) -> Self {
        Self {
            waves: Vec::new(),
            memory: Memory::new(gpu),
            decoder: Decoder::default(),
        }
    }

    pub fn run(&mut self, dispatch: &Dispatch, is_halted: impl Fn() -> bool) -> Result<(), Fault> {
        let packet = &dispatch.packet;
        if SETTINGS.trace {
            let [x, y, z] = packet.grid_size;
            eprintln!("simulated AMD GPU: grid {x} {y} {z}");
        }
        if dispatch.is_switched_off() {
            return Ok(());
        }
        self.memory.allot_shared(packet.group_segment_size as usize);
        let groups =
            |axis: usize| 0..packet.grid_size[axis].div_ceil(packet.group_size[axis].into());
        let all =
            groups(2).flat_map(|z| groups(1).flat_map(move |y| groups(0).map(move |x| [x, y, z])));
        all.take_while(|_| !is_halted())
            .try_for_each(|ids| self.run_group(dispatch, ids, &is_halted))
    }

    fn run_group(
        &mut self,
        dispatch: &Dispatch,
        ids: [u32; 3],
        is_halted: impl Fn() -> bool,
    ) -> Result<(), Fault> {
        let waves = dispatch.start_group(ids, &mut self.waves);
        let mut polls = 0;
        while !is_halted() && waves.iter().any(|wave| wave.state != State::Ended) {
            self.memory.tlb.refresh();
            for wave in waves.iter_mut() {
                take_turn(wave, &mut self.memory, &mut self.decoder);
                if let Some(address) = self.memory.fault {
                    let gpu = dispatch.gpu;
                    return Err(Fault { gpu, address });
                }
            }
            if resume(waves, State::Polling) {
                polls += 1;
                if polls % POLLS_PER_NAP == 0 {
                    std::thread::sleep(Duration::from_micros(100));
                }
            }
            // A barrier does not count the waves that have ended.
            if waves.iter().all(|wave| wave.state != State::Running) {
                resume(waves, State::AtBarrier);
            }
        }
        Ok(())
    }
}

fn take_turn(wave: &mut Wave, memory: &mut Memory, decoder: &mut Decoder) {
    for _ in 0..TURN {
        if wave.state != State::Running || memory.fault.is_some() {
            return;
        }
        let bits = memory.fetch(wave.pc);
        if memory.fault.is_none() {
            decoder.decode(wave.pc, bits).run(wave, memory);
        }
    }
}

/// Lets the waves in this state go on, and says whether there were any.
fn resume(waves: &mut [Wave], state: State) -> bool {
    let paused = waves.iter_mut().filter(|wave| wave.state == state);
    paused.map(|wave| wave.state = State::Running).count() > 0
}
