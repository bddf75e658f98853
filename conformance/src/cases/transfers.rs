//! Uploads, downloads and copies.

use crate::harness::prelude::*;

cases![
    data_survives_a_write_a_copy_and_a_read,
    every_bit_of_a_float_survives,
    transfers_start_and_end_at_any_byte,
    empty_buffers_take_part_in_everything,
    elements_of_no_size_do_no_harm,
    a_held_write_has_already_taken_its_data,
    an_upload_behind_a_slow_kernel_has_already_taken_its_data,
    each_download_sees_the_buffer_at_its_own_point,
    lengths_that_differ_by_one_are_refused,
    a_copy_within_a_buffer_may_touch_but_not_overlap,
    a_batch_scatters_many_pieces,
    a_batch_with_one_bad_pair_copies_nothing,
    a_fill_repeats_elements_of_any_size,
    a_wide_fill_starts_at_an_offset_that_is_no_multiple_of_it,
    a_held_byte_fill_of_odd_length_sets_every_byte,
    a_fill_leaves_its_surroundings_alone,
    a_long_fill_of_an_odd_element_reaches_the_end,
];

fn data_survives_a_write_a_copy_and_a_read(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    for len in [1, 3, LEN, 65_537] {
        let (from, to, mut back) = (queue.alloc(len)?, queue.alloc(len)?, vec![0; len]);
        queue.write(&from, &pattern(len, 1))?;
        queue.copy(&from, &to)?;
        queue.read(&to, &mut back)?;
        assert_same(&back, &pattern(len, 1));
    }
    Ok(())
}

fn every_bit_of_a_float_survives(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let bits = [0x7fa0_0001, 0xffff_ffff, 0x8000_0000, 1, 0x7f80_0000];
    let (from, to) = (queue.upload(&bits.map(f32::from_bits))?, queue.alloc(5)?);
    queue.copy(&from, &to)?;
    queue.fill(&from, f32::from_bits(bits[0]))?;
    expect(&queue, &to.cast::<u32>()?, &bits)?;
    expect_all(&queue, &from.cast::<u32>()?, bits[0])
}

fn transfers_start_and_end_at_any_byte(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let mut model: Vec<u8> = (0..=255).collect();
    let (data, other) = (queue.upload(&model)?, queue.alloc::<u8>(256)?);
    for (from, to, len) in [(0, 1, 1), (1, 130, 7), (3, 66, 61), (129, 5, 127)] {
        let fresh: Vec<u8> = (0..len).map(|i| (i * 7 + to) as u8).collect();
        queue.write(&other.slice(from..from + len)?, &fresh)?;
        queue.copy(&other.slice(from..from + len)?, &data.slice(to..to + len)?)?;
        model[to..to + len].copy_from_slice(&fresh);
        expect(&queue, &data.slice(to..to + len)?, &fresh)?;
    }
    expect(&queue, &data, &model)
}

fn empty_buffers_take_part_in_everything(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    let (none, end) = (queue.alloc::<u32>(0)?, data.slice(LEN..)?);
    assert!(none.is_empty() && queue.zeros::<u32>(0)?.is_empty() && !data.is_empty());
    queue.write(&none, &[])?;
    queue.fill(&end, 9)?;
    queue.copy(&queue.upload(&[])?, &end)?;
    queue.copy(&end, &end)?;
    queue.copy_batch::<u32>(&[])?;
    queue.read(&end, &mut [])?;
    expect(&queue, &none, &[])?;
    expect_all(&queue, &data, 1)
}

fn elements_of_no_size_do_no_harm(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    match queue.upload(&[(); 5]) {
        Ok(units) => {
            queue.fill(&units, ())?;
            expect(&queue, &units.slice(1..)?, &[(); 4])
        }
        refused => {
            assert_fails(refused, ErrorKind::InvalidArgument);
            Ok(queue.finish()?)
        }
    }
}

fn a_held_write_has_already_taken_its_data(cx: &Context) -> Outcome {
    let (queue, mut source) = (cx.queue()?, pattern(LEN, 1));
    let (data, gate) = (queue.alloc(LEN)?, cx.gate(&queue)?);
    queue.write(&data, &source)?;
    source.fill(0);
    std::hint::black_box(&source);
    gate.open();
    expect(&queue, &data, &pattern(LEN, 1))
}

fn an_upload_behind_a_slow_kernel_has_already_taken_its_data(cx: &Context) -> Outcome {
    let (queue, mut source) = (cx.queue()?, pattern(1 << 16, 1));
    cx.kernels()?.slow_step(&queue, &filled(&queue, 0)?, 1, 1)?;
    let data = queue.upload(&source)?;
    source.fill(0);
    std::hint::black_box(&source);
    expect(&queue, &data, &pattern(1 << 16, 1))
}

