//! One queue's commands in the trace.

use std::cell::Cell;
use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::clock::DeviceClock;
use super::file::{QUEUES, THREADS, TraceFile, quoted};
use crate::driver::{Context, DriverEvent};
use crate::error::Result;
use crate::sys::{Mutex, rank, unique_id};

/// How many ended commands an arrow can still start from.
const REMEMBERED: usize = 16_384;

/// A command held for less is one whose producer was just being asked for an event.
const SHORTEST_HOLD_MICROS: f64 = 20.0;

/// The shortest slice: wide enough to hold an arrow's end, and to survive rounding.
const LEAST_MICROS: f64 = 0.01;

thread_local! {
    /// This thread's track, and the file in which it was last given a name.
    static THREAD_TRACK: Cell<(u64, *const TraceFile)> = Cell::new((unique_id(), std::ptr::null()));
}

/// The times of one command.
pub struct Span {
    enqueued: Instant,
    pub was_held: bool,
    /// When it went to the driver, or began to run on the host.
    pub released: Option<Instant>,
    pub start: Option<Arc<DriverEvent>>,
    pub end: Option<Arc<DriverEvent>>,
    pub failed: bool,
    /// The commands of other queues that it follows.
    pub producers: Vec<(Arc<Track>, u64)>,
}

impl Span {
    pub fn new(producers: Vec<(Arc<Track>, u64)>) -> Box<Self> {
        Box::new(Self {
            enqueued: Instant::now(),
            was_held: false,
            released: None,
            start: None,
            end: None,
            failed: false,
            producers,
        })
    }
}

pub struct Track {
    file: &'static TraceFile,
    id: u64,
    clock: Arc<DeviceClock>,
    history: Mutex<History, { rank::STORE }>,
}

#[derive(Default)]
struct History {
    /// The number of the last command written, and the times of those up to it.
    last: u64,
    times: VecDeque<Range<f64>>,
    /// Arrows that wait for their command to be written: its number, their id, and where they end.
    arrows: Vec<(u64, u64, f64)>,
}

impl Track {
    /// `None` unless the device is traced.
    pub fn new(context: &Arc<Context>, label: &str) -> Result<Option<Arc<Self>>> {
        Ok(TraceFile::of(&context.settings)?.map(|file| {
            let id: u64 = unique_id();
            file.name_track(QUEUES, id, format_args!("{label} on {}", context.hardware));
            Arc::new(Self {
                file,
                id,
                clock: DeviceClock::of(context),
                history: Mutex::default(),
            })
        }))
    }

    /// Notes on this thread's track that it has waited for command `seq` since `began`.
    pub fn note_wait(&self, label: &str, seq: u64, began: Instant) {
        let (file, (track, named_in)) = (self.file, THREAD_TRACK.get());
        if !std::ptr::eq(named_in, file) {
            THREAD_TRACK.set((track, file));
            let thread = std::thread::current();
            file.name_track(THREADS, track, thread.name().unwrap_or("thread"));
        }
        let (start, end) = (file.micros(began), file.micros(Instant::now()));
        file.write(format_args!(
            r#"{{"ph":"X","cat":"wait","name":{},"pid":{THREADS},"tid":{track},"ts":{start:.3},"dur":{:.3},"args":{{"command":{seq}}}}}"#,
            quoted(format_args!("wait for {label}")),
            end - start,
        ));
    }

    /// Writes a command that has ended. Commands come in order.
    pub fn write(&self, seq: u64, name: impl fmt::Display, span: &Span) {
        let (file, track, clock) = (self.file, self.id, &self.clock);
        let now = Instant::now();
        let released: f64 = file.micros(span.released.unwrap_or(now));
        // It ran behind its producers and ahead of its consumers, wherever the clock has put those.
        let floors = span.producers.iter().map(|(track, seq)| track.floor(*seq));
        let start: f64 = floors.fold(released, f64::max);
        let bounds = start..file.micros(now).min(self.ceiling()).max(start);
        let stamps = span.start.clone().zip(span.end.clone());
        let measured = stamps.and_then(|(start, end)| clock.place(&[start, end], bounds.clone()));
        let source = if measured.is_some() { "device" } else { "host" };
        let time = self.remember(seq, measured.unwrap_or(bounds));
        let name = quoted(name);
        file.write(format_args!(
            r#"{{"ph":"X","cat":"command","name":{name},"pid":{QUEUES},"tid":{track},"ts":{:.3},"dur":{:.3},"args":{{"command":{seq},"clock":"{source}","failed":{}}}}}"#,
            time.start,
            time.end - time.start,
            span.failed,
        ));
        let enqueued = file.micros(span.enqueued);
        if span.was_held && released - enqueued >= SHORTEST_HOLD_MICROS {
            let id = unique_id();
            for (phase, at) in [('b', enqueued), ('e', released)] {
                file.write(format_args!(
                    r#"{{"ph":"{phase}","cat":"held","name":"held","id":{id},"pid":{QUEUES},"tid":{track},"ts":{at:.3},"args":{{"command":{seq},"operation":{name}}}}}"#
                ));
            }
        }
        self.start_waiting_arrows(seq, &time);
        for (producer, seq) in &span.producers {
            let (id, end) = (unique_id(), middle(&time));
            if producer.id != track && producer.start_arrow(*seq, id, end) {
                self.arrow('f', id, end);
            }
        }
    }

