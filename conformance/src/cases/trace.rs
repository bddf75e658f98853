//! `POLYQUEUE_TRACE`. The file is read while its process runs, which is how a kill would leave it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::harness::prelude::*;

cases![
    each_command_is_a_slice_on_the_track_of_its_queue,
    each_dependency_is_an_arrow,
    held_work_and_waiting_threads_show,
    the_file_is_whole_while_work_is_stuck,
    labels_stay_text,
    devices_and_threads_share_one_file,
    a_file_that_cannot_be_written_is_a_config_error,
];

const VARIABLE: &str = "POLYQUEUE_TRACE";

/// An event of the Trace Event format. Times are in microseconds.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Entry {
    ph: char,
    name: String,
    pid: u64,
    tid: u64,
    ts: f64,
    dur: f64,
    id: u64,
    args: Value,
}

impl Entry {
    fn end(&self) -> f64 {
        self.ts + self.dur
    }

    fn shares_track(&self, other: &Entry) -> bool {
        (self.pid, self.tid) == (other.pid, other.tid)
    }
}

struct Trace(Vec<Entry>);

impl Trace {
    /// Also checks what a viewer needs: named tracks, on which slices do not overlap.
    fn read(path: &Path) -> Outcome<Self> {
        let trace = Self(serde_json::from_slice(&std::fs::read(path)?)?);
        let mut ends = BTreeMap::new();
        for slice in trace.phase('X') {
            let before = ends.insert((slice.pid, slice.tid), slice.end());
            assert!(
                slice.dur >= 0.0 && slice.ts >= before.unwrap_or(0.0),
                "{slice:?} overlaps"
            );
            trace.track_of(slice);
        }
        Ok(trace)
    }

    fn phase(&self, phase: char) -> impl Iterator<Item = &Entry> {
        self.0.iter().filter(move |entry| entry.ph == phase)
    }

    fn track_of(&self, entry: &Entry) -> &str {
        let mut names = self.phase('M').filter(|name| name.name == "thread_name");
        let name = names.find(|name| name.shares_track(entry));
        name.and_then(|name| name.args["name"].as_str())
            .expect("a named track")
    }

    fn slices(&self, track: &str) -> Vec<&Entry> {
        let on_track = |slice: &&Entry| self.track_of(slice).starts_with(track);
        self.phase('X').filter(on_track).collect()
    }

    fn names(&self, track: &str) -> Vec<&str> {
        let names = self.slices(track).into_iter().map(|slice| &slice.name);
        names.map(|name| name.split(',').next().unwrap()).collect()
    }

    /// The names of the slices at the two ends of each arrow, sorted.
    fn arrows(&self) -> Vec<[&str; 2]> {
        let slice_at = |end: &Entry| {
            let mut slices = self.phase('X').filter(|slice| slice.shares_track(end));
            let slice = slices.find(|slice| (slice.ts..=slice.end()).contains(&end.ts));
            &*slice
                .unwrap_or_else(|| panic!("{end:?} is on no slice"))
                .name
        };
        assert_eq!(self.phase('s').count(), self.phase('f').count());
        let mut arrows = Vec::new();
        for start in self.phase('s') {
            let end = self.phase('f').find(|end| end.id == start.id).unwrap();
            assert!(start.ts < end.ts, "{start:?} points backwards");
            arrows.push([slice_at(start), slice_at(end)]);
        }
        arrows.sort();
        arrows
    }
}

fn each_command_is_a_slice_on_the_track_of_its_queue(cx: &Context) -> Outcome {
    cx.subprocess_with_path(VARIABLE, |path| {
        let start = std::time::Instant::now();
        let ([main, side], kernels) = (cx.queues(["primary", "side"])?, cx.kernels()?);
        let data = main.upload(&[1; LEN])?;
        kernels.step(&main, &data, 10, 2)?;
        sleep_on(&main, MOMENT)?;
        main.run(
            &cx.device()?
                .graph(|queue| kernels.step(queue, &data, 10, 3))?,
        )?;
        expect_all(&main, &data, 123)?;
        filled(&side, 0)?;
        side.finish()?;

        let trace = Trace::read(path)?;
        let names = [
            "upload",
            "kernel step_all",
            "host function",
            "graph",
            "download",
        ];
        assert_eq!(trace.names("primary"), names);
        assert_eq!(trace.names("side"), ["fill"]);
        let (slices, fill) = (trace.slices("primary"), trace.slices("side")[0]);
        assert!(slices[2].dur >= MOMENT.as_micros() as f64, "{slices:?}");
        // Device times are on the host's clock.
        assert!(fill.ts >= slices[2].end(), "{fill:?} is before {slices:?}");
        assert!(
            fill.end() <= start.elapsed().as_micros() as f64,
            "{fill:?} is in the future"
        );
        Ok(())
    })
}

