//! What a kernel sees of its launch.

use bytemuck::{Pod, Zeroable};

use super::kernel;
use crate::harness::prelude::*;

cases![
    a_helper_function_sees_every_id_and_size,
    group_ids_pass_65535_on_every_axis,
    slices_at_odd_offsets_work_however_they_are_declared,
    a_kernel_can_call_a_kernel,
    rows_that_a_kernel_ignores_are_not_padded,
    vectors_and_aligned_structs_arrive_by_value,
    a_struct_with_bools_arrives_by_value,
    a_misaligned_member_takes_swizzles_and_volatile_accesses,
    a_misaligned_array_can_be_indexed,
    a_kernel_may_have_any_name,
];

const SOURCE: &str = include_str!("launches.cl");

fn a_helper_function_sees_every_id_and_size(cx: &Context) -> Outcome {
    let (size, group) = ([6, 9, 4], [2, 3, 2]);
    let mut due = Vec::new();
    for item in 0..size.iter().product() {
        let ids = [
            item % size[0],
            item / size[0] % size[1],
            item / size[0] / size[1],
        ];
        for ((id, size), group) in ids.into_iter().zip(size).zip(group) {
            let all = [id, size, id % group, group, id / group, size / group, 0, 3];
            due.extend(all.map(|value: usize| value as u32));
        }
    }
    let (queue, grid) = (
        cx.queue()?,
        Grid::volume(size[0], size[1], size[2]).group(group),
    );
    let out = queue.alloc::<u32>(due.len())?;
    // SAFETY: each work-item writes its own 24 elements.
    unsafe { queue.launch(&kernel(cx, SOURCE, "describe")?, grid, (&out,))? };
    expect(&queue, &out, &due)
}

fn group_ids_pass_65535_on_every_axis(cx: &Context) -> Outcome {
    const GROUPS: u32 = 65_537;
    let (queue, kernel) = (cx.queue()?, kernel(cx, SOURCE, "number_groups")?);
    for axis in 0..3u32 {
        let [x, y, z] = [0, 1, 2].map(|own| if own == axis { GROUPS as usize } else { 1 });
        let out = queue.upload(&vec![0u32; GROUPS as usize])?;
        // SAFETY: each work-item writes its own element.
        unsafe { queue.launch(&kernel, Grid::volume(x, y, z).group([1; 3]), (&out, axis))? };
        expect(&queue, &out, &Vec::from_iter(GROUPS..2 * GROUPS))?;
    }
    Ok(())
}

fn slices_at_odd_offsets_work_however_they_are_declared(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (counting, out) = (
        queue.upload(&Vec::from_iter(0..32u8))?,
        queue.upload(&[0u8; 8])?,
    );
    let args = (
        out.slice(3..6)?,
        counting.slice(1..4)?,
        counting.slice(21..24)?,
    );
    // SAFETY: each slice has an element per work-item.
    unsafe { queue.launch(&kernel(cx, SOURCE, "add_slices")?, Grid::linear(3), args)? };
    expect(&queue, &out, &[0, 0, 0, 22, 24, 26, 0, 0])
}

fn a_kernel_can_call_a_kernel(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (counting, out) = (
        queue.upload(&Vec::from_iter(0..32u8))?,
        queue.upload(&[0u8; 8])?,
    );
    let args = (
        out.slice(1..4)?,
        out.slice(5..8)?,
        counting.slice(1..4)?,
        counting.slice(9..12)?,
    );
    // SAFETY: each slice has an element per work-item.
    unsafe { queue.launch(&kernel(cx, SOURCE, "add_twice")?, Grid::linear(3), args)? };
    expect(&queue, &out, &[0, 19, 22, 25, 0, 10, 12, 14])
}

fn vectors_and_aligned_structs_arrive_by_value(cx: &Context) -> Outcome {
    #[repr(C)]
    #[derive(Clone, Copy, Pod, Zeroable)]
    struct Settings {
        scale: [f32; 4],
        offset: i64,
        tag: u8,
        padding: [u8; 7],
    }
    let settings = Settings {
        scale: [0.0, 0.0, 0.0, 20.0],
        offset: 1 << 40,
        tag: 200,
        padding: [9; 7],
    };
    let queue = cx.queue()?;
    let out = queue.alloc::<i64>(3)?;
    let args = (&out, -1i8, settings, [0i32, 0, 3000, 7], 40_000u16);
    // SAFETY: each work-item writes its own element.
    unsafe { queue.launch(&kernel(cx, SOURCE, "by_value")?, Grid::linear(3), args)? };
    expect(
        &queue,
        &out,
        &[0, 1, 2].map(|item| (1 << 40) + 43_219 + item),
    )
}

