use polyqueue_frontend::{Input, OpenClDialect, parse};

use super::{accepted, in_kernel, refused};

#[test]
fn what_is_not_supported_is_named() {
    for (source, name) in [
        ("void f(image2d_depth_t d);", "`image2d_depth_t`"),
        ("struct s { int bits : 3; };", "a bit-field"),
        ("void f(int (*g)(int));", "a pointer to a function"),
        ("void f(int n, ...);", "a variable number of arguments"),
        ("long long f(void);", "`long long`"),
        ("void f(int n) { int a[n]; }", "not an integer constant"),
        (
            "int f(void) { return ({ while (1); 1; }); }",
            "a statement expression",
        ),
        ("void f(void) { asm(\"nop\"); }", "inline assembly"),
        (
            "typedef int v __attribute__((ext_vector_type(5)));",
            "5 lanes",
        ),
        ("#pragma pack(push, named, 1)", "`#pragma pack`"),
        ("void f(int4 v) { v.xyz.hi; }", "a three-lane swizzle"),
        (
            "void g(void); void f(void) { g(); } void g(void) { f(); } kernel void k() { f(); }",
            "recursion",
        ),
        (
            "kernel void a() { local int x; } kernel void b() { a(); }",
            "declares `local` variables",
        ),
    ] {
        assert!(
            refused(source, name).message.ends_with("is not supported"),
            "{source}"
        );
    }
}

#[test]
fn faulty_statements_are_refused() {
    for (statements, part) in [
        ("p[0] = m;", "`m` is not declared"),
        (
            "sub_group_clustered_reduce_add(n, 2);",
            "`sub_group_clustered_reduce_add` is neither declared nor",
        ),
        ("n = min(n, 1u);", "ambiguous"),
        ("dot((float4)0, (float2)0);", "cannot take (float4, float2)"),
        ("atomic_inc(&n);", "cannot take a pointer to private memory"),
        (
            "global int *q = &n;",
            "cannot convert `private int *` to `global int *`",
        ),
        (
            "int *q = p; q = &n;",
            "a generic pointer that can point into two address spaces",
        ),
        ("int *q = n ? p : &n;", "two address spaces"),
        (
            "int *q = p; local int *r = (local int *)q;",
            "a pointer to global memory is cast to local",
        ),
        (
            "int *q = p; q = (int *)((size_t)q + 4);",
            "a generic pointer",
        ),
        (
            "int *q = p; void *r = &q;",
            "where its address space is lost",
        ),
        ("float4 v = (float4)(1, 2, 3);", "needs 4 lanes, not 3"),
        ("float4 v = (float4)((int4)0);", "convert_float4"),
        ("float2 v; v.z;", "has no `.z`"),
        ("float2 v; v.xx = v;", "cannot be assigned"),
        (
            "float2 v; v * 2.0;",
            "cannot take a `float2` and a `double`",
        ),
        ("int4 v; if (v) {}", "cannot be a condition"),
        ("const int c = 1; c++;", "`const`"),
        ("(int)n = 1;", "cannot be assigned"),
        ("int a[2] = {1, 2, 3};", "too many elements"),
        ("int n;", "already defined"),
        ("local int x = 0;", "cannot have an initialiser"),
        ("static int x;", "must be `constant`"),
        ("constant int c = n;", "not constant"),
        ("goto nowhere;", "no label `nowhere`"),
        ("break;", "in no loop"),
        (
            "switch (n) { case 1: case 2 - 1:; }",
            "already has this case",
        ),
        (
            "_Static_assert(sizeof n == 8, \"wide\");",
            "does not hold: wide",
        ),
        ("float4 v; v.xg;", "has no `.xg`"),
        ("enum { A = -1, B = ULONG_MAX };", "no type holds"),
        ("__builtin_trap();", "neither declared nor"),
        (
            "__attribute__((overloadable)) void f(long), f(uint); f(n);",
            "ambiguous",
        ),
        ("return 1;", "cannot convert"),
        ("printf(\"%d %f\", n);", "does not fit"),
        ("n = 1 n = 2;", "expected `;` after `1`"),
        ("n = 08;", "not an integer"),
        ("n = \u{2212}1;", "stray character"),
        ("void f(void); f();", "never defined"),
    ] {
        refused(&in_kernel(statements), part);
    }
}

