//! Event pools and events.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::Mutex;
use simulated_engine::ffi::Out;
use simulated_engine::{self as engine, Handle, Point, Ref, Status, Switch, handles, violation};

use crate::driver::Context;
use crate::printing::Printers;
use crate::*;

const POOL_HOST_VISIBLE: u32 = 1 << 0;
const SCOPE_HOST: u32 = 1 << 2;

struct EventPool {
    context: Arc<engine::Context>,
    host_visible: bool,
    count: u32,
    taken: Mutex<BTreeSet<u32>>,
}

pub(crate) struct Event {
    pub point: Arc<Point>,
    /// Whether the host has waited on it since its last reset.
    pub host_waited: AtomicBool,
    /// Whether a signal has been appended, or sent from the host, since its last reset.
    pub claimed: AtomicBool,
    pub printers: Printers,
    pool: Ref<EventPool>,
    index: u32,
    signals_host: bool,
}

impl Event {
    fn check_host_visible(&self) {
        if !self.pool.host_visible {
            violation!("the host uses an event whose pool is not host-visible");
        }
    }
}

/// A host wait of `nanoseconds`, with its result as Level Zero gives it.
pub(crate) fn host_wait(nanoseconds: u64, wait: impl FnOnce(Option<Duration>) -> Status) -> Result {
    const HANG_CHECK_PERIOD: Duration = Duration::from_millis(500);
    let limit = Duration::from_nanos(nanoseconds);
    match wait((nanoseconds != u64::MAX).then_some(limit)) {
        Status::Complete => Ok(()),
        Status::Pending => Err(NOT_READY),
        Status::Failed if Switch::LossNeedsAsking.on() && limit < HANG_CHECK_PERIOD => {
            std::thread::sleep(limit);
            Err(NOT_READY)
        }
        Status::Failed => Err(DEVICE_LOST),
    }
}

#[repr(C)]
pub(crate) struct PoolDescription {
    header: Header,
    flags: u32,
    count: u32,
}

pub(crate) extern "C" fn zeEventPoolCreate(
    context: Handle,
    description: &PoolDescription,
    _count: u32,
    _devices: usize,
    pool: Out<Handle>,
) -> Code {
    const EVENT_POOL_DESC: u32 = 0x10;
    call("zeEventPoolCreate", || {
        description.header.expect(EVENT_POOL_DESC);
        let created = EventPool {
            context: handles::get::<Context>(context).0.clone(),
            host_visible: description.flags & POOL_HOST_VISIBLE != 0,
            count: description.count,
            taken: Mutex::default(),
        };
        pool.set(handles::create(created, None, Some(context)).handle());
        Ok(())
    })
}

pub(crate) extern "C" fn zeEventPoolDestroy(pool: Handle) -> Code {
    release("zeEventPoolDestroy", || {
        handles::get::<EventPool>(pool).destroy()
    })
}

#[repr(C)]
pub(crate) struct EventDescription {
    header: Header,
    index: u32,
    signal_scope: u32,
    wait_scope: u32,
}

pub(crate) extern "C" fn zeEventCreate(
    pool: Handle,
    description: &EventDescription,
    event: Out<Handle>,
) -> Code {
    const EVENT_DESC: u32 = 0x11;
    call("zeEventCreate", || {
        description.header.expect(EVENT_DESC);
        let (pool, index) = (handles::get::<EventPool>(pool), description.index);
        if !handles::has_room_for_event::<Event>() {
            return Err(OUT_OF_HOST_MEMORY);
        }
        if index >= pool.count || !pool.taken.lock().insert(index) {
            violation!(
                "slot {index} of {pool} is taken, or beyond its {} slots",
                pool.count
            );
        }
        let created = Event {
            point: Point::new(&pool.context),
            host_waited: AtomicBool::new(false),
            claimed: AtomicBool::new(false),
            printers: Printers::default(),
            pool: pool.clone(),
            index,
            signals_host: description.signal_scope & SCOPE_HOST != 0,
        };
        event.set(handles::create(created, Some(&pool.context), Some(pool.handle())).handle());
        Ok(())
    })
}

pub(crate) extern "C" fn zeEventDestroy(event: Handle) -> Code {
    release("zeEventDestroy", || {
        let event = handles::get::<Event>(event);
        event.destroy();
        event.pool.taken.lock().remove(&event.index);
    })
}

pub(crate) extern "C" fn zeEventHostSignal(event: Handle) -> Code {
    call("zeEventHostSignal", || {
        let event = handles::get::<Event>(event);
        event.check_host_visible();
        event.claimed.store(true, SeqCst);
        event.point.set(Status::Complete);
        Ok(())
    })
}

pub(crate) extern "C" fn zeEventHostSynchronize(event: Handle, nanoseconds: u64) -> Code {
    call("zeEventHostSynchronize", || {
        let event = handles::get::<Event>(event);
        event.check_host_visible();
        if !event.signals_host {
            violation!("the host waits for {event}, whose signal flushes nothing to the host");
        }
        event.host_waited.fetch_or(nanoseconds > 0, SeqCst);
        host_wait(nanoseconds, |limit| event.point.wait(limit)).map(|()| event.printers.print())
    })
}

pub(crate) extern "C" fn zeEventHostReset(event: Handle) -> Code {
    call("zeEventHostReset", || {
        let event = handles::get::<Event>(event);
        event.check_host_visible();
        event.check_unused("reset");
        event.host_waited.store(false, SeqCst);
        event.claimed.store(false, SeqCst);
        event.point.set(Status::Pending);
        Ok(())
    })
}