    /// The first moment at which an arrow from command `seq` can end.
    fn floor(&self, seq: u64) -> f64 {
        let History { last, times, .. } = &*self.history.lock();
        let earliest: Option<f64> = match last.checked_sub(seq) {
            Some(age) => times.iter().nth_back(age as usize).map(|time| time.start),
            None => times.back().map(|time| time.end),
        };
        earliest.map_or(0.0, |at| at + 4.0 * LEAST_MICROS)
    }

    /// The moment by which the next command must end, for the arrows that wait to point forwards.
    fn ceiling(&self) -> f64 {
        let History { arrows, .. } = &*self.history.lock();
        let ends = arrows.iter().map(|(.., end)| end - 4.0 * LEAST_MICROS);
        ends.fold(f64::INFINITY, f64::min)
    }

    /// Keeps a command's time, moved behind the last so that slices of a track never overlap.
    fn remember(&self, seq: u64, time: Range<f64>) -> Range<f64> {
        let mut history = self.history.lock();
        let free = (history.times.back()).map_or(0.0, |last| last.end + LEAST_MICROS);
        let start = time.start.max(free);
        let time = start..time.end.max(start + LEAST_MICROS);
        if history.times.len() == REMEMBERED {
            history.times.pop_front();
        }
        history.times.push_back(time.clone());
        history.last = seq;
        time
    }

    /// Starts an arrow at command `seq`, now or when that is written. False if it is forgotten.
    fn start_arrow(&self, seq: u64, id: u64, end: f64) -> bool {
        let mut history = self.history.lock();
        let Some(age) = history.last.checked_sub(seq) else {
            history.arrows.push((seq, id, end));
            return true;
        };
        let origin = arrow_origin(history.times.iter().rev().skip(age as usize), end);
        origin.map(|at| self.arrow('s', id, at)).is_some()
    }

    fn start_waiting_arrows(&self, seq: u64, time: &Range<f64>) {
        let History { arrows, times, .. } = &mut *self.history.lock();
        for (_, id, end) in arrows.extract_if(.., |(from, ..)| *from <= seq) {
            let origin = arrow_origin(times.iter().rev(), end);
            self.arrow('s', id, origin.unwrap_or(middle(time)));
        }
    }

    fn arrow(&self, phase: char, id: u64, at: f64) {
        self.file.write(format_args!(
            r#"{{"ph":"{phase}","bp":"e","cat":"dependency","name":"dependency","id":{id},"pid":{QUEUES},"tid":{},"ts":{at:.3}}}"#,
            self.id
        ));
    }
}

fn middle(time: &Range<f64>) -> f64 {
    time.start.midpoint(time.end)
}

/// A moment within the latest of `times` that begins before `end`. Perfetto drops an arrow that does
/// not point forwards, and a correction of the clock can put a command after one that waited for it.
fn arrow_origin<'a>(mut times: impl Iterator<Item = &'a Range<f64>>, end: f64) -> Option<f64> {
    let time = times.find(|time| time.start + LEAST_MICROS <= end)?;
    Some(middle(&(time.start..time.end.min(end))))
}

#[cfg(test)]
mod tests {
    use super::arrow_origin;

    #[test]
    fn an_arrow_starts_within_a_slice_and_before_its_end() {
        let latest_first = [20.0..30.0, 0.0..10.0];
        let origins = [40.0, 24.0, 20.0, 0.0].map(|end| arrow_origin(latest_first.iter(), end));
        assert_eq!(origins, [Some(25.0), Some(22.0), Some(5.0), None]);
    }
}
