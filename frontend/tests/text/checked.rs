//! What can be checked, and what is proved. The conformance suite runs the checked forms.

use polyqueue_frontend::checked::{Checked, Device, Processor};
use polyqueue_frontend::{Features, Input, OpenClDialect, SubGroups, parse};

use super::proofs::Launch;
use super::{accepted, can_fault, checked_forms, in_kernel};

#[track_caller]
fn assert_refused(source: &str, part: &str) {
    let checked = checked_forms(&accepted(source));
    let Some(Err(error)) = checked.kernels.last() else {
        panic!("it can be checked: {source}")
    };
    assert!(error.message.contains(part), "{source}\ngave: {error}");
}

#[test]
fn what_could_lose_or_forge_bounds_is_refused() {
    for (statements, part) in [
        ("*(global int *)(size_t)n = 1;", "made from an integer"),
        (
            "global const int *q = p; *(global int *)q = 1;",
            "dropping `const`",
        ),
        (
            "union { global int *to; ulong bits; } u; u.bits = n;",
            "in a union",
        ),
        ("global int *local kept; kept = p;", "`local` memory"),
        ("**(global int *global *)p = 1;", "`local` memory"),
        ("*(ulong *)&p = n;", "memory that holds pointers"),
        (
            "struct { global int *to; } s = {p}; void *any = &s;",
            "memory that holds pointers",
        ),
        (
            "ulong bits = n; **(global int **)&bits = 1;",
            "memory that holds pointers",
        ),
        ("printf(\"%p\", p);", "not a string literal"),
        (
            "if (get_local_id(0)) goto end; barrier(1); end:;",
            "beside a label",
        ),
        (
            "switch (get_local_id(0)) { case 0: barrier(1); }",
            "in a `switch`",
        ),
    ] {
        assert_refused(&in_kernel(statements), part);
    }
    assert_refused(
        "kernel void k(global pq_signal32 *s) { *(global uint *)s = 1; }",
        "a signal",
    );
    for leak in [
        "int *leak(int **to) { int own = 0; return &own; }",
        "int *leak(int **to) { int own[2]; return own + 1; }",
        "void leak(int **to) { struct { int all[2]; } own; *to = &own.all[1]; }",
        "void keep(int **to, int *p) { *to = p; } void leak(int **to) { keep(to, (int[]){1}); }",
    ] {
        assert_refused(
            &format!("{leak} kernel void k() {{ int *p; leak(&p); }}"),
            "outlast",
        );
    }
}

#[test]
fn pointers_of_any_types_can_be_compared() {
    for statements in [
        "for (global const int *end = p + n; p < end; p++) *p = 0;",
        "global int *all[2] = {p, p}; *p = (void *)&n == all + n;",
    ] {
        let checked = checked_forms(&accepted(&in_kernel(statements)));
        assert!(checked.kernels[0].is_ok(), "{statements}");
    }
    assert_refused(
        &in_kernel("global const int *q = p; *p = p == (p = (global int *)q);"),
        "dropping `const`",
    );
}

#[test]
fn a_variable_can_only_outlast_a_call_in_a_private_pointer() {
    let source = |members: &str| -> String {
        format!(
            "struct Scene {{ global int *nodes; {members} }};
            int walk(struct Scene *scene) {{
                int stack[4], top = 0;
                stack[top++] = *scene->nodes;
                return *stack;
            }}
            kernel void k(global int *p) {{ struct Scene scene = {{p}}; *p = walk(&scene); }}"
        )
    };
    assert!(checked_forms(&accepted(&source("local int *near[2];"))).kernels[0].is_ok());
    for members in ["int *own[2];", "struct Scene *next;"] {
        assert_refused(&source(members), "outlast");
    }
    // The pointer is declared before what it points to.
    assert_refused(
        "struct Outer { struct Inner *inner; };
        struct Inner { int *kept; };
        void leak(struct Outer outer) { int own; outer.inner->kept = &own; }
        kernel void k() { struct Inner inner; leak((struct Outer){&inner}); }",
        "outlast",
    );
}

#[test]
fn a_refusal_spares_the_other_kernels() {
    let checked = checked_forms(&accepted(
        "int forge(int n) { return *(global int *)(size_t)n; }
        int *second(int *row) { int own[2] = {1, 1}; return row + own[*row]; }
        kernel void a(global int *p) { *p = forge(*p); }
        kernel void b(global int *p) { int row[2] = {0}; *p = *second(row); }",
    ));
    assert_eq!(
        checked.kernels[0].as_ref().err().map(|own| own.line),
        Some(1)
    );
    let names: Vec<&str> = checked
        .full
        .kernels()
        .iter()
        .map(|own| &*own.name)
        .collect();
    assert_eq!(names, ["b"]);
}

