//! A queue's state, the points on it, and who is waiting for them.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use polyqueue_backends::{AnyQueue, Device as _};

use super::command::Command;
use super::flight::Flight;
use super::wait::HostWait;
use crate::driver::context::Context;
use crate::sys::{backoff, process, unique_id, workers};
use crate::trace::Track;
use crate::{Error, ErrorKind, Result};

/// Longer than any healthy holder keeps a timeline's lock.
const BRIEFLY: Duration = Duration::from_millis(50);

pub struct Timeline {
    pub id: u64,
    pub label: String,
    pub context: Arc<Context>,
    pub track: Option<Arc<Track>>,
    /// What the running host function, if any, is itself waiting for.
    pub host_wait: Mutex<Option<HostWait>>,
    state: Mutex<State>,
    published: Published,
}

/// Copies of the state, for readers that must not take the lock. Waiters spin on them, so they have
/// a cache line of their own, which is written only when they change.
#[derive(Default)]
#[repr(align(128))]
struct Published {
    completed: AtomicU64,
    progress: AtomicU64,
    busy: AtomicBool,
    unattended: AtomicBool,
}

// Apart from the fields of `Timeline` that other threads read without the lock.
#[repr(align(128))]
pub struct State {
    /// The number of the last command; the first is 1.
    pub enqueued: u64,
    pub epoch: Arc<Epoch>,
    pub held: VecDeque<Command>,
    pub held_bytes: usize,
    pub flight: Flight,
    /// Who to tell when a command has ended.
    pub on_end: Watchers,
    /// Who to tell when a command has ended or failed.
    pub on_outcome: Watchers,
    /// Who to tell when a command is no longer held.
    pub on_submit: Watchers,
    pub has_runner: bool,
    /// Threads that have released the lock for a moment, on behalf of the first held command.
    pub asking: usize,
    /// The user has dropped the queue.
    pub closed: bool,
    /// Watchers to tell once the lock is released.
    due: Vec<Watcher>,
    /// What `Published` holds.
    shown: Summary,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Summary {
    completed: u64,
    progress: u64,
    busy: bool,
    unattended: bool,
}

impl State {
    pub fn is_watched(&self) -> bool {
        !(self.on_end.is_empty() && self.on_outcome.is_empty() && self.on_submit.is_empty())
    }
}

/// The commands from one `recover` to the next, which fail from the first failure on.
#[derive(Default)]
pub struct Epoch(OnceLock<(u64, Error)>);

impl Epoch {
    /// The failure of command `seq`.
    pub fn failure(&self, seq: u64) -> Option<&Error> {
        let (from, cause) = self.0.get()?;
        (*from <= seq).then_some(cause)
    }
}

/// The moment at which a command, and so every earlier one of its queue, has ended.
#[derive(Clone)]
pub struct Point {
    pub timeline: Arc<Timeline>,
    pub seq: u64,
}

impl Point {
    #[inline]
    pub fn has_ended(&self) -> bool {
        self.commands_left() == 0
    }

    /// How many commands up to this one have not ended.
    #[inline]
    pub fn commands_left(&self) -> u64 {
        let completed = &self.timeline.published.completed;
        self.seq.saturating_sub(completed.load(Ordering::Acquire))
    }

    #[inline]
    pub fn is_on(&self, timeline: &Arc<Timeline>) -> bool {
        Arc::ptr_eq(&self.timeline, timeline)
    }
}

impl PartialEq for Point {
    fn eq(&self, other: &Self) -> bool {
        self.seq == other.seq && self.is_on(&other.timeline)
    }
}

/// A point that someone waits for. With an epoch, the command's failure is the waiter's too.
#[derive(Clone)]
pub struct Goal {
    pub point: Point,
    pub epoch: Option<Arc<Epoch>>,
}

impl Goal {
    /// A wait for order alone.
    pub fn end_of(timeline: &Arc<Timeline>, seq: u64) -> Self {
        let timeline = timeline.clone();
        let point = Point { timeline, seq };
        Self { point, epoch: None }
    }

