//! The names of things in printed text.

use crate::ir::Program;
use crate::types::Ty;

/// The number makes it unique. What every compiler can read of the user's name follows as a help.
fn numbered(prefix: char, number: usize, name: &str) -> String {
    let mut text = format!("{prefix}{number}");
    text.extend((!name.is_empty()).then_some('_'));
    text.extend(
        name.chars()
            .filter(|&c| c.is_ascii_alphanumeric() || c == '_'),
    );
    text
}

pub fn variable(program: &Program, id: usize) -> String {
    numbered('v', id, &program.variables[id].name)
}

pub fn function(program: &Program, id: usize) -> String {
    numbered('f', id, &program.functions[id].name)
}

pub fn field(program: &Program, record: &Ty, index: usize) -> String {
    numbered('m', index, &program.records.field(record, index).name)
}

/// `struct r1` or `union r1`.
pub fn record(program: &Program, id: usize) -> String {
    match program.records.all[id].is_union {
        true => format!("union r{id}"),
        false => format!("struct r{id}"),
    }
}
