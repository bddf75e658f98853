//! Events. Each record makes a new point, and a stream wait takes the one that is current.

use std::sync::Arc;

use parking_lot::Mutex;
use simulated_engine::ffi::Out;
use simulated_engine::{Command, Handle, Point, Status, handles, violation};

use crate::stream::Stream;
use crate::*;

struct Event {
    timed: bool,
    recorded: Mutex<Option<Arc<Point>>>,
}

fn recorded(event: Handle) -> Option<Arc<Point>> {
    handles::get::<Event>(event).recorded.lock().clone()
}

#[unsafe(no_mangle)]
extern "C" fn hipEventCreateWithFlags(event: Out<Handle>, flags: u32) -> Code {
    const DISABLE_TIMING: u32 = 2;
    call("hipEventCreateWithFlags", || {
        if !handles::has_room_for_event::<Event>() {
            return Err(OUT_OF_MEMORY);
        }
        let created = Event {
            timed: flags & DISABLE_TIMING == 0,
            recorded: Mutex::default(),
        };
        event.set(handles::create(created, Some(device::current()), None).handle());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipEventDestroy(event: Handle) -> Code {
    release("hipEventDestroy", || handles::get::<Event>(event).destroy())
}

#[unsafe(no_mangle)]
extern "C" fn hipEventRecord(event: Handle, stream: Handle) -> Code {
    call("hipEventRecord", || {
        let (event, stream) = (handles::get::<Event>(event), Stream::not_capturing(stream)?);
        event.check_usable_in(&stream.queue.context);
        let mut recorded = event.recorded.lock();
        if recorded
            .as_ref()
            .is_some_and(|point| point.query() == Status::Pending)
        {
            violation!("{event} is recorded again while it is pending");
        }
        let signal = Some(Point::new(&stream.queue.context));
        stream.submit(Command {
            signal: signal.clone(),
            ..Command::default()
        })?;
        *recorded = signal;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamWaitEvent(stream: Handle, event: Handle, _flags: u32) -> Code {
    call("hipStreamWaitEvent", || {
        let waits = Vec::from_iter(recorded(event));
        Stream::not_capturing(stream)?.submit(Command {
            waits,
            ..Command::default()
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipEventQuery(event: Handle) -> Code {
    query("hipEventQuery", || {
        capture::check_allowed()?;
        recorded(event).map_or(Ok(()), |point| waited(point.query()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipEventElapsedTime(milliseconds: Out<f32>, start: Handle, stop: Handle) -> Code {
    call("hipEventElapsedTime", || {
        let time = |event| {
            let point = recorded(event).filter(|_| handles::get::<Event>(event).timed);
            let point = point.ok_or(INVALID_HANDLE)?;
            waited(point.query()).map(|()| point.times())
        };
        if let (Some([_, start]), Some([_, stop])) = (time(start)?, time(stop)?) {
            milliseconds.set(stop.wrapping_sub(start) as i64 as f32 / 1e6);
        }
        Ok(())
    })
}