/// Each needs exactly so many elements, with 64 work-items in groups of 16 and `n` at 40.
#[test]
fn the_usual_indices_are_proved_exactly() {
    for (statements, elements) in [
        ("p[i] = 0;", 64),
        ("if (i < n) p[i] = 0;", 40),
        ("if (i >= n || i == 0) return; p[i - 1] = 0;", 39),
        (
            "bool inside = i > 1 && i < (uint)n; if (inside) p[2 * i - 4] = 0;",
            75,
        ),
        ("if (4 * i + 3 < n) vstore4((int4)0, i, p);", 40),
        ("((global int4 *)p)[i] = 0;", 256),
        ("p[min(i + 1, n - 1)] = p[max(i - 1, 0) / 2];", 40),
        ("p[clamp(i - 3, 0, n)] = 0;", 41),
        ("int j = i - 1; if (j < 0) j = 0; p[j] = 0;", 63),
        ("p[i % n] = p[i >> 1] + p[i & 7];", 40),
        ("for (int k = 0; k < n; k++) p[i * n + k] = 0;", 2560),
        (
            "for (int k = i; k < n; k += get_global_size(0)) p[k] = 0;",
            40,
        ),
        (
            "for (int k = 0; k < n; k += 16) p[k + get_local_id(0)] = 0;",
            48,
        ),
        ("for (int k = n - 1; k >= 0; --k) p[k] = 0;", 40),
        ("for (int k = 0; k < i; k++) p[i - k - 1] = 0;", 63),
        (
            "for (int s = n / 2; s > 0; s >>= 1) if (i < s) p[i + s] = 0;",
            40,
        ),
        ("int k = 0; while (k < n) { p[k] = 0; k += 2; }", 39),
        (
            "int at = get_group_id(0) * 16 + get_local_id(0); if (at < n) p[at + n] = 0;",
            80,
        ),
        ("for (int k = 0; k < n; k += twice(8)) p[k] = 0;", 33),
        ("for (int k = 0; k < n; k += min(n / 2, 16)) p[k] = 0;", 33),
        (
            "for (int k = get_sub_group_local_id(); k < n; k += get_sub_group_size()) p[k] = 0;",
            40,
        ),
        ("global int *row = p + 2 * i; set(row, 1);", 128),
        ("((global Pair *)p)[i].both[i & 1] = 0;", 128),
    ] {
        let source = "typedef struct { int both[2]; } Pair;
            void set(global int *p, int at) { p[at] = 0; }
            int twice(int x) { return 2 * x; }";
        let source =
            source.to_owned() + &in_kernel(&format!("int i = get_global_id(0); {statements}"));
        let checked = checked_forms(&accepted(&source));
        let kernel = checked.kernels[0].as_ref().unwrap();
        assert_eq!(can_fault(kernel), [true, false], "{statements}");
        let holds = |elements: usize| {
            let (global, group, values) = (64, 16, vec![40i32.to_le_bytes().into()]);
            kernel.proof.holds(&Launch {
                global,
                group,
                values,
                elements,
            })
        };
        assert!(holds(elements) && !holds(elements - 1), "{statements}");
    }
}

#[test]
fn what_memory_tells_is_never_trusted() {
    for statements in [
        "p[p[0] & 1] = 0;",
        "int i = p[0]; if (i >= 0 && i < n) p[i] = 0;",
        "int i = 0, *to = &i; *to = n; p[i] = 0;",
        "for (int k = 0; k < n; k++) { p[k] = 0; k += p[0]; }",
        "for (int k = 0; k < n; k += first(p)) p[k] = 0;",
        "int k = 0; again: p[k] = 0; if (++k < n) goto again;",
        "int k = 0; switch (n) { case 0: k = 1; { case 1: p[k] = 0; } }",
    ] {
        let source = "int first(global int *p) { return *p; }".to_owned() + &in_kernel(statements);
        let checked = checked_forms(&accepted(&source));
        assert_eq!(
            can_fault(checked.kernels[0].as_ref().unwrap()),
            [true; 2],
            "{statements}"
        );
    }
}

