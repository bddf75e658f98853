//! Why a program was refused.

use std::fmt;

/// The first fault in a program. It displays as `source:3:14: error: …`, then the line itself.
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
    /// The text of the line, or nothing if it is too long to show.
    pub excerpt: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Error {
            file,
            line,
            column,
            message,
            excerpt,
        } = self;
        write!(f, "{file}:{line}:{column}: error: {message}")?;
        if !excerpt.is_empty() {
            write!(f, "\n    {excerpt}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}
