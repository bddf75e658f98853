//! Downloads from Hugging Face's hub, into the cache that its other clients use.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFError, HFRepositorySync, RepoTypeModel};
use indicatif::ProgressBar;

use crate::progress;

/// Whether it has the form `owner/model`.
pub fn is_name(model: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && (part.chars()).all(|each| each.is_ascii_alphanumeric() || "-_.".contains(each))
    };
    (model.split_once('/')).is_some_and(|(owner, name)| is_part(owner) && is_part(name))
}

/// One model's files.
pub struct Repository(HFRepositorySync<RepoTypeModel>);

impl Repository {
    pub fn open(model: &str) -> Result<Self> {
        // With no network, each file waits through all attempts before it comes from the cache.
        let client = HFClient::builder().retry_max_attempts(1).build_sync()?;
        let (owner, name) = hf_hub::split_id(model);
        let repository = Self(client.model(owner, name));
        match repository.find("config.json")? {
            Some(_) => Ok(repository),
            None => bail!("{model} is neither a folder nor a model on the hub"),
        }
    }

    /// Downloads the file unless the cache has it. `None` if the model has no such file.
    pub fn find(&self, file: &str) -> Result<Option<PathBuf>> {
        let (model, bar) = (self.0.repo_path(), Bar(progress::bar(file)));
        match self.0.download_file().filename(file).progress(bar).send() {
            Ok(path) => Ok(Some(path)),
            Err(HFError::EntryNotFound { .. }) => Ok(None),
            Err(HFError::AuthRequired { .. } | HFError::Forbidden { .. }) => bail!(
                "{model} is not a folder, and the hub refuses its {file}: \
                 either there is no such model, or it needs a token in HF_TOKEN"
            ),
            Err(error) => Err(error).with_context(|| format!("cannot download {file} of {model}")),
        }
    }
}

struct Bar(ProgressBar);

impl ProgressHandler for Bar {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else {
            return;
        };
        match event {
            DownloadEvent::Start { total_bytes, .. } => self.0.set_length(*total_bytes),
            DownloadEvent::Progress { files } => {
                (files.iter()).for_each(|file| self.0.set_position(file.bytes_completed));
            }
            DownloadEvent::AggregateProgress {
                bytes_completed, ..
            } => self.0.set_position(*bytes_completed),
            DownloadEvent::Complete => self.0.finish_and_clear(),
        }
    }
}
