//! The time that each stage took, summed over the pictures.

use std::fmt;
use std::time::{Duration, Instant};

use polyqueue::{Queue, Result, Timestamp};

/// Stage times in order of first use. `None` where the device gave no time.
#[derive(Default)]
pub struct Stages(Vec<(&'static str, Option<Duration>)>);

impl Stages {
    pub fn add(&mut self, stage: &'static str, time: Option<Duration>) {
        match self.0.iter_mut().find(|(name, _)| *name == stage) {
            Some((_, total)) => *total = total.zip(time).map(|(total, time)| total + time),
            None => self.0.push((stage, time)),
        }
    }

    pub fn merge(&mut self, other: Stages) {
        for (stage, time) in other.0 {
            self.add(stage, time);
        }
    }

    /// Times `work` by the host's clock.
    pub fn time<T>(&mut self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.add(stage, Some(start.elapsed()));
        result
    }
}

impl fmt::Display for Stages {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|(stage, time)| match time {
            Some(time) => writeln!(f, "  {stage:<12}{:>10.3} ms", time.as_secs_f64() * 1e3),
            None => writeln!(f, "  {stage:<12}not timed by this device"),
        })
    }
}

/// Times consecutive stages on one queue by the device's clock, without waiting for them.
pub struct Stopwatch {
    queue: Queue,
    start: Option<Timestamp>,
    laps: Vec<(&'static str, Option<Timestamp>)>,
}

impl Stopwatch {
    pub fn start(queue: &Queue) -> Result<Self> {
        Ok(Self {
            queue: queue.clone(),
            start: timestamp(queue)?,
            laps: Vec::new(),
        })
    }

    /// Ends `stage` after what has been enqueued so far.
    pub fn lap(&mut self, stage: &'static str) -> Result<()> {
        self.laps.push((stage, timestamp(&self.queue)?));
        Ok(())
    }

    /// Waits for the stages, and adds their times to `stages`.
    pub fn read(self, stages: &mut Stages) {
        let mut start = self.start;
        for (stage, end) in self.laps {
            let stamps = end.as_ref().zip(start.as_ref());
            stages.add(stage, stamps.and_then(|(end, start)| end.since(start).ok()));
            start = end;
        }
    }
}

fn timestamp(queue: &Queue) -> Result<Option<Timestamp>> {
    let has_clock = queue.device().info().profiling();
    has_clock.then(|| queue.timestamp()).transpose()
}