    /// `None` while there is still something to wait for.
    pub fn outcome(&self) -> Option<Result<()>> {
        // Read first, because a failure is noted before its command ends.
        let ended = self.point.has_ended();
        match self.epoch.as_ref().and_then(|e| e.failure(self.point.seq)) {
            Some(cause) => Some(Err(cause.clone())),
            None if ended => Some(Ok(())),
            None => self.point.timeline.context.lost().cloned().map(Err),
        }
    }
}

/// By the command's number and the watcher's id.
pub type Watchers = BTreeMap<(u64, u64), Watcher>;

pub enum Watcher {
    /// A queue whose first held command may now go.
    Queue(Arc<Timeline>),
    Task(Waker),
    Callback(Box<dyn FnOnce() + Send>),
}

impl Timeline {
    pub fn open(context: &Arc<Context>, label: String) -> Result<Arc<Self>> {
        let queue = context.call(|device| device.create_queue())?;
        let trace = context.settings.trace;
        let track = trace.map(|file| Track::new(file, format!("{label} on {}", context.hardware)));
        let timeline = Self::new(context, label, Some(queue), track);
        context.hardware.register(&timeline);
        Ok(timeline)
    }

    /// A timeline with no driver behind it, which moves only while someone watches it.
    pub fn detached(context: &Arc<Context>, label: String) -> Arc<Self> {
        Self::new(context, label, None, None)
    }

    fn new(
        context: &Arc<Context>,
        label: String,
        queue: Option<AnyQueue>,
        track: Option<Arc<Track>>,
    ) -> Arc<Self> {
        let flight = Flight::new(context, queue, track.clone());
        Arc::new(Self {
            id: unique_id(),
            label,
            context: context.clone(),
            track,
            host_wait: Mutex::new(None),
            state: Mutex::new(State {
                enqueued: 0,
                epoch: Arc::default(),
                held: VecDeque::new(),
                held_bytes: 0,
                flight,
                on_end: BTreeMap::new(),
                on_outcome: BTreeMap::new(),
                on_submit: BTreeMap::new(),
                has_runner: false,
                asking: 0,
                closed: false,
                due: Vec::new(),
                shown: Summary::default(),
            }),
            published: Published::default(),
        })
    }

    /// Grows whenever a command, or a part of one, ends.
    pub fn progress(&self) -> u64 {
        self.published.progress.load(Ordering::Relaxed)
    }

    /// Whether the driver holds work that has not been seen to end.
    pub fn is_busy(&self) -> bool {
        self.published.busy.load(Ordering::Relaxed)
    }

    /// Whether there is something to poll, and no runner polling it.
    pub fn is_unattended(&self) -> bool {
        self.published.unattended.load(Ordering::Relaxed)
    }

    /// For our own threads, which may stay behind a driver call that does not return.
    pub fn lock(self: &Arc<Self>) -> Locked<'_> {
        self.locked(self.spin_for_lock().unwrap_or_else(|| self.state.lock()))
    }

