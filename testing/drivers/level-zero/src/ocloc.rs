//! `libocloc`'s two entry points. The "SPIR-V" is the source itself, once PoCL has accepted it.

use parking_lot::Mutex;
use simulated_engine::ffi::{In, Out, c_bytes};
use simulated_engine::pocl::{self, Program};
use simulated_engine::{Handle, enter, handles};

const OUT_OF_HOST_MEMORY: i32 = -6;
const BUILD_PROGRAM_FAILURE: i32 = -11;
const INVALID_COMMAND_LINE: i32 = -5150;

/// The files of one invocation, and the arrays that point into them.
struct CompilerOutput {
    _files: Vec<(Vec<u8>, Vec<u8>)>,
    contents: Vec<usize>,
    lengths: Vec<u64>,
    names: Vec<usize>,
}

/// The last program that ocloc built, with its input, so that `zeModuleCreate` need not repeat it.
static LAST_BUILT: Mutex<Option<(Vec<u8>, Program)>> = Mutex::new(None);

fn pocl_options(options: &str) -> String {
    let known = options
        .split_whitespace()
        .filter(|option| !option.starts_with("-ze-"));
    known.collect::<Vec<_>>().join(" ")
}

/// Builds `source`, and gives the log.
pub(crate) fn compile(source: &[u8], options: &str) -> (Option<Program>, String) {
    let (source, options) = (source.trim_ascii_end(), pocl_options(options));
    let input = pocl::pack(&options, source);
    let kept = LAST_BUILT.lock().take_if(|(last, _)| *last == input);
    match kept {
        Some((_, program)) => (Some(program), String::new()),
        None => Program::build(&[source, b"\n"].concat(), &options),
    }
}

#[unsafe(no_mangle)]
extern "C" fn oclocInvoke(
    argument_count: u32,
    arguments: In<In<u8>>,
    source_count: u32,
    sources: In<In<u8>>,
    source_lengths: In<u64>,
    source_names: In<In<u8>>,
    _header_count: u32,
    _headers: usize,
    _header_lengths: usize,
    _header_names: usize,
    output_count: Out<u32>,
    outputs: Out<*const usize>,
    output_lengths: Out<*const u64>,
    output_names: Out<*const usize>,
) -> i32 {
    if enter("oclocInvoke") {
        return OUT_OF_HOST_MEMORY;
    }
    let arguments: Vec<_> = arguments
        .slice(argument_count as usize)
        .iter()
        .map(In::text)
        .collect();
    let after = |flag: &str| arguments.iter().skip_while(|word| *word != flag).nth(1);
    let count = source_count as usize;
    let named = |name: &In<u8>| Some(&name.text()) == after("-file");
    let Some(index) = source_names.slice(count).iter().position(named) else {
        return INVALID_COMMAND_LINE;
    };
    let source = sources.slice(count)[index].slice(source_lengths.slice(count)[index] as usize);
    let source = source
        .strip_suffix(b"\0")
        .unwrap_or(source)
        .trim_ascii_end();
    let options = after("-options").map_or("", String::as_str);

    let (program, log) = compile(source, options);
    let code = if program.is_some() {
        0
    } else {
        BUILD_PROGRAM_FAILURE
    };
    let mut files = vec![(c_bytes("stdout.log"), c_bytes(&log))];
    if let Some(program) = program {
        files.push((c_bytes("program.spv"), pocl::pack(options, source)));
        *LAST_BUILT.lock() = Some((pocl::pack(&pocl_options(options), source), program));
    }
    output_count.set(files.len() as u32);
    let output = CompilerOutput {
        contents: files
            .iter()
            .map(|(_, bytes)| bytes.as_ptr() as usize)
            .collect(),
        lengths: files.iter().map(|(_, bytes)| bytes.len() as u64).collect(),
        names: files
            .iter()
            .map(|(name, _)| name.as_ptr() as usize)
            .collect(),
        _files: files,
    };
    let output = handles::create(output, None, None);
    outputs.set(output.contents.as_ptr());
    output_lengths.set(output.lengths.as_ptr());
    output_names.set(output.names.as_ptr());
    UNFREED
        .lock()
        .push((output.contents.as_ptr() as usize, output.handle()));
    code
}

/// The address of each invocation's array of outputs, and its handle.
static UNFREED: Mutex<Vec<(usize, Handle)>> = Mutex::new(Vec::new());

#[unsafe(no_mangle)]
extern "C" fn oclocFreeOutput(
    _count: usize,
    &outputs: &usize,
    _lengths: usize,
    _names: usize,
) -> i32 {
    let fails = enter("oclocFreeOutput");
    for (_, handle) in UNFREED
        .lock()
        .extract_if(.., |(address, _)| *address == outputs)
    {
        handles::get::<CompilerOutput>(handle).destroy();
    }
    if fails { OUT_OF_HOST_MEMORY } else { 0 }
}
