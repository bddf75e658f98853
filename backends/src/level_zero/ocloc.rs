//! OpenCL C to SPIR-V, through Intel's offline compiler.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::slice;
use std::sync::LazyLock;

use parking_lot::Mutex;

use super::properties::Gpu;
use super::sys::Ocloc;
use super::types::{OCLOC_BUILD_PROGRAM_FAILURE, OCLOC_COMPILATION_CRASH, OCLOC_SUCCESS};
use crate::library::Library;
use crate::table::text;
use crate::{Error, ErrorKind, Result};

#[cfg(windows)]
const NAMES: &[&str] = &["ocloc64.dll"];
#[cfg(not(windows))]
const NAMES: &[&str] = &["libocloc.so", "libocloc_legacy1.so"];

const SOURCE_NAME: &CStr = c"program.cl";

/// The compiler keeps state in globals, and swaps the process's signal handlers while it runs.
static OCLOC: LazyLock<Result<Mutex<Ocloc>>> = LazyLock::new(|| {
    let library = Library::open("POLYQUEUE_OCLOC_LIBRARY", NAMES)?;
    Ocloc::load(&library, 0).map(Mutex::new)
});

/// A `Build` error is the program's fault. Any other means that the compiler is of no use.
pub(super) fn compile(source: &CStr, options: &CStr, gpu: &Gpu) -> Result<Vec<u8>> {
    let ocloc = OCLOC.as_ref().map_err(Error::clone)?.lock();
    let compile_for = |device: &CStr| {
        let mut arguments = vec![c"ocloc", c"compile", c"-spv_only", c"-file", SOURCE_NAME];
        arguments.extend([c"-device", device]);
        if !options.is_empty() {
            arguments.extend([c"-options", options]);
        }
        invoke(&ocloc, &arguments, source)
    };
    if let Some(id) = gpu
        .intel_id
        .and_then(|id| CString::new(format!("{id:#06x}")).ok())
    {
        match compile_for(&id) {
            Err(error) if error.kind != ErrorKind::Build => log::debug!("{error}"),
            outcome => return outcome,
        }
    }
    // The compiler is too old or too new for the device. The SPIR-V depends on it only through the
    // extensions, of which there would be none with no device, so a like one stands in.
    compile_for(if gpu.properties.double {
        c"pvc"
    } else {
        c"tgllp"
    })
}

fn invoke(ocloc: &Ocloc, arguments: &[&CStr], source: &CStr) -> Result<Vec<u8>> {
    let mut arguments: Vec<_> = arguments.iter().map(|word| word.as_ptr()).collect();
    let source = source.to_bytes_with_nul();
    let (mut count, mut files, mut sizes, mut names) = (0, null_mut(), null_mut(), null_mut());
    // SAFETY: each count is that of its arrays, all of which outlive the call.
    let status = unsafe {
        ocloc.invoke(
            arguments.len() as u32,
            arguments.as_mut_ptr(),
            1,
            &mut source.as_ptr(),
            &(source.len() as u64),
            &mut SOURCE_NAME.as_ptr(),
            0,
            null_mut(),
            null_mut(),
            null_mut(),
            &mut count,
            &mut files,
            &mut sizes,
            &mut names,
        )
    };
    let (mut spirv, mut log) = (None, String::new());
    for index in 0..count as usize {
        // SAFETY: the compiler gave `count` names, files and sizes, which are not freed yet.
        let (name, file) = unsafe {
            let file = match *sizes.add(index) as usize {
                0 => &[],
                size => slice::from_raw_parts(*files.add(index), size),
            };
            (CStr::from_ptr(*names.add(index)).to_bytes(), file)
        };
        if name.ends_with(b".spv") {
            spirv = Some(file.to_vec());
        } else if name == b"stdout.log" {
            log = text(file);
        }
    }
    // SAFETY: these are the compiler's own outputs, and nothing borrows them any more.
    _ = unsafe { ocloc.free_output(&mut count, &mut files, &mut sizes, &mut names) };
    match (status.value, spirv) {
        (OCLOC_SUCCESS, Some(spirv)) => Ok(spirv),
        (OCLOC_BUILD_PROGRAM_FAILURE, _) => Err(Error::new(ErrorKind::Build, log)),
        // The driver has the same compiler, and would take the process down with it.
        (OCLOC_COMPILATION_CRASH, _) => Err(Error::new(
            ErrorKind::Build,
            format!("Intel's compiler crashed\n{log}"),
        )),
        (code, _) => {
            let message = format!("oclocInvoke gave {code} and no SPIR-V: {log}");
            Err(Error::new(ErrorKind::Unsupported, message))
        }
    }
}
