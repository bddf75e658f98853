//! The atomic types and functions of OpenCL C 2.0.

use super::Parser;
use super::specifiers::Declared;
use crate::builtins::{Builtin, constant};
use crate::ir::Expr;
use crate::lexer::Token;
use crate::source::{Pos, Result};
use crate::types::{BOOL, INT, Qualifiers, Records, Scalar, Space, Ty, UINT};

/// The type of this name, if it is an atomic one or one that their functions take.
pub fn named_type(name: &str, records: &Records) -> Option<Declared> {
    if matches!(name, "memory_order" | "memory_scope") {
        return Some(Declared::new(UINT, Qualifiers::default()));
    }
    let ty = match name.strip_prefix("atomic_")? {
        "flag" => INT,
        word @ ("int" | "uint" | "long" | "ulong" | "float" | "double") => Ty::named(word)?,
        other => records.address_sized(other)?,
    };
    let qualifiers = Qualifiers {
        is_atomic: true,
        ..Qualifiers::default()
    };
    Some(Declared::new(ty, qualifiers))
}

/// What a function takes between the pointer and the orders.
#[derive(Clone, Copy)]
enum Operands {
    /// Nothing; the library's function gets this.
    Fixed(i128),
    Value,
    ExpectedAndDesired,
}

/// The library's function, its operands, and the result if that is not the old value.
fn function(name: &str) -> Option<(&'static str, Operands, Option<Ty>)> {
    let fetches = [
        "atomic_fetch_add",
        "atomic_fetch_sub",
        "atomic_fetch_min",
        "atomic_fetch_max",
        "atomic_fetch_and",
        "atomic_fetch_or",
        "atomic_fetch_xor",
    ];
    Some(match name {
        "atomic_load" => ("atomic_load", Operands::Fixed(0), None),
        "atomic_exchange" => ("atomic_exchange", Operands::Value, None),
        "atomic_store" => ("atomic_exchange", Operands::Value, Some(Ty::Void)),
        "atomic_flag_test_and_set" => ("atomic_exchange", Operands::Fixed(1), Some(BOOL)),
        "atomic_flag_clear" => ("atomic_exchange", Operands::Fixed(0), Some(Ty::Void)),
        "atomic_compare_exchange_strong" | "atomic_compare_exchange_weak" => (
            "atomic_compare_exchange",
            Operands::ExpectedAndDesired,
            None,
        ),
        _ => (
            fetches.into_iter().find(|own| *own == name)?,
            Operands::Value,
            None,
        ),
    })
}

pub fn is_function(name: &str) -> bool {
    name == "atomic_init" || function(name.strip_suffix("_explicit").unwrap_or(name)).is_some()
}

impl Parser<'_> {
    /// `None` if the function cannot take these arguments.
    pub(super) fn atomic_call(&mut self, name: &Token, arguments: &[Expr]) -> Result<Option<Expr>> {
        let [
            pointer @ Expr {
                ty: Ty::Pointer(word, at),
                ..
            },
            rest @ ..,
        ] = arguments
        else {
            return Ok(None);
        };
        let is_word = matches!(**word, Ty::Scalar(lane) if lane.size() >= 4);
        let can_write = at.is_writable() || name.text.starts_with("atomic_load");
        if !is_word || !can_write || at.space == Space::Constant {
            return Ok(None);
        }
        let (word, pos) = (&**word, name.pos);
        let pointer = pointer
            .clone()
            .cast(&word.clone().pointer(Qualifiers::of(at.space)));
        let explicit = name.text.strip_suffix("_explicit");
        let Some((function, operands, result)) = function(explicit.unwrap_or(&name.text)) else {
            let [value] = rest else { return Ok(None) };
            let target = self.deref(pointer)?;
            let stored = self.assign(None, target, value.clone(), pos)?;
            return Ok(Some(stored.cast(&Ty::Void)));
        };
        let is_bitwise = ["_and", "_or", "_xor"]
            .iter()
            .any(|end| function.ends_with(end));
        if is_bitwise && !word.is_integer() {
            return Ok(None);
        }
        self.require_long_atomics(name, word)?;
        let (mut passed, mut ty, mut orders) = (vec![pointer], word.clone(), 1);
        let rest = match (operands, rest) {
            (Operands::Fixed(value), _) => {
                passed.push(Expr::constant(value, word, pos));
                rest
            }
            (Operands::Value, [value, rest @ ..]) => {
                passed.push(self.convert(value.clone(), word)?);
                rest
            }
            (Operands::ExpectedAndDesired, [expected, desired, rest @ ..]) if matches!(&expected.ty, Ty::Pointer(to, at) if **to == *word && at.is_writable()) =>
            {
                passed.extend([expected.clone(), self.convert(desired.clone(), word)?]);
                (ty, orders) = (BOOL, 2);
                rest
            }
            _ => return Ok(None),
        };
        let counts = if explicit.is_some() {
            orders..=orders + 1
        } else {
            0..=0
        };
        if !counts.contains(&rest.len()) {
            return Ok(None);
        }
        for index in 0..=orders {
            passed.push(match rest.get(index) {
                Some(given) => self.convert(given.clone(), &INT)?,
                None if index < orders => known("memory_order_seq_cst", pos),
                None => known("memory_scope_device", pos),
            });
        }
        self.open_function(pos)?;
        let before = self.in_order(&mut passed)?;
        let call = Expr::builtin(Builtin::library(function, true), passed, ty.clone(), pos);
        Ok(Some(call.cast(&result.unwrap_or(ty)).after(before)))
    }

    /// As OpenCL C 2.0 has it, they need both extensions.
    fn require_long_atomics(&self, name: &Token, word: &Ty) -> Result<()> {
        let has_them = self.features.int64_base_atomics && self.features.int64_extended_atomics;
        if has_them || self.program.records.size(word) == Scalar::Int.size() {
            return Ok(());
        }
        name.pos.fail(format!(
            "`{}` on 64 bits is not supported by this device, which lacks 64-bit atomics",
            name.text
        ))
    }
}

fn known(name: &str, pos: Pos) -> Expr {
    constant(name, pos).expect("it is in the table")
}
