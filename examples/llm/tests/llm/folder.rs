//! Saves the tiny random model as `transformers` would.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use polyqueue_llm::random::{RandomWeights, Size};
use polyqueue_llm::weights::{Format, Weights};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::reference;

#[derive(Clone)]
pub struct Tensor {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub bits: Vec<u16>,
}

pub type Tensors = BTreeMap<String, Tensor>;

pub fn tiny_tensors() -> Tensors {
    let tensor = |(name, shape): (String, Vec<usize>)| {
        let bits = RandomWeights(Format::Bf16).tensor(&name, &shape).unwrap();
        let dtype = Dtype::BF16;
        (name, Tensor { dtype, shape, bits })
    };
    let all = reference::tensors(&Size::Tiny.config());
    all.into_iter().map(tensor).collect()
}

pub fn tiny_config() -> Value {
    json!({
        "model_type": "llama", "hidden_size": 72, "intermediate_size": 296, "num_hidden_layers": 2,
        "num_attention_heads": 6, "num_key_value_heads": 2, "head_dim": 24, "vocab_size": 301,
        "max_position_embeddings": 8192, "rms_norm_eps": 1e-5, "tie_word_embeddings": true,
    })
}

pub fn merged(mut object: Value, changes: Value) -> Value {
    for (key, value) in changes.as_object().unwrap() {
        object[key] = value.clone();
    }
    object
}

/// Each token is one character, and those of ASCII have their own numbers.
pub fn character(token: u32) -> char {
    char::from_u32(if token < 128 { token } else { token + 0x100 }).unwrap()
}

pub struct Folder(TempDir);

impl Folder {
    pub fn tiny() -> Self {
        let folder = Self(TempDir::new().unwrap());
        let vocabulary: BTreeMap<char, u32> = (0..301).map(|id| (character(id), id)).collect();
        let tokenizer = json!({
            "version": "1.0", "added_tokens": [], "decoder": {"type": "Fuse"},
            "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
        });
        folder.write("tokenizer.json", tokenizer);
        folder.configure(json!({}));
        folder.save("model.safetensors", &tiny_tensors());
        folder
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn write(&self, file: &str, text: impl ToString) {
        fs::write(self.path(file), text.to_string()).unwrap();
    }

    pub fn remove(&self, file: &str) {
        fs::remove_file(self.path(file)).unwrap();
    }

    pub fn cut(&self, file: &str, length: usize) {
        let bytes = fs::read(self.path(file)).unwrap();
        fs::write(self.path(file), &bytes[..length]).unwrap();
    }

    pub fn configure(&self, changes: Value) {
        self.write("config.json", merged(tiny_config(), changes));
    }

    pub fn save(&self, file: &str, tensors: &Tensors) {
        let views = tensors.iter().map(|(name, Tensor { dtype, shape, bits })| {
            let view = TensorView::new(*dtype, shape.clone(), bytemuck::cast_slice(bits));
            (name, view.unwrap())
        });
        safetensors::serialize_to_file(views, None, &self.path(file)).unwrap();
    }

    /// Replaces the one file of weights with `a.safetensors`, `b.safetensors` and their index.
    pub fn shard(&self) {
        let mut first = tiny_tensors();
        let second = first.split_off("model.layers.1.mlp");
        let mut index = json!({"metadata": {}});
        for (file, tensors) in [("a.safetensors", first), ("b.safetensors", second)] {
            self.save(file, &tensors);
            (tensors.keys()).for_each(|name| index["weight_map"][name] = file.into());
        }
        self.write("model.safetensors.index.json", index);
        self.remove("model.safetensors");
    }
}
