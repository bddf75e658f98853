//! Running out of memory, on a host whose address space is limited.
#![cfg(target_os = "linux")]

use std::thread::sleep;
use std::time::Duration;

use polyqueue::{Device, ErrorKind, Grid, Program, Queue};

use super::{PATIENCE, child, host, kernel, launch};

const MIB: usize = 1 << 20;

/// Runs `body` in a process that has `room` bytes for buffers, beside some for threads.
fn with_room(room: usize, body: impl FnOnce(&Device, &Queue)) {
    let ended = child::run(|| {
        #[cfg(target_env = "gnu")]
        // SAFETY: the call only sets a limit. Each further arena would take 64 MiB of the room.
        unsafe {
            libc::mallopt(libc::M_ARENA_MAX, 1)
        };
        let device = host(PATIENCE);
        let pages = std::fs::read_to_string("/proc/self/statm").unwrap();
        let pages: usize = pages.split(' ').next().unwrap().parse().unwrap();
        // SAFETY: the calls only read their arguments.
        unsafe {
            let bytes = (pages * libc::sysconf(libc::_SC_PAGESIZE) as usize + room) as libc::rlim_t;
            let limit = libc::rlimit {
                rlim_cur: bytes,
                rlim_max: bytes,
            };
            assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &limit), 0);
        }
        body(&device, &device.queue().unwrap());
    });
    assert_eq!(ended.status, Some(0), "{}", ended.output);
}

fn touch(queue: &Queue, bytes: usize) {
    let buffer = queue.alloc::<u8>(bytes).unwrap();
    queue.fill(&buffer.slice(..1).unwrap(), 1).unwrap();
}

#[test]
fn ever_larger_buffers_fit_while_another_queue_streams_kernels() {
    with_room(1100 * MIB, |device, queue| {
        let nap = kernel(device, "nap", || sleep(Duration::from_millis(20)));
        let busy = device.queue().unwrap();
        (0..1000).for_each(|_| launch(&busy, &nap));
        (3..=9).for_each(|hundreds| touch(queue, hundreds * 100 * MIB));
        assert!(!busy.record().unwrap().is_complete().unwrap());
        child::leave(0);
    });
}

#[test]
fn temporaries_behind_slow_host_functions_wait_for_room() {
    with_room(400 * MIB, |_, queue| {
        for _ in 0..20 {
            // Longer than an allocation waits before it asks the driver.
            let pause = || {
                sleep(Duration::from_millis(150));
                Ok(())
            };
            queue.host_fn(pause).unwrap();
            touch(queue, 64 * MIB);
        }
        queue.finish().unwrap();
    });
}

#[test]
fn buffers_leave_room_for_the_threads_that_work_on_them() {
    with_room(400 * MIB, |_, queue| {
        let all: Vec<_> = std::iter::from_fn(|| queue.alloc::<u8>(MIB).ok()).collect();
        assert!(all.len() > 200, "{}", all.len());
        queue.host_fn(|| Ok(())).unwrap();
        queue.fill(&all[0], 1).unwrap();
        queue.finish().unwrap();
    });
}

#[test]
fn out_of_memory_gives_the_figures() {
    with_room(400 * MIB, |_, queue| {
        let _live = queue.alloc::<u8>(256 * MIB).unwrap();
        let error = queue.alloc::<u8>(200 * MIB).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        let figures = format!(
            "no room for {} bytes: live buffers take {}",
            200 * MIB,
            256 * MIB
        );
        assert!(error.to_string().contains(&figures), "{error}");
    });
}

#[test]
fn a_large_buffer_goes_back_though_nobody_waits_or_allocates() {
    let device = host(PATIENCE);
    let queue = device.queue().unwrap();
    let program = Program::portable("kernel void nap(global uchar *data) {}")
        .host_kernel("nap", |_| sleep(Duration::from_millis(300)));
    let nap = device.build(&program).unwrap().kernel("nap").unwrap();
    // More than a device keeps for reuse. It is never touched, and so takes no real memory.
    let Ok(buffer) = queue.alloc::<u8>((device.info().memory() / 7) as usize) else {
        return eprintln!("skipped: this system does not overcommit");
    };
    // SAFETY: the kernel touches no memory.
    unsafe { queue.launch(&nap, Grid::linear(1), (buffer,)) }.unwrap();
    let began = std::time::Instant::now();
    while device.memory_usage().reserved > 0 {
        assert!(began.elapsed() < PATIENCE);
        sleep(Duration::from_millis(10));
    }
}
