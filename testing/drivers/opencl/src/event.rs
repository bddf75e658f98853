//! Events, user events and callbacks.

use std::sync::Arc;

use simulated_engine::ffi::{In, Out};
use simulated_engine::{self as engine, Handle, Point, Status, Switch, handles};

use crate::platform::Context;
use crate::*;

const COMPLETE: Code = 0;
const SUBMITTED: Code = 2;
const QUEUED: Code = 3;

pub(crate) struct Event {
    pub point: Arc<Point>,
    pub timed: bool,
    /// The time that it reports in place of its own.
    pub stamp: Option<u64>,
    pub context: Arc<engine::Context>,
}

pub(crate) fn check_room() -> Result {
    handles::has_room_for_event::<Event>()
        .then_some(())
        .ok_or(OUT_OF_HOST_MEMORY)
}

#[unsafe(no_mangle)]
extern "C" fn clGetEventInfo(
    event: Handle,
    name: u32,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Code {
    const COMMAND_EXECUTION_STATUS: u32 = 0x11d3;
    call("clGetEventInfo", || {
        let point = &handles::get::<Event>(event).point;
        if name != COMMAND_EXECUTION_STATUS {
            return Err(INVALID_VALUE);
        }
        let status = match point.query() {
            Status::Complete => COMPLETE,
            Status::Failed => OUT_OF_RESOURCES,
            Status::Pending if point.is_flushed() => SUBMITTED,
            Status::Pending => QUEUED,
        };
        answer(&status.to_ne_bytes(), capacity, value, size)
    })
}

#[unsafe(no_mangle)]
extern "C" fn clGetEventProfilingInfo(
    event: Handle,
    name: u32,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Code {
    const COMMAND_QUEUED: u32 = 0x1280;
    const COMMAND_START: u32 = 0x1282;
    const COMMAND_END: u32 = 0x1283;
    const COMMAND_COMPLETE: u32 = 0x1284;
    call("clGetEventProfilingInfo", || {
        let event = handles::get::<Event>(event);
        if !event.timed || event.point.query() != Status::Complete {
            return Err(PROFILING_INFO_NOT_AVAILABLE);
        }
        let Some([began, ended]) = event.point.times() else {
            return Ok(());
        };
        let time = match name {
            COMMAND_QUEUED..=COMMAND_START => began,
            COMMAND_END | COMMAND_COMPLETE => ended,
            _ => return Err(INVALID_VALUE),
        };
        let time = event.stamp.unwrap_or(time);
        answer(&time.to_ne_bytes(), capacity, value, size)
    })
}

#[unsafe(no_mangle)]
extern "C" fn clWaitForEvents(count: u32, events: In<Handle>) -> Code {
    call("clWaitForEvents", || {
        let events = events.slice(count as usize).iter();
        let points: Vec<_> = events
            .map(|&event| handles::get::<Event>(event).point.clone())
            .collect();
        let pending = points
            .iter()
            .filter(|point| point.query() == Status::Pending);
        pending
            .filter_map(|point| point.queue())
            .for_each(|queue| queue.flush());
        match points
            .iter()
            .all(|point| point.wait(None) == Status::Complete)
        {
            true => Ok(()),
            false => Err(EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn clReleaseEvent(event: Handle) -> Code {
    release("clReleaseEvent", || {
        handles::get::<Event>(event).release();
    })
}

#[unsafe(no_mangle)]
extern "C" fn clCreateUserEvent(context: Handle, status: Out<Code>) -> Handle {
    create("clCreateUserEvent", status, || {
        let context = &handles::get::<Context>(context).engine;
        check_room()?;
        let event = Event {
            point: Point::new(context),
            timed: false,
            stamp: None,
            context: context.clone(),
        };
        Ok(handles::create(event, Some(context), None).handle())
    })
}

#[unsafe(no_mangle)]
extern "C" fn clSetUserEventStatus(event: Handle, status: Code) -> Code {
    call("clSetUserEventStatus", || {
        let event = handles::get::<Event>(event);
        if event.point.queue().is_some() || event.point.query() != Status::Pending {
            return Err(INVALID_OPERATION);
        }
        match status {
            COMPLETE => event.point.set(Status::Complete),
            1.. => return Err(INVALID_VALUE),
            _ if Switch::FailedEventKills.on() => event.context.lose(),
            _ => event.point.set(Status::Failed),
        }
        Ok(())
    })
}

/// Each callback has a thread of its own, so that they are unordered and hold nothing back.
#[unsafe(no_mangle)]
extern "C" fn clSetEventCallback(
    event: Handle,
    _when: Code,
    callback: extern "C" fn(Handle, Code, usize),
    data: usize,
) -> Code {
    call("clSetEventCallback", || {
        let point = handles::get::<Event>(event).point.clone();
        if !Switch::WithholdCallbacks.on() {
            std::thread::spawn(move || match point.wait(None) {
                Status::Complete => callback(event, COMPLETE, data),
                _ => callback(event, OUT_OF_RESOURCES, data),
            });
        }
        Ok(())
    })
}
