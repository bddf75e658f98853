//! How a program's text is found and read, and what is said about a faulty one.

use crate::harness::prelude::*;

cases![
    untidy_text_builds_like_clean_text,
    includes_come_from_the_map_and_from_folders,
    an_error_names_the_users_own_line,
    what_is_not_supported_is_named,
    double_is_refused_by_name_on_a_device_without_it,
];

/// Runs one work-item of the kernel `answer`, and checks what it writes.
fn expect_answer(cx: &Context, program: &Program, due: u32) -> Outcome {
    let (kernel, queue) = (
        cx.supported(cx.build(program)?.kernel("answer"))?,
        cx.queue()?,
    );
    let out = queue.upload(&[0u32])?;
    // SAFETY: the kernel writes only the first element.
    unsafe { queue.launch(&kernel, Grid::linear(1), (&out,))? };
    expect(&queue, &out, &[due])
}

fn expect_refusal(cx: &Context, program: &Program, parts: &[&str]) -> Outcome {
    assert_mentions(
        &assert_fails(cx.device()?.build(program), ErrorKind::Build),
        parts,
    );
    Ok(())
}

fn untidy_text_builds_like_clean_text(cx: &Context) -> Outcome {
    let source = "\u{feff}#define TEN \\\r\n 10 // größer 大\r\n\
                  /* é */ kernel void answer(global uint *out) {\r\n\t*out = TEN + __LINE__; }// end";
    expect_answer(cx, &Program::portable(source), 14)
}

fn includes_come_from_the_map_and_from_folders(cx: &Context) -> Outcome {
    let folder = tempfile::tempdir()?;
    std::fs::create_dir(folder.path().join("sub"))?;
    std::fs::write(folder.path().join("sub/outer.h"), "#include \"beside.h\"\n")?;
    std::fs::write(
        folder.path().join("sub/beside.h"),
        b"#pragma once\nenum { TENS = 20 }; // \xe9\n",
    )?;
    let source = "#include <sub/outer.h>\n#include \"sub/beside.h\"\n#include \"given.h\"\n\
                  SIGNATURE(answer) { *out = HUNDREDS + TENS + 3; }";
    let program = Program::portable(source)
        .include(
            "given.h",
            "#define SIGNATURE(name) kernel void name(global uint *out)",
        )
        .include_dir(folder.path())
        .define("HUNDREDS", 100);
    expect_answer(cx, &program, 123)
}

fn an_error_names_the_users_own_line(cx: &Context) -> Outcome {
    let source = "#include \"part.h\"\n\nkernel void k(global int *out) {\n    *out = missing;\n}";
    let with_part = |text| Program::portable(source).include("part.h", text);
    expect_refusal(cx, &with_part("\n\n\n"), &["source:4:12", "missing"])?;
    expect_refusal(
        cx,
        &with_part("\nvoid f(flaot x);"),
        &["part.h:2:8", "flaot"],
    )
}

fn what_is_not_supported_is_named(cx: &Context) -> Outcome {
    let image = Program::portable("kernel void k(image2d_t picture) {}");
    expect_refusal(cx, &image, &["image2d_t", "not supported"])?;
    let recursive =
        Program::portable("int f(int n) { return f(n); } kernel void k(void) { f(1); }");
    expect_refusal(cx, &recursive, &["recursion", "not supported"])
}

fn double_is_refused_by_name_on_a_device_without_it(cx: &Context) -> Outcome {
    let program =
        Program::portable("kernel void answer(global uint *out) { *out = sizeof(double); }");
    if cx.device()?.info().double() {
        expect_answer(cx, &program, 8)
    } else {
        expect_refusal(cx, &program, &["`double` is not supported"])
    }
}
