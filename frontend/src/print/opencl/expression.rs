//! Expressions as OpenCL C, with no more parentheses than they need.

use super::Writer;
use crate::ir::{Expr, ExprKind};
use crate::operator::Op;
use crate::print::names;
use crate::types::{BOOL, Scalar, Ty};
use crate::{OpenClDialect, literal};

/// How tightly an expression binds. The binary operators lie between `CHOICE` and `PREFIX`.
type Level = u8;

pub const COMMA: Level = 0;
const ASSIGNMENT: Level = 1;
const CHOICE: Level = 2;
const PREFIX: Level = 13;
const POSTFIX: Level = 14;

fn level(op: Op) -> Level {
    CHOICE + op.precedence()
}

/// A test without its conversion to `bool`, where C would not miss that.
pub fn truth(test: &Expr) -> &Expr {
    match &test.kind {
        ExprKind::Cast(of) if test.ty == BOOL && of.ty.is_integer() => of,
        _ => test,
    }
}

fn integer(value: i128, ty: Scalar) -> (String, Level) {
    let suffix: &str = match ty {
        Scalar::Int => "",
        Scalar::UInt => "u",
        Scalar::Long => "L",
        Scalar::ULong => "UL",
        _ => return (format!("({}){value}", ty.name()), PREFIX),
    };
    match value {
        // The least value has no literal.
        _ if ty.wrap(-value) == value && value < 0 => {
            (format!("({}{suffix} - 1)", value + 1), POSTFIX)
        }
        ..0 => (format!("{value}{suffix}"), PREFIX),
        _ => (format!("{value}{suffix}"), POSTFIX),
    }
}

fn float(value: f64, ty: &Ty) -> (String, Level) {
    let is_double: bool = *ty == Ty::Scalar(Scalar::Double);
    let number = |value: f64| match is_double {
        true => format!("{value:?}"),
        false => format!("{:?}f", value as f32),
    };
    if value.is_finite() {
        return (number(value), PREFIX);
    }
    // NVIDIA's own infinities and PoCL 3.1's NAN are not constant expressions.
    let dividend: f64 = if value.is_nan() { 0.0 } else { value.signum() };
    (format!("({} / {})", number(dividend), number(0.0)), POSTFIX)
}

/// The selector of these lanes of a vector. Only `hi` and `odd` reach the fourth lane of three.
fn selector(of: &Ty, lanes: &[u8]) -> String {
    let digits = |lane: &dyn Fn(u8) -> u8| -> String {
        lanes
            .iter()
            .map(|&own| format!("{:x}", lane(own)))
            .collect()
    };
    if !matches!(of, Ty::Vector(_, 3)) || !lanes.contains(&3) {
        return format!("s{}", digits(&|lane| lane));
    }
    let half: &str = if lanes.contains(&1) { "odd" } else { "hi" };
    match lanes {
        [1 | 2, 3] => half.into(),
        _ => format!("{half}.s{}", digits(&|lane| (lane == 3).into())),
    }
}

