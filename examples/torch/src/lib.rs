//! A Python extension that runs portable, checked kernels on NumPy's and PyTorch's tensors in place.
//!
//! On a GPU each function only enqueues, on PyTorch's current stream. See `docs/interop.md`.

mod streams;
mod tensor;

use pyo3::prelude::*;

pyo3::create_exception!(
    polyqueue_torch,
    KernelFault,
    pyo3::exceptions::PyRuntimeError,
    "A kernel of this or an earlier call tried to leave its tensors."
);

#[pymodule]
mod polyqueue_torch {
    use dlpark::versioned::Dlpack;
    use polyqueue::Grid;
    use pyo3::exceptions::{PyRuntimeError, PyValueError};
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::KernelFault;
    use crate::streams::{self, Stream};
    use crate::tensor::Tensor;

    /// `x = factor * x + addend`, for float32.
    #[pyfunction]
    fn scale_shift(x: Tensor, factor: f32, addend: f32, py: Python<'_>) -> PyResult<()> {
        on_stream_of(py, x, |Stream { queue, kernels }, x| {
            let x = x.import(queue)?;
            kernels.scale_shift(queue, Grid::linear(x.len()), &x, factor, addend)?;
            py.detach(|| queue.hand_back(&x))
        })
    }

    /// `indices = table[indices]`, for int32.
    #[pyfunction]
    fn look_up(indices: Tensor, table: Tensor, py: Python<'_>) -> PyResult<()> {
        on_stream_of(py, indices, |Stream { queue, kernels }, indices| {
            let (indices, table) = (indices.import(queue)?, table.import(queue)?);
            kernels.look_up(queue, Grid::linear(indices.len()), &indices, &table)?;
            // This covers all that is in the queue, and so the table too.
            py.detach(|| queue.hand_back(&indices))
        })
    }

    /// A DLPack capsule with a flat copy of float32 `x`, in polyqueue's memory. Use it on the current
    /// stream.
    #[pyfunction]
    fn copy_of(x: Tensor, py: Python<'_>) -> PyResult<Dlpack> {
        on_stream_of(py, x, |Stream { queue, .. }, x| {
            let x = x.import::<f32>(queue)?;
            let copy = queue.alloc(x.len())?;
            queue.copy(&x, &copy)?;
            // SAFETY: the borrower uses it on this stream, and we never do again.
            py.detach(|| unsafe { queue.lend_dlpack(&copy, &[copy.len()]) })
        })
    }

    /// Waits for all calls so far, lets go of their tensors, and raises a fault that none has reported.
    #[pyfunction]
    fn finish(py: Python<'_>) -> PyResult<()> {
        py.detach(streams::finish).map_err(exception)
    }

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        // A tensor's deleter needs the interpreter.
        let atexit = module.py().import("atexit")?;
        atexit.call_method1("register", (module.getattr("finish")?,))?;
        Ok(())
    }

    fn on_stream_of<T>(
        py: Python<'_>,
        tensor: Tensor,
        run: impl FnOnce(&Stream, Tensor) -> polyqueue::Result<T>,
    ) -> PyResult<T> {
        let stream = streams::get(tensor.device, tensor.stream).map_err(exception)?;
        run(&stream, tensor).map_err(|error| {
            if error.kind() == polyqueue::ErrorKind::KernelFault {
                // If this fails, so does the next call.
                _ = py.detach(|| stream.queue.recover());
            }
            exception(error)
        })
    }

    fn exception(error: polyqueue::Error) -> PyErr {
        match error.kind() {
            polyqueue::ErrorKind::InvalidArgument => PyValueError::new_err(error.to_string()),
            polyqueue::ErrorKind::KernelFault => KernelFault::new_err(error.to_string()),
            _ => PyRuntimeError::new_err(error.to_string()),
        }
    }
}
