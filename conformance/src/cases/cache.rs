//! The cache of compiled programs, with the driver's real binaries.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::harness::prelude::*;

cases![
    a_cached_program_runs_and_a_damaged_one_is_replaced,
    a_changed_include_or_definition_is_another_program,
    builds_at_once_leave_one_whole_entry,
    a_folder_that_cannot_be_used_only_costs_time,
];

const VARIABLE: &str = "POLYQUEUE_CACHE";

/// Builds and runs a program that gives `10 * tens + ones`, and checks that it does.
fn build_and_run(cx: &Context, tens: u32, ones: u32) -> Outcome {
    let source = "#include \"tens.h\"
        kernel void answer(global uint *out) { *out = 10 * TENS + ONES; }";
    let program = Program::portable(source)
        .include("tens.h", &format!("#define TENS {tens}"))
        .define("ONES", ones);
    let kernel = cx.kernel(&program, "answer")?;
    let queue = cx.queue()?;
    let out = queue.zeros::<u32>(1)?;
    // SAFETY: one work-item writes the one element.
    unsafe { queue.launch(&kernel, Grid::linear(1), (&out,))? };
    expect_all(&queue, &out, 10 * tens + ones)
}

/// The files in the cache, of which there must be `count`.
#[track_caller]
fn entries(folder: &Path, count: usize) -> Outcome<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.map(|entry| entry.map(|entry| entry.path()));
    let entries = entries.collect::<Result<Vec<_>, _>>()?;
    if entries.is_empty() {
        return skip("the driver hands out no binaries");
    }
    assert_eq!(entries.len(), count, "{entries:?}");
    Ok(entries)
}

fn a_cached_program_runs_and_a_damaged_one_is_replaced(cx: &Context) -> Outcome {
    cx.require_unchecked("compiled programs")?;
    cx.subprocess_with_path(VARIABLE, |folder| {
        build_and_run(cx, 4, 2)?;
        let path = &entries(folder, 1)?[0];
        // Use renews the time of this very file, where a compilation would put another in its place.
        let entry = File::options().write(true).open(path)?;
        entry.set_modified(SystemTime::UNIX_EPOCH)?;
        build_and_run(&cx.reopen()?, 4, 2)?;
        assert!(entry.metadata()?.modified()? > SystemTime::UNIX_EPOCH);
        assert_eq!(entry.metadata()?.modified()?, path.metadata()?.modified()?);

        let cut = entry.metadata()?.len() - 100;
        entry.set_len(cut)?;
        drop(entry);
        let damaged = fs::read(path)?;
        build_and_run(cx, 4, 2)?;
        assert!(fs::read(&entries(folder, 1)?[0])? != damaged);
        Ok(())
    })
}

fn a_changed_include_or_definition_is_another_program(cx: &Context) -> Outcome {
    cx.require_unchecked("compiled programs")?;
    cx.subprocess_with_path(VARIABLE, |folder| {
        for (tens, ones) in [(4, 2), (5, 2), (4, 3), (4, 2)] {
            build_and_run(cx, tens, ones)?;
        }
        entries(folder, 3).map(drop)
    })
}

fn builds_at_once_leave_one_whole_entry(cx: &Context) -> Outcome {
    cx.require_unchecked("compiled programs")?;
    cx.subprocess_with_path(VARIABLE, |folder| {
        on_threads(2, |_| build_and_run(&cx.reopen()?, 4, 2))?;
        build_and_run(cx, 4, 2)?;
        entries(folder, 1).map(drop)
    })
}

fn a_folder_that_cannot_be_used_only_costs_time(cx: &Context) -> Outcome {
    cx.subprocess_with_path(VARIABLE, |folder| {
        fs::write(folder, "a file")?;
        build_and_run(cx, 4, 2)?;
        assert_eq!(fs::read(folder)?, b"a file");
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            fs::remove_file(folder)?;
            fs::create_dir(folder)?;
            fs::set_permissions(folder, PermissionsExt::from_mode(0o777))?;
            build_and_run(cx, 4, 2)?;
            assert_eq!(fs::read_dir(folder)?.count(), 0, "others can write there");
        }
        Ok(())
    })
}
