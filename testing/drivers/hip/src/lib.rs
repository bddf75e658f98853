//! A simulated HIP runtime and hiprtc, in one library. It is for faults and misuse, so it runs only
//! kernels whose work-items are independent: g++ compiles them, and the engine's lanes run them.
#![cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
#![allow(non_snake_case, reason = "the names are HIP's")]

mod capture;
mod compiler;
mod device;
mod entry;
mod event;
mod graph;
mod hiprtc;
mod memory;
mod module;
mod stream;

use std::cell::Cell;
use std::ffi::c_char;
use std::time::{Duration, Instant};

use simulated_engine::{Status, Switch, enter};

type Code = i32;
type Result<T = ()> = std::result::Result<T, Code>;

macro_rules! codes {
    ($($constant:ident = $code:literal, $name:literal;)*) => {
        $(const $constant: Code = $code;)*

        #[unsafe(no_mangle)]
        extern "C" fn hipGetErrorName(code: Code) -> *const c_char {
            match code {
                $($constant => $name,)*
                _ => c"hipErrorUnknown",
            }
            .as_ptr()
        }
    };
}

codes! {
    SUCCESS = 0, c"hipSuccess";
    INVALID_VALUE = 1, c"hipErrorInvalidValue";
    OUT_OF_MEMORY = 2, c"hipErrorOutOfMemory";
    INVALID_CONFIGURATION = 9, c"hipErrorInvalidConfiguration";
    INVALID_PITCH_VALUE = 12, c"hipErrorInvalidPitchValue";
    NO_DEVICE = 100, c"hipErrorNoDevice";
    INVALID_DEVICE = 101, c"hipErrorInvalidDevice";
    INVALID_IMAGE = 200, c"hipErrorInvalidImage";
    NO_BINARY_FOR_GPU = 209, c"hipErrorNoBinaryForGpu";
    INVALID_HANDLE = 400, c"hipErrorInvalidHandle";
    ILLEGAL_STATE = 401, c"hipErrorIllegalState";
    NOT_FOUND = 500, c"hipErrorNotFound";
    NOT_READY = 600, c"hipErrorNotReady";
    ILLEGAL_ADDRESS = 700, c"hipErrorIllegalAddress";
    LAUNCH_OUT_OF_RESOURCES = 701, c"hipErrorLaunchOutOfResources";
    NOT_SUPPORTED = 801, c"hipErrorNotSupported";
    STREAM_CAPTURE_UNSUPPORTED = 900, c"hipErrorStreamCaptureUnsupported";
    STREAM_CAPTURE_INVALIDATED = 901, c"hipErrorStreamCaptureInvalidated";
    UNKNOWN = 999, c"hipErrorUnknown";
}

thread_local! {
    static LAST_ERROR: Cell<Code> = const { Cell::new(SUCCESS) };
}

/// An entry point that works on the device, and so fails once a fault has poisoned that.
fn call(name: &'static str, body: impl FnOnce() -> Result) -> Code {
    query(name, || match device::current().is_lost() {
        true => Err(ILLEGAL_ADDRESS),
        false => body(),
    })
}

/// An entry point that a fault does not affect, or that has its own way to report one.
fn query(name: &'static str, body: impl FnOnce() -> Result) -> Code {
    remember(if enter(name) {
        UNKNOWN
    } else {
        body().err().unwrap_or(SUCCESS)
    })
}

/// An entry point that releases. It does so even when it fails, or a leak would be certain.
fn release(name: &'static str, body: impl FnOnce()) -> Code {
    let fails = enter(name);
    body();
    remember(match device::current().is_lost() {
        true => ILLEGAL_ADDRESS,
        false if fails => UNKNOWN,
        false => SUCCESS,
    })
}

fn delay(switch: Switch) {
    /// On a busy machine a sleep lasts some milliseconds, however short it was meant to be.
    const SHORTEST_SLEEP: Duration = Duration::from_millis(1);
    let Some(micros) = switch.number() else {
        return;
    };
    let (began, time) = (Instant::now(), Duration::from_micros(micros as u64));
    if time >= SHORTEST_SLEEP {
        std::thread::sleep(time);
    }
    while began.elapsed() < time {
        std::hint::spin_loop();
    }
}

fn remember(code: Code) -> Code {
    if code != SUCCESS && (code != NOT_READY || Switch::StickyNotReady.on()) {
        LAST_ERROR.set(code);
    }
    code
}

fn waited(status: Status) -> Result {
    match status {
        Status::Complete => Ok(()),
        Status::Pending => Err(NOT_READY),
        Status::Failed => Err(ILLEGAL_ADDRESS),
    }
}

#[unsafe(no_mangle)]
extern "C" fn hipGetLastError() -> Code {
    if enter("hipGetLastError") {
        UNKNOWN
    } else {
        LAST_ERROR.replace(SUCCESS)
    }
}

#[unsafe(no_mangle)]
extern "C" fn hipPeekAtLastError() -> Code {
    if enter("hipPeekAtLastError") {
        UNKNOWN
    } else {
        LAST_ERROR.get()
    }
}
