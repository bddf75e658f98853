//! Prints OpenCL C 1.2, which also means the same to a compiler of 2.0 or 3.0.

mod builtin;
mod expression;
mod types;

use std::collections::HashMap;

use super::names;
use super::statement::{Printer, Text};
use crate::features::{INT64_BASE_ATOMICS, INT64_EXTENDED_ATOMICS};
use crate::ir::{Expr, ExprKind, Function, Program};
use crate::source::{Files, Pos};
use crate::{OpenClDialect, analysis, entry_name, literal};

/// With `files`, the text has `#line` directives, for drivers' messages and debuggers.
pub fn print(program: &Program, dialect: OpenClDialect, files: Option<&Files>) -> String {
    let text: String = without_preamble(program, dialect, files);
    let needed =
        (helpers(dialect).iter()).filter(|(names, _)| names.iter().any(|name| text.contains(name)));
    preamble(program, dialect) + &needed.map(|own| own.1).collect::<String>() + &text
}

pub fn without_preamble(
    program: &Program,
    dialect: OpenClDialect,
    files: Option<&Files>,
) -> String {
    let strings = (program.constants.iter()).filter_map(|(id, value)| match &value.kind {
        ExprKind::String(bytes) => Some((*id, &bytes[..])),
        _ => None,
    });
    let mut writer = Writer {
        program,
        dialect,
        files,
        text: Text::default(),
        strings: strings.collect(),
        located: None,
    };
    writer.records();
    for (id, value) in &program.constants {
        if !writer.strings.contains_key(id) {
            writer.declare(*id, Some(value));
        }
    }
    for id in analysis::order(program) {
        writer.function(id);
    }
    writer.text.all
}

struct Writer<'a> {
    program: &'a Program,
    dialect: OpenClDialect,
    files: Option<&'a Files>,
    text: Text,
    /// The variables that stand for string literals, which `printf` wants to see.
    strings: HashMap<usize, &'a [u8]>,
    /// What the last `#line` said, and the count of lines after it was written.
    located: Option<(Pos, usize)>,
}

/// Texts that define functions, each with what the names of those start with. A user's name could
/// only add a needless text.
fn helpers(dialect: OpenClDialect) -> &'static [(&'static [&'static str], &'static str)] {
    const IS_EARLY: (&[&str], &str) = (&["pq_is_early"], include_str!("early.h"));
    match dialect {
        OpenClDialect::Standard => &[
            IS_EARLY,
            (&["pq_lane_"], include_str!("intel_lanes.h")),
            (
                &["pq_freeze"],
                "ulong pq_freeze(ulong x) { volatile ulong kept = x; return kept; }\n",
            ),
        ],
        OpenClDialect::Nvidia => &[
            IS_EARLY,
            (&["pq_lane_"], include_str!("nvidia_lanes.h")),
            (
                &["pq_freeze"],
                "ulong pq_freeze(ulong x) { __asm__(\"\" : \"+l\"(x)); return x; }\n",
            ),
            (
                &["pq_from_half", "pq_to_half"],
                include_str!("nvidia_halves.h"),
            ),
        ],
    }
}

fn preamble(program: &Program, dialect: OpenClDialect) -> String {
    let wide_atomics = program.uses_long_atomics || program.uses_signals;
    let extensions = [
        ("cl_khr_fp64", program.uses_double),
        (INT64_BASE_ATOMICS, wide_atomics),
        (INT64_EXTENDED_ATOMICS, wide_atomics),
    ];
    let mut text = String::new();
    for (name, _) in extensions.iter().filter(|(_, used)| *used) {
        text += &format!("#ifdef {name}\n#pragma OPENCL EXTENSION {name} : enable\n#endif\n");
    }
    if program.no_contraction || dialect == OpenClDialect::Nvidia {
        text += "#pragma OPENCL FP_CONTRACT OFF\n";
    }
    if program.uses_signals {
        text += include_str!("signals.h");
    }
    if program.uses_device_fence {
        if dialect == OpenClDialect::Nvidia {
            text += "#define PQ_NVIDIA\n";
        }
        text += include_str!("fence.h");
    }
    text
}

impl Writer<'_> {
    fn function(&mut self, id: usize) {
        let function: &Function = &self.program.functions[id];
        let params = (function.params.iter()).map(|param| self.declaration(param.variable));
        let mut params: String = params.collect::<Vec<_>>().join(", ");
        if params.is_empty() {
            params += "void";
        }
        let name: String = match function.is_kernel {
            true => entry_name(&function.name),
            false => names::function(self.program, id),
        };
        let mut head = String::from(match function.inlines {
            _ if function.is_kernel => "kernel ",
            Some(true) => "__attribute__((always_inline)) ",
            Some(false) => "__attribute__((noinline)) ",
            None => "",
        });
        if let Some([x, y, z]) = function.required_group.filter(|_| function.is_kernel) {
            head += &format!("__attribute__((reqd_work_group_size({x}, {y}, {z}))) ");
        }
        if function.groups.has_drivers_sub_groups {
            let size: u32 = self.program.sub_group_size(id);
            head += &format!("__attribute__((intel_reqd_sub_group_size({size}))) ");
        }
        head += &self.declarator(&function.result, "", format!("{name}({params})"));
        self.locate(function.pos);
        self.line(head + " {");
        let body = function.defined();
        for &variable in body.locals.iter().chain(&body.temporaries) {
            self.declare(variable, None);
        }
        self.statements(&body.statements);
        self.line("}");
    }
}

impl Printer for Writer<'_> {
    fn text(&mut self) -> &mut Text {
        &mut self.text
    }

    fn expression(&mut self, expr: &Expr) -> String {
        self.operand(expr, expression::COMMA)
    }

    fn condition(&mut self, test: &Expr) -> String {
        self.operand(expression::truth(test), expression::COMMA)
    }

    fn declare(&mut self, id: usize, value: Option<&Expr>) {
        let value = value.map(|value| format!(" = {}", self.initializer(value)));
        self.line(format!(
            "{}{};",
            self.declaration(id),
            value.unwrap_or_default()
        ));
    }

    fn unrolls(&self) -> bool {
        true
    }

    fn locate(&mut self, pos: Pos) {
        let Some(files) = self.files else { return };
        let line: u32 = pos.line.clamp(1, i32::MAX as u32);
        match self.located.filter(|(last, _)| last.file == pos.file) {
            Some((last, at)) if last.line as usize + self.text.lines - at == line as usize => {
                return;
            }
            Some(_) => self.line(format!("#line {line}")),
            None => {
                let name: String = literal::quote(files.name(pos.file).as_bytes());
                self.line(format!("#line {line} {name}"));
            }
        }
        self.located = Some((pos, self.text.lines));
    }
}
