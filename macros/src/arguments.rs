//! What stands in the attribute's brackets.

use std::path::PathBuf;

use polyqueue_frontend::embed::Origin;
use proc_macro2::{Span, TokenStream};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Error, Ident, Lit, LitStr, Result, Token, parenthesized};

pub struct Arguments {
    pub origin: Origin,
    /// That of the source or the path, where the program's errors are shown.
    pub span: Span,
    pub defines: Vec<(String, String)>,
    pub include_dirs: Vec<(PathBuf, Span)>,
}

impl Arguments {
    pub fn parse(tokens: TokenStream) -> Result<Self> {
        let mut origin: Option<(Origin, Span)> = None;
        let (mut defines, mut include_dirs) = (Vec::new(), Vec::new());
        let parser = syn::meta::parser(|meta| {
            let is = |name: &str| meta.path.is_ident(name);
            if is("source") || is("path") {
                let text: LitStr = meta.value()?.parse()?;
                let given = match is("source") {
                    true => Origin::Text(text.value()),
                    false => Origin::Path(text.value().into()),
                };
                if origin.replace((given, text.span())).is_some() {
                    return Err(meta.error("a program has one `source` or one `path`"));
                }
            } else if is("defines") {
                defines.extend(list(meta.input, define)?);
            } else if is("include_dirs") {
                let folders: Vec<LitStr> = list(meta.input, Parse::parse)?;
                include_dirs.extend(folders.iter().map(|own| (own.value().into(), own.span())));
            } else {
                return Err(meta.error("expected `source`, `path`, `defines` or `include_dirs`"));
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        let missing = "a program needs `source = \"…\"` or `path = \"…\"`";
        let (origin, span) = origin.ok_or_else(|| Error::new(Span::call_site(), missing))?;
        Ok(Self {
            origin,
            span,
            defines,
            include_dirs,
        })
    }
}

fn list<T>(input: ParseStream<'_>, item: fn(ParseStream<'_>) -> Result<T>) -> Result<Vec<T>> {
    let items;
    parenthesized!(items in input);
    Ok(items
        .parse_terminated(item, Token![,])?
        .into_iter()
        .collect())
}

fn define(input: ParseStream<'_>) -> Result<(String, String)> {
    let name: String = Ident::parse_any(input)?.unraw().to_string();
    if input.parse::<Option<Token![=]>>()?.is_none() {
        return Ok((name, "1".into()));
    }
    let span: Span = input.span();
    match input.parse() {
        Ok(Lit::Str(text)) => Ok((name, text.value())),
        Ok(Lit::Int(number)) if number.suffix().is_empty() => {
            // In decimal, a number that is `uint` in hexadecimal would be `long`.
            match number.to_string().replace('_', "") {
                text if text.contains("0x") => Ok((name, text)),
                _ => Ok((name, number.base10_digits().into())),
            }
        }
        _ => Err(Error::new(
            span,
            "expected an integer with no suffix, or the kernel's text in quotes, such as \"0.5f\"",
        )),
    }
}
