//! Positions in the user's files, what led to them, and faults at them.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::limits;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pos {
    pub file: u32,
    pub line: u32,
    pub column: u32,
    /// For a token out of a macro's body, which stands where the outermost macro was used: its key
    /// for [`Files::macros`]. Otherwise 0.
    pub via: u32,
}

/// An error or a warning whose position is not yet looked up.
#[derive(Debug)]
pub struct Fault {
    pub pos: Pos,
    pub message: String,
    pub severity: Severity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Warning,
    /// It follows from an error that was reported, and is not shown.
    Consequence,
    Error,
    /// Nothing after it can be read.
    Fatal,
}

pub type Result<T> = std::result::Result<T, Fault>;

impl Pos {
    pub fn fault(self, message: impl Into<String>) -> Fault {
        Fault {
            pos: self,
            message: message.into(),
            severity: Severity::Error,
        }
    }

    pub fn fail<T>(self, message: impl Into<String>) -> Result<T> {
        Err(self.fault(message))
    }

    pub fn fatal<T>(self, message: impl Into<String>) -> Result<T> {
        Err(self.fault(message).of(Severity::Fatal))
    }

    pub fn consequence<T>(self) -> Result<T> {
        Err(self.fault("").of(Severity::Consequence))
    }

    pub fn unsupported<T>(self, what: impl std::fmt::Display) -> Result<T> {
        self.fail(format!("{what} is not supported"))
    }

    pub fn over_limit<T>(self, what: &str, limit: impl std::fmt::Display) -> Result<T> {
        self.fatal(format!("the limit of {limit} {what} is exceeded"))
    }
}

impl Fault {
    pub fn of(self, severity: Severity) -> Fault {
        Fault { severity, ..self }
    }
}

/// The faults after which reading went on.
#[derive(Debug, Default)]
pub struct Faults {
    pub errors: Vec<Fault>,
    pub warnings: Vec<Fault>,
}

impl Faults {
    /// Notes an error, or gives it back if reading must stop.
    pub fn report(&mut self, fault: Fault) -> Result<()> {
        match fault.severity {
            Severity::Fatal => return Err(fault),
            Severity::Consequence => {}
            _ if self.errors.len() == limits::DIAGNOSTICS => return Err(fault.of(Severity::Fatal)),
            _ => self.errors.push(fault),
        }
        Ok(())
    }

    /// Each message is noted once.
    pub fn warn(&mut self, pos: Pos, message: String) {
        let is_new = self.warnings.iter().all(|old| old.message != message);
        if is_new && self.warnings.len() < limits::DIAGNOSTICS {
            self.warnings.push(pos.fault(message).of(Severity::Warning));
        }
    }
}

/// One reading of a file, or the part of one after a `#line`.
#[derive(Clone, Debug)]
pub struct File {
    pub name: Arc<str>,
    pub text: Arc<str>,
    /// What `#line` adds to the numbers of the lines of `text`.
    pub line_shift: u32,
    pub included_at: Option<Pos>,
}

/// Where the tokens of a macro's body were written.
#[derive(Debug)]
pub struct MacroText {
    pub name: Arc<str>,
    pub positions: Vec<Pos>,
}

/// One use of a macro. Its body's tokens have consecutive keys.
#[derive(Debug)]
struct Expansion {
    text: Arc<MacroText>,
    first_key: u32,
    /// The key of the macro's name, where it was used.
    outer: u32,
}

/// Every file that was read and every macro that was expanded.
#[derive(Debug, Default)]
pub struct Files {
    all: Vec<File>,
    expansions: Vec<Expansion>,
    last_key: u32,
    pub faults: Faults,
    /// Each search for an include that no link answered: the file that asked, and the name.
    pub searches: BTreeSet<(String, String)>,
}

impl Files {
    /// Returns the value of [`Pos::file`] for this file.
    pub fn add(&mut self, file: File) -> u32 {
        self.all.push(file);
        self.all.len() as u32 - 1
    }

    pub fn get(&self, file: u32) -> &File {
        &self.all[file as usize]
    }

    pub fn name(&self, file: u32) -> &Arc<str> {
        &self.get(file).name
    }

    /// Notes a use of a macro. Returns the [`Pos::via`] of the first token of its body.
    pub fn expand(&mut self, text: &Arc<MacroText>, used_at: Pos) -> u32 {
        let first_key = self.last_key + 1;
        self.last_key += text.positions.len() as u32;
        self.expansions.push(Expansion {
            text: text.clone(),
            first_key,
            outer: used_at.via,
        });
        first_key
    }

    /// The macros that gave a token, innermost first, each with the place in its body.
    pub fn macros(&self, pos: Pos) -> impl Iterator<Item = (&str, Pos)> {
        let mut key = pos.via;
        std::iter::from_fn(move || {
            let after = self.expansions.partition_point(|own| own.first_key <= key);
            let expansion = &self.expansions[after.checked_sub(1)?];
            let written = expansion.text.positions[(key - expansion.first_key) as usize];
            key = expansion.outer;
            Some((&*expansion.text.name, written))
        })
    }

    /// The `#include`s that led to a position, innermost first.
    pub fn includes(&self, pos: Pos) -> impl Iterator<Item = Pos> {
        let outer = |pos: &Pos| self.get(pos.file).included_at;
        std::iter::successors(outer(&pos), outer)
    }
}
