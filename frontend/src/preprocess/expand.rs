//! Macro definition and expansion.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use super::query::is_query;
use crate::lexer::{Kind, Token, lex, spell};
use crate::source::{Files, MacroText, Pos, Result};
use crate::{limits, literal};

struct Macro {
    /// The index of each parameter; `None` for a macro without parentheses.
    params: Option<HashMap<Arc<str>, usize>>,
    variadic: bool,
    body: Vec<Token>,
    text: Arc<MacroText>,
}

#[derive(Default)]
pub struct Macros {
    defined: HashMap<Arc<str>, Rc<Macro>>,
    /// The macros whose replacement is being read.
    active: HashSet<Arc<str>>,
    in_condition: bool,
    counter: u32,
    depth: usize,
    tokens_spent: usize,
    bytes_spent: usize,
}

/// What is left to read, last first.
type Stack = Vec<Item>;

enum Item {
    Token(Token),
    EndOf(Arc<str>),
}

impl Macros {
    pub fn is_defined(&self, name: &str) -> bool {
        self.defined.contains_key(name)
            || is_query(name)
            || matches!(name, "__LINE__" | "__FILE__" | "__COUNTER__")
    }

    pub fn undefine(&mut self, name: &str) {
        self.defined.remove(name);
    }

    pub fn define(&mut self, name: &Token, mut body: &[Token]) -> Result<()> {
        let (mut params, mut variadic) = (None, false);
        if body
            .first()
            .is_some_and(|open| open.is("(") && !open.after_space)
        {
            let bad = || {
                name.pos
                    .fault(format!("`{}` has a malformed parameter list", name.text))
            };
            let close = body
                .iter()
                .position(|token| token.is(")"))
                .ok_or_else(bad)?;
            let names = params.insert(HashMap::new());
            for param in body[1..close]
                .split(|token| token.is(","))
                .filter(|_| close > 1)
            {
                let (param, is_rest) = match param {
                    [dots] if dots.is("...") => ("__VA_ARGS__".into(), true),
                    [param] if param.kind == Kind::Name => (param.text.clone(), false),
                    [param, dots] if dots.is("...") => (param.text.clone(), true),
                    _ => return Err(bad()),
                };
                if variadic || names.insert(param, names.len()).is_some() {
                    return Err(bad());
                }
                variadic = is_rest;
            }
            body = &body[close + 1..];
        }
        if [body.first(), body.last()]
            .into_iter()
            .flatten()
            .any(|token| token.is("##"))
        {
            return name.pos.fail("`##` cannot stand at either end of a macro");
        }
        let definition = Macro {
            params,
            variadic,
            body: body.to_vec(),
            text: Arc::new(MacroText {
                name: name.text.clone(),
                positions: body.iter().map(|token| token.pos).collect(),
            }),
        };
        self.defined.insert(name.text.clone(), Rc::new(definition));
        Ok(())
    }

    /// Like [`Self::expand`], and also replaces `defined`.
    pub fn expand_condition(&mut self, tokens: &[Token], files: &mut Files) -> Result<Vec<Token>> {
        self.in_condition = true;
        let tokens = self.expand(tokens, files);
        self.in_condition = false;
        tokens
    }

    pub fn expand(&mut self, tokens: &[Token], files: &mut Files) -> Result<Vec<Token>> {
        let mut stack: Stack = tokens.iter().rev().cloned().map(Item::Token).collect();
        let mut output = Vec::with_capacity(tokens.len());
        while let Some(token) = self.next(&mut stack) {
            let pos = token.pos;
            match self.step(token, &mut stack, files) {
                Ok(kept) => output.extend(kept),
                Err(fault) => {
                    files.faults.report(fault)?;
                    output.push(Token::new(Kind::Other, "", pos));
                }
            }
        }
        Ok(output)
    }