/// OpenCL C itself forbids such a parameter.
fn a_struct_with_bools_arrives_by_value(cx: &Context) -> Outcome {
    const FLAGS: &str = "
        typedef struct { bool is_on, others[2]; uchar digit; } Flags;
        kernel void spell(global uint *out, Flags flags) {
            flags.others[0] = flags.digit;
            *out = flags.is_on * 1000 + flags.others[0] * 100 + flags.others[1] * 10 + flags.digit;
        }";
    #[repr(C)]
    #[derive(Clone, Copy, Pod, Zeroable)]
    struct Flags([u8; 4]);
    let (queue, spell) = (cx.queue()?, kernel(cx, FLAGS, "spell")?);
    let out = queue.upload(&[0u32])?;
    // SAFETY: one work-item writes the one element.
    unsafe { queue.launch(&spell, Grid::linear(1), (&out, Flags([1, 0, 0, 7])))? };
    expect(&queue, &out, &[1107])
}

fn a_misaligned_member_takes_swizzles_and_volatile_accesses(cx: &Context) -> Outcome {
    const TIGHT: &str = "
        typedef struct __attribute__((packed)) { uint skew; uint4 lanes; } Tight;
        kernel void reverse(global Tight *to, global const uint4 *from) { to->lanes.wzyx = *from; }
        kernel void add(volatile global Tight *to) { to->lanes += to->lanes.y; }";
    let (queue, one) = (cx.queue()?, Grid::linear(1));
    let (to, from) = (queue.upload(&[9u32; 5])?, queue.upload(&[1u32, 2, 3, 4])?);
    let tight = to.cast::<[u32; 5]>()?;
    // SAFETY: one work-item touches the one element of each buffer.
    unsafe {
        queue.launch(&kernel(cx, TIGHT, "reverse")?, one, (&tight, &from))?;
        queue.launch(&kernel(cx, TIGHT, "add")?, one, (&tight,))?;
    }
    expect(&queue, &to, &[9, 7, 6, 5, 4])
}

fn a_misaligned_array_can_be_indexed(cx: &Context) -> Outcome {
    const TIGHT: &str = "
        typedef struct { ulong wide[1]; } Inner;
        typedef struct __attribute__((packed)) { uint skew; uint4 rows[2][1]; Inner inner[1]; } Tight;
        kernel void mix(global Tight *to, uint row) {
            to->rows[row++][0] += (uint4)(10, 20, 30, 40);
            *to->rows[row] = to->rows[0][0].wzyx;
            to->inner->wide[row - 1] <<= 32;
        }";
    let (queue, mix) = (cx.queue()?, kernel(cx, TIGHT, "mix")?);
    for is_checked in [false, true] {
        let to = queue.upload(&[9u32, 1, 2, 3, 4, 0, 0, 0, 0, 5, 0])?;
        let arguments = (&to.cast::<[u32; 11]>()?, 0u32);
        match is_checked {
            true => queue.launch_checked(&mix, Grid::linear(1), arguments)?,
            // SAFETY: one work-item touches the one element.
            false => unsafe { queue.launch(&mix, Grid::linear(1), arguments)? },
        }
        expect(&queue, &to, &[9, 11, 22, 33, 44, 44, 33, 22, 11, 0, 5])?;
    }
    Ok(())
}

fn a_kernel_may_have_any_name(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let out = queue.upload(&[1u32])?;
    for name in ["exit", "new"] {
        // SAFETY: one work-item changes the one element.
        unsafe { queue.launch(&kernel(cx, SOURCE, name)?, Grid::linear(1), (&out,))? };
    }
    expect(&queue, &out, &[20])
}

fn rows_that_a_kernel_ignores_are_not_padded(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let counts = queue.upload(&[0u32; 3])?;
    // SAFETY: there is a count per column, and it is changed atomically.
    unsafe {
        queue.launch(
            &kernel(cx, SOURCE, "count_columns")?,
            Grid::volume(3, 1031, 7),
            (&counts,),
        )?
    };
    expect_all(&queue, &counts, 1031 * 7)
}
