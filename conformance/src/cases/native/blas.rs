//! Real libraries on our queues: CLBlast on OpenCL and cuBLAS on CUDA, where they are installed.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use libloading::Library;
use polyqueue::{BoxError, Native};
use polyqueue_kernels::scale;

use crate::harness::prelude::*;

cases![
    a_library_call_keeps_its_place_between_kernels,
    a_library_call_waits_behind_a_host_function,
    a_library_call_is_ordered_across_queues_and_a_profiling_switch,
];

type Handle = *mut c_void;
type Saxpy = fn(&Library, &Native, &Buffer<f32>, &Buffer<f32>) -> Result<c_int, BoxError>;

/// The BLAS of the device under test. It is never unloaded.
#[derive(Clone, Copy)]
struct Blas {
    library: &'static Library,
    saxpy: Saxpy,
}

impl Blas {
    fn load(cx: &Context) -> Outcome<Self> {
        static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
        let (names, driver_variable, saxpy): (&[&str], _, Saxpy) =
            match cx.device()?.info().backend() {
                Backend::OpenCl => (
                    &["libclblast.so.1", "clblast.dll"],
                    "POLYQUEUE_OPENCL_LIBRARY",
                    clblast_saxpy,
                ),
                Backend::Cuda => (
                    &[
                        "libcublas.so.13",
                        "libcublas.so.12",
                        "cublas64_13.dll",
                        "cublas64_12.dll",
                    ],
                    "POLYQUEUE_CUDA_LIBRARY",
                    cublas_saxpy,
                ),
                _ => return skip("needs CLBlast on OpenCL or cuBLAS on CUDA"),
            };
        if std::env::var_os(driver_variable).is_some_and(|path| !path.is_empty()) {
            return skip(format!(
                "a BLAS would not use the driver in {driver_variable}"
            ));
        }
        // SAFETY: loading these libraries has no condition.
        let open = |name: &&str| unsafe { Library::new(*name) }.ok();
        match LIBRARY.get_or_init(|| names.iter().find_map(open)) {
            Some(library) => Ok(Self { library, saxpy }),
            None => skip(format!("{} is not installed", names[0])),
        }
    }

    /// `y += x`.
    fn add(self, queue: &Queue, x: &Buffer<f32>, y: &Buffer<f32>) -> Outcome {
        assert_eq!(x.len(), y.len());
        let (reads, writes) = ([x.cast()?], [y.cast()?]);
        let (x, y) = (x.clone(), y.clone());
        let call = move |native: &Native| match (self.saxpy)(self.library, native, &x, &y)? {
            0 => Ok(()),
            status => Err(format!("saxpy gave status {status}").into()),
        };
        // SAFETY: the library enqueues on the queue that it is given, reads `x` and writes `y`.
        unsafe { queue.native(&reads, &writes, call)? };
        Ok(())
    }
}

fn clblast_saxpy(
    library: &Library,
    native: &Native,
    x: &Buffer<f32>,
    y: &Buffer<f32>,
) -> Result<c_int, BoxError> {
    #[rustfmt::skip]
    type Function = unsafe extern "C" fn(
        usize, f32, Handle, usize, usize, Handle, usize, usize, *mut Handle, *mut Handle,
    ) -> c_int;
    let (len, mut queue) = (x.len(), native.queue());
    let ((x, x_offset), (y, y_offset)) = (native.memory(x)?, native.memory(y)?);
    // SAFETY: the type is that of clblast_c.h, and each `cl_mem` has `len` floats from its offset.
    unsafe {
        let saxpy = library.get::<Function>("CLBlastSaxpy")?;
        Ok(saxpy(
            len,
            1.0,
            x,
            x_offset / 4,
            1,
            y,
            y_offset / 4,
            1,
            &mut queue,
            null_mut(),
        ))
    }
}

fn cublas_saxpy(
    library: &Library,
    native: &Native,
    x: &Buffer<f32>,
    y: &Buffer<f32>,
) -> Result<c_int, BoxError> {
    type Create = unsafe extern "C" fn(&mut Handle) -> c_int;
    type SetStream = unsafe extern "C" fn(Handle, Handle) -> c_int;
    type Function =
        unsafe extern "C" fn(Handle, c_int, &f32, Handle, c_int, Handle, c_int) -> c_int;
    let address = |buffer| (native.memory(buffer)).map(|(base, at)| base.wrapping_byte_add(at));
    let (len, x, y) = (x.len().try_into()?, address(x)?, address(y)?);
    // Never destroyed, since that waits for the whole device.
    let mut handle = null_mut();
    // SAFETY: the types are those of cublas_api.h, and each address has `len` floats.
    unsafe {
        let mut status = library.get::<Create>("cublasCreate_v2")?(&mut handle);
        if status == 0 {
            status = library.get::<SetStream>("cublasSetStream_v2")?(handle, native.queue());
        }
        if status == 0 {
            status = library.get::<Function>("cublasSaxpy_v2")?(handle, len, &1.0, x, 1, y, 1);
        }
        Ok(status)
    }
}

/// Ones and twos, at odd offsets.
fn operands(queue: &Queue) -> Outcome<[Buffer<f32>; 2]> {
    let operand = |value| queue.upload(&[value; LEN + 3])?.slice(3..);
    Ok([operand(1.0)?, operand(2.0)?])
}

fn a_library_call_keeps_its_place_between_kernels(cx: &Context) -> Outcome {
    let (blas, queue) = (Blas::load(cx)?, &cx.queue()?);
    let [x, y] = &operands(queue)?;
    for _ in 0..3 {
        cx.kernels()?.slow_step(queue, &y.cast()?, 1, 0)?;
        scale(queue, 10.0, y)?;
        blas.add(queue, x, y)?;
    }
    expect_all(queue, y, 2111.0)
}

fn a_library_call_waits_behind_a_host_function(cx: &Context) -> Outcome {
    let (blas, queue) = (Blas::load(cx)?, &cx.queue()?);
    let [x, y] = &operands(queue)?;
    let gate = cx.gate(queue)?;
    scale(queue, 10.0, y)?;
    blas.add(queue, x, y)?;
    scale(queue, 10.0, y)?;
    assert_pending(&queue.record()?);
    gate.open();
    expect_all(queue, y, 210.0)
}

fn a_library_call_is_ordered_across_queues_and_a_profiling_switch(cx: &Context) -> Outcome {
    let blas = Blas::load(cx)?;
    let [before, library, after] = &cx.queues(["before", "library", "after"])?;
    let [x, y] = &operands(before)?;
    library.set_profiling(cx.device()?.info().profiling())?;
    cx.kernels()?.slow_step(before, &x.cast()?, 1, 0)?;
    scale(before, 3.0, x)?;
    blas.add(library, x, y)?;
    after.fill(x, 0.0)?;
    scale(after, 10.0, y)?;
    expect_all(before, y, 50.0)
}
