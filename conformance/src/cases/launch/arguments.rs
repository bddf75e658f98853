//! What a kernel can be given, and what is refused before anything runs.

use polyqueue::{Arg, Args};

use super::{Padded, kernel};
use crate::harness::prelude::*;

cases![
    a_kernel_may_take_nothing,
    scalars_of_mixed_widths_arrive,
    a_struct_with_tail_padding_arrives,
    twenty_four_arguments_arrive_in_order,
    a_list_made_at_run_time_is_copied_by_a_held_launch,
    floats_pass_for_vectors_where_they_are_aligned,
    a_constant_parameter_is_a_read,
    signedness_is_not_checked,
    too_few_or_too_many_arguments_are_refused,
    a_value_of_another_size_is_refused,
    a_struct_of_another_size_is_refused,
    an_integer_is_no_float,
    a_buffer_of_another_element_type_is_refused,
    values_buffers_and_local_memory_do_not_pass_for_each_other,
    more_local_memory_than_the_device_has_is_refused,
];

/// Launches a single work-item of a kernel of `launch.cl`.
fn once(
    cx: &Context,
    queue: &Queue,
    name: &str,
    args: impl Args,
) -> Outcome<polyqueue::Result<()>> {
    // SAFETY: one item has no races, and each case passes buffers that are long enough for it.
    Ok(unsafe { queue.launch(&kernel(cx, name)?, Grid::linear(1), args) })
}

/// Checks that a launch is refused with a message that has these parts, and fails nothing.
#[track_caller]
fn assert_refused(cx: &Context, name: &str, args: impl Args, parts: &[&str]) -> Outcome {
    let queue = cx.queue()?;
    let error = assert_fails(once(cx, &queue, name, args)?, ErrorKind::InvalidArgument);
    assert_mentions(&error, &[name]);
    assert_mentions(&error, parts);
    Ok(queue.finish()?)
}

fn a_kernel_may_take_nothing(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    once(cx, &queue, "nothing", ())??;
    expect_all(&queue, &filled(&queue, 1)?, 1)
}

fn scalars_of_mixed_widths_arrive(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let out = queue.zeros::<i64>(5)?;
    let args = (-5i8, &out, -300i16, u32::MAX, i64::MIN + 1, -2.25f32);
    once(cx, &queue, "scalars", args)??;
    expect(&queue, &out, &[-5, -300, u32::MAX.into(), i64::MIN + 1, -9])
}

/// rusticl wants the size of a struct without its tail padding.
fn a_struct_with_tail_padding_arrives(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let out = queue.zeros::<i64>(2)?;
    let value = Padded {
        wide: 1 << 40,
        narrow: -7,
        padding: 0,
    };
    once(cx, &queue, "structure", (value, &out))??;
    expect(&queue, &out, &[1 << 40, -7])
}

fn twenty_four_arguments_arrive_in_order(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let out = queue.zeros::<i64>(23)?;
    #[rustfmt::skip]
    let args = (&out, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23);
    once(cx, &queue, "many", args)??;
    expect(&queue, &out, &Vec::from_iter(1..=23))
}

fn a_list_made_at_run_time_is_copied_by_a_held_launch(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (out, mut values) = (queue.zeros::<i64>(23)?, Vec::from_iter(100..123i32));
    let gate = cx.gate(&queue)?;
    let mut args: Vec<&dyn Arg> = vec![&out];
    args.extend(values.iter().map(|value| value as &dyn Arg));
    once(cx, &queue, "many", &args[..])??;
    values.fill(0);
    gate.open();
    expect(&queue, &out, &Vec::from_iter(100..123))
}

fn floats_pass_for_vectors_where_they_are_aligned(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (factors, data) = (queue.upload(&[0.0f32, 2.0])?, queue.upload(&[1.5f32; 12])?);
    let factor = factors.slice(1..)?;
    once(cx, &queue, "scale", (&factor, data.slice(4..8)?))??;
    assert_refused(cx, "scale", (&factor, data.slice(1..5)?), &["align"])?;
    expect(&queue, &data, &[[1.5; 4], [3.0; 4], [1.5; 4]].concat())
}

fn a_constant_parameter_is_a_read(cx: &Context) -> Outcome {
    let [blocked, free] = cx.queues(["blocked", "free"])?;
    let (factor, data) = (free.upload(&[2.0f32])?, free.upload(&[1.5f32; 4])?);
    let gate = cx.gate(&blocked)?;
    once(cx, &blocked, "scale", (&factor, &data))??;
    expect_all(&free, &factor, 2.0)?;
    gate.open();
    expect_all(&free, &data, 3.0)
}

fn signedness_is_not_checked(cx: &Context) -> Outcome {
    let (queue, step) = (cx.queue()?, cx.kernels()?.step);
    let data = queue.upload(&[5i32; LEN])?;
    // SAFETY: each work-item touches its own element.
    unsafe { queue.launch(&step, Grid::linear(LEN), (&data, -1i32, 2i32))? };
    expect_all(&queue, &data, -3)
}

fn too_few_or_too_many_arguments_are_refused(cx: &Context) -> Outcome {
    let out = cx.queue()?.zeros::<u32>(1)?;
    assert_refused(cx, "visit", (&out, 1u32), &["3", "2"])?;
    assert_refused(cx, "nothing", (&out,), &["1"])
}

fn a_value_of_another_size_is_refused(cx: &Context) -> Outcome {
    let out = cx.queue()?.zeros::<u32>(1)?;
    assert_refused(cx, "visit", (&out, 1u32, 1u64), &["height"])?;
    assert_refused(cx, "visit", (&out, 1u16, 1u32), &["width"])
}

fn a_struct_of_another_size_is_refused(cx: &Context) -> Outcome {
    let out = cx.queue()?.zeros::<i64>(2)?;
    assert_refused(cx, "structure", ([0u8; 12], &out), &["value"])
}

fn an_integer_is_no_float(cx: &Context) -> Outcome {
    let out = cx.queue()?.zeros::<i64>(5)?;
    let args = (0i8, &out, 0i16, 0u32, 0i64, 1i32);
    assert_refused(cx, "scalars", args, &["float", "i32"])?;
    assert_refused(cx, "visit", (out.cast::<u32>()?, 1f32, 1u32), &["width"])
}

fn a_buffer_of_another_element_type_is_refused(cx: &Context) -> Outcome {
    let floats = cx.queue()?.zeros::<f32>(4)?;
    assert_refused(cx, "visit", (&floats, 1u32, 1u32), &["out", "f32"])?;
    assert_refused(cx, "visit", (floats.cast::<u64>()?, 1u32, 1u32), &["out"])
}

fn values_buffers_and_local_memory_do_not_pass_for_each_other(cx: &Context) -> Outcome {
    let data = cx.queue()?.zeros::<u32>(1)?;
    let local = || Local::<u32>::new(1);
    assert_refused(cx, "visit", (0x1000usize, 1u32, 1u32), &["out"])?;
    assert_refused(cx, "visit", (local(), 1u32, 1u32), &["out"])?;
    assert_refused(cx, "visit", (&data, &data, 1u32), &["width"])?;
    assert_refused(cx, "group_sums", (&data, &data, &data), &["scratch"])
}

fn more_local_memory_than_the_device_has_is_refused(cx: &Context) -> Outcome {
    let data = cx.queue()?.zeros::<u32>(1)?;
    let limit = cx.device()?.info().local_memory();
    for len in [limit / 4 + 1, usize::MAX / 4 + 2] {
        let args = (&data, &data, Local::<u32>::new(len));
        assert_refused(cx, "group_sums", args, &[&limit.to_string()])?;
    }
    Ok(())
}
