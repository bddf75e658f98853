//! A queue's state, its lock, and what happens after the unlock.

use std::any::Any;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::checks::RecordSlot;
use super::held::{Entry, Held};
use super::in_flight::InFlight;
use crate::command::{Capture, HostStep, Operation};
use crate::driver::{Context, DriverQueue, Hardware};
use crate::error::{Error, ErrorKind, Result};
use crate::memory::{Allocator, Mode, Region};
use crate::sync::{Completion, Counters, Producer, SyncPoint, Timeline, Watcher};
use crate::sys::{Countdown, Guard, Mutex, backoff, process, rank, workers};
use crate::trace::Track;

/// Longer than any healthy holder keeps a queue's lock.
pub const BRIEFLY: Duration = Duration::from_millis(50);

/// Keeps every queue alive that is open or still has work, by its timeline's id.
static QUEUES: Mutex<BTreeMap<u64, Arc<Scheduler>>> = Mutex::new(BTreeMap::new());

/// The token by which the default queue takes turns with its partners.
pub type Turn = Option<(Region, Mode)>;

pub struct Scheduler {
    pub context: Arc<Context>,
    pub timeline: Arc<Timeline>,
    pub turn: Turn,
    /// The driver's queue is another library's, which enqueues on it too.
    pub is_adopted: bool,
    pub has_range: AtomicBool,
    pub range: Mutex<Option<Capture>, { rank::RANGE }>,
    /// What the running host function, if any, is itself waiting for.
    pub host_wait: Mutex<Option<HostWait>>,
    /// Through this, a cancel reaches a kernel whoever holds the lock.
    pub record: RecordSlot,
    /// The user has dropped the queue.
    pub is_closed: AtomicBool,
    /// The last query gave up on the lock, whose holder is presumably blocked in the driver.
    pub seems_blocked: AtomicBool,
    /// One of our threads is on its way to the lock.
    is_nudged: AtomicBool,
    state: Mutex<State, { rank::QUEUE }>,
}

/// A wait that a host function is in.
#[derive(Clone)]
pub struct HostWait {
    pub awaited: Vec<Completion>,
    /// It has a limit of the user's own, so it cannot be part of a proven deadlock.
    pub is_timed: bool,
}

// Apart from the fields of `Scheduler` that other threads read without the lock.
#[repr(align(128))]
pub struct State {
    /// The number of the last command.
    pub enqueued: u64,
    pub held: Held,
    pub in_flight: InFlight,
    pub has_progress_thread: bool,
    /// Present while a thread has released the lock on behalf of the first held command, which only
    /// that thread may then submit. True if another has tried to meanwhile.
    pub asking: Option<bool>,
    published: Counters,
    effects: Vec<Effect>,
}

/// What is left to do when the lock has been released.
enum Effect {
    Wake(Watcher),
    /// Start its progress thread.
    Attend(Arc<Scheduler>),
}

impl Scheduler {
    pub fn open(allocator: &Arc<Allocator>, label: String, turn: Turn) -> Result<Arc<Self>> {
        Self::around(
            DriverQueue::open(&allocator.context)?,
            allocator,
            label,
            turn,
        )
    }

    pub fn around(
        queue: DriverQueue,
        allocator: &Arc<Allocator>,
        label: String,
        turn: Turn,
    ) -> Result<Arc<Self>> {
        let driver = (queue, Track::new(&allocator.context, &label)?);
        let queue = Self::new(allocator, label, turn, driver);
        QUEUES.lock().insert(queue.timeline.id, queue.clone());
        Ok(queue)
    }

    /// A queue with no driver behind it, which moves only while someone watches it.
    pub fn detached(allocator: &Arc<Allocator>, label: String) -> Arc<Self> {
        Self::new(allocator, label, None, Default::default())
    }

