//! Going on after an error, so that one build reports them all and none that only follows from another.

use super::{Parser, Symbol, specifiers};
use crate::lexer::{Kind, Token};
use crate::source::Result;

/// 1 for a bracket that opens, and -1 for one that closes.
fn nesting(token: &Token) -> isize {
    match (token.kind, &*token.text) {
        (Kind::Punctuator, "(" | "[" | "{") => 1,
        (Kind::Punctuator, ")" | "]" | "}") => -1,
        _ => 0,
    }
}

impl Parser<'_> {
    /// Reads a statement or a declaration. A faulty one is reported and passed over, and gives false.
    pub(super) fn recovering(
        &mut self,
        declares: bool,
        read: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<bool> {
        let start = self.at;
        let Err(fault) = read(self) else {
            return Ok(true);
        };
        self.faults.report(fault)?;
        self.at = start;
        self.skip_statement();
        if declares {
            self.mark_faulty_names(start);
        }
        if let Some(function) = &mut self.function {
            function.is_whole = false;
        }
        Ok(false)
    }

    /// Reads what stands in parentheses before a body. If it is faulty, the body is still read.
    pub(super) fn header<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.expect("(")?;
        let (start, declares) = (self.at, self.starts_declaration());
        let fault = match read(self).and_then(|found| self.expect(")").map(|()| found)) {
            Ok(found) => return Ok(Some(found)),
            Err(fault) => fault,
        };
        self.faults.report(fault)?;
        self.at = start;
        let mut depth = 1;
        while depth > 0 && self.peek().kind != Kind::End && !self.peek().is("}") {
            if self.peek().is("{") {
                break;
            }
            depth += nesting(self.bump());
        }
        if declares {
            self.mark_faulty_names(start);
        }
        Ok(None)
    }

    pub(super) fn is_faulty(&self, name: &Token) -> bool {
        matches!(self.look_up(&name.text), Some(Symbol::Faulty))
    }

    /// Moves past the next `;` or body, or up to the `}` of the block around.
    fn skip_statement(&mut self) {
        let (start, mut braces, mut is_body) = (self.at, 0, false);
        let mut has_value = false;
        while self.peek().kind != Kind::End {
            if braces == 0 && self.peek().is("}") && self.at > start {
                return;
            }
            let follows_parenthesis = self.at > start && self.tokens[self.at - 1].is(")");
            let token = self.bump();
            has_value |= braces == 0 && token.is("=");
            if token.is("{") {
                is_body |= braces == 0 && follows_parenthesis && !has_value;
                braces += 1;
            } else if token.is("}") {
                braces -= 1;
            }
            let ends = token.is(";") || token.is("}") && is_body;
            if braces < 0 || braces == 0 && ends && !self.peek().is("else") {
                return;
            }
        }
    }

    /// Notes the names that the skipped declaration would have declared.
    fn mark_faulty_names(&mut self, start: usize) {
        let tokens = &self.tokens[start..self.at];
        let is_enum = tokens.iter().take(2).any(|token| token.is("enum"));
        let (mut depth, mut in_value) = (0, false);
        for pair in tokens.windows(2) {
            let (token, next) = (&pair[0], &pair[1]);
            depth += nesting(token);
            if depth > isize::from(is_enum) {
                continue;
            }
            in_value = token.is("=") || in_value && !token.is(",");
            let is_name = token.kind == Kind::Name && !specifiers::is_keyword(&token.text);
            let ends = ["=", ",", ";", "[", "(", "}", ":", "__attribute__"].contains(&&*next.text);
            if is_name && ends && !in_value {
                let names = &mut self.scope().names;
                names.entry(token.text.clone()).or_insert(Symbol::Faulty);
            }
        }
    }
}
