//! The kernel that carries a small write in its parameters, since a copy in a graph is three times as
//! slow as a launch. It is part of every portable program, as loading a module of its own could wait
//! for running kernels.

use std::ffi::CStr;

use polyqueue_frontend::FIRST_AWAITING_ARCH;

use crate::{Place, SMALL_WRITE};

pub(super) const NAME: &CStr = c"polyqueue_write";

/// To follow a program's own text.
pub(super) fn source() -> String {
    format!(
        r#"
struct polyqueue_bytes {{ unsigned char at[{SMALL_WRITE}]; }};
#if defined(PQ_CUDA) && __CUDA_ARCH__ >= {FIRST_AWAITING_ARCH}0
// The next launch is set up meanwhile. It waits for this one to end, and so for all before it.
#define POLYQUEUE_AWAIT asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#define POLYQUEUE_IN_PLACE __grid_constant__
#else
#define POLYQUEUE_AWAIT
#define POLYQUEUE_IN_PLACE
#endif
extern "C" __global__ void polyqueue_write(
    unsigned char *to, unsigned len, const POLYQUEUE_IN_PLACE polyqueue_bytes from) {{
    unsigned char byte = from.at[threadIdx.x];
    POLYQUEUE_AWAIT
    if (threadIdx.x < len) to[threadIdx.x] = byte;
}}
"#
    )
}

/// Gives `param` each parameter, for one group of `SMALL_WRITE` work-items.
pub(super) fn pack(to: Place<'_>, bytes: &[u8], mut param: impl FnMut(&[u8])) {
    let mut padded = [0_u8; SMALL_WRITE];
    padded[..bytes.len()].copy_from_slice(bytes);
    param(&(to.memory.handle + to.offset as u64).to_ne_bytes());
    param(&(bytes.len() as u32).to_ne_bytes());
    param(&padded);
}
