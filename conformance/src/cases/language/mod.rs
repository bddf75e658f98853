//! The kernel language. Most cases are written in OpenCL C, with the macros of `check.h`.

#[cfg(target_os = "linux")]
mod environment;
mod groups;
mod images;
mod launches;
mod sources;
mod sub_groups;

use crate::harness::prelude::*;

/// `NOTE_WORDS` in `check.h`.
const NOTE_WORDS: usize = 1024;

/// Makes a case of each named kernel of a file, in a module of the file's name.
macro_rules! checked {
    ($file:ident, $run:ident: $($case:ident),* $(,)?) => {
        mod $file {
            use crate::harness::prelude::*;

            cases![$($case),*];

            $(fn $case(cx: &Context) -> Outcome {
                let source = include_str!(concat!(stringify!($file), ".cl"));
                super::$run(cx, source, stringify!($case))
            })*
        }
    };
}

checked! {
    scalars, run:
    shift_counts_are_masked,
    sizes_and_signs_are_the_same_on_every_host,
    operands_are_promoted_and_results_narrowed,
    division_truncates_and_does_not_trap,
    literals_have_their_c_values,
    side_effects_happen_once_and_in_order,
    jumps_pass_over_declarations,
    cpp_keywords_and_gpu_names_are_plain_names,
    typedefs_enums_and_scopes_nest,
    a_literal_without_suffix_works_on_every_device,
}

checked! {
    vectors, run:
    a_vector_literal_is_not_a_comma_expression,
    swizzles_read_any_lanes,
    swizzles_can_be_assigned,
    vector_comparisons_set_every_bit,
    a_vector_condition_chooses_by_top_bit,
    narrow_lanes_wrap_without_promotion,
    three_lanes_take_four_slots,
    three_lanes_take_four_slots_in_an_array_of_constants,
    shuffles_use_only_the_low_bits_of_a_mask,
    reinterpretation_keeps_the_bits,
    conversions_saturate,
    conversions_round_as_told,
    halves_are_stored_and_loaded,
}

checked! {
    builtins, run:
    trigonometric_functions_are_accurate,
    powers_and_logarithms_are_accurate,
    native_and_half_functions_are_roughly_right,
    rounding_functions_are_exact,
    frexp_gives_an_infinity_or_nan_the_exponent_zero,
    functions_give_second_results_through_pointers,
    common_functions_take_scalars_beside_vectors,
    geometric_functions_are_accurate,
    relational_functions_give_one_or_every_bit,
    integer_functions_do_not_overflow,
    bit_functions_respect_the_width,
    abs_diff_spans_the_whole_range,
    abs_of_the_least_integer_is_its_magnitude,
    mad_sat_saturates_the_product_as_well_as_the_sum,
}

checked! {
    memory, run:
    structs_are_copied_by_value,
    a_compound_literal_can_read_the_struct_that_it_replaces,
    structs_have_opencl_layout,
    packed_structs_have_no_padding,
    unions_share_their_bytes,
    initialisers_fill_the_rest_with_zeros,
    constant_memory_holds_its_initialisers,
    pointers_can_be_cast_and_compared,
    global_atomics_return_the_old_value,
    local_atomics_return_the_old_value,
}

checked! {
    pointers, run:
    a_function_takes_pointers_into_any_memory,
    variables_and_members_hold_generic_pointers,
}

checked! {
    preprocessor, run:
    macros_paste_quote_and_rescan,
    conditions_choose_the_text,
    unrolling_hints_change_nothing,
}

checked! {
    contraction, run:
    products_are_rounded_when_contraction_is_off,
}

checked! {
    fusion, run:
    a_product_is_rounded_when_its_expression_ends,
    products_are_rounded_before_a_sum_beside_a_difference,
    sums_of_products_keep_their_signs_and_order,
}

checked! {
    integers, run:
    an_enum_is_unsigned_unless_an_enumerator_is_negative,
    signed_lanes_wrap,
    true_sets_every_bit_only_when_it_is_converted_to_a_vector,
    an_integer_has_no_negative_zero,
    size_t_is_as_wide_as_a_pointer,
}

checked! {
    halves, run:
    half_arithmetic_is_rounded_after_each_operation,
    half_has_conversions_and_built_in_functions,
}

checked! {
    dialect, run:
    clangs_extensions_mean_what_they_do_there,
    bits_are_counted_and_bytes_multiplied,
}

checked! {
    atomics, run:
    newer_atomics_return_the_old_value,
    floats_are_added_and_bounded_atomically,
}

checked! {
    hiding, run:
    a_programs_own_names_hide_newer_built_in_ones,
}

checked! {
    extensions, run:
    atomics_on_64_bits_work_where_their_macros_are_defined,
    atomics_on_32_bits_need_no_pragma,
}

checked! {
    doubles, run_with_double:
    doubles_keep_their_precision,
    double_vectors_compare_and_convert,
    a_remainder_of_zero_has_the_sign_of_the_dividend,
    doubles_lose_digits_on_the_way_through_float,
}

checked! {
    strings, run:
    a_string_initialises_a_private_array,
}

checked! {
    folding, run:
    vector_arithmetic_initialises_a_constant,
}

/// A kernel of a file here, which is built once for all its cases.
fn kernel(cx: &Context, source: &str, name: &str) -> Outcome<Kernel> {
    let program = || {
        Program::portable(source)
            .include("check.h", include_str!("check.h"))
            .include("sub_groups.h", include_str!("sub_groups.h"))
    };
    cx.supported(cx.module(source, program)?.kernel(name))
}

fn run_with_double(cx: &Context, source: &str, case: &str) -> Outcome {
    cx.require_double()?;
    run(cx, source, case)
}

fn run(cx: &Context, source: &str, case: &str) -> Outcome {
    let (kernel, queue) = (kernel(cx, source, case)?, cx.queue()?);
    let notes = queue.upload(&[0u64; NOTE_WORDS])?;
    // SAFETY: there is one work-item, and `note` stays inside the buffer.
    unsafe { queue.launch(&kernel, Grid::linear(1), (&notes, 1i32))? };
    let notes = fetch(&queue, &notes)?;
    let (entries, _) = notes[1..].as_chunks::<4>();
    let count = notes[0] as usize;
    assert!(
        (1..=entries.len()).contains(&count),
        "the kernel made {count} checks"
    );
    let wrong = entries[..count]
        .iter()
        .filter_map(|&[line, kind, found, due]| {
            let text = source
                .lines()
                .nth(line as usize - 1)
                .unwrap_or_default()
                .trim();
            Some(format!(
                "line {line}: {text}\n  {}",
                difference(kind, found, due)?
            ))
        });
    let wrong: Vec<String> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    Ok(())
}

/// `kind` is a value of the enum in `check.h`. Close is within 16 units in the last place, which
/// is the most that OpenCL allows a function.
fn difference(kind: u64, found: u64, due: u64) -> Option<String> {
    let as_float = |bits: u64| f32::from_bits(bits as u32);
    match kind {
        _ if found == due => None,
        0 => Some(format!(
            "found {} ({found:#x}), not {} ({due:#x})",
            found as i64, due as i64
        )),
        _ if found.abs_diff(due) <= 16 => None,
        1 => Some(format!("found {}, not {}", as_float(found), as_float(due))),
        _ => Some(format!(
            "found {}, not {}",
            f64::from_bits(found),
            f64::from_bits(due)
        )),
    }
}
