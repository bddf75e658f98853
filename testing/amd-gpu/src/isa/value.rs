//! The types as which instructions see the bits of a register.

use half::f16;

pub trait Value: Copy + Default + PartialOrd + Send + Sync + 'static {
    const BITS: u32;
    /// As in a mnemonic, such as `u32`.
    const NAME: &str;

    /// From the low bits.
    fn from_raw(bits: u64) -> Self;
    /// Extended with zeros.
    fn raw(self) -> u64;

    /// The bits of an inline constant such as 0.5, for an operand of this type.
    fn float_constant(value: f64) -> u64 {
        match Self::BITS {
            64 => value.to_bits(),
            _ => (value as f32).to_bits().into(),
        }
    }

    /// The bits of a 32-bit literal, for an operand of this type.
    fn literal(bits: u32) -> u64 {
        bits.into()
    }

    /// After the output modifiers, which only floats take.
    fn modified(self, _factor: f64, _clamp: bool) -> Option<Self> {
        None
    }
}

pub trait Integer: Value + Ord {
    /// Its value. That of a large `u64` wraps.
    fn wide(self) -> i64;
    fn saturate(value: i64) -> Self;
}

/// Sums, products, quotients and roots in `f64` round to the narrower types as if directly.
pub trait Float: Value {
    const MIN_NORMAL: f64;
    fn wide(self) -> f64;
    fn round(value: f64) -> Self;

    fn fma(self, b: Self, c: Self) -> Self {
        Self::round(self.wide().mul_add(b.wide(), c.wide()))
    }
}

macro_rules! integers {
    ($($ty:ident as $unsigned:ident),*) => {$(
        impl Value for $ty {
            const BITS: u32 = $ty::BITS;
            const NAME: &str = stringify!($ty);

            fn from_raw(bits: u64) -> Self {
                bits as $ty
            }

            fn raw(self) -> u64 {
                self as $unsigned as u64
            }

            fn literal(bits: u32) -> u64 {
                if $ty::MIN == 0 { bits.into() } else { bits as i32 as u64 }
            }
        }

        impl Integer for $ty {
            fn wide(self) -> i64 {
                self as i64
            }

            fn saturate(value: i64) -> Self {
                value.try_into().unwrap_or(if value < 0 { $ty::MIN } else { $ty::MAX })
            }
        }
    )*};
}

integers!(
    u16 as u16, i16 as u16, u32 as u32, i32 as u32, u64 as u64, i64 as u64
);

macro_rules! floats {
    ($($ty:ident as $unsigned:ident),*) => {$(
        impl Value for $ty {
            const BITS: u32 = $unsigned::BITS;
            const NAME: &str = stringify!($ty);

            fn from_raw(bits: u64) -> Self {
                Self::from_bits(bits as $unsigned)
            }

            fn raw(self) -> u64 {
                self.to_bits().into()
            }

            fn float_constant(value: f64) -> u64 {
                <Self as Float>::round(value).raw()
            }

            /// It is the high half of a double.
            fn literal(bits: u32) -> u64 {
                u64::from(bits) << $unsigned::BITS.saturating_sub(32)
            }

            fn modified(self, factor: f64, clamp: bool) -> Option<Self> {
                let value = self.wide() * factor;
                Some(Float::round(match clamp {
                    true if value > 0.0 => value.min(1.0),
                    true => 0.0,
                    false => value,
                }))
            }
        }
    )*};
}

floats!(f16 as u16, f32 as u32, f64 as u64);

impl Float for f16 {
    const MIN_NORMAL: f64 = f16::MIN_POSITIVE.to_f64_const();

    fn wide(self) -> f64 {
        self.to_f64()
    }

    /// By way of an `f32` that is rounded to odd, so that rounding twice does no harm.
    fn round(value: f64) -> Self {
        let nearest = value as f32;
        let is_inexact = value.is_finite() && f64::from(nearest) != value;
        let overshot = f64::from(nearest).abs() > value.abs();
        let odd = (nearest.to_bits() - u32::from(overshot)) | u32::from(is_inexact);
        f16::from_f32(f32::from_bits(odd))
    }
}

impl Float for f32 {
    const MIN_NORMAL: f64 = f32::MIN_POSITIVE as f64;

    fn wide(self) -> f64 {
        self.into()
    }

    fn round(value: f64) -> Self {
        value as f32
    }

    fn fma(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }
}

impl Float for f64 {
    const MIN_NORMAL: f64 = f64::MIN_POSITIVE;

    fn wide(self) -> f64 {
        self
    }

    fn round(value: f64) -> Self {
        value
    }
}
