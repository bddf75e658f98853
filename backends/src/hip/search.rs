//! Where a vendor's driver and compiler are looked for.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use super::vendor::{Vendor, Version};
use crate::Result;
use crate::library::Library;

/// Where the vendor's toolkit keeps its libraries.
fn toolkit_folders(vendor: Vendor) -> impl Iterator<Item = PathBuf> {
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
    (variables
        .into_iter()
        .filter_map(env::var_os)
        .map(PathBuf::from))
    .chain(usual.map(PathBuf::from))
    .filter(|root| root.is_absolute())
    .flat_map(|root| below.iter().map(move |folder| root.join(folder)))
}

/// Each name alone, for the system's search, and then in the folders of the vendor's toolkit.
fn search_paths(vendor: Vendor, names: &[String]) -> Vec<String> {
    let in_toolkit = toolkit_folders(vendor)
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
        (Vendor::Amd, true) => {
            let program = env::current_exe().unwrap_or_default();
            let beside = [Path::new(driver), &program].map(|file| file.with_file_name(""));
            let path = env::var_os("PATH").unwrap_or_default();
            let folders =
                (beside.into_iter().chain(env::split_paths(&path))).chain(toolkit_folders(vendor));
            hiprtc_dlls(Version { major, minor }, folders)
        }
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

/// hiprtc's names on Windows: the runtime's own release, then the others of its major version that
/// the folders hold, newest first. 7.13 is `hiprtc07013.dll` in some builds, and `hiprtc0713.dll`.
fn hiprtc_dlls(
    Version { major, minor }: Version,
    folders: impl Iterator<Item = PathBuf>,
) -> Vec<String> {
    let stem = format!("hiprtc{major:02}");
    let files = folders.flat_map(std::fs::read_dir).flatten().flatten();
    let own = [
        format!("{stem}0{minor}.dll"),
        format!("{stem}{minor:02}.dll"),
    ];
    let ranked: BTreeSet<_> = (files.map(|file| file.file_name().to_string_lossy().to_lowercase()))
        .chain(own)
        .filter_map(|name| {
            let release: i32 = name
                .strip_prefix(&stem)?
                .strip_suffix(".dll")?
                .parse()
                .ok()?;
            Some((release != minor, Reverse(release), name))
        })
        .collect();
    ranked.into_iter().map(|(.., name)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hiprtc_is_found_on_windows_however_its_release_is_spelled() {
        let folder = tempfile::tempdir().unwrap();
        for name in [
            "hiprtc0604",
            "hiprtc0701",
            "HIPRTC07013",
            "hiprtc0714",
            "hiprtc-builtins07013",
        ] {
            std::fs::write(folder.path().join(format!("{name}.dll")), "").unwrap();
        }
        let names = |major, minor| {
            let folders = ["absent".into(), folder.path().to_owned()];
            hiprtc_dlls(Version { major, minor }, folders.into_iter()).join(" ")
        };
        assert_eq!(
            names(7, 13),
            "hiprtc07013.dll hiprtc0713.dll hiprtc0714.dll hiprtc0701.dll"
        );
        assert_eq!(
            names(7, 2),
            "hiprtc0702.dll hiprtc0714.dll hiprtc07013.dll hiprtc0701.dll"
        );
        assert_eq!(names(6, 2), "hiprtc0602.dll hiprtc0604.dll");
    }
}
