//! One call of a real library, where it is installed: CLBlast on OpenCL, and cuBLAS on CUDA.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::{Mutex, mpsc};

use polyqueue::{Backend, BoxError, Buffer, Native, Queue};
use polyqueue_backends::library::Library;

type Handle = *mut c_void;
/// A `cl_mem` or an address, and an offset in bytes.
type Memory = (Handle, usize);

#[rustfmt::skip]
type ClBlastSaxpy = unsafe extern "C" fn(
    usize, f32, Handle, usize, usize, Handle, usize, usize, *mut Handle, *mut Handle,
) -> c_int;
type CuBlasSaxpy = unsafe extern "C" fn(Handle, c_int, &f32, Handle, c_int, Handle, c_int) -> c_int;
type SetStream = unsafe extern "C" fn(Handle, Handle) -> c_int;

/// It lasts until the process ends, since destroying cuBLAS's handle waits for the whole device.
pub enum Blas {
    ClBlast(ClBlastSaxpy),
    CuBlas {
        saxpy: CuBlasSaxpy,
        set_stream: SetStream,
        /// The library's handle, and the stream that it has.
        handles: Mutex<[usize; 2]>,
    },
}

fn check(status: c_int) -> Result<(), BoxError> {
    match status {
        0 => Ok(()),
        status => Err(format!("the BLAS gave status {status}").into()),
    }
}

impl Blas {
    /// The backend's library, or why there is none.
    pub fn find(backend: Backend) -> Result<Library, String> {
        const CUBLAS: [&str; 4] = [
            "libcublas.so.13",
            "libcublas.so.12",
            "cublas64_13.dll",
            "cublas64_12.dll",
        ];
        let (names, driver): (&[&str], &str) = match backend {
            Backend::OpenCl => (
                &["libclblast.so.1", "clblast.dll"],
                "POLYQUEUE_OPENCL_LIBRARY",
            ),
            Backend::Cuda => (&CUBLAS, "POLYQUEUE_CUDA_LIBRARY"),
            _ => return Err("needs CLBlast on OpenCL or cuBLAS on CUDA".into()),
        };
        if std::env::var_os(driver).is_some_and(|path| !path.is_empty()) {
            return Err(format!("a BLAS would not use the driver in {driver}"));
        }
        Library::open("POLYQUEUE_BLAS_LIBRARY", names).map_err(|error| error.to_string())
    }

    /// On CUDA, it belongs to the context that is current.
    pub fn new(library: &Library) -> Result<&'static Self, BoxError> {
        type Create = unsafe extern "C" fn(&mut Handle) -> c_int;
        // SAFETY: the types are those of clblast_c.h and cublas_api.h.
        let blas: Self = unsafe {
            match library.optional("CLBlastSaxpy") {
                Some(saxpy) => Self::ClBlast(saxpy),
                None => {
                    let mut handle: Handle = null_mut();
                    check(library.required::<Create>("cublasCreate_v2")?(&mut handle))?;
                    Self::CuBlas {
                        saxpy: library.required("cublasSaxpy_v2")?,
                        set_stream: library.required("cublasSetStream_v2")?,
                        handles: Mutex::new([handle as usize, 0]),
                    }
                }
            }
        };
        Ok(Box::leak(Box::new(blas)))
    }

    /// The same for the device of `queue`.
    pub fn beside(queue: &Queue, library: Library) -> Result<&'static Self, BoxError> {
        let (sender, made) = mpsc::channel();
        // SAFETY: it enqueues nothing, and touches no buffer.
        unsafe { queue.native(&[], &[], move |_| Ok(sender.send(Self::new(&library)?)?)) }?;
        queue.finish()?;
        Ok(made.recv()?)
    }

    /// Enqueues `y += x` on a driver's own queue.
    ///
    /// # Safety
    /// The handles are of this library's device, and both sides have `len` floats.
    pub unsafe fn saxpy(
        &self,
        mut queue: Handle,
        len: usize,
        [x, y]: [Memory; 2],
    ) -> Result<(), BoxError> {
        // SAFETY: the caller's promise is the same.
        unsafe {
            match self {
                Self::ClBlast(saxpy) => {
                    let (x_first, y_first) = (x.1 / 4, y.1 / 4);
                    check(saxpy(
                        len,
                        1.0,
                        x.0,
                        x_first,
                        1,
                        y.0,
                        y_first,
                        1,
                        &mut queue,
                        null_mut(),
                    ))
                }
                Self::CuBlas {
                    saxpy,
                    set_stream,
                    handles,
                } => {
                    let [handle, stream] = &mut *handles.lock().expect("no holder panics");
                    if std::mem::replace(stream, queue as usize) != queue as usize {
                        check(set_stream(*handle as Handle, queue))?;
                    }
                    let [x, y] = [x, y].map(|(base, offset)| base.wrapping_byte_add(offset));
                    check(saxpy(*handle as Handle, len.try_into()?, &1.0, x, 1, y, 1))
                }
            }
        }
    }

    /// Enqueues `y += x` on one of polyqueue's.
    pub fn add(
        &'static self,
        queue: &Queue,
        x: &Buffer<f32>,
        y: &Buffer<f32>,
    ) -> polyqueue::Result<()> {
        assert_eq!(x.len(), y.len());
        let (reads, writes) = ([x.cast()?], [y.cast()?]);
        let (x, y) = (x.clone(), y.clone());
        let call = move |native: &Native| {
            let memory = [native.memory(&x)?, native.memory(&y)?];
            // SAFETY: the handles are the queue's, and the buffers have this length.
            unsafe { self.saxpy(native.queue(), x.len(), memory) }
        };
        // SAFETY: the library only enqueues, on the queue that it is given. It reads `x` and writes `y`.
        unsafe { queue.enqueue_native(&reads, &writes, call) }
    }
}
