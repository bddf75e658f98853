//! Operations on vectors, each as a small function that is written when it is first used.

use super::arithmetic::{rounded, scalar_binary, wrapping_cast};
use super::{Writer, scalar_name, type_name};
use crate::ir::Expr;
use crate::operator::Op;
use crate::types::{Scalar, Ty};

fn lane_of(parameter: usize, ty: &Ty, lane: u8) -> String {
    match ty {
        Ty::Vector(..) => format!("a{parameter}.s[{lane}]"),
        Ty::Pointer(..) => format!("&a{parameter}->s[{lane}]"),
        _ => format!("a{parameter}"),
    }
}

fn literal(ty: &Ty, lanes: impl IntoIterator<Item = String>) -> String {
    format!(
        "{}{{{{{}}}}}",
        type_name(ty),
        lanes.into_iter().collect::<Vec<_>>().join(", ")
    )
}

impl Writer<'_> {
    /// Returns its name. The parameters are `a0`, `a1` and so on. One that `is_constant` can
    /// initialise a `constant` variable.
    fn lane_function(
        &mut self,
        result: &Ty,
        params: &[&Ty],
        is_constant: bool,
        body: &str,
    ) -> String {
        let params = params
            .iter()
            .enumerate()
            .map(|(index, ty)| format!("{} a{index}", type_name(ty)));
        let params = params.collect::<Vec<_>>().join(", ");
        let text = format!("({params}) -> {} {{ {body} }}\n", type_name(result));
        let next = self.lane_functions.len();
        let number = *self.lane_functions.entry(text).or_insert_with_key(|text| {
            let constant = if is_constant { " constexpr" } else { "" };
            self.lane_text += &format!("PQ_INLINE{constant} auto pq_lanes{next}{text}");
            next
        });
        format!("pq_lanes{number}")
    }

    fn gather(
        &mut self,
        ty: &Ty,
        operands: &[&Expr],
        is_constant: bool,
        lanes: Vec<String>,
    ) -> String {
        let types: Vec<&Ty> = operands.iter().map(|operand| &operand.ty).collect();
        let body = format!("return {};", literal(ty, lanes));
        let function = self.lane_function(ty, &types, is_constant, &body);
        let values: Vec<String> = operands.iter().map(|operand| self.value(operand)).collect();
        format!("{function}({})", values.join(", "))
    }

    /// A scalar or vector of type `ty`, each lane of which `compute` gives from the operands' lanes.
    pub(super) fn each_lane(
        &mut self,
        ty: &Ty,
        operands: &[&Expr],
        is_constant: bool,
        compute: impl Fn(&[String]) -> String,
    ) -> String {
        let Ty::Vector(lane, width) = *ty else {
            let values: Vec<String> = operands.iter().map(|operand| self.value(operand)).collect();
            return format!("(({}){})", type_name(ty), compute(&values));
        };
        let lanes = (0..width).map(|index| {
            let inputs = operands
                .iter()
                .enumerate()
                .map(|(at, own)| lane_of(at, &own.ty, index));
            format!(
                "({})({})",
                scalar_name(lane),
                compute(&inputs.collect::<Vec<_>>())
            )
        });
        self.gather(ty, operands, is_constant, lanes.collect())
    }

    pub(super) fn vector_binary(&mut self, op: Op, a: &Expr, b: &Expr, ty: &Ty) -> String {
        let (lane, _) = a.ty.lanes().expect("a vector");
        let overflows = op.adds() || matches!(op, Op::Mul | Op::Shl);
        let cast = if overflows { wrapping_cast(ty) } else { "" };
        self.each_lane(ty, &[a, b], true, |lanes| {
            let text = scalar_binary(op, lane, &format!("{cast}{}", lanes[0]), &lanes[1], None);
            if op.tests() {
                format!("-({text})")
            } else if op == Op::Mul && lane.is_float() {
                rounded(&text)
            } else {
                text
            }
        })
    }

    pub(super) fn swizzle(&mut self, of: &Expr, lanes: &[u8], ty: &Ty) -> String {
        self.gather(
            ty,
            &[of],
            true,
            lanes.iter().map(|&lane| lane_of(0, &of.ty, lane)).collect(),
        )
    }

    pub(super) fn vector(&mut self, parts: &[Expr], ty: &Ty) -> String {
        if !parts.iter().any(|part| part.ty.is_vector()) {
            return literal(ty, self.values(parts));
        }
        let lanes = parts.iter().enumerate().flat_map(|(at, part)| {
            (0..part.ty.width()).map(move |lane| lane_of(at, &part.ty, lane))
        });
        self.gather(ty, &parts.iter().collect::<Vec<_>>(), true, lanes.collect())
    }

    /// The function that stores a `value` in these lanes of a `whole`, given its address.
    pub(super) fn lane_setter(&mut self, whole: &Ty, lanes: &[u8], value: &Ty) -> String {
        let stores = lanes
            .iter()
            .enumerate()
            .map(|(from, to)| format!("a0->s[{to}] = a1.s[{from}]; "));
        self.setter(whole.clone(), value, stores.collect())
    }

    /// Like [`Self::byte_setter`], with a volatile store of each lane, or else of each of its bytes.
    pub(super) fn volatile_setter(&mut self, lanes: &[u8], value: &Ty, by_bytes: bool) -> String {
        let (lane, _) = value.lanes().expect("a vector");
        let piece: Scalar = if by_bytes { Scalar::UChar } else { lane };
        let (name, count) = (scalar_name(piece), lane.size() / piece.size());
        let places =
            (lanes.iter()).flat_map(|&to| (0..count).map(move |at| u64::from(to) * count + at));
        let stores = (places.enumerate())
            .map(|(from, to)| format!("((volatile {name}*)a0)[{to}] = (({name}*)a1.s)[{from}]; "));
        self.setter(Ty::Scalar(Scalar::UChar), value, stores.collect())
    }

    /// Like [`Self::lane_setter`], given the address of the whole's first byte.
    pub(super) fn byte_setter(&mut self, lanes: &[u8], value: &Ty) -> String {
        let size: u64 = value.lanes().expect("a vector").0.size();
        let stores = lanes
            .iter()
            .enumerate()
            .map(|(from, to)| format!("PQ_COPY(a0 + {to} * {size}, &a1.s[{from}], {size}); "));
        self.setter(Ty::Scalar(Scalar::UChar), value, stores.collect())
    }

    /// A function of a pointer `a0` to a `target` and a value `a1`, which it stores and returns.
    fn setter(&mut self, target: Ty, value: &Ty, stores: String) -> String {
        let pointer = target.pointer(Default::default());
        self.lane_function(value, &[&pointer, value], false, &(stores + "return a1;"))
    }
}
