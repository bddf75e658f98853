//! What devices there are.

use std::fmt;
use std::time::Duration;

use polyqueue_backends::DeviceKind;

use super::Device;
use crate::config::{Backend, Options, Settings};
use crate::driver::{Hardware, hardware};
use crate::error::{Error, Result};
use crate::sys::process;
use crate::trace::TraceFile;

/// Every device in order of preference, and why each other backend has none. It never fails, and
/// lists them all whatever `POLYQUEUE_BACKEND` and `POLYQUEUE_DEVICE` say.
pub fn devices() -> Inventory {
    let (mut found, mut skipped) = (Vec::new(), Vec::new());
    for &backend in Backend::ALL {
        found.extend(devices_of(backend, &mut skipped));
    }
    found.sort_by_key(|info: &DeviceInfo| info.0.properties().kind);
    Inventory { found, skipped }
}

/// One backend's devices in the driver's order. What is wrong with it goes to `skipped`.
pub(super) fn devices_of(backend: Backend, skipped: &mut Vec<Skipped>) -> Vec<DeviceInfo> {
    let (hardware, problems): (&[Hardware], Vec<Error>) = match hardware::find(backend) {
        Ok(found) => (&found.hardware, found.problems.clone()),
        Err(problem) => (&[], vec![problem]),
    };
    let skip = |reason: Error| Skipped { backend, reason };
    skipped.extend(problems.into_iter().map(skip));
    hardware.iter().map(DeviceInfo).collect()
}

/// What [`devices`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inventory {
    /// The devices, best first.
    pub found: Vec<DeviceInfo>,
    /// The backends, drivers and devices that cannot be used.
    pub skipped: Vec<Skipped>,
}

/// Something that was passed over.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Skipped {
    /// The backend concerned.
    pub backend: Backend,
    /// Why, with the remedy if there is one.
    pub reason: Error,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.backend, self.reason)
    }
}

/// A device's names, limits and capabilities. Reading them calls no driver.
#[derive(Clone)]
pub struct DeviceInfo(pub(in crate::api) &'static Hardware);

impl DeviceInfo {
    /// The backend that reaches it.
    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// Its index within the backend.
    pub fn index(&self) -> usize {
        self.0.index
    }

    /// The driver's name for it.
    pub fn name(&self) -> &str {
        &self.0.properties().name
    }

    /// Its maker.
    pub fn vendor(&self) -> &str {
        &self.0.properties().vendor
    }

    /// The driver's name and version.
    pub fn driver(&self) -> &str {
        &self.0.properties().driver
    }

    /// Its UUID, if the driver gives one. A vendor's drivers agree on it, whatever the backend.
    pub fn uuid(&self) -> Option<[u8; 16]> {
        self.0.properties().identity.uuid
    }

    /// Its PCI address as Linux spells it, such as `0000:3b:00.0`, if the driver gives one.
    /// The tiles or partitions of one GPU may share it.
    pub fn pci_address(&self) -> Option<&str> {
        self.0.properties().identity.pci_address.as_deref()
    }

    /// Whether its memory is the host's, as that of a processor or an integrated GPU is.
    pub fn shares_host_memory(&self) -> bool {
        matches!(self.kind(), DeviceKind::IntegratedGpu | DeviceKind::Cpu)
    }

    /// Its class.
    pub fn kind(&self) -> DeviceKind {
        self.0.properties().kind
    }

    /// Its memory in bytes.
    pub fn memory(&self) -> u64 {
        self.0.properties().memory
    }

    /// The size in bytes of the largest buffer.
    pub fn max_allocation(&self) -> u64 {
        self.0.properties().max_allocation
    }

    /// Its compute units, multiprocessors or cores.
    pub fn compute_units(&self) -> usize {
        self.0.properties().compute_units
    }

    /// The most work-items in a group. A kernel may allow fewer.
    pub fn max_group_size(&self) -> usize {
        self.0.properties().max_group_size
    }

    /// Work-group memory in bytes.
    pub fn local_memory(&self) -> usize {
        self.0.properties().local_memory
    }

    /// Whether kernels can use `double`.
    pub fn double(&self) -> bool {
        self.0.properties().double
    }

    /// Whether queues can profile and take timestamps.
    pub fn profiling(&self) -> bool {
        self.0.properties().profiling
    }

    /// Whether a running kernel can see a signal. Queues and the host can use signals everywhere.
    pub fn kernel_signals(&self) -> bool {
        self.0.properties().kernel_signals
    }

    /// Whether [`Queue::cancel`](crate::Queue::cancel) reaches a checked kernel that is running.
    pub fn stops_kernels(&self) -> bool {
        self.0.properties().stops_kernels()
    }

    /// For the conformance suite: whether bursts of launches can go out as graphs.
    #[doc(hidden)]
    pub fn batches(&self) -> bool {
        self.0.properties().batching.is_some()
    }

    /// For the same: what a launch has cost this process singly and in a batch, once that is known.
    #[doc(hidden)]
    pub fn launch_times(&self) -> Option<[Duration; 2]> {
        self.0
            .contest
            .outcome()
            .map(|own| [own.singly, own.batched])
    }

    /// Opens exactly this device: there is no fall-back, and neither the options nor the
    /// environment can choose another. Their other settings apply.
    ///
    /// # Errors
    /// `Config` for a variable that cannot be used, or whatever made the driver fail.
    pub fn open(&self, options: &Options) -> Result<Device> {
        process::check()?;
        let settings = Settings::new(options)?;
        TraceFile::of(&settings)?;
        Device::new(self.0, settings, None, &mut Vec::new())
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceInfo")
            .field("backend", &self.backend())
            .field("index", &self.index())
            .field("name", &self.name())
            .field("driver", &self.driver())
            .field("kind", &self.kind())
            .finish_non_exhaustive()
    }
}
