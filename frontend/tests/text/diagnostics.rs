//! How faults are shown, and which of them.

use polyqueue_frontend::{Input, parse};

use super::{accepted, in_kernel, translate};

/// The line of each error.
fn lines(source: &str) -> Vec<u32> {
    let drawn = translate(source, &[]).unwrap_err().to_string();
    let titles = drawn.lines().filter(|line| line.contains(": error: "));
    let line = |title: &str| title.split(':').nth(1).unwrap().parse().unwrap();
    titles.map(line).collect()
}

#[test]
fn an_error_shows_the_macros_and_includes_that_led_to_it() {
    let header = "#define INNER (1 + absent)\n#define OUTER(x) x * INNER\n\n\
                  /* é */ constant int c = OUTER(2);";
    let includes = [("part.h".into(), header.into())];
    let error = translate("\n#include \"part.h\"", &includes).unwrap_err();
    let due = "\
part.h:4:26: error: `absent` is not declared
  |
4 | /* é */ constant int c = OUTER(2);
  |                          ^^^^^
part.h:2:22: note: in the macro `OUTER`
  |
2 | #define OUTER(x) x * INNER
  |                      ^^^^^
part.h:1:20: note: in the macro `INNER`
  |
1 | #define INNER (1 + absent)
  |                    ^^^^^^
source:2:2: note: included from here
  |
2 | #include \"part.h\"
  |  ^^^^^^^";
    assert_eq!(error.to_string(), due);
}

#[test]
fn every_error_is_reported_and_none_that_follows_from_one() {
    let source = "typedef flaot real; // !
        struct pair { int a; unit b; }; // !
        enum { FIRST = absent, SECOND }; // !
        #define TWO(a, b) a
        real twice(real x) { return 2 * x; }
        int bad(flaot x) { return x; } // !
        kernel void k(global int *p) {
            real r = twice(SECOND), *q = &r;
            struct pair s = {1, 2};
            s.b = bad(*q);
            int n = absent, m = 2; // !
            p[n] = m;
            p[0] = 1 // !
            int after = 1;
            if (absent) { // !
                p[after] = absent; // !
            } else p = 1.0f; // !
            for (unit i = 0; i < 4; i++) { // !
                p[i] = 0;
                p.x = 0; // !
                break;
            }
            #error stop // !
            p[0] = TWO(1); // !
            p[1] = 1 @ 2; // !
            goto nowhere;
        }
        } // !
        void last(void) { goto nowhere; } // !";
    let marked = (1..).zip(source.lines()).filter(|l| l.1.ends_with('!'));
    assert_eq!(lines(source), marked.map(|l| l.0).collect::<Vec<u32>>());
}

#[test]
fn twenty_errors_are_shown() {
    let source = |count| in_kernel(&"absent;\n".repeat(count));
    for (count, says_so) in [(20, false), (21, true), (5000, true)] {
        assert_eq!(lines(&source(count)), Vec::from_iter(1..=20));
        let drawn = translate(&source(count), &[]).unwrap_err().to_string();
        assert_eq!(drawn.ends_with("first 20 errors are shown"), says_so);
    }
}

#[test]
fn a_long_line_or_chain_is_cut() {
    let chain: String = (1..500)
        .map(|n| format!("#define M{n} M{}\n", n - 1))
        .collect();
    let source = chain + &in_kernel(&format!("{0} M499; {0}", "n++; ".repeat(5000)));
    let drawn = translate(&source, &[]).unwrap_err().to_string();
    assert!(drawn.len() < 2000 && drawn.contains("`M1`"), "{drawn}");
}

#[test]
fn a_header_in_utf_16_is_called_that() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
    for mark in ["\u{feff}", ""] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let text = format!("{mark}#define A 1\n");
            let bytes: Vec<u8> = text.encode_utf16().flat_map(order).collect();
            std::fs::write(folder.join("wide.h"), bytes).unwrap();
            let error = parse(&Input {
                source: "#include \"wide.h\"",
                include_dirs: &[folder.into()],
                ..Input::default()
            });
            let due = "`wide.h` is in UTF-16; save it as UTF-8";
            assert_eq!(error.unwrap_err().message, due);
        }
    }
}

#[test]
fn an_unknown_hint_is_a_warning() {
    let unit = accepted("__attribute__((num_simd_work_items(4), hot)) kernel void k() {}");
    let [warning] = unit.warnings() else {
        panic!("{:?}", unit.warnings())
    };
    assert!(warning.starts_with("source:1:16: warning: the attribute `num_simd_work_items`"));
    super::refused(
        "typedef int v __attribute__((vector_size(16)));",
        "`vector_size`",
    );
}
