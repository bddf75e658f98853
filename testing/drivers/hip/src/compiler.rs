//! Compiles HIP C++ to a shared library with g++, and keeps the results by content.

use std::fmt::Write as _;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use simulated_engine::violation;

const SHIM: &str = include_str!("shim.h");
/// What the shim turns `__global__` into, for `finish` to find.
const KERNEL_MARK: &str = "SIMULATED_KERNEL";

const COMPILE: &str = "-x c++-cpp-output -O1 -w -shared -fPIC -fvisibility=hidden -fno-exceptions \
    -fno-rtti -fno-threadsafe-statics -fno-strict-aliasing -fno-math-errno -ffp-contract=off -Wno-psabi \
    -nodefaultlibs -s unit.ii -o code -lm -lc -lgcc -Wl,-z,defs";

#[derive(Default)]
pub(crate) struct Compiled {
    pub code: Option<Vec<u8>>,
    pub log: String,
}

pub(crate) fn entry_symbol(kernel: &str) -> String {
    format!("simulated_entry_{kernel}")
}

pub(crate) fn compile(name: &str, source: &str, options: &[String]) -> Compiled {
    let passed_on = |option: &&String| {
        ["-D", "-U", "-I", "-std="]
            .iter()
            .any(|start| option.starts_with(start))
    };
    let options: Vec<_> = options.iter().filter(passed_on).collect();
    let text = format!("{SHIM}\n#line 1 {name:?}\n{source}\n");
    let path = cache_path(&(&text, &options, COMPILE), "built");
    let outcome = fs::read(&path)
        .map(Ok)
        .or_else(|_| run_compiler(&text, &options));
    let stored = outcome.and_then(|outcome| {
        if let Ok(code) = &outcome {
            store(&cache_path(code, "so"), code)?;
            store(&path, code)?;
        }
        Ok(outcome)
    });
    match stored {
        Ok(Ok(code)) => Compiled {
            code: Some(code),
            log: String::new(),
        },
        Ok(Err(log)) => Compiled { code: None, log },
        Err(error) => violation!("the simulation needs g++ and a folder for its output: {error}"),
    }
}

/// The file of a code object that this compiler made, so that damaged or foreign code never loads.
pub(crate) fn find(code: &[u8]) -> Option<PathBuf> {
    Some(cache_path(&code, "so")).filter(|path| path.exists())
}

fn cache_path(key: &impl Hash, extension: &str) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let folder = std::env::var_os("POLYQUEUE_SIMULATED_CACHE").map(PathBuf::from);
    let Some(folder) = folder else {
        violation!("POLYQUEUE_SIMULATED_CACHE must name a folder for compiled kernels");
    };
    folder.join(format!("{:016x}.{extension}", hasher.finish()))
}

/// Several processes share the folder, so a file appears whole or not at all.
fn store(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if let (false, Some(folder)) = (path.exists(), path.parent()) {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path)?;
    }
    Ok(())
}

/// The library, or the compiler's complaint.
fn run_compiler(text: &str, options: &[&String]) -> io::Result<Result<Vec<u8>, String>> {
    let folder = tempfile::tempdir()?;
    let file = |name| folder.path().join(name);
    let gcc = |arguments: &str| {
        let mut command = Command::new("g++");
        command
            .current_dir(&folder)
            .arg("-std=c++17")
            .args(options)
            .args(arguments.split(' '));
        let output = command.output()?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        io::Result::Ok(if output.status.success() {
            Ok(text(&output.stdout))
        } else {
            Err(text(&output.stderr))
        })
    };
    fs::write(file("unit.cpp"), text)?;
    fs::create_dir(file("hip"))?;
    fs::write(file("hip/hip_runtime.h"), "")?;
    let preprocessed = match gcc("-E -w -nostdinc -I. unit.cpp")? {
        Ok(text) => text,
        Err(log) => return Ok(Err(log)),
    };
    fs::write(file("unit.ii"), finish(&preprocessed))?;
    match gcc(COMPILE)? {
        Ok(_) => fs::read(file("code")).map(Ok),
        Err(log) => Ok(Err(log)),
    }
}

/// Does what macros cannot: exports an entry for each kernel.
fn finish(preprocessed: &str) -> String {
    let mut kernels: Vec<_> = preprocessed
        .split(KERNEL_MARK)
        .skip(1)
        .filter_map(function_name)
        .collect();
    kernels.sort_unstable();
    kernels.dedup();
    let mut text = preprocessed.replace(KERNEL_MARK, "");
    for name in kernels {
        let symbol = entry_symbol(name);
        let _ = writeln!(
            text,
            "extern \"C\" __attribute__((visibility(\"default\"))) const simulated::Entry {symbol} = \
             simulated::entry<{name}>({name});"
        );
    }
    text
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The first name in `text` that a parenthesis follows, attributes aside.
fn function_name(text: &str) -> Option<&str> {
    let mut depth = 0;
    for (at, c) in text.char_indices() {
        let before = text[..at].trim_end();
        let word = &before[before.trim_end_matches(is_word).len()..];
        match c {
            '(' if depth == 0 && word != "__attribute__" => return Some(word),
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
    }
    None
}
