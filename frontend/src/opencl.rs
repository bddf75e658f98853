//! Writes the preprocessed tokens back as OpenCL C, with the hidden parameter added.

use std::collections::HashMap;
use std::ops::Range;

use crate::analysis::{self, Analysis};
use crate::features::{INT64_BASE_ATOMICS, INT64_EXTENDED_ATOMICS};
use crate::lexer::{Kind, Token};
use crate::source::{Files, Pos};
use crate::tree::{Edit, Parameter, Program};
use crate::types::Ty;
use crate::{HiddenLayout, entry_name, literal};

/// New text for some tokens, and pragmas to put before some, by index.
struct Rewrite<'a> {
    tokens: &'a [Token],
    replaced: HashMap<usize, String>,
    pragmas: HashMap<usize, String>,
}

pub fn write(tokens: &[Token], files: &Files, program: &Program, analysis: &Analysis) -> String {
    let mut rewrite = Rewrite {
        tokens,
        replaced: HashMap::new(),
        pragmas: HashMap::new(),
    };
    for (at, edit) in &program.edits {
        rewrite.apply(*at, edit, program, analysis);
    }
    for &id in &analysis.order {
        let function = &program.functions[id];
        let mut start = String::from("{");
        if function.is_kernel {
            start += &rewrite.prologue(id, program, analysis);
        }
        for param in &function.params {
            start += &rewrite.own_copy(param, program).unwrap_or_default();
        }
        rewrite
            .replaced
            .insert(function.defined().tokens.start, start);
    }
    let mut text = preamble(program);
    let mut last: Option<Pos> = None;
    for (index, token) in tokens.iter().enumerate() {
        let pos = token.pos;
        if let Some(pragma) = rewrite.pragmas.get(&index) {
            text.extend(["\n", pragma]);
            last = None;
        }
        let lines_on = last.filter(|last| last.file == pos.file);
        match lines_on.and_then(|last| pos.line.checked_sub(last.line)) {
            Some(0) => text.push(' '),
            Some(lines @ 1..8) => text.push_str(&"\n".repeat(lines as usize)),
            _ => {
                let name = literal::quote(files.name(pos.file).as_bytes());
                let name = if lines_on.is_some() { "" } else { &name };
                text.push_str(&format!(
                    "\n#line {} {name}\n",
                    pos.line.clamp(1, i32::MAX as u32)
                ));
            }
        }
        match rewrite.replaced.get(&index) {
            Some(replacement) => text.push_str(replacement),
            None => text.push_str(escaped(token).as_deref().unwrap_or(&token.text)),
        }
        last = Some(pos);
    }
    text + "\n"
}

/// A string or character in plain ASCII, which every driver reads as the same bytes.
fn escaped(token: &Token) -> Option<String> {
    match token.kind {
        Kind::String => Some(literal::quote(&literal::bytes(token).ok()?)),
        Kind::Character => Some(format!("'\\{:o}'", literal::character(token).ok()? as u8)),
        _ => None,
    }
}

fn preamble(program: &Program) -> String {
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
    if program.no_contraction {
        text += "#pragma OPENCL FP_CONTRACT OFF\n";
    }
    if program.uses_signals {
        text += include_str!("signals.h");
    }
    text
}

/// The types of the hidden parameters, which go before the text of `write`.
pub fn hidden_types(program: &Program, analysis: &Analysis, layout: HiddenLayout) -> String {
    let mut text = String::new();
    for id in (0..program.functions.len()).filter(|&id| program.functions[id].is_kernel) {
        // A kernel that is only declared has no signature.
        let defined = analysis.kernels.iter().position(|own| own.function == id);
        let align = defined.and_then(|index| analysis.signatures[index].hidden_align(layout));
        let attribute = align.map(|bytes| format!(" __attribute__((aligned({bytes})))"));
        let attribute = attribute.unwrap_or_default();
        let members = hidden_members(program, analysis, id).join(", ");
        if !members.is_empty() {
            text += &format!("typedef struct{attribute} {{ ulong {members}; }} pq_hidden{id};\n");
        }
    }
    text
}

/// The parameters that get a hidden offset, with their indices.
fn offset_params(program: &Program, kernel: usize) -> impl Iterator<Item = (usize, &Parameter)> {
    program.functions[kernel]
        .params
        .iter()
        .enumerate()
        .filter(|(_, own)| analysis::param(program, own).kind.has_offset())
}

fn hidden_members(program: &Program, analysis: &Analysis, kernel: usize) -> Vec<String> {
    let is_padded = !analysis.facts[kernel].observes_groups;
    let sizes = (0..if is_padded { 3 } else { 0 }).map(|axis| format!("size{axis}"));
    let offsets = offset_params(program, kernel).map(|(index, _)| format!("offset{index}"));
    sizes.chain(offsets).collect()
}

