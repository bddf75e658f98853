//! Weights in one `safetensors` file or several. Only the tensor at hand is in the host's memory.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde::Deserialize;

use crate::files::{Files, read_json};
use crate::weights::{EMBEDDINGS, Format, Weights};

const WHOLE: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";

/// A model's files of weights, whose headers have been checked.
pub struct Checkpoint {
    shards: Vec<Shard>,
    dtype: Dtype,
}

impl Checkpoint {
    pub fn open(files: &Files) -> Result<Self> {
        let open = |path: PathBuf| {
            let shown = path.display().to_string();
            Shard::open(path).context(shown)
        };
        let shards: Vec<Shard> = (paths(files)?.into_iter().map(open)).collect::<Result<_>>()?;
        let dtype = find(&shards, EMBEDDINGS)?.1.dtype;
        ensure!(
            matches!(dtype, Dtype::F16 | Dtype::BF16),
            "the weights are {dtype}, and only F16 and BF16 are supported"
        );
        Ok(Self { shards, dtype })
    }
}

impl Weights for Checkpoint {
    fn format(&self) -> Format {
        match self.dtype {
            Dtype::F16 => Format::F16,
            _ => Format::Bf16,
        }
    }

    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<u16>> {
        let (shard, info) = find(&self.shards, name)?;
        ensure!(
            info.dtype == self.dtype,
            "{name} is {} among weights of {}, and a mix is not supported",
            info.dtype,
            self.dtype
        );
        ensure!(
            info.shape == shape,
            "{name} has the shape {:?}, where config.json asks for {shape:?}",
            info.shape
        );
        shard
            .read(info)
            .with_context(|| format!("cannot read {name} from {}", shard.path.display()))
    }

    fn stored(&self) -> Vec<&str> {
        let names = self.shards.iter().flat_map(|shard| &shard.names);
        names.map(String::as_str).collect()
    }
}

fn paths(files: &Files) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    if let Some(path) = files.find(WHOLE)? {
        return Ok(vec![path]);
    }
    let Some(path) = files.find(INDEX)? else {
        bail!("the model has neither {WHOLE} nor {INDEX}, and no other format is supported");
    };
    let index = Index::deserialize(read_json(&path)?).context(INDEX)?;
    let shards: BTreeSet<String> = index.weight_map.into_values().collect();
    let require = |shard: &String| {
        ensure!(
            !shard.contains(['/', '\\']),
            "{INDEX} names {shard}, which is not beside it"
        );
        files.require(shard)
    };
    shards.iter().map(require).collect()
}

fn find<'a>(shards: &'a [Shard], name: &str) -> Result<(&'a Shard, &'a TensorInfo)> {
    let found = (shards.iter()).find_map(|shard| Some((shard, shard.header.info(name)?)));
    found.with_context(|| format!("the weights lack {name}"))
}

struct Shard {
    path: PathBuf,
    header: Metadata,
    names: Vec<String>,
    data_start: u64,
}

impl Shard {
    /// `SafeTensors` wants the whole file as a slice, and mapping a file is `unsafe`.
    fn open(path: PathBuf) -> Result<Self> {
        /// The format's own limit.
        const LONGEST_HEADER: u64 = 100_000_000;
        let mut file = File::open(&path)?;
        let length = file.metadata()?.len();
        let require = |needed: u64| {
            ensure!(
                length >= needed,
                "the file is cut short: it has {length} bytes, and needs at least {needed}"
            );
            Ok(())
        };
        let mut prefix = [0; 8];
        require(8)?;
        file.read_exact(&mut prefix)?;
        ensure!(
            &prefix != b"version ",
            "it is a pointer of Git LFS: `git lfs pull` fetches the weights"
        );
        let header_length = u64::from_le_bytes(prefix);
        ensure!(
            header_length <= LONGEST_HEADER,
            "it is not a safetensors file"
        );
        let data_start = 8 + header_length;
        require(data_start)?;
        let mut json = vec![0; header_length as usize];
        file.read_exact(&mut json)?;
        let header: Metadata = serde_json::from_slice(&json).context("its header is damaged")?;
        require(data_start.saturating_add(header.data_len() as u64))?;
        Ok(Self {
            path,
            names: header.offset_keys(),
            header,
            data_start,
        })
    }

    fn read(&self, info: &TensorInfo) -> Result<Vec<u16>> {
        let (start, end) = info.data_offsets;
        let mut bits = vec![0u16; (end - start) / 2];
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.data_start + start as u64))?;
        file.read_exact(bytemuck::cast_slice_mut(&mut bits))?;
        Ok(bits)
    }
}
