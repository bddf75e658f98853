//! Buffers order the commands that touch them, with no event from the user.

use crate::harness::prelude::*;

cases![
    a_read_follows_another_queues_write,
    a_write_follows_another_queues_write,
    a_write_follows_another_queues_read,
    a_write_waits_for_every_reader,
    readers_do_not_wait_for_each_other,
    a_const_parameter_is_a_read,
    a_buffer_passed_as_input_and_as_output_is_written,
    every_kind_of_write_holds_a_reader_back,
    every_kind_of_read_holds_a_writer_back,
    slices_that_share_one_element_are_ordered,
    disjoint_slices_keep_both_queues_results,
    disjoint_slices_do_not_wait_for_each_other,
    a_read_of_the_whole_waits_for_the_writer_of_each_part,
    a_later_small_write_does_not_hide_an_earlier_large_one,
    order_holds_for_hundreds_of_separate_ranges,
    a_cast_view_is_ordered_with_its_original,
    a_reader_waits_for_the_write_and_not_for_what_follows_it,
    a_buffer_goes_round_a_ring_of_queues,
    zeroing_is_ordered_before_use_on_another_queue,
];

const HALF: usize = LEN / 2;

fn a_read_follows_another_queues_write(cx: &Context) -> Outcome {
    let [writer, reader] = cx.queues(["writer", "reader"])?;
    let data = filled(&writer, 1)?;
    cx.kernels()?.slow_step(&writer, &data, 10, 2)?;
    expect_all(&reader, &data, 12)
}

fn a_write_follows_another_queues_write(cx: &Context) -> Outcome {
    let ([a, b], kernels) = (cx.queues(["a", "b"])?, cx.kernels()?);
    let data = filled(&a, 1)?;
    kernels.slow_step(&a, &data, 10, 2)?;
    kernels.step(&b, &data, 10, 3)?;
    kernels.step(&a, &data, 10, 4)?;
    expect_all(&b, &data, 1234)
}

fn a_write_follows_another_queues_read(cx: &Context) -> Outcome {
    let ([reader, writer], kernels) = (cx.queues(["reader", "writer"])?, cx.kernels()?);
    let (data, out) = (filled(&reader, 1)?, filled(&reader, 0)?);
    kernels.slow_step(&reader, &out, 1, 0)?;
    kernels.sum(&reader, &data, &data, &out)?;
    writer.fill(&data, 50)?;
    expect_all(&writer, &data, 50)?;
    expect_all(&writer, &out, 2)
}

fn a_write_waits_for_every_reader(cx: &Context) -> Outcome {
    let [first, second, writer] = cx.queues(["first", "second", "writer"])?;
    let data = filled(&writer, 1)?;
    let gates = (cx.gate(&first)?, cx.gate(&second)?);
    let mut reads = [first.download(&data)?, second.download(&data)?];
    writer.fill(&data, 2)?;
    gates.1.open();
    assert_same(&reads[1].wait()?, &[1; LEN]);
    assert_pending(&writer.record()?);
    gates.0.open();
    assert_same(&reads[0].wait()?, &[1; LEN]);
    expect_all(&writer, &data, 2)
}

fn readers_do_not_wait_for_each_other(cx: &Context) -> Outcome {
    let [blocked, free] = cx.queues(["blocked", "free"])?;
    let data = filled(&free, 7)?;
    let gate = cx.gate(&blocked)?;
    let mut late = blocked.download(&data)?;
    expect_all(&free, &data, 7)?;
    gate.open();
    assert_same(&late.wait()?, &[7; LEN]);
    Ok(())
}

fn a_const_parameter_is_a_read(cx: &Context) -> Outcome {
    let ([blocked, free], kernels) = (cx.queues(["blocked", "free"])?, cx.kernels()?);
    let (shared, x, y) = (filled(&free, 7)?, filled(&free, 1)?, filled(&free, 2)?);
    let gate = cx.gate(&blocked)?;
    kernels.sum(&blocked, &shared, &x, &x)?;
    kernels.sum(&free, &shared, &y, &y)?;
    expect_all(&free, &y, 9)?;
    gate.open();
    expect_all(&free, &x, 8)
}

