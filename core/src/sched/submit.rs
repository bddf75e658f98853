//! Decides when a command may go, so that a driver gets only work that can finish without the host.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use polyqueue_backends::{Mapping, Op};

use super::held::Entry;
use super::in_flight::InFlight;
use super::scheduler::{BRIEFLY, Locked, Scheduler, State};
use super::{host_call, polled};
use crate::command::{Command, HostStep, Operation, Phase};
use crate::config::limits;
use crate::driver::{Context, Spinner};
use crate::error::{Error, ErrorKind, Result};
use crate::memory::Dependency;
use crate::sync::{Completion, Fence, Stage, SyncPoint, Timeline, Watcher};
use crate::sys::{Foreign, process};

enum Verdict {
    /// It was submitted, done or skipped.
    Gone,
    /// The driver would not take it, and nothing has changed.
    Refused(Error),
    /// It waits for this queue's own work, its host function or its signal.
    Stays,
    /// Another queue or the device must be asked first, with the lock released.
    Asks,
}

impl Locked<'_> {
    /// Takes a new command, and unlocks. Fails if the driver refuses it within this call.
    #[inline(always)]
    pub fn submit_or_hold(mut self, entry: &mut Entry<'_>) -> Result<()> {
        let verdict = match self.held.is_empty() {
            true => self.try_submit(entry),
            false => Verdict::Stays,
        };
        let state: &mut State = &mut self;
        match verdict {
            Verdict::Gone => state.in_flight.accept(entry),
            Verdict::Refused(error) => {
                // Other queues may know its number already, so it stays as a command that did nothing.
                state.in_flight.accept(entry);
                return Err(error);
            }
            Verdict::Stays | Verdict::Asks => {
                state.held.push(entry, &mut state.in_flight.spare);
                let advanced = match verdict {
                    Verdict::Asks => self.advance_for(entry.seq),
                    _ => Ok(()),
                };
                host_call::run_if_own(self, entry.seq);
                return advanced;
            }
        }
        self.unlock_after_submitting();
        Ok(())
    }

    /// Submits held commands, in order, until one cannot go.
    #[inline]
    pub fn advance(&mut self) {
        if !self.held.is_empty() {
            _ = self.advance_for(0);
        }
    }

    /// The same for the caller of command `own`, who is told of its refusal.
    #[inline(never)]
    fn advance_for(&mut self, own: u64) -> Result<()> {
        if let Some(tried) = &mut self.asking {
            *tried = true;
            return Ok(());
        }
        let mut refusal: Result<()> = Ok(());
        while process::is_running() && !self.held.is_empty() {
            let mut first = self.held.take_first();
            match self.try_submit(&mut first) {
                Verdict::Gone => {}
                Verdict::Refused(error) if first.seq == own => refusal = Err(error),
                Verdict::Refused(error) => _ = self.skip(&mut first, error),
                verdict => {
                    self.held.entries.push_front(first);
                    if matches!(verdict, Verdict::Asks) && self.ask() {
                        continue;
                    }
                    break;
                }
            }
            self.held.forget(&first);
            self.in_flight.accept(&mut first);
        }
        refusal
    }

    /// Tries the command that is next in order.
    #[inline(always)]
    fn try_submit(&mut self, entry: &mut Entry<'_>) -> Verdict {
        let context: &Arc<Context> = &self.queue.context;
        if entry.command.host_step().is_some_and(HostStep::is_running) {
            return Verdict::Stays;
        }
        // A skipped command waits too, since later ones rely on it for their order.
        if !entry.dependencies.is_empty()
            && let Some(verdict) = self.meet_dependencies(entry)
        {
            return verdict;
        }
        // Only now is it known whether a producer was skipped.
        let may_be_stale =
            context.has_skipped.load(Ordering::Acquire) || entry.command.may_cross_devices();
        let failure = context.lost().or(self.in_flight.epoch.failure(entry.seq));
        let stale = || may_be_stale.then(|| entry.command.failed_input())?;
        if let Some(cause) = failure.cloned().or_else(stale) {
            return self.skip(entry, cause);
        }
        if entry.command.may_spin() && entry.spinner.is_none() {
            // What it tells the host cannot be taken back.
            return match self.in_flight.is_in_doubt() {
                true => Verdict::Stays,
                false => Verdict::Asks,
            };
        }
        match issue(&mut self.in_flight, context, entry) {
            Ok(false) => Verdict::Stays,
            Ok(true) => {
                if may_be_stale {
                    entry.command.settle_outputs(None);
                }
                Verdict::Gone
            }
            Err(error) if error.kind() == ErrorKind::HostFunction => self.skip(entry, error),
            Err(error) => self.refuse(entry, error),
        }
    }

    #[cold]
    fn refuse(&mut self, entry: &mut Entry<'_>, error: Error) -> Verdict {
        // It may be the batch ahead of it that was refused.
        if let Some(cause) = self.in_flight.epoch.failure(entry.seq).cloned() {
            return self.skip(entry, cause);
        }
        match self.queue.timeline.locate(error, &*entry) {
            error if entry.parts_issued == 0 => Verdict::Refused(error),
            error => self.skip(entry, error),
        }
    }

    /// Meets those that have ended or whose fence is at hand. Returns a verdict if any is left.
    #[inline(never)]
    fn meet_dependencies(&mut self, entry: &mut Entry<'_>) -> Option<Verdict> {
        let timeline: &Arc<Timeline> = &self.queue.timeline;
        while timeline.context.lost().is_none()
            && let Some(dependency) = entry.dependencies.last()
        {
            let completion: &Completion = &dependency.completion;
            // On its own queue, order is given, and whether the earlier command failed is known.
            let outcome = match completion.point.is_on(timeline) {
                true => Some(completion.failure().cloned().map_or(Ok(()), Err)),
                false => completion.outcome(),
            };
            if let Some(outcome) = outcome {
                outcome.unwrap_or_else(|cause| self.in_flight.fail(entry.seq, cause));
                entry.dependencies.pop();
            } else if !self.in_flight.has_room() {
                return Some(Verdict::Stays);
            } else {
                let producer = Scheduler::of(&completion.point.timeline);
                let producer = producer.filter(|_| can_wait_on_device(entry, timeline));
                match producer.and_then(|queue| queue.peek(|state| fence_for(completion, state))) {
                    Some(fence) => self.wait_on_device(entry, fence),
                    None => return Some(Verdict::Asks),
                }
            }
        }
        None
    }

    /// Meets the entry's next dependency, or leaves that to the host if the driver refuses.
    #[inline(always)]
    fn wait_on_device(&mut self, entry: &mut Entry<'_>, fence: Fence) {
        if let Err(error) = self.in_flight.wait_for(entry, fence) {
            let error = self.queue.timeline.locate(error, &*entry);
            log::warn!("waiting on the host instead: {error}");
            entry.waits_on_host = true;
        }
    }

    #[cold]
    fn skip(&mut self, entry: &mut Entry<'_>, cause: Error) -> Verdict {
        if let Err(error) = self.in_flight.unmap() {
            log::warn!("{}", self.queue.timeline.locate(error, &*entry));
        }
        entry.command.settle_outputs(Some(&cause));
        if let Command::Owned(Operation::Host(step)) = &mut entry.command {
            step.code = Foreign(None);
        }
        if let Some(span) = &mut entry.span {
            span.failed = true;
        }
        self.in_flight.fail(entry.seq, cause);
        Verdict::Gone
    }

    /// Asks for what the first held command lacks. Returns whether it is worth trying that again;
    /// if not, the queue will be nudged when it is.
    fn ask(&mut self) -> bool {
        let (queue, first) = (self.queue, &self.held.entries[0]);
        let next = first.dependencies.last().map(|d| d.completion.clone());
        let on_device = next.is_some() && can_wait_on_device(first, &queue.timeline);
        self.asking = Some(false);
        let is_answered = if let Some(completion) = next {
            let fence = self.unlocked(|| ask_producer(&completion, queue, on_device));
            let is_answered = fence.is_some() || completion.outcome().is_some();
            if let Some(fence) = fence {
                let mut first = self.held.take_first();
                self.wait_on_device(&mut first, fence);
                self.held.entries.push_front(first);
            }
            is_answered
        } else {
            let spinner = self.unlocked(|| admit_spinner(queue));
            self.held.entries[0].spinner = spinner;
            self.held.entries[0].spinner.is_some()
        };
        self.asking.take() == Some(true) || is_answered
    }
}

