//! Cuts text into preprocessing tokens.

use std::sync::Arc;

use crate::source::{Pos, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Number,
    Character,
    String,
    Punctuator,
    /// A stray character, which is an error only if it survives preprocessing. After that, the place
    /// of an error that was reported.
    Other,
    /// The text after `#pragma`.
    Pragma,
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub text: Arc<str>,
    pub pos: Pos,
    pub starts_line: bool,
    pub after_space: bool,
    /// A macro's name that was met inside its own expansion, and so is never expanded.
    pub painted: bool,
}

impl Token {
    pub fn new(kind: Kind, text: &str, pos: Pos) -> Token {
        Token {
            kind,
            text: text.into(),
            pos,
            starts_line: false,
            after_space: true,
            painted: false,
        }
    }

    pub fn is(&self, text: &str) -> bool {
        *self.text == *text && self.kind != Kind::Pragma
    }
}

/// The tokens as they were written, with each run of white space as one space.
pub fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.after_space && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}

/// Longest first. Every other ASCII punctuation mark stands alone.
const LONG_PUNCTUATORS: [&str; 23] = [
    "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "*=",
    "/=", "%=", "+=", "-=", "&=", "^=", "|=", "##",
];

/// Drops a byte-order mark, and makes every line end in `\n`.
pub fn normalize(text: &str) -> String {
    text.trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

/// Joins continued lines. Also returns the offset in the result at which each of the lines starts.
fn splice(text: &str) -> (String, Vec<usize>) {
    let mut joined = String::with_capacity(text.len());
    let mut starts = Vec::new();
    for line in text.split('\n') {
        starts.push(joined.len());
        match line.trim_end_matches([' ', '\t']).strip_suffix('\\') {
            Some(continued) => joined.push_str(continued),
            None => joined.extend([line, "\n"]),
        }
    }
    (joined, starts)
}

pub fn lex(text: &str, file: u32) -> Result<Vec<Token>> {
    let (text, line_starts) = splice(text);
    let mut tokens = Vec::new();
    let (mut starts_line, mut after_space) = (true, false);
    let (mut at, mut line, mut counted, mut column) = (0, 0, 0, 1);
    // A quote that does not close on its line is looked for once, to keep the work linear.
    let mut unclosed = [0; 2];
    while let Some(first) = text[at..].chars().next() {
        while line_starts.get(line).is_some_and(|&start| start <= at) {
            (counted, column) = (line_starts[line], 1);
            line += 1;
        }
        column += text[counted..at].chars().count() as u32;
        counted = at;
        let pos = Pos {
            file,
            line: line as u32,
            column,
            via: 0,
        };
        let rest = &text[at..];
        let line_end = || rest.find('\n').unwrap_or(rest.len());
        let (kind, length) = match first {
            '/' if rest.starts_with("//") => (None, line_end()),
            '/' if rest.starts_with("/*") => match rest[2..].find("*/") {
                Some(end) => (None, end + 4),
                None => return pos.fatal("this comment is not closed"),
            },
            _ if first.is_whitespace() || first == '\u{feff}' => (None, first.len_utf8()),
            '"' | '\'' => {
                let known = &mut unclosed[usize::from(first == '"')];
                match (at >= *known).then(|| quoted_length(rest)) {
                    Some(Some(length)) if first == '"' => (Some(Kind::String), length),
                    Some(Some(length)) => (Some(Kind::Character), length),
                    Some(None) => {
                        *known = at + line_end();
                        (Some(Kind::Other), 1)
                    }
                    None => (Some(Kind::Other), 1),
                }
            }
            _ => {
                let (kind, length) = unquoted(rest, first);
                (Some(kind), length)
            }
        };
        match kind {
            Some(kind) => {
                let token = Token::new(kind, &rest[..length], pos);
                tokens.push(Token {
                    starts_line,
                    after_space,
                    ..token
                });
                (starts_line, after_space) = (false, false);
            }
            None => (starts_line, after_space) = (starts_line || first == '\n', true),
        }
        at += length;
    }
    Ok(tokens)
}

/// The bytes of the token that `text` starts with.
pub fn first_length(text: &str) -> usize {
    match text.chars().next() {
        None => 0,
        Some('"' | '\'') => quoted_length(text).unwrap_or(1),
        Some(first) => unquoted(text, first).1,
    }
}

fn quoted_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = 1;
    loop {
        match *bytes.get(at)? {
            b'\n' => return None,
            b'\\' if bytes.get(at + 1) != Some(&b'\n') => at += 2,
            byte if byte == bytes[0] => return Some(at + 1),
            _ => at += 1,
        }
    }
}

fn unquoted(text: &str, first: char) -> (Kind, usize) {
    let bytes = text.as_bytes();
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if first.is_ascii_digit() || first == '.' && bytes.get(1).is_some_and(u8::is_ascii_digit) {
        let continues = |pair: &&[u8]| {
            matches!(pair, [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] | [_, b'.']) || in_name(pair[1])
        };
        (
            Kind::Number,
            1 + bytes.windows(2).take_while(continues).count(),
        )
    } else if first == '_' || first.is_alphabetic() {
        // The range is that of combining accents.
        let ends = |c: char| !(c.is_alphanumeric() || matches!(c, '_' | '\u{300}'..='\u{36f}'));
        (Kind::Name, text.find(ends).unwrap_or(text.len()))
    } else if first.is_ascii_punctuation() && !"$@`\\".contains(first) {
        let joins = bytes.get(1).is_some_and(u8::is_ascii_punctuation);
        let long = LONG_PUNCTUATORS
            .iter()
            .find(|long| joins && text.starts_with(**long));
        (Kind::Punctuator, long.map_or(1, |long| long.len()))
    } else {
        (Kind::Other, first.len_utf8())
    }
}
