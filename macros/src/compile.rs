//! Runs the front end.

use std::env;
use std::path::PathBuf;

use polyqueue_frontend::embed::{Embedded, embed};
use polyqueue_frontend::interface::Interface;
use polyqueue_frontend::{Features, Input, Unit, checked};
use syn::{Error, Result};

use crate::arguments::Arguments;

pub struct Compiled {
    pub embedded: Embedded,
    pub interface: Interface,
    /// For each kernel, why it cannot be checked, if so.
    pub refusals: Vec<Option<String>>,
}

pub fn compile(arguments: &Arguments) -> Result<Compiled> {
    let fail = |message: String| Error::new(arguments.span, message);
    let root: PathBuf = env::var_os("CARGO_MANIFEST_DIR")
        .unwrap_or(".".into())
        .into();
    let mut folders: Vec<PathBuf> = Vec::new();
    for (folder, span) in &arguments.include_dirs {
        if !root.join(folder).is_dir() {
            let message = format!("there is no folder `{}` in the crate", folder.display());
            return Err(Error::new(*span, message));
        }
        folders.push(folder.clone());
    }
    let embedded = embed(&root, &arguments.origin, &arguments.defines, &folders).map_err(fail)?;
    let input = Input {
        source: &embedded.source,
        defines: &arguments.defines,
        includes: &embedded.includes,
        features: Features::ALL,
        ..Input::default()
    };
    let unit: Unit = polyqueue_frontend::parse(&input).map_err(|error| {
        let mut message = format!("the program does not compile\n{error}");
        if embedded.escaped.contains(&error.file) {
            let file = &error.file;
            message +=
                &format!("\nnote: `{file}` is not UTF-8, so some bytes show as octal escapes");
        }
        fail(message)
    })?;
    if unit.kernels().is_empty() {
        return Err(fail("the program has no kernel".into()));
    }
    let device = checked::Device {
        processor: checked::Processor::Gpu,
        has_signals: true,
        group_limit: &|_| None,
    };
    let verdicts = unit.checked(&device).kernels.into_iter();
    Ok(Compiled {
        embedded,
        interface: unit.interface(),
        refusals: verdicts.map(|own| Some(own.err()?.to_string())).collect(),
    })
}
