//! The C99 preprocessor: directives here, macros in `expand`.

mod condition;
mod expand;
mod include;
pub mod link;
mod pack;
mod query;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::lexer::{Kind, Token, lex, normalize, spell};
use crate::source::{File, Files, Pos, Result, Severity};
use crate::{Input, builtins, encoding, limits, literal};
use expand::Macros;
pub use include::{quoted_name, read};
pub use pack::Packing;

/// A program after preprocessing.
pub struct Preprocessed {
    /// The last is [`Kind::End`].
    pub tokens: Vec<Token>,
    pub pragmas: Vec<(usize, Pragma)>,
    pub packing: Packing,
}

/// A pragma that has an effect. It is listed with the index of the token that follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pragma {
    /// With the count, if there is one.
    Unroll(Option<u32>),
    NoContraction,
}

pub fn preprocess(input: &Input<'_>, files: &mut Files) -> Result<Preprocessed> {
    let mut state = Preprocessor {
        input,
        files,
        macros: Macros::default(),
        once: HashSet::new(),
        bytes: 0,
        reading: Vec::new(),
        pending: Vec::new(),
        output: Preprocessed {
            tokens: Vec::new(),
            pragmas: Vec::new(),
            packing: Packing::default(),
        },
    };
    let predefined =
        input.features.macros() + &builtins::constant_macros() + include_str!("predefined.h");
    state.file("predefined", predefined.as_bytes(), None, None)?;
    if input.fast_math {
        state.file("predefined", b"#define __FAST_RELAXED_MATH__ 1", None, None)?;
    }
    for (name, value) in input.defines {
        let line = format!("#define {name} {value}").replace(['\n', '\r'], " ");
        state.file("define", line.as_bytes(), None, None)?;
    }
    let name: &str = link::follow(input, link::SOURCE).unwrap_or(link::UNNAMED);
    let start = state.file(name, input.source.as_bytes(), None, None)?;
    let end = state.output.tokens.last().map_or(start, |token| token.pos);
    state.output.tokens.push(Token::new(Kind::End, "", end));
    Ok(state.output)
}

struct Preprocessor<'a> {
    input: &'a Input<'a>,
    files: &'a mut Files,
    macros: Macros,
    /// The files that said `#pragma once`.
    once: HashSet<PathBuf>,
    bytes: usize,
    /// The name of each open file, and its place on disk.
    reading: Vec<(String, Option<PathBuf>)>,
    /// Text that is not expanded yet. It waits across `#if`, which may stand among arguments.
    pending: Vec<Token>,
    output: Preprocessed,
}

/// An open `#if`.
struct Conditional {
    pos: Pos,
    active: bool,
    /// Whether no later branch can be taken.
    decided: bool,
    after_else: bool,
}

