//! The launches that take one sequence forward by a token. Nothing here waits for the device.

use anyhow::{Result, bail, ensure};
use bytemuck::Pod;
use polyqueue::{Buffer, Pending, Queue};

use crate::kernels::{GROUP, KEY_BLOCK};
use crate::model::Model;
use crate::rope;

/// Numbers as one kernel writes them, and as the vectors `V` in which the next reads them.
struct Activations<V: Pod> {
    floats: Buffer<f32>,
    vectors: Buffer<V>,
}

impl<V: Pod> Activations<V> {
    fn new(queue: &Queue, len: usize) -> polyqueue::Result<Self> {
        let floats = queue.alloc(len)?;
        let vectors = floats.cast()?;
        Ok(Self { floats, vectors })
    }
}

/// What one layer remembers of each position.
struct KvCache {
    keys: Activations<[f32; 4]>,
    values: Activations<[f32; 4]>,
}

impl KvCache {
    fn new(queue: &Queue, positions: usize, size: usize) -> polyqueue::Result<Self> {
        Ok(Self {
            keys: Activations::new(queue, positions.next_multiple_of(KEY_BLOCK) * size)?,
            values: Activations::new(queue, positions * size)?,
        })
    }
}

/// A token that the device is still to choose.
pub struct Choice(Pending<Vec<[u32; 2]>>);

impl Choice {
    pub fn wait(mut self) -> Result<u32> {
        let [token, is_finite] = self.0.wait()?[0];
        ensure!(
            is_finite == 1,
            "the model's output is not finite, so its weights may be damaged"
        );
        Ok(token)
    }
}

/// A sequence on the device.
pub struct Decoder<'a> {
    queue: &'a Queue,
    model: &'a Model,
    /// How many tokens have been through the layers.
    position: u32,
    /// The prompt, and then each choice, so that the next step need not wait for the host.
    tokens: Buffer<u32>,
    rotations: Buffer<[f32; 2]>,
    caches: Vec<KvCache>,
    x: Activations<[f32; 8]>,
    queries: Activations<[f32; 4]>,
    scores: Buffer<f32>,
    mixed: Activations<[f32; 8]>,
    expanded: Activations<[f32; 8]>,
    logits: Buffer<f32>,
    ranks: Buffer<u64>,
    choice: Buffer<[u32; 2]>,
}

impl<'a> Decoder<'a> {
    /// Makes room for `prompt` and `more` tokens after it.
    pub fn new(queue: &'a Queue, model: &'a Model, prompt: &[u32], more: usize) -> Result<Self> {
        let (config, positions) = (&model.config, prompt.len() + more);
        let vocabulary = config.vocabulary;
        if let Some(token) = prompt.iter().find(|&&token| token as usize >= vocabulary) {
            bail!("the prompt has the token {token}, and the model knows only {vocabulary}");
        }
        let caches = (0..config.layers).map(|_| KvCache::new(queue, positions, config.kv_size()));
        Ok(Self {
            queue,
            model,
            position: 0,
            tokens: queue.upload(&[prompt, &vec![0; more]].concat())?,
            rotations: queue.upload(&rope::rotations(config, positions))?,
            caches: caches.collect::<polyqueue::Result<_>>()?,
            x: Activations::new(queue, config.hidden)?,
            queries: Activations::new(queue, config.query_size())?,
            scores: queue.alloc(config.heads * positions)?,
            mixed: Activations::new(queue, config.query_size())?,
            expanded: Activations::new(queue, config.intermediate)?,
            logits: queue.alloc(vocabulary)?,
            ranks: queue.alloc(GROUP)?,
            choice: queue.alloc(1)?,
        })
    }

    /// Takes the next token through the layers.
    #[rustfmt::skip] // A line for each argument would hide the sequence.
    pub fn advance(&mut self) -> polyqueue::Result<()> {
        let Self { queue, model, position, x, queries, scores, mixed, expanded, rotations, .. } = &*self;
        let (run, grids) = (&model.kernels, &model.grids);
        run.embed(queue, grids.embed, &x.vectors, &model.embeddings, &self.tokens, *position)?;
        for (layer, KvCache { keys, values }) in model.layers.iter().zip(&self.caches) {
            run.project_qkv(
                queue, grids.project_qkv, &queries.floats, &keys.floats, &values.floats,
                &layer.qkv, &layer.attention_gain, &x.vectors, rotations, *position,
            )?;
            run.attend(
                queue, grids.attend, &mixed.floats, scores,
                &queries.vectors, &keys.vectors, &values.vectors, position + 1,
            )?;
            run.add_attention(queue, grids.add_attention, &x.floats, &layer.output, &mixed.vectors)?;
            run.expand(queue, grids.expand, &expanded.floats, &layer.gate, &layer.up, &layer.mlp_gain, &x.vectors)?;
            run.add_expanded(queue, grids.add_expanded, &x.floats, &layer.down, &expanded.vectors)?;
        }
        self.position += 1;
        Ok(())
    }

    /// Makes the likeliest token the next one.
    #[rustfmt::skip] // As above.
    pub fn choose(&self) -> polyqueue::Result<Choice> {
        let Self { queue, model, x, logits, ranks, .. } = self;
        let (run, grids) = (&model.kernels, &model.grids);
        run.score_tokens(queue, grids.score_tokens, logits, &model.head, &model.final_gain, &x.vectors)?;
        run.shortlist(queue, grids.shortlist, ranks, logits)?;
        run.choose(queue, grids.choose, &self.tokens, &self.choice, ranks, self.position)?;
        queue.download(&self.choice).map(Choice)
    }

    /// The score of each token in the last choice.
    pub fn logits(&self) -> &Buffer<f32> {
        &self.logits
    }
}
