//! A model on a device: its weights, and the kernels for its shape.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use polyqueue::{Buffer, Queue};

use crate::config::Config;
use crate::kernels::{self, Grids, Kernels, Pack};
use crate::weights::{EMBEDDINGS, HEAD, Weights};

pub struct Model {
    pub(crate) config: Config,
    pub(crate) kernels: Kernels,
    pub(crate) grids: Grids,
    pub(crate) embeddings: Buffer<Pack>,
    pub(crate) layers: Vec<Layer>,
    pub(crate) final_gain: Buffer<Pack>,
    pub(crate) head: Buffer<Pack>,
}

pub(crate) struct Layer {
    pub attention_gain: Buffer<Pack>,
    /// The rows for queries, keys and values, so that one launch does all three.
    pub qkv: Buffer<Pack>,
    pub output: Buffer<Pack>,
    pub mlp_gain: Buffer<Pack>,
    pub gate: Buffer<Pack>,
    pub up: Buffer<Pack>,
    pub down: Buffer<Pack>,
}

impl Model {
    /// Uploads the weights, counting their bytes on `progress`, and builds the kernels.
    pub fn load(
        queue: &Queue,
        config: &Config,
        weights: &dyn Weights,
        progress: &ProgressBar,
    ) -> Result<Self> {
        progress.set_length(2 * config.parameters() as u64);
        let mut loader = Loader {
            queue,
            config,
            weights,
            progress,
            unread: weights.stored().into_iter().collect(),
        };
        let table = [config.vocabulary, config.hidden];
        let embeddings = loader.upload(EMBEDDINGS, &table)?;
        let layers = (0..config.layers).map(|index| loader.layer(index));
        let layers: Vec<Layer> = layers.collect::<Result<_>>()?;
        let final_gain = loader.upload("model.norm.weight", &[config.hidden])?;
        let head = match config.ties_embeddings && !loader.unread.contains(HEAD) {
            true => embeddings.clone(),
            false => loader.upload(HEAD, &table)?,
        };
        loader.refuse_unread()?;
        let kernels = kernels::build(queue.device(), config, weights.format())?;
        Ok(Self {
            config: config.clone(),
            grids: Grids::new(&kernels, config)?,
            kernels,
            embeddings,
            layers,
            final_gain,
            head,
        })
    }
}

struct Loader<'a> {
    queue: &'a Queue,
    config: &'a Config,
    weights: &'a dyn Weights,
    progress: &'a ProgressBar,
    unread: HashSet<&'a str>,
}

impl Loader<'_> {
    fn layer(&mut self, index: usize) -> Result<Layer> {
        let name = |part: &str| format!("model.layers.{index}.{part}.weight");
        let (hidden, wide) = (self.config.hidden, self.config.intermediate);
        let (queries, kv) = (self.config.query_size(), self.config.kv_size());
        let qkv = [
            self.read(&name("self_attn.q_proj"), &[queries, hidden])?,
            self.read(&name("self_attn.k_proj"), &[kv, hidden])?,
            self.read(&name("self_attn.v_proj"), &[kv, hidden])?,
        ];
        Ok(Layer {
            attention_gain: self.upload(&name("input_layernorm"), &[hidden])?,
            qkv: self.packed(&qkv.concat())?,
            output: self.upload(&name("self_attn.o_proj"), &[hidden, queries])?,
            mlp_gain: self.upload(&name("post_attention_layernorm"), &[hidden])?,
            gate: self.upload(&name("mlp.gate_proj"), &[wide, hidden])?,
            up: self.upload(&name("mlp.up_proj"), &[wide, hidden])?,
            down: self.upload(&name("mlp.down_proj"), &[hidden, wide])?,
        })
    }

    fn upload(&mut self, name: &str, shape: &[usize]) -> Result<Buffer<Pack>> {
        let bits = self.read(name, shape)?;
        self.packed(&bits)
    }

    fn read(&mut self, name: &str, shape: &[usize]) -> Result<Vec<u16>> {
        self.unread.remove(name);
        self.weights.tensor(name, shape)
    }

    fn packed(&self, bits: &[u16]) -> Result<Buffer<Pack>> {
        let buffer = (self.queue.upload(bits)).context("cannot upload the weights")?;
        self.progress.inc(size_of_val(bits) as u64);
        Ok(buffer.cast()?)
    }

    /// Without a bias or a layer that it was trained with, a model would talk nonsense.
    fn refuse_unread(&self) -> Result<()> {
        // Old files keep these, which follow from the configuration.
        let is_needed = |name: &&&str| !name.ends_with("rotary_emb.inv_freq");
        match self.unread.iter().filter(is_needed).min() {
            Some(name) => bail!("the weights have {name}, for which config.json has no place"),
            None => Ok(()),
        }
    }
}
