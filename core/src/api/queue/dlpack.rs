//! Imports and loans in the form of DLPack's tensors.

use bytemuck::Pod;
use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType};
use dlpark::metadata::Dynamic;
use dlpark::{DlpackElement, DlpackFlags, Managed, ManagedTensorBase, TensorRef, versioned};

use super::Queue;
use crate::api::{Buffer, DeviceInfo, ForeignMemory};
use crate::config::Backend;
use crate::error::{Error, Result};

impl DeviceInfo {
    /// How DLPack names the device. Its number is the ordinal on HIP and CUDA, and the
    /// [`index`](Self::index) elsewhere.
    pub fn dlpack_device(&self) -> DLDevice {
        let (ordinal, index) = (self.0.adapter.handle as i32, self.index() as i32);
        let (device_type, device_id) = match self.backend() {
            Backend::Hip => (DLDeviceType::ROCM, ordinal),
            Backend::Cuda => (DLDeviceType::CUDA, ordinal),
            Backend::LevelZero => (DLDeviceType::ONEAPI, index),
            Backend::OpenCl => (DLDeviceType::OPENCL, index),
            Backend::Host => (DLDeviceType::CPU, 0),
        };
        DLDevice {
            device_type,
            device_id,
        }
    }
}

impl Queue {
    /// [`import`](Self::import)s a tensor of any shape, which is its own owner, as its elements in a row.
    /// The buffer is read-only if the tensor says so.
    ///
    /// # Safety
    /// As for `import`.
    ///
    /// # Errors
    /// `InvalidArgument`, with what the tensor has instead, unless its elements are `T`, it is on this
    /// device, and its strides are those of a row-major array with no gaps. Also those of `import`.
    pub unsafe fn import_dlpack<T: Pod + DlpackElement>(
        &self,
        tensor: Managed<impl ManagedTensorBase + 'static>,
    ) -> Result<Buffer<T>> {
        let refuse = |why: &dyn std::fmt::Display| {
            self.invalid(format_args!("cannot import the tensor: {why}"))
        };
        let view: TensorRef<'_> = tensor.validate().map_err(|why| refuse(&why))?;
        if let Some(why) = mismatch(&view, T::DTYPE, self.device.info().dlpack_device()) {
            return Err(refuse(&why));
        }
        let memory = ForeignMemory {
            handle: view.data_ptr().cast_mut(),
            offset: usize::try_from(view.byte_offset()).unwrap_or(usize::MAX),
            is_read_only: tensor.flags().contains(DlpackFlags::READ_ONLY),
        };
        let len: usize = view.num_elements();
        // SAFETY: the caller's promise is the same, and a tensor keeps its memory.
        unsafe { self.import(memory, len, tensor) }
    }

    /// [`lend`](Self::lend)s a buffer as a row-major tensor of this `shape`, whose deleter ends the loan.
    ///
    /// # Safety
    /// As for `lend`.
    ///
    /// # Errors
    /// `InvalidArgument` unless the shape has as many elements as the buffer, and those of `lend`.
    pub unsafe fn lend_dlpack<T: Pod + DlpackElement>(
        &self,
        buffer: &Buffer<T>,
        shape: &[usize],
    ) -> Result<versioned::Dlpack> {
        let count = (shape.iter()).try_fold(1_usize, |count, len| count.checked_mul(*len));
        if count != Some(buffer.len()) {
            let len: usize = buffer.len();
            return Err(self.invalid(format_args!(
                "a buffer of {len} elements cannot have the shape {shape:?}"
            )));
        }
        let malformed =
            |why: &dyn std::fmt::Display| Error::invalid(format!("cannot make a tensor: {why}"));
        let layout = Dynamic::compact(shape)
            .prepare()
            .map_err(|why| malformed(&why))?;
        // SAFETY: the caller's promise is the same.
        let loan = Box::new(unsafe { self.lend(buffer) }?);
        let (memory, device) = (loan.memory(), self.device.info().dlpack_device());
        let mut tensor = layout.initialize(loan);
        tensor.set_device(device).set_dtype(T::DTYPE);
        match device.device_type {
            DLDeviceType::OPENCL => tensor
                .set_data(memory.handle)
                .set_byte_offset(memory.offset as u64),
            // Some consumers take no offset.
            _ => tensor.set_data(memory.handle.wrapping_byte_add(memory.offset)),
        };
        if memory.is_read_only {
            tensor
                .set_flags(DlpackFlags::READ_ONLY)
                .map_err(|why| malformed(&why))?;
        }
        // SAFETY: it describes the buffer, which its loan keeps.
        Ok(unsafe { tensor.finish() })
    }
}

fn mismatch(tensor: &TensorRef<'_>, element: DLDataType, device: DLDevice) -> Option<String> {
    if !tensor.dtype().matches(element) {
        let [found, wanted] = [tensor.dtype(), element].map(type_name);
        return Some(format!("its type is {found}, not {wanted}"));
    }
    if tensor.device() != device {
        let [found, wanted] = [tensor.device(), device].map(device_name);
        return Some(format!("its device is {found}, not {wanted}"));
    }
    let (shape, strides) = (tensor.shape(), tensor.strides()?);
    let mut axes = shape
        .iter()
        .zip(strides)
        .rev()
        .filter(|(len, _)| **len != 1);
    let follows = |dense: i64, (len, stride): (&i64, &i64)| {
        dense.checked_mul(*len).filter(|_| *stride == dense)
    };
    (tensor.num_elements() > 0 && axes.try_fold(1, follows).is_none()).then(|| {
        format!("its strides {strides:?} for the shape {shape:?} are not row-major with no gaps; make it contiguous")
    })
}

fn type_name(DLDataType { code, bits, lanes }: DLDataType) -> String {
    let scalar: String = match code {
        DLDataTypeCode::INT => format!("int{bits}"),
        DLDataTypeCode::UINT => format!("uint{bits}"),
        DLDataTypeCode::FLOAT => format!("float{bits}"),
        DLDataTypeCode::BFLOAT => format!("bfloat{bits}"),
        DLDataTypeCode::COMPLEX => format!("complex{bits}"),
        DLDataTypeCode::BOOL => "bool".into(),
        DLDataTypeCode(code) => format!("code {code} of {bits} bits"),
    };
    match lanes {
        1 => scalar,
        _ => format!("{lanes} lanes of {scalar}"),
    }
}

fn device_name(
    DLDevice {
        device_type,
        device_id,
    }: DLDevice,
) -> String {
    let kind: &str = match device_type {
        DLDeviceType::CPU => "cpu",
        DLDeviceType::CUDA => "cuda",
        DLDeviceType::OPENCL => "opencl",
        DLDeviceType::ROCM => "rocm",
        DLDeviceType::ONEAPI => "oneapi",
        DLDeviceType(code) => return format!("number {device_id} of type {code}"),
    };
    format!("{kind}:{device_id}")
}