fn each_download_sees_the_buffer_at_its_own_point(cx: &Context) -> Outcome {
    let (queue, kernels) = (cx.queue()?, cx.kernels()?);
    let (data, mut snapshots) = (filled(&queue, 0)?, Vec::new());
    for count in 1..=20 {
        kernels.step(&queue, &data, 1, 1)?;
        snapshots.push((count, queue.download(&data)?));
    }
    for (count, mut snapshot) in snapshots.into_iter().rev() {
        assert_same(&snapshot.wait()?, &[count; LEN]);
    }
    Ok(())
}

fn lengths_that_differ_by_one_are_refused(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (short, long) = (queue.upload(&[1u8; 8])?, queue.upload(&[2u8; 9])?);
    let refusals = [
        queue.copy(&short, &long),
        queue.copy(&long, &short),
        queue.write(&short, &[3; 9]),
        queue.write(&long, &[3; 8]),
        queue.read(&short, &mut [0; 9]),
        queue.read(&long, &mut [0; 8]),
    ];
    for refusal in refusals {
        assert_fails_with(refusal, ErrorKind::InvalidArgument, &["8", "9"]);
    }
    expect_all(&queue, &short, 1)?;
    expect_all(&queue, &long, 2)
}

fn a_copy_within_a_buffer_may_touch_but_not_overlap(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = queue.upload(&[1u32, 2, 3, 4, 5, 6])?;
    for (from, to) in [(0..3, 2..5), (2..5, 0..3), (0..6, 0..6)] {
        let copied = queue.copy(&data.slice(from)?, &data.slice(to)?);
        assert_fails(copied, ErrorKind::InvalidArgument);
    }
    queue.copy(&data.slice(..3)?, &data.slice(3..)?)?;
    expect(&queue, &data, &[1, 2, 3, 1, 2, 3])
}

fn a_batch_scatters_many_pieces(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (from, to) = (queue.upload(&pattern(600, 1))?, queue.zeros(600)?);
    let mut pieces = Vec::new();
    for i in 0..300 {
        let mirrored = 598 - 2 * i;
        let target = to.slice(mirrored..mirrored + 2)?;
        pieces.push((from.slice(2 * i..2 * i + 2)?, target));
    }
    queue.copy_batch(&Vec::from_iter(pieces.iter().map(|(a, b)| (a, b))))?;
    let expected: Vec<u32> = pattern(600, 1).rchunks(2).flatten().copied().collect();
    expect(&queue, &to, &expected)
}

fn a_batch_with_one_bad_pair_copies_nothing(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (from, to) = (filled(&queue, 1)?, filled(&queue, 2)?);
    let copied = queue.copy_batch(&[(&from, &to), (&from, &queue.alloc(3)?)]);
    assert_fails(copied, ErrorKind::InvalidArgument);
    expect_all(&queue, &to, 2)
}

fn a_fill_repeats_elements_of_any_size(cx: &Context) -> Outcome {
    fn check<const SIZE: usize>(queue: &Queue) -> Outcome {
        let value: [u8; SIZE] = std::array::from_fn(|i| i as u8 ^ 0xa5);
        let data = queue.zeros::<[u8; SIZE]>(41)?;
        queue.fill(&data.slice(1..38)?, value)?;
        let mut expected = [[0; SIZE]; 41];
        expected[1..38].fill(value);
        expect(queue, &data, &expected)
    }
    let checks = [
        check::<1>,
        check::<2>,
        check::<3>,
        check::<4>,
        check::<8>,
        check::<12>,
        check::<16>,
        check::<24>,
        check::<128>,
        check::<256>,
        check::<1001>,
    ];
    let queue = cx.queue()?;
    checks.iter().try_for_each(|check| check(&queue))
}

/// Drivers want the offset of a fill to be a multiple of its pattern.
fn a_wide_fill_starts_at_an_offset_that_is_no_multiple_of_it(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = queue.zeros::<u32>(11)?;
    queue.fill(&data.slice(1..9)?.cast::<[u32; 4]>()?, [1, 2, 3, 4])?;
    expect(&queue, &data, &[0, 1, 2, 3, 4, 1, 2, 3, 4, 0, 0])
}

fn a_held_byte_fill_of_odd_length_sets_every_byte(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (data, gate) = (queue.zeros::<u8>(1024)?, cx.gate(&queue)?);
    queue.fill(&data.slice(..1023)?, 0x42)?;
    gate.open();
    expect(&queue, &data, &[&[0x42; 1023][..], &[0]].concat())
}

fn a_fill_leaves_its_surroundings_alone(cx: &Context) -> Outcome {
    let (queue, mut model) = (cx.queue()?, pattern(LEN, 1));
    let data = queue.upload(&model)?;
    for (value, range) in [(0, 1..2), (u32::MAX, 5..700), (0x0102_0304, 699..LEN - 1)] {
        queue.fill(&data.slice(range.clone())?, value)?;
        model[range].fill(value);
    }
    expect(&queue, &data, &model)
}

fn a_long_fill_of_an_odd_element_reaches_the_end(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let pixels = queue.alloc::<[u8; 3]>(100_003)?;
    queue.fill(&pixels, [1, 2, 3])?;
    expect_all(&queue, &pixels, [1, 2, 3])
}
