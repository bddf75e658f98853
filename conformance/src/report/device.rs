//! Devices, and the lack of them, as plain data.

use std::fmt;

use polyqueue::{Device, DeviceInfo, DeviceKind, ErrorKind, Skipped};
use serde::{Deserialize, Serialize};

use super::FORMAT_VERSION;

/// A device's names, limits and capabilities.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct DeviceReport {
    pub backend: String,
    pub index: usize,
    pub name: String,
    pub vendor: String,
    pub driver: String,
    /// Whether the driver is one of the project's simulations, so that results say nothing of hardware.
    pub simulated: bool,
    pub kind: String,
    pub memory: u64,
    pub max_allocation: u64,
    pub compute_units: usize,
    pub max_group_size: usize,
    pub local_memory: usize,
    pub double: bool,
    pub profiling: bool,
    pub kernel_signals: bool,
    pub uuid: Option<String>,
    pub pci_address: Option<String>,
    #[serde(default)]
    pub shares_host_memory: bool,
}

impl DeviceReport {
    /// Copies what the library knows.
    pub fn new(info: &DeviceInfo) -> Self {
        let names = [info.name(), info.vendor(), info.driver()];
        let kind = match info.kind() {
            DeviceKind::DiscreteGpu => "discrete-gpu",
            DeviceKind::IntegratedGpu => "integrated-gpu",
            DeviceKind::Accelerator => "accelerator",
            DeviceKind::Cpu => "cpu",
            _ => "other",
        };
        Self {
            backend: info.backend().to_string(),
            index: info.index(),
            name: info.name().to_owned(),
            vendor: info.vendor().to_owned(),
            driver: info.driver().to_owned(),
            simulated: names.iter().any(|n| n.to_lowercase().contains("simulated")),
            kind: kind.to_owned(),
            memory: info.memory(),
            max_allocation: info.max_allocation(),
            compute_units: info.compute_units(),
            max_group_size: info.max_group_size(),
            local_memory: info.local_memory(),
            double: info.double(),
            profiling: info.profiling(),
            kernel_signals: info.kernel_signals(),
            uuid: info.uuid().map(hyphenated),
            pci_address: info.pci_address().map(str::to_owned),
            shares_host_memory: info.shares_host_memory(),
        }
    }

    /// Whether `other` is this hardware through another driver. Drivers of different makers agree
    /// only on the address.
    pub fn is_also(&self, other: &Self) -> bool {
        let agree = |own: &Option<String>, other: &Option<String>| own.is_some() && own == other;
        (&self.backend, &self.driver) != (&other.backend, &other.driver)
            && (agree(&self.uuid, &other.uuid) || agree(&self.pci_address, &other.pci_address))
    }
}

fn hyphenated(uuid: [u8; 16]) -> String {
    let digits = format!("{:032x}", u128::from_be_bytes(uuid));
    let groups = [0..8, 8..12, 12..16, 16..20, 20..32];
    groups.map(|group| &digits[group]).join("-")
}

impl fmt::Display for DeviceReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (backend, index) = (&self.backend, self.index);
        write!(f, "{backend} {index}: {} ({})", self.name, self.driver)?;
        if self.simulated {
            f.write_str(" [simulated driver]")?;
        }
        Ok(())
    }
}

/// A backend, driver or device that cannot be used.
#[derive(Debug, Deserialize, Serialize)]
pub struct Missing {
    pub backend: String,
    /// The cause and its remedy.
    pub reason: String,
}

impl Missing {
    /// Copies the library's reason.
    pub fn new(skipped: &Skipped) -> Self {
        Self {
            backend: skipped.backend.to_string(),
            reason: skipped.reason.to_string(),
        }
    }
}

/// What `polyqueue devices` shows.
#[derive(Debug, Serialize)]
pub struct Inventory {
    pub format_version: u32,
    pub devices: Vec<DeviceReport>,
    /// The position in `devices` of the one that a program gets, given the environment.
    pub default: Option<usize>,
    /// Why there is no default.
    pub no_default: Option<String>,
    pub missing: Vec<Missing>,
}

impl Inventory {
    /// Asks every driver, and opens the default device to be sure of it.
    /// The only error is a variable that cannot be understood.
    pub fn take() -> polyqueue::Result<Self> {
        let opened = match Device::open_default() {
            Err(error) if error.kind() == ErrorKind::Config => return Err(error),
            opened => opened,
        };
        let inventory = polyqueue::devices();
        let default = opened.as_ref().ok().and_then(|device| {
            let address = |info: &DeviceInfo| (info.backend(), info.index());
            let mut found = inventory.found.iter();
            found.position(|info| address(info) == address(device.info()))
        });
        Ok(Self {
            format_version: FORMAT_VERSION,
            devices: inventory.found.iter().map(DeviceReport::new).collect(),
            default,
            no_default: opened.err().map(|error| error.to_string()),
            missing: inventory.skipped.iter().map(Missing::new).collect(),
        })
    }
}