#[test]
fn images_and_atomics_are_used_only_through_their_functions() {
    for (statements, part) in [
        (
            "write_imagef(i, (int2)0, 1.0f);",
            "cannot take a `read_only` image",
        ),
        (
            "read_imagef(o, (int2)0);",
            "cannot take a `write_only` image",
        ),
        (
            "read_imagef(i, (int4)0);",
            "cannot convert `int4` to `int2`",
        ),
        ("get_image_depth(i);", "cannot take (read_only image2d_t)"),
        (
            "void f(image2d_t); f(o);",
            "cannot convert `write_only image2d_t`",
        ),
        ("image2d_t copy = i;", "only be a parameter or an argument"),
        ("i ? 1 : 2;", "only be a parameter or an argument"),
        ("read_only int n;", "only an image"),
        ("*a = 1;", "only be used through"),
        (
            "atomic_int own; atomic_load(&own);",
            "`global` or `local` memory",
        ),
        ("a[1] + 1;", "only be used through"),
        ("atomic_load_explicit(a);", "cannot take (global int *)"),
        (
            "atomic_fetch_or((global atomic_float *)a, 1);",
            "cannot take",
        ),
    ] {
        let params = "image2d_t i, write_only image2d_t o, global atomic_int *a";
        refused(&format!("kernel void k({params}) {{ {statements} }}"), part);
    }
}

#[test]
fn a_kernel_takes_only_what_a_host_can_pass() {
    for (param, part) in [
        ("int *p", "must be `global`"),
        ("size_t n", "`size_t`"),
        ("bool b", "`bool`"),
        ("global int *global *p", "cannot hold a pointer"),
        ("local pq_signal32 *s", "a signal must be `global`"),
    ] {
        refused(&format!("kernel void k({param}) {{}}"), part);
    }
    refused("kernel void k(global pq_signal64 *s) { *s; }", "`pq_load`");
}

#[test]
fn faulty_directives_are_refused() {
    for (source, part) in [
        ("#if 1", "no `#endif`"),
        ("#if 1\n#else\n#elif 1\n#endif", "belongs to no `#if`"),
        ("#if 1 / 0\n#endif", "divides by zero"),
        ("#error not today", "not today"),
        ("#include <absent.h>", "`absent.h`"),
        ("#define F(a, a) a", "malformed"),
        ("#define F(a) a\nF(1, 2)", "takes 1 arguments, not 2"),
        ("#define F(a) a ## +\nF(x)", "no single token"),
        ("/* open", "not closed"),
    ] {
        refused(source, part);
    }
}

#[test]
fn positions_count_the_lines_as_written() {
    let error = refused(
        "#define A \\\r\n 1\r\n/* é\r\né */ constant int x = \\\n  A + y;",
        "`y`",
    );
    assert_eq!((error.line, error.column), (5, 7));
    let error = refused(
        "#define BAD y\n#line 70 \"made.cl\"\n\nconstant int x = BAD;",
        "`y`",
    );
    assert_eq!(
        (&*error.file, error.line, error.column),
        ("made.cl", 71, 18)
    );
}

#[test]
fn the_drivers_text_keeps_the_users_line_numbers() {
    let text = accepted(&format!(
        "{}{}",
        "\n".repeat(40),
        in_kernel("\n\np[0] = 7;")
    ))
    .opencl(OpenClDialect::Standard);
    assert!(text.contains("#line 41 \"source\"\nkernel"), "{text}");
    let (_, numbered) = text.split_once("#line 43\n").unwrap();
    assert!(numbered.lines().next().unwrap().ends_with("= 7;"), "{text}");
}

#[test]
fn without_double_a_literal_is_a_float() {
    let parse = |source| {
        parse(&Input {
            source,
            ..Input::default()
        })
    };
    let text = parse("constant float size[sizeof(1.5) == 4] = {1.5};")
        .unwrap()
        .opencl(OpenClDialect::Standard);
    assert!(text.contains("1.5f"), "{text}");
    assert!(
        parse("double2 f(void);")
            .unwrap_err()
            .message
            .contains("`double`")
    );
}

#[test]
fn rescanning_follows_the_c_standard() {
    let macros = "#define f(a) a * g\n#define g(a) f(a)\n#define self self + 1\n#define id(x) x\n\
                  #define call(f, ...) f(0, ## __VA_ARGS__)\n#define glue(a, b, c) a ## b ## c\n\
                  #define quote(...) #__VA_ARGS__\n#define show(...) quote(__VA_ARGS__)\n";
    for (written, expanded) in [
        ("f(2)(9)", "2 * 9 * g"),
        ("id(id(self))", "self + 1"),
        ("id(id)(1)", "id(1)"),
        ("call(h) call(h, 1, 2)", "h(0) h(0, 1, 2)"),
        ("glue(1,,3) glue(,,) glue(,2,)", "13 2"),
    ] {
        let text = accepted(&format!(
            "{macros}constant char *constant s = show({written});"
        ))
        .opencl(OpenClDialect::Standard);
        assert!(
            text.contains(&format!("\"{expanded}\"")),
            "{written} gave {text}"
        );
    }
}

