//! Draws a command, enqueues it, and applies it to plain vectors at once.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use fastrand::Rng;
use polyqueue::Pending;

use crate::harness::prelude::*;

const QUEUES: usize = 3;
const BUFFERS: usize = 5;

/// Kernels always take `LEN` elements, at any offset in a buffer of this length.
const SIZE: usize = 2 * LEN;

/// Whether host functions fail, kernels fault and queues are cancelled now and then.
#[derive(Clone, Copy, PartialEq)]
pub enum Failures {
    Never,
    Sometimes,
    /// So do calls of the driver.
    FromDriver,
}

/// For each queue, the number of its last host function that is ordered before some point.
type Clock = [u64; QUEUES];

/// Queues and buffers, and what the buffers hold once everything enqueued has run.
pub struct World {
    kernels: Kernels,
    /// Whether checked launches can be built.
    can_check: bool,
    failures: Failures,
    queues: Vec<Queue>,
    buffers: Vec<Buffer<u32>>,
    model: Vec<Vec<u32>>,
    clocks: [Clock; QUEUES],
    /// The number of the last host function that has run on each queue.
    reached: Arc<[AtomicU64; QUEUES]>,
    events: Vec<(Event, Clock)>,
    downloads: Vec<Check>,
    steps: usize,
}

/// A download, and what it must give.
#[derive(Default)]
pub struct Check(Option<(Pending<Vec<u32>>, Vec<u32>, Failures)>);

impl Check {
    /// Returns whether there was a result to compare.
    pub fn verify(self) -> Outcome<bool> {
        if let Some((mut pending, expected, failures)) = self.0
            && let Some(found) = failures.excuse(pending.wait())?
        {
            assert_same(&found, &expected);
            return Ok(true);
        }
        Ok(false)
    }
}

impl Failures {
    /// Turns a failure that the program itself injected into `None`.
    fn excuse<T>(self, result: polyqueue::Result<T>) -> polyqueue::Result<Option<T>> {
        let is_injected = |error: &polyqueue::Error| match error.kind() {
            _ if self == Self::Never => false,
            _ if error.to_string().contains(CAUSE) => true,
            ErrorKind::KernelFault | ErrorKind::Cancelled => true,
            ErrorKind::Driver | ErrorKind::OutOfMemory | ErrorKind::DeviceLost => {
                self == Self::FromDriver
            }
            _ => false,
        };
        match result {
            Err(error) if is_injected(&error) => Ok(None),
            other => other.map(Some),
        }
    }
}

impl World {
    pub fn new(cx: &Context, failures: Failures) -> Outcome<Self> {
        Self::on(cx, cx.queues(["a", "b", "c"])?.to_vec(), failures)
    }

    pub fn on(cx: &Context, queues: Vec<Queue>, failures: Failures) -> Outcome<Self> {
        let buffers = (0..BUFFERS).map(|i| queues[i % QUEUES].zeros(SIZE));
        let kernels: Kernels = cx.kernels()?;
        Ok(Self {
            can_check: match kernels.step.prepare_checked() {
                Err(error) if error.kind() == ErrorKind::Unsupported => false,
                prepared => prepared.map(|()| true)?,
            },
            kernels,
            failures,
            buffers: buffers.collect::<Result<_, _>>()?,
            queues,
            model: vec![vec![0; SIZE]; BUFFERS],
            clocks: Default::default(),
            reached: Arc::default(),
            events: Vec::new(),
            downloads: Vec::new(),
            steps: 0,
        })
    }

    /// Enqueues one command. Returns an earlier download when it is time to wait for one.
    pub fn step(&mut self, random: &mut Rng) -> Outcome<Check> {
        self.steps += 1;
        let on = random.usize(..QUEUES);
        let enqueued = match random.u32(..10) {
            0..6 => self.move_data(on, random),
            _ => self.control(on, random),
        };
        let enqueued = self.failures.excuse(enqueued);
        if enqueued
            .map_err(|e| Stop::Fail(format!("step {}: {e}", self.steps)))?
            .is_none()
        {
            self.failures.excuse(self.queues[on].recover())?;
            let mended = self.overwrite(on, random.usize(..BUFFERS), random.u32(..));
            self.failures.excuse(mended)?;
        }
        Ok(match self.downloads.len() {
            waiting if waiting > random.usize(..60) + 4 => {
                self.downloads.swap_remove(random.usize(..waiting))
            }
            _ => Check::default(),
        })
    }

