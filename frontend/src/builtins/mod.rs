//! Resolves a call of a built-in function to its types, and to a function of the C++ prelude.

mod constants;
pub mod overload;
pub mod table;

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::ir::{Expr, Program};
use crate::lexer::Token;
use crate::source::Result;
use crate::types::{Records, Scalar, Space, Ty, split_width};
pub use constants::{constant, constant_macros};
use overload::{Candidate, Miss};
use table::Row;

/// How the prelude's function is applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Once to each lane.
    EachLane,
    /// Once to each lane. It gives a `bool`, which in a vector sets all bits or none.
    EachLaneTest,
    /// To the arguments as they are.
    Whole,
    /// To the work-item's ids, and then the arguments.
    WithIds,
    /// Not at all: each target has its own way to wait for the group.
    Barrier,
    /// Not at all: a pass puts a function of the library in its place.
    Library,
    /// Not at all: a pass lowers it. The work-items of a sub-group or work-group call it together.
    Collective,
    /// Not at all: the same pass lowers it, but it waits for nobody.
    Query,
}

#[derive(Clone, Debug)]
pub struct Builtin {
    /// Without what says its types, and without `pq_`.
    pub name: &'static str,
    pub form: Form,
    /// Whether its first template argument is the result's type, or its lane for [`Form::EachLane`].
    pub is_told_result: bool,
    /// Further template arguments.
    pub options: Vec<u8>,
    pub has_effects: bool,
    /// Whether its first argument must point to `global` or `local` memory. Its first option, if it has
    /// any, tells whether that is `local`.
    pub needs_shared_memory: bool,
}

impl Builtin {
    pub fn new(name: &'static str, form: Form) -> Builtin {
        Builtin {
            name,
            form,
            is_told_result: false,
            options: Vec::new(),
            has_effects: false,
            needs_shared_memory: false,
        }
    }

    fn told_result(self) -> Builtin {
        Builtin {
            is_told_result: true,
            ..self
        }
    }

    /// `select` on vectors, which looks only at each lane's top bit.
    pub fn select_lanes() -> Builtin {
        Builtin::new("select_lane", Form::EachLane)
    }

    /// `convert_`. It rounds to nearest for a floating result and towards zero for an integer, unless told.
    pub fn convert(to: Scalar, saturates: bool, rounding: Option<u8>) -> Builtin {
        Builtin {
            options: vec![
                saturates.into(),
                rounding.unwrap_or((!to.is_float()).into()),
            ],
            ..Builtin::new("convert", Form::EachLane).told_result()
        }
    }

    pub fn library(name: &'static str, has_effects: bool) -> Builtin {
        Builtin {
            has_effects,
            ..Builtin::new(name, Form::Library)
        }
    }

    pub fn printf() -> Builtin {
        Builtin {
            has_effects: true,
            ..Builtin::new("printf", Form::Whole)
        }
    }

    /// Whether only the library may call it, as not every target has it.
    pub fn is_internal(&self) -> bool {
        self.name.starts_with("lane_") || matches!(self.name, "device_fence" | "atomic_add_real")
    }

    pub fn is_collective(&self) -> bool {
        matches!(self.form, Form::Collective | Form::Query)
    }

    /// Whether it is a fault if only part of a sub-group makes this call.
    pub fn needs_every_lane(&self) -> bool {
        let for_any_lanes = ["shuffle", "ballot", "non_uniform", "elect", "first"];
        !for_any_lanes.iter().any(|part| self.name.contains(part))
    }

    pub fn observes_groups(&self) -> bool {
        matches!(self.form, Form::WithIds | Form::Barrier)
            && !matches!(
                self.name,
                "get_global_id" | "get_global_offset" | "get_work_dim"
            )
    }
}

pub struct Resolved {
    pub builtin: Builtin,
    pub params: Vec<Ty>,
    pub result: Ty,
}

static BY_NAME: LazyLock<HashMap<&str, &Row>> = LazyLock::new(|| {
    let names = |row: &'static Row| row.names.split_whitespace().map(move |name| (name, row));
    table::ROWS.iter().flat_map(names).collect()
});

/// The suffixes, in the order of the prelude's `pq_rounding`.
pub const ROUNDINGS: [&str; 4] = ["_rte", "_rtz", "_rtp", "_rtn"];

fn split_rounding(name: &str) -> (&str, Option<u8>) {
    let found = (0..)
        .zip(ROUNDINGS)
        .find_map(|(mode, suffix)| Some((name.strip_suffix(suffix)?, mode)));
    found.map_or((name, None), |(stem, mode)| (stem, Some(mode)))
}

pub fn resolve(name: &Token, arguments: &[Expr], program: &Program) -> Result<Resolved> {
    let (text, records) = (&*name.text, &program.records);
    let found = if let Some(target) = text.strip_prefix("convert_") {
        conversion(target, arguments)
    } else if let Some(target) = text.strip_prefix("as_") {
        reinterpretation(target, arguments, records)
    } else if matches!(text, "shuffle" | "shuffle2") {
        shuffle(text, arguments).ok_or(Miss::NoFit)
    } else if is_image_function(text) {
        Err(Miss::NoFit)
    } else {
        from_table(text, arguments, program.features.double, records)
    };
    found.map_err(|miss| miss.explain(name, arguments, records))
}

pub fn is_image_function(name: &str) -> bool {
    ["read_image", "write_image", "get_image_"]
        .iter()
        .any(|own| name.starts_with(own))
}

