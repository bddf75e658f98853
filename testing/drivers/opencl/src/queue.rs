//! Command queues, which start nothing before a flush.

use std::sync::Arc;

use simulated_engine::ffi::{In, Out};
use simulated_engine::{
    Command, Handle, Point, Queue, Status, Submission, Switch, Work, clock, handles, violation,
};

use crate::event::{self, Event};
use crate::platform::{Context, QUEUE_PROFILING};
use crate::*;

struct CommandQueue {
    engine: Arc<Queue>,
    profiling: bool,
    context: Handle,
    device: Handle,
}

/// The last three parameters of every `clEnqueue*`.
pub(crate) struct Events(pub u32, pub In<Handle>, pub Out<Handle>);

/// Enqueues `work`. A blocking call flushes its own queue and waits.
pub(crate) fn enqueue(queue: Handle, work: Work, blocking: bool, events: Events) -> Result {
    enqueue_stamped(queue, work, blocking, events, None)
}

/// A marker or a barrier, which in an in-order queue are the same.
fn enqueue_nothing(queue: Handle, events: Events) -> Result {
    let stamp = clock().filter(|_| Switch::EarlyMarkers.on());
    enqueue_stamped(queue, Work::default(), false, events, stamp)
}

fn enqueue_stamped(
    queue: Handle,
    work: Work,
    blocking: bool,
    events: Events,
    stamp: Option<u64>,
) -> Result {
    let (queue, Events(count, list, out)) = (handles::get::<CommandQueue>(queue), events);
    let context = &queue.engine.context;
    let waits = list.slice(count as usize).iter().map(|&event| {
        let event = handles::get::<Event>(event);
        event.check_usable_in(context);
        event.point.clone()
    });
    if !out.is_null() {
        event::check_room()?;
    }
    let signal = (!out.is_null()).then(|| Point::new(context));
    let command = Command {
        waits: waits.collect(),
        work,
        signal: signal.clone(),
    };
    queue.engine.submit(command).map_err(|_| OUT_OF_RESOURCES)?;
    if blocking {
        finish(&queue.engine)?;
    }
    if let Some(point) = signal {
        let event = Event {
            point,
            timed: queue.profiling,
            stamp,
            context: context.clone(),
        };
        out.set(handles::create(event, Some(context), None).handle());
    }
    Ok(())
}

fn finish(queue: &Queue) -> Result {
    match queue.synchronize(None) {
        Status::Complete => Ok(()),
        _ => Err(OUT_OF_RESOURCES),
    }
}

#[unsafe(no_mangle)]
extern "C" fn clCreateCommandQueue(
    context: Handle,
    device: Handle,
    properties: usize,
    status: Out<Code>,
) -> Handle {
    create("clCreateCommandQueue", status, || {
        let context = handles::get::<Context>(context);
        if device != context.device {
            violation!("the device is not of this context");
        }
        let profiling = properties & QUEUE_PROFILING != 0;
        if properties & !QUEUE_PROFILING != 0 || profiling && Switch::NoProfiling.on() {
            return Err(INVALID_QUEUE_PROPERTIES);
        }
        let engine = Queue::new(&context.engine, Submission::AtAFlush);
        let queue = CommandQueue {
            engine,
            profiling,
            context: context.handle(),
            device,
        };
        Ok(handles::create(queue, None, None).handle())
    })
}

#[unsafe(no_mangle)]
extern "C" fn clGetCommandQueueInfo(
    queue: Handle,
    name: u32,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Code {
    const CONTEXT: u32 = 0x1090;
    const DEVICE: u32 = 0x1091;
    const PROPERTIES: u32 = 0x1093;
    call("clGetCommandQueueInfo", || {
        let queue = handles::get::<CommandQueue>(queue);
        let word: usize = match name {
            CONTEXT => queue.context,
            DEVICE => queue.device,
            PROPERTIES => usize::from(queue.profiling) * QUEUE_PROFILING,
            _ => return Err(INVALID_VALUE),
        };
        answer(&ulong(word), capacity, value, size)
    })
}

#[unsafe(no_mangle)]
extern "C" fn clRetainCommandQueue(queue: Handle) -> Code {
    retain::<CommandQueue>("clRetainCommandQueue", queue)
}

#[unsafe(no_mangle)]
extern "C" fn clReleaseCommandQueue(queue: Handle) -> Code {
    release("clReleaseCommandQueue", || {
        let queue = handles::get::<CommandQueue>(queue);
        queue.engine.flush();
        if Switch::FreeDrains.on() {
            queue.engine.synchronize(None);
        }
        queue.release();
    })
}

#[unsafe(no_mangle)]
extern "C" fn clFlush(queue: Handle) -> Code {
    call("clFlush", || {
        let queue = handles::get::<CommandQueue>(queue);
        match queue.engine.synchronize(Some(std::time::Duration::ZERO)) {
            Status::Failed => Err(OUT_OF_RESOURCES),
            _ => Ok(()),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn clFinish(queue: Handle) -> Code {
    call("clFinish", || {
        finish(&handles::get::<CommandQueue>(queue).engine)
    })
}

#[unsafe(no_mangle)]
extern "C" fn clEnqueueMarkerWithWaitList(
    queue: Handle,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Code {
    call("clEnqueueMarkerWithWaitList", || {
        enqueue_nothing(queue, Events(count, waits, event))
    })
}

#[unsafe(no_mangle)]
extern "C" fn clEnqueueBarrierWithWaitList(
    queue: Handle,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Code {
    call("clEnqueueBarrierWithWaitList", || {
        enqueue_nothing(queue, Events(count, waits, event))
    })
}
