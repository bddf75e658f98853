//! A queue: an immediate command list, and the events that it refers to.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::command::Command;
use super::event::{LevelZeroEvent, UNWRITTEN};
use super::graph::Graph;
use super::list::{Events, List};
use super::pool::{EventPool, Slot, Slots};
use super::printing::Printing;
use crate::{AnyEvent, NativeHandles, Op, Queue, Result, Workaround};

/// An in-order Level Zero queue.
pub struct LevelZeroQueue {
    /// Declared first, so that it goes before the events that it may refer to.
    list: List,
    events: Arc<EventPool>,
    /// Signalled by the last thing appended, and not handed out yet.
    tail: Option<Slot>,
    /// Events that the list may still use. The next event that is handed out takes them along.
    in_use: Slots,
    /// Made at the first launch that may print.
    printing: Option<Arc<Printing>>,
    fills: Fills,
    /// Whether commands, such as another library's, may have no barrier behind them yet.
    lacks_barrier: bool,
    /// Counts this queue as a user of its engine.
    _engine: Arc<()>,
}

/// The fills whose patterns the driver still keeps; see `Workaround::PollAfterFill`.
#[derive(Clone, Copy, PartialEq)]
enum Fills {
    None,
    Running,
    /// An event follows them, so the list may be idle by the time of the next command.
    MayHaveEnded,
}

impl LevelZeroQueue {
    pub(super) fn new(list: List, events: Arc<EventPool>, engine: Arc<()>) -> Self {
        Self {
            list,
            events,
            tail: None,
            in_use: Slots::new(),
            printing: None,
            fills: Fills::None,
            lacks_barrier: false,
            _engine: engine,
        }
    }

    fn has(&self, workaround: Workaround) -> bool {
        self.list.context.workarounds.has(workaround)
    }

    /// Appends something that signals a new event. After a failure the driver may still have it.
    fn signalled(&mut self, append: impl FnOnce(&mut List, &Slot) -> Result<()>) -> Result<Slot> {
        let slot = self.events.take()?;
        match append(&mut self.list, &slot) {
            Ok(()) => Ok(slot),
            Err(error) => {
                self.in_use.push(slot);
                Err(error)
            }
        }
    }

    /// An event that follows everything appended so far.
    fn take_end(&mut self) -> Result<Slot> {
        self.tail.take().map(Ok).unwrap_or_else(|| {
            // SAFETY: each caller keeps the event until a later one is dropped, or hands it out.
            self.signalled(|list, end| unsafe {
                list.barrier(Events {
                    signal: Some(end),
                    wait: None,
                })
            })
        })
    }

    /// To be called before anything is appended, which the tail would not cover.
    fn prepare(&mut self) -> Result<()> {
        self.in_use.extend(self.tail.take());
        if self.lacks_barrier || self.list.is_foreign {
            // SAFETY: it names no event.
            unsafe { self.list.barrier(Events::default()) }?;
            self.lacks_barrier = false;
        }
        Ok(())
    }

    fn hand_out(&mut self, slot: Slot, enqueued: Option<Instant>) -> Result<AnyEvent> {
        if self.has(Workaround::FlushSyncEvent)
            && let Err(error) = self.flush()
        {
            self.in_use.push(slot);
            return Err(error);
        }
        if self.fills == Fills::Running {
            self.fills = Fills::MayHaveEnded;
        }
        let (earlier, printing) = (mem::take(&mut self.in_use), self.printing.clone());
        Ok(LevelZeroEvent::new(slot, earlier, printing, enqueued).into())
    }

