//! A model's shape, and how it is read from `config.json`.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::kernels::GROUP;

/// All that decides what a model computes, but for its weights.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub hidden: usize,
    pub intermediate: usize,
    pub layers: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    pub vocabulary: usize,
    /// The most positions that the model was made for.
    pub context: usize,
    pub epsilon: f32,
    pub rope_theta: f32,
    pub rope_scaling: RopeScaling,
    /// Whether the embeddings also score the next token.
    pub ties_embeddings: bool,
}

/// How the rotary embedding's frequencies are lowered for a longer context.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RopeScaling {
    None,
    Linear { factor: f32 },
    Llama3(Llama3Scaling),
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Llama3Scaling {
    pub factor: f32,
    pub low_freq_factor: f32,
    pub high_freq_factor: f32,
    pub original_max_position_embeddings: f32,
}

/// The file's own names. What is absent has the default that `transformers` gives it.
#[derive(Deserialize)]
struct Saved {
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    vocab_size: usize,
    max_position_embeddings: Option<usize>,
    rms_norm_eps: Option<f32>,
    tie_word_embeddings: Option<bool>,
}

impl Config {
    /// Reads what `transformers` 4 or 5 saves. A setting that the kernels lack is an error.
    pub fn from_json(json: &Value) -> Result<Self> {
        refuse_unsupported(json)?;
        let saved: Saved = serde_path_to_error::deserialize(json)?;
        let heads = saved.num_attention_heads;
        let (rope_theta, rope_scaling) = rope(json)?;
        let config = Self {
            hidden: saved.hidden_size,
            intermediate: saved.intermediate_size,
            layers: saved.num_hidden_layers,
            heads,
            kv_heads: saved.num_key_value_heads.unwrap_or(heads),
            head_size: saved.head_dim.unwrap_or(saved.hidden_size / heads.max(1)),
            vocabulary: saved.vocab_size,
            context: saved.max_position_embeddings.unwrap_or(2048),
            epsilon: saved.rms_norm_eps.unwrap_or(1e-6),
            rope_theta,
            rope_scaling,
            ties_embeddings: saved.tie_word_embeddings.unwrap_or(false),
        };
        config.check_sizes()?;
        Ok(config)
    }

    /// The numbers in one position's queries.
    pub fn query_size(&self) -> usize {
        self.heads * self.head_size
    }

    /// The numbers in one position's keys, and in its values.
    pub fn kv_size(&self) -> usize {
        self.kv_heads * self.head_size
    }

    /// The weights in all of the model.
    pub fn parameters(&self) -> usize {
        let rows = 2 * self.query_size() + 2 * self.kv_size() + 3 * self.intermediate + 2;
        let tables = if self.ties_embeddings { 1 } else { 2 };
        (self.layers * rows + tables * self.vocabulary + 1) * self.hidden
    }

    fn check_sizes(&self) -> Result<()> {
        // Far beyond any model, and small enough that no index overflows.
        const LARGE: usize = 1 << 24;
        const MANY: usize = 1 << 10;
        for (name, size, step, most) in [
            ("hidden_size", self.hidden, 8, LARGE),
            ("intermediate_size", self.intermediate, 8, LARGE),
            ("num_hidden_layers", self.layers, 1, MANY),
            ("num_attention_heads", self.heads, 1, MANY),
            ("num_key_value_heads", self.kv_heads, 1, MANY),
            ("head_dim", self.head_size, 8, GROUP),
            ("vocab_size", self.vocabulary, 1, LARGE),
            ("max_position_embeddings", self.context, 1, LARGE),
        ] {
            ensure!(
                (1..=most).contains(&size),
                "`{name}` is {size}, and must be from 1 to {most}"
            );
            ensure!(
                size.is_multiple_of(step),
                "`{name}` is {size}, and only multiples of {step} are supported"
            );
        }
        ensure!(
            self.heads.is_multiple_of(self.kv_heads),
            "`num_attention_heads` is not a multiple of `num_key_value_heads`"
        );
        Ok(())
    }
}

fn refuse_unsupported(json: &Value) -> Result<()> {
    ensure!(json["model_type"].is_string(), "it has no `model_type`");
    for (name, supported) in [
        ("model_type", Value::from("llama")),
        ("hidden_act", "silu".into()),
        ("attention_bias", false.into()),
        ("mlp_bias", false.into()),
        ("rope_interleaved", false.into()),
    ] {
        let value = &json[name];
        ensure!(
            value.is_null() || *value == supported,
            "`{name}` is {value}, and only {supported} is supported"
        );
    }
    ensure!(
        json["quantization_config"].is_null(),
        "it has a `quantization_config`, and quantised models are not supported"
    );
    Ok(())
}

/// Version 5 has all of this in `rope_parameters`. Version 4 has `rope_scaling`, with the rest beside it.
fn rope(json: &Value) -> Result<(f32, RopeScaling)> {
    let name = match json["rope_scaling"] {
        Value::Null => "rope_parameters",
        _ => "rope_scaling",
    };
    let rope = &json[name];
    ensure!(
        rope.is_object() || rope.is_null(),
        "`{name}` is {rope}, and must be an object"
    );
    let positive = |key: &str| -> Result<Option<f32>> {
        let Some(value) = rope.get(key).or(json.get(key)) else {
            return Ok(None);
        };
        match value.as_f64() {
            Some(number) if number > 0.0 => Ok(Some(number as f32)),
            _ => bail!("`{key}` is {value}, and must be a positive number"),
        }
    };
    ensure!(
        positive("partial_rotary_factor")?.is_none_or(|factor| factor == 1.0),
        "a `partial_rotary_factor` other than 1 is not supported"
    );
    let scaling = match rope.get("rope_type").or(rope.get("type")) {
        None => RopeScaling::None,
        Some(kind) if kind == "default" => RopeScaling::None,
        Some(kind) if kind == "linear" => RopeScaling::Linear {
            factor: positive("factor")?.with_context(|| format!("`{name}` has no `factor`"))?,
        },
        Some(kind) if kind == "llama3" => RopeScaling::Llama3(
            serde_path_to_error::deserialize(rope).with_context(|| format!("in `{name}`"))?,
        ),
        Some(kind) => bail!(
            "`{name}` has the type {kind}, and only \"default\", \"linear\" and \"llama3\" are supported"
        ),
    };
    Ok((positive("rope_theta")?.unwrap_or(10_000.0), scaling))
}
