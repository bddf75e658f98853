//! Allocation, the pool, and running out.

use crate::harness::prelude::*;

cases![
    zeros_are_zero_in_memory_that_was_used_before,
    memory_that_was_never_written_can_be_read,
    live_buffers_never_share_memory,
    a_buffer_above_the_devices_limit_is_refused_with_both_sizes,
    a_length_whose_size_overflows_is_refused,
    bytes_beyond_4_gib_are_not_those_below,
    #[cfg(target_os = "linux")]
    ever_larger_buffers_fit_one_at_a_time,
    #[cfg(target_os = "linux")]
    running_out_of_memory_fails_no_queue,
    #[cfg(target_os = "linux")]
    the_pool_gives_up_its_memory_before_an_allocation_fails,
    #[cfg(target_os = "linux")]
    memory_that_finished_work_still_holds_is_reclaimed,
    #[cfg(target_os = "linux")]
    the_pool_gives_up_its_memory_before_a_copy_fails,
    #[cfg(target_os = "linux")]
    another_openings_pool_is_freed_before_an_allocation_fails,
];

fn zeros_are_zero_in_memory_that_was_used_before(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    for _ in 0..4 {
        drop(filled(&queue, u32::MAX)?);
        queue.finish()?;
        expect_all(&queue, &queue.zeros::<u32>(LEN)?, 0)?;
    }
    Ok(())
}

fn memory_that_was_never_written_can_be_read(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    assert_eq!(fetch(&queue, &queue.alloc::<u32>(777)?)?.len(), 777);
    Ok(())
}

fn live_buffers_never_share_memory(cx: &Context) -> Outcome {
    let (queue, mut random) = (cx.queue()?, fastrand::Rng::with_seed(cx.seed()));
    let mut live: Vec<(Buffer<u32>, u32)> = Vec::new();
    for id in 0..300 {
        let scale = 2 << random.u32(..13);
        let buffer = queue.alloc(random.usize(1..scale))?;
        queue.fill(&buffer, id)?;
        live.push((buffer, id));
        if live.len() > 40 {
            let (buffer, id) = live.swap_remove(random.usize(..live.len()));
            expect_all(&queue, &buffer, id)?;
        }
    }
    live.iter()
        .try_for_each(|(b, id)| expect_all(&queue, b, *id))
}

fn a_buffer_above_the_devices_limit_is_refused_with_both_sizes(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let limit = queue.device().info().max_allocation();
    let Ok(bytes) = usize::try_from(limit + 1) else {
        return skip("the device's limit is beyond this machine's addresses");
    };
    let error = assert_fails(queue.alloc::<u8>(bytes), ErrorKind::OutOfMemory);
    assert_mentions(&error, &[&bytes.to_string(), &limit.to_string()]);
    expect_all(&queue, &filled(&queue, 1)?, 1)
}

fn a_length_whose_size_overflows_is_refused(cx: &Context) -> Outcome {
    let (queue, device) = (cx.queue()?, cx.device()?);
    for len in [usize::MAX / 4 + 2, usize::MAX / 4, usize::MAX] {
        assert_fails(queue.alloc::<u32>(len), ErrorKind::OutOfMemory);
        assert_fails(queue.zeros::<u32>(len), ErrorKind::OutOfMemory);
        assert_fails(device.pinned::<u32>(len), ErrorKind::OutOfMemory);
    }
    expect_all(&queue, &filled(&queue, 1)?, 1)
}

/// Some drivers accept such a buffer and then index it with 32 bits.
fn bytes_beyond_4_gib_are_not_those_below(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (info, far) = (queue.device().info(), 1usize << 30);
    let fits = info.max_allocation() > 5 << 30 && info.memory() > 12 << 30;
    cx.require(fits, "room for a buffer above 4 GiB")?;
    let data = match queue.alloc::<u32>(far + LEN) {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => return skip(error.to_string()),
        data => data?,
    };
    let (low, high) = (data.slice(..LEN)?, data.slice(far..)?);
    queue.fill(&low, 1)?;
    queue.write(&high, &[2; LEN])?;
    cx.kernels()?.step(&queue, &high, 10, 3)?;
    expect_all(&queue, &low, 1)?;
    expect_all(&queue, &high, 23)
}

/// Lets this process map only `more` bytes beyond what it has, which makes the host a small device.
#[cfg(target_os = "linux")]
fn limit_address_space(more: u64) -> Outcome {
    let kib = process_status("VmSize")?;
    let bytes = (kib * 1024 + more) as libc::rlim_t;
    let limit = libc::rlimit {
        rlim_cur: bytes,
        rlim_max: bytes,
    };
    // SAFETY: the call only reads `limit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
    Ok(())
}