    /// For callers that can do without the lock.
    pub fn lock_briefly(self: &Arc<Self>) -> Option<Locked<'_>> {
        let state = (self.spin_for_lock()).or_else(|| self.state.try_lock_for(BRIEFLY))?;
        Some(self.locked(state))
    }

    /// A holder is usually in one short driver call, and would take as long again to wake a sleeper.
    #[inline]
    fn spin_for_lock(&self) -> Option<MutexGuard<'_, State>> {
        (self.state.try_lock()).or_else(|| backoff::spin_for(|| self.state.try_lock()))
    }

    /// Reads the state if the lock is free, which is allowed under another timeline's lock.
    #[inline]
    pub fn peek<T>(&self, read: impl FnOnce(&State) -> Option<T>) -> Option<T> {
        read(&*self.state.try_lock()?)
    }

    /// Waits for whoever holds the lock, who may be inside the driver.
    pub fn outwait_holder(&self, deadline: Instant) {
        let limit = deadline.saturating_duration_since(Instant::now());
        drop(self.state.try_lock_for(limit));
    }

    /// For the user's calls, which fail rather than hang behind a stuck driver call.
    #[inline(always)]
    pub fn lock_in_time(self: &Arc<Self>) -> Result<Locked<'_>> {
        self.context.check()?;
        let state = match self.state.try_lock() {
            Some(state) => state,
            None => self.wait_for_lock()?,
        };
        Ok(self.locked(state))
    }

    #[cold]
    fn wait_for_lock(&self) -> Result<MutexGuard<'_, State>> {
        if let Some(state) = self.spin_for_lock() {
            return Ok(state);
        }
        let Some(limit) = self.context.settings.timeout else {
            return Ok(self.state.lock());
        };
        loop {
            let progress = self.progress();
            match self.state.try_lock_for(limit.max(Duration::from_secs(1))) {
                Some(state) => return Ok(state),
                None if self.progress() != progress => {}
                None => {
                    let message = "timed out behind a driver call that has not returned";
                    return Err(Error::new(ErrorKind::Timeout, message).at(self.place()));
                }
            }
        }
    }

    /// Runs `action` under the lock: now if that is free, or else on one of our threads.
    pub fn soon(self: &Arc<Self>, action: impl FnOnce(&mut Locked<'_>) + Send + 'static) {
        if process::is_forked() {
            return std::mem::forget(action);
        }
        match self.lock_briefly() {
            Some(mut locked) => action(&mut locked),
            None => {
                let timeline = self.clone();
                workers::spawn(move || action(&mut timeline.lock()));
            }
        }
    }

    /// Submits whatever can go.
    pub fn nudge(self: &Arc<Self>) {
        self.soon(|locked| locked.advance());
    }

    #[inline(always)]
    fn locked<'a>(self: &'a Arc<Self>, state: MutexGuard<'a, State>) -> Locked<'a> {
        Locked {
            timeline: self,
            state: ManuallyDrop::new(state),
        }
    }

    /// The queue and its device, for messages.
    pub fn place(&self) -> String {
        format!("{self} on {}", self.context.hardware)
    }
}

impl fmt::Display for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "queue {:?}", self.label)
    }
}

/// A locked timeline. Dropping it publishes what changed, unlocks, and then tells the watchers.
pub struct Locked<'a> {
    pub timeline: &'a Arc<Timeline>,
    pub state: ManuallyDrop<MutexGuard<'a, State>>,
}

