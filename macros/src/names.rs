//! Rust names for those of the kernel language.

use std::collections::HashSet;

use proc_macro2::{Ident, Span};

/// The keywords of every edition, and `_`.
const KEYWORDS: &str = "_ Self abstract as async await become box break const continue crate do dyn \
    else enum extern false final fn for gen if impl in let loop macro match mod move mut override \
    priv pub ref return self static struct super trait true try type typeof unsafe unsized use \
    virtual where while yield";

/// A different identifier for each name. One that is a keyword, is `reserved` or is taken gets
/// underscores after it, and gives way to any that is spelt so already.
pub fn distinct<S: AsRef<str>>(
    names: impl IntoIterator<Item = S>,
    reserved: &[&str],
) -> Vec<Ident> {
    let reserved = KEYWORDS.split(' ').chain(reserved.iter().copied());
    let mut taken: HashSet<String> = reserved.map(str::to_owned).collect();
    let mut claims: Vec<(String, bool)> = Vec::new();
    for name in names {
        let name: String = legal(name.as_ref());
        claims.push((name.clone(), taken.insert(name)));
    }
    let settle = |(mut name, mut is_own): (String, bool)| {
        while !is_own {
            name.push('_');
            is_own = taken.insert(name.clone());
        }
        Ident::new(&name, Span::call_site())
    };
    claims.into_iter().map(settle).collect()
}

/// The kernel language takes letters and digits that Rust does not, such as `²`.
fn legal(name: &str) -> String {
    let keep = |c: char| {
        if unicode_ident::is_xid_continue(c) {
            c
        } else {
            '_'
        }
    };
    let mut name: String = name.chars().map(keep).collect();
    if !name.starts_with(|c: char| c == '_' || unicode_ident::is_xid_start(c)) {
        name.insert(0, '_');
    }
    // The compiler composes accents, which can make two names one.
    Ident::new(&name, Span::call_site()).to_string()
}

/// A name in snake case. It gives way to one of its `neighbours` that is spelt so already.
pub fn in_snake_case<'a>(name: &str, mut neighbours: impl Iterator<Item = &'a String>) -> String {
    match snake_case(name) {
        snake if snake != name && neighbours.any(|own| *own == snake) => snake + "_",
        snake => snake,
    }
}

/// `numRows` as `num_rows`, and `N` as `n`.
fn snake_case(name: &str) -> String {
    let (mut snake, mut after_lower) = (String::new(), false);
    for character in name.chars() {
        if after_lower && character.is_uppercase() {
            snake.push('_');
        }
        after_lower = character.is_lowercase();
        snake.extend(character.to_lowercase());
    }
    snake
}

/// `ray_hit` as `RayHit`.
pub fn camel_case(name: &str) -> String {
    let mut camel = String::new();
    for mut word in name.split('_').map(str::chars) {
        camel.extend(word.next().into_iter().flat_map(char::to_uppercase));
        camel.extend(word);
    }
    camel
}
