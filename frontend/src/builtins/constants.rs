//! The named constants that the parser knows. Unlike a macro, each gives way to a program's own name.

use std::f64::consts;

use crate::image::{ChannelOrder, ChannelType};
use crate::ir::Expr;
use crate::source::Pos;
use crate::types::Scalar;

const INTEGERS: &[(&str, i32)] = &[
    ("CLK_LOCAL_MEM_FENCE", 1),
    ("CLK_GLOBAL_MEM_FENCE", 2),
    ("FP_ILOGB0", i32::MIN),
    ("FP_ILOGBNAN", i32::MAX),
    ("HALF_DIG", 3),
    ("HALF_MANT_DIG", 11),
    ("HALF_MAX_10_EXP", 4),
    ("HALF_MAX_EXP", 16),
    ("HALF_MIN_10_EXP", -4),
    ("HALF_MIN_EXP", -13),
    ("HALF_RADIX", 2),
    ("CLK_IMAGE_MEM_FENCE", 4),
    ("memory_order_relaxed", 0),
    ("memory_order_acquire", 2),
    ("memory_order_release", 3),
    ("memory_order_acq_rel", 4),
    ("memory_order_seq_cst", 5),
    ("memory_scope_work_item", 0),
    ("memory_scope_work_group", 1),
    ("memory_scope_device", 2),
    ("memory_scope_all_devices", 3),
    ("memory_scope_all_svm_devices", 3),
    ("memory_scope_sub_group", 4),
    ("CLK_NORMALIZED_COORDS_FALSE", 0),
    ("CLK_NORMALIZED_COORDS_TRUE", 1),
    ("CLK_ADDRESS_NONE", 0),
    ("CLK_ADDRESS_CLAMP_TO_EDGE", 2),
    ("CLK_ADDRESS_CLAMP", 4),
    ("CLK_ADDRESS_REPEAT", 6),
    ("CLK_ADDRESS_MIRRORED_REPEAT", 8),
    ("CLK_FILTER_NEAREST", 0x10),
    ("CLK_FILTER_LINEAR", 0x20),
    ("CLK_R", ChannelOrder::R as i32),
    ("CLK_A", ChannelOrder::A as i32),
    ("CLK_RG", ChannelOrder::Rg as i32),
    ("CLK_RA", ChannelOrder::Ra as i32),
    ("CLK_RGBA", ChannelOrder::Rgba as i32),
    ("CLK_BGRA", ChannelOrder::Bgra as i32),
    ("CLK_ARGB", ChannelOrder::Argb as i32),
    ("CLK_ABGR", ChannelOrder::Abgr as i32),
    ("CLK_INTENSITY", ChannelOrder::Intensity as i32),
    ("CLK_LUMINANCE", ChannelOrder::Luminance as i32),
    ("CLK_RGB", 0x10b4),
    ("CLK_Rx", 0x10ba),
    ("CLK_RGx", 0x10bb),
    ("CLK_RGBx", 0x10bc),
    ("CLK_SNORM_INT8", ChannelType::Snorm8 as i32),
    ("CLK_SNORM_INT16", ChannelType::Snorm16 as i32),
    ("CLK_UNORM_INT8", ChannelType::Unorm8 as i32),
    ("CLK_UNORM_INT16", ChannelType::Unorm16 as i32),
    ("CLK_SIGNED_INT8", ChannelType::I8 as i32),
    ("CLK_SIGNED_INT16", ChannelType::I16 as i32),
    ("CLK_SIGNED_INT32", ChannelType::I32 as i32),
    ("CLK_UNSIGNED_INT8", ChannelType::U8 as i32),
    ("CLK_UNSIGNED_INT16", ChannelType::U16 as i32),
    ("CLK_UNSIGNED_INT32", ChannelType::U32 as i32),
    ("CLK_HALF_FLOAT", ChannelType::F16 as i32),
    ("CLK_FLOAT", ChannelType::F32 as i32),
    ("CLK_UNORM_SHORT_565", 0x10d4),
    ("CLK_UNORM_SHORT_555", 0x10d5),
    ("CLK_UNORM_INT_101010", 0x10d6),
];

const HALVES: &[(&str, f64)] = &[
    ("HALF_MAX", 65504.0),
    ("HALF_MIN", 1.0 / 16384.0),
    ("HALF_EPSILON", 1.0 / 1024.0),
    ("M_E_H", consts::E),
    ("M_LOG2E_H", consts::LOG2_E),
    ("M_LOG10E_H", consts::LOG10_E),
    ("M_LN2_H", consts::LN_2),
    ("M_LN10_H", consts::LN_10),
    ("M_PI_H", consts::PI),
    ("M_PI_2_H", consts::FRAC_PI_2),
    ("M_PI_4_H", consts::FRAC_PI_4),
    ("M_1_PI_H", consts::FRAC_1_PI),
    ("M_2_PI_H", consts::FRAC_2_PI),
    ("M_2_SQRTPI_H", consts::FRAC_2_SQRT_PI),
    ("M_SQRT2_H", consts::SQRT_2),
    ("M_SQRT1_2_H", consts::FRAC_1_SQRT_2),
];

fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|row| row.0 == name).map(|row| row.1)
}

pub fn constant(name: &str, pos: Pos) -> Option<Expr> {
    let integer = find(INTEGERS, name).map(|value| Expr::int(value.into(), pos));
    integer.or_else(|| Some(Expr::float(find(HALVES, name)?, Scalar::Half, pos)))
}

/// Each that is written in capitals is a macro that expands to itself, for `#ifdef` to find.
pub fn constant_macros() -> String {
    let names = INTEGERS.iter().map(|row| row.0);
    (names.chain(HALVES.iter().map(|row| row.0)))
        .filter(|name| name.starts_with(char::is_uppercase))
        .map(|name| format!("#define {name} {name}\n"))
        .collect()
}
