//! Makes the Rust snippets of the manual into doctests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(#[cfg(doctest)] #[doc = include_str!(concat!("../../", $path))] mod $name {})*
        #[cfg(test)]
        const PAGES: &[&str] = &[$($path),*];
    };
}

pages! {
    readme: "README.md",
    guide: "docs/guide.md",
    rules: "docs/rules.md",
    memory: "docs/memory.md",
    checked_launches: "docs/checked-launches.md",
    graphs: "docs/graphs.md",
    interop: "docs/interop.md",
    kernel_images: "docs/kernel-images.md",
    native: "docs/native.md",
    range_replay: "docs/range-replay.md",
    signals: "docs/signals.md",
    stock_kernels: "docs/stock-kernels.md",
    typed_kernels: "docs/typed-kernels.md",
}

#[test]
fn every_page_with_a_snippet_is_listed() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for folder in ["docs", "docs/backends"] {
        for entry in root.join(folder).read_dir().unwrap().map(Result::unwrap) {
            let page = format!("{folder}/{}", entry.file_name().display());
            let has_snippet =
                std::fs::read_to_string(entry.path()).is_ok_and(|text| text.contains("```rust"));
            // That page's own crate compiles it.
            let is_listed = PAGES.contains(&&*page) || page == "docs/mpi.md";
            assert_eq!(is_listed, has_snippet, "{page}");
        }
    }
}