fn a_buffer_passed_as_input_and_as_output_is_written(cx: &Context) -> Outcome {
    let [writer, reader] = cx.queues(["writer", "reader"])?;
    let data = filled(&writer, 4)?;
    let gate = cx.gate(&writer)?;
    cx.kernels()?.sum(&writer, &data, &data, &data)?;
    let mut read = reader.download(&data)?;
    assert_pending(read.event());
    gate.open();
    assert_same(&read.wait()?, &[8; LEN]);
    Ok(())
}

fn every_kind_of_write_holds_a_reader_back(cx: &Context) -> Outcome {
    let writer = cx.queue()?;
    let (source, mut pinned) = (filled(&writer, 5)?, cx.device()?.pinned(LEN)?);
    pinned.fill(5u32);
    let targets = each_filled(&writer, [0; 6])?;
    let gate = cx.gate(&writer)?;
    let mut reads = Vec::new();
    writer.write(&targets[0], &[5; LEN])?;
    writer.fill(&targets[1], 5)?;
    writer.copy(&source, &targets[2])?;
    writer.copy_batch(&[(&source, &targets[3])])?;
    writer.copy_2d(&source, 32, &targets[4], 32, 32, LEN / 32)?;
    drop(writer.write_pinned(&targets[5], pinned)?);
    for target in &targets {
        reads.push(cx.queue()?.download(target)?);
    }
    assert_pending(reads[0].event());
    for read in &reads {
        assert!(!read.event().is_complete()?);
    }
    gate.open();
    for mut read in reads {
        assert_same(&read.wait()?, &[5; LEN]);
    }
    Ok(())
}

fn every_kind_of_read_holds_a_writer_back(cx: &Context) -> Outcome {
    let reader = cx.queue()?;
    let (sources, copies) = (each_filled(&reader, [5; 4])?, each_filled(&reader, [5; 3])?);
    let pinned = cx.device()?.pinned(LEN)?;
    let gate = cx.gate(&reader)?;
    reader.copy(&sources[0], &copies[0])?;
    reader.copy_batch(&[(&sources[1], &copies[1])])?;
    reader.copy_2d(&sources[2], 32, &copies[2], 32, 32, LEN / 32)?;
    let mut read = reader.read_pinned(&sources[3], pinned)?;
    for source in &sources {
        let writer = cx.queue()?;
        writer.fill(source, 6)?;
        assert_pending(&writer.record()?);
    }
    gate.open();
    assert_same(&read.wait()?, &[5; LEN]);
    copies.iter().try_for_each(|c| expect_all(&reader, c, 5))
}

fn slices_that_share_one_element_are_ordered(cx: &Context) -> Outcome {
    let [a, b] = cx.queues(["a", "b"])?;
    let data = filled(&a, 0)?;
    let gate = cx.gate(&a)?;
    a.fill(&data.slice(..=HALF)?, 1)?;
    b.fill(&data.slice(HALF..)?, 2)?;
    assert_pending(&b.record()?);
    gate.open();
    expect(&a, &data, &[[1; HALF], [2; HALF]].concat())
}

fn disjoint_slices_keep_both_queues_results(cx: &Context) -> Outcome {
    let ([a, b], kernels) = (cx.queues(["a", "b"])?, cx.kernels()?);
    let data = a.zeros(2 * LEN)?;
    let (low, high) = (data.slice(..LEN)?, data.slice(LEN..)?);
    for digit in 1..=4 {
        kernels.step(&a, &low, 10, digit)?;
        kernels.step(&b, &high, 10, digit + 4)?;
    }
    expect(&cx.queue()?, &data, &[[1234; LEN], [5678; LEN]].concat())
}

fn disjoint_slices_do_not_wait_for_each_other(cx: &Context) -> Outcome {
    let [blocked, free] = cx.queues(["blocked", "free"])?;
    let separable = cx.device()?.info().backend() != Backend::OpenCl;
    cx.require(separable, "concurrent use of one allocation")?;
    let data = filled(&free, 0)?;
    let gate = cx.gate(&blocked)?;
    blocked.fill(&data.slice(..HALF)?, 1)?;
    free.fill(&data.slice(HALF..)?, 2)?;
    expect_all(&free, &data.slice(HALF..)?, 2)?;
    gate.open();
    expect(&free, &data, &[[1; HALF], [2; HALF]].concat())
}

