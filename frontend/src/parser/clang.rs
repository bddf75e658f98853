//! What clang adds to the language: `__typeof__`, `_Static_assert`, statement expressions and the
//! `__builtin_` functions.

use super::Parser;
use super::specifiers::Declared;
use crate::ir::{Expr, Stmt};
use crate::lexer::{Kind, Token};
use crate::operator::Op;
use crate::source::{Pos, Result};
use crate::types::{Qualifiers, Scalar, Ty, ULONG};

#[derive(Clone, Copy)]
enum Action {
    /// Gives its first argument, as this type if there is one. The others are hints.
    First(Option<Scalar>),
    /// A promise or a hint, whose arguments are not evaluated.
    Nothing,
    Number(f64, Scalar),
    /// A built-in function of this name, on arguments of the first type, giving the second.
    Function(&'static str, Scalar, Scalar),
    RotateRight(Scalar),
    IsConstant,
    Choose,
    OffsetOf,
    TypesMatch,
}

fn action(name: &str) -> Option<Action> {
    use Scalar::*;
    let name = name.strip_prefix("__builtin_")?;
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let sized = ["8", "16", "32", "64"]
        .iter()
        .position(|bits| *bits == &name[stem.len()..]);
    if let Some(ty) = sized.map(|power| Scalar::integer(1 << power, false)) {
        return match stem {
            "bswap" if ty != UChar => Some(Action::Function("__swap_bytes", ty, ty)),
            "bitreverse" => Some(Action::Function("__reverse_bits", ty, ty)),
            "rotateleft" => Some(Action::Function("rotate", ty, ty)),
            "rotateright" => Some(Action::RotateRight(ty)),
            _ => None,
        };
    }
    let counts = ["clz", "ctz", "popcount"].into_iter().find_map(|count| {
        match name.strip_prefix(count)? {
            "" => Some(Action::Function(count, UInt, Int)),
            "l" | "ll" => Some(Action::Function(count, ULong, Int)),
            _ => None,
        }
    });
    counts.or(match name {
        "expect" | "expect_with_probability" | "unpredictable" => Some(Action::First(Some(Long))),
        "assume_aligned" => Some(Action::First(None)),
        "assume" | "unreachable" => Some(Action::Nothing),
        "inff" | "huge_valf" => Some(Action::Number(f64::INFINITY, Float)),
        "nanf" => Some(Action::Number(f64::NAN, Float)),
        "fabsf" => Some(Action::Function("fabs", Float, Float)),
        "fmaf" => Some(Action::Function("fma", Float, Float)),
        "sqrtf" => Some(Action::Function("sqrt", Float, Float)),
        "constant_p" => Some(Action::IsConstant),
        "choose_expr" => Some(Action::Choose),
        "offsetof" => Some(Action::OffsetOf),
        "types_compatible_p" => Some(Action::TypesMatch),
        _ => None,
    })
}

/// For `__has_builtin`, which as in clang knows nothing of OpenCL's own functions.
pub fn has_builtin(name: &str) -> bool {
    action(name).is_some()
}

impl Parser<'_> {
    /// The type of an expression comes without its address space, so that it can declare a variable.
    pub(super) fn type_of(&mut self) -> Result<Declared> {
        self.bump();
        self.expect("(")?;
        let declared = if self.starts_type(self.peek()) {
            self.type_name()?
        } else {
            let Expr { ty, place, .. } = self.expression()?;
            let qualifiers = Qualifiers {
                space: Default::default(),
                ..place.unwrap_or_default()
            };
            Declared::new(ty, qualifiers)
        };
        self.expect(")").map(|()| declared)
    }

    pub(super) fn eat_assertion(&mut self) -> Result<bool> {
        let pos = self.pos();
        if !self.eat("_Static_assert") {
            return Ok(false);
        }
        self.expect("(")?;
        let holds = self.constant_integer()? != 0;
        let mut message = String::from("this assertion does not hold");
        if self.eat(",") {
            if self.peek().kind != Kind::String {
                return self.expected("a string");
            }
            message += &format!(": {}", String::from_utf8_lossy(&self.string_bytes()?));
        }
        self.expect(")")?;
        if !holds {
            self.faults.report(pos.fault(message))?;
        }
        self.expect(";").map(|()| true)
    }

