//! Immediate command lists, and regular ones that an immediate list can run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;
use simulated_engine::ffi::{In, Out};
use simulated_engine::{
    self as engine, Command, Handle, Point, Queue, Refusal, Status, Submission, Switch, Work,
    handles, violation,
};

use crate::device::COMPUTE_GROUP;
use crate::driver::{Context, check_gpu, minor_version};
use crate::event::{Event, host_wait};
use crate::printing::{Output, Printers};
use crate::*;

struct CommandList {
    context: Arc<engine::Context>,
    /// `None` for a regular list.
    queue: Option<Arc<Queue>>,
    synchronous: bool,
    /// Whether a command has been appended since the last barrier that waits for all of them.
    lacks_barrier: AtomicBool,
    /// The fills since a poll last found it idle.
    patterns: AtomicUsize,
    printers: Printers,
    /// Held for the whole of an append, which two threads may not do at once.
    recording: Mutex<Recording>,
}

#[derive(Default)]
struct Recording {
    work: Work,
    closed: bool,
}

/// The last three parameters of most appends: the event to signal, and those to wait for.
pub(crate) struct Events(pub Handle, pub u32, pub In<Handle>);

impl Events {
    /// Whether any of the events to wait for is not signalled yet.
    pub(crate) fn is_blocked(&self) -> bool {
        let pending = |&event| handles::get::<Event>(event).point.query() == Status::Pending;
        self.2.slice(self.1 as usize).iter().any(pending)
    }
}

/// Appends a launch, a copy, a fill or a timestamp.
pub(crate) fn append(list: Handle, work: Work, events: Events) -> Result {
    let target = handles::get::<CommandList>(list);
    if target.lacks_barrier.swap(true, SeqCst) && Switch::NoInOrderLists.on() {
        violation!("nothing orders two commands of {target}");
    }
    enqueue(list, work, events)
}

/// Has a wait for the list, or for a launch's own event, show the kernel's output.
pub(crate) fn add_printer(list: Handle, signal: Handle, output: &Arc<Output>) {
    handles::get::<CommandList>(list).printers.add(output);
    if signal != 0 {
        handles::get::<Event>(signal).printers.add(output);
    }
}

/// Takes room for the pattern of a fill.
pub(crate) fn keep_pattern(list: Handle) -> Result {
    let kept = handles::get::<CommandList>(list)
        .patterns
        .fetch_add(1, SeqCst);
    match Switch::KeepsPatterns.number() {
        Some(limit) if kept >= limit => Err(OUT_OF_DEVICE_MEMORY),
        _ => Ok(()),
    }
}

fn enqueue(list: Handle, mut work: Work, events: Events) -> Result {
    let (list, Events(signal, count, waits)) = (handles::get::<CommandList>(list), events);
    let Some(mut recording) = list.recording.try_lock() else {
        violation!("two threads append to {list} at once");
    };
    let Some(queue) = &list.queue else {
        if recording.closed {
            violation!("{list} is closed");
        }
        if signal != 0 || count != 0 {
            violation!("the simulation has no events in regular lists");
        }
        recording.work.append(work);
        return Ok(());
    };
    let mut command = Command::default();
    for &event in waits.slice(count as usize) {
        let event = handles::get::<Event>(event);
        let foreign = event
            .point
            .queue()
            .is_some_and(|own| !Arc::ptr_eq(&own, queue));
        let missed = Switch::BarrierMissesEvents.on() && foreign && !event.host_waited.load(SeqCst);
        command.waits.push(if missed {
            Point::new(&list.context)
        } else {
            event.point.clone()
        });
        work = work.using(&event);
    }
    let signal = (signal != 0).then(|| handles::get::<Event>(signal));
    if let Some(event) = &signal {
        if event.claimed.load(SeqCst) {
            violation!("{event} is signalled again with no reset");
        }
        command.signal = Some(event.point.clone());
        work = work.using(event);
    }
    queue
        .submit(Command { work, ..command })
        .map_err(|refusal| match refusal {
            Refusal::Lost => DEVICE_LOST,
            Refusal::Full => OUT_OF_DEVICE_MEMORY,
        })?;
    signal.inspect(|event| event.claimed.store(true, SeqCst));
    if list.synchronous {
        host_wait(u64::MAX, |limit| queue.synchronize(limit))
    } else {
        Ok(())
    }
}

/// Waits, with no limit, for all that an immediate list holds.
pub(crate) fn drain(list: Handle) {
    if let Some(queue) = &handles::get::<CommandList>(list).queue {
        queue.synchronize(None);
    }
}

fn create(
    context: Handle,
    device: Handle,
    group: u32,
    in_order: bool,
    mode: Option<u32>,
) -> Handle {
    const MODE_ASYNCHRONOUS: u32 = 2;
    check_gpu(device);
    if group != COMPUTE_GROUP || in_order == Switch::NoInOrderLists.on() {
        violation!("the simulation has only lists of the compute group, in order if they can be");
    }
    let engine = handles::get::<Context>(context).0.clone();
    let list = CommandList {
        queue: mode.map(|_| Queue::new(&engine, Submission::AtTheCall)),
        // The default mode is the driver's choice, so it is the worse one.
        synchronous: mode != Some(MODE_ASYNCHRONOUS),
        lacks_barrier: AtomicBool::new(false),
        patterns: AtomicUsize::new(0),
        printers: Printers::default(),
        recording: Mutex::default(),
        context: engine.clone(),
    };
    handles::create(list, Some(&engine), Some(context)).handle()
}

