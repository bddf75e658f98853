//! Sub-groups, and the `work_group_` functions.

use std::collections::BTreeMap;

use super::kernel;
use crate::harness::prelude::*;

cases![
    sub_groups_reduce_scan_shuffle_and_vote,
    a_narrow_required_size_is_honoured,
    a_wide_required_size_is_honoured,
    sub_groups_and_their_lanes_may_go_different_ways,
    a_work_group_reduces_scans_and_broadcasts,
];

const USUAL: &str = include_str!("sub_groups.cl");
/// As in the source.
const COLUMNS: usize = 16;
/// No size but 1 and 2 divides it, so a last sub-group is short.
const GROUP: usize = 90;
const ITEMS: usize = 2 * GROUP;
/// Fills both halves of a `long`.
const TWICE: i64 = 0x1_0000_0001;

fn value(item: usize) -> i64 {
    (item * 37 % 101) as i64 - 50
}

fn line() -> Grid {
    Grid::linear(ITEMS).group([GROUP])
}

/// The row that each work-item writes.
fn rows(
    cx: &Context,
    launch: impl FnOnce(&Queue, &Buffer<i64>) -> polyqueue::Result<()>,
) -> Outcome<Vec<Vec<i64>>> {
    let queue = cx.queue()?;
    let out = queue.upload(&[0i64; ITEMS * COLUMNS])?;
    launch(&queue, &out)?;
    Ok(fetch(&queue, &out)?
        .chunks(COLUMNS)
        .map(Vec::from)
        .collect())
}

/// Compares each row, after the two ids with which it starts, with what is `due` for a lane among
/// the values of its sub-group. Which work-items form a sub-group is the device's choice.
fn check(rows: &[Vec<i64>], width: usize, due: impl Fn(i64, usize, &[i64]) -> Vec<i64>) {
    let mut sub_groups: BTreeMap<(usize, i64), BTreeMap<i64, usize>> = BTreeMap::new();
    for (item, row) in rows.iter().enumerate() {
        sub_groups
            .entry((item / GROUP, row[0]))
            .or_default()
            .insert(row[1], item);
    }
    assert_eq!(sub_groups.len(), ITEMS / GROUP * GROUP.div_ceil(width));
    for (&(_, id), members) in &sub_groups {
        let size: usize = width.min(GROUP - id as usize * width);
        assert!(members.keys().copied().eq(0..size as i64), "{members:?}");
        let values: Vec<i64> = members.values().copied().map(value).collect();
        for (lane, &item) in members.values().enumerate() {
            let due: Vec<i64> = due(id, lane, &values);
            assert_eq!(rows[item][2..][..due.len()], due, "work-item {item}");
        }
    }
}

fn exchange(cx: &Context, kernel: &Kernel) -> Outcome {
    let (width, board) = (kernel.sub_group_size(), Local::<i32>::new(512));
    // SAFETY: each work-item writes its own row, and its own places on the board.
    let rows = rows(cx, |queue, out| unsafe {
        queue.launch(kernel, line(), (out, board, 2i32))
    })?;
    check(&rows, width, |_, lane, all| {
        let size: usize = all.len();
        let votes = all.iter().rfold(0, |bits, &x| bits << 1 | i64::from(x > 0));
        vec![
            size as i64,
            GROUP.div_ceil(width) as i64,
            width as i64,
            all.iter().map(|x| 2 * x + 1).sum(),
            all[..=lane].iter().fold(i64::MIN, |a, &b| a.max(b)) * TWICE,
            all[..lane].iter().fold(i8::MAX.into(), |a, &b| b.min(a)),
            all[size - 1],
            all[size - 1 - lane],
            all.get(lane + 1)
                .map_or(if size == width { -all[0] } else { 0 }, |&x| x),
            votes,
            all[..lane].iter().filter(|&&x| x > 0).count() as i64,
            i64::from(all.iter().any(|&x| x > 40)) + 2 * i64::from(all.iter().all(|&x| x > -45)),
            all[(lane + 1) % size],
            all[lane],
        ]
    });
    Ok(())
}

