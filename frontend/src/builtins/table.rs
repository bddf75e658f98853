//! The signatures of the built-in functions.
//!
//! A pattern is the result and then the parameters, for every type `T` of its row:
//!
//! | code | type |
//! |---|---|
//! | `T`, `S` | the generic type, and its lane |
//! | `N`, `U`, `W` | as many lanes as `T`: signed, unsigned, and of twice the size |
//! | `I`, `R` | as many `int`s as `T` has lanes, and the result of comparing `T`s |
//! | `i`, `u`, `z`, `h`, `e`, `v` | `int`, `uint`, `size_t`, `half`, `event_t`, `void` |
//! | `c`, `b` | `char4`, `uchar4` |
//! | `m` | `uint4`, with a bit for each work-item of a sub-group |
//! | `G` | the signal whose word is `T` |
//! | `&`, `*`, `@` | before a code, a pointer: to read, to write, and `global` or `local` to write |
//! | `%` | the same, to write even if it is `const`, as drivers allow with a warning |

use super::Form::{self, *};
use crate::types::Scalar::{self, *};

pub struct Row {
    /// Separated by spaces.
    pub names: &'static str,
    pub lanes: &'static [Scalar],
    pub widths: &'static [u8],
    pub patterns: &'static [&'static str],
    pub form: Form,
}

const NUMBERS: &[Scalar] = &[
    Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double,
];
const INTEGERS: &[Scalar] = NUMBERS.split_at(8).0;
const FLOATS: &[Scalar] = &[Half, Float, Double];
const WORDS: &[Scalar] = &[Int, UInt, Long, ULong];
const ANY: &[u8] = &[1, 2, 3, 4, 8, 16];
const VECTORS: &[u8] = &[2, 3, 4, 8, 16];
const BLOCKS: &[u8] = &[1, 2, 4, 8, 16];
const POINTS: &[u8] = &[1, 2, 3, 4];

const fn row(
    names: &'static str,
    lanes: &'static [Scalar],
    widths: &'static [u8],
    patterns: &'static [&'static str],
    form: Form,
) -> Row {
    Row {
        names,
        lanes,
        widths,
        patterns,
        form,
    }
}

