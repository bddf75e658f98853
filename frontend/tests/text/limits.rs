use super::{accepted, in_kernel, refused, translate};

const OVER: &str = "the limit of";

fn nest(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

/// `first`, and then `next` with `$` as each number and `@` as the one before.
fn chain(first: &str, next: &str, count: usize) -> String {
    let link = |n: usize| {
        next.replace('$', &n.to_string())
            .replace('@', &(n - 1).to_string())
    };
    first.to_owned() + &(1..=count).map(link).collect::<String>()
}

#[test]
fn every_kind_of_nesting_is_bounded() {
    let kinds: [fn(usize) -> String; 15] = [
        |n| in_kernel(&format!("{};", nest("(", "n", ")", n))),
        |n| in_kernel(&format!("{};", nest("- ", "n", "", n))),
        |n| in_kernel(&format!("{};", nest("(int)", "n", "", n))),
        |n| in_kernel(&format!("{};", nest("sizeof ", "n", "", n))),
        |n| in_kernel(&format!("{};", nest("n += ", "n", "", n))),
        |n| in_kernel(&format!("{};", nest("n ? n : ", "n", "", n))),
        |n| {
            in_kernel(&format!(
                "{};",
                nest("n || n && n | n ^ n & (", "n", ")", n / 2)
            ))
        },
        |n| in_kernel(&nest("{", "barrier(0);", "}", n)),
        |n| in_kernel(&nest("if (n) ; else ", ";", "", n)),
        |n| in_kernel(&format!("int {};", nest("(", "x", ")", n))),
        |n| {
            in_kernel(&format!(
                "int x{} = {};",
                "[1]".repeat(n),
                nest("{", "1", "}", n)
            ))
        },
        |n| in_kernel(&nest("struct {", "int x;", "} x;", n)),
        |n| chain("typedef int t0;", "typedef t@ *t$;", n),
        |n| format!("#if {}\n#endif", nest("(!", "1", ")", n / 2)),
        |n| format!("#define F(x) x\n{}", nest("F(", ";", ")", n)),
    ];
    for kind in kinds {
        accepted(&kind(240));
        refused(&kind(3000), OVER);
    }
}

#[test]
fn the_work_on_generic_pointers_is_bounded() {
    let calls = |count: usize| {
        chain(
            "int f0(int *p) { return *p; }",
            "int f$(int *p) { return f@(p); }",
            count,
        ) + &in_kernel(&format!("f{count}(p);"))
    };
    accepted(&calls(500));
    let results = |count: usize| {
        chain(
            "int *f0(int *p) { return p; }",
            "int *f$(int *p) { return f@(p); }",
            count,
        ) + &in_kernel(&format!("*f{count}(p) = 1;"))
    };
    accepted(&results(20));
    refused(&results(100), OVER);
}

#[test]
fn a_long_expression_is_bounded() {
    for (first, terms) in [("n", 1000), ("(barrier(0), n)", 300)] {
        let sum = |terms| in_kernel(&format!("*p = {first}{};", " + n".repeat(terms)));
        accepted(&sum(terms));
        refused(&sum(50_000), OVER);
    }
}

#[test]
fn long_flat_programs_need_no_limit() {
    accepted(
        &(chain("void f0(void) {}", "void f$(void) { f@(); }", 5000) + &in_kernel("f5000();")),
    );
    accepted(&(chain("#define M0 ;\n", "#define M$ M@\n", 5000) + "M5000"));
    accepted(&in_kernel(
        &chain("switch (n) {", "case $:", 5000).replace("5000:", "5000:; }"),
    ));
    accepted(&nest("#if 1\n", "", "#endif\n", 5000));
    accepted(&format!("#if 0\n{}\n#endif", "\"\\".repeat(100_000) + "x"));
}

#[test]
fn macro_expansion_is_bounded() {
    refused(
        &(chain("#define M0 1 1 1 1 1 1 1 1\n", "#define M$ M@ M@\n", 60) + "M60"),
        OVER,
    );
    let doubling = "#define JOIN(x) x##x\n#define TWICE(x) JOIN(x)\n";
    refused(&(doubling.to_owned() + &nest("TWICE(", "x", ")", 60)), OVER);
}

#[test]
fn includes_are_bounded() {
    let once = |text: String| translate("#include \"a\"", &[("a".into(), text)]).unwrap_err();
    assert!(
        once("#include \"a\"".into())
            .message
            .contains("64 nested includes")
    );
    let filler = format!("/*{}*/", " ".repeat(1 << 20));
    assert!(
        once(filler + "\n#include \"a\"")
            .message
            .contains("bytes of source")
    );
}

#[test]
fn sizes_are_bounded() {
    refused("typedef char big[1UL << 40][1UL << 40];", OVER);
    refused("constant char sparse[] = {[100000000] = 1};", OVER);
    refused(
        &in_kernel("int cells[1 << 20];"),
        "bytes of private variables",
    );
    refused(&in_kernel(&"barrier(0);".repeat(1025)), "1024 barriers");
    refused(&chain("", "kernel void k$(void) {}", 1025), "1024 kernels");
}

#[test]
fn an_attribute_is_read_once() {
    accepted(&in_kernel(
        "__attribute__((aligned(sizeof(enum { ONE = 1 })))) int x = ONE;",
    ));
    accepted(&in_kernel(&nest(
        "__attribute__((aligned(sizeof(({",
        "",
        "1; }))))) int x;",
        40,
    )));
}