impl Writer<'_> {
    /// In parentheses, unless it binds at least as tightly as `least`.
    pub(super) fn operand(&self, expr: &Expr, least: Level) -> String {
        match self.bare(expr) {
            (text, level) if level < least => format!("({text})"),
            (text, _) => text,
        }
    }

    pub(super) fn arguments<'e>(&self, all: impl IntoIterator<Item = &'e Expr>) -> Vec<String> {
        (all.into_iter().map(|own| self.operand(own, ASSIGNMENT))).collect()
    }

    /// What follows the `=` of a declaration.
    pub(super) fn initializer(&self, value: &Expr) -> String {
        let ExprKind::Aggregate(elements) = &value.kind else {
            return self.operand(value, ASSIGNMENT);
        };
        let (mut texts, mut next) = (Vec::new(), 0);
        for (&index, element) in elements {
            let designator: String = match value.ty {
                _ if index == next => String::new(),
                Ty::Array(..) => format!("[{index}] = "),
                _ => format!(
                    ".{} = ",
                    names::field(self.program, &value.ty, index as usize)
                ),
            };
            texts.push(designator + &self.initializer(element));
            next = index + 1;
        }
        format!("{{{}}}", texts.join(", "))
    }

    fn bare(&self, expr: &Expr) -> (String, Level) {
        let ty: &Ty = &expr.ty;
        let postfix: String = match &expr.kind {
            ExprKind::Integer(value) => return integer(*value, ty.lanes().expect("a number").0),
            ExprKind::Float(value) => return float(*value, ty),
            ExprKind::String(bytes) => literal::quote(bytes),
            ExprKind::Variable(id) => match self.strings.get(id) {
                Some(bytes) => literal::quote(bytes),
                None => names::variable(self.program, *id),
            },
            ExprKind::Negate(of) => return (format!("-{}", self.operand(of, POSTFIX)), PREFIX),
            ExprKind::Binary(op, a, b) => return self.binary(*op, a, b),
            ExprKind::MulAdd(all) if self.dialect == OpenClDialect::Nvidia => {
                format!("fma({})", self.arguments(&**all).join(", "))
            }
            // Not `fma`, which is slow where the hardware lacks it, nor `mad`, which may be inexact.
            ExprKind::MulAdd(all) => {
                let (product, _) = self.binary(Op::Mul, &all[0], &all[1]);
                let term: String = self.operand(&all[2], level(Op::Add) + 1);
                return (format!("{product} + {term}"), level(Op::Add));
            }
            ExprKind::Assign(target, value) => {
                let (target, value) = (
                    self.operand(target, PREFIX),
                    self.operand(value, ASSIGNMENT),
                );
                return (format!("{target} = {value}"), ASSIGNMENT);
            }
            ExprKind::Conditional(all) => {
                let test: String = self.operand(truth(&all[0]), CHOICE + 1);
                let [yes, no] = [1, 2].map(|arm| self.operand(&all[arm], CHOICE));
                return (format!("{test} ? {yes} : {no}"), CHOICE);
            }
            ExprKind::Sequence(all) if all.len() == 1 => return self.bare(&all[0]),
            ExprKind::Sequence(all) => return (self.arguments(all).join(", "), COMMA),
            ExprKind::Cast(of) => return self.cast(of, ty),
            ExprKind::AddressOf(of) => return (format!("&{}", self.operand(of, POSTFIX)), PREFIX),
            ExprKind::Deref(pointer) => match &pointer.kind {
                ExprKind::Binary(Op::Add, base, index) => {
                    format!(
                        "{}[{}]",
                        self.operand(base, POSTFIX),
                        self.operand(index, COMMA)
                    )
                }
                _ => return (format!("*{}", self.operand(pointer, PREFIX)), PREFIX),
            },
            ExprKind::Member(of, index) => {
                let name: String = names::field(self.program, &of.ty, *index);
                format!("{}.{name}", self.operand(of, POSTFIX))
            }
            ExprKind::Lane(of, index) => {
                let vector: String = self.operand(of, POSTFIX);
                match index.literal_lane(&of.ty) {
                    Some(lane) => format!("{vector}.{}", selector(&of.ty, &[lane])),
                    None => format!("{vector}[{}]", self.operand(index, COMMA)),
                }
            }
            ExprKind::Swizzle(of, lanes) => {
                format!("{}.{}", self.operand(of, POSTFIX), selector(&of.ty, lanes))
            }
            ExprKind::Vector(parts) => {
                let parts: String = self.arguments(parts).join(", ");
                return (format!("({})({parts})", self.type_name(ty)), PREFIX);
            }
            ExprKind::Aggregate(_) => format!("({}){}", self.type_name(ty), self.initializer(expr)),
            ExprKind::Call(id, arguments) => {
                let name: String = names::function(self.program, *id);
                format!("{name}({})", self.arguments(arguments).join(", "))
            }
            ExprKind::Builtin(builtin, arguments) => self.builtin(builtin, arguments, ty),
        };
        (postfix, POSTFIX)
    }

    fn binary(&self, op: Op, a: &Expr, b: &Expr) -> (String, Level) {
        let [a, b] = [a, b].map(|own| if op.is_logical() { truth(own) } else { own });
        // Compilers warn of the precedence of these, and the warnings would bury an error.
        let is_doubted = |own: &Expr| {
            let is_other = matches!(own.kind, ExprKind::Binary(inner, ..) if inner != op);
            is_other
                && matches!(
                    op,
                    Op::Shl | Op::Shr | Op::BitAnd | Op::BitXor | Op::BitOr | Op::Or
                )
        };
        let least = |own: &Expr, least: Level| if is_doubted(own) { PREFIX } else { least };
        let left: String = self.operand(a, least(a, level(op)));
        let right: String = self.operand(b, least(b, level(op) + 1));
        (format!("{left} {} {right}", op.text()), level(op))
    }

    fn cast(&self, of: &Expr, to: &Ty) -> (String, Level) {
        let operand: String = match to {
            _ if matches!(of.ty, Ty::Array(..)) => return self.bare(of),
            // A null pointer may be of another address space, and an event can only be made of `0`.
            Ty::Pointer(..) | Ty::Event if of.is_null() => "0".into(),
            Ty::Vector(..) => format!("({})", self.operand(of, ASSIGNMENT)),
            _ => self.operand(of, PREFIX),
        };
        (format!("({}){operand}", self.type_name(to)), PREFIX)
    }
}
