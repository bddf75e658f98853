//! The number types, and their arithmetic as the kernels do it.

use std::convert::identity;
use std::fmt::Debug;
use std::ops::Div;

use polyqueue::Pod;

/// `half::f16`, `f32`, `f64`, `i32` or `u32`.
pub trait Element: Number {}

/// `half::f16`, `f32` or `f64`.
pub trait Float: Element + Div<Output = Self> {}

/// What the kernels need of a type. Users cannot name it, which seals [`Element`].
#[doc(hidden)]
pub trait Number: Pod + Debug + PartialOrd + Send + Sync + Into<f64> {
    /// What sums and products are kept in until they are stored: `f32` for `f16`, and else the type itself.
    type Wide: Element;

    /// The type's name in OpenCL C.
    const C_TYPE: &str;
    /// The OpenCL C type to calculate in: unsigned for integers, since signed overflow is undefined.
    const C_WRAPPING: &str;
    const IS_FLOAT: bool;
    const LOWEST: Self;
    const HIGHEST: Self;

    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn from_f64(value: f64) -> Self;
    fn widen(self) -> Self::Wide;
    fn narrow(value: Self::Wide) -> Self;
}

macro_rules! float {
    ($type:ty, $c_type:literal, $wide:ty, $narrow:expr, $from_f64:expr) => {
        impl Element for $type {}
        impl Float for $type {}
        impl Number for $type {
            type Wide = $wide;

            const C_TYPE: &str = $c_type;
            const C_WRAPPING: &str = <$wide>::C_TYPE;
            const IS_FLOAT: bool = true;
            const LOWEST: Self = Self::NEG_INFINITY;
            const HIGHEST: Self = Self::INFINITY;

            fn plus(self, other: Self) -> Self {
                self + other
            }
            fn minus(self, other: Self) -> Self {
                self - other
            }
            fn times(self, other: Self) -> Self {
                self * other
            }
            fn from_f64(value: f64) -> Self {
                $from_f64(value)
            }
            fn widen(self) -> $wide {
                self.into()
            }
            fn narrow(value: $wide) -> Self {
                $narrow(value)
            }
        }
    };
}

macro_rules! integer {
    ($type:ty, $c_type:literal) => {
        impl Element for $type {}
        impl Number for $type {
            type Wide = Self;

            const C_TYPE: &str = $c_type;
            const C_WRAPPING: &str = "uint";
            const IS_FLOAT: bool = false;
            const LOWEST: Self = Self::MIN;
            const HIGHEST: Self = Self::MAX;

            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            fn times(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }
            fn from_f64(value: f64) -> Self {
                value as Self
            }
            fn widen(self) -> Self {
                self
            }
            fn narrow(value: Self) -> Self {
                value
            }
        }
    };
}

#[cfg(feature = "half")]
float!(half::f16, "half", f32, Self::from_f32, half::f16::from_f64);
float!(f32, "float", f32, identity, |value| value as f32);
float!(f64, "double", f64, identity, identity);
integer!(i32, "int");
integer!(u32, "uint");

/// The smaller of two numbers; NaN only if both are.
pub(crate) fn lesser<T: Element>(a: T, b: T) -> T {
    if b < a || is_nan(a) { b } else { a }
}

/// The larger of two numbers; NaN only if both are.
pub(crate) fn greater<T: Element>(a: T, b: T) -> T {
    if b > a || is_nan(a) { b } else { a }
}

fn is_nan<T: Element>(value: T) -> bool {
    value.partial_cmp(&value).is_none()
}
