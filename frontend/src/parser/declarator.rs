//! Declarators: a name with the pointers, arrays and parameters around it.

use std::sync::Arc;

use super::Parser;
use super::attribute::Attributes;
use super::specifiers::{Declared, Specifiers};
use crate::lexer::Token;
use crate::limits;
use crate::source::{Pos, Result};
use crate::types::{Qualifiers, Scalar, Ty};

pub struct Declarator {
    pub name: Option<Token>,
    /// For a function, its result.
    pub declared: Declared,
    pub params: Option<Vec<ParamDeclaration>>,
    pub attributes: Attributes,
    pub pos: Pos,
}

pub struct ParamDeclaration {
    pub name: Option<Token>,
    pub declared: Declared,
    pub spelling: String,
    pub pos: Pos,
}

/// One step from the base type towards the declared one.
enum Step {
    Pointer(Qualifiers),
    Array(Option<u64>),
    Function(Vec<ParamDeclaration>),
}

impl Parser<'_> {
    pub(super) fn declarator(&mut self, specifiers: &Specifiers) -> Result<Declarator> {
        let mut found = Declarator {
            name: None,
            declared: specifiers.base.clone(),
            params: None,
            attributes: specifiers.attributes,
            pos: self.pos(),
        };
        let steps = self.steps(&mut found)?;
        if let Some(lanes) = found.attributes.lanes {
            found.declared.ty = match found.declared.ty {
                Ty::Scalar(lane) if lane != Scalar::Bool => Ty::Vector(lane, lanes),
                _ => return found.pos.fail("a vector's lanes must be numbers"),
            };
        }
        for step in steps {
            if found.params.is_some() {
                return found.pos.unsupported("a pointer to a function");
            }
            let Declared { ty, qualifiers, .. } = found.declared.clone();
            match step {
                Step::Pointer(_) if matches!(ty, Ty::Array(_, None)) => {
                    return found
                        .pos
                        .unsupported("a pointer to an array of unknown length");
                }
                Step::Pointer(_) if matches!(ty, Ty::Image(..)) => {
                    self.check_storable(&ty, found.pos)?
                }
                Step::Pointer(own) => found.declared = Declared::new(ty.pointer(qualifiers), own),
                Step::Array(length) => {
                    self.layout(&ty, found.pos)?;
                    found.declared.ty = Ty::Array(Arc::new(ty), length);
                }
                Step::Function(params) => found.params = Some(params),
            }
            self.check_limits(&found.declared.ty, found.pos)?;
        }
        Ok(found)
    }

    fn steps(&mut self, found: &mut Declarator) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        self.attributes(&mut found.attributes)?;
        while self.eat("*") {
            let mut qualifiers = Qualifiers::default();
            self.attributes(&mut found.attributes)?;
            while self.eat_qualifier(&mut qualifiers)? {
                self.attributes(&mut found.attributes)?;
            }
            steps.push(Step::Pointer(qualifiers));
        }
        let mut inner = Vec::new();
        if self.peek().is("(") && !self.ahead(1).is(")") && !self.starts_type(self.ahead(1)) {
            self.bump();
            inner = self.nested(|parser| parser.steps(found))?;
            self.expect(")")?;
        } else if let Some(name) = self.eat_name() {
            (found.pos, found.name) = (name.pos, Some(name.clone()));
        }
        let suffixes = steps.len();
        loop {
            if self.eat("[") {
                steps.push(Step::Array(self.array_length()?));
            } else if self.eat("(") {
                steps.push(Step::Function(self.nested(Self::param_list)?));
            } else {
                break;
            }
        }
        steps[suffixes..].reverse();
        steps.append(&mut inner);
        self.attributes(&mut found.attributes)?;
        Ok(steps)
    }

    fn array_length(&mut self) -> Result<Option<u64>> {
        while self.eat("static") || self.eat_qualifier(&mut Qualifiers::default())? {}
        if self.eat("]") {
            return Ok(None);
        }
        let pos = self.pos();
        let length = self.assignment_value()?;
        self.expect("]")?;
        match length.integer().map(u64::try_from) {
            Some(Ok(length @ 1..)) => Ok(Some(length)),
            Some(_) => pos.fail("an array's length must be positive"),
            None => pos.unsupported("an array whose length is not an integer constant"),
        }
    }

    fn param_list(&mut self) -> Result<Vec<ParamDeclaration>> {
        let mut params = Vec::new();
        if self.peek().is("void") && self.ahead(1).is(")") {
            self.bump();
        }
        while !self.peek().is(")") {
            if !params.is_empty() {
                self.expect(",")?;
            }
            if self.peek().is("...") {
                return self
                    .pos()
                    .unsupported("a function with a variable number of arguments");
            } else if params.len() == limits::NAME_OR_LIST {
                return self.pos().over_limit("parameters", limits::NAME_OR_LIST);
            }
            params.push(self.param()?);
        }
        self.bump();
        Ok(params)
    }

    fn param(&mut self) -> Result<ParamDeclaration> {
        let specifiers = self.specifiers()?;
        let Declarator {
            name,
            mut declared,
            params,
            pos,
            ..
        } = self.declarator(&specifiers)?;
        if params.is_some() {
            return pos.unsupported("a pointer to a function");
        }
        if let Ty::Array(element, _) = declared.ty {
            let pointer = Ty::Pointer(element, declared.qualifiers);
            declared = Declared::new(pointer, Qualifiers::default());
        }
        let shown = match &declared.ty {
            Ty::Pointer(to, _) => to,
            other => other,
        };
        // A number goes by its own name, but only we know that a sampler is a `uint`.
        let keeps_alias = |alias: &str| shown.lanes().is_none() || alias == "sampler_t";
        let spelling = match &specifiers.alias {
            Some(alias) if *shown == specifiers.base.ty && keeps_alias(alias) => alias.to_string(),
            _ => self.spell(shown),
        };
        Ok(ParamDeclaration {
            name,
            declared,
            spelling,
            pos,
        })
    }

    /// The name of a declarator that must have one, and must not be a function.
    pub(super) fn object_name(&self, declarator: &Declarator) -> Result<Token> {
        match &declarator.name {
            _ if declarator.params.is_some() => declarator.pos.unsupported("a function type here"),
            Some(name) => Ok(name.clone()),
            None => self.expected("a name"),
        }
    }

    /// A type in parentheses, as a cast or `sizeof` has it.
    pub(super) fn eat_type_name(&mut self) -> Result<Option<Ty>> {
        if !self.peek().is("(") || !self.starts_type(self.ahead(1)) {
            return Ok(None);
        }
        self.bump();
        let declared = self.type_name()?;
        self.expect(")")?;
        Ok(Some(declared.ty))
    }

    pub(super) fn type_name(&mut self) -> Result<Declared> {
        let specifiers = self.specifiers()?;
        let declarator = self.declarator(&specifiers)?;
        if declarator.name.is_some() || declarator.params.is_some() {
            return declarator.pos.fail("expected only a type here");
        }
        Ok(declarator.declared)
    }
}