/// Whether the driver can wait for the entry's next dependency. Behind a spinning kernel that could
/// block a hardware queue that others share.
#[inline]
fn can_wait_on_device(entry: &Entry<'_>, consumer: &Timeline) -> bool {
    let is_local =
        |next: &Dependency| Arc::ptr_eq(&next.completion.point.timeline.context, &consumer.context);
    entry.dependencies.last().is_some_and(is_local)
        && !entry.waits_on_host
        && !entry.command.needs_drained_queue()
        && !consumer.context.hardware.deletions.has_spinner()
}

/// The fence behind a command that is in flight, has not failed, and cannot fail on the device.
#[inline]
fn fence_for(completion: &Completion, producer: &State) -> Option<Fence> {
    let (seq, in_flight) = (completion.point.seq, &producer.in_flight);
    let is_in_flight = seq > in_flight.completed && completion.failure().is_none();
    (is_in_flight && !in_flight.is_in_doubt())
        .then(|| Some(in_flight.covering(seq)?.fence.clone()))?
}

/// Gets a fence for `consumer` to wait for, or else has it told when to ask again.
fn ask_producer(wanted: &Completion, consumer: &Arc<Scheduler>, on_device: bool) -> Option<Fence> {
    let SyncPoint { timeline, seq } = &wanted.point;
    let (producer, id) = (Scheduler::of(timeline)?, consumer.timeline.id);
    let watch = |stage, seq| timeline.watch(stage, seq, id, Watcher::Queue(consumer.clone()));
    let Some(mut locked) = producer.lock_within(Duration::ZERO) else {
        // This is due as soon as the lock has been released once more.
        watch(Stage::Submit, 0);
        producer.nudge();
        return None;
    };
    locked.request_fence(*seq);
    let fence = fence_for(wanted, &locked).filter(|_| on_device);
    match fence {
        Some(_) => {}
        None if on_device && *seq > locked.in_flight.submitted => {
            watch(Stage::Submit, *seq);
            // It may fail long before it is submitted.
            if wanted.epoch.is_some() {
                watch(Stage::EndOrFail, *seq);
            }
        }
        None => watch(wanted.stage(), *seq),
    }
    fence
}

