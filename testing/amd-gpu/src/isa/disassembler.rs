//! Machine code to text, by the disassembler of AMD's own compiler library, comgr.

use std::ffi::{CStr, c_char, c_int};
use std::sync::LazyLock;

use libloading::Library;
use parking_lot::Mutex;

use crate::report::stop;

/// What the callbacks share.
struct Request {
    bytes: [u8; 8],
    text: String,
}

type Read = unsafe extern "C" fn(u64, *mut u8, u64, *mut Request) -> u64;
type Print = unsafe extern "C" fn(*const c_char, *mut Request);
type Annotate = extern "C" fn(u64, *mut Request);
type Create = unsafe extern "C" fn(*const c_char, Read, Print, Annotate, *mut u64) -> c_int;
type Disassemble = unsafe extern "C" fn(u64, u64, *mut Request, *mut u64) -> c_int;

unsafe extern "C" fn read(_address: u64, to: *mut u8, room: u64, request: *mut Request) -> u64 {
    let len = room.min(8);
    // SAFETY: comgr passes our request back, and that much room.
    unsafe { to.copy_from((*request).bytes.as_ptr(), len as usize) };
    len
}

unsafe extern "C" fn print(text: *const c_char, request: *mut Request) {
    // SAFETY: comgr passes our request back, and a C string.
    unsafe { (*request).text = CStr::from_ptr(text).to_string_lossy().trim().into() };
}

extern "C" fn annotate(_address: u64, _request: *mut Request) {}

/// The function, and the handle that it takes.
fn load() -> Result<(Disassemble, u64), Box<dyn std::error::Error>> {
    let path = std::env::var("POLYQUEUE_SIMULATED_COMGR")?;
    let (target, mut handle) = (c"amdgcn-amd-amdhsa--gfx942", 0);
    // SAFETY: the types are those of `amd_comgr.h`, and the library is never unloaded.
    unsafe {
        let comgr = Box::leak(Box::new(Library::new(path)?));
        let create = comgr.get::<Create>("amd_comgr_create_disassembly_info")?;
        match create(target.as_ptr(), read, print, annotate, &raw mut handle) {
            0 => Ok((*comgr.get("amd_comgr_disassemble_instruction")?, handle)),
            status => Err(format!("status {status}").into()),
        }
    }
}

/// The text and the size of the instruction that these bits begin with. None is longer.
pub fn disassemble(bits: u64) -> (String, u64) {
    static COMGR: LazyLock<Mutex<(Disassemble, u64)>> = LazyLock::new(|| {
        let loaded = load().unwrap_or_else(|why| stop(format_args!("no disassembler: {why}")));
        Mutex::new(loaded)
    });
    let (bytes, text, mut size) = (bits.to_le_bytes(), String::new(), 0);
    let mut request = Request { bytes, text };
    let comgr = COMGR.lock();
    // SAFETY: the handle is comgr's and is locked, and `read` ignores the address.
    if unsafe { comgr.0(comgr.1, 4096, &raw mut request, &raw mut size) } != 0 {
        stop(format_args!("{bytes:02x?} is no instruction"));
    }
    (request.text, size)
}