impl Locked<'_> {
    /// A goal for command `seq` of the current epoch.
    pub fn goal(&self, seq: u64) -> Goal {
        let epoch = Some(self.state.epoch.clone());
        let point = Goal::end_of(self.timeline, seq).point;
        Goal { point, epoch }
    }

    /// Why the queue takes no more commands.
    #[inline]
    pub fn failure(&self) -> Option<&Error> {
        self.state.epoch.failure(u64::MAX)
    }

    /// Fails the commands from `seq` on, unless the queue has failed already.
    pub fn fail(&mut self, seq: u64, cause: Error) {
        if self.state.epoch.0.set((seq, cause.clone())).is_ok() {
            log::warn!("{} fails from #{seq}: {cause}", self.timeline);
            self.timeline.context.note_failure(&cause);
            let failed = self.state.on_outcome.split_off(&(seq, 0));
            self.state.due.extend(failed.into_values());
        }
    }

    /// Tells `watcher` when `goal`, which is on this timeline, has an outcome. That may be now.
    pub fn watch(&mut self, goal: &Goal, id: u64, watcher: Watcher) {
        let key = (goal.point.seq, id);
        match (goal.outcome(), &goal.epoch) {
            (Some(_), _) => self.state.due.push(watcher),
            (None, Some(_)) => _ = self.state.on_outcome.insert(key, watcher),
            (None, None) => _ = self.state.on_end.insert(key, watcher),
        }
    }

    /// A waker's drop is the executor's code, so it leaves by the usual way, as a spurious wake-up.
    pub fn unwatch(&mut self, key: (u64, u64)) {
        let state: &mut State = &mut self.state;
        state.due.extend(state.on_end.remove(&key));
        state.due.extend(state.on_outcome.remove(&key));
    }

    /// Runs `action` with the lock released. The state may be different afterwards.
    pub fn unlocked<T>(&mut self, action: impl FnOnce() -> T) -> T {
        self.state.asking += 1;
        // Whoever takes the lock meanwhile must find the published copies current.
        self.publish();
        let result = MutexGuard::unlocked(&mut self.state, action);
        self.state.asking -= 1;
        result
    }

    /// As a drop, but quicker for a busy queue that has only been given more to do.
    #[inline(always)]
    pub fn unlock_after_launch(self) {
        let State { flight, shown, .. } = &**self.state;
        if shown.busy && shown.progress == flight.progress() && flight.strikes == 0 {
            // SAFETY: `self` is never dropped, so the guard is dropped once.
            unsafe { ManuallyDrop::drop(&mut ManuallyDrop::new(self).state) }
        }
    }

    #[inline(always)]
    fn publish(&mut self) {
        let is_lost = self.timeline.context.lost().is_some();
        if is_lost || !self.state.is_left_alone(&self.timeline.context) {
            self.alert(is_lost);
        }
        let state: &mut State = &mut self.state;
        let summary = Summary {
            // Nothing completes on a lost device.
            completed: match is_lost {
                true => state.shown.completed,
                false => state.flight.completed,
            },
            progress: state.flight.progress(),
            busy: state.flight.is_busy(),
            unattended: !state.has_runner && state.has_something_to_poll(),
        };
        if summary != state.shown {
            state.shown = summary;
            self.timeline.published.store(summary);
        }
    }

    /// Finds the watchers whose time has come, and starts a runner if one is needed.
    #[inline(never)]
    fn alert(&mut self, is_lost: bool) {
        let (timeline, state) = (self.timeline, &mut **self.state);
        let (completed, submitted) = match is_lost {
            true => (u64::MAX, u64::MAX),
            false => (state.flight.completed, state.flight.submitted),
        };
        if state.is_watched() {
            take_through(&mut state.on_end, completed, &mut state.due);
            take_through(&mut state.on_outcome, completed, &mut state.due);
            take_through(&mut state.on_submit, submitted, &mut state.due);
        }
        if !state.has_runner && state.needs_runner(&timeline.context) {
            state.has_runner = true;
            let timeline = timeline.clone();
            workers::spawn(move || timeline.run());
        }
    }
}

impl Published {
    #[inline]
    fn store(&self, summary: Summary) {
        self.completed.store(summary.completed, Ordering::Release);
        self.unattended.store(summary.unattended, Ordering::Relaxed);
        self.busy.store(summary.busy, Ordering::Relaxed);
        self.progress.store(summary.progress, Ordering::Relaxed);
    }
}

impl Drop for Locked<'_> {
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: the guard is not used again.
        let unlock = |locked: &mut Self| drop(unsafe { ManuallyDrop::take(&mut locked.state) });
        self.publish();
        if self.state.due.is_empty() {
            return unlock(self);
        }
        let due = std::mem::take(&mut self.state.due);
        unlock(self);
        tell(due);
    }
}

fn take_through(watchers: &mut Watchers, seq: u64, due: &mut Vec<Watcher>) {
    while let Some(first) = watchers.first_entry().filter(|first| first.key().0 <= seq) {
        due.push(first.remove());
    }
}

#[inline(never)]
fn tell(mut due: Vec<Watcher>) {
    // A work list, because a chain of queues that release each other can be of any length.
    while let Some(watcher) = due.pop() {
        match watcher {
            Watcher::Task(waker) => _ = workers::catch_panic(|| waker.wake()),
            Watcher::Callback(callback) => workers::spawn(callback),
            Watcher::Queue(timeline) => match timeline.lock_briefly() {
                Some(mut locked) => {
                    locked.advance();
                    locked.publish();
                    due.append(&mut locked.state.due);
                }
                None => timeline.nudge(),
            },
        }
    }
}
