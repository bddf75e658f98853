//! A tensor from Python, and the stream on which it is ready.

use dlpark::DlpackElement;
use dlpark::ffi::DLDevice;
use dlpark::python::consumer::exchange::ExchangeApi;
use dlpark::python::{ImportedDlpack, from_dlpack};
use polyqueue::{Buffer, Pod, Queue};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pub struct Tensor {
    pub device: DLDevice,
    pub stream: usize,
    dlpack: ImportedDlpack,
}

impl FromPyObject<'_, '_> for Tensor {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        // PyTorch's table of C functions gives its current stream too, and runs no Python.
        let (dlpack, stream) = match ExchangeApi::from_object(object)? {
            Some(api) => {
                let (tensor, stream) = api.import_managed_no_sync(object)?.into_parts();
                (
                    ImportedDlpack::Versioned(tensor),
                    stream.expose_provenance(),
                )
            }
            // With no stream named, DLPack has the producer make it ready on the null stream.
            None => (from_dlpack(object, None, None)?, 0),
        };
        let view = dlpack.validate();
        let device = view
            .map_err(|why| PyValueError::new_err(why.to_string()))?
            .device();
        Ok(Self {
            device,
            stream,
            dlpack,
        })
    }
}

impl Tensor {
    /// `queue` is on the tensor's stream, or else on another device, which is refused.
    pub fn import<T: Pod + DlpackElement>(self, queue: &Queue) -> polyqueue::Result<Buffer<T>> {
        // SAFETY: earlier work on the tensor is in that stream. As for any of PyTorch's operations,
        // its user keeps other streams and threads off it meanwhile.
        unsafe {
            match self.dlpack {
                ImportedDlpack::Legacy(tensor) => queue.import_dlpack(tensor),
                ImportedDlpack::Versioned(tensor) => queue.import_dlpack(tensor),
            }
        }
    }
}
