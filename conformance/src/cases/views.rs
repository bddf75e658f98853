//! Slices, casts and strided copies.

use std::ops::Bound;

use crate::harness::prelude::*;

cases![
    every_form_of_range_selects_what_it_does_in_rust,
    a_slice_of_a_slice_counts_from_its_parent,
    a_range_outside_the_buffer_is_refused,
    a_kernel_takes_a_slice_at_any_offset,
    a_kernel_takes_three_slices_of_one_buffer,
    a_cast_shows_the_same_bytes,
    a_cast_needs_a_fitting_size_and_alignment,
    a_strided_copy_moves_a_rectangle_between_pitches,
    a_strided_copy_reaches_the_last_column,
    a_strided_copy_stays_within_one_buffer,
    a_strided_copy_that_does_not_fit_is_refused,
    a_strided_copy_of_no_rows_or_no_width_does_nothing,
];

fn every_form_of_range_selects_what_it_does_in_rust(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = queue.upload(&[0u32, 1, 2, 3, 4])?;
    expect(&queue, &data.slice(..)?, &[0, 1, 2, 3, 4])?;
    expect(&queue, &data.slice(3..)?, &[3, 4])?;
    expect(&queue, &data.slice(..=1)?, &[0, 1])?;
    expect(&queue, &data.slice(2..2)?, &[])?;
    let open = (Bound::Excluded(0), Bound::Excluded(3));
    expect(&queue, &data.slice(open)?, &[1, 2])
}

fn a_slice_of_a_slice_counts_from_its_parent(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = queue.upload(&[0u32, 1, 2, 3, 4, 5])?;
    let middle = data.slice(2..5)?;
    assert_fails(middle.slice(..4), ErrorKind::InvalidArgument);
    queue.fill(&middle.slice(1..)?, 9)?;
    expect(&queue, &data, &[0, 1, 2, 9, 9, 5])
}

fn a_range_outside_the_buffer_is_refused(cx: &Context) -> Outcome {
    let data = cx.queue()?.alloc::<u32>(5)?;
    for (start, end) in [(0, 6), (6, 6), (3, 2), (1, usize::MAX / 4 + 2)] {
        assert_fails(data.slice(start..end), ErrorKind::InvalidArgument);
    }
    assert_fails(data.slice(..=usize::MAX), ErrorKind::InvalidArgument);
    let beyond = (Bound::Excluded(usize::MAX), Bound::Unbounded);
    assert_fails(data.slice(beyond), ErrorKind::InvalidArgument);
    Ok(())
}

fn a_kernel_takes_a_slice_at_any_offset(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let mut model = pattern(LEN + 300, 1);
    let data = queue.upload(&model)?;
    for offset in [1, 3, 32, 257] {
        let range = offset..offset + LEN;
        kernels.step(&queue, &data.slice(range.clone())?, 3, 1)?;
        let changed = stepped(&model[range.clone()], 3, 1);
        model[range].copy_from_slice(&changed);
    }
    expect(&queue, &data, &model)
}

fn a_kernel_takes_three_slices_of_one_buffer(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = queue.upload(&Vec::from_iter(0..2 * LEN as u32 + 9))?;
    let [a, b, out] = [1, 6, LEN + 7].map(|start| data.slice(start..start + LEN));
    cx.kernels()?.sum(&queue, &a?, &b?, &out.clone()?)?;
    expect(
        &queue,
        &out?,
        &Vec::from_iter((0..LEN as u32).map(|i| 2 * i + 7)),
    )
}

fn a_cast_shows_the_same_bytes(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let floats = queue.upload(&[1.0f32, -2.0, 0.0, 0.5])?;
    let bytes = floats.cast::<u8>()?;
    assert_eq!((bytes.len(), floats.cast::<u64>()?.len()), (16, 2));
    queue.write(&bytes.slice(8..12)?, &3.0f32.to_ne_bytes())?;
    expect(
        &queue,
        &bytes.cast::<[f32; 2]>()?,
        &[[1.0, -2.0], [3.0, 0.5]],
    )
}

fn a_cast_needs_a_fitting_size_and_alignment(cx: &Context) -> Outcome {
    let bytes = cx.queue()?.alloc::<u8>(16)?;
    assert_fails(bytes.slice(..6)?.cast::<u32>(), ErrorKind::InvalidArgument);
    assert_fails(bytes.slice(2..6)?.cast::<u32>(), ErrorKind::InvalidArgument);
    assert_fails(bytes.cast::<()>(), ErrorKind::InvalidArgument);
    assert_eq!(bytes.slice(2..6)?.cast::<u16>()?.len(), 2);
    assert_eq!(bytes.slice(1..7)?.cast::<[u8; 3]>()?.len(), 2);
    Ok(())
}

fn a_strided_copy_moves_a_rectangle_between_pitches(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let source: Vec<u8> = (0..13 * 9).collect();
    let (from, to) = (queue.upload(&source)?, queue.zeros::<u8>(7 * 8)?);
    queue.copy_2d(&from.slice(13 * 2 + 3..)?, 13, &to.slice(8..)?, 7, 5, 6)?;
    let mut expected = [0; 7 * 8];
    for row in 0..6 {
        expected[8 + row * 7..][..5].copy_from_slice(&source[13 * (2 + row) + 3..][..5]);
    }
    expect(&queue, &to, &expected)
}

/// The last row needs its width, not a whole pitch, though some drivers check for the pitch.
fn a_strided_copy_reaches_the_last_column(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (matrix, column) = (queue.upload(&Vec::from_iter(0..12u64))?, queue.alloc(3)?);
    queue.copy_2d(&matrix.slice(3..)?, 4, &column, 1, 1, 3)?;
    expect(&queue, &column, &[3, 7, 11])?;
    let narrow = queue.zeros(6)?;
    queue.copy_2d(&column, 1, &narrow.slice(1..)?, 2, 1, 3)?;
    expect(&queue, &narrow, &[0, 3, 0, 7, 0, 11])
}

/// OpenCL refuses a rectangular copy within one buffer unless the pitches are equal.
fn a_strided_copy_stays_within_one_buffer(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = queue.upload(&Vec::from_iter(0..12u32))?;
    queue.copy_2d(&data.slice(..7)?, 4, &data.slice(8..)?, 2, 2, 2)?;
    expect(&queue, &data, &[0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 4, 5])
}

fn a_strided_copy_that_does_not_fit_is_refused(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (from, to) = (queue.upload(&[1u32; 12])?, queue.upload(&[2u32; 12])?);
    let huge = usize::MAX / 2 + 1;
    let shapes = [
        (3, 4, 4, 2),
        (4, 3, 4, 2),
        (5, 4, 3, 3),
        (4, 5, 3, 3),
        (huge, 1, 1, 3),
    ];
    for (from_pitch, to_pitch, width, rows) in shapes {
        let copied = queue.copy_2d(&from, from_pitch, &to, to_pitch, width, rows);
        assert_fails(copied, ErrorKind::InvalidArgument);
    }
    let overlapping = queue.copy_2d(&to, 4, &to.slice(1..)?, 4, 2, 2);
    assert_fails(overlapping, ErrorKind::InvalidArgument);
    expect_all(&queue, &to, 2)
}

fn a_strided_copy_of_no_rows_or_no_width_does_nothing(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (from, to) = (filled(&queue, 1)?, filled(&queue, 2)?);
    queue.copy_2d(&from, 4, &to, 4, 4, 0)?;
    queue.copy_2d(&from, 4, &to, 4, 0, 4)?;
    expect_all(&queue, &to, 2)
}
