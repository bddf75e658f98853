//! A simulated OpenCL 3.0 driver. PoCL compiles and runs its kernels; its queues, events and memory
//! are the engine's. A program loads it in place of the ICD loader.
#![cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
#![allow(non_snake_case, reason = "the names are OpenCL's")]

mod event;
mod memory;
mod platform;
mod program;
mod queue;
mod transfer;

use simulated_engine::ffi::Out;
use simulated_engine::{Handle, enter, handles};

type Code = i32;
type Result<T = ()> = std::result::Result<T, Code>;

const DEVICE_NOT_FOUND: Code = -1;
const MEM_OBJECT_ALLOCATION_FAILURE: Code = -4;
const OUT_OF_RESOURCES: Code = -5;
const OUT_OF_HOST_MEMORY: Code = -6;
const PROFILING_INFO_NOT_AVAILABLE: Code = -7;
const BUILD_PROGRAM_FAILURE: Code = -11;
const MISALIGNED_SUB_BUFFER_OFFSET: Code = -13;
const EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: Code = -14;
const INVALID_VALUE: Code = -30;
const INVALID_QUEUE_PROPERTIES: Code = -35;
const INVALID_BINARY: Code = -42;
const INVALID_PROGRAM_EXECUTABLE: Code = -45;
const INVALID_KERNEL_NAME: Code = -46;
const INVALID_ARG_INDEX: Code = -49;
const INVALID_ARG_VALUE: Code = -50;
const INVALID_ARG_SIZE: Code = -51;
const INVALID_KERNEL_ARGS: Code = -52;
const INVALID_WORK_DIMENSION: Code = -53;
const INVALID_WORK_GROUP_SIZE: Code = -54;
const INVALID_OPERATION: Code = -59;
const INVALID_BUFFER_SIZE: Code = -61;
const INVALID_GLOBAL_WORK_SIZE: Code = -63;
const INVALID_PROPERTY: Code = -64;

/// An entry point that returns its status.
fn call(name: &'static str, body: impl FnOnce() -> Result) -> Code {
    if enter(name) {
        OUT_OF_HOST_MEMORY
    } else {
        body().err().unwrap_or(0)
    }
}

/// An entry point that returns a handle or an address.
fn create(name: &'static str, status: Out<Code>, body: impl FnOnce() -> Result<usize>) -> usize {
    let mut created = 0;
    status.offer(call(name, || body().map(|handle| created = handle)));
    created
}

/// An entry point that releases. It does so even when it is made to fail, or a leak would be certain.
fn release(name: &'static str, body: impl FnOnce()) -> Code {
    let fails = enter(name);
    body();
    if fails { OUT_OF_HOST_MEMORY } else { 0 }
}

/// An entry point that adds a reference.
fn retain<T: Send + Sync + 'static>(name: &'static str, object: Handle) -> Code {
    call(name, || {
        handles::get::<T>(object).retain();
        Ok(())
    })
}

/// Hands over the answer to a `clGet*Info` query.
fn answer(bytes: &[u8], capacity: usize, value: Out<u8>, size: Out<usize>) -> Result {
    if !value.is_null() && capacity < bytes.len() {
        return Err(INVALID_VALUE);
    }
    value.offer_all(capacity, bytes);
    size.offer(bytes.len());
    Ok(())
}

fn uint(value: u32) -> Vec<u8> {
    value.to_ne_bytes().into()
}

/// A `cl_ulong`, a bit field, a `size_t` or a handle.
fn ulong(value: usize) -> Vec<u8> {
    value.to_ne_bytes().into()
}
