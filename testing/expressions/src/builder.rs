//! Grows one expression, and the statements that come before it.

use std::fmt::Display;

use fastrand::Rng;

use crate::inputs::Input;
use crate::types::Lane::{self, *};
use crate::types::{LANES, Ty, WIDTHS};
use crate::values::{float_literal, literal};

/// One way to make an expression. It gives `None`, having done nothing, for a type that it cannot make.
///
/// The text has exactly the type asked for, can be the operand of any operator, and has a value that
/// OpenCL C defines for all inputs, but for the sign and payload of a NaN. A comma expression needs
/// two pairs of parentheses, or a cast would make it a vector literal.
pub type Form = fn(&mut Builder<'_>, Ty) -> Option<String>;

/// What the leaves need before the kernel.
pub const DECLARATIONS: &str = "typedef enum { NORTH, EAST, SOUTH, WEST } Way;
enum Slope { DOWN = -1, LEVEL, UP };
";

pub struct Builder<'a> {
    pub rng: &'a mut Rng,
    forms: &'a [Form],
    /// How many more forms may stand within one another.
    depth: usize,
    /// Whether the leaves are constants, which makes the compilers work the value out.
    folds: bool,
    pub inputs: Vec<Input>,
    pub statements: Vec<String>,
    /// The name of each operator and function that was chosen, outermost first.
    pub operations: Vec<&'static str>,
    names: usize,
}

impl<'a> Builder<'a> {
    pub fn new(rng: &'a mut Rng, forms: &'a [Form], depth: usize) -> Self {
        Self {
            folds: rng.u8(..6) == 0,
            rng,
            forms,
            depth,
            inputs: Vec::new(),
            statements: Vec::new(),
            operations: Vec::new(),
            names: 0,
        }
    }

    pub fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.rng.usize(..from.len())]
    }

    /// Picks one of some names, separated by spaces, and notes it for the report.
    pub fn operation(&mut self, names: &'static str) -> &'static str {
        let name = self.pick(&names.split_whitespace().collect::<Vec<_>>());
        self.operations.push(name);
        name
    }

    /// Any type that passes the test, or `None` if there is none. Scalars are the likeliest.
    pub fn type_where(&mut self, test: impl Fn(Ty) -> bool) -> Option<Ty> {
        let widths = WIDTHS.into_iter().chain([1, 1, 1, 2]);
        let all = widths.flat_map(|width| LANES.map(|lane| lane.times(width)));
        let fitting: Vec<Ty> = all
            .chain([Bool.scalar(); 2])
            .filter(|&ty| test(ty))
            .collect();
        (!fitting.is_empty()).then(|| self.pick(&fitting))
    }

    /// An expression of exactly this type.
    pub fn value(&mut self, ty: Ty) -> String {
        if self.depth == 0 || (!self.operations.is_empty() && self.rng.u8(..4) == 0) {
            return self.leaf(ty);
        }
        loop {
            let form = self.pick(self.forms);
            if let Some(text) = self.apply(form, ty) {
                return text;
            }
        }
    }

    pub fn apply(&mut self, form: Form, ty: Ty) -> Option<String> {
        self.depth -= 1;
        let text = form(self, ty);
        self.depth += 1;
        text
    }

    pub fn values(&mut self, types: &[Ty]) -> String {
        let all: Vec<String> = types.iter().map(|&ty| self.value(ty)).collect();
        all.join(", ")
    }

    fn leaf(&mut self, ty: Ty) -> String {
        let earlier = self.inputs.iter().rfind(|input| input.ty == ty);
        if let Some(input) = earlier.filter(|_| self.rng.u8(..5) == 0) {
            return input.name.clone();
        }
        let kinds = if self.folds {
            2 + u8::from(!ty.is_vector())
        } else {
            12
        };
        match (self.rng.u8(..kinds), ty.lane, ty.width) {
            // Compilers have rules of their own for these.
            (1, _, 2..) | (4, ..) => format!("(({ty})({}))", self.pick(&[0, 0, 1, -1, 2])),
            (0 | 1, _, 1) => literal(self.rng, ty.lane),
            (0, ..) => {
                let count = self.pick(&[1, ty.width]);
                let lanes: Vec<String> = (0..count).map(|_| literal(self.rng, ty.lane)).collect();
                format!("(({ty})({}))", lanes.join(", "))
            }
            (2, _, 1) => {
                let value = literal(self.rng, ty.lane);
                self.bind(format_args!("const {ty}"), &value)
            }
            (3, Int | UInt, 1) => {
                let bits = self.input(ty);
                match ty.lane {
                    Int => self.bind("enum Slope", &bits),
                    _ => self.bind("Way", &bits),
                }
            }
            (_, Bool, _) => {
                let byte = self.input(UChar.scalar());
                self.bind(ty, &format!("{byte} & 6"))
            }
            _ => self.input(ty),
        }
    }

    /// A variable whose value no compiler knows.
    pub fn input(&mut self, ty: Ty) -> String {
        let name = self.name();
        self.inputs.push(Input::new(self.rng, name.clone(), ty));
        name
    }

    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    /// A new variable with this value.
    pub fn bind(&mut self, ty: impl Display, value: &str) -> String {
        let name = self.name();
        self.statements.push(format!("{ty} {name} = {value};"));
        name
    }

    /// A `value` that can be named twice, or assigned to.
    pub fn variable(&mut self, ty: Ty) -> String {
        let value = self.value(ty);
        self.bind(ty, &value)
    }

    /// The same value, with a number in place of a NaN, whose bits are not defined.
    pub fn without_nan(&mut self, ty: Ty, value: &str) -> String {
        if !ty.is_float() {
            return value.into();
        }
        let x = self.bind(ty, value);
        format!("({x} != {x} ? ({ty})(1.5f) : {x})")
    }

    /// A `value` whose bits are defined.
    pub fn number(&mut self, ty: Ty) -> String {
        let value = self.value(ty);
        self.without_nan(ty, &value)
    }

    /// A `value` that can be converted to `to` without `_sat`, however it is rounded.
    pub fn convertible(&mut self, ty: Ty, to: Lane) -> String {
        let value = self.value(ty);
        if !ty.is_float() || !to.scalar().is_integer() {
            return value;
        }
        let (least, most) = to.range();
        let digits = if ty.lane == Float { 24 } else { 53 };
        let [least, most] =
            [least, most - (most >> digits)].map(|end| float_literal(end as f64, ty.lane));
        format!("fmin(fmax({value}, {least}), {most})")
    }
}
