//! Strided copies whose two sides lie between each other's rows.

use crate::harness::prelude::*;

cases![
    a_column_is_copied_to_another_of_the_same_matrix,
    a_strided_copy_is_refused_exactly_when_its_sides_share_an_element,
];

fn a_column_is_copied_to_another_of_the_same_matrix(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let matrix = queue.upload(&Vec::from_iter(0..12u32))?;
    queue.copy_2d(&matrix, 4, &matrix.slice(3..)?, 4, 1, 3)?;
    expect(&queue, &matrix, &[0, 1, 2, 0, 4, 5, 6, 4, 8, 9, 10, 8])?;
    let graph =
        (queue.device()).graph(|queue| queue.copy_2d(&matrix.slice(2..)?, 4, &matrix, 4, 2, 3))?;
    queue.run(&graph)?;
    expect(&queue, &matrix, &[2, 0, 2, 0, 6, 4, 6, 4, 10, 8, 10, 8])
}

/// Drivers have overlap tests of their own, which differ on rows that straddle a multiple of the
/// pitch.
fn a_strided_copy_is_refused_exactly_when_its_sides_share_an_element(cx: &Context) -> Outcome {
    const WIDTH: usize = 2;
    const ROWS: usize = 3;
    let queue = cx.queue()?;
    let mut expected: Vec<u32> = pattern(32, 1);
    let data = queue.upload(&expected)?;
    let elements = |start: usize, pitch: usize| -> Vec<usize> {
        let row = |row| (0..WIDTH).map(move |column| start + row * pitch + column);
        (0..ROWS).flat_map(row).collect()
    };
    for (from_pitch, to_pitch) in [(4, 4), (5, 5), (4, 8), (7, 5), (2, 9)] {
        for (from, to) in (0..6).flat_map(|from| (0..12).map(move |to| (from, to))) {
            let (sources, targets) = (elements(from, from_pitch), elements(to, to_pitch));
            let (from, to) = (data.slice(from..)?, data.slice(to..)?);
            let copied = queue.copy_2d(&from, from_pitch, &to, to_pitch, WIDTH, ROWS);
            if sources.iter().any(|source| targets.contains(source)) {
                assert_fails(copied, ErrorKind::InvalidArgument);
                continue;
            }
            copied?;
            for (source, target) in sources.into_iter().zip(targets) {
                expected[target] = expected[source];
            }
            expect(&queue, &data, &expected)?;
            expected = pattern(32, 1);
            queue.write(&data, &expected)?;
        }
    }
    Ok(())
}
