//! Expressions as C++. Every result can be the operand of a postfix operator.

use std::collections::BTreeMap;

use super::arithmetic::{rounded, scalar_binary, wrapping_cast};
use super::{Writer, scalar_name, type_name};
use crate::builtins::{Builtin, Form, prelude_name};
use crate::ir::{Expr, ExprKind};
use crate::literal;
use crate::operator::Op;
use crate::print::names;
use crate::types::{BOOL, Scalar, Space, Ty};

fn is_volatile(expr: &Expr) -> bool {
    expr.is_volatile() && !matches!(expr.kind, ExprKind::Swizzle(..))
}

fn integer(value: i128, ty: &Ty) -> String {
    match ty {
        Ty::Scalar(Scalar::Int) if value >= 0 => value.to_string(),
        _ if value >= 0 => format!("(({}){value}ull)", type_name(ty)),
        _ => format!("(({})(-{}ll - 1))", type_name(ty), -value - 1),
    }
}

fn float(value: f64, ty: &Ty) -> String {
    if value.is_nan() {
        format!("(({})PQ_NAN)", type_name(ty))
    } else if value.is_infinite() {
        format!(
            "(({}){}PQ_INFINITY)",
            type_name(ty),
            if value < 0.0 { "-" } else { "" }
        )
    } else if *ty == Ty::Scalar(Scalar::Float) {
        format!("({:e}f)", value as f32)
    } else {
        format!("({value:e})")
    }
}

