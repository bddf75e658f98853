//! The CUDA context that a program has current is its own affair.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr::null_mut;

use polyqueue_backends::library::Library;

use crate::harness::prelude::*;

cases![queues_work_under_any_current_context_and_leave_another_in_place];

type Handle = *mut c_void;
type Create = unsafe extern "system" fn(*mut Handle, c_uint, c_int) -> c_int;
type Get = unsafe extern "system" fn(*mut Handle) -> c_int;
type Set = unsafe extern "system" fn(Handle) -> c_int;

fn queues_work_under_any_current_context_and_leave_another_in_place(cx: &Context) -> Outcome {
    if cx.device()?.info().backend() != Backend::Cuda {
        return skip("needs CUDA");
    }
    let driver = Library::open("POLYQUEUE_CUDA_LIBRARY", &["libcuda.so.1", "nvcuda.dll"])?;
    // SAFETY: the types are those of cuda.h.
    let (create, get, set) = unsafe {
        (
            driver.required::<Create>("cuCtxCreate_v2")?,
            driver.required::<Get>("cuCtxGetCurrent")?,
            driver.required::<Set>("cuCtxSetCurrent")?,
        )
    };
    let (kernels, queues) = (cx.kernels()?, cx.queues(["even", "odd"])?);
    let (mut other, mut current): (Handle, Handle) = (null_mut(), null_mut());
    // SAFETY: the driver writes one handle, and there is a first device.
    if unsafe { create(&raw mut other, 0, 0) } != 0 {
        return skip("the device allows no second context");
    }
    for context in [null_mut(), other] {
        let data = filled(&queues[0], 0)?;
        // SAFETY: the context is null, or lasts until the process ends.
        let choose = || assert_eq!(unsafe { set(context) }, 0);
        for digit in 1..=4 {
            choose();
            kernels.slow_step(&queues[digit as usize % 2], &data, 10, digit)?;
        }
        choose();
        queues[0].finish()?;
        expect_all(&queues[1], &data, 1234)?;
    }
    // SAFETY: the driver writes one handle.
    assert_eq!((unsafe { get(&raw mut current) }, current), (0, other));
    Ok(())
}
