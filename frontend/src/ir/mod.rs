//! The typed intermediate representation, which the parser makes, passes rewrite and printers print.
//!
//! Every conversion and promotion in it is explicit. Compound assignments, increments and the order
//! of side effects are spelled out with temporaries: if one operand has an effect, all operands but
//! the last are literals or temporaries. Things are known by index, and a name is only a comment.

mod build;
mod copy;
mod fold;
mod verify;
mod visit;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use crate::builtins::Builtin;
use crate::image::{Access, ImageKind};
use crate::operator::Op;
use crate::source::Pos;
use crate::types::{Qualifiers, Records, Space, Ty};
use crate::{Features, Signature};

#[derive(Clone, Default)]
pub struct Program {
    /// Of the device that it is for.
    pub features: Features,
    pub records: Records,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    /// The variables in `constant` memory, with their values, in source order.
    pub constants: Vec<(usize, Expr)>,
    /// In source order. Empty until the lowerings have run.
    pub kernels: Vec<Kernel>,
    /// The function that each text of the library became, by that text and its macros.
    pub linked: HashMap<(&'static str, Macros), usize>,
    pub uses_double: bool,
    pub uses_signals: bool,
    pub uses_long_atomics: bool,
    pub uses_device_fence: bool,
    /// Whether `a * b + c` must round twice.
    pub no_contraction: bool,
}

/// Names and their replacements.
pub type Macros = Vec<(String, String)>;

#[derive(Clone)]
pub struct Kernel {
    pub function: usize,
    pub signature: Signature,
    /// False if extra rows of work-items could only repeat what the first row does, which is a data
    /// race unless it changes nothing. Padding then needs no test on the later axes, and that test
    /// costs a triad 2% on an H200.
    pub tells_rows_apart: bool,
    /// Whether each group is sure to end soon, as it has no loop of unknown length.
    pub is_brief: bool,
    /// Set once the host's pass has cut the function at its barriers.
    pub steps: Option<Steps>,
    /// For a checked form, the two parameters that point to words which stop it.
    pub stop_words: Option<[usize; 2]>,
}

/// How the host runs a kernel with barriers. Its function takes pointers to the two frames and a
/// state before the declared parameters, and returns the next state, or -1.
#[derive(Clone, Copy)]
pub struct Steps {
    /// The records of a work-item's frame and of the group's.
    pub frames: [usize; 2],
    /// Whether all work-items pass through the same states. If not, a frame starts with its own.
    pub in_step: bool,
    /// The last state, if each is to get a loop of its own.
    pub last_state: Option<usize>,
}

#[derive(Clone)]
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
    /// Set if it points to the pixels of an image. The next parameter is then the image's shape.
    pub image: Option<(ImageKind, Access)>,
}

#[derive(Clone)]
pub struct Function {
    pub name: Arc<str>,
    pub pos: Pos,
    pub result: Ty,
    pub params: Vec<Parameter>,
    pub is_kernel: bool,
    /// Whether it is of the library. Its positions are then those of its first call.
    pub is_linked: bool,
    pub required_group: Option<[usize; 3]>,
    pub groups: GroupRules,
    /// `always_inline` or `noinline`.
    pub inlines: Option<bool>,
    /// `None` if it is only declared, or if no kernel reaches it.
    pub body: Option<Body>,
}

impl Function {
    /// Its parameters as the source has them: without the shapes of images.
    pub fn declared(&self) -> impl Iterator<Item = &Parameter> {
        let mut is_shape = false;
        (self.params.iter())
            .filter(move |param| !std::mem::replace(&mut is_shape, param.image.is_some()))
    }

    /// The work-items of the group that it requires.
    pub fn required_items(&self) -> Option<u64> {
        let size: [usize; 3] = self.required_group?;
        Some(size.iter().map(|&axis| axis as u64).product())
    }
}