    fn new(
        allocator: &Arc<Allocator>,
        label: String,
        turn: Turn,
        (queue, track): (DriverQueue, Option<Arc<Track>>),
    ) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| {
            let timeline = Timeline::new(&allocator.context, label, track, this.clone());
            let is_adopted: bool = queue.is_adopted();
            let in_flight = InFlight::new(&timeline, allocator, queue);
            Self {
                context: allocator.context.clone(),
                turn,
                is_adopted,
                record: in_flight.record_slot.clone(),
                has_range: AtomicBool::new(false),
                range: Mutex::default(),
                host_wait: Mutex::default(),
                is_closed: AtomicBool::new(false),
                seems_blocked: AtomicBool::new(false),
                is_nudged: AtomicBool::new(false),
                state: Mutex::new(State {
                    enqueued: 0,
                    held: Held::default(),
                    in_flight,
                    has_progress_thread: false,
                    asking: None,
                    published: Counters::default(),
                    effects: Vec::new(),
                }),
                timeline,
            }
        })
    }

    /// `None` only when nothing is left to wait for on `timeline`.
    #[inline]
    pub fn of(timeline: &Timeline) -> Option<Arc<Self>> {
        timeline.producer.upgrade().map(Self::downcast)
    }

    #[inline]
    fn downcast(producer: Arc<dyn Producer>) -> Arc<Self> {
        let any: Arc<dyn Any + Send + Sync> = producer;
        any.downcast().expect("the only producer")
    }

    /// The queues of the open devices that are `wanted`, oldest first.
    pub fn all(wanted: impl Fn(&Arc<Context>) -> bool) -> Vec<Arc<Self>> {
        let is_wanted = |queue: &&Arc<Self>| wanted(&queue.context);
        QUEUES.lock().values().filter(is_wanted).cloned().collect()
    }

    pub fn all_of(context: &Arc<Context>) -> Vec<Arc<Self>> {
        Self::all(|other| Arc::ptr_eq(other, context))
    }

    pub fn all_on(hardware: &Hardware) -> Vec<Arc<Self>> {
        Self::all(|context| context.hardware == hardware)
    }

    pub fn with_id(id: u64) -> Option<Arc<Self>> {
        QUEUES.lock().get(&id).cloned()
    }

    pub fn unregister(&self) {
        QUEUES.lock().remove(&self.timeline.id);
    }

    /// For our own threads, which may stay behind a driver call that does not return.
    pub fn lock(self: &Arc<Self>) -> Locked<'_> {
        (self.lock_within(Duration::ZERO)).unwrap_or_else(|| self.locked(self.state.lock()))
    }

    /// For callers that can do without the lock. It always spins for a moment, since a holder is
    /// usually in one short driver call, and would take as long again to wake a sleeper.
    #[inline]
    pub fn lock_within(self: &Arc<Self>, limit: Duration) -> Option<Locked<'_>> {
        let state = (self.state.try_lock()).or_else(|| backoff::spin_for(|| self.state.try_lock()));
        let state = state.or_else(|| (!limit.is_zero()).then(|| self.state.try_lock_for(limit))?);
        Some(self.locked(state?))
    }

    pub fn try_lock(self: &Arc<Self>) -> Option<Locked<'_>> {
        self.state.try_lock().map(|state| self.locked(state))
    }

    /// For the user's calls, which fail rather than hang behind a stuck driver call.
    #[inline(always)]
    pub fn lock_in_time(self: &Arc<Self>) -> Result<Locked<'_>> {
        self.context.check()?;
        match self.state.try_lock() {
            Some(state) => Ok(self.locked(state)),
            None => self.wait_for_lock(),
        }
    }

    #[cold]
    fn wait_for_lock(self: &Arc<Self>) -> Result<Locked<'_>> {
        let limit: Duration = self.context.settings.timeout.unwrap_or(Duration::MAX);
        loop {
            let progress = self.timeline.progress();
            let countdown = Countdown::new(limit.max(Duration::from_secs(1)));
            match countdown.retry(|pause| self.lock_within(pause)) {
                Some(locked) => return Ok(locked),
                None if self.timeline.progress() != progress => {}
                None => {
                    let message = "timed out behind a driver call that has not returned";
                    return Err(Error::new(ErrorKind::Timeout, message).at(self.timeline.place()));
                }
            }
        }
    }

    /// Reads the state if the lock is free, which is allowed under another queue's lock.
    #[inline]
    pub fn peek<T>(&self, read: impl FnOnce(&State) -> Option<T>) -> Option<T> {
        read(&*self.state.try_lock()?)
    }

    /// Submits what can go and looks after the watchers: now if the lock is free, or else on one of
    /// our threads. It never waits.
    pub fn nudge(self: &Arc<Self>) {
        if process::is_forked() {
            return;
        }
        if let Some(mut locked) = self.lock_within(Duration::ZERO) {
            locked.advance();
        } else if !self.is_nudged.swap(true, Ordering::SeqCst) {
            let queue = self.clone();
            workers::spawn(move || {
                let mut locked = queue.lock();
                queue.is_nudged.swap(false, Ordering::SeqCst);
                locked.advance();
            });
        }
    }

    #[inline(always)]
    fn locked<'a>(self: &'a Arc<Self>, state: Guard<'a, State, { rank::QUEUE }>) -> Locked<'a> {
        let (queue, state) = (self, ManuallyDrop::new(state));
        Locked { queue, state }
    }
}

