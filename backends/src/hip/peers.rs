//! Direct copies between two devices.

use super::context::Context;
use super::driver::Own;
use super::sys::{self, CudaPeers, HipPeers, Peers};
use crate::Result;

/// Lets the streams of `own` use the memory of `other`, for as long as both are open. Returns whether
/// they can.
pub(super) fn connect(own: &Context, other: &Context) -> Result<bool> {
    let (driver, peer) = (own.driver, other.device.id);
    if driver.vendor != other.driver.vendor {
        return Ok(false);
    }
    if own.device.id == peer {
        return Ok(own.handle == other.handle);
    }
    let Ok(peers) = Peers::load(&driver.library, driver.vendor as usize) else {
        return Ok(false);
    };
    // SAFETY: the driver writes one integer.
    if driver.get(|out| unsafe { peers.can_reach(out, own.device.id, peer) })? == 0 {
        return Ok(false);
    }
    let _bound = own.bind()?;
    // SAFETY: both devices are open, and 0 is the only valid flag.
    let enabled = unsafe {
        match &driver.own {
            Own::Cuda(_) => CudaPeers::load(&driver.library, 0)?.enable(other.handle, 0),
            Own::Hip(_) => HipPeers::load(&driver.library, 0)?.enable(peer, 0),
        }
    };
    // A device takes only so many peers.
    Ok(matches!(enabled.value, sys::SUCCESS | sys::PEER_ENABLED))
}
