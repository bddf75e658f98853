//! Events, signals, waits and time.

use std::sync::Arc;

use super::Queue;
use crate::api::{Event, ReplayRange, Signal, Timestamp};
use crate::command::{Operation, TimestampSlot};
use crate::error::{Error, Result};
use crate::memory::Word;
use crate::sched::Ties;

impl Queue {
    /// An event that completes when everything enqueued so far has. The work starts without more calls.
    ///
    /// # Errors
    /// The queue's failure, or `DeviceLost`.
    pub fn record(&self) -> Result<Event> {
        self.running("an event")?.record().map(Event::new)
    }

    /// Makes later commands wait for `event`, which may be of any queue, device or backend.
    /// If the event fails, so does this queue.
    ///
    /// # Errors
    /// Those of [every enqueue](Queue#errors).
    pub fn wait_event(&self, event: &Event) -> Result<()> {
        let after = &event.completions[..];
        let ties = Ties {
            after,
            ..Ties::default()
        };
        let queue = self.running("an event wait")?;
        queue.submit(Operation::Barrier, ties).map(drop)
    }

    /// Sets a signal after all earlier commands. The value reaches a kernel that is already running,
    /// with no further call.
    ///
    /// # Errors
    /// Those of [every enqueue](Queue#errors).
    pub fn write_signal<W: Word>(&self, signal: &Signal<W>, value: W) -> Result<()> {
        self.submit(Operation::WriteSignal(signal.words.clone(), value.into()))
    }

    /// Makes later commands wait until the signal is at least `value`.
    ///
    /// # Errors
    /// Those of [every enqueue](Queue#errors).
    pub fn wait_signal<W: Word>(&self, signal: &Signal<W>, value: W) -> Result<()> {
        self.submit(Operation::WaitSignal(signal.words.clone(), value.into()))
    }

    /// Makes the driver start what it was handed. Never waits.
    ///
    /// # Errors
    /// The queue's failure, or `DeviceLost`.
    pub fn flush(&self) -> Result<()> {
        let mut locked = self.running("a flush")?.lock_in_time()?;
        // What is held now must start too when its time comes.
        let last: u64 = locked.enqueued;
        locked.request_fence(last);
        locked.check()
    }

    /// Waits for everything enqueued so far.
    ///
    /// # Errors
    /// As for [`Event::wait`].
    pub fn finish(&self) -> Result<()> {
        self.running("a wait")?.finish()
    }

    /// Fails the queue with `Cancelled`, and returns at once. Held commands are skipped, and
    /// [checked](Self::launch_checked) kernels stop where [`stops_kernels`](crate::DeviceInfo::stops_kernels).
    /// Other work that the driver has runs to its end. All that was not known to have ended leaves its
    /// outputs stale. After [`recover`](Self::recover) the queue works again.
    ///
    /// # Errors
    /// `DeviceLost`, or `Timeout` behind a driver call that does not return.
    pub fn cancel(&self) -> Result<()> {
        self.running("a cancel")?.cancel()
    }

    /// Waits for what is enqueued to end or be skipped, then makes a failed queue usable again.
    /// What a skipped command would have written stays failed until a write, copy or fill replaces it.
    ///
    /// # Errors
    /// `Timeout`, `Deadlock` or `DeviceLost`.
    pub fn recover(&self) -> Result<()> {
        self.running("a wait")?.recover()
    }

    /// Switches profiling, either way and at any time; order holds across the switch.
    ///
    /// # Errors
    /// `Unsupported` if the device cannot profile, and those of [every enqueue](Queue#errors).
    pub fn set_profiling(&self, on: bool) -> Result<()> {
        if on {
            self.check_profiling()?;
        }
        self.submit(Operation::Profiling(on))
    }

    /// The device's clock when the queue gets here. Switches profiling on.
    ///
    /// # Errors
    /// As for [`set_profiling`](Self::set_profiling).
    pub fn timestamp(&self) -> Result<Timestamp> {
        self.check_profiling()?;
        let slot = TimestampSlot::default();
        let operation = Operation::Timestamp(Arc::clone(&slot));
        let event = Event::new(self.running("a timestamp")?.observe(operation)?);
        Ok(Timestamp { event, slot })
    }

    /// Starts a range. Commands still run as they are enqueued; [`ReplayRange::end`] may then replay them.
    ///
    /// # Errors
    /// `InvalidArgument` if this queue has a range open, `Unsupported` if it is adopted or the device
    /// cannot profile, or the queue's failure.
    pub fn begin_range(&self) -> Result<ReplayRange> {
        let queue = self.running("a range")?;
        if queue.is_adopted {
            let message = "a range cannot replay what another library puts in an adopted queue";
            return Err(Error::unsupported(message));
        }
        self.check_profiling()?;
        self.submit_nothing()?;
        ReplayRange::begin(self.device(), queue)
    }

    fn check_profiling(&self) -> Result<()> {
        match self.context().properties().profiling {
            true => Ok(()),
            false => Err(Error::unsupported("it cannot profile").at(self.device.info())),
        }
    }
}
