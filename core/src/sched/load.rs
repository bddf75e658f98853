//! Driver calls that may themselves wait for the device, as loading a program or freeing memory may.

use std::time::Duration;

use super::explain::{Chain, StallClock};
use super::scheduler::{BRIEFLY, Scheduler};
use crate::config::limits;
use crate::driver::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::sync::SyncPoint;
use crate::sys::{Countdown, Errand};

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
    let stall_limit = timeout.map_or(Duration::MAX, |t| t.max(limits::BUILD_BEHIND_WORK));
    let mut stall = StallClock::new(stall_limit);
    let attempt = |_| {
        let lost = || context.check().err().map(Err);
        if let Some(result) = errand.poll(BRIEFLY).or_else(lost) {
            return Some(result);
        }
        let queues = Scheduler::all_on(context.hardware);
        let busy = queues.iter().find(|queue| queue.timeline.is_busy())?;
        let last: u64 = (busy.lock_within(BRIEFLY)).map_or(u64::MAX, |q| q.in_flight.submitted);
        let chain = Chain::trace([SyncPoint::new(&busy.timeline, last)].iter(), BRIEFLY);
        stall.has_stalled(&chain).then(|| {
            let timeout = chain.timeout(stall_limit, "try again when it has ended");
            Err(timeout.at(format_args!("{what} waits for the device")))
        })
    };
    let limit = timeout.map_or(Duration::MAX, |_| limits::BUILD);
    Countdown::new(limit).retry(attempt).unwrap_or_else(|| {
        let message = format!("{what} has not ended in {limit:?}");
        Err(Error::new(ErrorKind::Timeout, message).at(context.hardware))
    })
}