    /// # Safety
    /// What the command names stays alive until a later event has completed.
    unsafe fn append(
        &mut self,
        command: &Command,
        wait: Option<&Slot>,
        signal: bool,
    ) -> Result<()> {
        self.prepare()?;
        if let Command::Fill { .. } = command {
            self.fills = Fills::Running;
        }
        if let Command::Launch(launch) = command
            && launch.prints()
        {
            // SAFETY: the caller vouches for the launch, and the event is kept until it has ended.
            let end = self.signalled(|list, end| unsafe { list.launch_signalling(launch, end) })?;
            self.printing.get_or_insert_default().add(end);
            self.lacks_barrier = !self.list.keeps_order();
            return Ok(());
        }
        // SAFETY: the caller vouches for the command, and the queue keeps its events.
        let append = |list: &mut List, signal: Option<&Slot>| unsafe {
            list.append(command, Events { wait, signal })
        };
        // Another library may append before the event is asked for.
        if signal && !self.list.is_foreign {
            // This saves `sync_event` a submission of its own.
            self.tail = Some(self.signalled(|list, end| append(list, Some(end)))?);
            return Ok(());
        }
        append(&mut self.list, None)
    }
}

impl Queue for LevelZeroQueue {
    unsafe fn submit(&mut self, op: &Op<'_>, sync_follows: bool) -> Result<()> {
        if self.fills == Fills::MayHaveEnded && self.has(Workaround::PollAfterFill) {
            self.fills = Fills::Running;
            self.flush()?;
        }
        if let Op::Graph(graph) = op {
            self.prepare()?;
            // SAFETY: the caller keeps the graph alive, and so what its commands name.
            unsafe {
                let left = graph.get::<Graph>().run(&self.list, &self.events)?;
                return left
                    .iter()
                    .try_for_each(|command| self.append(command, None, false));
            }
        }
        if self.has(Workaround::SplitLongTransfers)
            && let Some(pieces) = op.pieces()
        {
            // SAFETY: the pieces lie within the whole, for which the caller vouches.
            return (pieces.iter()).try_for_each(|piece| unsafe { self.submit(piece, false) });
        }
        let command = Command::new(op)?;
        // The driver leaves the copy to the device if it has an unfinished event to wait for.
        let could_block = matches!(op, Op::Write { .. } | Op::Read { .. })
            && self.has(Workaround::CopyWaitsForEvent)
            && !self.list.poll()?;
        let earlier_work = could_block.then(|| self.take_end()).transpose()?;
        // SAFETY: the caller keeps what `op` names alive.
        let outcome = unsafe { self.append(&command, earlier_work.as_ref(), sync_follows) };
        self.in_use.extend(earlier_work);
        outcome
    }

    fn sync_event(&mut self) -> Result<AnyEvent> {
        let end = self.take_end()?;
        self.hand_out(end, None)
    }

    fn timestamp(&mut self) -> Result<AnyEvent> {
        self.prepare()?;
        let enqueued = Instant::now();
        let end = self.signalled(|list, end| {
            let ticks = end.ticks()?;
            ticks.store(UNWRITTEN, Ordering::Release);
            // SAFETY: the word is aligned host memory of this context, and lives with the event.
            list.in_order(
                Events {
                    signal: Some(end),
                    wait: None,
                },
                |(signal, count, waits)| unsafe {
                    (list.context.ze()).append_timestamp(
                        list.handle,
                        ticks.as_ptr(),
                        signal,
                        count,
                        waits,
                    )
                },
            )
        })?;
        self.hand_out(end, Some(enqueued))
    }

    unsafe fn wait_event(&mut self, event: &AnyEvent) -> Result<()> {
        let slot = &LevelZeroEvent::of(event).slot;
        if self.has(Workaround::HostWaitBeforeBarrier) {
            slot.synchronize(1)?;
        }
        self.prepare()?;
        // SAFETY: the caller keeps the event alive.
        unsafe {
            self.list.barrier(Events {
                wait: Some(slot),
                signal: None,
            })
        }
    }

    fn flush(&mut self) -> Result<()> {
        if self.list.poll()? {
            self.fills = Fills::None;
        }
        Ok(())
    }

    /// Timestamps are commands of their own, so a list is the same either way.
    fn set_profiling(&mut self, _on: bool) -> Result<()> {
        Ok(())
    }

    fn native(&mut self) -> Result<NativeHandles> {
        self.prepare()?;
        let context = &self.list.context;
        self.lacks_barrier = !self.list.keeps_order();
        Ok(NativeHandles {
            queue: self.list.handle.0,
            context: context.handle.0,
            device: context.gpu.handle.0,
        })
    }
}
