//! What the driver holds of one queue.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use polyqueue_backends::{self as backends, AnyEvent, AnyQueue, NativeHandles, Op, Queue as _};

use super::command::{Command, Operation, Ticket};
use super::marks::{DriverEvent, EventPlace, Mark, Marks};
use crate::command::launch::{self, LaunchRef, SpareLists};
use crate::command::work::Work;
use crate::driver::context::Context;
use crate::memory::keeper::Keeper;
use crate::memory::staging::{Chunk, Staging};
use crate::program::module::KernelId;
use crate::sys::process::{self, Guarded};
use crate::trace::Track;
use crate::{Error, Result, limits};

/// The weight of an operation that gets a mark of its own.
const HEAVY: u64 = limits::MARK_STRIDE;

/// Empty once the queue is closed, or if it never had a driver.
struct DriverQueue(Option<Guarded<AnyQueue>>);

impl DriverQueue {
    #[inline(always)]
    fn call<T>(&mut self, call: impl FnOnce(&mut AnyQueue) -> backends::Result<T>) -> Result<T> {
        match &mut self.0 {
            Some(queue) => process::call_entered(
                #[inline(always)]
                || call(queue),
            ),
            None => Err(Self::closed()),
        }
    }

    #[cold]
    fn closed() -> Error {
        Error::unsupported("the queue has been closed")
    }
}

pub struct Flight {
    /// The last command that is no longer held.
    pub submitted: u64,
    /// The last command that has ended.
    pub completed: u64,
    /// Calls for events that failed in a row.
    pub strikes: u32,
    pub spare_lists: SpareLists,
    /// Unlike ids, these have no gaps.
    pub queue_number: usize,
    context: Arc<Context>,
    queue: DriverQueue,
    profiling: bool,
    track: Option<Arc<Track>>,
    /// The commands after `completed` up to `submitted`, which keep what they use alive. A launch
    /// that was never held leaves its memory to `keeper`, and is left out if it continues `run`.
    commands: VecDeque<Command>,
    keeper: Keeper,
    /// The kernel of the last command, if no mark has followed that.
    run: Option<KernelId>,
    marks: Marks,
    staging: Staging,
    /// Operations handed to the driver, and those of them that have ended.
    issued: u64,
    retired: u64,
    unmarked_weight: u64,
}

impl Flight {
    pub fn new(context: &Arc<Context>, queue: Option<AnyQueue>, track: Option<Arc<Track>>) -> Self {
        static QUEUES: AtomicUsize = AtomicUsize::new(0);
        Self {
            queue_number: QUEUES.fetch_add(1, Ordering::Relaxed),
            submitted: 0,
            completed: 0,
            strikes: 0,
            spare_lists: SpareLists::default(),
            context: context.clone(),
            queue: DriverQueue(queue.map(Guarded::new)),
            profiling: false,
            track,
            commands: VecDeque::new(),
            keeper: Keeper::default(),
            run: None,
            marks: Marks::new(context.properties().inert_events),
            staging: Staging::new(context),
            issued: 0,
            retired: 0,
            unmarked_weight: 0,
        }
    }

    pub fn is_busy(&self) -> bool {
        self.issued != self.retired
    }

    pub fn has_room(&self) -> bool {
        self.issued - self.retired < limits::IN_FLIGHT
    }

    pub fn has_driver(&self) -> bool {
        self.queue.0.is_some()
    }

    pub fn progress(&self) -> u64 {
        self.retired + self.completed
    }

    pub fn commands(&self) -> &VecDeque<Command> {
        &self.commands
    }

    /// Counts an operation, also one that the driver may refuse: part of it could still run.
    #[inline(always)]
    pub fn count(&mut self, weight: u64) {
        if !self.is_busy() {
            self.context.hardware.queue_became_busy();
        }
        self.issued += 1;
        self.unmarked_weight = self.unmarked_weight.saturating_add(weight);
    }

    #[inline(always)]
    fn submit(&mut self, op: &Op<'_>, weight: u64, wants_mark: bool) -> Result<()> {
        // The first command on an idle queue is often waited for at once.
        let was_idle = !self.is_busy();
        self.count(weight);
        let sync_follows = wants_mark || was_idle || self.is_mark_due();
        // SAFETY: the API checked the operation, and its command stays in `commands`, or held, until
        // a later mark has completed.
        (self.queue).call(
            #[inline(always)]
            |queue| unsafe { queue.submit(op, sync_follows) },
        )
    }

    #[inline(always)]
    fn submit_work(&mut self, work: &Work, wants_mark: bool) -> Result<()> {
        work.lower(
            #[inline(always)]
            |op| self.submit(op, work.weight(), wants_mark),
        )
    }

