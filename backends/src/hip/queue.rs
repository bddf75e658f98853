//! A queue over one stream.

use std::ptr::without_provenance_mut;
use std::sync::Arc;

use super::batch::Gathering;
use super::context::Current;
use super::event::{EventPool, HipEvent};
use super::packed::Packed;
use super::stream::Stream;
use crate::{AnyEvent, Batch, NativeHandles, Op, Queue, Result, Workaround};

/// A HIP or CUDA stream, with the events that it reuses.
pub struct HipQueue {
    gathering: Gathering,
    /// What the thread in a native command had current before it.
    displaced: Option<Current>,
    events: Arc<EventPool>,
    timed_events: Arc<EventPool>,
}

impl HipQueue {
    pub(super) fn new(stream: Stream) -> Self {
        Self {
            displaced: None,
            events: EventPool::new(stream.context(), false),
            timed_events: EventPool::new(stream.context(), true),
            gathering: Gathering {
                stream,
                launches: Packed::default(),
            },
        }
    }

    /// Records an event that nothing refers to.
    #[inline(always)]
    fn record(&mut self, event: &mut HipEvent) -> Result<()> {
        let context = self.gathering.stream.context();
        let entered = self.gathering.stream.enter()?;
        // SAFETY: both handles are alive.
        context.call(|api| unsafe { api.event_record(event.raw, self.gathering.stream.raw()) })?;
        drop(entered);
        match context.workarounds.has(Workaround::FlushSyncEvent) {
            // It may be pending, and HIP forbids recording such an event again.
            true => self.flush().inspect_err(|_| event.forbid_reuse()),
            false => Ok(()),
        }
    }

    #[inline(never)]
    fn record_new(&mut self, mut event: HipEvent) -> Result<AnyEvent> {
        self.record(&mut event).map(|()| event.into())
    }
}

impl Queue for HipQueue {
    #[inline(always)]
    unsafe fn submit(&mut self, op: &Op<'_>, _sync_follows: bool) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.gathering.stream.enqueue(op) }
    }

    fn sync_event(&mut self) -> Result<AnyEvent> {
        self.record_new(self.events.take()?)
    }

    #[inline]
    fn renew(&mut self, spent: &mut AnyEvent) -> Result<()> {
        match spent {
            AnyEvent::Hip(event) if event.is_from(&self.events) => self.record(event),
            _ => self.sync_event().map(|event| *spent = event),
        }
    }

    fn timestamp(&mut self) -> Result<AnyEvent> {
        self.record_new(self.timed_events.take()?)
    }

    #[inline]
    unsafe fn wait_event(&mut self, event: &AnyEvent) -> Result<()> {
        let (stream, event) = (self.gathering.stream.raw(), HipEvent::of(event)?.raw);
        let _entered = self.gathering.stream.enter()?;
        // SAFETY: the caller keeps the event alive, so it is not recorded again.
        (self.gathering.stream.context())
            .call(|api| unsafe { api.stream_wait_event(stream, event, 0) })
    }

    #[inline]
    fn flush(&mut self) -> Result<()> {
        let context = self.gathering.stream.context();
        match context.driver.is_lazy {
            true => self.gathering.stream.query(),
            false => Ok(()),
        }
    }

    fn set_profiling(&mut self, _on: bool) -> Result<()> {
        // Any stream records timed events.
        Ok(())
    }

    fn native(&mut self) -> Result<NativeHandles> {
        self.check_not_captured()?;
        let context = self.gathering.stream.context();
        self.displaced = context.bind()?.keep();
        Ok(NativeHandles {
            queue: self.gathering.stream.raw(),
            context: context.handle,
            device: without_provenance_mut(context.device.id as usize),
        })
    }

    fn end_native(&mut self) {
        if let Some(previous) = self.displaced.take() {
            self.gathering.stream.context().restore(previous);
        }
    }

    fn check_not_captured(&mut self) -> Result<()> {
        self.gathering.stream.enter().map(drop)
    }

    #[inline]
    fn batch(&mut self) -> Option<&mut dyn Batch> {
        Some(&mut self.gathering)
    }
}
