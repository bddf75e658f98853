//! Finds and reads the file of an `#include`.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

use super::{Preprocessor, link};
use crate::lexer::{Token, spell};
use crate::limits;
use crate::source::{Pos, Result};

/// Where the text of an include is.
enum Found<'a> {
    Given(&'a str, &'a str),
    OnDisk(PathBuf),
}

impl<'a> Preprocessor<'a> {
    pub(super) fn include(&mut self, pos: Pos, operands: &[Token]) -> Result<()> {
        let name = self.file_name(pos, operands)?;
        let (name, text, path) = match self.find(&name) {
            Some(Found::Given(name, text)) => (name.into(), text.into(), None),
            Some(Found::OnDisk(path)) => {
                let text = read(&path).map_err(|error| {
                    pos.fault(format!("cannot read {}: {error}", path.display()))
                })?;
                (name, text, Some(path.canonicalize().unwrap_or(path)))
            }
            None => {
                return pos.fail(format!(
                    "`{name}` is neither among the program's includes nor in its folders"
                ));
            }
        };
        if self
            .once
            .contains(path.as_deref().unwrap_or(Path::new(&name)))
        {
            // It was read all the same.
            return self.count_bytes(text.len() / 16, pos);
        }
        if self.reading.len() > limits::INCLUDE_DEPTH {
            return pos.over_limit("nested includes", limits::INCLUDE_DEPTH);
        }
        self.file(&name, &text, path.as_deref(), Some(pos))
            .map(drop)
    }

    pub(super) fn has_include(&mut self, pos: Pos, operands: &[Token]) -> Result<bool> {
        let name = self.file_name(pos, operands)?;
        Ok(self.find(&name).is_some())
    }

    fn file_name(&mut self, pos: Pos, operands: &[Token]) -> Result<String> {
        let spelled = match operands.first() {
            Some(first) if first.is("<") => spell(operands),
            _ => spell(&self.macros.expand(operands, self.files)?),
        };
        match quoted_name(&spelled) {
            Some(name) => Ok(name.into()),
            None => pos.fail("a file's name must be in quotes or angle brackets"),
        }
    }

    fn find(&mut self, name: &str) -> Option<Found<'a>> {
        let (from, from_path) = self.reading.last()?;
        if let Some(target) = link::follow(self.input, (from, name)) {
            let (name, text) = self.input.includes.iter().rfind(|own| own.0 == target)?;
            return Some(Found::Given(name, text));
        }
        self.files.searches.insert((from.clone(), name.into()));
        for wanted in [Path::new(from).with_file_name(name), name.into()] {
            let wanted = without_dots(&wanted);
            let mut given = self.input.includes.iter();
            if let Some((name, text)) = given.rfind(|(n, _)| without_dots(Path::new(n)) == wanted) {
                return Some(Found::Given(name, text));
            }
        }
        let beside = from_path.as_deref().and_then(Path::parent);
        let folders = self.input.include_dirs.iter().map(PathBuf::as_path);
        let mut paths = beside.into_iter().chain(folders).map(|own| own.join(name));
        // Not a pipe or a device, which could block or never end.
        paths.find(|path| path.is_file()).map(Found::OnDisk)
    }
}

/// What stands between the quotes or angle brackets of an `#include`.
pub fn quoted_name(spelled: &str) -> Option<&str> {
    let between = |open, close| Some(spelled.strip_prefix(open)?.split_once(close)?.0);
    between('"', '"').or_else(|| between('<', '>'))
}

pub fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?
        .take(limits::SOURCE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            other => plain.push(other),
        }
    }
    plain
}
