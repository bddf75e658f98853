//! Whether the two sides of a strided copy share a byte.

use crate::command::Rows;

/// Where one side's first row starts in its allocation, and the distance to each next row.
#[derive(Clone, Copy)]
struct Side {
    start: usize,
    pitch: usize,
}

/// Neither `width` nor `rows` is 0, no pitch is below `width`, and both sides fit the allocation.
/// It takes no more steps than the square root of the allocation's length.
pub fn rows_overlap([from, to]: [usize; 2], shape: Rows) -> bool {
    let side = |start: usize, pitch: usize| Side { start, pitch };
    let (a, b) = (side(from, shape.from_pitch), side(to, shape.to_pitch));
    sides_overlap(a, b, shape.width, shape.count)
}

fn sides_overlap(a: Side, b: Side, width: usize, rows: usize) -> bool {
    let (sparse, dense) = if a.pitch >= b.pitch { (a, b) } else { (b, a) };
    let dense_end: usize = dense.start + (rows - 1) * dense.pitch + width;
    let first: usize = match dense.start.checked_sub(sparse.start + width) {
        Some(gap) => gap / sparse.pitch + 1,
        None => 0,
    };
    // After this many rows, their places between the other side's rows repeat.
    let period: usize = match sparse.pitch % dense.pitch {
        0 => 1,
        _ => dense.pitch,
    };
    (first..rows)
        .take(period)
        .map(|row| sparse.start + row * sparse.pitch)
        .take_while(|&start| start < dense_end)
        .any(|start| match start.checked_sub(dense.start) {
            Some(distance) => !(width..=dense.pitch - width).contains(&(distance % dense.pitch)),
            None => true,
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_is_that_of_comparing_every_byte() {
        for (width, rows) in (1..4).flat_map(|width| (1..8).map(move |rows| (width, rows))) {
            let pitches = width..11;
            let sides = pitches.flat_map(|pitch| (0..24).map(move |start| Side { start, pitch }));
            let bytes = |side: Side| {
                let row = |row| ((1u128 << width) - 1) << (side.start + row * side.pitch);
                (side, (0..rows).map(row).sum())
            };
            let sides: Vec<(Side, u128)> = sides.map(bytes).collect();
            for (a, of_a) in &sides {
                for (b, of_b) in &sides {
                    let shape = (a.start, a.pitch, b.start, b.pitch, width, rows);
                    let is_shared = of_a & of_b != 0;
                    assert_eq!(sides_overlap(*a, *b, width, rows), is_shared, "{shape:?}");
                }
            }
        }
    }
}
