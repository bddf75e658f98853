//! The kernel driver's events, through which the GPU wakes the host.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// `KFD_IOC_EVENT_SIGNAL`.
const SIGNAL: u32 = 0;
/// `KFD_IOC_EVENT_MEMORY`.
pub const MEMORY: u32 = 8;
/// `KFD_SIGNAL_EVENT_LIMIT`.
const LIMIT: usize = 4096;

struct Event {
    kind: u32,
    auto_reset: bool,
    is_set: bool,
    /// How often it has been set, so that every waiter wakes and not just the one that resets it.
    age: u64,
}

/// An access to an address that the GPU has not mapped.
#[derive(Clone, Copy)]
pub struct Fault {
    pub gpu: u32,
    pub address: u64,
}

/// By id. The id 0 means no event.
static EVENTS: Mutex<Vec<Option<Event>>> = Mutex::new(Vec::new());
static CHANGED: Condvar = Condvar::new();
static FAULT: OnceLock<Fault> = OnceLock::new();

pub fn create(kind: u32, auto_reset: bool) -> Option<u32> {
    let mut events = EVENTS.lock();
    events.resize_with(LIMIT, || None);
    let id = (1..LIMIT).find(|&id| events[id].is_none())?;
    events[id] = Some(Event {
        kind,
        auto_reset,
        is_set: false,
        age: 0,
    });
    Some(id as u32)
}

fn change(id: u32, how: impl FnOnce(&mut Option<Event>)) {
    if let Some(slot) = EVENTS.lock().get_mut(id as usize) {
        how(slot);
    }
    CHANGED.notify_all();
}

pub fn destroy(id: u32) {
    change(id, |slot| *slot = None);
}

pub fn set(id: u32) {
    change(id, |slot| slot.iter_mut().for_each(Event::set));
}

pub fn reset(id: u32) {
    change(id, |slot| slot.iter_mut().for_each(|e| e.is_set = false));
}

impl Event {
    fn set(&mut self) {
        self.is_set = true;
        self.age += 1;
    }
}

fn set_where(wanted: impl Fn(u32, &Event) -> bool) {
    for (id, slot) in (0..).zip(EVENTS.lock().iter_mut()) {
        if let Some(event) = slot.as_mut().filter(|event| wanted(id, event)) {
            event.set();
        }
    }
    CHANGED.notify_all();
}

/// A kernel's interrupt, which is sure to carry only the low byte of an event's id.
pub fn interrupt(low_byte: u8) {
    set_where(|id, event| event.kind == SIGNAL && id as u8 == low_byte);
}

pub fn raise(fault: Fault) {
    _ = FAULT.set(fault);
    set_where(|_, event| event.kind == MEMORY);
}

/// The first fault. After one, the driver runs none of the process's queues.
pub fn fault() -> Option<Fault> {
    FAULT.get().copied()
}

/// Waits for any or all of the events. Gives the position in `ids` and the kind of each that is set,
/// or nothing if the time ran out. `None` if an event does not exist.
pub fn wait(ids: &[u32], for_all: bool, limit: Duration) -> Option<Vec<(usize, u32)>> {
    let deadline = Instant::now() + limit;
    let mut events = EVENTS.lock();
    let age = |&id: &u32| Some(events.get(id as usize)?.as_ref()?.age);
    let ages: Vec<u64> = ids.iter().map(age).collect::<Option<_>>()?;
    loop {
        let mut woken = Vec::new();
        for (position, &id) in ids.iter().enumerate() {
            let event = events[id as usize].as_ref()?;
            if event.is_set || event.age != ages[position] {
                woken.push((position, event.kind));
            }
        }
        if woken.len() >= if for_all { ids.len() } else { 1 } {
            for &(position, _) in &woken {
                let event = events[ids[position] as usize].as_mut()?;
                event.is_set &= !event.auto_reset;
            }
            return Some(woken);
        }
        if CHANGED.wait_until(&mut events, deadline).timed_out() {
            return Some(Vec::new());
        }
    }
}
