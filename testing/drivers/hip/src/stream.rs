//! Streams. There is no null stream.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use simulated_engine::ffi::Out;
use simulated_engine::{Command, Handle, Queue, Ref, Refusal, Submission, Work, handles};

use crate::*;

pub(crate) struct Stream {
    pub queue: Arc<Queue>,
    /// While the stream is capturing: what it has recorded, or why the capture has failed.
    pub capture: Mutex<Option<Result<Work>>>,
}

impl Stream {
    /// The stream, for a call that cannot be captured, and so spoils a capture.
    pub(crate) fn not_capturing(stream: Handle) -> Result<Ref<Self>> {
        let stream = handles::get::<Self>(stream);
        if let Some(capture) = &mut *stream.capture.lock() {
            *capture = Err(STREAM_CAPTURE_INVALIDATED);
            return Err(STREAM_CAPTURE_UNSUPPORTED);
        }
        Ok(stream)
    }

    pub(crate) fn submit(&self, command: Command) -> Result {
        self.queue.submit(command).map_err(|refusal| match refusal {
            Refusal::Lost => ILLEGAL_ADDRESS,
            Refusal::Full => LAUNCH_OUT_OF_RESOURCES,
        })
    }
}

/// Submits or captures `work`. A copy of pageable memory is synchronous.
pub(crate) fn enqueue(stream: Handle, work: Work) -> Result {
    let stream = handles::get::<Stream>(stream);
    if let Some(capture) = &mut *stream.capture.lock() {
        return capture
            .as_mut()
            .map(|recorded| recorded.append(work))
            .map_err(|code| *code);
    }
    let blocks = work.pageable;
    stream.submit(Command {
        work,
        ..Command::default()
    })?;
    if blocks {
        waited(stream.queue.synchronize(None))
    } else {
        Ok(())
    }
}

/// Submits `work` that a graph cannot hold.
fn enqueue_uncaptured(stream: Handle, work: Work) -> Result {
    Stream::not_capturing(stream)?.submit(Command {
        work,
        ..Command::default()
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamCreateWithFlags(stream: Out<Handle>, _flags: u32) -> Code {
    call("hipStreamCreateWithFlags", || {
        let queue = Queue::new(device::current(), Submission::AtTheCall);
        let created = Stream {
            queue,
            capture: Mutex::default(),
        };
        stream.set(handles::create(created, Some(device::current()), None).handle());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamDestroy(stream: Handle) -> Code {
    release("hipStreamDestroy", || {
        let stream = handles::get::<Stream>(stream);
        stream.queue.synchronize(None);
        stream.destroy();
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamQuery(stream: Handle) -> Code {
    query("hipStreamQuery", || {
        waited(
            Stream::not_capturing(stream)?
                .queue
                .synchronize(Some(Duration::ZERO)),
        )
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamSynchronize(stream: Handle) -> Code {
    query("hipStreamSynchronize", || {
        waited(Stream::not_capturing(stream)?.queue.synchronize(None))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamWriteValue32(stream: Handle, to: usize, value: u32, _flags: u32) -> Code {
    call("hipStreamWriteValue32", || {
        enqueue_uncaptured(stream, Work::store(to, &value.to_le_bytes()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamWriteValue64(stream: Handle, to: usize, value: u64, _flags: u32) -> Code {
    call("hipStreamWriteValue64", || {
        enqueue_uncaptured(stream, Work::store(to, &value.to_le_bytes()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamWaitValue32(
    stream: Handle,
    address: usize,
    value: u32,
    flags: u32,
    mask: u32,
) -> Code {
    const AT_LEAST: u32 = 0;
    const EQUAL: u32 = 1;
    call("hipStreamWaitValue32", || {
        let compare = match flags {
            AT_LEAST => u32::ge,
            EQUAL => u32::eq,
            _ => return Err(NOT_SUPPORTED),
        };
        // SAFETY: HIP has the caller keep the word until the wait has ended.
        let work =
            unsafe { Work::wait_for_word(address, move |word| compare(&(word & mask), &value)) };
        enqueue_uncaptured(stream, work)
    })
}
