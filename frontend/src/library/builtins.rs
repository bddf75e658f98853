//! Picks the text and the macros that make a built-in function of [`Form::Library`](crate::builtins::Form).

use crate::builtins::Builtin;
use crate::ir::{Expr, Program};
use crate::source::{Pos, Result};
use crate::types::{Records, Scalar, Space, Ty};

struct Macros<'a> {
    records: &'a Records,
    all: Vec<(String, String)>,
}

impl Macros<'_> {
    fn define(&mut self, name: &str, value: impl ToString) {
        self.all.push((name.into(), value.to_string()));
    }

    /// Defines a type, with the functions `AS_` and `TO_` that give one.
    fn define_type(&mut self, name: &str, ty: &Ty) {
        let spelled: String = self.records.spell(ty);
        self.define(&format!("AS_{name}"), format!("as_{spelled}"));
        self.define(&format!("TO_{name}"), format!("convert_{spelled}"));
        self.define(name, spelled);
    }
}

/// Links the function for these types, and returns it. Its text has the result's type as `R`, the
/// parameters' as `A0` and so on, and a macro of `IS_` and the built-in's name.
pub fn implement(
    program: &mut Program,
    builtin: &Builtin,
    arguments: &[Expr],
    result: &Ty,
    pos: Pos,
) -> Result<usize> {
    let mut macros = Macros {
        records: &program.records,
        all: Vec::new(),
    };
    macros.define(&format!("IS_{}", builtin.name), 1);
    macros.define_type("R", result);
    for (index, argument) in arguments.iter().enumerate() {
        macros.define(&format!("A{index}"), program.records.spell(&argument.ty));
    }
    let text: &str = match builtin.name {
        "read_image" | "write_image" => images(&mut macros, builtin, arguments, result),
        name if name.starts_with("atomic_") => atomics(&mut macros, name, &arguments[0].ty, pos)?,
        name => bits(&mut macros, name, arguments, result),
    };
    let all: Vec<(String, String)> = macros.all;
    Ok(super::link(program, text, &all, pos))
}

fn unsigned(ty: &Ty) -> Ty {
    let (lane, width) = ty.lanes().expect("a number");
    Ty::numeric(Scalar::integer(lane.size(), false), width)
}

fn bits(macros: &mut Macros<'_>, name: &str, arguments: &[Expr], result: &Ty) -> &'static str {
    macros.define_type("U", &unsigned(result));
    let signs: Option<&str> = name.split_once("packed_").map(|(_, rest)| rest);
    for (index, (side, factor)) in ["LEFT", "RIGHT"].iter().zip(arguments).enumerate() {
        let is_signed: bool = match signs {
            Some(signs) => signs.as_bytes()[index] == b's',
            None => factor.ty == Ty::Vector(Scalar::Char, 4),
        };
        macros.define(side, if is_signed { "as_char4" } else { "as_uchar4" });
    }
    include_str!("bits.h")
}

fn atomics(macros: &mut Macros<'_>, name: &str, first: &Ty, pos: Pos) -> Result<&'static str> {
    if let Ty::Pointer(word, at) = first {
        macros.define(
            "FLAGS",
            match at.space {
                Space::Global => "CLK_GLOBAL_MEM_FENCE",
                Space::Local => "CLK_LOCAL_MEM_FENCE",
                _ => return pos.fail("an atomic must be in `global` or `local` memory"),
            },
        );
        macros.define("SPACE", at.space.name());
        macros.define_type("T", word);
        macros.define_type("W", &unsigned(word));
        if let Some(operation) = name
            .strip_prefix("atomic_fetch_")
            .filter(|_| word.is_integer())
        {
            macros.define("OPERATION", format!("atomic_{operation}"));
        }
    }
    Ok(include_str!("atomics.h"))
}

fn images(
    macros: &mut Macros<'_>,
    builtin: &Builtin,
    arguments: &[Expr],
    result: &Ty,
) -> &'static str {
    let colour: Option<(Scalar, u8)> = result.lanes().or(arguments[3].ty.lanes());
    let (lane, class) = match colour.expect("a colour is a vector").0 {
        Scalar::Int => (Scalar::Int, "IS_SIGNED"),
        Scalar::UInt => (Scalar::UInt, "IS_UNSIGNED"),
        _ => (Scalar::Float, "IS_FLOAT"),
    };
    macros.define(class, 1);
    macros.define("LANE", lane.name());
    macros.define_type("P", &Ty::Vector(lane, 4));
    macros.define("AXES", builtin.options[0]);
    macros.define("RANK", builtin.options[1]);
    if arguments[3].ty == Ty::Vector(Scalar::Int, 4) {
        macros.define("AT_INTEGERS", 1);
    }
    include_str!("images.h")
}