    /// Checks what is still outstanding, and every buffer.
    pub fn finish(mut self) -> Outcome {
        for queue in &self.queues {
            self.failures.excuse(queue.finish())?;
        }
        for buffer in 0..BUFFERS {
            self.failures.excuse(self.queues[0].recover())?;
            let enqueued = self.download(0, buffer, 0..SIZE);
            self.failures.excuse(enqueued)?;
        }
        self.downloads
            .into_iter()
            .try_for_each(|check| check.verify().map(drop))
    }

    /// Makes a buffer good again, since failure spreads until nothing is left to compare.
    fn overwrite(&mut self, on: usize, buffer: usize, salt: u32) -> polyqueue::Result<()> {
        let values = pattern(SIZE, salt);
        self.queues[on].write(&self.buffers[buffer], &values)?;
        self.model[buffer] = values;
        Ok(())
    }

    fn download(&mut self, on: usize, from: usize, range: Range<usize>) -> polyqueue::Result<()> {
        let pending = self.queues[on].download(&self.buffers[from].slice(range.clone())?)?;
        let expected = self.model[from][range].to_vec();
        self.downloads
            .push(Check(Some((pending, expected, self.failures))));
        Ok(())
    }

    fn move_data(&mut self, on: usize, random: &mut Rng) -> polyqueue::Result<()> {
        let (queue, kind, value) = (&self.queues[on], random.u32(..9), random.u32(..));
        let len = if kind < 3 { LEN } else { random.usize(..=SIZE) };
        let to = random.usize(..BUFFERS);
        let from = (to + random.usize(1..BUFFERS)) % BUFFERS;
        let [source, target] = [(); 2]
            .map(|()| random.usize(..=SIZE - len))
            .map(|at| at..at + len);
        let (input, output) = (
            self.buffers[from].slice(source.clone())?,
            self.buffers[to].slice(target.clone())?,
        );
        let (read, old) = (&self.model[from][source], &self.model[to][target.clone()]);
        let new: Vec<u32> = match kind {
            0 if self.can_check => {
                // A work-item too many is a fault, which leaves the output stale.
                let strays = self.failures != Failures::Never && value % 64 == 0;
                let grid = Grid::linear(len + usize::from(strays));
                queue.launch_checked(&self.kernels.step, grid, (&output, 3u32, value))?;
                // If its output passed for a result, it would not be this.
                stepped(old, 3, value ^ u32::from(strays))
            }
            0 | 1 => {
                self.kernels.step(queue, &output, 3, value)?;
                stepped(old, 3, value)
            }
            2 => {
                self.kernels.sum(queue, &input, &output, &output)?;
                read.iter()
                    .zip(old)
                    .map(|(a, b)| a.wrapping_add(*b))
                    .collect()
            }
            3 => queue.fill(&output, value).map(|()| vec![value; len])?,
            4 => {
                let values = pattern(len, value);
                queue.write(&output, &values).map(|()| values)?
            }
            5 => queue.copy(&input, &output).map(|()| read.to_vec())?,
            6 => {
                queue.copy_2d(&input, 7, &output, 5, 3, len / 7)?;
                let mut new = old.to_vec();
                for (row, source) in new.chunks_mut(5).zip(read.chunks_exact(7)) {
                    row[..3].copy_from_slice(&source[..3]);
                }
                new
            }
            _ => return self.download(on, to, target),
        };
        self.model[to][target].copy_from_slice(&new);
        Ok(())
    }

