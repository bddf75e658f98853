//! Calls of built-in functions, under the names that OpenCL C gives them for these types.

use super::Writer;
use crate::builtins::{Builtin, ROUNDINGS};
use crate::ir::Expr;
use crate::types::Ty;

const FENCES: [&str; 4] = [
    "0",
    "CLK_LOCAL_MEM_FENCE",
    "CLK_GLOBAL_MEM_FENCE",
    "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE",
];

/// What a name ends in for a vector of this type.
fn width(ty: &Ty) -> String {
    match ty {
        Ty::Vector(_, width) => width.to_string(),
        _ => String::new(),
    }
}

fn rounding(mode: u8, default: u8) -> &'static str {
    if mode == default {
        ""
    } else {
        ROUNDINGS[usize::from(mode)]
    }
}

impl Writer<'_> {
    pub(super) fn builtin(&self, builtin: &Builtin, arguments: &[Expr], ty: &Ty) -> String {
        let mut texts: Vec<String> = self.arguments(arguments);
        if (builtin.name.ends_with("barrier") || builtin.name.ends_with("mem_fence"))
            && let Some(flags @ 0..4) = arguments.first().and_then(Expr::integer)
        {
            texts[0] = FENCES[flags as usize].into();
        }
        // Everywhere else a `half` is a `ushort`.
        if builtin.name.ends_with("_half")
            && let Some(Ty::Pointer(_, at)) = arguments.last().map(|own| &own.ty)
        {
            let last: usize = texts.len() - 1;
            texts[last] = format!("({} half *)({})", at.space.name(), texts[last]);
        }
        format!(
            "{}({})",
            self.builtin_name(builtin, arguments, ty),
            texts.join(", ")
        )
    }

    fn builtin_name(&self, builtin: &Builtin, arguments: &[Expr], ty: &Ty) -> String {
        let (name, options) = (builtin.name, &builtin.options);
        let word_bits = || match &arguments[0].ty {
            Ty::Pointer(to, _) => 8 * self.program.records.size(to),
            _ => 0,
        };
        match name {
            "as" => format!("as_{}", self.type_name(ty)),
            "convert" => {
                let saturation: &str = if options[0] == 1 { "_sat" } else { "" };
                let rounding: &str = rounding(options[1], (!ty.is_float()).into());
                format!("convert_{}{saturation}{rounding}", self.type_name(ty))
            }
            _ if name.starts_with("lane_") => format!("pq_{name}"),
            "from_half" | "to_half" => format!("pq_{name}{}", width(ty)),
            "select_lane" => "select".into(),
            "device_fence" | "freeze" | "is_early" => format!("pq_{name}"),
            "agreed" => String::new(),
            // Not every driver has these two for scalars.
            "vloada_half" if !ty.is_vector() => "vload_half".into(),
            "vstorea_half" if !arguments[0].ty.is_vector() => {
                format!("vstore_half{}", rounding(options[0], 0))
            }
            "vload" | "vload_half" | "vloada_half" => format!("{name}{}", width(ty)),
            "vstore" | "vstore_half" | "vstorea_half" => {
                let rounding: &str = rounding(options.first().map_or(0, |mode| *mode), 0);
                format!("{name}{}{rounding}", width(&arguments[0].ty))
            }
            "load" | "store" => format!("pq_{name}{}", word_bits()),
            _ if name.starts_with("atomic_") && word_bits() == 64 => name.replace("atomic", "atom"),
            _ => name.into(),
        }
    }
}
