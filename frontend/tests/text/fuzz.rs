//! Mutates the conformance suite's kernels. For a long run, set `POLYQUEUE_FUZZ_ROUNDS`.

use std::fs;
use std::path::Path;

use fastrand::Rng;

use super::{checked_forms, translate};

const ODD_WORDS: &str = "# ## \\ \" ' /* \n \r \0 é ... #define #if #else #endif #line #pragma defined \
    0x 1e999 0x1p-99999 18446744073709551615 -1 0 '\\x' void half union typedef local constant \
    volatile goto sizeof printf(\"%v3d\", barrier(1) __attribute__(( [] {} .hi .s0 event_t global * & 1.5h \
    sub_group_reduce_add __attribute__((intel_reqd_sub_group_size(4)))";

/// Names, numbers and single marks, with the space around them.
fn words(text: &str) -> Vec<&str> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let words = text
        .as_bytes()
        .chunk_by(|a, b| in_word(a) && in_word(b) || *b == b' ');
    words.map(|word| str::from_utf8(word).unwrap()).collect()
}

/// The file with one of its kernels, so that a round is short.
fn excerpt(file: &str, rng: &mut Rng) -> String {
    let is_kernel = |part: &&str| part.starts_with("CASE") || part.starts_with("KERNEL");
    let kept = rng.choice(file.split("\n\n").filter(is_kernel).collect::<Vec<_>>());
    let parts = file
        .split("\n\n")
        .filter(|part| !is_kernel(part) || Some(*part) == kept);
    parts.collect::<Vec<_>>().join("\n")
}

fn mutate(text: &str, rng: &mut Rng) -> String {
    let (mut all, odd) = (words(text), ODD_WORDS.split(' ').collect::<Vec<_>>());
    for _ in 0..rng.usize(1..4) {
        let (at, other) = (rng.usize(..all.len()), rng.usize(..all.len()));
        let class = |word: &str| {
            word.chars()
                .next()
                .map(|c| (c.is_alphabetic(), c.is_numeric()))
        };
        match rng.u8(..8) {
            0 => all[at] = "",
            1 => all.insert(at, odd[other % odd.len()]),
            2 => _ = all.splice(at..at, all[other..all.len().min(other + 8)].to_vec()),
            // A word of the same class often leaves a program that reaches the later passes.
            _ => {
                all[at] = all[other..]
                    .iter()
                    .find(|w| class(w) == class(all[at]))
                    .unwrap_or(&"")
            }
        }
    }
    all.concat()
}

#[test]
fn any_text_gives_a_unit_or_an_error() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../conformance/src/cases/language");
    let read = |name: &str| {
        (
            name.to_owned(),
            fs::read_to_string(folder.join(name)).unwrap(),
        )
    };
    let includes = ["check.h", "sub_groups.h"].map(read);
    let mut paths: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|e| e.unwrap().path())
        .collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "cl"));
    paths.sort();
    let mut files: Vec<_> = paths
        .iter()
        .map(|path| fs::read_to_string(path).unwrap())
        .collect();

    files.push(format!(
        "#define SIZE __attribute__((intel_reqd_sub_group_size(8)))\n{}",
        includes[1].1
    ));

    let rounds = std::env::var("POLYQUEUE_FUZZ_ROUNDS").map_or(1500, |text| text.parse().unwrap());
    let mut built = 0;
    for seed in 0..rounds {
        let mut rng = Rng::with_seed(seed);
        let text = mutate(
            &excerpt(&files[rng.usize(..files.len())], &mut rng),
            &mut rng,
        );
        // Checked forms take several times as long as the rest.
        let check = |unit: &_| _ = (seed % 4 == 0).then(|| checked_forms(unit));
        match std::panic::catch_unwind(|| translate(&text, &includes).inspect(check).is_ok()) {
            Ok(ok) => built += u64::from(ok),
            Err(_) => panic!("seed {seed} panics:\n{text}"),
        }
    }
    assert!(
        built > rounds / 50 && built < rounds,
        "{built} of {rounds} were built"
    );
}
