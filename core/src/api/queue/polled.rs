//! Commands that another library starts and polls.

use std::sync::Arc;

use super::Queue;
use crate::api::{Buffer, Event, Native, PolledOptions};
use crate::command::{Code, Detour, HostStep, Operation, Polled};
use crate::error::Result;
use crate::memory::Mode;
use crate::sched::Ties;
use crate::sched::polled::Polling;
use crate::sync::Ticket;

impl Queue {
    /// Enqueues work of another library's, and returns the event of its end. It starts once earlier
    /// commands have ended well, and later ones wait until it has ended.
    ///
    /// It is ordered like a copy from `reads` to `writes`, and must replace all of `writes`. It never
    /// starts on stale data. If it returns an error or panics, the queue fails with `HostFunction` and
    /// `writes` are stale. Its memory is kept until it says that it has ended, whatever times out, is
    /// cancelled or is dropped meanwhile. It makes a range decline.
    ///
    /// # Errors
    /// `OutOfMemory` if there is no pinned memory for it, and those of [every enqueue](Queue#errors).
    #[track_caller]
    pub fn enqueue_polled(
        &self,
        options: PolledOptions,
        reads: &[Buffer<u8>],
        writes: &[Buffer<u8>],
        command: impl Polled,
    ) -> Result<Event> {
        let queue = self.running("a polled command")?;
        let accesses = self.list_accesses(reads, (writes, Mode::Overwrite))?;
        let ticket = Arc::new(Ticket::new(options.order.unwrap_or_default().0));
        let mut polling = Polling::new(command, ticket.clone());
        let (code, detour) = if options.in_place {
            let (buffers, listed) = ([reads.to_vec(), writes.to_vec()], accesses.clone());
            let places = move |handles: Option<Result<_>>| {
                let native = Native::new(handles.expect("asked for")?, listed.clone());
                let [reads, writes] = (buffers.each_ref()).map(|list| {
                    list.iter()
                        .map(|own| native.memory(own))
                        .collect::<Result<_>>()
                });
                Ok([reads?, writes?])
            };
            let code = move |runner, handles| polling.resume(runner, || places(handles));
            (Code::Polled(Box::new(code)), None)
        } else {
            let regions = |list: &[Buffer<u8>]| list.iter().map(|b| b.region.region()).collect();
            let detour = Arc::new(Detour::new(regions(reads), regions(writes)));
            let own = detour.clone();
            let code = move |runner, _| polling.resume(runner, || own.places());
            (Code::Polled(Box::new(code)), Some(detour))
        };
        let mut step: Box<HostStep> = HostStep::new(options.label, code, accesses);
        (step.is_native, step.detour) = (options.in_place, detour);
        let ties = Ties {
            ticket: Some(&ticket),
            ..Ties::OBSERVED
        };
        let completion = queue.submit(Operation::Host(step), ties)?;
        Ok(Event::new(completion.expect("asked for")))
    }
}
