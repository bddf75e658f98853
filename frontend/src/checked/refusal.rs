//! What cannot be checked, mostly because a pointer's bounds could be lost or forged.

use std::collections::HashSet;

use crate::analysis;
use crate::ir::{Expr, ExprKind, Function, Program};
use crate::source::{Fault, Pos};
use crate::types::{Qualifiers, Records, Space, Ty};

pub fn refusal(pos: Pos, what: &str) -> Fault {
    pos.fault(format!("{what} cannot be checked"))
}

/// Nothing looks for a stop between calls, and a few functions can make any number of them.
const MOST_CALLS: u64 = 1 << 20;

/// Each function that cannot be checked, with the first reason.
pub fn flaws(program: &Program) -> Vec<(usize, Fault)> {
    let (rules, mut calls) = (Rules::new(program), vec![0; program.functions.len()]);
    let flaw = |id: usize| {
        let function: &Function = &program.functions[id];
        let callees = analysis::calls(function.defined()).into_iter();
        calls[id] = callees.fold(1, |sum: u64, call| sum.saturating_add(calls[call.0]));
        let endless = "a function that makes over a million calls without a loop";
        let endless = (calls[id] > MOST_CALLS).then(|| refusal(function.pos, endless));
        Some((id, rules.first_in(function).or(endless)?))
    };
    analysis::order(program)
        .into_iter()
        .filter_map(flaw)
        .collect()
}

/// PoCL pads a number to its precision in 64 bytes of stack, and nothing stops the padding to a width.
fn is_wide(mut format: &[u8]) -> bool {
    while let Some(start) = format.iter().position(|own| *own == b'%') {
        format = &format[start + 1..];
        let (mut number, mut most) = (0u32, 1024);
        while let Some(&byte) = format.split_off_first() {
            match byte {
                b'0'..=b'9' => number = 10 * number + u32::from(byte - b'0'),
                b'.' => (number, most) = (0, 64),
                b'-' | b'+' | b' ' | b'#' => {}
                _ => break,
            }
            if number > most {
                return true;
            }
        }
    }
    false
}

struct Rules<'a> {
    program: &'a Program,
    /// By record.
    contents: Vec<Contents>,
    /// The strings that, as formats, would ask too much of a driver.
    wide_formats: HashSet<usize>,
}

/// What a value of some type holds, at any depth of members and elements.
#[derive(Clone, Copy, Default)]
struct Contents {
    flaw: Option<&'static str>,
    private_pointer: bool,
    /// A pointer through which a private pointer could be stored.
    keeps_private: bool,
}

impl Contents {
    fn and(self, other: Self) -> Self {
        Self {
            flaw: self.flaw.or(other.flaw),
            private_pointer: self.private_pointer || other.private_pointer,
            keeps_private: self.keeps_private || other.keeps_private,
        }
    }
}

const SHARED_POINTER: &str = "a pointer that is kept in `global`, `constant` or `local` memory";

impl<'a> Rules<'a> {
    fn new(program: &'a Program) -> Self {
        let records: &Records = &program.records;
        let contents = vec![Contents::default(); records.all.len()];
        let wide = (program.constants.iter())
            .filter(|(_, own)| matches!(&own.kind, ExprKind::String(text) if is_wide(text)));
        let wide_formats: HashSet<usize> = wide.map(|own| own.0).collect();
        let mut rules = Self {
            program,
            contents,
            wide_formats,
        };
        // Twice, as a member may point to a record that is completed later.
        for &id in records.in_order.iter().chain(&records.in_order) {
            let record = &records.all[id];
            let fields = record.fields.iter().map(|own| rules.contents(&own.ty));
            let mut all: Contents = fields.fold(Contents::default(), Contents::and);
            if record.is_union && record.holds_pointer {
                all.flaw = Some("a pointer in a union");
            }
            rules.contents[id] = all;
        }
        rules
    }

    fn contents(&self, ty: &Ty) -> Contents {
        match ty {
            Ty::Array(element, _) => self.contents(element),
            Ty::Record(id) => self.contents[*id],
            Ty::Pointer(to, at) => {
                let (is_private, to_pointers) =
                    (at.space == Space::Private, self.holds_pointer(to));
                Contents {
                    flaw: (to_pointers && !is_private).then_some(SHARED_POINTER),
                    private_pointer: is_private,
                    keeps_private: self.contents(to).private_pointer,
                }
            }
            _ => Contents::default(),
        }
    }

    fn holds_pointer(&self, ty: &Ty) -> bool {
        self.program.records.holds_pointer(ty)
    }

    /// The first thing in the function's own text that cannot be checked.
    fn first_in(&self, function: &Function) -> Option<Fault> {
        let (mut found, mut lent) = (None, None);
        function.defined().each_statement(|statement| {
            for expr in statement.expressions() {
                found = found.take().or_else(|| self.first_within(expr));
                lent = lent.or_else(|| self.own_address(expr));
            }
        });
        let variables = function.variables().into_iter();
        let mut declared = variables.map(|id| &self.program.variables[id]);
        let unused = declared.find_map(|own| self.flaw_of_place(&own.ty, own.qualifiers));
        let dangling = "a pointer to a function's variable that could outlast the call";
        found
            .or(unused.map(|what| refusal(function.pos, what)))
            .or_else(|| {
                Some(refusal(
                    lent.filter(|_| self.could_leak(function))?,
                    dangling,
                ))
            })
    }

