//! The one device that is always there.

use super::device::HostDevice;
use super::machine;
use crate::foreign::unfit;
use crate::{Adapter, Discovery};

pub(crate) fn discover() -> Discovery {
    let properties = machine::properties();
    let cores = properties.compute_units;
    let open = move |_, context: Option<_>| match context {
        Some(_) => Err(unfit("the host has no context to adopt; open it as usual")),
        None => Ok(HostDevice::new(cores).into()),
    };
    Discovery {
        adapters: vec![Adapter::new(properties, 0, open)],
        problems: Vec::new(),
    }
}