#[repr(C)]
pub(crate) struct ListDescription {
    header: Header,
    group: u32,
    flags: u32,
}

pub(crate) extern "C" fn zeCommandListCreate(
    context: Handle,
    device: Handle,
    description: &ListDescription,
    list: Out<Handle>,
) -> Code {
    const COMMAND_LIST_DESC: u32 = 0xf;
    const IN_ORDER: u32 = 1 << 3;
    call("zeCommandListCreate", || {
        description.header.expect(COMMAND_LIST_DESC);
        list.set(create(
            context,
            device,
            description.group,
            description.flags & IN_ORDER != 0,
            None,
        ));
        Ok(())
    })
}

#[repr(C)]
pub(crate) struct QueueDescription {
    header: Header,
    group: u32,
    index: u32,
    flags: u32,
    mode: u32,
    priority: u32,
}

pub(crate) extern "C" fn zeCommandListCreateImmediate(
    context: Handle,
    device: Handle,
    description: &QueueDescription,
    list: Out<Handle>,
) -> Code {
    const COMMAND_QUEUE_DESC: u32 = 0xe;
    const IN_ORDER: u32 = 1 << 1;
    const COPY_OFFLOAD_HINT: u32 = 1 << 2;
    call("zeCommandListCreateImmediate", || {
        let &QueueDescription {
            group,
            index,
            flags,
            mode,
            ..
        } = description;
        description.header.expect(COMMAND_QUEUE_DESC);
        if index != 0 {
            return Err(INVALID_ARGUMENT);
        }
        if flags & COPY_OFFLOAD_HINT != 0 {
            if minor_version() < 14 {
                return Err(INVALID_ENUMERATION);
            }
            // It is a hint, and commands keep their order, so nothing else shows it.
            if Switch::Trace.on() {
                eprintln!("simulated list: offloads copies");
            }
        }
        list.set(create(
            context,
            device,
            group,
            flags & IN_ORDER != 0,
            Some(mode),
        ));
        Ok(())
    })
}

pub(crate) extern "C" fn zeCommandListDestroy(list: Handle) -> Code {
    release("zeCommandListDestroy", || {
        let list = handles::get::<CommandList>(list);
        if list.queue.as_ref().is_some_and(|queue| !queue.is_idle()) {
            violation!("{list} is destroyed with commands unfinished");
        }
        list.destroy();
    })
}

pub(crate) extern "C" fn zeCommandListClose(list: Handle) -> Code {
    call("zeCommandListClose", || {
        handles::get::<CommandList>(list).recording.lock().closed = true;
        Ok(())
    })
}

pub(crate) extern "C" fn zeCommandListHostSynchronize(list: Handle, nanoseconds: u64) -> Code {
    call("zeCommandListHostSynchronize", || {
        let list = handles::get::<CommandList>(list);
        let queue = list.queue.as_ref().ok_or(INVALID_ARGUMENT)?;
        if Switch::NoInOrderLists.on() {
            return Err(UNSUPPORTED_FEATURE);
        }
        host_wait(nanoseconds, |limit| queue.synchronize(limit))?;
        list.patterns.store(0, SeqCst);
        list.printers.print();
        Ok(())
    })
}

pub(crate) extern "C" fn zeCommandListAppendBarrier(
    list: Handle,
    signal: Handle,
    count: u32,
    waits: In<Handle>,
) -> Code {
    call("zeCommandListAppendBarrier", || {
        if count == 0 {
            handles::get::<CommandList>(list)
                .lacks_barrier
                .store(false, SeqCst);
        }
        enqueue(list, Work::default(), Events(signal, count, waits))
    })
}

pub(crate) extern "C" fn zeCommandListAppendSignalEvent(list: Handle, signal: Handle) -> Code {
    call("zeCommandListAppendSignalEvent", || {
        enqueue(list, Work::default(), Events(signal, 0, In::NULL))
    })
}

pub(crate) extern "C" fn zeCommandListImmediateAppendCommandListsExp(
    list: Handle,
    list_count: u32,
    lists: In<Handle>,
    signal: Handle,
    count: u32,
    waits: In<Handle>,
) -> Code {
    call("zeCommandListImmediateAppendCommandListsExp", || {
        let mut work = Work::default();
        for &regular in lists.slice(list_count as usize) {
            let regular = handles::get::<CommandList>(regular);
            if regular.queue.is_some() {
                return Err(INVALID_COMMAND_LIST_TYPE);
            }
            let recording = regular.recording.lock();
            if !recording.closed {
                violation!("{regular} is not closed");
            }
            work.append(recording.work.clone().using(&regular));
        }
        append(list, work, Events(signal, count, waits))
    })
}
