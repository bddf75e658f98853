//! What stands in for SPIR-V and for a native binary: the source and its options, with a checksum.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::Switch;

/// SPIR-V's magic number and version 1.2, so that it passes a first look, then our own mark.
const MARK: &[u8] = b"\x03\x02\x23\x07\x00\x02\x01\x00simulated\0\0\0";

/// A binary that [`unpack`] takes. It is whole 32-bit words long.
pub fn pack(options: &str, source: &[u8]) -> Vec<u8> {
    let mut body = [options.as_bytes(), b"\0", source, b"\n"].concat();
    body.resize(body.len().next_multiple_of(4), b'\n');
    [MARK, &checksum(&body), &body].concat()
}

/// The options and the source, with more line ends. `None` for foreign or damaged bytes.
pub fn unpack(binary: &[u8]) -> Option<(&str, &[u8])> {
    let (sum, body) = binary.strip_prefix(MARK)?.split_first_chunk()?;
    let end = body
        .iter()
        .position(|&byte| byte == 0)
        .filter(|_| *sum == checksum(body))?;
    Some((str::from_utf8(&body[..end]).ok()?, &body[end + 1..]))
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    let mut hasher = DefaultHasher::new();
    (bytes, Switch::BinaryFormat.number()).hash(&mut hasher);
    hasher.finish().to_le_bytes()
}