/// A locked queue. Dropping it publishes what changed, unlocks, and then runs the effects.
pub struct Locked<'a> {
    pub queue: &'a Arc<Scheduler>,
    state: ManuallyDrop<Guard<'a, State, { rank::QUEUE }>>,
}

impl Locked<'_> {
    /// Command `seq` of the current epoch.
    pub fn completion(&self, seq: u64) -> Completion {
        Completion {
            epoch: Some(self.in_flight.epoch.clone()),
            ..SyncPoint::new(&self.queue.timeline, seq).into()
        }
    }

    /// Numbers a command of our own, for `submit_or_hold`. Unlike `admit`, a failed or full queue takes it.
    pub fn number(&mut self, operation: Operation) -> Entry<'static> {
        self.enqueued += 1;
        let mut entry = Entry::new(operation.into());
        entry.seq = self.enqueued;
        entry
    }

    /// Refuses to go on if the queue has failed.
    #[inline]
    pub fn check(&self) -> Result<()> {
        (self.in_flight.failure()).map_or(Ok(()), |cause| Err(cause.clone().report()))
    }

    /// Sees to it that a fence shows the end of command `seq`.
    pub fn request_fence(&mut self, seq: u64) {
        if let Some(entry) = self.held.find(seq) {
            entry.wants_fence = true;
        }
        if seq > self.in_flight.completed && self.in_flight.covering(seq).is_none() {
            self.in_flight.fence();
        }
    }

    /// Runs `action` with the lock released. The state may be different afterwards.
    pub fn unlocked<T>(&mut self, action: impl FnOnce() -> T) -> T {
        // Whoever takes the lock meanwhile must find the counters current.
        self.publish();
        Guard::unlocked(&mut self.state, action)
    }

    /// As a drop, but quicker for a busy queue that has only been given more to do.
    #[inline(always)]
    pub fn unlock_after_submitting(self) {
        let (in_flight, published) = (&self.in_flight, &self.published);
        let is_well = in_flight.strikes == 0 && in_flight.failure().is_none();
        if published.is_busy && published.progress == in_flight.progress() && is_well {
            // SAFETY: `self` is never dropped, so the guard is dropped once.
            unsafe { ManuallyDrop::drop(&mut ManuallyDrop::new(self).state) }
        }
    }

    /// Whether the driver's queue can be given up.
    pub fn is_ready_to_close(&self) -> bool {
        let is_drained = || self.held.is_empty() && !self.in_flight.is_busy();
        self.queue.is_closed.load(Ordering::Relaxed) && self.in_flight.is_open() && is_drained()
    }

    #[inline]
    fn has_something_to_poll(&self) -> bool {
        let waits_for_signal = |first: &Entry<'_>| {
            first.dependencies.is_empty()
                && matches!(first.command.operation(), Some(Operation::WaitSignal(..)))
        };
        self.in_flight.is_busy() || self.held.entries.front().is_some_and(waits_for_signal)
    }

    /// Whether something depends on the queue's progress, though its user may never call again.
    #[inline]
    fn is_depended_on(&self) -> bool {
        let queue: &Scheduler = self.queue;
        queue.timeline.is_watched()
            || queue.is_closed.load(Ordering::Relaxed)
            || queue.context.lost().is_some()
            || queue.context.hardware.deletions.is_blocked()
    }

    pub fn needs_progress_thread(&self) -> bool {
        let is_watched = self.queue.timeline.is_watched();
        match self.held.entries.front() {
            None => self.is_depended_on() && self.in_flight.is_busy() || self.is_ready_to_close(),
            Some(first) if first.command.host_step().is_some_and(HostStep::is_ready) => true,
            // A command that is just asking its producer for a fence is about to go.
            Some(_) if self.asking.is_some() && !is_watched => false,
            // So is one that only enqueues, and whoever runs it carries on.
            Some(first)
                if first
                    .command
                    .host_step()
                    .is_some_and(HostStep::is_enqueueing)
                    && !is_watched =>
            {
                false
            }
            Some(_) => self.has_something_to_poll() && (is_watched || self.in_flight.is_open()),
        }
    }

    #[inline(always)]
    fn publish(&mut self) {
        let mut completed: u64 = self.in_flight.completed;
        if !self.held.is_empty() || self.is_depended_on() {
            completed = self.find_effects();
        }
        let counters = Counters {
            completed,
            progress: self.in_flight.progress(),
            first_gate: self.held.first_gate(),
            is_busy: self.in_flight.is_busy(),
            is_unattended: !self.has_progress_thread && self.has_something_to_poll(),
        };
        if counters != self.published {
            self.published = counters;
            self.queue.timeline.publish(counters);
        }
    }

    /// Returns the last command that counts as completed.
    #[inline(never)]
    fn find_effects(&mut self) -> u64 {
        let (queue, is_lost) = (self.queue, self.queue.context.lost().is_some());
        let (submitted, completed) = (self.in_flight.submitted, self.in_flight.completed);
        if queue.timeline.is_watched() {
            // On a lost device every wait is over, but nothing completes.
            let reached = [submitted, completed].map(|seq| if is_lost { u64::MAX } else { seq });
            let failed: Option<u64> = self
                .in_flight
                .epoch
                .first_failure()
                .map(|(first, _)| *first);
            let wake = |due: Watcher| self.effects.push(Effect::Wake(due));
            queue.timeline.take_due(reached, failed, wake);
        }
        if !self.has_progress_thread && self.needs_progress_thread() {
            self.has_progress_thread = true;
            self.effects.push(Effect::Attend(queue.clone()));
        }
        match is_lost {
            true => self.published.completed,
            false => completed,
        }
    }
}

