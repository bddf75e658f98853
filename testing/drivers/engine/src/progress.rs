//! One condition variable for every wait, so that nothing polls.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

static LOCK: Mutex<()> = Mutex::new(());
static CHANGED: Condvar = Condvar::new();

/// Makes the changes of `change` appear as one to every waiter.
pub(crate) fn publish(change: impl FnOnce()) {
    let _held = LOCK.lock();
    change();
    CHANGED.notify_all();
}

/// Whether `met` held within `limit`; `None` is no limit.
pub(crate) fn wait_until(limit: Option<Duration>, mut met: impl FnMut() -> bool) -> bool {
    let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
    let mut held = LOCK.lock();
    while !met() {
        match deadline {
            Some(deadline) if Instant::now() >= deadline => return false,
            Some(deadline) => drop(CHANGED.wait_until(&mut held, deadline)),
            None => CHANGED.wait(&mut held),
        }
    }
    true
}

/// Never returns, and uses no processor.
pub fn hang() -> ! {
    loop {
        std::thread::park();
    }
}
