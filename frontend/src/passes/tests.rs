//! What each pass and each printer makes of a small program in `tests/snapshots`. After a change,
//! `UPDATE_EXPECT=1` writes the snapshots anew, for review.

use std::fs;
use std::path::{Path, PathBuf};

use expect_test::expect_file;

use super::{LOWERINGS, for_target};
use crate::abi::Target;
use crate::ir::Program;
use crate::source::Files;
use crate::{Dialect, Features, Input, OpenClDialect, lower, print, read};

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/snapshots")
        .join(name)
}

/// The inputs do not end in `.cl`, which would make CI build them for every vendor.
fn parsed(name: &str) -> Program {
    let source = fs::read_to_string(path(&format!("{name}.in")));
    let input = Input {
        source: &source.unwrap_or_else(|_| panic!("`{name}` has no snapshot")),
        features: Features::ALL,
        ..Input::default()
    };
    read(&input, &mut Files::default()).unwrap()
}

/// OpenCL C serves as the IR's own notation. NVIDIA's shows a contraction as `fma`.
fn check(name: &str, program: &Program) {
    program.verify().unwrap();
    let text: String = print::opencl::without_preamble(program, OpenClDialect::Nvidia, None);
    expect_file![path(&format!("{name}.out"))].assert_eq(&text);
}

#[test]
fn each_lowering_gives_its_snapshot() {
    for (index, (name, _)) in LOWERINGS.iter().enumerate() {
        let mut program: Program = parsed(name);
        for (_, lowering) in &LOWERINGS[..=index] {
            lowering(&mut program).unwrap();
        }
        check(name, &program);
    }
}

/// A pass that several targets have is shown for the first.
#[test]
fn each_pass_gives_its_snapshot() {
    let mut shown: Vec<&str> = Vec::new();
    let opencl = Target::OpenCl(OpenClDialect::Standard);
    for target in [Target::Host, opencl, Target::Gpu(Dialect::Cuda)] {
        for (index, (name, _)) in for_target(target).iter().enumerate() {
            if shown.contains(name) {
                continue;
            }
            shown.push(name);
            let mut program: Program = lower(parsed(name)).unwrap();
            for (_, pass) in &for_target(target)[..=index] {
                pass(&mut program, target);
            }
            check(name, &program);
        }
    }
}

#[test]
fn each_target_gives_its_snapshot() {
    for target in Target::ALL {
        let mut program: Program = lower(parsed("targets")).unwrap();
        for (_, pass) in for_target(target) {
            pass(&mut program, target);
        }
        let (name, text) = match target {
            Target::OpenCl(dialect) => (
                format!("opencl_{dialect:?}").to_lowercase(),
                print::opencl::print(&program, dialect, None),
            ),
            // The two differ only in their preludes.
            Target::Gpu(_) => (
                "gpu".into(),
                print::cpp::without_prelude(&program, Some(Dialect::Hip)),
            ),
            Target::Host => ("host".into(), print::cpp::without_prelude(&program, None)),
        };
        expect_file![path(&format!("targets.{name}.out"))].assert_eq(&text);
    }
}
