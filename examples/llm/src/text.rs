//! From a prompt to tokens, and from tokens to text.

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use tokenizers::{DecodeOptions, DecodeStream, EncodeOptions, Override, Tokenizer};

use crate::chat::ChatTemplate;
use crate::files::{Files, read_text};

/// A model's tokenizer, and the tokens with which it ends an answer.
pub struct Text {
    tokenizer: Tokenizer,
    pub stops: Vec<u32>,
}

impl Text {
    pub fn load(files: &Files) -> Result<Self> {
        let path = files.require("tokenizer.json")?;
        let tokenizer = tokenizers::from_str(&read_text(&path)?)
            .map_err(|error| anyhow!("{}: {error}", path.display()))?;
        let stops = stops(files)?;
        Ok(Self { tokenizer, stops })
    }

    /// The prompt's tokens, within the template if there is one.
    pub fn encode(&self, prompt: &str, template: Option<&ChatTemplate>) -> Result<Vec<u32>> {
        let chat = template.map(|chat| chat.render(prompt)).transpose()?;
        let mut options = EncodeOptions::default();
        // A template writes its own first token.
        options.add_special_tokens = chat.is_none();
        // Some files keep these from training, and would change the prompt unseen.
        (options.padding, options.truncation) = (Override::Off, Override::Off);
        let encoding = self
            .tokenizer
            .encode(chat.as_deref().unwrap_or(prompt), &options);
        let encodings = encoding.wait().map_err(anyhow::Error::from_boxed)?;
        Ok(encodings[0].ids().to_vec())
    }

    /// Gives the text that follows `prompt`, in whole characters.
    pub fn stream(&self, prompt: &[u32]) -> DecodeStream {
        (self.tokenizer).decode_stream(prompt.to_vec(), DecodeOptions::default())
    }
}

fn stops(files: &Files) -> Result<Vec<u32>> {
    for file in ["generation_config.json", "config.json"] {
        let tokens = &files.optional_json(file)?["eos_token_id"];
        let stops = match tokens {
            serde_json::Value::Null => continue,
            serde_json::Value::Array(_) => Vec::deserialize(tokens),
            _ => u32::deserialize(tokens).map(|token| vec![token]),
        };
        return stops.with_context(|| format!("`eos_token_id` of {file}"));
    }
    Ok(Vec::new())
}