impl Preprocessor<'_> {
    /// Reads a file, and returns its start. `path` is where it lies, if it is on disk.
    fn file(
        &mut self,
        name: &str,
        bytes: &[u8],
        path: Option<&Path>,
        included_at: Option<Pos>,
    ) -> Result<Pos> {
        let text: Arc<str> = normalize(&encoding::decode(bytes)).into();
        let mut file = self.files.add(File {
            name: name.into(),
            text: text.clone(),
            line_shift: 0,
            included_at,
        });
        let start = Pos {
            file,
            line: 1,
            column: 1,
            via: 0,
        };
        self.count_bytes(name.len() + bytes.len(), start)?;
        if let Some(encoding) = encoding::wide(bytes) {
            let message = format!("`{name}` is in {encoding}; save it as UTF-8");
            return included_at.unwrap_or(start).fatal(message);
        }
        self.reading.push((name.into(), path.map(Path::to_owned)));
        let mut open: Vec<Conditional> = Vec::new();
        for line in lex(&text, file)?.chunk_by_mut(|_, next| !next.starts_line) {
            let next_line = line[line.len() - 1].pos.line + 1;
            let line_shift = self.files.get(file).line_shift;
            for token in &mut *line {
                token.pos.file = file;
                token.pos.line = token.pos.line.wrapping_add(line_shift);
            }
            let active = open.last().is_none_or(|conditional| conditional.active);
            let outcome = match &*line {
                [hash, word, rest @ ..] if hash.is("#") => {
                    if self.conditional(word, rest, active, &mut open)? || !active {
                        continue;
                    }
                    if word.is("line") || word.kind == Kind::Number {
                        let operands = if word.is("line") { rest } else { &line[1..] };
                        (self.line_directive(word.pos, operands, next_line)).map(|new| file = new)
                    } else {
                        self.directive(word, rest, name, path)
                    }
                }
                [hash] if hash.is("#") => continue,
                _ if !active => continue,
                _ => {
                    self.pending.extend_from_slice(line);
                    continue;
                }
            };
            outcome.or_else(|fault| self.files.faults.report(fault))?;
        }
        if let Some(conditional) = open.last() {
            return conditional.pos.fatal("this `#if` has no `#endif`");
        }
        self.flush()?;
        self.reading.pop();
        Ok(start)
    }

    fn count_bytes(&mut self, count: usize, pos: Pos) -> Result<()> {
        self.bytes += count;
        if self.bytes > limits::SOURCE_BYTES {
            return pos.over_limit("bytes of source", limits::SOURCE_BYTES);
        }
        Ok(())
    }

    /// Handles the directive if it is one of the `#if` family.
    fn conditional(
        &mut self,
        word: &Token,
        rest: &[Token],
        active: bool,
        open: &mut Vec<Conditional>,
    ) -> Result<bool> {
        match &*word.text {
            "if" | "ifdef" | "ifndef" => {
                let taken = active && self.holds(word, rest)?;
                let decided = taken || !active;
                open.push(Conditional {
                    pos: word.pos,
                    active: taken,
                    decided,
                    after_else: false,
                });
            }
            "elif" | "else" => {
                let Some(last) = open.last_mut().filter(|last| !last.after_else) else {
                    return word
                        .pos
                        .fail(format!("this `#{}` belongs to no `#if`", word.text));
                };
                last.after_else = word.is("else");
                last.active = !last.decided && (last.after_else || self.holds(word, rest)?);
                last.decided |= last.active;
            }
            "endif" => {
                open.pop()
                    .ok_or_else(|| word.pos.fault("this `#endif` belongs to no `#if`"))?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// A faulty condition is reported, and does not hold.
    fn holds(&mut self, word: &Token, rest: &[Token]) -> Result<bool> {
        (self.evaluate(word, rest)).or_else(|fault| self.files.faults.report(fault).map(|()| false))
    }

    fn evaluate(&mut self, word: &Token, rest: &[Token]) -> Result<bool> {
        if word.is("if") || word.is("elif") {
            let tokens = self.macros.expand_condition(rest, self.files)?;
            return Ok(condition::value(&self.answer_queries(&tokens)?, word.pos)? != 0);
        }
        Ok(self.macros.is_defined(&macro_name(word, rest)?.text) == word.is("ifdef"))
    }

    fn directive(
        &mut self,
        word: &Token,
        rest: &[Token],
        file: &str,
        path: Option<&Path>,
    ) -> Result<()> {
        match &*word.text {
            "pragma" if matches!(rest, [once] if once.is("once")) => {
                self.once.insert(path.unwrap_or(Path::new(file)).into());
            }
            "pragma" => self
                .pending
                .push(Token::new(Kind::Pragma, &spell(rest), word.pos)),
            "warning" => (self.files.faults).warn(word.pos, format!("#warning {}", spell(rest))),
            "error" => return word.pos.fail(format!("#error {}", spell(rest))),
            "define" => {
                self.flush()?;
                self.macros.define(macro_name(word, rest)?, &rest[1..])?;
            }
            "undef" => {
                self.flush()?;
                self.macros.undefine(&macro_name(word, rest)?.text);
            }
            "include" => {
                self.flush()?;
                // Without the file, most of what follows would be an error.
                (self.include(word.pos, rest)).map_err(|fault| fault.of(Severity::Fatal))?;
            }
            other => return word.pos.fail(format!("`#{other}` is not a directive")),
        }
        Ok(())
    }

    /// The [`Pos::file`] of what follows a `#line`.
    fn line_directive(&mut self, pos: Pos, operands: &[Token], next_line: u32) -> Result<u32> {
        self.flush()?;
        let operands = self.macros.expand(operands, self.files)?;
        let Some(number) = operands
            .first()
            .and_then(|number| number.text.parse::<u32>().ok())
        else {
            return pos.fail("`#line` needs a line number");
        };
        let name = match operands.get(1).filter(|name| name.kind == Kind::String) {
            Some(name) if name.text.len() > limits::NAME_OR_LIST => {
                return pos.over_limit("characters in a name", limits::NAME_OR_LIST);
            }
            Some(name) => String::from_utf8_lossy(&literal::bytes(name)?).into(),
            None => self.files.name(pos.file).clone(),
        };
        Ok(self.files.add(File {
            name,
            line_shift: number.wrapping_sub(next_line),
            ..self.files.get(pos.file).clone()
        }))
    }

    fn flush(&mut self) -> Result<()> {
        let pending = std::mem::take(&mut self.pending);
        let mut tokens = self.macros.expand(&pending, self.files)?.into_iter();
        while let Some(token) = tokens.next() {
            let outcome = self.emit(token, &mut tokens);
            outcome.or_else(|fault| self.files.faults.report(fault))?;
        }
        Ok(())
    }

    fn emit(&mut self, token: Token, rest: &mut impl Iterator<Item = Token>) -> Result<()> {
        let pos = token.pos;
        match token.kind {
            Kind::Pragma => self.pragma(&token.text, pos),
            Kind::Name if token.is("_Pragma") => match [(); 3].map(|()| rest.next()) {
                [Some(open), Some(text), Some(close)]
                    if open.is("(") && text.kind == Kind::String && close.is(")") =>
                {
                    self.pragma(&String::from_utf8_lossy(&literal::bytes(&text)?), pos)
                }
                _ => pos.fatal("`_Pragma` needs a string in parentheses"),
            },
            Kind::Name if token.text.len() > limits::NAME_OR_LIST => {
                pos.over_limit("characters in a name", limits::NAME_OR_LIST)
            }
            kind => {
                let outcome = match (kind, &*token.text) {
                    (Kind::Other, "") => Ok(()),
                    (Kind::Other, "\"" | "'") => pos.fail("this quote is not closed"),
                    (Kind::Other, stray) => {
                        pos.fail(format!("stray character {:?}", encoding::readable(stray)))
                    }
                    _ => Ok(()),
                };
                self.output.tokens.push(token);
                outcome
            }
        }
    }

    /// Extensions need no pragma here: one that is missing is reported where it is used.
    fn pragma(&mut self, text: &str, pos: Pos) -> Result<()> {
        let mut tokens = lex(text, pos.file).unwrap_or_default();
        tokens.iter_mut().for_each(|token| token.pos = pos);
        let words: Vec<&str> = tokens.iter().map(|token| &*token.text).collect();
        let pragma = match words[..] {
            ["OPENCL" | "STDC", "FP_CONTRACT", "OFF"] => Pragma::NoContraction,
            ["nounroll"] => Pragma::Unroll(Some(1)),
            ["unroll"] => Pragma::Unroll(None),
            ["unroll", ..] => {
                let count = condition::value(&self.macros.expand(&tokens[1..], self.files)?, pos);
                // Only a hint, so a count that the preprocessor cannot work out is dropped.
                match count {
                    Ok(count @ 1..=1024) => Pragma::Unroll(Some(count as u32)),
                    _ => return Ok(()),
                }
            }
            ["pack", ..] => {
                let operands = self.macros.expand(&tokens[1..], self.files)?;
                return self
                    .output
                    .packing
                    .change(&operands, self.output.tokens.len(), pos);
            }
            ["push_macro" | "pop_macro", ..] => {
                return pos.unsupported(format!("`#pragma {}`", words[0]));
            }
            _ => return Ok(()),
        };
        self.output.pragmas.push((self.output.tokens.len(), pragma));
        Ok(())
    }
}

fn macro_name<'a>(word: &Token, rest: &'a [Token]) -> Result<&'a Token> {
    let name = rest.first().filter(|name| name.kind == Kind::Name);
    name.ok_or_else(|| {
        word.pos
            .fault(format!("`#{}` needs a macro's name", word.text))
    })
}
