//! Each layer of the core imports only from those before it.

use std::path::Path;

const LAYERS: [&str; 11] = [
    "error", "config", "sys", "driver", "trace", "sync", "memory", "program", "command", "sched",
    "api",
];

/// The names after `crate::` that a file of `layer` may not use. A name that the crate's root only
/// exports again hides its layer, so it is one of them. Comments and unit tests are left out.
fn violations(layer: usize, text: &str) -> Vec<&str> {
    let code = text.split("\nmod tests {").next().unwrap();
    let lines = code.lines().map(|line| line.split("//").next().unwrap());
    let paths = lines.flat_map(|line| line.split("crate::").skip(1));
    let names = paths.map(|path| path.split(|c: char| !c.is_alphanumeric()).next().unwrap());
    let escapes = code.matches("super::super");
    names
        .filter(|name| !LAYERS[..=layer].contains(name))
        .chain(escapes)
        .collect()
}

fn check(layer: usize, path: &Path) {
    if path.is_dir() {
        return (path.read_dir().unwrap()).for_each(|entry| check(layer, &entry.unwrap().path()));
    }
    let text = std::fs::read_to_string(path).unwrap();
    assert_eq!(violations(layer, &text), [""; 0], "{}", path.display());
}

#[test]
fn imports_run_one_way() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for path in source
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let name = path.file_stem().unwrap();
        if name != "lib" {
            let layer = LAYERS.iter().position(|layer| name == *layer);
            check(layer.expect("every module is a layer"), &path);
        }
    }
}

#[test]
fn an_import_from_a_later_layer_is_found() {
    let text = "use crate::sys::a;\nuse crate::sched::b; // crate::api\nuse crate::{Queue};";
    assert_eq!(violations(2, text), ["sched", ""]);
}
