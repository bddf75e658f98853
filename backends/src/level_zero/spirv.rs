//! The little that the backend reads of SPIR-V.

use crate::{Error, ErrorKind, Result};

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;
const OP_EXT_INST: u32 = 12;
/// In the extended instruction set `OpenCL.std`.
const PRINTF: u32 = 184;

/// Catches the wrong file, on which a compiler may crash. Whatever has the header is trusted.
pub(super) fn check(code: &[u8]) -> Result<()> {
    match code.as_chunks::<4>() {
        (words, []) if words.len() > HEADER_WORDS && words[0] == MAGIC.to_le_bytes() => Ok(()),
        _ => Err(Error::new(
            ErrorKind::Build,
            "the code is no little-endian SPIR-V module",
        )),
    }
}

/// Whether some function calls `printf`.
pub(super) fn prints(code: &[u8]) -> bool {
    let (words, _) = code.as_chunks::<4>();
    let word = |index: usize| words.get(index).map(|bytes| u32::from_le_bytes(*bytes));
    let next = |&start: &usize| Some(start + (word(start)? as usize >> 16).max(1));
    std::iter::successors(Some(HEADER_WORDS), next).any(|start| {
        word(start).is_some_and(|first| first & 0xffff == OP_EXT_INST)
            && word(start + 4) == Some(PRINTF)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn printf_is_found_only_where_an_instruction_starts() {
        let prints = |body: &[u32]| {
            let words = [&[0; 5], body].concat();
            super::prints(&Vec::from_iter(
                words.into_iter().flat_map(u32::to_le_bytes),
            ))
        };
        let call = |instruction| [6 << 16 | 12, 1, 2, 3, instruction, 4];
        assert!(prints(&[call(61), call(184)].concat()));
        assert!(!prints(&call(61)));
        assert!(!prints(&[&[7 << 16 | 43], &call(184)[..]].concat()));
        assert!(!prints(&[0, 6 << 16 | 12]));
    }
}