impl Writer<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> String {
        let text = self.place(expr);
        match expr.ty {
            _ if !is_volatile(expr) && self.is_copied_as_bytes(expr) => {
                let (ty, bytes) = (type_name(&expr.ty), self.bytes_of(&expr.ty));
                format!("pq_as<{ty}>(*({bytes}*)&{text})")
            }
            _ if !is_volatile(expr) => text,
            _ if self.is_misaligned(expr) => {
                let (ty, bytes) = (type_name(&expr.ty), self.bytes_of(&expr.ty));
                format!("pq_as<{ty}>(pq_read_volatile(({bytes}*)&{text}))")
            }
            Ty::Vector(..) | Ty::Record(_) => format!("pq_read_volatile(&{text})"),
            _ => format!("(*({} volatile*)&{text})", type_name(&expr.ty)),
        }
    }

    pub(super) fn values(&mut self, all: &[Expr]) -> Vec<String> {
        all.iter().map(|expr| self.value(expr)).collect()
    }

    /// A pointer to such a place must be one to bytes, or the compiler would rely on its type's alignment.
    fn is_misaligned(&self, place: &Expr) -> bool {
        let records = &self.program.records;
        place.member_alignment(records) < records.align(&place.ty)
    }

    /// In C++ a choice, a comma or an assignment gives a reference, which g++ takes for aligned.
    fn is_copied_as_bytes(&self, place: &Expr) -> bool {
        self.dialect.is_none() && place.place.is_some() && self.is_misaligned(place)
    }

    /// An array of as many bytes.
    fn bytes_of(&self, ty: &Ty) -> String {
        format!("pq_array<pq_uchar, {}>", self.program.records.size(ty))
    }

    fn variable(&self, id: usize) -> String {
        let (variable, name) = (
            &self.program.variables[id],
            names::variable(self.program, id),
        );
        match variable.qualifiers.space {
            Space::Constant => format!("const_cast<{}&>({name})", type_name(&variable.ty)),
            Space::Local => format!("pq_at_run_time({name})"),
            _ => name,
        }
    }

    /// Like [`Self::value`], without the access that `volatile` asks for.
    fn place(&mut self, expr: &Expr) -> String {
        let ty = &expr.ty;
        match &expr.kind {
            ExprKind::Integer(value) => integer(*value, ty),
            ExprKind::Float(value) => float(*value, ty),
            ExprKind::String(bytes) => format!("{{{}}}", literal::quote(bytes)),
            ExprKind::Variable(id) => self.variable(*id),
            ExprKind::Negate(of) => {
                let cast = wrapping_cast(ty);
                self.each_lane(ty, &[of], true, |x| format!("(-{cast}{})", x[0]))
            }
            ExprKind::Binary(op, a, b) if ty.is_vector() => self.vector_binary(*op, a, b, ty),
            ExprKind::Binary(op, a, b) if op.tests() => {
                format!("int({})", self.binary(*op, a, b))
            }
            ExprKind::Binary(op, a, b) if expr.factors().is_some() => {
                rounded(&self.binary(*op, a, b))
            }
            // C++ has a type of its own for this difference.
            ExprKind::Binary(op, a, b) if ty.is_integer() && !a.ty.is_integer() => {
                format!("(({})({}))", type_name(ty), self.binary(*op, a, b))
            }
            ExprKind::Binary(op, a, b) => format!("({})", self.binary(*op, a, b)),
            ExprKind::MulAdd(all) => self.each_lane(ty, &all.each_ref(), false, |x| {
                format!("pq_mad({})", x.join(", "))
            }),
            ExprKind::Assign(target, value) => self.assign(target, value),
            ExprKind::Conditional(all) => {
                let [test, yes, no] = [0, 1, 2].map(|index| self.value(&all[index]));
                format!("({test} ? {yes} : {no})")
            }
            ExprKind::Sequence(all) => format!("({})", self.values(all).join(", ")),
            ExprKind::Cast(of) => self.cast(of, ty),
            ExprKind::AddressOf(of) => format!("(&{})", self.place(of)),
            ExprKind::Deref(pointer) => format!("(*{})", self.value(pointer)),
            ExprKind::Member(of, index) => {
                format!(
                    "{}.{}",
                    self.place(of),
                    names::field(self.program, &of.ty, *index)
                )
            }
            ExprKind::Lane(of, index) => format!("{}.s[{}]", self.place(of), self.value(index)),
            ExprKind::Swizzle(of, lanes) => self.swizzle(of, lanes, ty),
            ExprKind::Vector(parts) => self.vector(parts, ty),
            ExprKind::Aggregate(elements) => self.aggregate(elements, ty),
            ExprKind::Call(id, arguments) => {
                let mut arguments = self.values(arguments);
                if self.analysis.facts[*id].reads_ids {
                    arguments.insert(0, "pq".into());
                }
                format!(
                    "{}({})",
                    names::function(self.program, *id),
                    arguments.join(", ")
                )
            }
            ExprKind::Builtin(builtin, arguments) => self.builtin(builtin, arguments, ty),
        }
    }

    /// The left operand of `op`. A chain like `a + b - c` gets no parentheses within it, since clang
    /// allows only 256 levels of them.
    fn left_operand(&mut self, op: Op, a: &Expr) -> String {
        let inner = match &a.kind {
            ExprKind::Cast(inner) if op.is_logical() => inner,
            _ => a,
        };
        match &inner.kind {
            ExprKind::Binary(own, x, y)
                if own.precedence() == op.precedence() && !op.compares() =>
            {
                self.binary(*own, x, y)
            }
            _ => self.value(a),
        }
    }

    /// Without parentheses around it.
    fn binary(&mut self, op: Op, a: &Expr, b: &Expr) -> String {
        let (left, right) = (self.left_operand(op, a), self.value(b));
        let is_void = |ty: &Ty| matches!(ty, Ty::Pointer(to, _) if **to == Ty::Void);
        match (is_void(&a.ty), is_void(&b.ty), &a.ty) {
            (true, true, _) => format!("(char*){left} {} (char*){right}", op.text()),
            (true, _, _) => format!("(void*)((char*){left} {} {right})", op.text()),
            (_, true, _) => format!("(void*)({left} + (char*){right})"),
            (_, _, Ty::Scalar(ty)) => scalar_binary(op, *ty, &left, &right, b.integer()),
            _ => format!("{left} {} {right}", op.text()),
        }
    }

    fn assign(&mut self, target: &Expr, value: &Expr) -> String {
        let text = self.value(value);
        match &target.kind {
            ExprKind::Swizzle(of, lanes) if target.is_volatile() => {
                let function = self.volatile_setter(lanes, &target.ty, self.is_misaligned(of));
                format!("{function}((pq_uchar*)&{}, {text})", self.place(of))
            }
            ExprKind::Swizzle(of, lanes) if self.is_misaligned(of) => {
                let function = self.byte_setter(lanes, &target.ty);
                format!("{function}((pq_uchar*)&{}, {text})", self.place(of))
            }
            ExprKind::Swizzle(of, lanes) => {
                let function = self.lane_setter(&of.ty, lanes, &target.ty);
                format!("{function}(&{}, {text})", self.place(of))
            }
            _ if is_volatile(target) && self.is_misaligned(target) => {
                let (ty, bytes) = (type_name(&target.ty), self.bytes_of(&target.ty));
                let to = format!("({bytes}*)&{}", self.place(target));
                format!("pq_as<{ty}>(pq_write_volatile({to}, pq_as<{bytes}, {ty}>({text})))")
            }
            _ if is_volatile(target) => {
                let ty = type_name(&target.ty);
                format!("pq_write_volatile<{ty}>(&{}, {text})", self.place(target))
            }
            _ if self.is_copied_as_bytes(target) => {
                let (ty, bytes) = (type_name(&target.ty), self.bytes_of(&target.ty));
                let to = format!("*({bytes}*)&{}", self.place(target));
                format!("pq_as<{ty}>({to} = pq_as<{bytes}, {ty}>({text}))")
            }
            _ => format!("({} = {text})", self.place(target)),
        }
    }

    fn cast(&mut self, of: &Expr, to: &Ty) -> String {
        let name = type_name(to);
        match (&of.kind, &of.ty, to) {
            (_, Ty::Array(..), _) => format!("(+{}.e)", self.place(of)),
            (_, _, Ty::Vector(..)) => self.each_lane(to, &[of], true, |x| x[0].clone()),
            (ExprKind::Binary(op, a, b), _, &BOOL) if op.tests() => {
                format!("({})", self.binary(*op, a, b))
            }
            (_, Ty::Scalar(from), _) if from.is_float() && ![BOOL, Ty::Void].contains(to) => {
                format!("pq_narrow<{name}>({})", self.value(of))
            }
            (_, Ty::Pointer(..), Ty::Scalar(_)) => {
                format!("(({name})(pq_size){})", self.value(of))
            }
            _ => format!("(({name}){})", self.value(of)),
        }
    }

    fn aggregate(&mut self, elements: &BTreeMap<u64, Expr>, ty: &Ty) -> String {
        let has_constructors =
            matches!(ty, Ty::Record(id) if self.program.records.all[*id].sets_later_member);
        let mut texts = Vec::new();
        for (&index, element) in elements {
            if has_constructors {
                texts.push(format!("pq_member<{index}>()"));
            } else {
                texts.resize(index as usize, "{}".into());
            }
            texts.push(self.value(element));
        }
        match ty {
            Ty::Array(..) => format!("{}{{{{{}}}}}", type_name(ty), texts.join(", ")),
            _ => format!("{}{{{}}}", type_name(ty), texts.join(", ")),
        }
    }

    fn builtin(&mut self, builtin: &Builtin, arguments: &[Expr], ty: &Ty) -> String {
        let told = match (builtin.form, ty.lanes()) {
            (Form::EachLane, Some((lane, _))) => scalar_name(lane),
            _ => type_name(ty),
        };
        let told = builtin.is_told_result.then_some(told);
        let options = builtin.options.iter().map(u8::to_string);
        let template = told
            .into_iter()
            .chain(options)
            .collect::<Vec<_>>()
            .join(", ");
        let mut function = format!("pq_{}", prelude_name(builtin.name));
        if !template.is_empty() {
            function += &format!("<{template}>");
        }
        match builtin.form {
            Form::EachLane | Form::EachLaneTest => {
                let sign = if builtin.form == Form::EachLaneTest && ty.is_vector() {
                    "-"
                } else {
                    ""
                };
                let operands: Vec<&Expr> = arguments.iter().collect();
                let call = |lanes: &[String]| format!("{sign}{function}({})", lanes.join(", "));
                self.each_lane(ty, &operands, false, call)
            }
            Form::Whole => format!("{function}({})", self.values(arguments).join(", ")),
            Form::WithIds => {
                let all = [vec!["pq".into()], self.values(arguments)].concat();
                // The ids have 64 bits, whatever the width of `size_t`.
                format!("(({}){function}({}))", type_name(ty), all.join(", "))
            }
            Form::Barrier => format!("({}, __syncthreads())", self.values(arguments).join(", ")),
            Form::Library | Form::Collective | Form::Query => unreachable!("a pass lowers these"),
        }
    }
}
