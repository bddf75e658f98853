//! Exit, fork, and what an idle library costs.

use crate::harness::prelude::*;

cases![
    exit_with_kernels_in_flight_is_clean,
    #[cfg(unix)]
    exit_runs_the_host_functions_that_are_owed,
    exit_does_not_wait_for_what_stands_behind_a_signal,
    exit_is_clean_while_other_threads_use_and_drop_devices,
    #[cfg(unix)]
    every_use_after_fork_is_an_error_and_the_parent_goes_on,
    #[cfg(unix)]
    a_fork_before_the_first_use_leaves_the_child_free,
    #[cfg(target_os = "linux")]
    no_thread_wakes_once_nothing_is_pending,
];

/// With its cache off, PoCL compiles on its own thread when a kernel is first launched.
fn exit_with_kernels_in_flight_is_clean(cx: &Context) -> Outcome {
    cx.subprocess(&[("POCL_KERNEL_CACHE", "0")], || {
        let (queue, kernels) = (cx.queue()?, cx.kernels()?);
        let data = filled(&queue, 1)?;
        (0..20).try_for_each(|_| kernels.step(&queue, &data, 3, 1))?;
        drop(queue.download(&data)?);
        Ok(queue.flush()?)
    })
}

#[cfg(unix)]
fn exit_runs_the_host_functions_that_are_owed(cx: &Context) -> Outcome {
    const FOLDER: &str = "POLYQUEUE_CONFORMANCE_RECORDS";
    let scratch = Scratch::new(FOLDER)?;
    let folder: &str = &scratch.path;
    cx.subprocess(&[(FOLDER, folder)], || {
        std::fs::create_dir(folder)?;
        let (queue, kernels) = (cx.queue()?, cx.kernels()?);
        let data = filled(&queue, 1)?;
        for record in 0..20 {
            kernels.slow_step(&queue, &data, 1, 1)?;
            let path = format!("{folder}/{record}");
            queue.host_fn(move || Ok(std::fs::write(path, "saved")?))?;
        }
        Ok(())
    })?;
    assert_eq!(std::fs::read_dir(folder)?.count(), 20);
    Ok(())
}

fn exit_does_not_wait_for_what_stands_behind_a_signal(cx: &Context) -> Outcome {
    cx.subprocess(&[], || {
        let queue = cx.queue()?;
        queue.wait_signal(&queue.device().signal(0u32)?, 1)?;
        filled(&queue, 1)?;
        queue.host_fn(|| std::process::abort())?;
        queue.record()?.on_complete(|_| std::process::abort());
        Ok(())
    })
}

fn exit_is_clean_while_other_threads_use_and_drop_devices(cx: &Context) -> Outcome {
    cx.subprocess(&[], || {
        let (started, sender) = Mailbox::pair();
        for _ in 0..3 {
            let (info, sender) = (cx.device()?.info().clone(), sender.clone());
            std::thread::spawn(move || -> polyqueue::Result<()> {
                loop {
                    let queue = info.open(&Options::new())?.queue()?;
                    sender.post(fetch(&queue, &filled(&queue, 1)?)?);
                }
            });
        }
        for _ in 0..4 {
            assert_same(&started.take()?, &[1; LEN]);
        }
        Ok(())
    })
}

/// Runs `check` in a forked child, and returns whether it held there.
#[cfg(unix)]
fn holds_after_fork(check: impl FnOnce() -> bool) -> bool {
    // SAFETY: the child only calls the library, which is what is under test, and leaves by `_exit`.
    // The alarm ends it if it hangs.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(PATIENCE.as_secs() as u32);
            let held = std::panic::catch_unwind(std::panic::AssertUnwindSafe(check));
            libc::_exit(i32::from(!held.unwrap_or(false)));
        }
        let mut status = 1;
        child > 0 && libc::waitpid(child, &mut status, 0) == child && status == 0
    }
}

#[cfg(unix)]
fn every_use_after_fork_is_an_error_and_the_parent_goes_on(cx: &Context) -> Outcome {
    cx.subprocess(&[], || {
        let queue = cx.device()?.queue()?;
        let (data, gate) = (filled(&queue, 1)?, cx.gate(&queue)?);
        let mut result = queue.download(&data)?;
        assert!(holds_after_fork(|| {
            let uses = [
                queue.fill(&data, 2),
                queue.flush(),
                queue.finish(),
                queue.alloc::<u32>(LEN).map(drop),
                queue.device().queue().map(drop),
                queue.device().finish(),
                queue.device().build(&Kernels::program()).map(drop),
                result.event().is_complete().map(drop),
                pollster::block_on(result.event().clone()),
                result.wait().map(drop),
                Device::open_default().map(drop),
            ];
            let names_fork = |e: &polyqueue::Error| e.to_string().contains("fork");
            uses.iter().all(|used| used.as_ref().is_err_and(names_fork))
        }));
        let handles = (queue.clone(), filled(&queue, 2)?, queue.device().queue()?);
        assert!(holds_after_fork(|| {
            drop(handles);
            true
        }));
        gate.open();
        assert_same(&result.wait()?, &[1; LEN]);
        Ok(())
    })
}

#[cfg(unix)]
fn a_fork_before_the_first_use_leaves_the_child_free(cx: &Context) -> Outcome {
    cx.subprocess(&[], || {
        let job = || {
            let queue = cx.queue()?;
            expect_all(&queue, &filled(&queue, 1)?, 1)
        };
        assert!(holds_after_fork(|| job().is_ok()));
        Ok(())
    })
}

/// How often the threads other than the main one have been switched out.
#[cfg(target_os = "linux")]
fn context_switches() -> Outcome<u64> {
    let mut switches = 0;
    for task in std::fs::read_dir("/proc/self/task")? {
        let task = task?;
        if task.file_name() != *std::process::id().to_string() {
            let status = std::fs::read_to_string(task.path().join("status")).unwrap_or_default();
            let counts = status
                .lines()
                .filter_map(|l| l.split_once("ctxt_switches:"));
            switches += counts
                .flat_map(|(_, n)| n.trim().parse::<u64>())
                .sum::<u64>();
        }
    }
    Ok(switches)
}

/// On the host, because a driver's own threads wake when they like.
#[cfg(target_os = "linux")]
fn no_thread_wakes_once_nothing_is_pending(cx: &Context) -> Outcome {
    cx.subprocess(&[], || {
        let host = cx.host()?;
        let queue = host.queue()?;
        let data = filled(&queue, 1)?;
        sleep_on(&queue, MOMENT)?;
        host.kernels()?.step(&queue, &data, 10, 2)?;
        assert_same(&pollster::block_on(queue.download(&data)?)?, &[12; LEN]);
        if context_switches()? == 0 {
            return skip("this system does not count context switches");
        }
        eventually("all threads sleep", || {
            let before = context_switches()?;
            std::thread::sleep(Duration::from_millis(300));
            Ok(context_switches()? == before)
        })
    })
}
