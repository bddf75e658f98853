//! Kernels' output on drivers with `cl_arm_printf`, which discard it unless they have a callback.

use std::ffi::c_void;
use std::io::Write;

use opencl_sys::{CL_PRINTF_CALLBACK_ARM, cl_context_properties};

/// The context property that names the callback, and its value.
pub(super) fn property() -> [cl_context_properties; 2] {
    [CL_PRINTF_CALLBACK_ARM as _, print as *const () as _]
}

unsafe extern "system" fn print(text: *const u8, len: usize, _is_all: usize, _data: *mut c_void) {
    if len > 0 {
        // SAFETY: the driver passes `len` characters.
        let text = unsafe { std::slice::from_raw_parts(text, len) };
        // As with C's `printf`, a closed output fails nothing.
        _ = output().and_then(|mut output| output.write_all(text));
    }
}

/// Standard output without Rust's lock, which the thread that waits for the kernel may hold.
fn output() -> std::io::Result<std::fs::File> {
    #[cfg(unix)]
    let owned = std::os::fd::AsFd::as_fd(&std::io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let owned = std::os::windows::io::AsHandle::as_handle(&std::io::stdout()).try_clone_to_owned();
    owned.map(Into::into)
}
