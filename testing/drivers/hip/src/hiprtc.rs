//! hiprtc's entry points.

use std::ffi::c_char;

use parking_lot::Mutex;
use simulated_engine::ffi::{In, Out, c_bytes};
use simulated_engine::{Handle, enter, handles};

use crate::compiler::{self, Compiled};
use crate::{Code, Result};

const INVALID_PROGRAM: Code = 4;
const COMPILATION: Code = 6;
const INTERNAL_ERROR: Code = 11;

struct Program {
    name: String,
    source: String,
    compiled: Mutex<Compiled>,
}

fn call(name: &'static str, body: impl FnOnce() -> Result) -> Code {
    if enter(name) {
        INTERNAL_ERROR
    } else {
        body().err().unwrap_or(0)
    }
}

fn log(program: Handle) -> Result<Vec<u8>> {
    Ok(c_bytes(
        &handles::get::<Program>(program).compiled.lock().log,
    ))
}

fn code(program: Handle) -> Result<Vec<u8>> {
    handles::get::<Program>(program)
        .compiled
        .lock()
        .code
        .clone()
        .ok_or(INVALID_PROGRAM)
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcVersion(major: Out<i32>, minor: Out<i32>) -> Code {
    call("hiprtcVersion", || {
        major.set(9);
        minor.set(0);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetErrorString(code: Code) -> *const c_char {
    match code {
        0 => c"HIPRTC_SUCCESS",
        INVALID_PROGRAM => c"HIPRTC_ERROR_INVALID_PROGRAM",
        COMPILATION => c"HIPRTC_ERROR_COMPILATION",
        _ => c"HIPRTC_ERROR_INTERNAL_ERROR",
    }
    .as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcCreateProgram(
    program: Out<Handle>,
    source: In<u8>,
    name: In<u8>,
    header_count: i32,
    _headers: usize,
    _header_names: usize,
) -> Code {
    call("hiprtcCreateProgram", || {
        if header_count != 0 {
            simulated_engine::violation!("the simulation takes no headers");
        }
        let created = Program {
            name: name.text(),
            source: source.text(),
            compiled: Mutex::default(),
        };
        program.set(handles::create(created, None, None).handle());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcCompileProgram(program: Handle, count: i32, options: In<In<u8>>) -> Code {
    call("hiprtcCompileProgram", || {
        let program = handles::get::<Program>(program);
        let options: Vec<_> = options.slice(count as usize).iter().map(In::text).collect();
        let mut compiled = program.compiled.lock();
        *compiled = compiler::compile(&program.name, &program.source, &options);
        compiled.code.as_ref().map(drop).ok_or(COMPILATION)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetProgramLogSize(program: Handle, len: Out<usize>) -> Code {
    call("hiprtcGetProgramLogSize", || {
        log(program).map(|bytes| len.set(bytes.len()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetProgramLog(program: Handle, to: Out<u8>) -> Code {
    call("hiprtcGetProgramLog", || {
        log(program).map(|bytes| to.offer_all(bytes.len(), &bytes))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetCodeSize(program: Handle, len: Out<usize>) -> Code {
    call("hiprtcGetCodeSize", || {
        code(program).map(|bytes| len.set(bytes.len()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetCode(program: Handle, to: Out<u8>) -> Code {
    call("hiprtcGetCode", || {
        code(program).map(|bytes| to.offer_all(bytes.len(), &bytes))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcDestroyProgram(program: &mut Handle) -> Code {
    let fails = enter("hiprtcDestroyProgram");
    handles::get::<Program>(*program).destroy();
    if fails { INTERNAL_ERROR } else { 0 }
}
