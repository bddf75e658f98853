//! The values of number, character and string tokens.

use crate::encoding;
use crate::lexer::Token;
use crate::source::Result;
use crate::types::Scalar;

pub fn is_float(text: &str) -> bool {
    let hex = text.starts_with("0x") || text.starts_with("0X");
    text.contains(if hex {
        ['.', 'p', 'P']
    } else {
        ['.', 'e', 'E']
    })
}

/// The value, and the first type that holds it of those that C allows for its form.
pub fn integer(token: &Token) -> Result<(u64, Scalar)> {
    let text = token.text.to_ascii_lowercase();
    let (number, suffix) = text.split_at(text.trim_end_matches(['u', 'l']).len());
    let (digits, radix) = match number.as_bytes() {
        [b'0', b'x', ..] => (&number[2..], 16),
        [b'0', b'b', ..] => (&number[2..], 2),
        [b'0', ..] => (number, 8),
        _ => (number, 10),
    };
    let known_suffix = matches!(suffix, "" | "u" | "l" | "ul" | "lu" | "ll" | "ull" | "llu");
    let Some(value) = u64::from_str_radix(digits, radix)
        .ok()
        .filter(|_| known_suffix)
    else {
        return token.pos.fail(format!(
            "`{}` is not an integer of at most 64 bits",
            token.text
        ));
    };
    let (unsigned, long) = (suffix.contains('u'), suffix.contains('l'));
    let allowed = [
        (Scalar::Int, !unsigned && !long),
        (Scalar::UInt, !long && (unsigned || radix != 10)),
        (Scalar::Long, !unsigned),
    ];
    let fits = |&(ty, allowed): &(Scalar, bool)| allowed && ty.wrap(value.into()) == value.into();
    Ok((
        value,
        allowed
            .into_iter()
            .find(fits)
            .map_or(Scalar::ULong, |(ty, _)| ty),
    ))
}

/// The value and type. Without `double`, a literal with no suffix is a `float`.
pub fn float(token: &Token, double: bool) -> Result<(f64, Scalar)> {
    let text = token.text.to_ascii_lowercase();
    let (number, ty) = match text.split_at(text.len() - 1) {
        (_, "l") => return (token.pos).unsupported(format!("the `long double` literal `{text}`")),
        (number, "h") => (number, Scalar::Half),
        (number, "f") => (number, Scalar::Float),
        _ if double => (&*text, Scalar::Double),
        _ => (&*text, Scalar::Float),
    };
    let value = match number.strip_prefix("0x") {
        Some(hex) => hex_float(hex, ty != Scalar::Double),
        None if ty == Scalar::Float => number.parse::<f32>().ok().map(f64::from),
        None => number.parse().ok(),
    };
    match value {
        Some(value) => Ok((ty.round(value), ty)),
        None => token.pos.fail(format!("`{}` is not a number", token.text)),
    }
}

fn hex_float(text: &str, is_narrow: bool) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut mantissa = 0u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // Digits beyond these can only break a tie.
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    // Rounding to `double` first could make a tie of what is none.
    if is_narrow && mantissa >> 53 != 0 {
        mantissa = mantissa & !0x7ff | u64::from(mantissa & 0x7ff != 0) << 11;
    }
    // Two factors, since one power of two may be out of range where the result is not.
    let exponent = exponent.clamp(-2000, 2000);
    let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
    Some(mantissa as f64 * power(exponent / 2) * power(exponent - exponent / 2))
}

pub fn character(token: &Token) -> Result<i128> {
    match bytes(token)?[..] {
        [byte] => Ok((byte as i8).into()),
        _ => token
            .pos
            .fail("a character literal must hold exactly one byte"),
    }
}

/// What stands between the quotes, with escapes resolved.
pub fn bytes(token: &Token) -> Result<Vec<u8>> {
    let written = encoding::encode(&token.text);
    let mut rest = &written[1..written.len() - 1];
    let mut bytes = Vec::new();
    loop {
        let (digits, radix, most) = match rest {
            [] => return Ok(bytes),
            [b'\\', b'x', digits @ ..] => (digits, 16, 8),
            [b'\\', b'0'..=b'7', ..] => (&rest[1..], 8, 3),
            [b'\\', b'u' | b'U', ..] => return token.pos.unsupported("a `\\u` escape"),
            [b'\\', letter, after @ ..] => {
                let control = b"abtnvfr".iter().position(|known| known == letter);
                bytes.push(match (control, letter) {
                    (Some(index), _) => 7 + index as u8,
                    (None, b'e' | b'E') => 0x1b,
                    (None, _) => *letter,
                });
                rest = after;
                continue;
            }
            [byte, after @ ..] => {
                bytes.push(*byte);
                rest = after;
                continue;
            }
        };
        let values = digits
            .iter()
            .take(most)
            .map_while(|&byte| char::from(byte).to_digit(radix));
        let (count, value) = values.fold((0, 0), |(n, sum), digit| (n + 1, sum * radix + digit));
        match u8::try_from(value) {
            Ok(byte) if count > 0 => bytes.push(byte),
            _ => return token.pos.fail("this escape is not a byte"),
        }
        rest = &digits[count..];
    }
}

/// A string literal that C and C++ read as these bytes.
pub fn quote(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if !b"\"\\?".contains(&byte) => text.push(byte.into()),
            _ => text.push_str(&format!("\\{byte:03o}")),
        }
    }
    text + "\""
}
