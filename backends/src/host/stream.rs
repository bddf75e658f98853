//! The tasks of one queue, and the loop that runs them in order.
//!
//! A stream has a thread only while it has tasks, so an idle one costs a few words of memory.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::Context;
use super::work::Work;
use crate::{Error, ErrorKind, Result};

/// How long a thread looks out for the next task. Waking it again would take about as long.
const LINGER: Duration = Duration::from_micros(20);

#[allow(clippy::large_enum_variant, reason = "nearly every task is work")]
pub enum Task {
    Work(Work),
    Wait(Point),
    ReadClock(Arc<OnceLock<Instant>>),
}

pub struct Stream {
    context: Arc<Context>,
    backlog: Mutex<Backlog>,
    /// The number of tasks ever pushed.
    pushed: AtomicU64,
    /// The number of tasks that have ended, or were skipped.
    ended: AtomicU64,
    /// The number of tasks that ended before the device was lost.
    sound: AtomicU64,
    /// The lowest value of `ended` that a thread sleeps for.
    alarm: Mutex<u64>,
    alarm_rang: Condvar,
}

#[derive(Default)]
struct Backlog {
    tasks: VecDeque<Task>,
    has_thread: bool,
}

impl Stream {
    pub fn new(context: Arc<Context>) -> Arc<Self> {
        Arc::new(Self {
            context,
            backlog: Mutex::default(),
            pushed: AtomicU64::new(0),
            ended: AtomicU64::new(0),
            sound: AtomicU64::new(0),
            alarm: Mutex::new(u64::MAX),
            alarm_rang: Condvar::new(),
        })
    }

    pub fn push(self: &Arc<Self>, task: Task) -> Result<()> {
        let mut backlog = self.backlog.lock();
        if !backlog.has_thread {
            let stream = self.clone();
            let started = self.context.pool.spawn(move || stream.drain());
            started.map_err(|cause| {
                let message = format!("the host cannot start a thread for the queue: {cause}");
                Error::new(ErrorKind::OutOfMemory, message)
            })?;
            backlog.has_thread = true;
        }
        backlog.tasks.push_back(task);
        self.pushed.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    /// The point after the tasks pushed so far.
    pub fn end(self: &Arc<Self>) -> Point {
        Point {
            stream: self.clone(),
            tasks: self.pushed.load(Ordering::Relaxed),
        }
    }

    fn drain(&self) {
        while let Some(task) = self.next_task() {
            self.run(task);
            if self.context.fault.get().is_none() {
                self.sound.fetch_add(1, Ordering::Relaxed);
            }
            let ended = self.ended.fetch_add(1, Ordering::Release) + 1;
            let mut alarm = self.alarm.lock();
            if ended >= *alarm {
                *alarm = u64::MAX;
                drop(alarm);
                self.alarm_rang.notify_all();
            }
        }
    }

    fn next_task(&self) -> Option<Task> {
        let ended = self.ended.load(Ordering::Relaxed);
        let is_empty = || self.pushed.load(Ordering::Relaxed) == ended;
        if is_empty() {
            let start = Instant::now();
            while is_empty() && start.elapsed() < LINGER {
                std::hint::spin_loop();
            }
        }
        let mut backlog = self.backlog.lock();
        let task = backlog.tasks.pop_front();
        backlog.has_thread = task.is_some();
        task
    }

    /// Takes the task, so that it is dropped before anyone learns that it has ended.
    fn run(&self, task: Task) {
        match task {
            Task::Work(work) => work.run(&self.context),
            Task::Wait(point) => _ = point.reached_by(None),
            Task::ReadClock(time) => _ = time.set(Instant::now()),
        }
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

    /// Sleeps until the point is reached, or the deadline.
    pub fn reached_by(&self, deadline: Option<Instant>) -> bool {
        let stream = &self.stream;
        let mut alarm = stream.alarm.lock();
        while !self.is_reached() {
            *alarm = self.tasks.min(*alarm);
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
        let fault = self.stream.context.fault.get();
        fault.filter(|_| !is_sound).map(String::as_str)
    }
}
