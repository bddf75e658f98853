//! What the driver holds of one queue, and the events (marks) that show how far it has come.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::Arc;

use polyqueue_backends::{self as backends, AnyEvent, AnyQueue, NativeHandles, Op, Queue as _};

use super::command::{Command, Operation};
use super::context::Context;
use super::launch::{self, Argument, Launch, LaunchRef, SpareLists};
use super::work::Work;
use crate::memory::access::Access;
use crate::memory::staging::{Chunk, Staging};
use crate::runtime::process::{self, Guarded};
use crate::runtime::unique_id;
use crate::trace::Track;
use crate::{Error, Kernel, Result, limits};

/// A driver's event. It is empty only while its allocation waits to be reused.
#[derive(Default)]
pub struct DriverEvent(Option<Guarded<AnyEvent>>);

impl Deref for DriverEvent {
    type Target = AnyEvent;
    fn deref(&self) -> &AnyEvent {
        self.0.as_ref().expect("filled before it is shared")
    }
}

/// The weight of an operation that gets a mark of its own.
const HEAVY: u64 = limits::MARK_STRIDE;

pub struct Flight {
    /// The last command that is no longer held.
    pub submitted: u64,
    /// The last command that has ended.
    pub completed: u64,
    /// Calls for events that failed in a row.
    pub strikes: u32,
    pub spare_lists: SpareLists,
    context: Arc<Context>,
    queue: Option<Guarded<AnyQueue>>,
    profiling: bool,
    track: Option<Arc<Track>>,
    /// The commands after `completed` up to `submitted`, which keep their memory and kernels alive.
    /// A launch that adds nothing to what the launch before it keeps is left out.
    commands: VecDeque<Command>,
    marks: VecDeque<Mark>,
    /// So that a steady stream of launches allocates nothing.
    spare_events: Vec<Arc<DriverEvent>>,
    staging: Staging,
    /// Operations handed to the driver, and those of them that have ended.
    issued: u64,
    retired: u64,
    unmarked_weight: u64,
    /// Tells the commands since the last mark from all others, of any queue.
    stretch: u64,
}

#[derive(Clone)]
pub struct Mark {
    pub event: Arc<DriverEvent>,
    /// The last command that ends with the event.
    pub seq: u64,
    /// The operations before the event.
    pub issued: u64,
}

impl Flight {
    pub fn new(context: &Arc<Context>, queue: Option<AnyQueue>, track: Option<Arc<Track>>) -> Self {
        Self {
            submitted: 0,
            completed: 0,
            strikes: 0,
            spare_lists: SpareLists::default(),
            context: context.clone(),
            queue: queue.map(Guarded::new),
            profiling: false,
            track,
            commands: VecDeque::new(),
            marks: VecDeque::new(),
            spare_events: Vec::new(),
            staging: Staging::new(context),
            issued: 0,
            retired: 0,
            unmarked_weight: 0,
            stretch: unique_id(),
        }
    }

    pub fn is_busy(&self) -> bool {
        self.issued != self.retired
    }

    pub fn has_room(&self) -> bool {
        self.issued - self.retired < limits::IN_FLIGHT
    }

    pub fn has_driver(&self) -> bool {
        self.queue.is_some()
    }

    pub fn progress(&self) -> u64 {
        self.retired + self.completed
    }

    pub fn commands(&self) -> &VecDeque<Command> {
        &self.commands
    }

    #[inline(always)]
    fn call<T>(&mut self, call: impl FnOnce(&mut AnyQueue) -> backends::Result<T>) -> Result<T> {
        match &mut self.queue {
            Some(queue) => process::call(|| call(queue)),
            None => Err(Error::unsupported("the queue has been closed")),
        }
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
        self.call(|queue| unsafe { queue.submit(op, sync_follows) })
    }

    fn submit_work(&mut self, work: &Work, wants_mark: bool) -> Result<()> {
        work.lower(|op| self.submit(op, work.weight(), wants_mark))
    }

    /// Submits a launch, and takes it over as command `seq`, also if the driver refuses it.
    ///
    /// All commands between two marks end together, so only the first to use a buffer keeps it.
    #[inline(always)]
    pub fn launch(&mut self, seq: u64, launch: &LaunchRef<'_>) -> Result<()> {
        let submitted = self.submit(&launch.op(), launch::weight(launch.geometry), false);
        let is_kept = |(region, _): Access<'_>| region.allocation.is_kept_by(self.stretch);
        if !(self.ends_with(launch.kernel) && launch.accesses().all(is_kept)) {
            self.keep(seq, launch);
        }
        self.submitted = seq;
        submitted
    }

    /// Whether the last command launches `kernel`, and no mark has followed it.
    #[inline]
    fn ends_with(&self, kernel: &Kernel) -> bool {
        let marked: u64 = self.marks.back().map_or(0, |mark| mark.seq);
        self.commands
            .back()
            .is_some_and(|last| match &last.operation {
                Operation::Work(Work::Launch(launch)) => {
                    launch.kernel.is(kernel) && last.seq > marked
                }
                _ => false,
            })
    }

