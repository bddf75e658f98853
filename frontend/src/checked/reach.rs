//! The memory that a built-in function reaches through its pointer.

use crate::builtins::Builtin;
use crate::ir::Expr;
use crate::types::{Records, Ty};

/// It reaches `bytes` bytes, which lie that many times its index from the pointer.
pub struct Reach {
    /// Which of the arguments these are.
    pub pointer: usize,
    pub index: Option<usize>,
    pub bytes: u64,
    pub align: u64,
    pub writes: bool,
}

impl Reach {
    /// `None` if it takes no pointer, or is `printf`. No other takes two, once group copies are loops.
    pub fn of(builtin: &Builtin, arguments: &[Expr], ty: &Ty, records: &Records) -> Option<Self> {
        let name: &str = builtin.name;
        let pointer: usize = arguments.iter().position(|own| own.ty.is_pointer())?;
        let layout = records.layout(arguments[pointer].ty.pointee().0)?;
        let moved: Option<&Ty> = match name {
            "printf" => return None,
            _ if name.starts_with("vload") => Some(ty),
            _ if name.starts_with("vstore") => Some(&arguments[0].ty),
            _ => None,
        };
        let width: u8 = moved.map_or(1, Ty::width);
        let is_aligned: bool = name.ends_with("a_half");
        let count: u8 = match is_aligned {
            true => width.next_power_of_two(),
            false => width,
        };
        let bytes: u64 = layout.size * u64::from(count);
        Some(Self {
            pointer,
            index: moved.map(|_| pointer - 1),
            bytes,
            align: if is_aligned { bytes } else { layout.align },
            writes: name != "load" && !name.starts_with("vload"),
        })
    }
}
