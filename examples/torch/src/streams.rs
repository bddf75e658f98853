//! A queue for each stream that a tensor has come with.

use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dlpark::ffi::{DLDevice, DLDeviceType};
use polyqueue::{
    Backend, Device, Error, ErrorKind, NativeContext, Options, Queue, QueueOptions, Result,
};

#[polyqueue::program(path = "src/kernels.cl")]
pub struct Kernels;

pub struct Stream {
    pub queue: Queue,
    pub kernels: Arc<Kernels>,
}

type Known = Vec<(DLDevice, usize, Arc<Stream>)>;

fn known() -> MutexGuard<'static, Known> {
    static KNOWN: Mutex<Known> = Mutex::new(Vec::new());
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn get(place: DLDevice, handle: usize) -> Result<Arc<Stream>> {
    let mut known = known();
    let on_device = || known.iter().filter(|own| own.0 == place);
    if let Some((.., stream)) = on_device().find(|own| own.1 == handle) {
        return Ok(stream.clone());
    }
    // One `Device` for all streams, so that it sees every import of a tensor.
    let (device, kernels) = match on_device().next() {
        Some((.., other)) => (other.queue.device().clone(), other.kernels.clone()),
        None => {
            let device = open(place)?;
            let kernels = Arc::new(Kernels::build(&device)?);
            (device, kernels)
        }
    };
    let options = QueueOptions::new().label(&format!("stream {handle:#x}"));
    let queue = match place.device_type {
        DLDeviceType::CPU => device.queue_with(&options)?,
        // SAFETY: PyTorch never destroys its streams, and each function hands back before it returns.
        _ => unsafe { device.adopt_queue(with_exposed_provenance_mut(handle), (), &options) }?,
    };
    let stream = Arc::new(Stream { queue, kernels });
    known.push((place, handle, stream.clone()));
    Ok(stream)
}

fn open(place: DLDevice) -> Result<Device> {
    let backend = match place.device_type {
        DLDeviceType::CPU => return Device::open(&Options::new().backends(&[Backend::Host])),
        DLDeviceType::CUDA => Backend::Cuda,
        DLDeviceType::ROCM => Backend::Hip,
        DLDeviceType(other) => {
            let message = format!(
                "the tensor's device is of DLPack's type {other}, and not cpu, cuda or rocm"
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
    };
    let (context, device) = (
        null_mut(),
        with_exposed_provenance_mut(place.device_id as usize),
    );
    // SAFETY: null names the primary context, which PyTorch uses.
    unsafe {
        Device::adopt(
            NativeContext {
                backend,
                context,
                device,
            },
            (),
            &Options::new(),
        )
    }
}

/// Leaves every queue idle and usable, and returns the first failure.
pub fn finish() -> Result<()> {
    let streams: Vec<Arc<Stream>> = known().iter().map(|own| own.2.clone()).collect();
    let mut outcome: Result<()> = Ok(());
    for Stream { queue, .. } in streams.iter().map(Arc::as_ref) {
        let finished: Result<()> = queue.finish();
        outcome = outcome
            .and(finished)
            .and(queue.recover())
            .and(queue.device().trim());
    }
    outcome
}
