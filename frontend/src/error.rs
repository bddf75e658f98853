//! Why a program was refused, drawn with its source.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::encoding::readable;
use crate::source::{Fault, Files, Pos, Severity};
use crate::{lexer, limits};

/// A program's faults. The public fields are those of the first, and it displays them all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// `source` for the program's own text, or else the name of an include.
    pub file: String,
    /// The line in that file, from 1.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u32,
    /// What is wrong.
    pub message: String,
    drawn: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.drawn)
    }
}

impl std::error::Error for Error {}

/// Of a longer chain of macros or includes, only the two ends are shown.
const CHAIN_ENDS: usize = 3;
/// The characters of a line that are shown on each side of the caret.
const REACH: usize = 200;

impl Files {
    /// The errors that were noted, with the one that ended the reading.
    pub fn explain(&mut self, last: Fault) -> Error {
        let mut errors = std::mem::take(&mut self.faults.errors);
        errors.extend((last.severity != Severity::Consequence).then_some(last));
        // The preprocessor's were all found before the parser's.
        errors.sort_by_cached_key(|fault| self.reading_order(fault.pos));
        let mut drawn: Vec<String> = (errors.iter().take(limits::DIAGNOSTICS))
            .map(|fault| self.draw(fault))
            .collect();
        if errors.len() > drawn.len() {
            drawn.push(format!("only the first {} errors are shown", drawn.len()));
        }
        Error {
            drawn: drawn.join("\n\n"),
            ..self.error(&errors[0])
        }
    }

    /// One fault that was found after the reading.
    pub fn error(&self, fault: &Fault) -> Error {
        Error {
            file: self.name(fault.pos.file).to_string(),
            line: fault.pos.line,
            column: fault.pos.column,
            message: readable(&fault.message),
            drawn: self.draw(fault),
        }
    }

    /// `file:line:column`.
    pub fn place(&self, pos: Pos) -> String {
        format!("{}:{}:{}", self.name(pos.file), pos.line, pos.column)
    }

    /// What happened at run time, with the line as it stands, and what led to that.
    pub fn quote(&self, pos: Pos, message: &str) -> String {
        let mut parts = vec![format!("{}: {}", self.place(pos), readable(message))];
        parts.extend(self.excerpt(pos).map(|(line, _)| line));
        parts.extend(self.notes(pos));
        parts.join("\n")
    }

    pub fn warnings(&self) -> Vec<String> {
        let all = self.faults.warnings.iter();
        all.map(|fault| self.draw(fault)).collect()
    }

    fn reading_order(&self, pos: Pos) -> Vec<(u32, u32)> {
        let chain = [pos].into_iter().chain(self.includes(pos));
        let mut order: Vec<_> = chain.map(|at| (self.real_line(at), at.column)).collect();
        order.reverse();
        order
    }

    fn real_line(&self, pos: Pos) -> u32 {
        pos.line.wrapping_sub(self.get(pos.file).line_shift)
    }

    fn draw(&self, fault: &Fault) -> String {
        let label = match fault.severity {
            Severity::Warning => "warning",
            _ => "error",
        };
        let mut parts = vec![self.part(fault.pos, label, &fault.message)];
        parts.extend(self.notes(fault.pos));
        parts.join("\n")
    }

    fn notes(&self, pos: Pos) -> impl Iterator<Item = String> {
        let mut macros: Vec<_> = self.macros(pos).collect();
        macros.reverse();
        let macros = ends(macros).map(|(name, at)| (at, format!("in the macro `{name}`")));
        // A source that does nothing but include a file stands for that file.
        let is_wrapper = |at: &Pos| {
            let file = self.get(at.file);
            file.included_at.is_none() && file.text.lines().count() == 1
        };
        let includes = ends(self.includes(pos).filter(|at| !is_wrapper(at)).collect());
        let notes = macros.chain(includes.map(|at| (at, "included from here".into())));
        notes.map(|(at, text)| self.part(at, "note", &text))
    }

    /// It starts with `file:line:column:`, which editors and terminals follow.
    fn part(&self, pos: Pos, label: &str, message: &str) -> String {
        let level = Level::ERROR.with_name(format!("{}: {label}", self.place(pos)));
        let mut group = Group::with_title(level.primary_title(readable(message)));
        if let Some((text, token)) = self.excerpt(pos) {
            let snippet = Snippet::source(text).line_start(pos.line as usize);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(token)));
        }
        Renderer::plain().render(&[group])
    }

    /// The line, and the bytes of the token in it.
    fn excerpt(&self, pos: Pos) -> Option<(String, Range<usize>)> {
        let index = self.real_line(pos).checked_sub(1)?;
        let line = self.get(pos.file).text.lines().nth(index as usize)?;
        let column = pos.column.checked_sub(1)? as usize;
        let part = |from: usize, count: usize| -> String {
            readable(&line.chars().skip(from).take(count).collect::<String>())
        };
        let before = part(column.saturating_sub(REACH), column.min(REACH));
        let rest = part(column, REACH);
        let token = before.len()..before.len() + lexer::first_length(&rest);
        Some((before + &rest, token))
    }
}

fn ends<T>(mut chain: Vec<T>) -> impl Iterator<Item = T> {
    if chain.len() > 2 * CHAIN_ENDS {
        chain.drain(CHAIN_ENDS..chain.len() - CHAIN_ENDS);
    }
    chain.into_iter()
}
