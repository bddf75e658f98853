//! Commands that another library starts and polls.

use std::sync::Arc;

use super::Queue;
use crate::api::{Buffer, Event, Native, PolledOptions};
use crate::command::{Code, Detour, HostStep, Operation, Polled};
use crate::error::Result;
use crate::memory::Mode;
use crate::sched::{Ties, polled};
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
        let (own, read_count) = (ticket.clone(), reads.len());
        let run = move |places: Vec<_>| polled::run(command, &own, &places, read_count);
        let (code, detour) = if options.in_place {
            let (buffers, listed) = ([reads, writes].concat(), accesses.clone());
            let code = Code::Native(Box::new(move |handles| {
                let native = Native::new(handles, listed);
                let places = buffers.iter().map(|buffer| native.memory(buffer));
                run(places.collect::<Result<_>>()?)
            }));
            (code, None)
        } else {
            let regions = |list: &[Buffer<u8>]| list.iter().map(|b| b.region.region()).collect();
            let detour = Arc::new(Detour::new(regions(reads), regions(writes)));
            let own = detour.clone();
            let code = Code::Host(Box::new(move || {
                run(own.plan()?.addresses().map(|start| (start, 0)).collect())
            }));
            (code, Some(detour))
        };
        let mut step: Box<HostStep> = HostStep::new(options.label, code, accesses);
        (step.is_polled, step.detour) = (true, detour);
        let ties = Ties {
            ticket: Some(&ticket),
            ..Ties::OBSERVED
        };
        let completion = queue.submit(Operation::Host(step), ties)?;
        Ok(Event::new(completion.expect("asked for")))
    }
}