impl Deref for Locked<'_> {
    type Target = State;
    #[inline(always)]
    fn deref(&self) -> &State {
        &self.state
    }
}

impl DerefMut for Locked<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut State {
        &mut self.state
    }
}

impl Drop for Locked<'_> {
    #[inline(never)]
    fn drop(&mut self) {
        self.publish();
        let effects = (!self.effects.is_empty()).then(|| std::mem::take(&mut self.effects));
        // SAFETY: the guard is not used again.
        unsafe { ManuallyDrop::drop(&mut self.state) };
        effects.into_iter().for_each(run);
    }
}

#[inline(never)]
fn run(mut effects: Vec<Effect>) {
    // A work list, because a chain of queues that release each other can be of any length.
    while let Some(effect) = effects.pop() {
        match effect {
            Effect::Attend(queue) => workers::spawn(move || queue.make_progress()),
            Effect::Wake(Watcher::Task(waker)) => _ = workers::catch_panic(|| waker.wake()),
            Effect::Wake(Watcher::Queue(queue)) => {
                let queue = Scheduler::downcast(queue);
                let Some(mut locked) = queue.lock_within(Duration::ZERO) else {
                    queue.nudge();
                    continue;
                };
                locked.advance();
                locked.publish();
                effects.append(&mut locked.effects);
            }
        }
    }
}
