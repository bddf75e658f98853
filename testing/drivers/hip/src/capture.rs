//! What a capture forbids other calls. In the global mode that holds for every thread that has not
//! opted out, and a forbidden call spoils the capture.

use std::cell::Cell;

use parking_lot::Mutex;
use simulated_engine::ffi::Out;
use simulated_engine::{Handle, handles};

use crate::stream::Stream;
use crate::*;

const GLOBAL: u32 = 0;

static GLOBAL_CAPTURES: Mutex<Vec<Handle>> = Mutex::new(Vec::new());

thread_local! {
    static MODE: Cell<u32> = const { Cell::new(GLOBAL) };
}

pub(crate) fn begin(stream: Handle, mode: u32) {
    GLOBAL_CAPTURES
        .lock()
        .extend((mode == GLOBAL).then_some(stream));
}

pub(crate) fn end(stream: Handle) {
    GLOBAL_CAPTURES.lock().retain(|own| *own != stream);
}

/// For a call that HIP counts as potentially unsafe.
pub(crate) fn check_allowed() -> Result {
    let captures: Vec<Handle> = GLOBAL_CAPTURES.lock().clone();
    let mut forbidding = captures.into_iter().filter(|_| MODE.get() == GLOBAL);
    forbidding.try_for_each(|stream| Stream::not_capturing(stream).map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn hipThreadExchangeStreamCaptureMode(mode: &mut u32) -> Code {
    query("hipThreadExchangeStreamCaptureMode", || {
        *mode = MODE.replace(*mode);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamIsCapturing(stream: Handle, state: Out<u32>) -> Code {
    query("hipStreamIsCapturing", || {
        state.set(match *handles::get::<Stream>(stream).capture.lock() {
            None => 0,
            Some(Ok(_)) => 1,
            Some(Err(_)) => 2,
        });
        Ok(())
    })
}