    /// Gives the token back, or puts its replacement on the stack.
    fn step(
        &mut self,
        token: Token,
        stack: &mut Stack,
        files: &mut Files,
    ) -> Result<Option<Token>> {
        if token.kind != Kind::Name || token.painted {
            return Ok(Some(token));
        }
        let Some(definition) = self.defined.get(&token.text).cloned() else {
            return self.special(token, stack, files).map(Some);
        };
        let arguments = match &definition.params {
            None => Vec::new(),
            Some(params) if self.eat_parenthesis(stack) => {
                self.arguments(&token, params.len(), definition.variadic, stack)?
            }
            Some(_) => return Ok(Some(token)),
        };
        let mut replacement = self.substitute(&definition, &arguments, token.pos, files)?;
        if let Some(first) = replacement.first_mut() {
            first.after_space = token.after_space;
        }
        self.active.insert(token.text.clone());
        stack.push(Item::EndOf(token.text));
        stack.extend(replacement.into_iter().rev().map(Item::Token));
        Ok(None)
    }

    fn next(&mut self, stack: &mut Stack) -> Option<Token> {
        loop {
            match stack.pop()? {
                Item::EndOf(name) => _ = self.active.remove(&name),
                Item::Token(mut token) => {
                    token.painted |= token.kind == Kind::Name && self.active.contains(&token.text);
                    return Some(token);
                }
            }
        }
    }

    fn eat_parenthesis(&mut self, stack: &mut Stack) -> bool {
        match self.next(stack) {
            Some(token) if token.is("(") => true,
            other => {
                stack.extend(other.map(Item::Token));
                false
            }
        }
    }

    /// Replaces a name whose value the preprocessor works out itself.
    fn special(&mut self, token: Token, stack: &mut Stack, files: &mut Files) -> Result<Token> {
        let number = match &*token.text {
            "__LINE__" => token.pos.line,
            "__COUNTER__" => {
                self.counter += 1;
                self.counter - 1
            }
            "__FILE__" => {
                let name = literal::quote(files.name(token.pos.file).as_bytes());
                let name = Token::new(Kind::String, &name, token.pos);
                self.spend(std::slice::from_ref(&name), token.pos)?;
                return Ok(name);
            }
            "defined" if self.in_condition => {
                let parenthesis = self.eat_parenthesis(stack);
                let name = self.next(stack).filter(|name| name.kind == Kind::Name);
                let closed = !parenthesis || self.next(stack).is_some_and(|close| close.is(")"));
                match name {
                    Some(name) if closed => self.is_defined(&name.text).into(),
                    _ => return token.pos.fail("`defined` needs a macro's name"),
                }
            }
            "__has_include" if self.in_condition => {
                keep_operand(stack);
                return Ok(token);
            }
            _ => return Ok(token),
        };
        Ok(Token {
            kind: Kind::Number,
            text: number.to_string().into(),
            ..token
        })
    }

    fn spend(&mut self, tokens: &[Token], pos: Pos) -> Result<()> {
        self.tokens_spent += tokens.len().max(1);
        self.bytes_spent += tokens.iter().map(|token| token.text.len()).sum::<usize>();
        if self.tokens_spent > limits::EXPANSION_TOKENS {
            pos.over_limit("tokens of macro expansion", limits::EXPANSION_TOKENS)
        } else if self.bytes_spent > limits::EXPANSION_BYTES {
            pos.over_limit("bytes of macro expansion", limits::EXPANSION_BYTES)
        } else {
            Ok(())
        }
    }

