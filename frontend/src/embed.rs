//! Gathers a program's files from the disk, so that it builds where they are absent.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::lexer::{Token, lex, normalize, spell};
use crate::preprocess::{self, link};
use crate::source::Files;
use crate::{Features, Input, encoding, limits};

/// Where a program's own text is.
#[derive(Clone, Debug)]
pub enum Origin {
    /// Here. Its includes are looked for as if it lay in the root.
    Text(String),
    /// In a file.
    Path(PathBuf),
}

/// A program that needs no disk.
#[derive(Debug, Default)]
pub struct Embedded {
    /// For [`Input::source`].
    pub source: String,
    /// For [`Input::includes`]. Files are named by their paths from the root.
    pub includes: Vec<(String, String)>,
    /// Every file that was read.
    pub paths: Vec<PathBuf>,
    /// The names of those that are not UTF-8. Their other bytes have become octal escapes, which mean
    /// the same in a literal, and nothing in a comment.
    pub escaped: Vec<String>,
}

/// Reads a program and all that it may include. Relative paths start at `root`.
///
/// Another device or a later define may take another branch of an `#if`, so every file that an
/// `#include` names outright is taken. One that is missing is left for [`parse`](crate::parse) to report.
pub fn embed(
    root: &Path,
    origin: &Origin,
    defines: &[(String, String)],
    include_dirs: &[PathBuf],
) -> Result<Embedded, String> {
    let mut gatherer = Gatherer {
        root: root.canonicalize().unwrap_or_else(|_| root.to_owned()),
        include_dirs,
        names: HashMap::new(),
        linked: HashSet::new(),
        unscanned: Vec::new(),
        embedded: Embedded::default(),
    };
    match origin {
        Origin::Text(text) => {
            gatherer.embedded.source = text.clone();
            (gatherer.unscanned).push((link::UNNAMED.into(), named_includes(text)));
        }
        Origin::Path(path) => {
            let name: String = gatherer.take(path)?;
            let Embedded {
                source, includes, ..
            } = &mut gatherer.embedded;
            *source = includes[0].1.clone();
            includes.push(link::new(link::SOURCE, &name));
        }
    }
    loop {
        while let Some((from, names)) = gatherer.unscanned.pop() {
            for name in names {
                // If the file is needed, the preprocessor asks for it again.
                _ = gatherer.link(&from, &name);
            }
        }
        let links: usize = gatherer.linked.len();
        for (from, name) in searches(&gatherer.embedded, defines) {
            gatherer.link(&from, &name)?;
        }
        if gatherer.linked.len() == links {
            return Ok(gatherer.embedded);
        }
    }
}

struct Gatherer<'a> {
    root: PathBuf,
    include_dirs: &'a [PathBuf],
    /// By canonical path, as `#pragma once` knows a given file by its name.
    names: HashMap<PathBuf, String>,
    linked: HashSet<(String, String)>,
    /// Files, with the names in their `#include`s.
    unscanned: Vec<(String, Vec<String>)>,
    embedded: Embedded,
}

impl Gatherer<'_> {
    /// Takes the file that `#include "name"` means in `from`, if there is one.
    fn link(&mut self, from: &str, name: &str) -> Result<(), String> {
        let request = (from.to_owned(), name.to_owned());
        let beside = Path::new(from).parent().into_iter();
        let folders = beside.chain(self.include_dirs.iter().map(PathBuf::as_path));
        let mut paths = folders.map(|folder| folder.join(name));
        if !self.linked.contains(&request)
            && let Some(path) = paths.find(|path| self.root.join(path).is_file())
        {
            let target: String = self.take(&path)?;
            (self.embedded.includes).push(link::new((from, name), &target));
            self.linked.insert(request);
        }
        Ok(())
    }

    /// Returns the file's name among the includes.
    fn take(&mut self, path: &Path) -> Result<String, String> {
        let unreadable =
            |error: std::io::Error| format!("cannot read `{}`: {error}", path.display());
        let on_disk: PathBuf = self.root.join(path);
        let canonical: PathBuf = on_disk.canonicalize().map_err(unreadable)?;
        if let Some(name) = self.names.get(&canonical) {
            return Ok(name.clone());
        }
        let name = canonical.strip_prefix(&self.root).unwrap_or(path);
        let name: String = name.display().to_string();
        // A pipe or a device could block or never end.
        if !canonical.is_file() {
            return Err(format!("`{name}` is not a file"));
        }
        let bytes: Vec<u8> = preprocess::read(&canonical).map_err(unreadable)?;
        if let Some(encoding) = encoding::wide(&bytes) {
            return Err(format!("`{name}` is in {encoding}; save it as UTF-8"));
        } else if str::from_utf8(&bytes).is_err() {
            self.embedded.escaped.push(name.clone());
        }
        let text: String = normalize(&escape(&bytes));
        self.unscanned.push((name.clone(), named_includes(&text)));
        self.embedded.includes.push((name.clone(), text));
        self.embedded.paths.push(on_disk);
        self.names.insert(canonical, name.clone());
        Ok(name)
    }
}

fn escape(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:o}")));
    }
    text
}

/// The names in a text's `#include`s, whatever the conditions around them.
fn named_includes(text: &str) -> Vec<String> {
    let tokens: Vec<Token> = lex(&normalize(text), 0).unwrap_or_default();
    let lines = tokens.chunk_by(|_, next| !next.starts_line);
    let names = lines.filter_map(|line| match line {
        [hash, word, operands @ ..] if hash.is("#") && word.is("include") => {
            preprocess::quoted_name(&spell(operands)).map(str::to_owned)
        }
        _ => None,
    });
    names.collect()
}

/// What the preprocessor looks for and has no link to, such as names that macros make.
fn searches(embedded: &Embedded, defines: &[(String, String)]) -> Vec<(String, String)> {
    let input = Input {
        source: &embedded.source,
        defines,
        includes: &embedded.includes,
        features: Features::ALL,
        ..Input::default()
    };
    limits::with_deep_stack(|| {
        let mut files = Files::default();
        _ = preprocess::preprocess(&input, &mut files);
        files.searches.into_iter().collect()
    })
}