/// The forms, for a GPU with warps, of a kernel that has `out` and `n`.
fn on_warps(statements: &str) -> Checked {
    let source = format!(
        "__attribute__((reqd_work_group_size(256, 1, 1)))
        kernel void k(global ulong *out, uint n) {{ ulong x = n; {statements} *out = x; }}"
    );
    let features = Features {
        sub_groups: SubGroups::Warps(32),
        ..Features::ALL
    };
    let input = Input {
        source: &source,
        features,
        ..Input::default()
    };
    checked_forms(&parse(&input).unwrap())
}

#[test]
fn only_a_loop_that_may_be_long_looks_for_a_stop() {
    for (statements, looks) in [
        ("for (uint d = 16; d; d /= 2) x *= x;", false),
        ("for (int d = 1 << 30; d > 0; d >>= 1) x *= x;", false),
        ("for (uint d = 1; d < 1 << 20; d *= 2) x *= x;", false),
        ("x = sub_group_reduce_add(x);", false),
        ("x = work_group_scan_inclusive_add(x);", false),
        ("for (uint d = 0; d < n; d++) x *= x;", true),
        // None of these ends.
        ("for (uint d = 16; d; d /= 1) x *= x;", true),
        ("for (uint d = 16; d; d >>= 32) x *= x;", true),
        ("for (int d = 16; d >= 0; d /= 2) x *= x;", true),
        ("for (int d = -16; d; d >>= 1) x *= x;", true),
        ("for (uint d = 0; d < 32; d *= 2) x *= x;", true),
        ("for (uint d = 1; d < 0xf0000000; d *= 2) x *= x;", true),
        ("for (uint d = 16; d; d /= 2) d = 16;", true),
    ] {
        let text = on_warps(statements).full.opencl(OpenClDialect::Nvidia);
        assert_eq!(text.contains("is_stopped"), looks, "{statements}");
    }
}

#[test]
fn a_gpu_starts_fewer_heavy_groups_than_light_ones_without_a_look() {
    let unasked = |turns: u32| -> u32 {
        let checked = on_warps(&format!("for (int k = 0; k < {turns}; k++) x *= x;"));
        let text = checked.proved.unwrap().opencl(OpenClDialect::Nvidia);
        let call = text.rsplit("pq_is_early(").next().unwrap();
        call.split('u').next().unwrap().parse().unwrap()
    };
    assert_eq!([10, 2048, 8192].map(unasked), [4080, 1020, 255]);
}

#[test]
fn a_reduction_of_wide_numbers_cannot_fault() {
    let checked = on_warps("x = work_group_reduce_max(x);");
    assert_eq!(
        can_fault(checked.kernels[0].as_ref().unwrap()),
        [true, false]
    );
}

#[test]
fn a_shuffle_of_a_type_with_gaps_needs_no_check() {
    let checked = on_warps("x = sub_group_shuffle((uchar3)x, 1).z;");
    assert!(
        !checked
            .proved
            .unwrap()
            .opencl(OpenClDialect::Nvidia)
            .contains("pq_freeze")
    );
}

#[test]
fn a_long_program_is_checked_in_time() {
    let steps = "if (x < n) x = x * x + i; else x = n / (x + 1); p[x] = 0;".repeat(1500);
    let checked = checked_forms(&accepted(&in_kernel(&format!(
        "int i = get_global_id(0), x = i; {steps}"
    ))));
    assert!(checked.kernels[0].is_ok());

    let checked = checked_forms(&accepted(&doubling_calls(18)));
    assert_eq!(can_fault(checked.kernels[0].as_ref().unwrap()), [true; 2]);
}

fn doubling_calls(depth: usize) -> String {
    let mut source = "void f0(global int *p) { *p = 0; }".to_owned();
    for inner in 0..depth {
        source += &format!(
            "void f{}(global int *p) {{ f{inner}(p); f{inner}(p + 1); }}",
            inner + 1
        );
    }
    source + &in_kernel(&format!("f{depth}(p);"))
}

#[test]
fn what_could_not_be_stopped_or_would_overflow_the_stack_is_refused() {
    assert_refused(&doubling_calls(50), "a million calls");
    let looping = |depth: usize| doubling_calls(depth).replace("*p = 0;", "while (*p);");
    assert!(checked_forms(&accepted(&looping(13))).kernels[0].is_ok());
    assert_refused(&looping(16), "after a cancel");
    let huge = "global struct Huge { int first, all[1 << 24]; } *all = (global void *)p;";
    assert_refused(
        &in_kernel(&format!("{huge} all[n] = all[*p];")),
        "over 2 MiB",
    );
    assert_refused(
        &in_kernel(&format!("{huge} *p = (n ? all[0] : all[1]).first;")),
        "over 2 MiB",
    );
}