    fn control(&mut self, on: usize, random: &mut Rng) -> polyqueue::Result<()> {
        let queue = &self.queues[on];
        match random.u32(..25) {
            0..4 => self.host_function(on, random)?,
            4..8 => self.events.push((queue.record()?, self.clocks[on])),
            8..12 if !self.events.is_empty() => {
                let recent = self.events.len().saturating_sub(4)..self.events.len();
                let (event, clock) = &self.events[random.usize(recent)];
                queue.wait_event(event)?;
                self.clocks[on] = std::array::from_fn(|i| clock[i].max(self.clocks[on][i]));
            }
            12..14 if queue.device().info().profiling() => queue.set_profiling(random.bool())?,
            14 if self.failures != Failures::Never && random.u32(..8) == 0 => queue.cancel()?,
            14 => queue.flush()?,
            15 => drop(queue.record()?.is_complete()?),
            16 => {
                let successor = queue.device().queue()?;
                successor.wait_event(&queue.record()?)?;
                self.queues[on] = successor;
            }
            17 => drop(queue.download(&self.buffers[random.usize(..BUFFERS)])?),
            24 => self.burst(on, random)?,
            18..21 => {
                // Sizes vary, so that pieces are split and merged, and pass from one buffer to another.
                let (moved, spare) = (random.usize(..BUFFERS), random.usize(..SIZE));
                let successor = queue.alloc(SIZE + spare)?.slice(spare..)?;
                self.queues[random.usize(..QUEUES)].copy(&self.buffers[moved], &successor)?;
                self.buffers[moved] = successor;
            }
            _ => {
                // A write that outlived its buffer's turn would land in a successor.
                let temporary: Buffer<u32> = queue.alloc(random.usize(SIZE..3 * SIZE))?;
                for _ in 0..random.usize(..3) {
                    let user = &self.queues[[on, random.usize(..QUEUES)][random.usize(..2)]];
                    user.fill(&temporary.slice(random.usize(..SIZE)..)?, u32::MAX)?;
                }
            }
        }
        Ok(())
    }

    /// Launches and small writes in a row, on a buffer that no other queue knows, as batches take them.
    fn burst(&mut self, on: usize, random: &mut Rng) -> polyqueue::Result<()> {
        let (queue, which) = (&self.queues[on], random.usize(..BUFFERS));
        let (shared, own) = (self.buffers[which].slice(..LEN)?, queue.alloc::<u32>(LEN)?);
        let mut values: Vec<u32> = self.model[which][..LEN].to_vec();
        queue.copy(&shared, &own)?;
        for _ in 0..random.usize(5..20) {
            let (at, value) = (random.usize(..4 * LEN), random.u32(..));
            if at < LEN {
                queue.write(&own.slice(at..=at)?, &[value])?;
                values[at] = value;
            } else {
                self.kernels.step(queue, &own, 3, value)?;
                values = stepped(&values, 3, value);
            }
        }
        queue.copy(&own, &shared)?;
        self.model[which][..LEN].copy_from_slice(&values);
        Ok(())
    }

    /// Enqueues a function that checks that all those ordered before it have run.
    fn host_function(&mut self, on: usize, random: &mut Rng) -> polyqueue::Result<()> {
        let (before, reached) = (self.clocks[on], self.reached.clone());
        let pause = Duration::from_micros(random.u64(..4).pow(2) * 100);
        let may_be_skipped = self.failures != Failures::Never;
        let fails = may_be_skipped && random.u32(..8) == 0;
        self.clocks[on][on] += 1;
        self.queues[on].host_fn(move || {
            let seen: Clock = std::array::from_fn(|i| reached[i].load(SeqCst));
            let is_early = !may_be_skipped && (0..QUEUES).any(|i| seen[i] < before[i]);
            if is_early || seen[on] > before[on] {
                return Err(format!("it ran after {seen:?}, but follows {before:?}").into());
            }
            std::thread::sleep(pause);
            reached[on].store(before[on] + 1, SeqCst);
            if fails { Err(CAUSE.into()) } else { Ok(()) }
        })
    }
}
