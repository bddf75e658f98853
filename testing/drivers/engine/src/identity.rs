//! A device's identifiers. They are the same through every driver, as those of a real GPU are.

use crate::Switch;

/// `None` under `no-identifiers`.
pub fn uuid(device: usize) -> Option<[u8; 16]> {
    let mut uuid = *b"simulated GPU #0";
    uuid[15] += device as u8;
    (!Switch::NoIdentifiers.on()).then_some(uuid)
}

/// The domain, bus, device and function; `None` under `no-identifiers`.
pub fn pci_address(device: usize) -> Option<[u32; 4]> {
    (!Switch::NoIdentifiers.on()).then_some([1, 0xca + device as u32, 0x1f, 2])
}
