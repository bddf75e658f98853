//! The files under `/sys` that describe the machine: node 0 is the host, and each GPU a node after it.

use std::borrow::Cow;
use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use crate::report::stop;
use crate::settings::SETTINGS;

pub const HOST_MEMORY: u64 = 16 << 30;
const FIRST_GPU_ID: u32 = 1001;
const FIRST_SIMD_ID: u64 = 0x8000_1000;

/// The driver's id for a GPU, which is counted from 0 everywhere else.
pub fn id_of(gpu: u32) -> u32 {
    FIRST_GPU_ID + gpu
}

pub fn gpu_of(id: u32) -> Option<u32> {
    (0..SETTINGS.devices).find(|&gpu| id_of(gpu) == id)
}

/// Where to find `path`: in the simulated topology, or where it is.
pub fn redirect(path: &CStr) -> Cow<'_, CStr> {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        let root = SETTINGS.folder.join(std::process::id().to_string());
        if let Err(error) = write_all(&root) {
            stop(format_args!("cannot write {}: {error}", root.display()));
        }
        root
    });
    match (path.to_bytes()).strip_prefix(b"/sys/devices/virtual/kfd/kfd/topology") {
        Some(rest) => CString::new([ROOT.as_os_str().as_bytes(), rest].concat())
            .map_or(path.into(), Cow::Owned),
        None => path.into(),
    }
}

fn write_all(root: &Path) -> io::Result<()> {
    let node = |number: u32| root.join(format!("nodes/{number}"));
    write_host(&node(0))?;
    for gpu in 0..SETTINGS.devices {
        write_gpu(&node(gpu + 1), gpu)?;
        write_link(&node(0).join(format!("io_links/{gpu}")), 0, gpu + 1)?;
        write_link(&node(gpu + 1).join("io_links/0"), gpu + 1, 0)?;
    }
    fs::write(root.join("generation_id"), "1\n")?;
    let platform = "platform_oem 0\nplatform_id 0\nplatform_rev 0\n";
    fs::write(root.join("system_properties"), platform)
}

/// The runtime takes a property that is left out to be 0.
fn write_properties(folder: &Path, properties: &[(&str, u64)]) -> io::Result<()> {
    let lines = (properties.iter()).map(|(name, value)| format!("{name} {value}\n"));
    fs::create_dir_all(folder)?;
    fs::write(folder.join("properties"), lines.collect::<String>())
}

fn write_host(node: &Path) -> io::Result<()> {
    let properties = [
        ("cpu_cores_count", 1),
        ("simd_count", 0),
        ("mem_banks_count", 1),
        ("io_links_count", SETTINGS.devices.into()),
        ("max_engine_clk_ccompute", 3000),
    ];
    write_properties(node, &properties)?;
    let memory = [("heap_type", 0), ("size_in_bytes", HOST_MEMORY)];
    write_properties(&node.join("mem_banks/0"), &memory)?;
    fs::write(node.join("gpu_id"), "0\n")
}

fn write_gpu(node: &Path, gpu: u32) -> io::Result<()> {
    const DOORBELL_TYPE_2_0: u64 = 2 << 12;
    const SRAM_ECC: u64 = 1 << 26;
    const HOST_VISIBLE_HEAP: u64 = 1;
    const DATA_CACHE_OF_A_COMPUTE_UNIT: u64 = 9;
    let number = u64::from(gpu);
    let properties = [
        ("vendor_id", 0x1002),
        ("device_id", 0x74a1),
        ("gfx_target_version", 90402),
        ("unique_id", number + 1),
        ("location_id", (number + 1) << 8),
        ("drm_render_minor", 128 + number),
        ("capability", DOORBELL_TYPE_2_0 | SRAM_ECC),
        ("fw_version", 150),
        ("sdma_fw_version", 19),
        ("mem_banks_count", 1),
        ("caches_count", 2),
        ("io_links_count", 1),
        ("num_xcc", 1),
        ("array_count", 1),
        ("simd_arrays_per_engine", 1),
        ("cu_per_simd_array", 8),
        ("simd_per_cu", 4),
        ("simd_count", 32),
        ("simd_id_base", FIRST_SIMD_ID),
        ("max_waves_per_simd", 8),
        ("wave_front_size", 64),
        ("lds_size_in_kb", 64),
        ("max_slots_scratch_cu", 32),
        ("num_cp_queues", 24),
        ("num_sdma_engines", 2),
        ("num_sdma_queues_per_engine", 8),
        ("max_engine_clk_fcompute", 2100),
    ];
    write_properties(node, &properties)?;
    let memory = [
        ("heap_type", HOST_VISIBLE_HEAP),
        ("size_in_bytes", SETTINGS.memory),
        ("width", 8192),
        ("mem_clk_max", 1300),
    ];
    write_properties(&node.join("mem_banks/0"), &memory)?;
    for (index, kib) in [(0, 32), (1, 4096)] {
        let cache = [
            ("processor_id_low", FIRST_SIMD_ID),
            ("level", index + 1),
            ("size", kib),
            ("cache_line_size", 128),
            ("type", DATA_CACHE_OF_A_COMPUTE_UNIT),
        ];
        write_properties(&node.join(format!("caches/{index}")), &cache)?;
    }
    fs::write(node.join("gpu_id"), format!("{}\n", id_of(gpu)))
}

fn write_link(folder: &Path, from: u32, to: u32) -> io::Result<()> {
    const PCI_EXPRESS: u64 = 2;
    const ENABLED: u64 = 1;
    let properties = [
        ("type", PCI_EXPRESS),
        ("node_from", from.into()),
        ("node_to", to.into()),
        ("weight", 20),
        ("max_bandwidth", 64_000),
        ("flags", ENABLED),
    ];
    write_properties(folder, &properties)
}