fn sub_groups_reduce_scan_shuffle_and_vote(cx: &Context) -> Outcome {
    exchange(cx, &kernel(cx, USUAL, "exchange")?)
}

fn required(cx: &Context, attribute: &str, width: usize) -> Outcome {
    let source = format!("#define SIZE __attribute__(({attribute}))\n#include \"sub_groups.h\"");
    let together: Kernel = kernel(cx, &source, "exchange")?;
    assert_eq!(together.sub_group_size(), width);
    exchange(cx, &together)?;
    apart(cx, &kernel(cx, &source, "apart")?)
}

fn a_narrow_required_size_is_honoured(cx: &Context) -> Outcome {
    required(cx, "intel_reqd_sub_group_size(8)", 8)
}

fn a_wide_required_size_is_honoured(cx: &Context) -> Outcome {
    required(cx, "qcom_reqd_sub_group_size(\"half\")", 64)
}

fn sub_groups_and_their_lanes_may_go_different_ways(cx: &Context) -> Outcome {
    apart(cx, &kernel(cx, USUAL, "apart")?)
}

/// What the function of this name gives.
fn winding(id: i64, least: i64) -> i64 {
    let weights: i64 = match (id, id % 3) {
        _ if id % 5 == 4 => return -1,
        (0, _) => 10,
        (1, _) => 1,
        (2, _) => -11,
        (_, 0) => 11,
        (_, 1) => 111,
        _ => -111,
    };
    weights * least
}

fn apart(cx: &Context, kernel: &Kernel) -> Outcome {
    // SAFETY: each work-item writes its own row.
    let rows = rows(cx, |queue, out| unsafe {
        queue.launch(kernel, line(), (out,))
    })?;
    check(&rows, kernel.sub_group_size(), |id, lane, all| {
        let mut due = vec![
            id % 2 * all.iter().fold(i64::MIN, |a, &b| a.max(b)),
            0,
            0,
            0,
            0,
        ];
        due.push(winding(id, all.iter().fold(i64::MAX, |a, &b| a.min(b))));
        let present: Vec<usize> = (0..all.len()).filter(|&other| all[other] > 0).collect();
        if let Some(rank) = present.iter().position(|&other| other == lane) {
            let agree = present
                .iter()
                .all(|&other| (all[other] > 5) == (all[lane] > 5));
            due[1] = (present.len() - rank) as i64;
            due[2] = present[present.len() - 1] as i64;
            due[3] = all[present[0]];
            due[4] = i64::from(rank == 0) + 2 * i64::from(agree);
        }
        due
    });
    Ok(())
}

fn a_work_group_reduces_scans_and_broadcasts(cx: &Context) -> Outcome {
    let kernel: Kernel = kernel(cx, USUAL, "whole_group")?;
    let grid: Grid = Grid::plane(10, ITEMS / 10).group([10, GROUP / 10]);
    // SAFETY: each work-item writes its own row.
    let rows = rows(cx, |queue, out| unsafe {
        queue.launch(&kernel, grid, (out,))
    })?;
    for (item, row) in rows.iter().enumerate() {
        let own: usize = item % GROUP;
        let all: Vec<i64> = (item - own..).take(GROUP).map(value).collect();
        let due: [i64; _] = [
            all.iter().sum(),
            all[..=own].iter().sum::<i64>() * TWICE,
            all[..own].iter().fold(i32::MIN.into(), |a, &b| b.max(a)),
            all.iter().fold(i64::MAX, |a, &b| a.min(b)),
            all[GROUP - 10 + 3],
            i64::from(all.contains(&50)) + 2 * i64::from(!all.contains(&-50)),
        ];
        assert_eq!(row[..due.len()], due, "work-item {item}");
    }
    Ok(())
}
