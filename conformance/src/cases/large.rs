//! Lengths, offsets and grids that do not fit 32 bits. They take many GiB or billions of
//! work-items, and so run only on request.

use polyqueue::Pod;

use crate::harness::prelude::*;

cases![
    a_fill_of_over_4_gib_reaches_its_end,
    a_fill_of_over_four_billion_words_reaches_its_end,
    a_copy_of_over_4_gib_reaches_its_end,
    a_strided_copy_spans_over_4_gib,
    a_line_of_over_four_billion_items_runs_whole_or_is_refused,
    a_plane_of_over_four_billion_items_runs_whole,
];

const GIB: usize = 1 << 30;

fn require_consent(cx: &Context) -> Outcome {
    cx.require_consent("POLYQUEUE_LARGE", "it takes much memory or time")
}

/// Runs `body` in a process whose end frees the memory, if `buffers` of `bytes` fit half the device.
fn with_room(
    cx: &Context,
    buffers: usize,
    bytes: usize,
    body: impl FnOnce(&Queue) -> Outcome,
) -> Outcome {
    require_consent(cx)?;
    cx.subprocess(&[], || {
        let queue = cx.queue()?;
        let (info, all) = (queue.device().info(), buffers * bytes);
        let fits = bytes as u64 <= info.max_allocation() && all as u64 <= info.memory() / 2;
        cx.require(fits, &format!("room for {buffers} of {} GiB", bytes / GIB))?;
        body(&queue)
    })
}

/// The elements at both ends, and on both sides of the start of each GiB.
fn samples<T: Pod>(buffer: &Buffer<T>) -> Outcome<Vec<Buffer<T>>> {
    let starts = (0..buffer.len()).step_by(GIB / size_of::<T>());
    let places = starts.flat_map(|start| [start.saturating_sub(1), start]);
    let places = places.skip(1).chain([buffer.len() - 1]);
    Ok(places
        .map(|at| buffer.slice(at..=at))
        .collect::<Result<_, _>>()?)
}

/// Fills all of a buffer but its two end elements.
fn assert_fills<T>(queue: &Queue, bytes: usize, old: T, new: T) -> Outcome
where
    T: Pod + Send + PartialEq + std::fmt::Debug,
{
    let whole = queue.alloc::<T>(bytes / size_of::<T>())?;
    let (last, inner) = (whole.len() - 1, whole.slice(1..whole.len() - 1)?);
    let (guards, samples) = ([whole.slice(..1)?, whole.slice(last..)?], samples(&inner)?);
    (guards.iter().chain(&samples)).try_for_each(|one| queue.write(one, &[old]))?;
    queue.fill(&inner, new)?;
    (samples.iter()).try_for_each(|one| expect_all(queue, one, new))?;
    (guards.iter()).try_for_each(|one| expect_all(queue, one, old))
}

fn a_fill_of_over_4_gib_reaches_its_end(cx: &Context) -> Outcome {
    const BYTES: usize = 4 * GIB + 4096;
    with_room(cx, 1, BYTES, |queue| {
        assert_fills(queue, BYTES, 1u8, 2)?;
        assert_fills(queue, BYTES, 1.0f64, 0.1)
    })
}

fn a_fill_of_over_four_billion_words_reaches_its_end(cx: &Context) -> Outcome {
    const BYTES: usize = 17 * GIB;
    with_room(cx, 1, BYTES, |queue| {
        assert_fills(queue, BYTES, 1u32, 0x0102_0304)?;
        assert_fills(queue, BYTES, 1.0f64, 0.1)
    })
}

fn a_copy_of_over_4_gib_reaches_its_end(cx: &Context) -> Outcome {
    const BYTES: usize = 4 * GIB + 4096;
    with_room(cx, 2, BYTES, |queue| {
        let from = queue.alloc::<u8>(BYTES)?.slice(1..)?;
        let to = queue.alloc::<u8>(BYTES)?.slice(..BYTES - 1)?;
        for (value, (from, to)) in (1..).zip(samples(&from)?.iter().zip(&samples(&to)?)) {
            queue.write(from, &[value])?;
            queue.write(to, &[0])?;
        }
        queue.copy(&from, &to)?;
        let mut copied = (1..).zip(samples(&to)?);
        copied.try_for_each(|(value, to)| expect_all(queue, &to, value))
    })
}

fn a_strided_copy_spans_over_4_gib(cx: &Context) -> Outcome {
    const BYTES: usize = 4 * GIB + 4096;
    with_room(cx, 1, BYTES, |queue| {
        let wide = queue.alloc::<u8>(BYTES)?;
        for (pitch, rows) in [(4 * GIB + 8, 2), (GIB + 3, 5)] {
            let values: Vec<u8> = (1..=2 * rows as u8).collect();
            let (packed, back) = (queue.upload(&values)?, queue.zeros(2 * rows)?);
            queue.copy_2d(&packed, 2, &wide, pitch, 2, rows)?;
            for (row, values) in values.chunks(2).enumerate() {
                expect(queue, &wide.slice(row * pitch..row * pitch + 2)?, values)?;
            }
            queue.copy_2d(&wide, pitch, &back, 2, 2, rows)?;
            expect(queue, &back, &values)?;
        }
        Ok(())
    })
}

/// Checks a sample of the work-items, unless the launch is refused.
fn run_grid(cx: &Context, name: &str, width: usize, rows: usize) -> Outcome<polyqueue::Result<()>> {
    let module = cx.module("large.cl", || Program::portable(include_str!("large.cl")))?;
    let (queue, kernel) = (cx.queue()?, cx.supported(module.kernel(name))?);
    let items = (width * rows) as u64;
    let expected = Vec::from_iter((1..=items).step_by(1 << 28).chain([items]));
    let (notes, grid) = (queue.zeros(expected.len())?, Grid::plane(width, rows));
    // SAFETY: each note has one work-item, whose number is below `items`.
    let launched = unsafe { queue.launch(&kernel, grid, (&notes, width as u64, items)) };
    if launched.is_ok() {
        expect(&queue, &notes, &expected)?;
    }
    Ok(launched)
}

fn a_line_of_over_four_billion_items_runs_whole_or_is_refused(cx: &Context) -> Outcome {
    require_consent(cx)?;
    for (name, width) in [
        ("by_global_id", 4 * GIB + 1001),
        ("by_group", 4 * GIB + 1024),
    ] {
        if let refused @ Err(_) = run_grid(cx, name, width, 1)? {
            assert_fails_with(refused, ErrorKind::Unsupported, &["axis"]);
        }
    }
    Ok(())
}

fn a_plane_of_over_four_billion_items_runs_whole(cx: &Context) -> Outcome {
    require_consent(cx)?;
    Ok(run_grid(cx, "by_global_id", (1 << 20) + 1, 4096)??)
}