    /// Submits the work at `next`, and moves on through those that can follow with no pause.
    /// Returns how many are left.
    #[inline(never)]
    fn submit_works(
        &mut self,
        works: &[Work],
        next: &mut usize,
        wants_mark: bool,
    ) -> Result<usize> {
        loop {
            let left = works.len() - *next - 1;
            self.submit_work(&works[*next], wants_mark && left == 0)?;
            if left == 0 || !self.has_room() || self.is_mark_due() {
                return Ok(left);
            }
            *next += 1;
        }
    }

    /// Submits a launch, and takes it over as a command, also if the driver refuses it.
    #[inline(always)]
    pub fn launch(&mut self, launch: &LaunchRef<'_>, ticket: &mut Ticket) -> Result<()> {
        let weight = launch::weight(launch.geometry);
        let submitted = self.submit(&launch.op(), weight, ticket.has_crossed);
        for (region, _) in launch.accesses() {
            self.keeper.keep(region, ticket.seq);
        }
        if self.run != Some(launch.kernel.id()) || ticket.dependencies.is_some() {
            self.begin_run(launch, ticket);
        }
        self.submitted = ticket.seq;
        submitted
    }

    /// All commands between two marks end together, so the first of a run stands for the others.
    #[inline(never)]
    fn begin_run(&mut self, launch: &LaunchRef<'_>, ticket: &mut Ticket) {
        self.run = Some(launch.kernel.id());
        let kernel = launch.kernel.for_queue(self.queue_number);
        let dependencies = ticket.dependencies.take().unwrap_or_default();
        self.commands.push_back(Command {
            parts_issued: 1,
            ..Command::new(ticket.seq, Operation::Launched(kernel), dependencies)
        });
    }

    fn submit_chunk(&mut self, chunk: Option<Chunk<'_>>) -> Result<Option<usize>> {
        let Some(chunk) = chunk else { return Ok(None) };
        let weight = if chunk.is_urgent() { HEAVY } else { 1 };
        let result = self.submit(&chunk.op(), weight, false);
        let left = chunk.parts_left;
        self.staging.keep(chunk, self.issued, result.is_ok());
        result.map(|()| Some(left))
    }

    /// Hands over the command's next part. Returns how many are left, or `None` if this one must
    /// wait for staging.
    pub fn issue_part(&mut self, command: &mut Command) -> Result<Option<usize>> {
        let (part, wants_mark) = (command.parts_issued, command.wants_mark);
        match &command.operation {
            Operation::Work(work) => self.submit_work(work, wants_mark)?,
            Operation::Sequence(sequence) => match sequence.native.get(part) {
                Some(graph) => {
                    let rest: usize = sequence.works.len() - part * limits::GRAPH_NODES;
                    let nodes = rest.min(limits::GRAPH_NODES);
                    self.submit(&Op::Graph(graph), nodes as u64, wants_mark)?;
                    self.issued += (nodes / limits::NODES_PER_OPERATION) as u64;
                    return Ok(Some(sequence.native.len() - part - 1));
                }
                None => {
                    let left =
                        self.submit_works(&sequence.works, &mut command.parts_issued, wants_mark);
                    return left.map(Some);
                }
            },
            Operation::Write { from, to } => {
                let chunk = self.staging.write_chunk(from, to, part)?;
                return self.submit_chunk(chunk);
            }
            Operation::Read { from, to } => {
                let chunk = self.staging.read_chunk(from, to, part)?;
                return self.submit_chunk(chunk);
            }
            Operation::WriteSignal(signal, value) => {
                self.submit(&signal.write(*value), HEAVY, true)?
            }
            Operation::Profiling(on) => self.set_profiling(*on)?,
            Operation::Timestamp(slot) => _ = slot.set(self.timestamp()?),
            Operation::Host(_) | Operation::WaitSignal(..) | Operation::Barrier => {}
            Operation::Launched(_) => unreachable!("it is never held"),
        }
        Ok(Some(0))
    }

    fn set_profiling(&mut self, on: bool) -> Result<()> {
        if self.profiling != on {
            self.count(1);
            self.queue.call(|queue| queue.set_profiling(on))?;
            self.profiling = on;
        }
        Ok(())
    }

    /// A trace does without the times that a driver cannot give.
    pub fn stamp_for_trace(&mut self) -> Option<Arc<DriverEvent>> {
        let can_profile = self.context.properties().profiling;
        can_profile.then(|| self.timestamp().ok()).flatten()
    }

    fn timestamp(&mut self) -> Result<Arc<DriverEvent>> {
        self.set_profiling(true)?;
        self.count(1);
        self.push_mark(|queue, place| Self::fill(place, queue, AnyQueue::timestamp))?;
        Ok((self.marks.pending.back().expect("just made").event).clone())
    }

