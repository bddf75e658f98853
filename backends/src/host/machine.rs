//! What the operating system says of the processor and the memory.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::sync::LazyLock;

use polyqueue_frontend::SubGroups;

use crate::{DeviceKind, Identity, Properties};

/// The limits of common GPUs, so that what runs on one of them also runs here.
pub const MAX_GROUP_SIZE: usize = 1024;
const LOCAL_MEMORY: usize = 256 << 10;

/// Taken for the size of the memory where the system does not tell.
const ASSUMED_MEMORY: u64 = 4 << 30;

/// The bytes of memory that this process may use.
pub static MEMORY: LazyLock<u64> = LazyLock::new(|| {
    let installed = installed_memory().unwrap_or(ASSUMED_MEMORY);
    installed
        .min(container_memory().unwrap_or(u64::MAX))
        .min(isize::MAX as u64)
});

/// A field of Linux's description of the first core.
pub fn processor(key: &str) -> Option<String> {
    // The kernel writes the file as it is read, slowly, so the other cores are left unread.
    let lines = BufReader::new(File::open("/proc/cpuinfo").ok()?).lines();
    let mut first_core = lines.map_while(Result::ok).take_while(|l| !l.is_empty());
    first_core.find_map(|line| {
        let (name, value) = line.split_once(':')?;
        (name.trim() == key && !value.trim().is_empty()).then(|| value.trim().to_owned())
    })
}

pub fn properties() -> Properties {
    Properties {
        name: processor("model name").unwrap_or_else(|| format!("{} CPU", std::env::consts::ARCH)),
        vendor: processor("vendor_id").unwrap_or_else(|| "unknown".into()),
        driver: concat!("polyqueue ", env!("CARGO_PKG_VERSION")).into(),
        identity: Identity::default(),
        kind: DeviceKind::Cpu,
        memory: *MEMORY,
        max_allocation: *MEMORY / 2,
        compute_units: std::thread::available_parallelism().map_or(1, usize::from),
        max_group_size: MAX_GROUP_SIZE,
        max_group_extent: [MAX_GROUP_SIZE; 3],
        local_memory: LOCAL_MEMORY,
        max_fill_pattern: 128,
        double: true,
        sub_groups: SubGroups::Absent,
        int64_base_atomics: cfg!(target_has_atomic = "64"),
        int64_extended_atomics: cfg!(target_has_atomic = "64"),
        address_bits: usize::BITS,
        profiling: true,
        disjoint_access: true,
        kernel_signals: true,
        live_writes: false,
        signal_writes: true,
        inert_events: false,
        batching: None,
        hardware_queues: usize::MAX,
    }
}

/// The limit of the control group, beyond which Linux kills the process.
fn container_memory() -> Option<u64> {
    [
        "/sys/fs/cgroup/memory.max",
        "/sys/fs/cgroup/memory/memory.limit_in_bytes",
    ]
    .into_iter()
    .find_map(|path| fs::read_to_string(path).ok()?.trim().parse().ok())
}

#[cfg(unix)]
fn installed_memory() -> Option<u64> {
    // SAFETY: `sysconf` only reads a setting.
    let setting = |name| u64::try_from(unsafe { libc::sysconf(name) }).ok();
    setting(libc::_SC_PHYS_PAGES)?.checked_mul(setting(libc::_SC_PAGESIZE)?)
}

#[cfg(windows)]
fn installed_memory() -> Option<u64> {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetPhysicallyInstalledSystemMemory(kibibytes: *mut u64) -> i32;
    }
    let mut kibibytes = 0;
    // SAFETY: the pointer is to a live integer.
    let known = unsafe { GetPhysicallyInstalledSystemMemory(&mut kibibytes) } != 0;
    known.then_some(kibibytes << 10)
}
