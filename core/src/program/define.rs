//! A Rust value as the text of a macro.

use std::any::type_name;
use std::fmt::{Debug, Display};
use std::str::FromStr;

/// What `value` displays, unless OpenCL C would read that as a number of another type or value.
pub fn replacement<T: Display>(value: T) -> String {
    let text = value.to_string();
    // `TypeId` cannot tell a float, as it would rule out every value that borrows.
    let name = type_name::<T>()
        .trim_start_matches('&')
        .trim_start_matches("mut ");
    let literal = if name == type_name::<f32>() {
        float::<f32>(&text, "f")
    } else if name == type_name::<f64>() {
        float::<f64>(&text, "")
    } else {
        // Its magnitude does not fit a `long`, so it would be unsigned.
        (text.parse() == Ok(i64::MIN)).then(|| format!("({} - 1)", i64::MIN + 1))
    };
    literal.unwrap_or(text)
}

/// A float displays enough digits to be read back exactly.
fn float<F: FromStr + Debug + Into<f64> + Copy>(text: &str, suffix: &str) -> Option<String> {
    let value: F = text.parse().ok()?;
    let over_zero = |dividend: &str| format!("({dividend}{suffix} / 0.0{suffix})");
    Some(match value.into() {
        f64::INFINITY => over_zero("1.0"),
        f64::NEG_INFINITY => over_zero("-1.0"),
        wide if wide.is_nan() => over_zero("0.0"),
        _ => format!("{value:?}{suffix}"),
    })
}
