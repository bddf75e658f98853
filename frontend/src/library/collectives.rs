//! The macros that choose a function of `collectives.h`.

use super::link;
use crate::features::SubGroups;
use crate::ir::{Expr, Program};
use crate::types::{Scalar, Ty, UINT};

/// How the work-items of a sub-group exchange values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exchange {
    /// As some of this many lanes of the hardware, dealt out in the order of their ids.
    Lanes(u32),
    /// As the driver's own sub-group.
    Driver,
    /// Through `local` memory, between barriers.
    Memory,
}

/// What a kernel's sub-groups are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    pub width: u32,
    pub exchange: Exchange,
}

impl Shape {
    /// The width is a power of two.
    pub fn new(hardware: SubGroups, width: u32) -> Shape {
        let exchange: Exchange = match hardware {
            _ if width == 1 => Exchange::Lanes(1),
            SubGroups::Warps(lanes) if width <= lanes => Exchange::Lanes(lanes),
            SubGroups::Intel(widths) if widths & width != 0 => Exchange::Driver,
            _ => Exchange::Memory,
        };
        Shape { width, exchange }
    }

    /// The parts in which a `work_group_` function works. A scan needs them in the order of the ids.
    pub fn of_work_group(hardware: SubGroups) -> Shape {
        match hardware {
            SubGroups::Warps(lanes) => Shape::new(hardware, lanes),
            _ => Shape::new(SubGroups::Absent, 32),
        }
    }
}

/// The type of what a call exchanges, reads or writes.
pub fn value_type(call: &Expr) -> &Ty {
    let mut types = call
        .kind
        .operands()
        .into_iter()
        .chain([call])
        .map(|own| &own.ty);
    types.find(|ty| ty.lanes().is_some()).unwrap_or(&UINT)
}

/// `converges` if it is certain that the whole sub-group makes the call.
pub fn collective(
    program: &mut Program,
    name: &str,
    call: &Expr,
    shape: Shape,
    converges: bool,
) -> usize {
    let arguments: Vec<&Expr> = call.kind.operands();
    let ty: &Ty = value_type(call);
    let (lane, count) = ty.lanes().expect("it is a number");
    let name: &str = name.trim_start_matches("intel_");
    let (stem, operation) = match name.rsplit_once('_') {
        Some((stem, last @ ("add" | "min" | "max"))) => (stem, Some(last)),
        _ => (
            name,
            matches!(name, "work_group_any" | "work_group_all").then_some("add"),
        ),
    };
    let (flag, words) = (format!("IS_{stem}"), program.records.size(ty).div_ceil(4));
    let slot: Scalar = if lane == Scalar::Half {
        Scalar::Float
    } else {
        lane.promoted()
    };
    let mut macros: Vec<(&str, String)> = vec![
        (&flag, String::new()),
        ("T", program.records.spell(ty)),
        ("COUNT", count.to_string()),
        ("SLOT", slot.name().into()),
        ("WORDS", words.to_string()),
        ("ARGUMENTS", arguments.len().to_string()),
        ("WIDTH", shape.width.to_string()),
        ("CONVERGES", u8::from(converges).to_string()),
    ];
    match shape.exchange {
        Exchange::Lanes(lanes) => macros.push(("LANES", lanes.to_string())),
        Exchange::Driver => {
            macros.extend([("LANES", "WIDTH".into()), ("BY_DRIVER", String::new())])
        }
        Exchange::Memory => {}
    }
    if let Some(stem) = name.strip_prefix("sub_group_block_") {
        let flag: &str = if stem.starts_with("read") {
            "READS_BLOCK"
        } else {
            "WRITES_BLOCK"
        };
        let pointer: &Ty = &arguments[0].ty;
        let constant: &str = if pointer.pointee().1.is_const {
            "const "
        } else {
            ""
        };
        macros.extend([
            (flag, String::new()),
            (
                "POINTER",
                constant.to_owned() + &program.records.spell(pointer),
            ),
        ]);
    }
    if let Some(operation) = operation {
        let combination: String = match operation {
            "add" => "a + b".into(),
            _ if lane.is_float() => format!("f{operation}(a, b)"),
            _ => format!("{operation}(a, b)"),
        };
        macros.extend([
            ("COMBINE", combination),
            ("IDENTITY", identity(operation, lane)),
        ]);
    }
    link(program, include_str!("collectives.h"), &macros, call.pos)
}

fn identity(operation: &str, ty: Scalar) -> String {
    let most: u64 = ty.most();
    match operation {
        "min" if ty.is_float() => "INFINITY".into(),
        "max" if ty.is_float() => "-INFINITY".into(),
        "min" => format!("{most}ul"),
        "max" if ty.is_signed() => format!("~{most}ul"),
        _ => "0".into(),
    }
}
