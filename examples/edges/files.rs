//! Writing results without harming an input.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{Cursor, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use image::{GrayImage, ImageFormat};

pub fn write(path: &Path, picture: &GrayImage) -> Result<()> {
    let mut png = Vec::new();
    picture.write_to(&mut Cursor::new(&mut png), ImageFormat::Png)?;
    // An old result is replaced, not written through: it may be a link to some other file.
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => File::create_new(path).and_then(|mut file| file.write_all(&png)),
    }
    .with_context(|| format!("cannot write {}", path.display()))
}

/// Hands out a path for each result that is neither an input nor an earlier result.
pub struct OutputFolder {
    path: PathBuf,
    inputs: HashSet<PathBuf>,
    /// In lower case, because some file systems ignore case.
    names_given: HashSet<String>,
}

impl OutputFolder {
    /// Creates the folder, and fails now if nothing can be written there.
    pub fn create(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        fs::create_dir_all(path)
            .and_then(|()| tempfile::tempfile_in(path))
            .with_context(|| format!("cannot write to the folder {}", path.display()))?;
        Ok(Self {
            path: path.to_owned(),
            inputs: inputs.iter().flat_map(fs::canonicalize).collect(),
            names_given: HashSet::new(),
        })
    }

    /// `STEM-edges.png`, or else `STEM-edges-2.png` and so on.
    pub fn path_for(&mut self, input: &Path) -> PathBuf {
        let stem = input.file_stem().unwrap_or_default().to_string_lossy();
        let numbered = (2..).map(|number| format!("{stem}-edges-{number}.png"));
        let name = std::iter::once(format!("{stem}-edges.png"))
            .chain(numbered)
            .find(|name| !self.is_input(name) && self.names_given.insert(name.to_lowercase()))
            .expect("numbers do not run out");
        self.path.join(name)
    }

    fn is_input(&self, name: &str) -> bool {
        fs::canonicalize(self.path.join(name)).is_ok_and(|path| self.inputs.contains(&path))
    }
}
