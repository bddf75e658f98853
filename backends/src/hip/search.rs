//! Where a vendor's driver and compiler are looked for.

use std::env;
use std::path::{Path, PathBuf};

use super::vendor::{Vendor, Version};
use crate::Result;
use crate::library::Library;

/// Each name alone, for the system's search, and then in the folders of the vendor's toolkit.
fn search_paths(vendor: Vendor, names: &[String]) -> Vec<String> {
    let (variables, usual, below): (_, _, &[&str]) = match (vendor, cfg!(windows)) {
        (Vendor::Amd, false) => (["ROCM_PATH", "HIP_PATH"], Some("/opt/rocm"), &["lib"]),
        (Vendor::Amd, true) => (["ROCM_PATH", "HIP_PATH"], None, &["bin"]),
        (Vendor::Nvidia, false) => (
            ["CUDA_PATH", "CUDA_HOME"],
            Some("/usr/local/cuda"),
            &["lib64"],
        ),
        (Vendor::Nvidia, true) => (["CUDA_PATH", "CUDA_HOME"], None, &["bin", "bin\\x64"]),
    };
    let folders = (variables
        .into_iter()
        .filter_map(env::var_os)
        .map(PathBuf::from))
    .chain(usual.map(PathBuf::from))
    .filter(|root| root.is_absolute())
    .flat_map(|root| below.iter().map(move |folder| root.join(folder)));
    let in_toolkit = folders
        .flat_map(|folder| names.iter().map(move |name| folder.join(name)))
        .filter(|path| path.exists())
        .map(|path| path.to_string_lossy().into_owned());
    names.iter().cloned().chain(in_toolkit).collect()
}

pub(super) fn open_driver(vendor: Vendor) -> Result<Library> {
    let names: &[&str] = match (vendor, cfg!(windows)) {
        (Vendor::Amd, false) => &[
            "libamdhip64.so.7",
            "libamdhip64.so.6",
            "libamdhip64.so.5",
            "libamdhip64.so",
        ],
        (Vendor::Amd, true) => &["amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"],
        (Vendor::Nvidia, false) => &["libcuda.so.1", "libcuda.so"],
        (Vendor::Nvidia, true) => &["nvcuda.dll"],
    };
    match vendor {
        Vendor::Nvidia => Library::open("POLYQUEUE_CUDA_LIBRARY", names),
        Vendor::Amd => {
            let names: Vec<String> = names.iter().map(|&name| name.into()).collect();
            let paths = search_paths(vendor, &names);
            let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
            Library::open("POLYQUEUE_HIP_LIBRARY", &paths)
        }
    }
}

/// The libraries whose code a driver of this version loads, best first.
pub(super) fn compilers(
    vendor: Vendor,
    Version { major, minor }: Version,
    driver: &str,
) -> Vec<String> {
    let newest_first = (12..=major).rev();
    let names: Vec<String> = match (vendor, cfg!(windows)) {
        (Vendor::Amd, false) => vec![format!("libhiprtc.so.{major}"), "libhiprtc.so".into()],
        (Vendor::Amd, true) => (0..=minor.max(9))
            .rev()
            .map(|minor| format!("hiprtc{major:02}{minor:02}.dll"))
            .collect(),
        (Vendor::Nvidia, false) => (newest_first.map(|major| format!("libnvrtc.so.{major}")))
            .chain(["libnvrtc.so.11.2".into()])
            .collect(),
        (Vendor::Nvidia, true) => (newest_first.map(|major| format!("nvrtc64_{major}0_0.dll")))
            .chain(["nvrtc64_112_0.dll".into()])
            .collect(),
    };
    let mut paths: Vec<String> = (names
        .iter()
        .map(|name| Path::new(driver).with_file_name(name)))
    .filter(|beside_driver| beside_driver.is_absolute() && beside_driver.exists())
    .map(|path| path.to_string_lossy().into_owned())
    .collect();
    paths.extend(search_paths(vendor, &names));
    // The compiler was once part of the runtime.
    if vendor == Vendor::Amd && major < 6 {
        paths.push(driver.into());
    }
    paths
}
