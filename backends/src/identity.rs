//! What tells one device from another, in one form whichever driver says it.

/// A device's identifiers, as far as its driver gives them.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// Never all zeros.
    pub uuid: Option<[u8; 16]>,
    /// As Linux spells it, such as `0000:3b:00.0`.
    pub pci_address: Option<String>,
}

impl Identity {
    /// `pci` is the domain, bus, device and function. A driver that knows no UUID may give zeros.
    pub fn new(uuid: Option<[u8; 16]>, pci: Option<[u32; 4]>) -> Self {
        let spell = |[domain, bus, device, function]: [u32; 4]| {
            format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}")
        };
        Self {
            uuid: uuid.filter(|bytes| *bytes != [0; 16]),
            pci_address: pci.map(spell),
        }
    }
}
