//! What a model needs of the place that its weights come from.

use anyhow::Result;

pub const EMBEDDINGS: &str = "model.embed_tokens.weight";
pub const HEAD: &str = "lm_head.weight";

/// The meaning of a weight's 16 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F16,
    Bf16,
}

/// Tensors under the names that `transformers` gives them.
pub trait Weights {
    /// Of every tensor.
    fn format(&self) -> Format;

    /// The bits of a tensor, row by row. It is an error if it has another shape.
    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<u16>>;

    /// The tensors that are stored. One that the model leaves unread shows that it is of another kind.
    fn stored(&self) -> Vec<&str>;
}
