//! A simulated Level Zero driver, for Intel's real loader, and a simulated `libocloc` that makes
//! the modules it takes. PoCL compiles and runs its kernels.
#![cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
#![allow(non_snake_case, reason = "the names are Level Zero's")]

mod device;
mod driver;
mod event;
mod list;
mod memory;
mod module;
mod ocloc;
mod printing;
mod tables;

use simulated_engine::enter;
use simulated_engine::ffi::Out;

type Code = u32;
type Result<T = ()> = std::result::Result<T, Code>;

const NOT_READY: Code = 1;
const DEVICE_LOST: Code = 0x7000_0001;
const OUT_OF_HOST_MEMORY: Code = 0x7000_0002;
const OUT_OF_DEVICE_MEMORY: Code = 0x7000_0003;
const MODULE_BUILD_FAILURE: Code = 0x7000_0004;
const UNINITIALIZED: Code = 0x7800_0001;
const UNSUPPORTED_FEATURE: Code = 0x7800_0003;
const INVALID_ARGUMENT: Code = 0x7800_0004;
const INVALID_SIZE: Code = 0x7800_0008;
const UNSUPPORTED_SIZE: Code = 0x7800_0009;
const UNSUPPORTED_ALIGNMENT: Code = 0x7800_000a;
const INVALID_ENUMERATION: Code = 0x7800_000c;
const INVALID_NATIVE_BINARY: Code = 0x7800_000f;
const INVALID_KERNEL_NAME: Code = 0x7800_0011;
const INVALID_GROUP_SIZE_DIMENSION: Code = 0x7800_0013;
const INVALID_KERNEL_ARGUMENT_INDEX: Code = 0x7800_0015;
const INVALID_KERNEL_ARGUMENT_SIZE: Code = 0x7800_0016;
const INVALID_COMMAND_LIST_TYPE: Code = 0x7800_0019;
const UNKNOWN: Code = 0x7fff_fffe;

/// How every descriptor and every set of properties begins.
#[repr(C)]
struct Header {
    stype: u32,
    next: Option<&'static Header>,
}

impl Header {
    /// It is a violation if the caller named another structure.
    fn expect(&self, stype: u32) {
        if self.stype != stype {
            simulated_engine::violation!("stype is {:#x}, not {stype:#x}", self.stype);
        }
    }
}

fn call(name: &'static str, body: impl FnOnce() -> Result) -> Code {
    if enter(name) {
        UNKNOWN
    } else {
        body().err().unwrap_or(0)
    }
}

/// An entry point that releases. It does so even when it is made to fail, or a leak would be certain.
fn release(name: &'static str, body: impl FnOnce()) -> Code {
    let fails = enter(name);
    body();
    if fails { UNKNOWN } else { 0 }
}

/// Level Zero's way with lists: a count of 0, or one too large, is replaced by the true one.
fn enumerate<T: Copy>(count: &mut u32, list: Out<T>, values: &[T]) -> Result {
    list.offer_all(*count as usize, values);
    if *count == 0 || *count as usize > values.len() {
        *count = values.len() as u32;
    }
    Ok(())
}