impl Rewrite<'_> {
    fn apply(&mut self, at: usize, edit: &Edit, program: &Program, analysis: &Analysis) {
        match *edit {
            Edit::Suffix(suffix) => {
                self.replaced
                    .insert(at, format!("{}{suffix}", self.tokens[at].text));
            }
            Edit::Rename(ref name) => _ = self.replaced.insert(at, name.clone()),
            // A driver may have a built-in, a macro or a library function of the user's name.
            Edit::FunctionName(id) => {
                let name = match &program.functions[id] {
                    kernel if kernel.is_kernel => entry_name(&kernel.name),
                    helper => format!("pq_function_{}", helper.name),
                };
                self.replaced.insert(at, name);
            }
            Edit::Unroll(count) => {
                let count = count.map(|count| format!(" {count}")).unwrap_or_default();
                self.pragmas.insert(at, format!("#pragma unroll{count}"));
            }
            Edit::KernelParams(id) | Edit::KernelArguments(id) => {
                let declares = matches!(edit, Edit::KernelParams(_));
                let hidden = match hidden_members(program, analysis, id).len() {
                    0 => String::new(),
                    _ if declares => format!("pq_hidden{id} pq_hidden"),
                    _ if analysis.facts[id].observes_groups => format!("(pq_hidden{id}){{0}}"),
                    _ => format!("(pq_hidden{id}){{~0UL, ~0UL, ~0UL}}"),
                };
                let follows = !program.functions[id].params.is_empty() && !hidden.is_empty();
                if self.tokens[at - 1].is("void") && !hidden.is_empty() {
                    self.replaced.insert(at - 1, String::new());
                }
                let comma = if follows { ", " } else { "" };
                self.replaced.insert(at, format!("{comma}{hidden})"));
            }
        }
    }

    /// Starts a kernel's body with the guard, and moves each pointer by its offset.
    fn prologue(&mut self, kernel: usize, program: &Program, analysis: &Analysis) -> String {
        let mut text = String::new();
        let facts = analysis.facts[kernel];
        if !facts.observes_groups {
            let axes = 0..if facts.tells_rows_apart { 3 } else { 1 };
            let any = |test: fn(usize) -> String| axes.clone().map(test).collect::<Vec<_>>();
            let is_padded = any(|i| format!("(get_global_size({i}) != pq_hidden.size{i})"));
            let is_outside = any(|i| format!("(get_global_id({i}) >= pq_hidden.size{i})"));
            // The first test is the same for a whole group, so a processor's compiler can still
            // vectorise a grid that needs no padding.
            let tests: [String; 2] = [is_padded, is_outside].map(|tests| tests.join(" | "));
            text += &format!(" if (({})) return;", tests.join(") && ("));
        }
        for (index, param) in offset_params(program, kernel) {
            let variable = &program.variables[param.variable];
            let Ty::Pointer(_, at) = &variable.ty else {
                continue;
            };
            let (name, space) = (&variable.name, at.space.name());
            let moved = |from: &str| {
                format!("({space} void *)(({space} char *){from} + pq_hidden.offset{index})")
            };
            if self.drop_const(param, name) || !variable.qualifiers.is_const {
                text += &format!(" {name} = {};", moved(name));
            } else if let Some((declaration, passed)) = self.rename(param, name) {
                text += &format!(" {declaration} = {};", moved(&passed));
            }
        }
        text
    }

    /// Makes a pointer assignable. Returns false if it is a `typedef` that makes it a pointer.
    fn drop_const(&mut self, param: &Parameter, name: &str) -> bool {
        let Range { start, end } = param.tokens;
        let last = |text: &str, end: usize| (start..end).rfind(|&own| self.tokens[own].is(text));
        let name = last(name, end).unwrap_or(end);
        let bracket = || (name..end).find(|&own| self.tokens[own].is("["));
        let Some(pointer) = last("*", name).or_else(bracket) else {
            return false;
        };
        for own in pointer..end {
            if matches!(&*self.tokens[own].text, "const" | "__const" | "__const__") {
                self.replaced.insert(own, String::new());
            }
        }
        true
    }

    /// Renames a struct parameter that may change, and declares a copy under its name. PoCL 3.1 shares
    /// a kernel's among its work-items, and rusticl 22.3 a function's with its caller.
    fn own_copy(&mut self, param: &Parameter, program: &Program) -> Option<String> {
        let variable = &program.variables[param.variable];
        if !variable.ty.is_aggregate() || !(variable.is_assigned || variable.is_addressed) {
            return None;
        }
        let (declaration, passed) = self.rename(param, &variable.name)?;
        Some(format!(" {declaration} = {passed};"))
    }

    /// Frees a parameter's name. Returns the declaration of a variable like it, and its new name.
    fn rename(&mut self, param: &Parameter, name: &str) -> Option<(String, String)> {
        let at = (param.tokens.clone()).rfind(|&own| self.tokens[own].is(name))?;
        let passed = format!("pq_passed_{name}");
        self.replaced.insert(at, passed.clone());
        let words = self.tokens[param.tokens.clone()]
            .iter()
            .map(|own| &*own.text);
        Some((words.collect::<Vec<_>>().join(" "), passed))
    }
}
