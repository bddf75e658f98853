//! Structs, unions and enums.

use std::collections::HashMap;

use super::attribute::Attributes;
use super::specifiers::Declared;
use super::{Parser, Symbol};
use crate::lexer::{Kind, Token};
use crate::limits;
use crate::source::{Pos, Result};
use crate::types::{Field, Layout, Record, Scalar, Space, Ty, UINT};

/// A field before its alignment is settled.
struct Member {
    name: Option<Token>,
    declared: Declared,
    attributes: Attributes,
}

impl Parser<'_> {
    pub(super) fn tagged_type(&mut self) -> Result<Ty> {
        let (bound, keyword) = (self.packing.at(self.at), self.bump());
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let tag = self.eat_name();
        let defines = self.eat("{");
        if tag.is_none() && !defines {
            return self.expected("a name or `{`");
        }
        let scopes = if defines { 1 } else { self.scopes.len() };
        let mut visible = self.scopes.iter().rev().take(scopes);
        let known = tag.and_then(|tag| visible.find_map(|scope| scope.tags.get(&tag.text)));
        let mut ty = match known.cloned() {
            Some(ty) => ty,
            None if keyword.is("enum") => UINT,
            None => {
                let tag = tag.map(|tag| tag.text.clone()).unwrap_or_default();
                let records = &mut self.program.records.all;
                records.push(Record {
                    tag,
                    is_union: keyword.is("union"),
                    ..Record::default()
                });
                Ty::Record(records.len() - 1)
            }
        };
        if let Some(tag) = tag {
            self.scope()
                .tags
                .entry(tag.text.clone())
                .or_insert(ty.clone());
        }
        let record = if let Ty::Record(id) = ty {
            Some(id)
        } else {
            None
        };
        let is_union = record.map(|id| self.program.records.all[id].is_union);
        if is_union != (!keyword.is("enum")).then_some(keyword.is("union")) {
            return keyword
                .pos
                .fail(format!("this tag does not name a {}", keyword.text));
        }
        match record {
            Some(id) if defines => {
                let members = self.member_list(id)?;
                self.attributes(&mut attributes)?;
                self.complete(id, members, attributes, bound, keyword.pos)?;
            }
            None if defines => {
                ty = self.enumerators()?;
                if let Some(tag) = tag {
                    self.scope().tags.insert(tag.text.clone(), ty.clone());
                }
                self.attributes(&mut attributes)?;
                if attributes.packed {
                    return keyword.pos.unsupported("a `packed` enum");
                }
            }
            _ => {}
        }
        Ok(ty)
    }

    /// Returns the enum's type, which as in clang is unsigned unless an enumerator is negative, and
    /// has 64 bits if it needs them.
    fn enumerators(&mut self) -> Result<Ty> {
        let holds = |ty: Scalar, value: i128| ty.wrap(value) == value;
        let (mut value, mut all) = (0, Vec::new());
        let mut types = vec![Scalar::UInt, Scalar::Int, Scalar::ULong, Scalar::Long];
        while !self.eat("}") {
            let name = self.name()?;
            let mut own = Scalar::Long;
            if self.eat("=") {
                let given = self.constant_expression()?;
                (value, own) = (given.0, given.1.promoted());
            }
            types.retain(|ty| holds(*ty, value));
            if types.is_empty() {
                return name.pos.fail("no type holds all of these enumerators");
            }
            let own = [Scalar::Int, own].into_iter().find(|ty| holds(*ty, value));
            self.bind(
                name,
                Symbol::Enumerator(value, own.unwrap_or(Scalar::ULong)),
            )?;
            all.push((name, value));
            value += 1;
            if !self.eat(",") {
                self.expect("}")?;
                break;
            }
        }
        // From here on, one that is no `int` has the enum's type.
        for (name, value) in all.into_iter().filter(|own| !holds(Scalar::Int, own.1)) {
            let symbol = Symbol::Enumerator(value, types[0]);
            self.scope().names.insert(name.text.clone(), symbol);
        }
        Ok(Ty::Scalar(types[0]))
    }

    fn member_list(&mut self, id: usize) -> Result<Vec<Member>> {
        let mut members = Vec::new();
        while !self.eat("}") {
            if self.peek().kind == Kind::End {
                return self.expected("`}`");
            } else if !self.recovering(false, |parser| parser.member_declaration(&mut members))? {
                self.faulty_records.insert(id);
            }
        }
        Ok(members)
    }

    fn member_declaration(&mut self, members: &mut Vec<Member>) -> Result<()> {
        if self.eat(";") || self.eat_assertion()? {
            return Ok(());
        }
        let specifiers = self.specifiers()?;
        if self.eat(";") {
            let (declared, attributes) = (specifiers.base, specifiers.attributes);
            if let (Ty::Record(id), None) = (&declared.ty, specifiers.alias)
                && self.program.records.all[*id].tag.is_empty()
            {
                members.push(Member {
                    name: None,
                    declared,
                    attributes,
                });
            }
            return Ok(());
        }
        loop {
            let declarator = self.declarator(&specifiers)?;
            if self.peek().is(":") {
                return self.pos().unsupported("a bit-field");
            }
            let name = self.object_name(&declarator)?;
            self.layout(&declarator.declared.ty, name.pos)?;
            if declarator.declared.qualifiers.space != Space::Private {
                return name.pos.fail("a member cannot have an address space");
            }
            members.push(Member {
                name: Some(name),
                declared: declarator.declared,
                attributes: declarator.attributes,
            });
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    pub(super) fn is_faulty_record(&self, ty: &Ty) -> bool {
        matches!(ty, Ty::Record(id) if self.faulty_records.contains(id))
    }

    fn complete(
        &mut self,
        id: usize,
        members: Vec<Member>,
        attributes: Attributes,
        bound: Option<u64>,
        pos: Pos,
    ) -> Result<()> {
        let Record {
            tag,
            alias,
            is_union,
            layout,
            ..
        } = &self.program.records.all[id];
        if layout.is_some() {
            return pos.fail(format!(
                "`{}` is already defined",
                self.spell(&Ty::Record(id))
            ));
        } else if members.is_empty() && !self.faulty_records.contains(&id) {
            return pos.unsupported("a struct or union without members");
        }
        let mut record = Record {
            tag: tag.clone(),
            alias: alias.clone(),
            is_union: *is_union,
            ..Record::default()
        };
        let (mut end, mut record_align) = (0u64, attributes.align.max(1));
        let mut names = HashMap::new();
        for (index, member) in members.into_iter().enumerate() {
            let (name, own) = (member.name, member.attributes);
            let Declared {
                ty,
                qualifiers,
                align,
                ..
            } = member.declared;
            let layout = self.layout(&ty, pos)?;
            let packed = attributes.packed || own.packed;
            let align = own
                .align
                .max(if packed { 1 } else { layout.align.max(align) })
                .min(bound.unwrap_or(u64::MAX));
            let offset = if record.is_union {
                0
            } else {
                end.next_multiple_of(align)
            };
            end = end.max(offset + layout.size);
            record_align = record_align.max(align);

            record.depth = record.depth.max(1 + self.program.records.depth(&ty));
            record.holds_pointer |= self.program.records.holds_pointer(&ty);
            let reached = match (&name, &ty) {
                (None, Ty::Record(inner)) => self.members[inner].keys().cloned().collect(),
                _ => Vec::from_iter(name.iter().map(|name| name.text.clone())),
            };
            for member in reached {
                if names.insert(member.clone(), index).is_some() {
                    let pos = name.map_or(pos, |name| name.pos);
                    return pos.fail(format!("there are two members named `{member}`"));
                }
            }
            let name = name.map(|name| name.text).unwrap_or_default();
            record.fields.push(Field {
                name,
                ty,
                qualifiers,
                align,
                offset,
            });
        }
        let size = end.next_multiple_of(record_align);
        record.layout = Some(Layout {
            size,
            unpadded_size: end,
            align: record_align,
        });
        self.program.records.all[id] = record;
        self.program.records.in_order.push(id);
        self.members.insert(id, names);
        self.check_limits(&Ty::Record(id), pos)
    }

    pub(super) fn check_limits(&self, ty: &Ty, pos: Pos) -> Result<()> {
        if self.program.records.depth(ty) > limits::NESTING {
            pos.over_limit("levels of nesting", limits::NESTING)
        } else if self.program.records.size(ty) > limits::TYPE_BYTES {
            pos.over_limit("bytes in a type", limits::TYPE_BYTES)
        } else {
            Ok(())
        }
    }

    pub(super) fn layout(&self, ty: &Ty, pos: Pos) -> Result<Layout> {
        let layout = self.program.records.layout(ty);
        layout.ok_or_else(|| pos.fault(format!("the size of `{}` is not known", self.spell(ty))))
    }

    /// The fields that lead to a member: more than one if it is within an anonymous one.
    pub(super) fn member_path(&self, ty: &Ty, name: &Token) -> Result<Vec<usize>> {
        let (mut path, mut within) = (Vec::new(), ty);
        while let Ty::Record(id) = within
            && let Some(&index) = self.members.get(id).and_then(|names| names.get(&name.text))
        {
            path.push(index);
            let field = &self.program.records.all[*id].fields[index];
            if !field.name.is_empty() {
                return Ok(path);
            }
            within = &field.ty;
        }
        if self.is_faulty_record(ty) {
            return name.pos.consequence();
        }
        name.pos.fail(format!(
            "`{}` has no member `{}`",
            self.spell(ty),
            name.text
        ))
    }
}
