//! Writing reports.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::Serialize;

use super::Misuse;

pub fn print_json(report: &impl Serialize) {
    let json = serde_json::to_string_pretty(report).expect("a report is plain data");
    anstream::println!("{json}");
}

/// Leaves an empty file: a path that cannot be written is better found before a long run than after.
pub fn reserve(path: &Path) -> Result<(), Misuse> {
    save(path, |_| Ok(()))
}

pub fn save_json(path: &Path, report: &impl Serialize) -> Result<(), Misuse> {
    save(path, |file| {
        serde_json::to_writer_pretty(&mut *file, report)?;
        writeln!(file)
    })
}

pub fn save(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Misuse> {
    let saved = File::create(path).map(BufWriter::new).and_then(|mut file| {
        write(&mut file)?;
        file.flush()
    });
    saved.map_err(|error| Misuse(format!("cannot write {}: {error}", path.display())))
}
