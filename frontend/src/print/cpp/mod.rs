//! Prints C++, for the host or for a GPU.
//!
//! The IR is fully typed, so the C++ relies on no overload or conversion of its own.

mod arithmetic;
mod expression;
mod gpu;
mod host;
mod lanes;
mod prelude;

use std::collections::HashMap;

use super::names;
use super::statement::{Printer, Text};
use crate::Dialect;
use crate::analysis::Analysis;
use crate::ir::{Expr, Program, Variable};
use crate::types::{Scalar, Space, Ty};

/// `dialect` is `None` for the host.
pub fn print(program: &Program, dialect: Option<Dialect>) -> String {
    let text: String = without_prelude(program, dialect);
    prelude::for_text(&text, dialect, program.no_contraction) + &text
}

pub fn without_prelude(program: &Program, dialect: Option<Dialect>) -> String {
    let analysis = &Analysis::of(program);
    let mut writer = Writer {
        program,
        analysis,
        dialect,
        text: Text::default(),
        lane_functions: HashMap::new(),
        lane_text: String::new(),
    };
    writer.records();
    writer.constants();
    for &id in &analysis.order {
        writer.function(id);
    }
    for kernel in &program.kernels {
        match dialect {
            Some(_) => writer.gpu_entry(kernel),
            None => writer.host_entry(kernel),
        }
    }
    writer.lane_text + &writer.text.all
}

struct Writer<'a> {
    program: &'a Program,
    analysis: &'a Analysis,
    dialect: Option<Dialect>,
    text: Text,
    /// The number of each function on vectors that `lane_text` defines, by its text.
    lane_functions: HashMap<String, usize>,
    lane_text: String,
}

fn scalar_name(scalar: Scalar) -> String {
    match scalar {
        Scalar::Bool | Scalar::Short | Scalar::Int | Scalar::Float | Scalar::Double => {
            scalar.name().into()
        }
        _ => format!("pq_{}", scalar.name()),
    }
}

/// Arrays are wrapped in a struct, so that every type is a plain prefix and can be assigned.
fn type_name(ty: &Ty) -> String {
    match ty {
        Ty::Void => "void".into(),
        Ty::Image(..) => unreachable!("the parser takes images apart"),
        Ty::Event => "pq_size".into(),
        Ty::Scalar(scalar) | Ty::Signal(scalar) => scalar_name(*scalar),
        Ty::Vector(lane, width) => format!("pq_vector<{}, {width}>", scalar_name(*lane)),
        Ty::Pointer(to, _) => format!("{}*", type_name(to)),
        Ty::Array(element, length) => {
            format!("pq_array<{}, {}>", type_name(element), length.unwrap_or(1))
        }
        Ty::Record(id) => format!("r{id}"),
    }
}

fn aligned(align: u64) -> String {
    if align == 0 {
        String::new()
    } else {
        format!(" __attribute__((aligned({align})))")
    }
}

impl Printer for Writer<'_> {
    fn text(&mut self) -> &mut Text {
        &mut self.text
    }

    fn expression(&mut self, expr: &Expr) -> String {
        self.value(expr)
    }

    /// Apart from its value, because C++ lets no `goto` or `case` pass an initialiser.
    fn declare(&mut self, id: usize, value: Option<&Expr>) {
        let name: String = names::variable(self.program, id);
        let assignment = value.map(|value| format!(" {name} = {};", self.value(value)));
        self.line(format!(
            "{};{}",
            self.declaration(id),
            assignment.unwrap_or_default()
        ));
    }

    fn unrolls(&self) -> bool {
        self.dialect.is_some()
    }
}

impl Writer<'_> {
    /// A variable's type and name.
    fn declaration(&self, id: usize) -> String {
        let Variable {
            ty,
            align,
            qualifiers,
            ..
        } = &self.program.variables[id];
        let natural: u64 = self.program.records.align(ty);

        let constant = if qualifiers.space == Space::Constant {
            " const"
        } else {
            ""
        };
        let align = aligned(if *align > natural { *align } else { 0 });
        format!(
            "{}{constant} {}{align}",
            type_name(ty),
            names::variable(self.program, id)
        )
    }

    fn records(&mut self) {
        let records = &self.program.records;
        for id in 0..records.all.len() {
            self.line(names::record(self.program, id) + ";");
        }
        for &id in &records.in_order {
            let (record, ty) = (&records.all[id], Ty::Record(id));
            let layout = record.layout.expect("only complete records are in order");
            self.line(format!(
                "{} alignas({}) r{id} {{",
                if record.is_union { "union" } else { "struct" },
                layout.align
            ));
            for (index, field) in record.fields.iter().enumerate() {
                let (name, own) = (names::field(self.program, &ty, index), type_name(&field.ty));
                // NVRTC heeds `packed` on a member, but not after the closing brace.
                let packed = if field.align < records.align(&field.ty) {
                    " __attribute__((packed))"
                } else {
                    ""
                };
                self.line(format!("{own} {name}{packed}{};", aligned(field.align)));
                // NVRTC has no designated initialisers.
                if record.sets_later_member {
                    self.line(format!(
                        "PQ_DEVICE constexpr r{id}(pq_member<{index}>, {own} x) : {name}(x) {{}}"
                    ));
                }
            }
            if record.sets_later_member {
                self.line(format!("r{id}() = default;"));
            }
            self.line("};");
            self.line(format!(
                "static_assert(sizeof(r{id}) == {}, \"layout\");",
                layout.size
            ));
        }
    }

    fn constants(&mut self) {
        for (id, value) in &self.program.constants {
            let value = self.value(value);
            self.line(format!(
                "static PQ_DEVICE {} = {value};",
                self.declaration(*id)
            ));
        }
    }

    fn function(&mut self, id: usize) {
        let function = &self.program.functions[id];
        let body = function.defined();
        let ids = self.analysis.facts[id]
            .reads_ids
            .then(|| "const pq_ids& pq".to_string());
        let declared = function
            .params
            .iter()
            .map(|param| self.declaration(param.variable));
        let params = ids
            .into_iter()
            .chain(declared)
            .collect::<Vec<_>>()
            .join(", ");
        let linkage = if function.is_kernel {
            "PQ_INLINE"
        } else {
            "PQ_FN"
        };
        let result = type_name(&function.result);
        self.line(format!(
            "{linkage} {result} {}({params}) {{",
            names::function(self.program, id)
        ));
        for &variable in &body.locals {
            self.line(format!("__shared__ {};", self.declaration(variable)));
        }
        for &temporary in &body.temporaries {
            self.line(format!("{};", self.declaration(temporary)));
        }
        self.statements(&body.statements);
        // In C++, unlike C, to reach the end is undefined even if nobody uses the result.
        if function.result != Ty::Void {
            self.line("return {};");
        }
        self.line("}");
    }
}