fn a_read_of_the_whole_waits_for_the_writer_of_each_part(cx: &Context) -> Outcome {
    let reader = cx.queue()?;
    let data = filled(&reader, 0)?;
    let mut gates = Vec::new();
    for part in 0..4 {
        let queue = cx.queue()?;
        gates.push(cx.gate(&queue)?);
        queue.fill(&data.slice(part * 256..(part + 1) * 256)?, part as u32)?;
    }
    let mut read = reader.download(&data)?;
    let middle = gates.remove(1);
    drop(gates);
    assert_pending(read.event());
    middle.open();
    assert_same(&read.wait()?, &[0, 1, 2, 3].map(|v| [v; 256]).concat());
    Ok(())
}

fn a_later_small_write_does_not_hide_an_earlier_large_one(cx: &Context) -> Outcome {
    let [large, small, reader] = cx.queues(["large", "small", "reader"])?;
    let data = filled(&large, 0)?;
    let gate = cx.gate(&large)?;
    large.fill(&data, 1)?;
    small.fill(&data.slice(10..20)?, 2)?;
    let mut read = reader.download(&data.slice(HALF..)?)?;
    assert_pending(read.event());
    gate.open();
    assert_same(&read.wait()?, &[1; HALF]);
    expect_all(&reader, &data.slice(10..20)?, 2)
}

fn order_holds_for_hundreds_of_separate_ranges(cx: &Context) -> Outcome {
    let [writer, reader] = cx.queues(["writer", "reader"])?;
    let data = filled(&writer, 0)?;
    let gate = cx.gate(&writer)?;
    for i in (0..400).step_by(2) {
        writer.fill(&data.slice(i..=i)?, i as u32 + 1)?;
    }
    let mut first = reader.download(&data.slice(..2)?)?;
    let mut last = cx.queue()?.download(&data.slice(398..400)?)?;
    assert_pending(first.event());
    gate.open();
    assert_eq!((first.wait()?, last.wait()?), (vec![1, 0], vec![399, 0]));
    Ok(())
}

fn a_cast_view_is_ordered_with_its_original(cx: &Context) -> Outcome {
    let [writer, reader] = cx.queues(["writer", "reader"])?;
    let data = filled(&writer, 0)?;
    let gate = cx.gate(&writer)?;
    writer.fill(&data.slice(100..101)?, 0x0707_0707)?;
    let mut read = reader.download(&data.cast::<u8>()?.slice(403..405)?)?;
    assert_pending(read.event());
    gate.open();
    assert_eq!(read.wait()?, [7, 0]);
    Ok(())
}

fn a_reader_waits_for_the_write_and_not_for_what_follows_it(cx: &Context) -> Outcome {
    let [writer, reader] = cx.queues(["writer", "reader"])?;
    let data = filled(&writer, 1)?;
    let first = cx.gate(&writer)?;
    cx.kernels()?.step(&writer, &data, 10, 2)?;
    let _second = cx.gate(&writer)?;
    let mut read = reader.download(&data)?;
    first.open();
    assert_same(&read.wait()?, &[12; LEN]);
    Ok(())
}

fn a_buffer_goes_round_a_ring_of_queues(cx: &Context) -> Outcome {
    let (queues, kernels) = (cx.queues(["ring"; 5])?, cx.kernels()?);
    let (data, mut model) = (filled(&queues[0], 1)?, vec![1; LEN]);
    for (hop, queue) in (0..300).zip(queues.iter().cycle()) {
        kernels.step(queue, &data, 3, hop)?;
        model = stepped(&model, 3, hop);
    }
    expect(&queues[2], &data, &model)
}

fn zeroing_is_ordered_before_use_on_another_queue(cx: &Context) -> Outcome {
    let [a, b] = cx.queues(["a", "b"])?;
    let gate = cx.gate(&a)?;
    let data = a.zeros(LEN)?;
    cx.kernels()?.step(&b, &data, 10, 3)?;
    gate.open();
    a.finish()?;
    expect_all(&b, &data, 3)
}