/// What a kernel asks of its groups, apart from an exact size.
#[derive(Clone, Copy, Default)]
pub struct GroupRules {
    /// How many at a time a compute unit should have registers for. It changes no result.
    pub resident: Option<u32>,
    /// From an attribute.
    pub sub_group_size: Option<u32>,
    /// Whether the driver must be told that size.
    pub has_drivers_sub_groups: bool,
    /// The most work-items for which it has scratch memory, unless it requires a size.
    pub max_size: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Body {
    pub statements: Vec<Stmt>,
    /// From brace to brace.
    pub tokens: Range<usize>,
    /// The private variables that no statement declares, which last as long as the call.
    pub temporaries: Vec<usize>,
    /// The variables in `local` memory, which no statement declares either.
    pub locals: Vec<usize>,
    pub labels: BTreeSet<Arc<str>>,
}

#[derive(Clone)]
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

#[derive(Clone, Default)]
pub struct Loop {
    pub test: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Vec<Stmt>,
    /// True for `do`.
    pub tests_last: bool,
    pub unroll: Option<Option<u32>>,
    /// In a checked form, where that is certain: the most turns before it ends or looks for a stop.
    pub most_turns: Option<u64>,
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
    /// `a * b + c`, rounded once or twice. No other product may be fused with a sum.
    MulAdd(Box<[Expr; 3]>),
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

impl Expr {
    pub fn new(kind: ExprKind, ty: Ty, pos: Pos) -> Expr {
        let mut expr = Expr {
            kind,
            ty,
            pos,
            place: None,
            has_effects: false,
            height: 0,
        };
        expr.refresh();
        expr
    }

    /// Works out again what follows from the operands.
    pub fn refresh(&mut self) {
        let operands = self.kind.operands();
        self.height = 1 + operands.iter().map(|own| own.height).max().unwrap_or(0);
        self.has_effects = operands.iter().any(|operand| operand.has_effects)
            || matches!(self.kind, ExprKind::Assign(..) | ExprKind::Call(..))
            || matches!(&self.kind, ExprKind::Builtin(builtin, _) if builtin.has_effects);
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

    /// The lane of `vector` that this index names, if it is a literal. Three lanes count as four.
    pub fn literal_lane(&self, vector: &Ty) -> Option<u8> {
        let lane: u8 = self.integer()?.try_into().ok()?;
        (lane < vector.width().next_power_of_two()).then_some(lane)
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.kind, ExprKind::Integer(_) | ExprKind::Float(_))
    }

    /// Whether it is C's null pointer constant: 0, perhaps cast to `void *`.
    pub fn is_null(&self) -> bool {
        match (&self.kind, &self.ty) {
            (ExprKind::Cast(zero), Ty::Pointer(to, _)) => **to == Ty::Void && zero.is_null(),
            _ => self.integer() == Some(0),
        }
    }

    /// Of any pointer type, unlike [`Self::is_null`].
    pub fn is_null_pointer(&self) -> bool {
        match &self.kind {
            ExprKind::Cast(of) => of.is_null_pointer(),
            ExprKind::Sequence(all) => all.len() == 1 && all[0].is_null_pointer(),
            _ => self.integer() == Some(0),
        }
    }

    /// The operands, if this is a floating-point product, which a sum may take unrounded.
    pub fn factors(&self) -> Option<[&Expr; 2]> {
        match &self.kind {
            ExprKind::Binary(Op::Mul, a, b) if self.ty.is_float() => Some([a, b]),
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

    /// The least alignment among the members that lead to this place, which `packed` can lower.
    pub fn member_alignment(&self, records: &Records) -> u64 {
        match &self.kind {
            ExprKind::Member(of, index) => records
                .field(&of.ty, *index)
                .align
                .min(of.member_alignment(records)),
            ExprKind::Lane(of, _) => of.member_alignment(records),
            _ => u64::MAX,
        }
    }

    pub fn is_volatile(&self) -> bool {
        self.place.is_some_and(|place| place.is_volatile)
    }
}