    fn first_within(&self, expr: &Expr) -> Option<Fault> {
        if let Some(what) = self.flaw(expr) {
            return Some(refusal(expr.pos, what));
        }
        let compares: bool = matches!(expr.kind, ExprKind::Binary(op, ..) if op.compares());
        (expr.kind.operands().into_iter()).find_map(|own| match &own.kind {
            // It gets the other operand's type, and nothing is reached through it.
            ExprKind::Cast(of) if compares && of.ty.is_pointer() => self.first_within(of),
            _ => self.first_within(own),
        })
    }

    fn flaw_of_place(&self, ty: &Ty, at: Qualifiers) -> Option<&'static str> {
        let is_shared: bool = at.space != Space::Private && self.holds_pointer(ty);
        (self.contents(ty).flaw).or(is_shared.then_some(SHARED_POINTER))
    }

    fn flaw(&self, expr: &Expr) -> Option<&'static str> {
        let of_type = self.flaw_of_place(&expr.ty, expr.place.unwrap_or_default());
        of_type.or_else(|| match &expr.kind {
            ExprKind::Cast(of) => self.flaw_of_cast(of, &expr.ty),
            ExprKind::Builtin(builtin, arguments) if builtin.name == "printf" => {
                let mut pointers = arguments.iter().filter(|own| own.ty.is_pointer());
                let are_literals: bool = pointers.all(|own| self.is_string(own));
                let format: Option<usize> = arguments[0].kind.operands()[0].root();
                match format.is_some_and(|id| self.wide_formats.contains(&id)) {
                    true => Some("a `printf` with a width over 1,024 or a precision over 64"),
                    false => (!are_literals)
                        .then_some("a `printf` of a pointer that is not a string literal"),
                }
            }
            _ => None,
        })
    }

    fn flaw_of_cast(&self, of: &Expr, ty: &Ty) -> Option<&'static str> {
        let Ty::Pointer(to, at) = ty else { return None };
        let (from, was) = match &of.ty {
            _ if of.is_null_pointer() => return None,
            Ty::Array(..) => return None,
            Ty::Pointer(from, was) => (from, was),
            _ => return Some("a pointer that is made from an integer"),
        };
        let either = |test: &dyn Fn(&Ty) -> bool| from != to && (test(from) || test(to));
        if was.space != at.space {
            Some("a cast to another address space")
        } else if at.space == Space::Global && was.is_const && !at.is_const {
            Some("dropping `const`, by a cast or for an atomic function,")
        } else if either(&|ty| matches!(ty, Ty::Signal(_))) {
            Some("a cast of a signal")
        } else if either(&|ty| self.holds_pointer(ty)) {
            Some("a cast of memory that holds pointers")
        } else {
            None
        }
    }

    fn is_string(&self, pointer: &Expr) -> bool {
        let ExprKind::Cast(of) = &pointer.kind else {
            return false;
        };
        let ExprKind::Variable(id) = of.kind else {
            return false;
        };
        let variable = &self.program.variables[id];
        variable.name.is_empty() && variable.qualifiers.space == Space::Constant
    }

    /// Whether a pointer to private memory could get from the function to its caller.
    fn could_leak(&self, function: &Function) -> bool {
        let mut params = (function.params.iter()).map(|own| &self.program.variables[own.variable]);
        self.contents(&function.result).private_pointer
            || params.any(|own| self.contents(&own.ty).keeps_private)
    }

    /// Where it makes a pointer to a private variable, other than to use it at once.
    fn own_address(&self, expr: &Expr) -> Option<Pos> {
        match &expr.kind {
            ExprKind::Deref(pointer) => self.own_address_beside(pointer),
            ExprKind::Cast(of) if !matches!(of.ty, Ty::Array(..)) => self.own_address(of),
            ExprKind::Cast(of) | ExprKind::AddressOf(of) => self.own_address_of(of),
            kind => (kind.operands().into_iter()).find_map(|own| self.own_address(own)),
        }
    }

    /// The same for the address of this place.
    fn own_address_of(&self, place: &Expr) -> Option<Pos> {
        match &place.kind {
            ExprKind::Member(of, _) => self.own_address_of(of),
            ExprKind::Deref(pointer) => self.own_address(pointer),
            _ => (place.place?.space == Space::Private).then_some(place.pos),
        }
    }

    /// The same for a pointer that is used at once, and so only for what it is computed from.
    fn own_address_beside(&self, pointer: &Expr) -> Option<Pos> {
        match &pointer.kind {
            ExprKind::Cast(_) | ExprKind::AddressOf(_) | ExprKind::Binary(..) => {
                let mut operands = pointer.kind.operands().into_iter();
                operands.find_map(|own| match own.ty.is_pointer() {
                    true => self.own_address_beside(own),
                    false => self.own_address(own),
                })
            }
            _ => self.own_address(pointer),
        }
    }
}
