//! The one device that is always there.

use super::device::HostDevice;
use super::machine;
use crate::{Adapter, Discovery};

pub(crate) fn discover() -> Discovery {
    let properties = machine::properties();
    let cores = properties.compute_units;
    let open = move |_| Ok(HostDevice::new(cores).into());
    Discovery {
        adapters: vec![Adapter::new(properties, open)],
        problems: Vec::new(),
    }
}