#[test]
fn a_constant_cannot_take_a_lane_from_outside_its_vector() {
    for lane in ["1000", "(long)other"] {
        let source = format!("constant int other[1] = {{0}}, own = ((int4)(1, 2, 3, 4))[{lane}];");
        super::refused(&source, "constant");
    }
}

/// As a checked kernel's conversion does when it runs.
#[test]
fn a_literal_that_becomes_an_integer_saturates() {
    for holds in [
        "(int)3e9f == INT_MAX",
        "(int)-INFINITY == INT_MIN",
        "(ulong)1e30 == ULONG_MAX",
        "(uint)-1.5f == 0",
        "(uchar)300.0h == 255",
        "(long)NAN == 0",
        "(char)-127.9f == -127",
    ] {
        accepted(&format!("_Static_assert({holds});"));
    }
}

#[test]
fn a_printf_cannot_pad_without_bound() {
    let printing = |format: &str| in_kernel(&format!("printf(\"{format}\", n, \"%.99d\");"));
    for format in ["%.65d%s", "%-1025d%s", "%%%d%099999999999s"] {
        assert_refused(&printing(format), "a precision over 64");
    }
    for format in ["%01024.64d%s", "%%9999 %d.99 %s"] {
        assert!(
            checked_forms(&accepted(&printing(format))).kernels[0].is_ok(),
            "{format}"
        );
    }
}

#[test]
fn a_goto_around_heavy_work_looks_for_a_stop_sooner() {
    for (loops, jumps) in [(0, 256), (1, 16), (2, 1)] {
        let work: String = "while (n) ".repeat(loops);
        let checked = checked_forms(&accepted(&in_kernel(&format!(
            "again: {work} n++; goto again;"
        ))));
        let text: String = checked.full.opencl(OpenClDialect::Standard);
        assert!(text.contains(&format!(" % {jumps}u == 0u")), "{loops}");
    }
}

/// Each is given a type with a gap, and then one without.
#[test]
fn the_compiler_is_not_shown_a_gap() {
    let hides = |ty: &str, statements: &str| -> bool {
        let source = format!("typedef {ty} T; T make(int n) {{ T own; return own; }}")
            + &in_kernel(&format!("T t = make(n); {statements}"));
        let checked = checked_forms(&accepted(&source));
        let best = checked.proved.unwrap_or(checked.full);
        best.opencl(OpenClDialect::Standard).contains("pq_freeze")
    };
    let padded = ["struct { int a; long b; }", "struct { int a, b; }"];
    for (types, statements) in [
        (["int3", "int4"], "*p = ((int *)&t)[3];"),
        (["int3", "int4"], "*(global T *)p = t;"),
        (["int3", "int4"], "int lane = 3; *p = t[lane];"),
        (
            ["int3", "int4"],
            "union { T a; int4 b; } u = {t}; *p = u.b.w;",
        ),
        (
            ["int3", "int4"],
            "union { T a; int b[4]; } u = {t}; *p = u.b[3];",
        ),
        (
            ["union { int a; long b; }", "union { int a, b; }"],
            "*p = make(n).b;",
        ),
        (padded, "*p = ((int *)(void *)&t)[1];"),
        (padded, "*p = (&t.a)[1];"),
    ] {
        assert_eq!(
            types.map(|ty| hides(ty, statements)),
            [true, false],
            "{statements}"
        );
    }
    assert!(!hides(padded[0], "int *a = &t.a; *p = *a + t.b;"));

    for (read, is_fourth) in [
        ("v.hi.y", true),
        ("v[3]", true),
        ("v.odd[n]", true),
        ("as_int4(v).w", true),
        ("v.z", false),
    ] {
        let checked = checked_forms(&accepted(&in_kernel(&format!("int3 v = n; *p = {read};"))));
        let text: String = checked.full.opencl(OpenClDialect::Standard);
        assert_eq!(text.contains("(int4)("), is_fourth, "{read}");
    }
}

const BIG: &str = "typedef struct { int all[100000]; } Big;
    Big make(void) { Big own; return own; }
    void take(Big given) {}
    void touch(void) { volatile long16 own = 0; }";

