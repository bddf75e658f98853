//! Every way to make an expression. To cover more of the language, write a [`Form`] and list it here.

mod conversions;
mod floats;
mod halves;
mod integers;
mod operators;
mod vectors;

use crate::builder::Form;

/// What the forms need before the kernel.
pub const DECLARATIONS: [&str; 2] = [floats::DECLARATIONS, halves::DECLARATIONS];

/// One that is listed twice is twice as likely.
pub const FORMS: &[Form] = &[
    operators::unary,
    operators::arithmetic,
    operators::arithmetic,
    operators::arithmetic,
    operators::shift,
    operators::comparison,
    operators::comparison_after_overflow,
    operators::product_then_sum,
    operators::choice,
    operators::compound_assignment,
    operators::increment,
    operators::size,
    conversions::cast,
    conversions::cast,
    conversions::convert,
    conversions::convert,
    conversions::convert,
    conversions::round_trip,
    conversions::reinterpret,
    conversions::load_half,
    conversions::store_half,
    vectors::literal,
    vectors::swizzle,
    vectors::assigned_lanes,
    vectors::shuffle,
    vectors::select,
    vectors::any_or_all,
    integers::function,
    integers::function,
    integers::magnitude,
    integers::bounds,
    integers::product_of_24_bits,
    integers::upsample,
    floats::exact_function,
    floats::exact_function,
    floats::bounds,
    floats::second_result,
    floats::exponent,
    floats::test,
    floats::special_case,
    halves::arithmetic,
    halves::arithmetic,
];
