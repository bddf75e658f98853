//! Whose driver it is, and which release.

/// Which column of the tables is in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// HIP and hiprtc.
    Amd,
    /// CUDA and NVRTC.
    Nvidia,
}

/// The version of a HIP runtime or a CUDA driver.
#[derive(Clone, Copy, Debug)]
pub struct Version {
    /// The release that fixes the ABI.
    pub major: i32,
    /// The release within it.
    pub minor: i32,
}
