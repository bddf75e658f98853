//! The types of OpenCL C, and their layout.

use std::sync::Arc;

use crate::image::{Access, ImageKind};

/// Ordered so that the greater of two promoted types is their common type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

/// Name and size, in the order of the variants.
const SCALARS: [(Scalar, &str, u64); 12] = [
    (Scalar::Bool, "bool", 1),
    (Scalar::Char, "char", 1),
    (Scalar::UChar, "uchar", 1),
    (Scalar::Short, "short", 2),
    (Scalar::UShort, "ushort", 2),
    (Scalar::Int, "int", 4),
    (Scalar::UInt, "uint", 4),
    (Scalar::Long, "long", 8),
    (Scalar::ULong, "ulong", 8),
    (Scalar::Half, "half", 2),
    (Scalar::Float, "float", 4),
    (Scalar::Double, "double", 8),
];

impl Scalar {
    pub fn name(self) -> &'static str {
        SCALARS[self as usize].1
    }

    pub fn size(self) -> u64 {
        SCALARS[self as usize].2
    }

    pub fn bits(self) -> u32 {
        8 * self.size() as u32
    }

    pub fn is_float(self) -> bool {
        self >= Scalar::Half
    }

    pub fn is_signed(self) -> bool {
        matches!(
            self,
            Scalar::Char | Scalar::Short | Scalar::Int | Scalar::Long
        )
    }

    pub fn integer(size: u64, signed: bool) -> Scalar {
        let found = SCALARS[1..]
            .iter()
            .find(|row| row.2 == size && row.0.is_signed() == signed);
        found.map_or(Scalar::ULong, |row| row.0)
    }

    /// The greatest value of this integer type.
    pub fn most(self) -> u64 {
        u64::MAX >> (64 - self.bits() + u32::from(self.is_signed()))
    }

    pub fn promoted(self) -> Scalar {
        self.max(Scalar::Int)
    }

    /// The nearest value of this floating-point type.
    pub fn round(self, value: f64) -> f64 {
        match self {
            Scalar::Float => f64::from(value as f32),
            Scalar::Half if value.abs() >= 65520.0 => f64::INFINITY.copysign(value),
            Scalar::Half if value.is_finite() => {
                let leading = f64::from_bits(value.to_bits() & f64::INFINITY.to_bits());
                let unit = leading.max(1.0 / 16384.0) / 1024.0;
                (value / unit).round_ties_even() * unit
            }
            _ => value,
        }
    }

    /// The nearest value of this integer type.
    pub fn saturate(self, value: i128) -> i128 {
        let most: i128 = self.most().into();
        value.clamp(if self.is_signed() { -most - 1 } else { 0 }, most)
    }

    /// Converts an integer to this integer type.
    pub fn wrap(self, value: i128) -> i128 {
        let spare = 128 - self.bits();
        match self {
            Scalar::Bool => (value != 0).into(),
            _ if self.is_signed() => value << spare >> spare,
            _ => ((value as u128) << spare >> spare) as i128,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Space {
    /// Also what a generic pointer points into, until the pass `address_spaces` knows better.
    #[default]
    Private,
    Global,
    Constant,
    Local,
}

impl Space {
    /// Whether a pointer into this space can stand for one into `other`.
    pub fn holds(self, other: Space) -> bool {
        self == other || self == Space::Private && other != Space::Constant
    }

    pub fn name(self) -> &'static str {
        ["private", "global", "constant", "local"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    pub space: Space,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    /// Only the atomic functions may read or write it.
    pub is_atomic: bool,
}

impl Qualifiers {
    pub fn of(space: Space) -> Qualifiers {
        Qualifiers {
            space,
            ..Qualifiers::default()
        }
    }

    pub fn is_writable(self) -> bool {
        !self.is_const && self.space != Space::Constant
    }
}

/// The qualifiers of an array's elements are those of the array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Void,
    Scalar(Scalar),
    Vector(Scalar, u8),
    Pointer(Arc<Ty>, Qualifiers),
    /// The length is `None` until an initialiser gives it.
    Array(Arc<Ty>, Option<u64>),
    /// An index into [`Records`].
    Record(usize),
    Signal(Scalar),
    Event,
    /// Only while a function is parsed. The IR has a pointer and a shape in its place.
    Image(ImageKind, Access),
}

pub const INT: Ty = Ty::Scalar(Scalar::Int);
pub const UINT: Ty = Ty::Scalar(Scalar::UInt);
pub const ULONG: Ty = Ty::Scalar(Scalar::ULong);
pub const BOOL: Ty = Ty::Scalar(Scalar::Bool);

/// Splits `float4` into `float` and 4, and `float` into itself and 1.
pub fn split_width(name: &str) -> Option<(&str, u8)> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    match &name[stem.len()..] {
        "" => Some((stem, 1)),
        width @ ("2" | "3" | "4" | "8" | "16") => Some((stem, width.parse().ok()?)),
        _ => None,
    }
}

impl Ty {
    /// A scalar if `width` is 1.
    pub fn numeric(lane: Scalar, width: u8) -> Ty {
        if width == 1 {
            Ty::Scalar(lane)
        } else {
            Ty::Vector(lane, width)
        }
    }

    /// The built-in type of this one-word name, if it is the same on every device.
    pub fn named(name: &str) -> Option<Ty> {
        Some(match name {
            "void" => Ty::Void,
            "cl_mem_fence_flags" | "sampler_t" => UINT,
            "event_t" => Ty::Event,
            "pq_signal32" => Ty::Signal(Scalar::UInt),
            "pq_signal64" => Ty::Signal(Scalar::ULong),
            "bool" => BOOL,
            _ if name.starts_with("image") => Ty::Image(ImageKind::named(name)?, Access::Read),
            _ => {
                let (stem, width) = split_width(name)?;
                Ty::numeric(SCALARS[1..].iter().find(|row| row.1 == stem)?.0, width)
            }
        })
    }

    pub fn pointer(self, qualifiers: Qualifiers) -> Ty {
        Ty::Pointer(Arc::new(self), qualifiers)
    }

    /// The lane and width of a scalar or vector.
    pub fn lanes(&self) -> Option<(Scalar, u8)> {
        match *self {
            Ty::Scalar(lane) => Some((lane, 1)),
            Ty::Vector(lane, width) => Some((lane, width)),
            _ => None,
        }
    }

    /// The number of lanes, which is 1 for all but a vector.
    pub fn width(&self) -> u8 {
        self.lanes().map_or(1, |(_, width)| width)
    }

    /// Whether it is a floating-point scalar or vector.
    pub fn is_float(&self) -> bool {
        self.lanes().is_some_and(|(lane, _)| lane.is_float())
    }

    /// Whether it is a `half`, or a vector of them.
    pub fn is_half(&self) -> bool {
        matches!(self.lanes(), Some((Scalar::Half, _)))
    }

    /// Only a scalar is.
    pub fn is_integer(&self) -> bool {
        matches!(self, Ty::Scalar(scalar) if !scalar.is_float())
    }

    pub fn is_vector(&self) -> bool {
        matches!(self, Ty::Vector(..))
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self, Ty::Pointer(..))
    }

    /// Only for a pointer.
    pub fn pointee(&self) -> (&Ty, Qualifiers) {
        match self {
            Ty::Pointer(to, place) => (to, *place),
            _ => unreachable!("only a pointer points"),
        }
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Ty::Array(..) | Ty::Record(_))
    }

    /// What comparing two values of this type gives.
    pub fn truth(&self) -> Ty {
        match *self {
            Ty::Vector(lane, width) => Ty::Vector(Scalar::integer(lane.size(), true), width),
            _ => INT,
        }
    }
}

