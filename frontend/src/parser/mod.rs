//! Parses and type-checks in one pass. This file has the token cursor and the scopes.

mod assignment;
mod atomic;
mod attribute;
mod call;
mod clang;
mod conversion;
mod declaration;
mod declarator;
mod expression;
mod function;
mod image;
mod initializer;
mod operators;
mod overload;
mod printf;
mod record;
mod recovery;
mod selection;
mod specifiers;
mod statement;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::ir::{Body, Program};
use crate::lexer::{Kind, Token};
use crate::preprocess::{Packing, Pragma, Preprocessed};
use crate::source::{Faults, Pos, Result};
use crate::types::{Scalar, Ty};
use crate::{Features, limits};
pub use attribute::has_attribute;
pub use clang::has_builtin;
use specifiers::Declared;

/// Whose text is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    User,
    Library,
}

/// Adds what `source` declares to `program`.
pub fn parse(
    source: &Preprocessed,
    author: Author,
    program: Program,
    faults: &mut Faults,
) -> Result<Program> {
    let mut parser = Parser {
        tokens: &source.tokens,
        pragmas: &source.pragmas,
        packing: &source.packing,
        at: 0,
        author,
        features: program.features,
        faults,
        depth: 0,
        initialised_elements: 0,
        scopes: vec![Scope::default()],
        members: HashMap::new(),
        faulty_records: HashSet::new(),
        packed_elements: HashMap::new(),
        function: None,
        program,
    };
    parser.program.no_contraction |= source.pragmas.iter().any(|p| p.1 == Pragma::NoContraction);
    while parser.peek().kind != Kind::End {
        parser.recovering(true, |parser| parser.declaration(&mut Vec::new()))?;
    }
    match parser.faults.errors.is_empty() {
        true => Ok(parser.program),
        false => parser.pos().consequence(),
    }
}

struct Parser<'a> {
    tokens: &'a [Token],
    pragmas: &'a [(usize, Pragma)],
    packing: &'a Packing,
    at: usize,
    author: Author,
    features: Features,
    faults: &'a mut Faults,
    depth: usize,
    initialised_elements: u64,
    scopes: Vec<Scope>,
    /// For a record and a name, the field that is that member or anonymously holds it.
    members: HashMap<usize, HashMap<Arc<str>, usize>>,
    /// Those that lack a member because of an error.
    faulty_records: HashSet<usize>,
    /// The struct that stands for an element of a misaligned array, by its type and alignment.
    packed_elements: HashMap<(Ty, u64), usize>,
    function: Option<OpenFunction>,
    program: Program,
}

#[derive(Default)]
struct Scope {
    names: HashMap<Arc<str>, Symbol>,
    /// An enum's tag stands for its integer type.
    tags: HashMap<Arc<str>, Ty>,
}

#[derive(Clone)]
enum Symbol {
    Variable(usize),
    /// A parameter of this image type, by the first of its two variables.
    Image(usize, Ty),
    Function(usize),
    Typedef(Declared),
    /// The functions of an `overloadable` name.
    Overloads(Vec<usize>),
    Enumerator(i128, Scalar),
    /// Its declaration had an error.
    Faulty,
}

/// The function whose body is being read.
struct OpenFunction {
    id: usize,
    body: Body,
    gotos: Vec<Token>,
    /// False once a faulty statement was skipped, which may have held a label.
    is_whole: bool,
    loops: usize,
    /// The type and the cases so far of each open `switch`.
    switches: Vec<(Ty, HashSet<Option<i128>>)>,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a Token {
        self.ahead(0)
    }

    fn ahead(&self, distance: usize) -> &'a Token {
        &self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    fn pos(&self) -> Pos {
        self.peek().pos
    }

    fn bump(&mut self) -> &'a Token {
        let token = self.peek();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().is(text);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) {
            Ok(())
        } else if text == ";" && self.at > 0 && self.peek().kind != Kind::Other {
            // What follows is often on a later line, which is not the one to mend.
            let last = &self.tokens[self.at - 1];
            let fault = last
                .pos
                .fault(format!("expected `;` after `{}`", last.text));
            match self.pos().line == last.pos.line {
                true => Err(fault),
                false => self.faults.report(fault),
            }
        } else {
            self.expected(&format!("`{text}`"))
        }
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        match self.peek() {
            Token {
                kind: Kind::End,
                pos,
                ..
            } => pos.fail(format!("expected {what} at the end")),
            Token {
                kind: Kind::Other,
                pos,
                ..
            } => pos.consequence(),
            Token { text, pos, .. } => pos.fail(format!("expected {what}, not `{text}`")),
        }
    }

    fn eat_name(&mut self) -> Option<&'a Token> {
        let token = self.peek();
        (token.kind == Kind::Name && !specifiers::is_keyword(&token.text)).then(|| self.bump())
    }

    fn name(&mut self) -> Result<&'a Token> {
        self.eat_name().map_or_else(|| self.expected("a name"), Ok)
    }

    /// Every cycle of the parser's calls passes through here.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == limits::NESTING {
            return self.pos().over_limit("levels of nesting", limits::NESTING);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(Scope::default());
        let result = read(self);
        self.scopes.pop();
        result
    }

    fn scope(&mut self) -> &mut Scope {
        self.scopes
            .last_mut()
            .expect("the file's scope is never closed")
    }

    fn look_up(&self, name: &str) -> Option<&Symbol> {
        self.scopes
            .iter()
            .rev()
            .find_map(|scope| scope.names.get(name))
    }

    fn bind(&mut self, name: &Token, symbol: Symbol) -> Result<()> {
        match (
            self.scope().names.insert(name.text.clone(), symbol.clone()),
            symbol,
        ) {
            (None | Some(Symbol::Faulty), _) => Ok(()),
            (Some(Symbol::Typedef(old)), Symbol::Typedef(new)) if old.ty == new.ty => Ok(()),
            _ => name.pos.fail(format!("`{}` is already defined", name.text)),
        }
    }

    /// Only the initialisers and sizes at file scope are read outside a function.
    fn open_function(&mut self, pos: Pos) -> Result<&mut OpenFunction> {
        self.function
            .as_mut()
            .ok_or_else(|| pos.fault("this is not a constant expression"))
    }

    fn spell(&self, ty: &Ty) -> String {
        self.program.records.spell(ty)
    }
}
