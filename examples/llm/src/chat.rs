//! An instruction-tuned model's chat template, which wraps a prompt as the model was trained to see it.

use anyhow::{Context, Result};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind};
use serde_json::{Value, json};

use crate::files::{Files, read_text};

pub struct ChatTemplate {
    source: String,
    tokenizer_config: Value,
}

impl ChatTemplate {
    /// `None` for a model that only continues text.
    pub fn load(files: &Files) -> Result<Option<Self>> {
        let tokenizer_config = files.optional_json("tokenizer_config.json")?;
        let source = match files.find("chat_template.jinja")? {
            // Jinja reads any line end as `\n`.
            Some(path) => Some(read_text(&path)?.replace("\r\n", "\n")),
            None => embedded(&tokenizer_config["chat_template"])?,
        };
        Ok(source.map(|source| Self {
            source,
            tokenizer_config,
        }))
    }

    /// A conversation in which the user has said `prompt`, up to where the answer begins.
    pub fn render(&self, prompt: &str) -> Result<String> {
        let mut variables = json!({
            "messages": [{"role": "user", "content": prompt}],
            "add_generation_prompt": true,
            "tools": null,
            "documents": null,
        });
        for name in ["bos_token", "eos_token", "pad_token", "unk_token"] {
            let token = &self.tokenizer_config[name];
            if let Some(text) = token.as_str().or(token["content"].as_str()) {
                variables[name] = text.into();
            }
        }
        environment()
            .and_then(|jinja| jinja.render_str(&self.source, Serde(&variables)))
            .context("the model's chat template failed, and --raw does without it")
    }
}

/// One template, or a list of named ones.
fn embedded(templates: &Value) -> Result<Option<String>> {
    let template = match templates {
        Value::Null => return Ok(None),
        Value::Array(all) => (all.iter().find(|each| each["name"] == "default"))
            .and_then(|default| default["template"].as_str()),
        one => one.as_str(),
    };
    let template = template.context("tokenizer_config.json has no default `chat_template`")?;
    Ok(Some(template.into()))
}

/// Jinja as `transformers` sets it up.
fn environment() -> Result<Environment<'static>, Error> {
    let mut jinja = Environment::new();
    jinja.set_syntax(
        SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .build()?,
    );
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    jinja.add_function("raise_exception", |message: String| {
        Err::<(), _>(Error::new(ErrorKind::InvalidOperation, message))
    });
    Ok(jinja)
}
