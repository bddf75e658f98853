//! The checks of another library's streams and memory.

use std::ffi::c_int;

use super::context::{Bound, Context};
use super::driver::Own;
use super::sys::{self, Address, Handle};
use crate::foreign::unfit;
use crate::{Error, ErrorKind, Result};

/// `hipStreamPerThread` and `CU_STREAM_PER_THREAD`.
const PER_THREAD_STREAM: usize = 2;

/// # Safety
/// The stream is alive.
pub(super) unsafe fn check_stream(context: &Context, stream: Handle) -> Result<()> {
    if stream.addr() == PER_THREAD_STREAM {
        return Err(unfit(
            "the per-thread default stream is another stream on each thread",
        ));
    }
    // SAFETY: the caller's promise is the same.
    let _bound = unsafe { bind_uncaptured(context, stream) }?;
    if let Own::Cuda(cuda) = &context.driver.own
        // SAFETY: the stream is alive, and the driver writes one handle.
        && (context.driver).get(|out| unsafe { cuda.stream_context(stream, out) })? != context.handle
    {
        return Err(unfit("the stream is of another context than the device"));
    }
    Ok(())
}

/// Prepares a call on another library's stream. The null stream is that of what is current.
///
/// # Safety
/// The stream is alive.
#[inline(never)]
pub(super) unsafe fn bind_uncaptured(context: &Context, stream: Handle) -> Result<Bound<'_>> {
    let (bound, mut state) = (context.bind()?, sys::NOT_CAPTURING);
    // SAFETY: the stream is alive, and the driver writes one integer.
    let answer = unsafe { context.driver.interop.is_capturing(stream, &raw mut state) };
    // That is the null stream's answer while one that takes turns with it is captured.
    if state != sys::NOT_CAPTURING || answer.value == sys::CAPTURE_IMPLICIT {
        let message = "the stream is being captured into a graph, whose runs could be neither \
                       ordered nor checked; end the capture first";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    context.driver.check(answer).map(|()| bound)
}

pub(super) fn check_address(context: &Context, address: usize) -> Result<()> {
    let (driver, _bound, mut device) = (context.driver, context.bind()?, -1 as c_int);
    let out = (&raw mut device).cast();
    // SAFETY: the call takes any address, and writes one integer.
    let answer =
        unsafe { (driver.interop).pointer_attribute(out, sys::POINTER_DEVICE, address as Address) };
    if answer.value != sys::INVALID_VALUE {
        driver.check(answer)?;
    } else if let Own::Hip(hip) = &driver.own {
        // SAFETY: it only touches this thread's last error, which other code would take for its own.
        _ = unsafe { hip.take_last_error() };
    }
    match device {
        _ if device == context.device.id => Ok(()),
        ..0 => Err(unfit(format!("the driver knows no memory at {address:#x}"))),
        _ => Err(unfit(format!(
            "the memory at {address:#x} is of device {device}"
        ))),
    }
}