type Outcome = std::result::Result<Resolved, Miss>;

fn from_table(text: &str, arguments: &[Expr], double: bool, records: &Records) -> Outcome {
    let (stem, rounding) = split_rounding(text);
    let (stem, width) = match split_width(stem) {
        Some((stem, width)) if stem.starts_with('v') || stem.contains("_block_") => {
            (stem, Some(width))
        }
        _ => (stem, None),
    };
    let is_bytes = |value: &Expr| matches!(value.ty, Ty::Vector(Scalar::Char | Scalar::UChar, 4));
    let stem = match stem {
        "dot" if arguments.iter().any(is_bytes) => "__dot_bytes".into(),
        _ => stem.replacen("atom_", "atomic_", 1),
    };
    let stores_half = stem.starts_with("vstore") && stem.ends_with("half");
    let known = BY_NAME
        .get_key_value(&*stem)
        .filter(|_| stores_half || rounding.is_none());
    let (&name, row) = known.ok_or(Miss::Unknown)?;

    // Otherwise `half` would make `sqrt(2)` ambiguous on a device without `double`.
    let asks_for_half = arguments.iter().any(|value| match &value.ty {
        Ty::Pointer(to, _) => to.is_half(),
        ty if name == "nan" => matches!(ty.lanes(), Some((Scalar::UShort, _))),
        ty => ty.is_half(),
    });
    let has = |lane| (double || lane != Scalar::Double) && (asks_for_half || lane != Scalar::Half);
    let allowed = |lane, own| has(lane) && width.is_none_or(|w| w == own);
    let candidates = overload::candidates(row, arguments, &records.size_type(), allowed);
    let Candidate {
        item: result,
        params,
        ..
    } = overload::best(candidates)?;

    let mut builtin = Builtin::new(name.trim_start_matches("pq_"), row.form);
    builtin.is_told_result = name.starts_with("vload") || name == "upsample";
    builtin.has_effects = result == Ty::Void || row.patterns[0].contains(['*', '@', 'G']);
    builtin.has_effects |= row.form == Form::Collective || name.starts_with("pq_lane_");
    builtin.needs_shared_memory = row.patterns[0].contains('@');
    if name == "select" && result.is_vector() {
        builtin = Builtin::select_lanes();
    } else if stores_half {
        builtin.options.push(rounding.unwrap_or(0));
    } else if let Some(Ty::Pointer(_, at)) = params.first()
        && (name.starts_with("atomic") || name.starts_with("async"))
    {
        builtin.options.push((at.space == Space::Local).into());
    }
    Ok(Resolved {
        builtin,
        params,
        result,
    })
}

/// The `half_` functions are the exact ones, as they need a wider range than `native_` ones have.
pub fn prelude_name(name: &str) -> &str {
    name.trim_start_matches("half_")
}

fn numeric_type(name: &str) -> Option<(Scalar, u8)> {
    Ty::named(name)?
        .lanes()
        .filter(|(lane, _)| *lane != Scalar::Bool)
}

fn conversion(target: &str, arguments: &[Expr]) -> Outcome {
    let (target, rounding) = split_rounding(target);
    let name = target.strip_suffix("_sat").unwrap_or(target);
    let saturates = name != target;
    let known = numeric_type(name).filter(|(lane, _)| !(saturates && lane.is_float()));
    let (lane, width) = known.ok_or(Miss::Unknown)?;
    let [value] = arguments else {
        return Err(Miss::NoFit);
    };
    let from = match value.ty.lanes() {
        Some((Scalar::Bool, 1)) if width == 1 => Scalar::Int,
        Some((from, own)) if from != Scalar::Bool && [1, width].contains(&own) => from,
        _ => return Err(Miss::NoFit),
    };
    let builtin = Builtin::convert(lane, saturates, rounding);
    Ok(Resolved {
        builtin,
        params: vec![Ty::numeric(from, width)],
        result: Ty::numeric(lane, width),
    })
}

fn reinterpretation(target: &str, arguments: &[Expr], records: &Records) -> Outcome {
    let numeric = numeric_type(target).map(|(lane, width)| Ty::numeric(lane, width));
    let result = numeric
        .or(records.address_sized(target))
        .ok_or(Miss::Unknown)?;
    match arguments {
        [Expr { ty, .. }] if ty.lanes().is_some() && records.size(ty) == records.size(&result) => {
            let builtin = Builtin::new("as", Form::Whole).told_result();
            Ok(Resolved {
                builtin,
                params: vec![ty.clone()],
                result,
            })
        }
        _ => Err(Miss::NoFit),
    }
}

fn shuffle(name: &str, arguments: &[Expr]) -> Option<Resolved> {
    let params: Vec<Ty> = arguments
        .iter()
        .map(|argument| argument.ty.clone())
        .collect();
    let (name, from, mask) = match (name, &params[..]) {
        ("shuffle", [from, mask]) => ("shuffle", from, mask),
        ("shuffle2", [from, second, mask]) if from == second => ("shuffle2", from, mask),
        _ => return None,
    };
    let ((lane, from_width), (index, width)) = (from.lanes()?, mask.lanes()?);
    let fits = index == Scalar::integer(lane.size(), false)
        && [from_width, width]
            .iter()
            .all(|width| matches!(width, 2 | 4 | 8 | 16));
    let builtin = Builtin::new(name, Form::Whole).told_result();
    fits.then_some(Resolved {
        builtin,
        params,
        result: Ty::Vector(lane, width),
    })
}
