//! Positions in the user's files, and faults at them.

use std::sync::Arc;

use crate::Error;
use crate::encoding::readable;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pos {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// An [`Error`] whose position is not yet looked up.
#[derive(Debug)]
pub struct Fault {
    pos: Pos,
    message: String,
}

pub type Result<T> = std::result::Result<T, Fault>;

impl Pos {
    pub fn fault(self, message: impl Into<String>) -> Fault {
        Fault {
            pos: self,
            message: message.into(),
        }
    }

    pub fn fail<T>(self, message: impl Into<String>) -> Result<T> {
        Err(self.fault(message))
    }

    pub fn unsupported<T>(self, what: impl std::fmt::Display) -> Result<T> {
        self.fail(format!("{what} is not supported"))
    }

    pub fn over_limit<T>(self, what: &str, limit: impl std::fmt::Display) -> Result<T> {
        self.fail(format!("the limit of {limit} {what} is exceeded"))
    }
}

/// The name and text of every file that was read.
#[derive(Debug, Default)]
pub struct Files(Vec<(Arc<str>, Arc<str>)>);

impl Files {
    /// Returns the value of [`Pos::file`] for this file.
    pub fn add(&mut self, name: Arc<str>, text: Arc<str>) -> u32 {
        self.0.push((name, text));
        self.0.len() as u32 - 1
    }

    pub fn name(&self, file: u32) -> &Arc<str> {
        &self.0[file as usize].0
    }

    pub fn explain(&self, Fault { pos, message }: Fault) -> Error {
        let (name, text) = &self.0[pos.file as usize];
        let line = text.lines().nth(pos.line.saturating_sub(1) as usize);
        let excerpt = line.map(str::trim).filter(|line| line.len() <= 200);
        Error {
            file: name.to_string(),
            line: pos.line,
            column: pos.column,
            message: readable(&message),
            excerpt: readable(excerpt.unwrap_or_default()),
        }
    }
}