#[test]
fn the_values_within_one_expression_count_towards_the_stack() {
    for value in ["make()", "take((Big){{n}})", "kept"] {
        let joined = |by: &str| {
            BIG.to_owned() + &in_kernel(&format!("volatile Big kept; {};", [value; 8].join(by)))
        };
        assert!(
            checked_forms(&accepted(&joined(";"))).kernels[0].is_ok(),
            "{value}"
        );
        assert_refused(&joined(","), "over 2 MiB");
    }
}

#[test]
fn a_group_fits_the_stack_of_a_cpu_driver() {
    // Rounded down to a power of two.
    let largest_group = |processor: Processor, statements: &str| -> Option<usize> {
        let checked = accepted(&(BIG.to_owned() + &in_kernel(statements))).checked(&Device {
            processor,
            has_signals: true,
            group_limit: &|_| Some(4096),
        });
        Some(1 << checked.full.kernels().first()?.max_group_size?.ilog2())
    };
    let vectors: String = (0..24).map(|at| format!("long16 v{at} = n;")).collect();
    for (statements, most) in [
        ("int row[64]; *p = row[n];", Some(4096)),
        ("int row[16384]; *p = row[n];", Some(64)),
        (&"n = p[n];".repeat(384), Some(1024)),
        (&(vectors + "barrier(1);"), Some(1024)),
        (&"touch();".repeat(32), Some(1024)),
        (
            &("double16 x = n;".to_owned() + &"x = sin(x);".repeat(16)),
            Some(1024),
        ),
        (
            &("struct { int all[32]; } x, y;".to_owned() + &"x = n ? x : y;".repeat(32)),
            Some(1024),
        ),
        ("make(); make();", Some(2)),
        (&"make();".repeat(8), None),
    ] {
        assert_eq!(
            largest_group(Processor::Cpu(8 << 20), statements),
            most,
            "{statements}"
        );
        assert_eq!(largest_group(Processor::Host, statements), Some(4096));
    }
    let wide = "int row[16384]; *p = row[n];";
    assert_eq!(largest_group(Processor::Cpu(2 << 20), wide), Some(16));
}

/// The next launch would take up the GPU for as long as this one runs.
#[test]
fn only_a_kernel_that_is_sure_to_end_soon_lets_the_next_one_start() {
    let starts_next = |unit: &polyqueue_frontend::Unit| {
        let text = unit.gpu_cpp(polyqueue_frontend::Dialect::Cuda);
        let mut calls = text
            .lines()
            .filter(|line| line.contains("pq_await_predecessor(pq,"));
        calls.next().unwrap().ends_with("true);")
    };
    for (body, unchecked, checked) in [
        ("x[0] = n;", true, true),
        ("for (int i = 0; i < 9; i++) x[i] = n;", false, true),
        ("for (int i = 0; i < n; i++) x[i] = n;", false, false),
        ("for (int i = 0; i < 999999; i++) x[0] *= n;", false, false),
        ("while (x[0]) barrier(CLK_GLOBAL_MEM_FENCE);", false, false),
        ("again: if (x[0]) goto again;", false, false),
    ] {
        let direct = format!("kernel void k(global int *x, int n) {{ {body} }}");
        let called = format!(
            "void f(global int *x, int n) {{ {body} }}
             kernel void k(global int *x, int n) {{ f(x, n); }}"
        );
        for source in [direct, called] {
            let unit = accepted(&source);
            assert_eq!(starts_next(&unit), unchecked, "{source}");
            assert_eq!(starts_next(&checked_forms(&unit).full), checked, "{source}");
        }
    }
}

/// It keeps its last verdict.
#[test]
fn a_long_proof_heeds_each_change_of_a_launch() {
    let accesses: String = (1..=40).map(|k| format!("p[{k} * i + n] = 0;")).collect();
    let source =
        format!("kernel void k(global int *p, int n) {{ int i = get_global_id(0); {accesses} }}");
    let checked = checked_forms(&accepted(&source));
    let proof = &checked.kernels[0].as_ref().unwrap().proof;
    for (global, n, elements) in [
        (11, 0, 401),
        (11, 0, 400),
        (10, 0, 400),
        (10, 40, 400),
        (10, 39, 400),
        (10, -1, 400),
    ] {
        let launch = Launch {
            global,
            group: 1,
            values: vec![i32::to_le_bytes(n).into()],
            elements,
        };
        let fits = n >= 0 && 40 * (global - 1) + (n as usize) < elements;
        assert_eq!(
            [proof.holds(&launch), proof.holds(&launch)],
            [fits; 2],
            "{global} {n} {elements}"
        );
    }
}