    /// `({ … })`, as a sequence. What it declares becomes temporaries.
    pub(super) fn statement_expression(&mut self) -> Result<Expr> {
        let (pos, errors) = (self.bump().pos, self.faults.errors.len());
        self.open_function(pos)?;
        let block: Vec<Stmt> = self.nested(|parser| parser.scoped(Self::block))?;
        self.expect(")")?;
        if self.faults.errors.len() > errors {
            return pos.consequence();
        }
        let (mut before, mut last) = (Vec::new(), None);
        for statement in block {
            before.extend(last.take());
            match statement {
                Stmt::Expr(value) => last = Some(value.into_value()),
                Stmt::Declare(id, value) => {
                    self.open_function(pos)?.body.temporaries.push(id);
                    self.program.variables[id].is_assigned = true;
                    before
                        .extend(value.map(|value| self.program.variable(id, pos).assigned(value)));
                }
                _ => {
                    return pos
                        .unsupported("a statement expression with blocks, branches or loops");
                }
            }
        }
        Ok(last
            .unwrap_or_else(|| Expr::int(0, pos).cast(&Ty::Void))
            .after(before))
    }

    pub(super) fn clang_builtin(&mut self, name: &Token) -> Result<Expr> {
        let (action, pos) = (action(&name.text).expect("it is a built-in"), name.pos);
        let mut arguments = match action {
            Action::OffsetOf => return self.nested(|parser| parser.offset_of(pos)),
            Action::TypesMatch => return self.nested(|parser| parser.types_match(pos)),
            _ => self.arguments()?,
        };
        let misfit = || pos.fail(format!("`{}` cannot take these arguments", name.text));
        if arguments.iter().any(|own| matches!(own.ty, Ty::Image(..))) {
            return misfit();
        }
        match (action, &mut arguments[..]) {
            (Action::Nothing, [] | [_]) => Ok(Expr::int(0, pos).cast(&Ty::Void)),
            (Action::Number(value, ty), [] | [_]) => Ok(Expr::float(value, ty, pos)),
            (Action::IsConstant, [value]) => Ok(Expr::int(value.is_literal().into(), pos)),
            (Action::Choose, [test, _, _]) => match test.integer() {
                Some(test) => Ok(arguments.swap_remove(1 + usize::from(test == 0))),
                None => misfit(),
            },
            (Action::First(ty), [_, ..]) => {
                let (mut first, mut before) = (arguments.remove(0).into_value(), Vec::new());
                arguments.retain(|hint| hint.has_effects);
                if !arguments.is_empty() {
                    first = self.spill(first, &mut before)?;
                }
                before.extend(arguments);
                let ty = ty.map_or(first.ty.clone(), Ty::Scalar);
                Ok(self.convert(first, &ty)?.after(before))
            }
            (Action::Function(function, takes, gives), _) => {
                let value = self.call_on(function, takes, arguments, pos)?;
                Ok(value.cast(&Ty::Scalar(gives)))
            }
            (Action::RotateRight(ty), [_, count]) => {
                let wide = self.convert(count.clone(), &ULONG)?;
                *count = wide.negated();
                self.call_on("rotate", ty, arguments, pos)
            }
            _ => misfit(),
        }
    }

    fn call_on(&mut self, name: &str, ty: Scalar, arguments: Vec<Expr>, pos: Pos) -> Result<Expr> {
        let convert = |value| self.convert(value, &Ty::Scalar(ty));
        let arguments = arguments.into_iter().map(convert).collect::<Result<_>>()?;
        self.builtin_with(&Token::new(Kind::Name, name, pos), arguments)
    }

    fn types_match(&mut self, pos: Pos) -> Result<Expr> {
        self.expect("(")?;
        let first = self.type_name()?;
        self.expect(",")?;
        let matches = first.ty == self.type_name()?.ty;
        self.expect(")").map(|()| Expr::int(matches.into(), pos))
    }

    fn offset_of(&mut self, pos: Pos) -> Result<Expr> {
        self.expect("(")?;
        let mut ty = self.type_name()?.ty;
        self.expect(",")?;
        let size_type = self.program.records.size_type();
        let number = |value: u64| Expr::constant(value.into(), &size_type, pos);
        let mut offset = number(0);
        loop {
            let name = self.name()?;
            for index in self.member_path(&ty, name)? {
                let field = self.program.records.field(&ty, index);
                ty = field.ty.clone();
                offset = self.binary(Op::Add, offset, number(field.offset), pos)?;
            }
            while let Ty::Array(element, _) = ty.clone()
                && self.eat("[")
            {
                let index = Expr::constant(self.constant_integer()?, &size_type, pos);
                self.expect("]")?;
                let size = number(self.program.records.size(&element));
                let bytes = self.binary(Op::Mul, index, size, pos)?;
                (offset, ty) = (
                    self.binary(Op::Add, offset, bytes, pos)?,
                    (*element).clone(),
                );
            }
            if !self.eat(".") {
                return self.expect(")").map(|()| offset);
            }
        }
    }
}
