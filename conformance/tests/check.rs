//! `polyqueue check` on files as people save them.

use std::process::Command;

const KERNELS: &str = "#include \"sizes.h\"
kernel void gather(global int *out, global const int *places) {
    out[get_global_id(0) * STRIDE] = out[places[0] + OFFSET];
}
kernel void forging(ulong address) { *(global int *)address = 1; }
";

/// The exit code, and all that it prints.
fn check(source: &[u8], options: &[&str]) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("headers")).unwrap();
    std::fs::write(folder.path().join("headers/sizes.h"), "#define OFFSET 1").unwrap();
    let outward = "#include \"beside.h\"";
    std::fs::write(folder.path().join("beside.h"), "").unwrap();
    std::fs::write(folder.path().join("headers/outward.h"), outward).unwrap();
    std::fs::write(folder.path().join("my kernels.cl"), source).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_polyqueue"));
    command
        .current_dir(&folder)
        .args(["check", "--backend", "host", "-Iheaders"]);
    command.env("POLYQUEUE_HIP_LIBRARY", "libabsent.so");
    let output = command.args(options).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code(), text)
}

#[test]
fn it_tells_of_each_access_and_each_device() {
    let (status, text) = check(KERNELS.as_bytes(), &["my kernels.cl", "-DSTRIDE=2"]);
    let expected = "kernel gather
  proved at launch: 2
    my kernels.cl:3:5
    my kernels.cl:3:42
  checked each time: 1
    my kernels.cl:3:38
kernel forging
  cannot be checked, and so needs `launch`:
    my kernels.cl:5:53: error: a pointer that is made from an integer cannot be checked";
    assert!(
        text.starts_with(expected) && text.contains("host device 0"),
        "{text}"
    );
    assert!(!text.contains("included from"), "{text}");
    assert_eq!(status, Some(0));

    let saved = [
        b"\xef\xbb\xbf",
        KERNELS.replace('\n', "\r\n").as_bytes(),
        b"// gr\xfc\xdfe",
    ]
    .concat();
    assert_eq!(
        check(&saved, &["my kernels.cl", "-D", "STRIDE=2"]),
        (status, text)
    );
}

#[test]
fn an_error_in_a_kernel_fails_with_its_line() {
    let (status, text) = check(KERNELS.as_bytes(), &["my kernels.cl"]);
    assert!(
        text.contains("my kernels.cl:3:28: error") && text.contains("STRIDE"),
        "{text}"
    );
    assert_eq!(status, Some(1));

    let wide: Vec<u8> = KERNELS.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let (status, text) = check(&wide, &["my kernels.cl"]);
    assert!(status == Some(1) && text.contains("UTF-16"), "{text}");
}

/// The macro would refuse what passed here.
#[test]
fn a_header_does_not_search_the_kernels_folder() {
    let source = b"#include \"outward.h\"";
    let (status, text) = check(source, &["my kernels.cl"]);
    assert!(status == Some(1) && text.contains("outward.h:1:"), "{text}");
    assert_eq!(check(source, &["my kernels.cl", "-I."]).0, Some(0));
}

#[test]
fn a_backend_that_is_named_and_has_no_device_is_a_visible_skip() {
    let (status, text) = check(b"", &["my kernels.cl", "--backend", "hip"]);
    assert!(status == Some(0) && text.contains("hip: skipped"), "{text}");
}

#[test]
fn what_is_no_file_is_misuse() {
    for path in ["absent.cl", "headers"] {
        let (status, text) = check(b"", &[path]);
        assert!(status == Some(2) && text.contains(path), "{text}");
    }
}
