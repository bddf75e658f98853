//! Wakes futures at a given time, with no executor's help.

use std::collections::BTreeMap;
use std::task::Waker;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{process, unique_id, workers};

struct Timer {
    alarms: BTreeMap<(Instant, u64), Waker>,
    ticking: bool,
}

static TIMER: Mutex<Timer> = Mutex::new(Timer {
    alarms: BTreeMap::new(),
    ticking: false,
});
static CHANGED: Condvar = Condvar::new();

/// Dropping it cancels the wake-up.
pub struct Alarm((Instant, u64));

impl Alarm {
    pub fn set(at: Instant, waker: Waker) -> Self {
        let key = (at, unique_id());
        let mut timer = TIMER.lock();
        timer.alarms.insert(key, waker);
        if !std::mem::replace(&mut timer.ticking, true) {
            workers::spawn(tick);
        } else if timer.alarms.keys().next() == Some(&key) {
            CHANGED.notify_one();
        }
        Self(key)
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        if process::is_forked() {
            return;
        }
        let mut timer = TIMER.lock();
        let waker: Option<Waker> = timer.alarms.remove(&self.0);
        if timer.alarms.is_empty() {
            CHANGED.notify_one();
        }
        // A waker's drop is the executor's code, which must find no lock of ours held.
        drop(timer);
        drop(waker);
    }
}

fn tick() {
    let mut timer = TIMER.lock();
    while let Some(first) = timer.alarms.first_entry() {
        let (at, _) = *first.key();
        if at <= Instant::now() {
            let waker = first.remove();
            MutexGuard::unlocked(&mut timer, || _ = workers::catch_panic(|| waker.wake()));
        } else {
            CHANGED.wait_until(&mut timer, at);
        }
    }
    timer.ticking = false;
}
