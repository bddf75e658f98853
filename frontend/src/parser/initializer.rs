//! Initialisers, with designators and left-out braces.

use std::collections::BTreeMap;

use super::Parser;
use crate::ir::{Expr, ExprKind};
use crate::lexer::Kind;
use crate::limits;
use crate::source::{Pos, Result};
use crate::types::{Scalar, Ty};

/// An aggregate's value while later elements can still change it.
enum Node {
    Value(Expr),
    List(BTreeMap<u64, Node>),
}

/// The aggregates that lead to the next element, each with the index taken in it.
type Path = Vec<(Ty, u64)>;

impl Parser<'_> {
    /// The result has type `ty`, with the length filled in if that is an array without one.
    pub(super) fn initializer(&mut self, ty: &Ty) -> Result<Expr> {
        let pos = self.pos();
        let node = if self.peek().is("{") {
            self.braced(ty)?
        } else if self.is_string_for(ty, 0) {
            self.string_node(ty)?
        } else {
            let value = self.assignment_value()?;
            return self.convert(value, ty);
        };
        self.finish(node, ty, pos)
    }

    fn is_string_for(&self, ty: &Ty, distance: usize) -> bool {
        self.ahead(distance).kind == Kind::String
            && matches!(ty, Ty::Array(of, _) if matches!(**of, Ty::Scalar(Scalar::Char | Scalar::UChar)))
    }

    fn string_node(&mut self, ty: &Ty) -> Result<Node> {
        let pos = self.pos();
        let mut bytes = self.string_bytes()?;
        if self.element(ty, bytes.len() as u64).is_some() {
            bytes.push(0);
        }
        let mut list = BTreeMap::new();
        for (index, byte) in (0..).zip(bytes) {
            let element = self.element(ty, index);
            let element =
                element.ok_or_else(|| pos.fault("the string is too long for its array"))?;
            list.insert(
                index,
                Node::Value(Expr::constant(byte.into(), &element, pos)),
            );
        }
        Ok(Node::List(list))
    }

    fn element(&self, ty: &Ty, index: u64) -> Option<Ty> {
        match ty {
            Ty::Array(element, length) => length
                .is_none_or(|length| index < length)
                .then(|| (**element).clone()),
            Ty::Record(id) => {
                let fields = &self.program.records.all[*id].fields;
                Some(fields.get(index as usize)?.ty.clone())
            }
            _ => None,
        }
    }

    fn is_union(&self, ty: &Ty) -> bool {
        matches!(ty, Ty::Record(id) if self.program.records.all[*id].is_union)
    }

    fn braced(&mut self, ty: &Ty) -> Result<Node> {
        let is_string = self.is_string_for(ty, 1);
        let pos = self.bump().pos;
        if self.is_faulty_record(ty) {
            return pos.consequence();
        } else if is_string {
            let node = self.string_node(ty)?;
            self.eat(",");
            return self.expect("}").map(|()| node);
        } else if !ty.is_aggregate() {
            return self.braced_number(ty, pos).map(Node::Value);
        }
        let mut root = BTreeMap::new();
        let mut path: Path = vec![(ty.clone(), 0)];
        while !self.eat("}") {
            if self.peek().is(".") || self.peek().is("[") {
                path = self.designators(ty)?;
            }
            let pos = self.pos();
            let node = self.nested(|parser| parser.next_element(&mut path))?;
            self.insert(&mut root, &path, node, pos)?;
            while let Some((within, index)) = path.pop() {
                let next = if self.is_union(&within) {
                    u32::MAX.into()
                } else {
                    index + 1
                };
                if path.is_empty() || self.element(&within, next).is_some() {
                    path.push((within, next));
                    break;
                }
            }
            if !self.peek().is("}") {
                self.expect(",")?;
            }
        }
        Ok(Node::List(root))
    }

    fn braced_number(&mut self, ty: &Ty, pos: Pos) -> Result<Expr> {
        let mut parts = Vec::new();
        while !self.eat("}") {
            parts.push(self.assignment_value()?);
            if !self.peek().is("}") {
                self.expect(",")?;
            }
        }
        match parts.len() {
            0 => self.convert(Expr::int(0, pos), ty),
            _ if ty.is_vector() => self.vector(parts, ty, pos),
            1 => self.convert(parts.remove(0), ty),
            _ => pos.fail("the initialiser has too many elements"),
        }
    }

    /// Reads one element, going down into aggregates whose braces are left out.
    fn next_element(&mut self, path: &mut Path) -> Result<Node> {
        let pos = self.pos();
        let mut value: Option<Expr> = None;
        loop {
            let ty = path
                .last()
                .and_then(|(within, index)| self.element(within, *index));
            let ty = ty.ok_or_else(|| pos.fault("the initialiser has too many elements"))?;
            if value.is_none() {
                if self.peek().is("{") {
                    return self.braced(&ty);
                } else if self.is_string_for(&ty, 0) {
                    return self.string_node(&ty);
                } else if self.peek().kind != Kind::String || !ty.is_aggregate() {
                    value = Some(self.assignment_value()?);
                }
            }
            if let Some(value) = value.take_if(|value| !ty.is_aggregate() || value.ty == ty) {
                return self.convert(value, &ty).map(Node::Value);
            }
            if self.is_faulty_record(&ty) {
                return pos.consequence();
            }
            path.push((ty, 0));
        }
    }

    fn designators(&mut self, ty: &Ty) -> Result<Path> {
        let (mut path, mut within) = (Path::new(), ty.clone());
        while !self.eat("=") {
            let pos = self.pos();
            let indices: Vec<u64> = if self.eat(".") {
                let name = self.name()?;
                self.member_path(&within, name)?
                    .into_iter()
                    .map(|index| index as u64)
                    .collect()
            } else if matches!(within, Ty::Array(..)) && self.eat("[") {
                let index = self.constant_integer()?;
                self.expect("]")?;
                let index = u32::try_from(index).map_err(|_| pos.fault("no such element"))?;
                vec![index.into()]
            } else {
                return self.expected("`=`");
            };
            for index in indices {
                let next = self
                    .element(&within, index)
                    .ok_or_else(|| pos.fault("no such element"))?;
                path.push((std::mem::replace(&mut within, next), index));
            }
        }
        Ok(path)
    }

    fn insert(
        &mut self,
        list: &mut BTreeMap<u64, Node>,
        path: &[(Ty, u64)],
        node: Node,
        pos: Pos,
    ) -> Result<()> {
        let (within, index) = &path[0];
        self.count_elements(1, pos)?;
        if self.is_union(within) {
            list.retain(|other, _| other == index);
        }
        if path.len() == 1 {
            list.insert(*index, node);
            return Ok(());
        }
        match list
            .entry(*index)
            .or_insert_with(|| Node::List(BTreeMap::new()))
        {
            Node::List(inner) => self.insert(inner, &path[1..], node, pos),
            Node::Value(_) => pos.unsupported("initialising part of a member that has a value"),
        }
    }

    fn count_elements(&mut self, count: u64, pos: Pos) -> Result<()> {
        self.initialised_elements += count;
        if self.initialised_elements > limits::INITIALISED_ELEMENTS {
            return pos.over_limit("initialised elements", limits::INITIALISED_ELEMENTS);
        }
        Ok(())
    }

    fn finish(&mut self, node: Node, ty: &Ty, pos: Pos) -> Result<Expr> {
        let list = match node {
            Node::Value(value) => return Ok(value),
            Node::List(list) => list,
        };
        let length = list.last_key_value().map_or(0, |(last, _)| last + 1);
        self.count_elements(length - list.len() as u64, pos)?;
        let ty = match ty {
            Ty::Array(_, None) if length == 0 => return pos.fail("an array needs an element"),
            Ty::Array(element, None) => Ty::Array(element.clone(), Some(length)),
            _ => ty.clone(),
        };
        self.check_limits(&ty, pos)?;
        if let Ty::Record(id) = ty
            && self.is_union(&ty)
            && length > 1
        {
            self.program.records.all[id].sets_later_member = true;
        }
        let mut elements = BTreeMap::new();
        for (index, node) in list {
            let element = self.element(&ty, index).expect("checked when it was read");
            elements.insert(index, self.finish(node, &element, pos)?);
        }
        Ok(Expr::new(ExprKind::Aggregate(elements), ty, pos))
    }
}
