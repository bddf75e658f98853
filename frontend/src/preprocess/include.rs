//! Finds and reads the file of an `#include`.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

use super::Preprocessor;
use crate::lexer::{Token, spell};
use crate::limits;
use crate::source::{Pos, Result};

impl Preprocessor<'_> {
    /// `from` is the name of the including file, and `from_path` its place on disk.
    pub(super) fn include(
        &mut self,
        pos: Pos,
        operands: &[Token],
        from: &str,
        from_path: Option<&Path>,
    ) -> Result<()> {
        let spelled = match operands.first() {
            Some(first) if first.is("<") => spell(operands),
            _ => spell(&self.macros.expand(operands, self.files)?),
        };
        let between = |open, close| Some(spelled.strip_prefix(open)?.split_once(close)?.0);
        let Some(name) = between('"', '"').or_else(|| between('<', '>')) else {
            return pos.fail("`#include` needs a name in quotes or angle brackets");
        };
        let (name, text, path) = self.find(pos, name, from, from_path)?;
        if self
            .once
            .contains(path.as_deref().unwrap_or(Path::new(&name)))
        {
            // It was read all the same.
            self.bytes += text.len() / 16;
            if self.bytes > limits::SOURCE_BYTES {
                return pos.over_limit("bytes of source", limits::SOURCE_BYTES);
            }
            return Ok(());
        }
        if self.depth == limits::INCLUDE_DEPTH {
            return pos.over_limit("nested includes", limits::INCLUDE_DEPTH);
        }
        self.depth += 1;
        self.file(&name, &text, path.as_deref(), Some(pos))?;
        self.depth -= 1;
        Ok(())
    }

    fn find(
        &self,
        pos: Pos,
        name: &str,
        from: &str,
        from_path: Option<&Path>,
    ) -> Result<(String, Vec<u8>, Option<PathBuf>)> {
        for wanted in [Path::new(from).with_file_name(name), name.into()] {
            let wanted = without_dots(&wanted);
            let mut given = self.input.includes.iter();
            if let Some((name, text)) = given.rfind(|(n, _)| without_dots(Path::new(n)) == wanted) {
                return Ok((name.clone(), text.clone().into(), None));
            }
        }
        let folders = self.input.include_dirs.iter().map(PathBuf::as_path);
        for folder in from_path.and_then(Path::parent).into_iter().chain(folders) {
            let path = folder.join(name);
            // Not a pipe or a device, which could block or never end.
            if path.is_file() {
                let text = read(&path).map_err(|error| {
                    pos.fault(format!("cannot read {}: {error}", path.display()))
                })?;
                return Ok((name.into(), text, Some(path.canonicalize().unwrap_or(path))));
            }
        }
        pos.fail(format!(
            "`{name}` is neither among the program's includes nor in its folders"
        ))
    }
}

fn read(path: &Path) -> std::io::Result<Vec<u8>> {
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
