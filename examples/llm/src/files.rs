//! Finds a model's files, in a folder or on the hub.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::Value;

/// Where a model is.
pub struct Files {
    name: String,
    place: Place,
}

enum Place {
    Folder(PathBuf),
    #[cfg(feature = "hub")]
    Hub(crate::hub::Repository),
}

impl Files {
    /// `model` is a folder, or else a name on the hub such as `owner/model`.
    pub fn open(model: &str) -> Result<Self> {
        let place = match Path::new(model) {
            path if path.is_dir() => Place::Folder(path.into()),
            path if path.exists() => bail!("{model} is a file: name the model's folder"),
            #[cfg(feature = "hub")]
            _ if crate::hub::is_name(model) => Place::Hub(crate::hub::Repository::open(model)?),
            _ => bail!("there is no folder {model}"),
        };
        let name = model.into();
        Ok(Self { name, place })
    }

    /// The path of a file that the model need not have.
    pub fn find(&self, file: &str) -> Result<Option<PathBuf>> {
        match &self.place {
            Place::Folder(folder) => Ok(Some(folder.join(file)).filter(|path| path.exists())),
            #[cfg(feature = "hub")]
            Place::Hub(repository) => repository.find(file),
        }
    }

    /// The path of a file that the model must have.
    pub fn require(&self, file: &str) -> Result<PathBuf> {
        self.find(file)?
            .with_context(|| format!("{} has no {file}", self.name))
    }

    /// What a JSON file holds, or null if the model lacks it.
    pub fn optional_json(&self, file: &str) -> Result<Value> {
        self.find(file)?
            .map_or(Ok(Value::Null), |path| read_json(&path))
    }
}

/// Reads UTF-8, less the byte-order mark that some editors add.
pub fn read_text(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| path.display().to_string())?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

pub fn read_json(path: &Path) -> Result<Value> {
    serde_json::from_str(&read_text(path)?)
        .with_context(|| format!("{} is not valid JSON", path.display()))
}