/// Prepares the device for a kernel that may spin.
fn admit_spinner(queue: &Arc<Scheduler>) -> Option<Spinner> {
    let (hardware, later) = (queue.context.hardware, queue.clone());
    let spinner = hardware.deletions.admit_spinner(move || later.nudge())?;
    // A fence made later could land behind the kernel, and hide that earlier work has ended.
    for other in Scheduler::all_on(hardware) {
        if let Some(mut locked) = other.lock_within(BRIEFLY) {
            locked.in_flight.fence();
        }
    }
    Some(spinner)
}

/// Does as much of the command as can be done now. Returns whether that was all.
#[inline(always)]
fn issue(in_flight: &mut InFlight, context: &Arc<Context>, entry: &mut Entry<'_>) -> Result<bool> {
    if let Command::Owned(Operation::Host(step)) = &mut entry.command {
        return step_on(in_flight, step, &mut entry.parts_issued);
    }
    if let Command::Owned(operation) = &entry.command
        && let Some(is_done) = issue_on_host(in_flight, operation, entry.span.is_some())
    {
        return Ok(is_done);
    }
    // A trace does without the times that a driver cannot give.
    let can_stamp = || context.properties().profiling;
    let stamp = |in_flight: &mut InFlight| can_stamp().then(|| in_flight.timestamp().ok())?;
    while in_flight.has_room() {
        if let Some(span) = entry.note_release() {
            span.start = stamp(in_flight);
        }
        let parts_left: Option<usize> = match &entry.command {
            Command::Borrowed(launch) => {
                in_flight.submit(&launch.op(), Some(launch.kernel), entry.wants_fence)?;
                Some(0)
            }
            Command::Owned(operation) => {
                issue_part(in_flight, operation, entry.parts_issued, entry.wants_fence)?
            }
        };
        let Some(parts_left) = parts_left else { break };
        entry.parts_issued += 1;
        if parts_left == 0 {
            if let Some(span) = &mut entry.span {
                span.end = stamp(in_flight);
            }
            return Ok(true);
        }
        if in_flight.is_fence_due() {
            in_flight.fence();
            // That may have shown a fault, or the driver may have refused earlier parts.
            if let Some(cause) = in_flight.epoch.failure(entry.seq) {
                return Err(cause.clone());
            }
        }
    }
    Ok(false)
}