    fn keep(&mut self, seq: u64, launch: &LaunchRef<'_>) {
        let mut arguments: Vec<Argument> = self.spare_lists.take();
        for (region, mode) in launch.accesses() {
            if !region.allocation.is_kept_by(self.stretch) {
                region.allocation.note_kept_by(self.stretch);
                arguments.push(Argument::Buffer(region.clone(), mode));
            }
        }
        let launch = Launch {
            kernel: launch.kernel.clone(),
            geometry: *launch.geometry,
            arguments,
            takes_signal: false,
        };
        self.commands.push_back(Command {
            parts_issued: 1,
            ..Command::new(seq, Operation::Work(Work::Launch(launch)))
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
    pub fn issue_part(&mut self, command: &Command) -> Result<Option<usize>> {
        let (part, wants_mark) = (command.parts_issued, command.wants_mark);
        match &command.operation {
            Operation::Work(work) => self.submit_work(work, wants_mark)?,
            Operation::Sequence(sequence) => match &sequence.native {
                Some(graph) => {
                    self.submit(&Op::Graph(graph), sequence.works.len() as u64, wants_mark)?
                }
                None => {
                    let left = sequence.works.len() - part - 1;
                    self.submit_work(&sequence.works[part], wants_mark && left == 0)?;
                    return Ok(Some(left));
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
        }
        Ok(Some(0))
    }

    fn set_profiling(&mut self, on: bool) -> Result<()> {
        if self.profiling != on {
            self.count(1);
            self.call(|queue| queue.set_profiling(on))?;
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
        let event = self.call(|queue| queue.timestamp())?;
        Ok(self.push_mark(event).event.clone())
    }

    pub fn wait_for(&mut self, event: &DriverEvent) -> Result<()> {
        // It weighs nothing, so that no mark parts it from the command that it guards.
        self.count(0);
        // SAFETY: the event is of this device, and the waiting command keeps it until it retires.
        self.call(|queue| unsafe { queue.wait_event(event) })
    }

    pub fn native_handles(&mut self) -> Result<NativeHandles> {
        self.call(|queue| queue.native())
    }

    /// Takes over a command whose parts have all been issued, or that was skipped.
    #[inline(always)]
    pub fn accept(&mut self, command: Command) {
        self.submitted = command.seq;
        if !self.is_busy() {
            self.completed = command.seq;
            if let Some(track) = &self.track {
                track.write(&command, &self.context.clock);
            }
            return;
        }
        if let Some(last) = self.marks.back_mut().filter(|m| m.issued == self.issued) {
            last.seq = command.seq;
        }
        self.commands.push_back(command);
    }

    pub fn is_mark_due(&self) -> bool {
        self.unmarked_weight >= self.context.mark_stride
    }

    /// Puts a mark behind everything issued, unless there is one.
    pub fn mark(&mut self) -> Result<()> {
        if self.marks.back().map_or(self.retired, |last| last.issued) < self.issued {
            let event = self.call(|queue| queue.sync_event())?;
            self.push_mark(event);
        }
        Ok(())
    }

    fn push_mark(&mut self, event: AnyEvent) -> &Mark {
        (self.unmarked_weight, self.stretch) = (0, unique_id());
        let mut shared = self.spare_events.pop().unwrap_or_default();
        Arc::get_mut(&mut shared).expect("spare").0 = Some(Guarded::new(event));
        self.marks.push_back(Mark {
            event: shared,
            seq: self.submitted,
            issued: self.issued,
        });
        &self.marks[self.marks.len() - 1]
    }

    /// The first mark that shows the end of command `seq`; for 0, the oldest.
    pub fn mark_covering(&self, seq: u64) -> Option<&Mark> {
        self.marks.get(self.marks.partition_point(|m| m.seq < seq))
    }

    /// A mark worth polling to make room before the queue is full.
    pub fn mark_to_catch_up(&self) -> Option<Mark> {
        let (in_flight, marks) = (self.issued - self.retired, self.marks.len());
        let crowded = in_flight >= limits::IN_FLIGHT * 2 / 3 && marks > 1;
        crowded.then(|| self.marks[(marks - 1) * 2 / 3].clone())
    }

    /// Lets go of everything up to the mark at `issued`, which has completed.
    pub fn retire(&mut self, issued: u64) {
        let mut seq = self.completed;
        while let Some(mut mark) = self.marks.pop_front_if(|mark| mark.issued <= issued) {
            seq = mark.seq;
            if let Some(unshared) = Arc::get_mut(&mut mark.event) {
                unshared.0 = None;
                self.spare_events.push(mark.event);
            }
        }
        self.retire_through(issued, seq);
    }

    /// Lets go of everything, when the driver has said that none of it runs any more.
    pub fn discard(&mut self) {
        self.marks.clear();
        self.retire_through(self.issued, self.submitted);
    }

    /// Leaks everything, when there is no way to learn whether it still runs.
    pub fn abandon(&mut self) {
        self.staging.leak();
        let (commands, marks) = (&mut self.commands, &mut self.marks);
        std::mem::forget((
            std::mem::take(commands),
            std::mem::take(marks),
            self.queue.take(),
        ));
        self.discard();
    }

    fn retire_through(&mut self, issued: u64, seq: u64) {
        if issued <= self.retired {
            return;
        }
        self.staging.retire(issued);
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
        (self.commands, self.spare_events, self.spare_lists) = Default::default();
        self.queue.take()
    }
}
