//! The kernels, built for one model's shape, and their grids.

use polyqueue::{Device, Grid, Result};

use crate::config::Config;
use crate::weights::Format;

/// The work-items of a group, as in `kernels.cl`.
pub const GROUP: usize = 256;
/// The positions whose keys lie together, as in `kernels.cl`.
pub const KEY_BLOCK: usize = 32;

/// Eight weights.
pub type Pack = [u32; 4];

#[polyqueue::program(path = "src/kernels.cl")]
pub struct Kernels;

/// Builds the kernels with the model's sizes as constants.
pub fn build(device: &Device, config: &Config, format: Format) -> Result<Kernels> {
    let program = Kernels::program()
        .define("HIDDEN", config.hidden)
        .define("INTERMEDIATE", config.intermediate)
        .define("HEADS", config.heads)
        .define("KV_HEADS", config.kv_heads)
        .define("HEAD_SIZE", config.head_size)
        .define("VOCABULARY", config.vocabulary)
        .define("EPSILON", config.epsilon)
        .define("BF16", u8::from(format == Format::Bf16));
    let module = device.build(&program)?;
    // Otherwise the first token would wait for the compiler.
    module.kernel("embed")?.prepare_checked()?;
    Kernels::from_module(module)
}

/// The grid of each kernel, under its name.
pub struct Grids {
    pub embed: Grid,
    pub project_qkv: Grid,
    pub attend: Grid,
    pub add_attention: Grid,
    pub expand: Grid,
    pub add_expanded: Grid,
    pub score_tokens: Grid,
    pub shortlist: Grid,
    pub choose: Grid,
}

impl Grids {
    pub fn new(kernels: &Kernels, config: &Config) -> Result<Self> {
        let groups = |count: usize| Grid::linear(count * GROUP).group([GROUP]);
        let sub_groups = |kernel: &str, count: usize| -> Result<Grid> {
            let size = kernels.module().kernel(kernel)?.sub_group_size();
            Ok(groups(count.div_ceil(GROUP / size)))
        };
        let qkv_rows = config.query_size() + 2 * config.kv_size();
        Ok(Self {
            embed: Grid::linear(config.hidden / 8),
            project_qkv: sub_groups("project_qkv", qkv_rows / 2)?,
            attend: groups(config.heads),
            add_attention: sub_groups("add_attention", config.hidden)?,
            expand: sub_groups("expand", config.intermediate)?,
            add_expanded: sub_groups("add_expanded", config.hidden)?,
            score_tokens: sub_groups("score_tokens", config.vocabulary.div_ceil(2))?,
            shortlist: groups(GROUP),
            choose: groups(1),
        })
    }
}
