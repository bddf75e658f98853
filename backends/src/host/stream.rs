//! The tasks of one queue, and the loop that runs them in order.
//!
//! A stream has a thread only while it has a task that can run, so one that is idle or waits for
//! another costs a few words of memory.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

use super::dispatch::{self, Dispatcher, TakesTurns};
use super::work::Work;
use crate::{Error, ErrorKind, Result};

#[allow(clippy::large_enum_variant, reason = "nearly every task is work")]
pub enum Task {
    Work(Work),
    Wait(Point),
    ReadClock(Arc<OnceLock<Instant>>),
}

pub struct Stream {
    dispatcher: Arc<Dispatcher<Self>>,
    backlog: Mutex<Backlog>,
    /// The number of tasks ever pushed.
    pushed: AtomicU64,
    /// The number of tasks that have ended, or were skipped.
    ended: AtomicU64,
    /// The number of tasks that ended before the device was lost.
    sound: AtomicU64,
    alarm: Mutex<Alarm>,
    alarm_rang: Condvar,
}

#[derive(Default)]
struct Backlog {
    tasks: VecDeque<Task>,
    /// The dispatcher, a thread or another stream's alarm has the stream, and will come back to it.
    is_active: bool,
}

struct Alarm {
    /// The lowest value of `ended` that a thread or a stream waits for.
    at: u64,
    /// The streams that wait, each with its value.
    streams: Vec<(u64, Arc<Stream>)>,
}

impl Stream {
    pub fn new(dispatcher: Arc<Dispatcher<Self>>) -> Arc<Self> {
        Arc::new(Self {
            dispatcher,
            backlog: Mutex::default(),
            pushed: AtomicU64::new(0),
            ended: AtomicU64::new(0),
            sound: AtomicU64::new(0),
            alarm: Mutex::new(Alarm {
                at: u64::MAX,
                streams: Vec::new(),
            }),
            alarm_rang: Condvar::new(),
        })
    }

    /// Only one thread may push at a time.
    pub fn push(self: &Arc<Self>, task: Task) -> Result<()> {
        let mut backlog = self.backlog.lock();
        backlog.tasks.push_back(task);
        self.pushed.fetch_add(1, Ordering::Relaxed);
        if mem::replace(&mut backlog.is_active, true) {
            return Ok(());
        }
        drop(backlog);
        dispatch::start(&self.dispatcher, self.clone()).map_err(|cause| {
            // The stream was idle, so this is its only task.
            *self.backlog.lock() = Backlog::default();
            self.pushed.fetch_sub(1, Ordering::Relaxed);
            let message = format!("the host cannot start a thread for the queue: {cause}");
            Error::new(ErrorKind::OutOfMemory, message)
        })
    }

    /// The point after the tasks pushed so far.
    pub fn end(self: &Arc<Self>) -> Point {
        Point {
            stream: self.clone(),
            tasks: self.pushed.load(Ordering::Relaxed),
        }
    }

    fn next_task(self: &Arc<Self>) -> Option<Task> {
        let mut backlog = self.backlog.lock();
        match backlog.tasks.front() {
            Some(Task::Wait(point)) if point.hold_back(self) => None,
            _ => backlog.tasks.pop_front(),
        }
    }

    /// Takes the task, so that it is dropped before anyone learns that it has ended.
    fn run(&self, task: Task) {
        match task {
            Task::Work(work) => work.run(&self.dispatcher.context),
            Task::Wait(_reached) => {}
            Task::ReadClock(time) => _ = time.set(Instant::now()),
        }
    }

    fn end_task(&self) {
        if self.dispatcher.context.fault.get().is_none() {
            self.sound.fetch_add(1, Ordering::Relaxed);
        }
        let ended: u64 = self.ended.fetch_add(1, Ordering::Release) + 1;
        let mut alarm = self.alarm.lock();
        if ended < alarm.at {
            return;
        }
        let due = alarm.streams.extract_if(.., |(tasks, _)| *tasks <= ended);
        let due: SmallVec<[Arc<Self>; 4]> = due.map(|(_, stream)| stream).collect();
        let later = alarm.streams.iter().map(|(tasks, _)| *tasks);
        alarm.at = later.min().unwrap_or(u64::MAX);
        drop(alarm);
        self.alarm_rang.notify_all();
        for stream in due {
            dispatch::resume(&self.dispatcher, stream);
        }
    }
}

impl TakesTurns for Stream {
    fn has_tasks(&self) -> bool {
        self.pushed.load(Ordering::Relaxed) != self.ended.load(Ordering::Relaxed)
    }

    fn take_turn(self: Arc<Self>) -> Option<Arc<Self>> {
        while self.has_tasks() {
            self.run(self.next_task()?);
            self.end_task();
        }
        Some(self)
    }

    fn try_rest(&self) -> bool {
        let mut backlog = self.backlog.lock();
        backlog.is_active = !backlog.tasks.is_empty();
        !backlog.is_active
    }
}

/// The moment at which a stream's first `tasks` tasks have ended.
#[derive(Clone)]
pub struct Point {
    stream: Arc<Stream>,
    tasks: u64,
}

impl Point {
    pub fn is_reached(&self) -> bool {
        self.stream.ended.load(Ordering::Acquire) >= self.tasks
    }

    /// Keeps `waiter` until the point is reached. Returns false if it is already.
    fn hold_back(&self, waiter: &Arc<Stream>) -> bool {
        let mut alarm = self.stream.alarm.lock();
        if self.is_reached() {
            return false;
        }
        alarm.at = self.tasks.min(alarm.at);
        alarm.streams.push((self.tasks, waiter.clone()));
        true
    }

    /// Sleeps until the point is reached, or the deadline.
    pub fn reached_by(&self, deadline: Option<Instant>) -> bool {
        let stream = &self.stream;
        let mut alarm = stream.alarm.lock();
        while !self.is_reached() {
            alarm.at = self.tasks.min(alarm.at);
            match deadline {
                None => stream.alarm_rang.wait(&mut alarm),
                Some(deadline) => {
                    let wait = stream.alarm_rang.wait_until(&mut alarm, deadline);
                    if wait.timed_out() {
                        return self.is_reached();
                    }
                }
            }
        }
        true
    }

    /// The fault, if any, that kept a task before this reached point from running to its end.
    pub fn fault(&self) -> Option<&str> {
        let is_sound = self.stream.sound.load(Ordering::Relaxed) >= self.tasks;
        let fault = self.stream.dispatcher.context.fault.get();
        fault.filter(|_| !is_sound).map(String::as_str)
    }
}
