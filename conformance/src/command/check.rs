//! `polyqueue check`

use std::fmt::Display;
use std::path::{Path, PathBuf};

use polyqueue::{Backend, DeviceInfo, ErrorKind, Module, Options, Program};
use polyqueue_frontend::checked::{self, Access};
use polyqueue_frontend::embed::{Embedded, Origin, embed};
use polyqueue_frontend::{Features, Input, Unit};

use super::Misuse;

#[derive(clap::Args)]
pub struct Arguments {
    /// The kernels' source
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Define a macro, as 1 unless it has a value
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Add a folder in which `#include` looks
    #[arg(short = 'I', value_name = "FOLDER")]
    include_dirs: Vec<PathBuf>,
    /// Build only for the devices of these backends
    #[arg(long, value_name = "B", value_delimiter = ',')]
    backend: Vec<Backend>,
}

pub fn run(arguments: &Arguments) -> Result<bool, Misuse> {
    let file: &Path = &arguments.file;
    let refusal = |why: &dyn Display| Misuse(format!("cannot read {}: {why}", file.display()));
    if file.metadata().map_err(|error| refusal(&error))?.is_dir() {
        return Err(refusal(&"it is a folder"));
    }
    let defines = arguments.defines.iter().map(|text| {
        let (name, value) = text.split_once('=').unwrap_or((text, "1"));
        (name.to_owned(), value.to_owned())
    });
    let defines: Vec<(String, String)> = defines.collect();
    // As the macro reads it, so that both find the same includes.
    let origin = Origin::Path(file.to_owned());
    let files: Embedded = match embed(Path::new("."), &origin, &defines, &arguments.include_dirs) {
        Ok(files) => files,
        Err(why) => {
            anstream::eprintln!("error: {why}");
            return Ok(false);
        }
    };
    let input = Input {
        source: &files.source,
        defines: &defines,
        includes: &files.includes,
        features: Features::ALL,
        ..Input::default()
    };
    let unit: Unit = match polyqueue_frontend::parse(&input) {
        Ok(unit) => unit,
        Err(error) => {
            anstream::eprintln!("{error}");
            return Ok(false);
        }
    };
    (unit.warnings().iter()).for_each(|warning| anstream::eprintln!("{warning}\n"));
    describe(&unit);

    let program = Program::portable(&files.source);
    let program = (defines.iter()).fold(program, |all, (name, value)| all.define(name, value));
    let program: Program =
        (files.includes.iter()).fold(program, |all, (name, text)| all.include(name, text));
    let is_wanted = |info: &DeviceInfo| {
        arguments.backend.is_empty() || arguments.backend.contains(&info.backend())
    };
    let mut passed: bool = true;
    let inventory = polyqueue::devices();
    for info in inventory.found.into_iter().filter(is_wanted) {
        match build(&info, &program, &unit) {
            Ok(()) => anstream::println!("{info}: builds"),
            Err(error) if error.kind() == ErrorKind::Config => {
                return Err(Misuse(error.to_string()));
            }
            Err(error) if error.kind() == ErrorKind::Build => {
                anstream::println!("{info}: does not build\n{error}");
                passed = false;
            }
            Err(error) => anstream::println!("{info}: skipped: {error}"),
        }
    }
    for skipped in inventory.skipped {
        if arguments.backend.contains(&skipped.backend) {
            anstream::println!("{}: skipped: {}", skipped.backend, skipped.reason);
        }
    }
    Ok(passed)
}

fn describe(unit: &Unit) {
    let device = checked::Device {
        processor: checked::Processor::Gpu,
        has_signals: true,
        group_limit: &|_| None,
    };
    if unit.kernels().is_empty() {
        anstream::println!("it has no kernel");
    }
    for (signature, kernel) in unit.kernels().iter().zip(unit.checked(&device).kernels) {
        anstream::println!("kernel {}", signature.name);
        let accesses: Vec<Access> = match kernel {
            Ok(kernel) => kernel.accesses,
            Err(why) => {
                let why: String = why.to_string().replace('\n', "\n    ");
                anstream::println!("  cannot be checked, and so needs `launch`:\n    {why}");
                continue;
            }
        };
        for (title, is_tested) in [("proved at launch", false), ("checked each time", true)] {
            let own: Vec<&Access> = accesses
                .iter()
                .filter(|own| own.is_tested == is_tested)
                .collect();
            anstream::println!("  {title}: {}", own.len());
            own.iter()
                .for_each(|access| anstream::println!("    {}", access.place));
        }
    }
}

fn build(info: &DeviceInfo, program: &Program, unit: &Unit) -> polyqueue::Result<()> {
    let module: Module = info.open(&Options::new())?.build(program)?;
    for signature in unit.kernels() {
        // A device's own macros may hide a kernel, and `describe` has told which cannot be checked.
        let prepared = match module.kernel(&signature.name) {
            Err(error) if error.kind() == ErrorKind::InvalidArgument => continue,
            kernel => kernel?.prepare_checked(),
        };
        prepared.or_else(|error| match error.kind() {
            ErrorKind::Unsupported => Ok(()),
            _ => Err(error),
        })?;
    }
    Ok(())
}
