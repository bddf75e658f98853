//! What needs files of its own, or a look at the generated text.

use std::fs;

use quote::quote;

use crate::expand::expand;

/// The generated code or the message for a folder of files, the first of which is the program.
fn expanded(files: &[(&str, &[u8])]) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let path: String = folder.path().join("main.cl").display().to_string();
    let tokens = expand(
        quote!(path = #path),
        quote!(
            struct Kernels;
        ),
    );
    tokens
        .map(|own| own.to_string())
        .map_err(|error| error.to_string())
}

#[track_caller]
fn refused(files: &[(&str, &[u8])], parts: &[&str]) {
    let message: String = expanded(files).unwrap_err();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn an_error_in_an_include_shows_its_line_and_what_led_there() {
    refused(
        &[
            (
                "main.cl",
                b"\xef\xbb\xbf\r\n#include \"gr\xc3\xb6\xc3\x9fe.h\"\r\n",
            ),
            ("größe.h", b"\r\n\r\nint f(void) { return nothing; }\r\n"),
        ],
        &["größe.h:3:22: error", "return nothing;", "main.cl:2:"],
    );
}

#[test]
fn a_file_that_cannot_be_read_names_the_cause() {
    let wide: &[u8] = b"\xff\xfek\0e\0";
    refused(&[], &["cannot read", "main.cl"]);
    refused(&[("main.cl", wide)], &["main.cl` is in UTF-16"]);
    refused(
        &[("main.cl", b"#include \"a.h\""), ("a.h", wide)],
        &["a.h` is in UTF-16"],
    );
    refused(
        &[("main.cl", b"kernel void gr\xf6\xdfe() {}")],
        &["main.cl` is not UTF-8"],
    );
}

#[test]
fn a_file_that_includes_itself_ends() {
    refused(
        &[("main.cl", b"#include \"./main.cl\"")],
        &["nested includes"],
    );
}

#[test]
fn every_file_is_watched() {
    let main = b"#if 0\n#include \"a.h\"\n#endif\nkernel void k() {}";
    let code: String = expanded(&[("main.cl", main), ("a.h", b"")]).unwrap();
    assert_eq!(code.matches("include_bytes").count(), 2, "{code}");
}

#[test]
fn an_unsafe_method_says_why_in_a_block_that_its_source_cannot_close() {
    let main = b"kernel void k(ulong at) { *(global int *)at = 1; } // ```";
    let code: String = expanded(&[("main.cl", main)]).unwrap();
    for part in [
        "pub unsafe fn k",
        "````text",
        "a pointer that is made from an integer",
    ] {
        assert!(code.contains(part), "{code}");
    }
}