/// Drivers would not take the division for a constant.
#[test]
fn a_constant_that_divides_by_zero_has_a_value() {
    let unit = accepted("constant int a = 7 / 0, b = 7 % 0; constant int2 c = 8 / (int2)(2, 0);");
    let text = unit.opencl(OpenClDialect::Standard);
    for value in ["a = 7;", "b = 0;", "c = (int2)(4, 8);"] {
        assert!(text.contains(value), "{text}");
    }
}

#[test]
fn braces_may_follow_any_type_in_parentheses() {
    accepted(&in_kernel(
        "int4 v = (int4)({ n; }); _Static_assert(sizeof (int[]){1, 2, 3} == 12);",
    ));
}

/// Otherwise only some backends' own compilers would refuse these.
#[test]
fn a_built_in_takes_only_the_memory_that_it_is_for() {
    for (statements, part) in [
        (
            "async_work_group_copy(p, p, 1, 0);",
            "between `global` and `local`",
        ),
        (
            "async_work_group_copy(&shared, &n, 1, 0);",
            "between `global` and `local`",
        ),
        (
            "async_work_group_strided_copy(&shared, &shared, 1, 1, 0);",
            "between `global` and `local`",
        ),
        ("prefetch(&shared, 1);", "`prefetch` needs `global`"),
        (
            "pq_load((local pq_signal32 *)&shared);",
            "a signal must be `global`",
        ),
        (
            "pq_store((local pq_signal32 *)&shared, 1);",
            "a signal must be `global`",
        ),
    ] {
        refused(&in_kernel(&format!("local int shared; {statements}")), part);
    }
    accepted(&in_kernel(
        "local int shared; int *to = &shared, *from = p; \
         prefetch(from, 1); async_work_group_copy(to, from, 1, 0);",
    ));
}

#[test]
fn what_only_the_library_may_call_is_unknown() {
    for call in [
        "pq_lane_id()",
        "pq_lane_barrier(n)",
        "pq_device_fence()",
        "pq_atomic_add_real((global float *)p, 1)",
    ] {
        refused(&in_kernel(&format!("{call};")), "neither declared nor");
    }
}

/// Left to the target, the sum of `half`s would be one of their bits.
#[test]
fn a_constant_can_take_a_member_of_a_literal() {
    let unit = accepted(
        "typedef struct { half h; float2 v, unset; } S;
         constant half a = ((S){2}).h + 1;
         constant float b = ((S){2, 3}).v.y + ((S){2, 3}).unset.x;",
    );
    let text = unit.opencl(OpenClDialect::Standard);
    for value in [&format!("a = (ushort){};", 0x4200), "b = 3.0f;"] {
        assert!(text.contains(value), "{text}");
    }
    let pun = "typedef union { ushort bits; half h; } U; constant half a = ((U){1}).h + 1;";
    refused(pun, "not constant");
}

#[test]
fn a_conversion_has_flags_then_a_width_then_a_precision() {
    let printing = |style: &str| in_kernel(&format!("printf(\"%{style}d %s\", n, \"x\");"));
    for style in ["-+ #0", "0-10", "10.", ".05", "-010.3"] {
        accepted(&printing(style));
    }
    for style in ["1-", ".1.1", ".-1", "5 ", "1.2#"] {
        refused(&printing(style), "does not fit its arguments");
    }
}

#[test]
fn what_drivers_refuse_of_events_and_addresses_is_refused() {
    refused(
        &in_kernel("event_t a = 0, b = 0, c = n ? a : b;"),
        "cannot choose an `event_t`",
    );
    let constant =
        |own: &str| format!("struct s {{ int a, b; }}; constant int t[2] = {{0}}; constant {own};");
    for own in [
        "float f = (size_t)&t",
        "double f[] = {(size_t)t + 1}",
        "int i = (int)t",
    ] {
        refused(&constant(own), "cannot convert an address");
    }
    for own in [
        "ulong u = (size_t)t + 1",
        "float f = &t[1] - t",
        "float f = (size_t)&((struct s *)0)->b",
    ] {
        accepted(&constant(own));
    }
}