fn each_dependency_is_an_arrow(cx: &Context) -> Outcome {
    cx.subprocess_with_path(VARIABLE, |path| {
        let [writer, reader, waiter] = cx.queues(["writer", "reader", "waiter"])?;
        let kernels = cx.kernels()?;
        // The first dependency is met before it is enqueued, and the others only afterwards.
        let data = waiter.upload(&[0; LEN])?;
        waiter.finish()?;
        let gate = cx.gate(&writer)?;
        kernels.step(&writer, &data, 10, 2)?;
        let mut download = reader.download(&data)?;
        waiter.wait_event(download.event())?;
        gate.open();
        waiter.finish()?;
        assert_same(&download.wait()?, &[2; LEN]);
        cx.device()?.finish()?;
        let expected = [
            ["download", "event wait"],
            ["kernel step_all", "download"],
            ["upload", "kernel step_all"],
        ];
        assert_eq!(Trace::read(path)?.arrows(), expected);
        Ok(())
    })
}

fn held_work_and_waiting_threads_show(cx: &Context) -> Outcome {
    cx.subprocess_with_path(VARIABLE, |path| {
        let [queue] = cx.queues(["gated"])?;
        let gate = cx.gate(&queue)?;
        filled(&queue, 0)?;
        let event = queue.record()?;
        let watcher = std::thread::Builder::new().name("watcher".to_owned());
        watcher
            .spawn(move || assert_pending(&event))?
            .join()
            .unwrap();
        gate.open();
        queue.finish()?;

        let (trace, moment) = (Trace::read(path)?, MOMENT.as_micros() as f64);
        let waits = trace.slices("watcher");
        assert!(
            waits[0].name.contains("gated") && waits[0].dur >= moment,
            "{waits:?}"
        );
        let is_the_fill = |entry: &&Entry| entry.args["operation"] == "fill";
        let [begin, end] = ['b', 'e'].map(|phase| trace.phase(phase).find(is_the_fill).unwrap());
        assert_eq!(begin.id, end.id);
        assert!(begin.ts <= waits[0].ts && waits[0].end() <= end.ts);
        assert!(end.ts <= trace.slices("gated").last().unwrap().ts);
        Ok(())
    })
}

/// What ran before a hang is what one wants to see, and nobody has waited for it.
fn the_file_is_whole_while_work_is_stuck(cx: &Context) -> Outcome {
    cx.subprocess_with_path(VARIABLE, |path| {
        let [queue] = cx.queues(["stuck"])?;
        let data = filled(&queue, 0)?;
        let gate = cx.gate(&queue)?;
        queue.copy(&data.slice(..1)?, &data.slice(1..2)?)?;
        gate.wait_until_reached()?;
        let has_failed = |name: &str| -> Outcome<Option<bool>> {
            let trace = Trace::read(path)?;
            let slice = trace.phase('X').find(|slice| slice.name == name);
            Ok(slice.and_then(|slice| slice.args["failed"].as_bool()))
        };
        assert_eq!(
            [has_failed("fill")?, has_failed("copy")?],
            [Some(false), None]
        );
        gate.fail("given up");
        queue.recover()?;
        assert_eq!(has_failed("copy")?, Some(true));
        Ok(())
    })
}

fn labels_stay_text(cx: &Context) -> Outcome {
    const LABEL: &str = "\"}],\\\n\0\u{7f}\u{2028}</script>{0}%s 🦀";
    cx.subprocess_with_path(VARIABLE, |path| {
        let [queue] = cx.queues([LABEL])?;
        filled(&queue, 0)?;
        sleep_on(&queue, MOMENT)?;
        queue.finish()?;
        assert_eq!(Trace::read(path)?.names(LABEL), ["fill", "host function"]);
        Ok(())
    })
}

fn devices_and_threads_share_one_file(cx: &Context) -> Outcome {
    cx.subprocess_with_path(VARIABLE, |path| {
        let devices = [cx.device()?, cx.host()?.device()?];
        let label = |thread| format!("number {thread}");
        on_threads(4, |thread| {
            let options = QueueOptions::new().label(&label(thread));
            let queue = devices[thread % 2].queue_with(&options)?;
            let data = filled(&queue, 0)?;
            (1..100).try_for_each(|value| queue.fill(&data, value))?;
            Ok(queue.finish()?)
        })?;
        let trace = Trace::read(path)?;
        (0..4).for_each(|thread| assert_eq!(trace.names(&label(thread)), ["fill"; 100]));
        Ok(())
    })
}

fn a_file_that_cannot_be_written_is_a_config_error(cx: &Context) -> Outcome {
    cx.subprocess_with_path(VARIABLE, |path| {
        std::fs::create_dir(path)?;
        let error = assert_fails(Device::open_default(), ErrorKind::Config);
        assert_mentions(&error, &[VARIABLE, "scratch"]);
        Ok(())
    })
}