/// A driver that allocates at a buffer's first use may abort there, as PoCL does.
#[cfg(target_os = "linux")]
fn ever_larger_buffers_fit_one_at_a_time(cx: &Context) -> Outcome {
    cx.subprocess(&[("MALLOC_ARENA_MAX", "1")], || {
        let queue = cx.queue()?;
        let info = queue.device().info();
        let fits = info.kind() == polyqueue::DeviceKind::Cpu && info.max_allocation() >= 700 << 20;
        cx.require(fits, "buffers of 700 MiB in the host's memory")?;
        expect_all(&queue, &filled(&queue, 1)?, 1)?;
        limit_address_space(1100 << 20)?;
        for hundreds in 3..=7 {
            let buffer = queue.alloc::<u32>((hundreds * 100) << 18)?;
            queue.fill(&buffer.slice(..LEN)?, 2)?;
        }
        Ok(queue.finish()?)
    })
}

/// Gives `check` a queue on the host and buffers of 64 MiB, beside which no other fits. Filling a
/// real device would starve the cases that run beside this one.
#[cfg(target_os = "linux")]
fn on_a_full_host(cx: &Context, check: fn(&Queue, Vec<Buffer<u8>>) -> Outcome) -> Outcome {
    cx.subprocess(&[("MALLOC_ARENA_MAX", "1")], || {
        let queue = cx.host()?.queue()?;
        expect_all(&queue, &filled(&queue, 1)?, 1)?;
        limit_address_space((4 * 64 + 48) << 20)?;
        let mut all = Vec::new();
        while all.len() < 8 {
            match queue.alloc(64 << 20) {
                Ok(buffer) => all.push(buffer),
                refused => {
                    assert_fails(refused, ErrorKind::OutOfMemory);
                    return check(&queue, all);
                }
            }
        }
        skip("this system does not enforce a limit on the address space")
    })
}

#[cfg(target_os = "linux")]
fn running_out_of_memory_fails_no_queue(cx: &Context) -> Outcome {
    on_a_full_host(cx, |queue, all| {
        let data = all[0].slice(..LEN)?;
        queue.fill(&data, 3)?;
        assert_fails(queue.zeros::<u8>(64 << 20), ErrorKind::OutOfMemory);
        expect_all(queue, &data, 3)
    })
}

#[cfg(target_os = "linux")]
fn the_pool_gives_up_its_memory_before_an_allocation_fails(cx: &Context) -> Outcome {
    on_a_full_host(cx, |queue, all| {
        drop(all);
        let end = queue.alloc::<u8>(160 << 20)?.slice((160 << 20) - LEN..)?;
        queue.fill(&end, 3)?;
        expect_all(queue, &end, 3)
    })
}

#[cfg(target_os = "linux")]
fn the_pool_gives_up_its_memory_before_a_copy_fails(cx: &Context) -> Outcome {
    on_a_full_host(cx, |queue, mut all| {
        let (data, mut bytes) = (all.remove(0).slice(..4 << 20)?, vec![7; 4 << 20]);
        let crumbs: Vec<_> = std::iter::from_fn(|| queue.alloc::<u8>(2 << 20).ok()).collect();
        drop((all, crumbs));
        queue.write(&data, &bytes)?;
        bytes.fill(0);
        queue.read(&data, &mut bytes)?;
        assert!(bytes.iter().all(|&byte| byte == 7));
        Ok(())
    })
}

#[cfg(target_os = "linux")]
fn memory_that_finished_work_still_holds_is_reclaimed(cx: &Context) -> Outcome {
    on_a_full_host(cx, |queue, all| {
        drop(all);
        for round in 0..20 {
            queue.fill(&queue.alloc::<u8>(64 << 20)?.slice(..LEN)?, round)?;
        }
        expect_all(queue, &filled(queue, 1)?, 1)
    })
}

#[cfg(target_os = "linux")]
fn another_openings_pool_is_freed_before_an_allocation_fails(cx: &Context) -> Outcome {
    on_a_full_host(cx, |queue, all| {
        drop(all);
        let second = queue.device().info().open(&Options::new())?.queue()?;
        let end = second.alloc::<u8>(160 << 20)?.slice((160 << 20) - LEN..)?;
        second.fill(&end, 3)?;
        expect_all(&second, &end, 3)
    })
}
