//! Picks the parts of the C++ prelude that a translation uses, to keep its compilation short.
//!
//! Apart from `base.hpp`, which is always used, the files are cut into paragraphs at blank lines. A
//! paragraph defines the first `pq_` name in it that is followed by `(`, `[`, ` {` or ` =`, and needs
//! the paragraphs of all other such names that it mentions.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use crate::Dialect;

const SHARED: [&str; 6] = [
    include_str!("prelude/conversions.hpp"),
    include_str!("prelude/geometric.hpp"),
    include_str!("prelude/integer.hpp"),
    include_str!("prelude/math.hpp"),
    include_str!("prelude/memory.hpp"),
    include_str!("prelude/relational.hpp"),
];

/// The functions that C's maths library has under the same name, and with an `f` for `float`.
const FROM_C: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc \
    exp exp2 expm1 fabs fdim floor fma fmod hypot ldexp lgamma log log10 log1p log2 logb modf \
    nextafter pow rint round sin sinh sqrt tan tanh tgamma trunc";

type Paragraphs = HashMap<String, String>;

static HOST: LazyLock<Paragraphs> = LazyLock::new(|| paragraphs(include_str!("prelude/host.hpp")));
static GPU: LazyLock<Paragraphs> = LazyLock::new(|| paragraphs(include_str!("prelude/gpu.hpp")));

/// Each `pq_` name in `text`, with what follows it.
fn names(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.match_indices("pq_").map(|(at, _)| {
        let rest = &text[at..];
        rest.split_at(
            rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .unwrap_or(rest.len()),
        )
    })
}

fn paragraphs(own: &str) -> Paragraphs {
    let mut found = Paragraphs::new();
    for name in FROM_C.split(' ') {
        found.insert(
            format!("pq_{name}"),
            format!("PQ_FROM_C(pq_{name}, {name})"),
        );
    }
    for file in SHARED.into_iter().chain([own]) {
        let lines: Vec<&str> = file
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        for text in lines
            .split(|line| line.is_empty())
            .map(|lines| lines.join("\n"))
        {
            let defines = |rest: &str| {
                ["(", "[", " {", " ="]
                    .iter()
                    .any(|next| rest.starts_with(next))
            };
            if let Some((name, _)) = names(&text).find(|(_, rest)| defines(rest)) {
                found.insert(name.into(), text.clone());
            }
        }
    }
    found
}

fn add_needs<'a>(
    text: &'a str,
    all: &'a Paragraphs,
    seen: &mut HashSet<&'a str>,
    out: &mut String,
) {
    for (name, _) in names(text) {
        if let Some(paragraph) = all.get(name)
            && seen.insert(name)
        {
            add_needs(paragraph, all, seen, out);
            out.extend([paragraph, "\n"]);
        }
    }
}

pub fn for_text(text: &str, dialect: Option<Dialect>, no_contraction: bool) -> String {
    let (target, all) = match dialect {
        None => ("HOST", &*HOST),
        Some(Dialect::Hip) => ("HIP", &*GPU),
        Some(Dialect::Cuda) => ("CUDA", &*GPU),
    };
    let mut out = format!("#define PQ_{target}\n");
    if no_contraction {
        out += "#define PQ_NO_CONTRACTION\n";
    }
    out += include_str!("prelude/base.hpp");
    add_needs(text, all, &mut HashSet::new(), &mut out);
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::builtins::{Form, prelude_name, table};

    #[test]
    fn every_built_in_is_defined_for_every_target() {
        let is_lowered = |form| {
            matches!(
                form,
                Form::Barrier | Form::Library | Form::Collective | Form::Query
            )
        };
        let rows = table::ROWS.iter().filter(|row| !is_lowered(row.form));
        // Only some targets have lanes.
        let rows = rows.filter(|row| !row.names.starts_with("pq_lane_"));
        for name in rows.flat_map(|row| row.names.split_whitespace()) {
            let name = format!("pq_{}", prelude_name(name.trim_start_matches("pq_")));
            let is_cudas = name == "pq_atomic_add_real";
            assert!(
                (is_cudas || HOST.contains_key(&name)) && GPU.contains_key(&name),
                "{name}"
            );
        }
    }
}