/// The same for a command that the driver has no part in, and `None` for any other.
fn issue_on_host(in_flight: &InFlight, operation: &Operation, is_traced: bool) -> Option<bool> {
    let (is_drained, context) = (!in_flight.is_busy(), &in_flight.timeline.context);
    Some(match operation {
        Operation::Barrier if is_drained || !is_traced => true,
        Operation::WaitSignal(signal, value) => is_drained && signal.load() >= *value,
        Operation::WriteSignal(signal, value)
            if in_flight.is_in_doubt() || !signal.takes_device_write(context) =>
        {
            if is_drained {
                signal.store(*value);
            }
            is_drained
        }
        _ => return None,
    })
}

/// Makes the user's code ready to run when its turn has come. Returns whether it has run.
fn step_on(in_flight: &mut InFlight, step: &mut HostStep, parts: &mut usize) -> Result<bool> {
    let has_run: bool = match &step.phase {
        Phase::Finished(result) => result.clone().map(|()| true)?,
        _ => false,
    };
    if let Some(detour) = &step.detour
        && !polled::issue_copies(in_flight, detour, has_run, parts)?
    {
        return Ok(false);
    }
    if has_run {
        return Ok(true);
    }
    let is_its_turn: bool = match step.only_enqueues {
        true => in_flight.has_room(),
        false => !in_flight.is_busy(),
    };
    if is_its_turn {
        in_flight.end_burst()?;
        step.phase = Phase::Ready;
    }
    Ok(false)
}

/// Hands over one part. Returns how many are left, or `None` if this one must wait for staging.
#[inline(never)]
fn issue_part(
    in_flight: &mut InFlight,
    operation: &Operation,
    part: usize,
    wants_fence: bool,
) -> Result<Option<usize>> {
    match operation {
        Operation::Sequence(graph) if !graph.native.is_empty() => {
            let nodes = limits::GRAPH_NODES.min(graph.works.len() - part * limits::GRAPH_NODES);
            in_flight.submit(&Op::Graph(&graph.native[part]), None, wants_fence)?;
            // Behind a spinning kernel nothing drains a ring, which many queues may share.
            let is_stuck = in_flight.timeline.context.hardware.deletions.has_spinner();
            let share = limits::NODES_PER_OPERATION;
            in_flight.count(if is_stuck { nodes } else { nodes / share } as u64, 0);
            return Ok(Some(graph.native.len() - part - 1));
        }
        Operation::Work(_) | Operation::Sequence(_) => {
            let (work, left) = (&operation.works()[part], operation.works().len() - part - 1);
            work.lower(|op| in_flight.submit(op, work.kernel(), wants_fence && left == 0))?;
            return Ok(Some(left));
        }
        Operation::Write(from, to) if in_flight.copies_in_place(to, Mapping::Overwrite, part) => {
            return in_flight.copy_in_place((to, Mapping::Overwrite), from, part);
        }
        Operation::Read(from, to) if in_flight.copies_in_place(from, Mapping::Read, part) => {
            return in_flight.copy_in_place((from, Mapping::Read), to, part);
        }
        Operation::Write(from, to) => {
            let chunk = in_flight.resources.staging.write_chunk(from, to, part)?;
            return chunk.map(|chunk| in_flight.submit_chunk(chunk)).transpose();
        }
        Operation::SmallWrite(bytes, to) => in_flight.submit_small(bytes, to)?,
        Operation::Read(from, to) => {
            let chunk = in_flight
                .resources
                .staging
                .chunk(from, part, Some(to.clone()))?;
            return chunk.map(|chunk| in_flight.submit_chunk(chunk)).transpose();
        }
        Operation::WriteSignal(signal, value) => {
            in_flight.submit(&signal.write(*value), None, true)?
        }
        Operation::Profiling(on) => in_flight.set_profiling(*on)?,
        Operation::Timestamp(slot) => _ = slot.set(in_flight.timestamp()?),
        Operation::Host(_)
        | Operation::WaitSignal(..)
        | Operation::Barrier
        | Operation::Foreign => {}
    }
    Ok(Some(0))
}
