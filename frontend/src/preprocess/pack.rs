//! `#pragma pack`, which bounds the alignment of the members of structs and unions.

use crate::lexer::Token;
use crate::source::{Pos, Result};

#[derive(Default)]
pub struct Packing {
    /// Each bound, with the index of the first token that it holds for.
    changes: Vec<(usize, Option<u64>)>,
    pushed: Vec<Option<u64>>,
}

impl Packing {
    /// The bound at the token of this index.
    pub fn at(&self, index: usize) -> Option<u64> {
        let later: usize = self.changes.partition_point(|change| change.0 <= index);
        self.changes[..later].last()?.1
    }

    pub(super) fn change(&mut self, operands: &[Token], index: usize, pos: Pos) -> Result<()> {
        let words: Vec<&str> = operands.iter().map(|token| &*token.text).collect();
        let current: Option<u64> = self.at(index);
        if words.starts_with(&["(", "push"]) {
            self.pushed.push(current);
        }
        let bound: Option<u64> = match words[..] {
            ["(", ")"] => None,
            ["(", "push", ")"] => current,
            ["(", "pop", ")"] => self.pushed.pop().unwrap_or(current),
            ["(", bytes, ")"] | ["(", "push", ",", bytes, ")"]
                if matches!(bytes, "1" | "2" | "4" | "8" | "16") =>
            {
                bytes.parse().ok()
            }
            _ => return pos.unsupported("this form of `#pragma pack`"),
        };
        self.changes.push((index, bound));
        Ok(())
    }
}