    #[inline(always)]
    pub fn wait_for(&mut self, event: &DriverEvent) -> Result<()> {
        // It weighs nothing, so that no mark parts it from the command that it guards.
        self.count(0);
        // SAFETY: the event is of this device, and the waiting command keeps it until it retires.
        (self.queue).call(
            #[inline(always)]
            |queue| unsafe { queue.wait_event(event) },
        )
    }

    pub fn native_handles(&mut self) -> Result<NativeHandles> {
        self.queue.call(|queue| queue.native())
    }

    /// Takes over a command whose parts have all been issued, or that was skipped.
    #[inline(always)]
    pub fn accept(&mut self, command: Command) {
        (self.submitted, self.run) = (command.seq, None);
        if !self.is_busy() {
            self.completed = command.seq;
            if let Some(track) = &self.track {
                track.write(&command, &self.context.clock);
            }
            return;
        }
        let last: Option<&mut Mark> = self.marks.pending.back_mut();
        if let Some(last) = last.filter(|mark| mark.issued == self.issued) {
            last.seq = command.seq;
        }
        self.commands.push_back(command);
    }

    pub fn is_mark_due(&self) -> bool {
        self.unmarked_weight >= self.context.mark_stride
    }

    /// Puts a mark behind everything issued, unless there is one.
    #[inline]
    pub fn mark(&mut self) -> Result<()> {
        let marked: u64 = (self.marks.pending.back()).map_or(self.retired, |last| last.issued);
        if marked == self.issued {
            return Ok(());
        }
        self.push_mark(|queue, place| match place {
            Some(spent) => queue.renew(spent),
            None => Self::fill(place, queue, AnyQueue::sync_event),
        })
    }

    #[inline(never)]
    fn fill(
        place: &mut EventPlace,
        queue: &mut AnyQueue,
        make: fn(&mut AnyQueue) -> backends::Result<AnyEvent>,
    ) -> backends::Result<()> {
        make(queue).map(|event| *place = Some(Guarded::new(event)))
    }

    #[inline(always)]
    fn push_mark(
        &mut self,
        record: impl FnOnce(&mut AnyQueue, &mut EventPlace) -> backends::Result<()>,
    ) -> Result<()> {
        let record = |place: &mut EventPlace| self.queue.call(|queue| record(queue, place));
        self.marks.push(self.submitted, self.issued, record)?;
        (self.unmarked_weight, self.run) = (0, None);
        Ok(())
    }

    /// The first mark that shows the end of command `seq`; for 0, the oldest.
    #[inline]
    pub fn mark_covering(&self, seq: u64) -> Option<&Mark> {
        self.marks.covering(seq)
    }

    /// A mark worth polling to make room before the queue is full.
    #[inline]
    pub fn mark_to_catch_up(&self) -> Option<&Mark> {
        let (in_flight, marks) = (self.issued - self.retired, &self.marks.pending);
        let crowded = in_flight >= limits::IN_FLIGHT * 2 / 3 && marks.len() > 1;
        crowded.then(|| &marks[(marks.len() - 1) * 2 / 3])
    }

    /// Lets go of everything up to the mark at `issued`, which has completed.
    pub fn retire(&mut self, issued: u64) {
        let seq = self.marks.retire(issued).unwrap_or(self.completed);
        self.retire_through(issued, seq);
    }

    /// Releases the events that other queues have done with, since one may keep memory alive.
    pub fn release_events(&mut self) {
        self.marks.recall_lent();
    }

    /// Lets go of everything, when the driver has said that none of it runs any more.
    pub fn discard(&mut self) {
        self.marks.pending.clear();
        self.run = None;
        self.retire_through(self.issued, self.submitted);
    }

    /// Leaks everything, when there is no way to learn whether it still runs.
    pub fn abandon(&mut self) {
        self.staging.leak();
        std::mem::forget((
            std::mem::take(&mut self.commands),
            std::mem::take(&mut self.keeper),
            self.marks.take(),
            self.queue.0.take(),
        ));
        self.discard();
    }

    fn retire_through(&mut self, issued: u64, seq: u64) {
        if issued <= self.retired {
            return;
        }
        self.staging.retire(issued);
        self.keeper.retire(seq);
        let mut ended: usize = 0;
        for command in self.commands.iter_mut().take_while(|c| c.seq <= seq) {
            if let Some(track) = &self.track {
                track.write(command, &self.context.clock);
            }
            if let Operation::Work(Work::Launch(launch)) = &mut command.operation {
                self.spare_lists.reclaim(&mut launch.arguments);
            }
            ended += 1;
        }
        self.commands.drain(..ended);
        (self.retired, self.completed) = (issued, seq);
        if !self.is_busy() {
            self.context.hardware.queue_became_idle();
        }
    }

    /// Gives up the driver's queue, which has drained.
    pub fn close(&mut self) -> Option<Guarded<AnyQueue>> {
        (self.commands, self.keeper, self.spare_lists) = Default::default();
        drop(self.marks.take());
        self.queue.0.take()
    }
}
