//! Source is bytes, mostly UTF-8. It is held as text from which the same bytes can be had again.

/// A byte that is not part of a character is held as this character for private use, plus its value.
const STAND_INS: u32 = 0x10_ff00;

fn stands_for(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(STAND_INS)?).ok()
}

pub fn decode(bytes: &[u8]) -> String {
    let stand_in = |byte: u8| char::from_u32(STAND_INS + u32::from(byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match stands_for(character) {
                None => text.push(character),
                Some(_) => text.extend(character.to_string().bytes().flat_map(stand_in)),
            }
        }
        text.extend(chunk.invalid().iter().copied().flat_map(stand_in));
    }
    text
}

/// The bytes that a part of [`decode`]'s result came from.
pub fn encode(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match stands_for(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// The same part as a message shows it.
pub fn readable(text: &str) -> String {
    String::from_utf8_lossy(&encode(text)).into()
}

/// The encoding of a file whose characters take two or four bytes, by its mark or by its first zeros.
pub fn wide(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Some("UTF-32"),
        [1..=255, 0, 0, 0, ..] | [0, 0, 0, 1..=255, ..] => Some("UTF-32"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("UTF-16"),
        [1..=255, 0, _, 0, ..] | [0, 1..=255, 0, _, ..] => Some("UTF-16"),
        _ => None,
    }
}
