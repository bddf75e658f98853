//! Files that last as long as a subprocess.

use std::path::Path;

use super::{Context, Outcome, STEP_VARIABLE};

impl Context {
    /// A `subprocess` in which `variable` is a path in a new, private folder. `body` gets that path.
    pub fn subprocess_with_path(
        &self,
        variable: &str,
        body: impl FnOnce(&Path) -> Outcome,
    ) -> Outcome {
        // The new process gets here too, and would never remove a folder of its own.
        let is_first = std::env::var_os(STEP_VARIABLE).is_none();
        let folder = is_first.then(tempfile::tempdir).transpose()?;
        let path = folder.as_ref().map(|folder| folder.path().join("scratch"));
        self.subprocess(
            &[(variable, &path.unwrap_or_default().to_string_lossy())],
            || body(std::env::var(variable)?.as_ref()),
        )
    }
}
