//! How a program's text is found and read, and what is said about a faulty one.

use crate::harness::prelude::*;

cases![
    untidy_text_builds_like_clean_text,
    includes_come_from_the_map_and_from_folders,
    a_literal_holds_the_bytes_of_its_file,
    a_defined_number_keeps_its_type_and_value,
    a_typedef_can_make_a_pointer_parameter_const,
    fast_math_is_announced_and_stays_close,
    an_error_names_the_users_own_line,
    what_is_not_supported_is_named,
    double_is_refused_by_name_on_a_device_without_it,
    an_extension_builds_exactly_where_its_macro_is_defined,
];

/// Runs one work-item of the kernel `answer`, and checks what it writes.
pub(super) fn expect_answer(cx: &Context, program: &Program, due: u32) -> Outcome {
    let (kernel, queue) = (cx.kernel(program, "answer")?, cx.queue()?);
    let out = queue.upload(&[0u32])?;
    // SAFETY: the kernel writes only the first element.
    unsafe { queue.launch(&kernel, Grid::linear(1), (&out,))? };
    expect(&queue, &out, &[due])
}

fn expect_refusal(cx: &Context, program: &Program, parts: &[&str]) -> Outcome {
    assert_fails_with(cx.device()?.build(program), ErrorKind::Build, parts);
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

fn a_literal_holds_the_bytes_of_its_file(cx: &Context) -> Outcome {
    let folder = tempfile::tempdir()?;
    // Latin-1, UTF-8, half a character, the last character of all, and what C once took for `|`.
    let bytes = b"gr\xfc\xdf \xc3\xbc \xe5\xa4 \xf4\x8f\xbf\xbf ??!";
    let header = [
        b"#define QUOTE(x) #x\n#define LETTER '\xfc'\nconstant char text[] = \"".as_slice(),
        bytes,
        b"\" QUOTE(\xe9) \"\\e\";",
    ];
    std::fs::write(folder.path().join("latin.h"), header.concat())?;
    let source = "#include \"latin.h\"
        kernel void copy(global char *out) {
            for (int i = 0; i < min((int)sizeof text, 32); i++) out[i] = text[i];
            out[31] = LETTER;
        }";
    let program = Program::portable(source).include_dir(folder.path());
    let (kernel, queue) = (cx.kernel(&program, "copy")?, cx.queue()?);
    let out = queue.upload(&[1u8; 32])?;
    // SAFETY: the kernel writes at most 32 bytes.
    unsafe { queue.launch(&kernel, Grid::linear(1), (&out,))? };
    let mut due = [bytes.as_slice(), b"\xe9\x1b\0"].concat();
    due.resize(31, 1);
    due.push(0xfc);
    expect(&queue, &out, &due)
}

fn a_defined_number_keeps_its_type_and_value(cx: &Context) -> Outcome {
    let floats = [
        2.0,
        -0.0,
        0.1,
        1e-30,
        f32::MIN,
        f32::INFINITY,
        f32::NEG_INFINITY,
    ];
    let mut checks = vec![
        "10 * (1 / F0) == 5 && 10 * (1 / WHOLE) == 5 && 1-F4 > 0".to_owned(),
        "isnan(NO_NUMBER) && sizeof(NO_NUMBER) == 4".into(),
        "sizeof(WHOLE) == sizeof(1.0) && sizeof(ENDLESS) == sizeof(1.0) && isinf(ENDLESS)".into(),
        "TENTH == 0.1 && LEAST < 0 && LEAST == LONG_MIN".into(),
        "sizeof(JOIN(float, WIDTH)) == 16 && TEXT == 6 && YES".into(),
    ];
    let mut program = Program::portable(
        "#define PASTE(a, b) a##b
         #define JOIN(a, b) PASTE(a, b)
         kernel void answer(global uint *out) {
             #include \"checks.h\"
         }",
    );
    for (index, value) in floats.iter().enumerate() {
        let (name, bits) = (format!("F{index}"), value.to_bits());
        checks.push(format!(
            "sizeof({name}) == 4 && as_uint((float){name}) == {bits}"
        ));
        program = program.define(&name, value);
    }
    let failures =
        (checks.iter().enumerate()).map(|(bit, check)| format!("*out |= !({check}) << {bit};\n"));
    let program = (program.include("checks.h", &failures.collect::<String>()))
        .define("NO_NUMBER", f32::NAN)
        .define("WHOLE", 2.0f64)
        .define("ENDLESS", f64::INFINITY)
        .define("TENTH", 0.1f64)
        .define("LEAST", i64::MIN)
        .define("WIDTH", 4usize)
        .define("TEXT", format_args!("({} * 3)", floats[0]))
        .define("YES", true);
    expect_answer(cx, &program, 0)
}

fn a_typedef_can_make_a_pointer_parameter_const(cx: &Context) -> Outcome {
    let source = "typedef global uint *const Fixed;
        typedef global const uint *Input;
        kernel void add(Fixed sum, const Input a, const global uint b[const],
                        global const uint (*const c)[1]);
        kernel void add(Fixed sum, const Input a, const global uint b[const],
                        global const uint (*const c)[1]) { *sum = *a + *b + **c; }";
    let (kernel, queue) = (cx.kernel(&Program::portable(source), "add")?, cx.queue()?);
    let (sum, terms) = (
        queue.upload(&[0u32; 2])?,
        queue.upload(&[0u32, 1, 20, 300])?,
    );
    let args = (
        &sum.slice(1..)?,
        &terms.slice(1..)?,
        &terms.slice(2..)?,
        &terms.slice(3..)?,
    );
    // SAFETY: the kernel uses only the first element of each slice.
    unsafe { queue.launch(&kernel, Grid::linear(1), args)? };
    expect(&queue, &sum, &[0, 321])
}

fn fast_math_is_announced_and_stays_close(cx: &Context) -> Outcome {
    let source = "kernel void answer(global uint *out) {
        float x = *out + 2, sum = 0;
        for (int i = 0; i < 100; i++) sum += sqrt(x * x) / 3;
    #ifdef __FAST_RELAXED_MATH__
        *out = sum * 10;
    #endif
    }";
    expect_answer(cx, &Program::portable(source).fast_math(true), 666)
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
    let wide = Program::portable("kernel void k(global long long *p) {}");
    expect_refusal(cx, &wide, &["long long", "not supported"])?;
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

fn an_extension_builds_exactly_where_its_macro_is_defined(cx: &Context) -> Outcome {
    for (extension, statement) in [
        ("cl_khr_int64_base_atomics", "atom_add(p, 1L);"),
        ("cl_khr_int64_extended_atomics", "atom_max(p, 1L);"),
        ("cl_khr_fp64", "*p = (double)*p / 3;"),
        ("cl_khr_fp16", "*p = (half)*p / 3;"),
        ("cl_khr_subgroups", "*p = get_sub_group_id();"),
    ] {
        let builds = |source: String| match cx.device()?.build(&Program::portable(&source)) {
            Err(error) if error.kind() == ErrorKind::Build => Ok(false),
            other => cx.supported(other).map(|_| true),
        };
        let is_defined = builds(format!(
            "#ifndef {extension}\n#error\n#endif\nkernel void k() {{}}"
        ))?;
        let works = builds(format!("kernel void k(global long *p) {{ {statement} }}"))?;
        assert_eq!(is_defined, works, "{extension}");
    }
    Ok(())
}
