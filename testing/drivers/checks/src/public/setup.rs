//! Finding and opening a device, and its limits.

use std::sync::Barrier;

use polyqueue::{Backend, Device, ErrorKind, Result};

use super::rig::{Rig, expect_error};
use crate::raw::Raw;

crate::scenarios![
    list_what_is_found,
    list_identifiers,
    open_from_eight_threads,
    do_without_profiling,
    allocate_beyond_4_gib,
    open_without_a_compiler,
    keep_the_programs_own_device
];

fn list_what_is_found() -> Result<()> {
    for skipped in polyqueue::devices().skipped {
        println!("skipped {skipped}");
    }
    let rig = Rig::open()?;
    println!("opened {}", rig.device.info());
    println!("driver {}", rig.device.info().driver());
    rig.step(&rig.queue, &rig.buffer, 1)?;
    rig.expect_steps([1])
}

fn list_identifiers() -> Result<()> {
    let backend = Device::open_default()?.info().backend();
    let found = polyqueue::devices().found;
    for info in found.iter().filter(|info| info.backend() == backend) {
        let uuid = info.uuid().map(|bytes| bytes.escape_ascii().to_string());
        let (uuid, address) = (uuid.as_deref(), info.pci_address());
        let [uuid, address] = [uuid, address].map(|text| text.unwrap_or("none"));
        println!("device {}: {uuid} at {address}", info.index());
    }
    Ok(())
}

fn open_from_eight_threads() -> Result<()> {
    let start = Barrier::new(8);
    std::thread::scope(|scope| {
        let open = || {
            start.wait();
            Device::open_default()
        };
        for thread in [(); 8].map(|()| scope.spawn(open)) {
            assert!(thread.join().unwrap()?.info().name().contains("simulated"));
        }
        Ok(())
    })
}

fn do_without_profiling() -> Result<()> {
    let rig = Rig::open()?;
    assert!(!rig.device.info().profiling());
    expect_error(ErrorKind::Unsupported, rig.queue.set_profiling(true));
    expect_error(ErrorKind::Unsupported, rig.queue.timestamp());
    rig.step(&rig.queue, &rig.buffer, 1)?;
    rig.expect_steps([1])
}

/// The buffer is right at both ends, or is refused with its size and the limit.
fn allocate_beyond_4_gib() -> Result<()> {
    const BEYOND: usize = 1 << 30;
    let rig = Rig::open()?;
    let (bytes, limit) = ((BEYOND + 1) * 4, rig.device.info().max_allocation());
    let allocated = rig.queue.alloc::<u32>(BEYOND + 1);
    if bytes as u64 > limit {
        let message = expect_error(ErrorKind::OutOfMemory, allocated).to_string();
        assert!(
            [bytes as u64, limit]
                .iter()
                .all(|n| message.contains(&n.to_string())),
            "{message}"
        );
        return Ok(());
    }
    let buffer = allocated?;
    let ends = [(buffer.slice(..1)?, 1), (buffer.slice(BEYOND..)?, 2)];
    for (end, value) in &ends {
        rig.queue.write(end, &[*value])?;
        rig.step(&rig.queue, end, 1)?;
    }
    for (end, value) in &ends {
        assert_eq!(rig.queue.download(end)?.wait()?, [value * 3 + 1]);
    }
    Ok(())
}

fn open_without_a_compiler() -> Result<()> {
    // SAFETY: the process has no other thread yet.
    unsafe {
        std::env::set_var("POLYQUEUE_HIPRTC_LIBRARY", "libabsent.so");
        std::env::set_var("POLYQUEUE_BACKEND", "hip,host");
    }
    let device = Device::open_default()?;
    assert_eq!(device.info().backend(), Backend::Host);
    let reason = device.skipped()[0].reason.to_string();
    assert!(reason.contains("no run-time compiler"), "{reason}");
    Ok(())
}

/// The program makes another device current between our calls, and expects it to stay so.
fn keep_the_programs_own_device() -> Result<()> {
    let (rig, hip) = (Rig::open()?, Raw::open("POLYQUEUE_HIP_LIBRARY"));
    hip.ok("hipSetDevice", &[1]);
    rig.step(&rig.queue, &rig.buffer, 1)?;
    rig.expect_steps([1])?;
    assert_eq!(hip.make("hipGetDevice", &[], &[]), 1);
    Ok(())
}
