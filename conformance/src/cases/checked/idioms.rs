//! Correct kernels that come close to a fault.

use super::{assert_ends_in, kernel_of};
use crate::harness::prelude::*;

cases![
    a_pointer_may_cross_the_rows_of_a_packed_array,
    the_address_of_an_array_leads_back_to_its_struct,
    a_last_array_of_one_element_reaches_to_the_end_of_the_slice,
    structs_are_copied_whole,
];

/// The kernel must find the 5 in eight elements, and fault in six.
fn assert_finds_five(cx: &Context, name: &str) -> Outcome {
    let queue = cx.queue()?;
    let kernel: Kernel = kernel_of(cx, include_str!("idioms.cl"), name)?;
    let out = queue.upload(&[0, 0, 0, 0, 0, 0, 5, 0])?;
    queue.launch_checked(&kernel, Grid::linear(1), (&out, 1))?;
    expect(&queue, &out, &[5, 0, 0, 0, 0, 0, 5, 0])?;
    let launched = queue.launch_checked(&kernel, Grid::linear(1), (&out.slice(..6)?, 1));
    assert_ends_in(&queue, launched, ErrorKind::KernelFault).map(drop)
}

fn a_pointer_may_cross_the_rows_of_a_packed_array(cx: &Context) -> Outcome {
    assert_finds_five(cx, "across_packed_rows")
}

fn the_address_of_an_array_leads_back_to_its_struct(cx: &Context) -> Outcome {
    assert_finds_five(cx, "from_first_member")
}

fn a_last_array_of_one_element_reaches_to_the_end_of_the_slice(cx: &Context) -> Outcome {
    assert_finds_five(cx, "past_open_end")
}

fn structs_are_copied_whole(cx: &Context) -> Outcome {
    assert_finds_five(cx, "by_struct_copies")
}
