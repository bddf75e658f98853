//! Writes a program as C++, for the host or for a GPU.
//!
//! The tree is fully typed, so the C++ relies on no overload or conversion of its own. Every name of
//! the user's gets a numbered prefix, and so can clash with no keyword and no header.

mod arithmetic;
mod barriers;
mod expression;
mod frame;
mod fusion;
mod gpu;
mod host;
mod lanes;
mod prelude;
mod statement;
mod uniform;

use std::collections::HashMap;

use crate::Dialect;
use crate::analysis::Analysis;
use crate::tree::{Program, Variable};
use crate::types::{Scalar, Space, Ty};

/// `dialect` is `None` for the host.
pub fn write(program: &Program, analysis: &Analysis, dialect: Option<Dialect>) -> String {
    let mut writer = Writer {
        program,
        analysis,
        dialect,
        out: String::new(),
        lane_functions: HashMap::new(),
        lane_text: String::new(),
        locals: analysis
            .kernels
            .iter()
            .flat_map(|kernel| kernel.locals.iter().copied())
            .collect(),
        function: 0,
        in_constant: false,
        machine: None,
    };
    writer.records();
    writer.constants();
    for &id in &analysis.order {
        if dialect.is_some() || !analysis.facts[id].has_barrier {
            writer.function(id);
        }
    }
    for (kernel, signature) in analysis.kernels.iter().zip(&analysis.signatures) {
        match dialect {
            Some(_) => writer.gpu_entry(kernel, signature),
            None => writer.host_entry(kernel, signature),
        }
    }
    let text = writer.lane_text + &writer.out;
    prelude::for_text(&text, dialect, program.no_contraction) + &text
}

struct Writer<'a> {
    program: &'a Program,
    analysis: &'a Analysis,
    dialect: Option<Dialect>,
    out: String,
    /// The number of each function on vectors that `lane_text` defines, by its text.
    lane_functions: HashMap<String, usize>,
    lane_text: String,
    /// The offset of each `local` variable.
    locals: HashMap<usize, u64>,
    /// The function being written.
    function: usize,
    /// Set while the value of a `constant` variable is written, which the compiler must work out.
    in_constant: bool,
    /// Set while a kernel with barriers is written for the host.
    machine: Option<barriers::Machine>,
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

impl Writer<'_> {
    fn line(&mut self, text: impl AsRef<str>) {
        self.out.extend([text.as_ref(), "\n"]);
    }

    fn variable_name(&self, id: usize) -> String {
        format!("v{id}_{}", self.program.variables[id].name)
    }

    fn function_name(&self, id: usize) -> String {
        format!("f{id}_{}", self.program.functions[id].name)
    }

    fn field_name(&self, record: &Ty, index: usize) -> String {
        let Ty::Record(id) = record else {
            unreachable!("only records have members")
        };
        format!(
            "m{index}_{}",
            self.program.records.all[*id].fields[index].name
        )
    }

    /// A variable's type and name.
    fn declaration(&self, id: usize) -> String {
        let Variable {
            ty,
            align,
            qualifiers,
            ..
        } = &self.program.variables[id];
        let natural = self
            .program
            .records
            .layout(ty)
            .map_or(1, |layout| layout.align);

        let constant = if qualifiers.space == Space::Constant {
            " const"
        } else {
            ""
        };
        let align = aligned(if *align > natural { *align } else { 0 });
        format!(
            "{}{constant} {}{align}",
            type_name(ty),
            self.variable_name(id)
        )
    }

    fn records(&mut self) {
        let records = &self.program.records;
        let keyword = |id: usize| {
            if records.all[id].is_union {
                "union"
            } else {
                "struct"
            }
        };
        for id in 0..records.all.len() {
            self.line(format!("{} r{id};", keyword(id)));
        }
        for &id in &records.in_order {
            let (record, ty) = (&records.all[id], Ty::Record(id));
            let layout = record.layout.expect("only complete records are in order");
            self.line(format!(
                "{} alignas({}) r{id} {{",
                keyword(id),
                layout.align
            ));
            for (index, field) in record.fields.iter().enumerate() {
                let (name, own) = (self.field_name(&ty, index), type_name(&field.ty));
                // NVRTC heeds `packed` on a member, but not after the closing brace.
                let is_packed = records
                    .layout(&field.ty)
                    .is_some_and(|own| field.align < own.align);
                let packed = if is_packed {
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
        self.in_constant = true;
        for (id, value) in &self.program.constants {
            let value = self.value(value);
            self.line(format!(
                "static PQ_DEVICE {} = {value};",
                self.declaration(*id)
            ));
        }
        self.in_constant = false;
    }

    fn function(&mut self, id: usize) {
        let function = &self.program.functions[id];
        let body = function.defined();
        self.function = id;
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
            self.function_name(id)
        ));
        for variable in body.variables.clone() {
            if self.dialect.is_some() && self.locals.contains_key(&variable) {
                self.line(format!("__shared__ {};", self.declaration(variable)));
            }
        }
        for &temporary in &body.temporaries {
            self.line(format!("{};", self.declaration(temporary)));
        }
        self.block(&body.statements);
        // In C++, unlike C, to reach the end is undefined even if nobody uses the result.
        self.line(if function.result == Ty::Void {
            "}"
        } else {
            "return {};\n}"
        });
    }
}