    fn arguments(
        &mut self,
        name: &Token,
        count: usize,
        variadic: bool,
        stack: &mut Stack,
    ) -> Result<Vec<Vec<Token>>> {
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0usize);
        loop {
            let Some(token) = self.next(stack) else {
                return name
                    .pos
                    .fatal(format!("the arguments of `{}` are not closed", name.text));
            };
            let separates = token.is(",") && !(variadic && arguments.len() + 1 == count);
            if depth == 0 && (separates || token.is(")")) {
                self.spend(&current, name.pos)?;
                arguments.push(std::mem::take(&mut current));
                if token.is(")") {
                    break;
                }
            } else {
                depth = depth + usize::from(token.is("(")) - usize::from(token.is(")"));
                current.push(token);
            }
        }
        if variadic && arguments.len() + 1 == count {
            arguments.push(Vec::new());
        }
        let given = arguments.len();
        if given != count && !(count == 0 && given == 1 && arguments[0].is_empty()) {
            let name_text = &name.text;
            return name.pos.fail(format!(
                "`{name_text}` takes {count} arguments, not {given}"
            ));
        }
        Ok(arguments)
    }

    fn substitute(
        &mut self,
        definition: &Macro,
        arguments: &[Vec<Token>],
        pos: Pos,
        files: &mut Files,
    ) -> Result<Vec<Token>> {
        let param = |token: &Token| definition.params.as_ref()?.get(&token.text).copied();
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; arguments.len()];
        let mut output: Vec<Token> = Vec::new();
        // Whether `##` came last, and whether the operand before it gave no tokens.
        let (mut pasting, mut left_is_empty) = (false, true);
        let mut body = (files.expand(&definition.text, pos)..)
            .zip(&definition.body)
            .peekable();
        while let Some((via, token)) = body.next() {
            let pos = Pos { via, ..pos };
            if token.is("##") {
                pasting = true;
                self.spend(&[], pos)?;
                continue;
            }
            let mut operand = if token.is("#") && definition.params.is_some() {
                let index = body.next().and_then(|(_, name)| param(name));
                let index =
                    index.ok_or_else(|| pos.fault("`#` must be followed by a parameter"))?;
                let text = spell(&arguments[index])
                    .replace('\\', "\\\\")
                    .replace('"', "\\\"");
                vec![Token::new(Kind::String, &format!("\"{text}\""), pos)]
            } else if let Some(index) = param(token) {
                let is_rest = definition.variadic && index + 1 == arguments.len();
                if pasting && is_rest && output.last().is_some_and(|last| last.is(",")) {
                    // `, ## __VA_ARGS__` pastes nothing, and drops the comma before an empty list.
                    output.truncate(output.len() - usize::from(arguments[index].is_empty()));
                    pasting = false;
                }
                if pasting || body.peek().is_some_and(|(_, next)| next.is("##")) {
                    arguments[index].clone()
                } else if let Some(tokens) = &expanded[index] {
                    tokens.clone()
                } else {
                    let tokens = self.expand_argument(&arguments[index], pos, files)?;
                    expanded[index].insert(tokens).clone()
                }
            } else {
                vec![Token {
                    pos,
                    ..token.clone()
                }]
            };
            let is_empty = operand.is_empty();
            if let Some(first) = operand.first_mut() {
                first.after_space = token.after_space;
                if let Some(left) = output.pop_if(|_| pasting && !left_is_empty) {
                    *first = paste(left, first, pos)?;
                }
            }
            self.spend(&operand, pos)?;
            output.append(&mut operand);
            left_is_empty = is_empty && (left_is_empty || !pasting);
            pasting = false;
        }
        Ok(output)
    }

    fn expand_argument(
        &mut self,
        tokens: &[Token],
        pos: Pos,
        files: &mut Files,
    ) -> Result<Vec<Token>> {
        if self.depth == limits::NESTING {
            return pos.over_limit("levels of nesting", limits::NESTING);
        }
        self.depth += 1;
        let tokens = self.expand(tokens, files);
        self.depth -= 1;
        tokens
    }
}

/// Keeps the parts of a file's name in angle brackets from being expanded.
fn keep_operand(stack: &mut Stack) {
    let tokens = stack.iter_mut().rev().filter_map(|item| match item {
        Item::Token(token) => Some(token),
        Item::EndOf(_) => None,
    });
    let mut operand = tokens.skip(1).take_while(|token| !token.is(")"));
    if operand.next().is_some_and(|first| first.is("<")) {
        (operand.take(limits::NAME_OR_LIST)).for_each(|token| token.painted = true);
    }
}

fn paste(left: Token, right: &Token, pos: Pos) -> Result<Token> {
    let text = format!("{}{}", left.text, right.text);
    match lex(&text, pos.file).as_deref() {
        Ok([one]) if *one.text == *text => Ok(Token {
            kind: one.kind,
            text: text.into(),
            painted: false,
            ..left
        }),
        _ => pos.fail(format!(
            "pasting `{}` and `{}` gives no single token",
            left.text, right.text
        )),
    }
}
