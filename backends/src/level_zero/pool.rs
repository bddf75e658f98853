//! The driver's events, pooled. One is reset only when it is handed out again.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;

use super::context::Context;
use super::memory::Allocation;
use super::status::ask;
use super::types::*;
use crate::{Result, Sharing};

const EVENTS_PER_BLOCK: u32 = 256;

/// As many events as are ever in use at once.
pub(super) struct EventPool {
    pub context: Arc<Context>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    blocks: Vec<Block>,
    /// The number of events made so far. All blocks but the last are full.
    made: u32,
    free: Vec<(ze_event_handle_t, u32)>,
}

/// One of the driver's pools.
struct Block {
    handle: ze_event_pool_handle_t,
    /// A word for each event, once one of them has marked a timestamp.
    ticks: Option<Allocation>,
}

/// An event on loan. It is dropped only when no list refers to it any more.
pub(super) struct Slot {
    pub handle: ze_event_handle_t,
    number: u32,
    pub pool: Arc<EventPool>,
}

/// Few enough, between two sync events of a stream of launches, to need no allocation.
pub(super) type Slots = smallvec::SmallVec<[Slot; 2]>;

impl EventPool {
    pub fn new(context: Arc<Context>) -> Arc<Self> {
        let state = Mutex::default();
        Arc::new(Self { context, state })
    }

    /// An event that is not signalled.
    pub fn take(self: &Arc<Self>) -> Result<Slot> {
        let used = self.state.lock().free.pop();
        let (handle, number) = used.map_or_else(|| self.make(), Ok)?;
        let pool = self.clone();
        let slot = Slot {
            handle,
            number,
            pool,
        };
        if used.is_some() {
            // SAFETY: nothing refers to a free event.
            unsafe { self.context.ze().event_reset(handle) }.check()?;
        }
        Ok(slot)
    }

    fn make(&self) -> Result<(ze_event_handle_t, u32)> {
        let (context, ze) = (&self.context, self.context.ze());
        let mut state = self.state.lock();
        let number = state.made;
        let block = (number / EVENTS_PER_BLOCK) as usize;
        if block == state.blocks.len() {
            let description = ze_event_pool_desc_t {
                flags: ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
                count: EVENTS_PER_BLOCK,
                ..Default::default()
            };
            let mut device = context.gpu.handle;
            // SAFETY: the handles are alive, and the pointers are to live values.
            let handle = ask(|pool| unsafe {
                ze.event_pool_create(context.handle, &description, 1, &mut device, pool)
            })?;
            state.blocks.push(Block {
                handle,
                ticks: None,
            });
        }
        // With a narrower scope, caches would keep the results from the host and other queues.
        let description = ze_event_desc_t {
            index: number % EVENTS_PER_BLOCK,
            signal: ZE_EVENT_SCOPE_FLAG_HOST,
            wait: ZE_EVENT_SCOPE_FLAG_HOST,
            ..Default::default()
        };
        // SAFETY: no other event has this index, and the lock keeps other threads off the pool.
        let handle = ask(|event| unsafe {
            ze.event_create(state.blocks[block].handle, &description, event)
        })?;
        state.made += 1;
        Ok((handle, number))
    }
}

impl Drop for EventPool {
    fn drop(&mut self) {
        let (ze, state) = (self.context.ze(), self.state.get_mut());
        for &(event, _) in &state.free {
            // SAFETY: each slot kept the pool alive, so all are back, and nothing refers to them.
            unsafe { ze.event_destroy(event) }.log();
        }
        for block in &state.blocks {
            // SAFETY: its events are destroyed.
            unsafe { ze.event_pool_destroy(block.handle) }.log();
        }
    }
}

impl Slot {
    /// Whether the event is signalled, or is within this many nanoseconds.
    pub fn synchronize(&self, nanoseconds: u64) -> Result<bool> {
        // SAFETY: the event is alive, and any number of threads may wait for it.
        unsafe {
            self.pool
                .context
                .ze()
                .event_synchronize(self.handle, nanoseconds)
        }
        .is_ready()
    }

    /// A word of host memory that goes with the event, for the device to write its timer to.
    pub fn ticks(&self) -> Result<&AtomicU64> {
        let mut state = self.pool.state.lock();
        let words = match &mut state.blocks[(self.number / EVENTS_PER_BLOCK) as usize].ticks {
            Some(words) => words,
            none => {
                let bytes = EVENTS_PER_BLOCK as usize * size_of::<u64>();
                none.insert(Allocation::on_host(
                    &self.pool.context,
                    bytes,
                    Sharing::Pinned,
                )?)
            }
        };
        let index = (self.number % EVENTS_PER_BLOCK) as usize;
        // SAFETY: the word is aligned and within the allocation, which lives as long as the pool.
        Ok(unsafe { words.pointer.cast::<AtomicU64>().add(index).as_ref() })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.pool.state.lock().free.push((self.handle, self.number));
    }
}