/// A struct or union.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub tag: Arc<str>,
    /// The first name that a `typedef` gave it.
    pub alias: Option<Arc<str>>,
    pub is_union: bool,
    pub fields: Vec<Field>,
    /// `None` until the closing brace.
    pub layout: Option<Layout>,
    /// How many types it holds within one another.
    pub depth: usize,
    pub holds_pointer: bool,
    /// For a union, whether some initialiser sets a member other than the first.
    pub sets_later_member: bool,
}

#[derive(Clone, Debug)]
pub struct Field {
    /// Empty for an anonymous struct or union.
    pub name: Arc<str>,
    pub ty: Ty,
    pub qualifiers: Qualifiers,
    pub align: u64,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub size: u64,
    pub unpadded_size: u64,
    pub align: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Records {
    /// The size of the device's pointers.
    pub address_bytes: u64,
    pub all: Vec<Record>,
    /// The complete ones, each after those that it holds.
    pub in_order: Vec<usize>,
}

impl Records {
    /// `size_t`.
    pub fn size_type(&self) -> Ty {
        Ty::Scalar(Scalar::integer(self.address_bytes, false))
    }

    /// `ptrdiff_t`.
    pub fn difference_type(&self) -> Ty {
        Ty::Scalar(Scalar::integer(self.address_bytes, true))
    }

