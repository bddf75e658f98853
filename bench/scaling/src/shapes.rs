//! Programs in which a cost per command could grow with the number of commands before it.

use std::sync::mpsc;

use anyhow::Result;
use polyqueue::{Buffer, Event, Queue};

use crate::growth::series;
use crate::rig::{Lane, Rig, seconds};

/// Prepares for `count` steps on a buffer of that many elements, and returns the time of the steps.
type Shape = fn(&Rig, &mut Lane, &Buffer<u32>) -> Result<f64>;

pub fn shapes(rig: &Rig) -> Result<()> {
    const SLICES: [usize; 3] = [200, 2000, 20_000];
    const QUEUES: [usize; 3] = [10, 100, 1000];
    let shapes: [(&str, [usize; 3], Shape); 8] = [
        ("rows, then the whole", SLICES, |_, lane, data| {
            rows_then_whole(lane, &lane.queue.clone(), data)
        }),
        ("the same, elsewhere", SLICES, |rig, lane, data| {
            rows_then_whole(lane, &rig.device.queue()?, data)
        }),
        ("rows and whole in turn", SLICES, rows_and_whole_in_turn),
        ("rows in a graph", SLICES, rows_in_a_graph),
        ("rows in a range", SLICES, rows_in_a_range),
        ("queues that read", QUEUES, |rig, lane, data| {
            queues(rig, lane, data, false)
        }),
        ("queues that write rows", QUEUES, |rig, lane, data| {
            queues(rig, lane, data, true)
        }),
        ("dropped buffers", SLICES, dropped_buffers),
    ];
    for (name, sizes, shape) in shapes {
        series(name, &sizes, |count| {
            let mut lane = rig.lane()?;
            let data: Buffer<u32> = lane.queue.zeros(count)?;
            // Behind this nothing ends, and no driver is called.
            let (release, released) = mpsc::channel::<()>();
            lane.queue.host_fn(move || Ok(released.recv()?))?;
            let time = shape(rig, &mut lane, &data)?;
            release.send(())?;
            rig.device.finish()?;
            lane.check().map(|()| time * 1e6 / count as f64)
        })?;
    }
    Ok(())
}

fn rows(data: &Buffer<u32>) -> impl Iterator<Item = Buffer<u32>> {
    (0..data.len()).map(|row| data.slice(row..=row).expect("within the buffer"))
}

fn rows_then_whole(lane: &mut Lane, reader: &Queue, data: &Buffer<u32>) -> Result<f64> {
    let out: Buffer<u32> = reader.alloc(1)?;
    seconds(|| {
        rows(data).try_for_each(|row| lane.tick(Some(&row)))?;
        (0..data.len()).try_for_each(|_| lane.read(reader, data, &out))
    })
}

fn rows_and_whole_in_turn(rig: &Rig, lane: &mut Lane, data: &Buffer<u32>) -> Result<f64> {
    let reader = rig.device.queue()?;
    let out: Buffer<u32> = reader.alloc(1)?;
    seconds(|| {
        rows(data).try_for_each(|row| {
            lane.tick(Some(&row))
                .and_then(|()| lane.read(&reader, data, &out))
        })
    })
}

/// Writes every other row, and reads the whole after each.
fn comb(lane: &Lane, queue: &Queue, data: &Buffer<u32>, out: &Buffer<u32>) -> Result<()> {
    rows(data).step_by(2).try_for_each(|row| {
        queue.fill(&row, 1)?;
        lane.read(queue, data, out)
    })
}

fn rows_in_a_graph(rig: &Rig, lane: &mut Lane, data: &Buffer<u32>) -> Result<f64> {
    let (out, mut recorded) = (lane.queue.alloc(1)?, Ok(()));
    let record = |queue: &Queue| {
        recorded = comb(lane, queue, data, &out);
        Ok(())
    };
    let time = seconds(|| Ok(rig.device.graph(record).map(drop)?));
    recorded.and(time)
}

fn rows_in_a_range(_: &Rig, lane: &mut Lane, data: &Buffer<u32>) -> Result<f64> {
    let (out, _range) = (lane.queue.alloc(1)?, lane.queue.begin_range()?);
    seconds(|| comb(lane, &lane.queue, data, &out))
}

/// A queue for each row, and then one write of the whole and one event for all.
fn queues(rig: &Rig, lane: &mut Lane, data: &Buffer<u32>, write: bool) -> Result<f64> {
    let prepare = |row: Buffer<u32>| -> Result<(Queue, Buffer<u32>, Buffer<u32>)> {
        let queue = rig.device.queue()?;
        Ok((queue.clone(), row, queue.alloc(1)?))
    };
    let users: Vec<_> = rows(data).map(prepare).collect::<Result<_>>()?;
    lane.tick(Some(data))?;
    seconds(|| {
        for (queue, row, own) in &users {
            (0..10).try_for_each(|_| match write {
                true => lane.read(queue, own, row),
                false => lane.read(queue, data, own),
            })?;
        }
        lane.tick(Some(data))?;
        let ends: polyqueue::Result<Vec<Event>> =
            users.iter().map(|(queue, ..)| queue.record()).collect();
        Ok(lane.queue.wait_event(&Event::all(&ends?))?)
    })
}

fn dropped_buffers(_: &Rig, lane: &mut Lane, data: &Buffer<u32>) -> Result<f64> {
    seconds(|| (0..data.len()).try_for_each(|_| lane.tick(Some(&lane.queue.alloc(1)?))))
}