const fn fixed(names: &'static str, patterns: &'static [&'static str], form: Form) -> Row {
    row(names, &[Int], &[1], patterns, form)
}

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    fixed("get_work_dim", &["u"], WithIds),
    fixed("get_global_id get_global_size get_global_offset get_local_id get_local_size \
           get_group_id get_num_groups", &["z u"], WithIds),
    fixed("barrier", &["v u"], Barrier),
    fixed("mem_fence read_mem_fence write_mem_fence", &["v u"], Whole),
    fixed("atomic_work_item_fence", &["v u i i"], Library),
    fixed("wait_group_events", &["v i *e"], Barrier),
    row("async_work_group_copy", NUMBERS, ANY, &["e @T &T z e"], WithIds),
    row("async_work_group_strided_copy", NUMBERS, ANY, &["e @T &T z z e"], WithIds),
    row("prefetch", NUMBERS, ANY, &["v &T z"], Whole),

    row("acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc \
         exp exp2 exp10 expm1 fabs floor lgamma log log2 log10 log1p logb rint round rsqrt sin \
         sinh sinpi sqrt tan tanh tanpi tgamma trunc degrees radians sign",
        FLOATS, ANY, &["T T"], EachLane),
    row("atan2 atan2pi copysign fdim fmod hypot maxmag minmag nextafter pow powr remainder",
        FLOATS, ANY, &["T T T"], EachLane),
    row("fmax fmin", FLOATS, ANY, &["T T T", "T T S"], EachLane),
    row("fma mad", FLOATS, ANY, &["T T T T"], EachLane),
    row("fract modf sincos", FLOATS, ANY, &["T T *T"], EachLane),
    row("frexp lgamma_r", FLOATS, ANY, &["T T *I"], EachLane),
    row("remquo", FLOATS, ANY, &["T T T *I"], EachLane),
    row("ilogb", FLOATS, ANY, &["I T"], EachLane),
    row("ldexp", FLOATS, ANY, &["T T I", "T T i"], EachLane),
    row("pown rootn", FLOATS, ANY, &["T T I"], EachLane),
    row("nan", FLOATS, ANY, &["T U"], EachLane),
    row("native_cos native_exp native_exp2 native_exp10 native_log native_log2 native_log10 \
         native_recip native_rsqrt native_sin native_sqrt native_tan",
        &[Float], ANY, &["T T"], EachLane),
    row("native_divide native_powr", &[Float], ANY, &["T T T"], EachLane),
    row("half_cos half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_recip \
         half_rsqrt half_sin half_sqrt half_tan", &[Float], ANY, &["T T"], EachLane),
    row("half_divide half_powr", &[Float], ANY, &["T T T"], EachLane),

    row("abs", INTEGERS, ANY, &["U T"], EachLane),
    row("abs_diff", INTEGERS, ANY, &["U T T"], EachLane),
    row("clz popcount", INTEGERS, ANY, &["T T"], EachLane),
    row("add_sat sub_sat hadd rhadd mul_hi rotate", INTEGERS, ANY, &["T T T"], EachLane),
    row("mad_hi mad_sat", INTEGERS, ANY, &["T T T T"], EachLane),
    row("upsample", INTEGERS.split_at(6).0, ANY, &["W T U"], EachLane),
    row("mul24", &[Int, UInt], ANY, &["T T T"], EachLane),
    row("mad24", &[Int, UInt], ANY, &["T T T T"], EachLane),

    row("ctz", INTEGERS, ANY, &["T T"], Library),
    row("__swap_bytes __reverse_bits", &[UChar, UShort, UInt, ULong], &[1], &["T T"], Library),
    fixed("__dot_bytes", &["u b b", "i c c", "i b c", "i c b"], Library),
    fixed("dot_acc_sat", &["u b b u", "i c c i", "i b c i", "i c b i"], Library),
    fixed("dot_4x8packed_uu_uint", &["u u u"], Library),
    fixed("dot_4x8packed_ss_int dot_4x8packed_us_int dot_4x8packed_su_int", &["i u u"], Library),
    fixed("dot_acc_sat_4x8packed_uu_uint", &["u u u u"], Library),
    fixed("dot_acc_sat_4x8packed_ss_int dot_acc_sat_4x8packed_us_int dot_acc_sat_4x8packed_su_int",
        &["i u u i"], Library),

    row("max min", NUMBERS, ANY, &["T T T", "T T S"], EachLane),
    row("clamp", NUMBERS, ANY, &["T T T T", "T T S S"], EachLane),
    row("mix", FLOATS, ANY, &["T T T T", "T T T S"], EachLane),
    row("step", FLOATS, ANY, &["T T T", "T S T"], EachLane),
    row("smoothstep", FLOATS, ANY, &["T T T T", "T S S T"], EachLane),

    row("cross", FLOATS, &[3, 4], &["T T T"], Whole),
    row("dot distance", FLOATS, POINTS, &["S T T"], Whole),
    row("length", FLOATS, POINTS, &["S T"], Whole),
    row("normalize", FLOATS, POINTS, &["T T"], Whole),
    row("fast_distance", &[Float], POINTS, &["S T T"], Whole),
    row("fast_length", &[Float], POINTS, &["S T"], Whole),
    row("fast_normalize", &[Float], POINTS, &["T T"], Whole),

    row("isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isordered \
         isunordered", FLOATS, ANY, &["R T T"], EachLaneTest),
    row("isfinite isinf isnan isnormal signbit", FLOATS, ANY, &["R T"], EachLaneTest),
    row("any all", &[Char, Short, Int, Long], ANY, &["i T"], Whole),
    row("bitselect", NUMBERS, ANY, &["T T T T"], EachLane),
    row("select", NUMBERS, ANY, &["T T T N", "T T T U"], EachLane),

    // The width is part of these names, and so is the rounding of a store.
    row("vload", NUMBERS, VECTORS, &["T z &S"], Whole),
    row("vstore", NUMBERS, VECTORS, &["v T z *S"], Whole),
    row("vload_half vloada_half", &[Float], ANY, &["T z &h"], Whole),
    row("vstore_half vstorea_half", &[Float, Double], ANY, &["v T z *h"], Whole),

    // Each also has the name `atom_…`.
    row("atomic_add atomic_sub atomic_min atomic_max atomic_and atomic_or atomic_xor",
        WORDS, &[1], &["T @T T"], Whole),
    row("atomic_xchg", &[Int, UInt, Long, ULong, Float], &[1], &["T @T T"], Whole),
    row("atomic_inc atomic_dec", WORDS, &[1], &["T @T"], Whole),
    row("atomic_cmpxchg", WORDS, &[1], &["T @T T T"], Whole),

    fixed("get_sub_group_local_id get_sub_group_size get_max_sub_group_size get_sub_group_id \
           get_num_sub_groups get_enqueued_num_sub_groups", &["u"], Query),
    fixed("get_local_linear_id get_global_linear_id", &["z"], Query),
    fixed("get_enqueued_local_size", &["z u"], Query),
    fixed("sub_group_barrier work_group_barrier", &["v u", "v u i"], Collective),
    row("sub_group_reduce_add sub_group_reduce_min sub_group_reduce_max \
         sub_group_scan_inclusive_add sub_group_scan_inclusive_min sub_group_scan_inclusive_max \
         sub_group_scan_exclusive_add sub_group_scan_exclusive_min sub_group_scan_exclusive_max",
        NUMBERS, &[1], &["T T"], Collective),
    row("work_group_reduce_add work_group_reduce_min work_group_reduce_max \
         work_group_scan_inclusive_add work_group_scan_inclusive_min work_group_scan_inclusive_max \
         work_group_scan_exclusive_add work_group_scan_exclusive_min work_group_scan_exclusive_max",
        NUMBERS.split_at(4).1, &[1], &["T T"], Collective),
    row("work_group_broadcast", NUMBERS.split_at(4).1, &[1], &["T T z", "T T z z", "T T z z z"], Collective),
    row("sub_group_broadcast sub_group_non_uniform_broadcast sub_group_shuffle sub_group_shuffle_xor \
         sub_group_shuffle_up sub_group_shuffle_down intel_sub_group_shuffle intel_sub_group_shuffle_xor",
        NUMBERS, ANY, &["T T u"], Collective),
    row("intel_sub_group_shuffle_up intel_sub_group_shuffle_down", NUMBERS, ANY, &["T T T u"], Collective),
    row("sub_group_broadcast_first", NUMBERS, &[1], &["T T"], Collective),
    fixed("sub_group_any sub_group_all sub_group_non_uniform_any sub_group_non_uniform_all \
           work_group_any work_group_all", &["i i"], Collective),
    row("sub_group_non_uniform_all_equal", NUMBERS, &[1], &["i T"], Collective),
    fixed("sub_group_elect", &["i"], Collective),
    fixed("sub_group_ballot", &["m i"], Collective),
    fixed("sub_group_inverse_ballot", &["i m"], Query),
    fixed("sub_group_ballot_bit_extract", &["i m u"], Query),
    fixed("sub_group_ballot_bit_count sub_group_ballot_inclusive_scan sub_group_ballot_exclusive_scan \
           sub_group_ballot_find_lsb sub_group_ballot_find_msb", &["u m"], Query),
    fixed("get_sub_group_eq_mask get_sub_group_ge_mask get_sub_group_gt_mask get_sub_group_le_mask \
           get_sub_group_lt_mask", &["m"], Query),
    // The width is part of these names.
    row("intel_sub_group_block_read intel_sub_group_block_read_ui", &[UInt], BLOCKS, &["T &S"], Query),
    row("intel_sub_group_block_read_us", &[UShort], BLOCKS, &["T &S"], Query),
    row("intel_sub_group_block_read_uc", &[UChar], BLOCKS, &["T &S"], Query),
    row("intel_sub_group_block_write intel_sub_group_block_write_ui", &[UInt], BLOCKS, &["v %S T"], Query),
    row("intel_sub_group_block_write_us", &[UShort], BLOCKS, &["v %S T"], Query),
    row("intel_sub_group_block_write_uc", &[UChar], BLOCKS, &["v %S T"], Query),
    // What the library makes them of. A last parameter has a bit for each lane that calls.
    fixed("pq_lane_id pq_lane_count pq_lane_group pq_lane_groups pq_lane_activity", &["u"], Whole),
    fixed("pq_lane_read", &["u u u u"], Whole),
    row("pq_lane_ballot", &[ULong], &[1], &["T i u"], Whole),
    fixed("pq_lane_barrier", &["v u"], Whole),

    // For the library.
    fixed("pq_device_fence", &["v"], Whole),
    row("pq_atomic_add_real", &[Float, Double], &[1], &["T @T T"], Whole),

    row("pq_load", &[UInt, ULong], &[1], &["T &G"], Whole),
    row("pq_store", &[UInt, ULong], &[1], &["v @G T"], Whole),
];