    /// The built-in type of this name, if it is as wide as a pointer.
    pub fn address_sized(&self, name: &str) -> Option<Ty> {
        match name {
            "size_t" | "uintptr_t" => Some(self.size_type()),
            "ptrdiff_t" | "intptr_t" => Some(self.difference_type()),
            _ => None,
        }
    }

    /// `None` for an incomplete type.
    pub fn layout(&self, ty: &Ty) -> Option<Layout> {
        let (size, align) = match ty {
            Ty::Void | Ty::Image(..) => return None,
            Ty::Record(id) => return self.all[*id].layout,
            Ty::Scalar(scalar) | Ty::Signal(scalar) => (scalar.size(), scalar.size()),
            Ty::Vector(lane, width) => {
                let size = lane.size() * u64::from(width.next_power_of_two());
                (size, size)
            }
            Ty::Pointer(..) | Ty::Event => (self.address_bytes, self.address_bytes),
            Ty::Array(element, length) => {
                let element = self.layout(element)?;
                (element.size.saturating_mul((*length)?), element.align)
            }
        };
        Some(Layout {
            size,
            unpadded_size: size,
            align,
        })
    }

    pub fn size(&self, ty: &Ty) -> u64 {
        self.layout(ty).map_or(0, |layout| layout.size)
    }

    pub fn align(&self, ty: &Ty) -> u64 {
        self.layout(ty).map_or(1, |layout| layout.align)
    }

    pub fn field(&self, record: &Ty, index: usize) -> &Field {
        match record {
            Ty::Record(id) => &self.all[*id].fields[index],
            _ => unreachable!("only records have members"),
        }
    }

    pub fn depth(&self, ty: &Ty) -> usize {
        match ty {
            Ty::Pointer(inner, _) | Ty::Array(inner, _) => 1 + self.depth(inner),
            Ty::Record(id) => self.all[*id].depth,
            _ => 0,
        }
    }

    pub fn holds_pointer(&self, ty: &Ty) -> bool {
        match ty {
            Ty::Array(element, _) => self.holds_pointer(element),
            Ty::Record(id) => self.all[*id].holds_pointer,
            _ => ty.is_pointer(),
        }
    }

    /// The type as a message shows it.
    pub fn spell(&self, ty: &Ty) -> String {
        match ty {
            Ty::Void => "void".into(),
            Ty::Event => "event_t".into(),
            Ty::Image(kind, access) => format!("{} {}", access.name(), kind.name()),
            Ty::Scalar(scalar) => scalar.name().into(),
            Ty::Vector(lane, width) => format!("{}{width}", lane.name()),
            Ty::Signal(word) => format!("pq_signal{}", word.bits()),
            Ty::Pointer(to, qualifiers) => {
                format!("{} {} *", qualifiers.space.name(), self.spell(to))
            }
            Ty::Array(element, Some(length)) => format!("{}[{length}]", self.spell(element)),
            Ty::Array(element, None) => format!("{}[]", self.spell(element)),
            Ty::Record(id) => {
                let Record { tag, is_union, .. } = &self.all[*id];
                format!("{} {tag}", if *is_union { "union" } else { "struct" })
                    .trim_end()
                    .into()
            }
        }
    }
}
