//! Driver calls that may themselves wait for the device, as loading a program or freeing memory may.

use std::time::Duration;

use super::explain::{Chain, StallClock};
use super::scheduler::{BRIEFLY, Scheduler};
use crate::config::limits;
use crate::driver::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::sync::point::SyncPoint;
use crate::sys::countdown::Countdown;
use crate::sys::workers::Errand;

/// Makes such a call on one of our threads, so that the caller can give up on it.
pub fn load<T: Send + 'static>(
    context: &Context,
    what: &str,
    call: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let blocking = context.hardware.deletions.begin_blocking_call();
    let errand = Errand::start(move || {
        let _blocking = blocking;
        call()
    });
    supervise(context, what, errand)
}

/// Waits for an errand, for as long as the device's work moves.
pub fn supervise<T: Send + 'static>(context: &Context, what: &str, errand: Errand<T>) -> Result<T> {
    let timeout: Option<Duration> = context.settings.timeout;
    let mut stall =
        StallClock::new(timeout.map_or(Duration::MAX, |t| t.max(limits::BUILD_BEHIND_WORK)));
    let attempt = |_| {
        if let Some(result) = errand
            .poll(BRIEFLY)
            .or_else(|| context.check().err().map(Err))
        {
            return Some(result);
        }
        let busy = Scheduler::all_on(context.hardware)
            .into_iter()
            .find(|queue| queue.timeline.is_busy())?;
        let last: u64 =
            (busy.lock_within(BRIEFLY)).map_or(u64::MAX, |locked| locked.in_flight.submitted);
        let chain = Chain::trace([SyncPoint::new(&busy.timeline, last)].iter(), BRIEFLY);
        stall.has_stalled(&chain).then(|| {
            let timeout = chain.timeout(stall.countdown.limit, "try again when it has ended");
            Err(timeout.at(format_args!("{what} waits for the device")))
        })
    };
    let limit = timeout.map_or(Duration::MAX, |_| limits::BUILD);
    Countdown::new(limit).retry(attempt).unwrap_or_else(|| {
        let message = format!("{what} has not ended in {limit:?}");
        Err(Error::new(ErrorKind::Timeout, message).at(context.hardware))
    })
}
