//! Files that a case shares with its subprocess.

use std::path::Path;

use tempfile::TempDir;

use super::{Context, Outcome, STEP_VARIABLE};

/// A path in a new, private folder, which goes when this is dropped.
pub struct Scratch {
    /// Nothing is there at first.
    pub path: String,
    _folder: Option<TempDir>,
}

impl Scratch {
    /// The case must give the path to its subprocess in `variable`. That process gets here too, and
    /// would never remove a folder of its own.
    pub fn new(variable: &str) -> Outcome<Self> {
        let is_first = std::env::var_os(STEP_VARIABLE).is_none();
        let folder = is_first.then(tempfile::tempdir).transpose()?;
        let path = match &folder {
            Some(folder) => folder.path().join("scratch").display().to_string(),
            None => std::env::var(variable).unwrap_or_default(),
        };
        Ok(Self {
            path,
            _folder: folder,
        })
    }
}

impl Context {
    /// A `subprocess` in which `variable` is a `Scratch` path, which `body` gets.
    pub fn subprocess_with_path(
        &self,
        variable: &str,
        body: impl FnOnce(&Path) -> Outcome,
    ) -> Outcome {
        let scratch = Scratch::new(variable)?;
        self.subprocess(&[(variable, &scratch.path)], || body(scratch.path.as_ref()))
    }
}
