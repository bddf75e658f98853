//! The typed syntax tree. Every conversion in it is explicit, and compound assignments, increments
//! and the order of side effects are spelled out with temporaries.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use crate::builtins::Builtin;
use crate::operator::Op;
use crate::source::Pos;
use crate::types::{Qualifiers, Records, Space, Ty};

#[derive(Default)]
pub struct Program {
    pub records: Records,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    /// The variables in `constant` memory, with their values, in source order.
    pub constants: Vec<(usize, Expr)>,
    /// Changes that the OpenCL text needs, by token index.
    pub edits: Vec<(usize, Edit)>,
    pub uses_double: bool,
    pub uses_signals: bool,
    pub uses_long_atomics: bool,
    /// Whether `a * b + c` must round twice.
    pub no_contraction: bool,
}

pub enum Edit {
    /// Text to join to the token's end.
    Suffix(&'static str),
    /// Text in place of the token's.
    Rename(String),
    /// This function's name, where it is declared or called.
    FunctionName(usize),
    /// The parenthesis that closes a declaration of this kernel's parameters.
    KernelParams(usize),
    /// The parenthesis that closes a call of this kernel.
    KernelArguments(usize),
    /// An unrolling hint for the loop that starts here.
    Unroll(Option<u32>),
}

pub struct Variable {
    /// Empty for a temporary or a string.
    pub name: Arc<str>,
    pub ty: Ty,
    pub qualifiers: Qualifiers,
    /// What it needs beyond its type's own alignment, or 0.
    pub align: u64,
    /// The literal that a `const` scalar holds.
    pub known: Option<Expr>,
    /// Whether it is written after its declaration.
    pub is_assigned: bool,
    pub is_addressed: bool,
}

impl Variable {
    /// Whether only an expression that names it can read or change it.
    pub fn is_unaliased(&self) -> bool {
        self.qualifiers.space == Space::Private && !(self.is_addressed || self.ty.is_aggregate())
    }
}

#[derive(Clone)]
pub struct Parameter {
    pub variable: usize,
    /// The type's name in the source.
    pub spelling: String,
    pub tokens: Range<usize>,
}

pub struct Function {
    pub name: Arc<str>,
    pub pos: Pos,
    pub result: Ty,
    pub params: Vec<Parameter>,
    pub is_kernel: bool,
    pub required_group: Option<[usize; 3]>,
    pub body: Option<Body>,
}

#[derive(Default)]
pub struct Body {
    pub statements: Vec<Stmt>,
    /// From brace to brace.
    pub tokens: Range<usize>,
    /// Everything that it declares, its temporaries too.
    pub variables: Range<usize>,
    pub temporaries: Vec<usize>,
    pub calls: Vec<(usize, Pos)>,
    pub labels: BTreeSet<Arc<str>>,
    pub barriers: usize,
    pub observes_groups: bool,
    pub reads_ids: bool,
    pub tells_rows_apart: bool,
}

pub enum Stmt {
    Expr(Expr),
    Declare(usize, Option<Expr>),
    Block(Vec<Stmt>),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    Loop(Box<Loop>),
    Switch(Expr, Vec<Stmt>),
    /// `None` is `default`.
    Case(Option<Expr>),
    Label(Arc<str>),
    Goto(Arc<str>),
    Break,
    Continue,
    Return(Option<Expr>),
}

pub struct Loop {
    pub test: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Vec<Stmt>,
    /// True for `do`.
    pub tests_last: bool,
    pub unroll: Option<Option<u32>>,
}

#[derive(Clone)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Ty,
    pub pos: Pos,
    /// The qualifiers of an lvalue.
    pub place: Option<Qualifiers>,
    pub has_effects: bool,
    pub height: usize,
}

#[derive(Clone)]
pub enum ExprKind {
    Integer(i128),
    Float(f64),
    /// The value of a string literal's array, without its last zero.
    String(Vec<u8>),
    Variable(usize),
    Negate(Box<Expr>),
    /// Both operands have one type, unless one is a pointer.
    Binary(Op, Box<Expr>, Box<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    /// With a scalar test.
    Conditional(Box<[Expr; 3]>),
    /// Evaluates each in turn, and gives the last.
    Sequence(Vec<Expr>),
    /// Also from a scalar to a vector, and from an array to its first element's address.
    Cast(Box<Expr>),
    AddressOf(Box<Expr>),
    Deref(Box<Expr>),
    Member(Box<Expr>, usize),
    /// One lane of a vector, by any integer expression.
    Lane(Box<Expr>, Box<Expr>),
    /// Two or more lanes.
    Swizzle(Box<Expr>, Vec<u8>),
    /// A vector literal, of scalars and shorter vectors.
    Vector(Vec<Expr>),
    /// An array or record by element. What is left out is zero.
    Aggregate(BTreeMap<u64, Expr>),
    Call(usize, Vec<Expr>),
    Builtin(Builtin, Vec<Expr>),
}

impl ExprKind {
    pub fn operands(&self) -> Vec<&Expr> {
        use ExprKind::*;
        match self {
            Integer(_) | Float(_) | String(_) | Variable(_) => Vec::new(),
            Negate(a) | Cast(a) | AddressOf(a) | Deref(a) | Member(a, _) | Swizzle(a, _) => vec![a],
            Binary(_, a, b) | Assign(a, b) | Lane(a, b) => vec![a, b],
            Conditional(all) => all.iter().collect(),
            Sequence(all) | Vector(all) | Call(_, all) | Builtin(_, all) => all.iter().collect(),
            Aggregate(all) => all.values().collect(),
        }
    }
}

impl Expr {
    pub fn new(kind: ExprKind, ty: Ty, pos: Pos) -> Expr {
        let operands = kind.operands();
        let height = 1 + operands
            .iter()
            .map(|operand| operand.height)
            .max()
            .unwrap_or(0);
        let has_effects = operands.iter().any(|operand| operand.has_effects)
            || matches!(kind, ExprKind::Assign(..) | ExprKind::Call(..))
            || matches!(&kind, ExprKind::Builtin(builtin, _) if builtin.has_effects);
        Expr {
            kind,
            ty,
            pos,
            place: None,
            has_effects,
            height,
        }
    }

    pub fn at(self, place: Option<Qualifiers>) -> Expr {
        Expr { place, ..self }
    }

    pub fn integer(&self) -> Option<i128> {
        match self.kind {
            ExprKind::Integer(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.kind, ExprKind::Integer(_) | ExprKind::Float(_))
    }

    /// The operands, if this is a floating-point product, which a sum may take unrounded.
    pub fn factors(&self) -> Option<[&Expr; 2]> {
        match &self.kind {
            ExprKind::Binary(Op::Mul, a, b) if self.ty.lanes()?.0.is_float() => Some([a, b]),
            _ => None,
        }
    }

    /// The variable that this lvalue is, or is a part of.
    pub fn root(&self) -> Option<usize> {
        match &self.kind {
            ExprKind::Variable(id) => Some(*id),
            ExprKind::Member(of, _) | ExprKind::Lane(of, _) | ExprKind::Swizzle(of, _) => of.root(),
            _ => None,
        }
    }

    /// Whether this or any expression within it passes `test`.
    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self)
            || self
                .kind
                .operands()
                .into_iter()
                .any(|operand| operand.any(test))
    }
}
