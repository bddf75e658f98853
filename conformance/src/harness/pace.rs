//! Work that takes longer than a time-out, but keeps moving.

use std::time::{Duration, Instant};

use polyqueue::ErrorKind;

use super::Outcome;
use super::check::eventually;
use super::gate::Mailbox;

/// Short sleeps, which show when the machine has stood still.
#[derive(Clone)]
pub struct Naps {
    each: Duration,
    taken: Mailbox<Duration>,
}

impl Naps {
    /// Sleeps for a thirtieth of the time-out.
    pub fn take(&self) {
        let start = Instant::now();
        std::thread::sleep(self.each);
        self.taken.post(start.elapsed());
    }
}

/// Checks that a wait for work made of naps does not time out after `limit`. `attempt` gives the wait's
/// result once the work has ended. It is repeated if a nap took so long that a time-out was right.
#[track_caller]
pub fn assert_outlasts(
    limit: Duration,
    attempt: impl Fn(Naps) -> Outcome<polyqueue::Result<()>>,
) -> Outcome {
    eventually("the machine runs steadily", || {
        let (naps, taken) = Mailbox::pair();
        let waited = attempt(Naps {
            each: limit / 30,
            taken,
        })?;
        let stood_still = naps.drain().into_iter().any(|nap| nap > limit / 2);
        match waited {
            Err(error) if error.kind() == ErrorKind::Timeout && stood_still => Ok(false),
            waited => Ok(waited.map(|()| true)?),
        }
    })
}
