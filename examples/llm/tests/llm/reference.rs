//! A Llama model in plain Rust and `f64`, which shares only its weights with the kernels.

use std::collections::HashMap;
use std::f64::consts::TAU;

use half::{bf16, f16};
use polyqueue_llm::config::{Config, RopeScaling};
use polyqueue_llm::weights::{Format, Weights};

/// The name and shape of each of a model's tensors.
pub fn tensors(config: &Config) -> Vec<(String, Vec<usize>)> {
    let (hidden, wide) = (config.hidden, config.intermediate);
    let table = vec![config.vocabulary, hidden];
    let mut all = vec![
        ("model.embed_tokens.weight".into(), table.clone()),
        ("model.norm.weight".into(), vec![hidden]),
    ];
    all.extend((!config.ties_embeddings).then(|| ("lm_head.weight".into(), table)));
    for layer in 0..config.layers {
        let parts = [
            ("input_layernorm", vec![hidden]),
            ("self_attn.q_proj", vec![config.query_size(), hidden]),
            ("self_attn.k_proj", vec![config.kv_size(), hidden]),
            ("self_attn.v_proj", vec![config.kv_size(), hidden]),
            ("self_attn.o_proj", vec![hidden, config.query_size()]),
            ("post_attention_layernorm", vec![hidden]),
            ("mlp.gate_proj", vec![wide, hidden]),
            ("mlp.up_proj", vec![wide, hidden]),
            ("mlp.down_proj", vec![hidden, wide]),
        ];
        all.extend(
            parts.map(|(part, shape)| (format!("model.layers.{layer}.{part}.weight"), shape)),
        );
    }
    all
}

/// A position's keys and values.
type Memory = (Vec<f64>, Vec<f64>);

pub struct Reference {
    config: Config,
    tensors: HashMap<String, Vec<f64>>,
    /// By layer, and then by position.
    memories: Vec<Vec<Memory>>,
}

impl Reference {
    pub fn new(config: &Config, weights: &dyn Weights) -> Self {
        let number = |bits: u16| match weights.format() {
            Format::F16 => f16::from_bits(bits).to_f64(),
            Format::Bf16 => bf16::from_bits(bits).to_f64(),
        };
        let read = |(name, shape): (String, Vec<usize>)| {
            let bits = weights.tensor(&name, &shape).unwrap();
            (name, bits.into_iter().map(number).collect())
        };
        Self {
            config: config.clone(),
            tensors: tensors(config).into_iter().map(read).collect(),
            memories: vec![Vec::new(); config.layers],
        }
    }

    /// Takes a token, and gives the logits of the next.
    pub fn step(&mut self, token: u32) -> Vec<f64> {
        let hidden = self.config.hidden;
        let mut x = self.tensor("model.embed_tokens")[token as usize * hidden..][..hidden].to_vec();
        for layer in 0..self.config.layers {
            let name = |part: &str| format!("model.layers.{layer}.{part}");
            let position = self.memories[layer].len();
            let normed = self.norm(&name("input_layernorm"), &x);
            let [queries, keys, values] = ["q", "k", "v"]
                .map(|which| self.product(&name(&format!("self_attn.{which}_proj")), &normed));
            let keys = self.rotate(keys, position);
            self.memories[layer].push((keys, values));
            let mixed = self.attend(&self.rotate(queries, position), &self.memories[layer]);
            x = zip(
                &x,
                &self.product(&name("self_attn.o_proj"), &mixed),
                |a, b| a + b,
            );

            let normed = self.norm(&name("post_attention_layernorm"), &x);
            let gate = self.product(&name("mlp.gate_proj"), &normed);
            let up = self.product(&name("mlp.up_proj"), &normed);
            let expanded = zip(&gate, &up, |gate, up| gate / (1.0 + (-gate).exp()) * up);
            x = zip(
                &x,
                &self.product(&name("mlp.down_proj"), &expanded),
                |a, b| a + b,
            );
        }
        let head = match self.config.ties_embeddings {
            true => "model.embed_tokens",
            false => "lm_head",
        };
        self.product(head, &self.norm("model.norm", &x))
    }

    /// The `count` likeliest tokens after the prompt.
    pub fn greedy(mut self, prompt: &[u32], count: usize) -> Vec<u32> {
        let mut tokens = prompt.to_vec();
        for position in 0..prompt.len() + count - 1 {
            let logits = self.step(tokens[position]);
            tokens.extend((position + 1 >= prompt.len()).then(|| likeliest(&logits)));
        }
        tokens.split_off(prompt.len())
    }

    fn tensor(&self, name: &str) -> &[f64] {
        &self.tensors[&format!("{name}.weight")]
    }

    fn product(&self, matrix: &str, x: &[f64]) -> Vec<f64> {
        let rows = self.tensor(matrix).chunks(x.len());
        rows.map(|row| dot(row, x)).collect()
    }

    fn norm(&self, gain: &str, x: &[f64]) -> Vec<f64> {
        let root = (dot(x, x) / x.len() as f64 + f64::from(self.config.epsilon)).sqrt();
        zip(x, self.tensor(gain), |x, gain| x / root * gain)
    }

    fn rotate(&self, mut heads: Vec<f64>, position: usize) -> Vec<f64> {
        let half = self.config.head_size / 2;
        for head in heads.chunks_mut(2 * half) {
            for pair in 0..half {
                let (sin, cos) = (position as f64 * self.frequency(pair)).sin_cos();
                let (a, b) = (head[pair], head[pair + half]);
                (head[pair], head[pair + half]) = (a * cos - b * sin, b * cos + a * sin);
            }
        }
        heads
    }

    fn frequency(&self, pair: usize) -> f64 {
        let exponent = -2.0 * pair as f64 / self.config.head_size as f64;
        let plain = f64::from(self.config.rope_theta).powf(exponent);
        let scaling = match self.config.rope_scaling {
            RopeScaling::None => return plain,
            RopeScaling::Linear { factor } => return plain / f64::from(factor),
            RopeScaling::Llama3(scaling) => scaling,
        };
        let context = f64::from(scaling.original_max_position_embeddings);
        let [low, high] = [scaling.low_freq_factor, scaling.high_freq_factor].map(f64::from);
        let lowered = plain / f64::from(scaling.factor);
        match TAU / plain {
            wavelength if wavelength < context / high => plain,
            wavelength if wavelength > context / low => lowered,
            wavelength => lowered + (plain - lowered) * (context / wavelength - low) / (high - low),
        }
    }

    fn attend(&self, queries: &[f64], memories: &[Memory]) -> Vec<f64> {
        let size = self.config.head_size;
        let mut mixed = Vec::new();
        for (head, query) in queries.chunks(size).enumerate() {
            let start = head * self.config.kv_heads / self.config.heads * size;
            let weight = |keys: &[f64]| (dot(query, &keys[start..]) / (size as f64).sqrt()).exp();
            let weights: Vec<f64> = memories.iter().map(|(keys, _)| weight(keys)).collect();
            let whole: f64 = weights.iter().sum();
            mixed.extend((start..start + size).map(|at| {
                let terms = memories.iter().zip(&weights);
                terms
                    .map(|((_, values), weight)| values[at] * weight)
                    .sum::<f64>()
                    / whole
            }));
        }
        mixed
    }
}

pub fn likeliest(logits: &[f64]) -> u32 {
    let most = logits.iter().copied().fold(f64::MIN, f64::max);
    logits.iter().position(|&logit| logit == most).unwrap() as u32
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn zip(a: &[f64], b: &[f64], combine: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    a.iter().zip(b).map(|(&a, &b)| combine(a, b)).collect()
}
