//! The example, which `cargo test` builds unless one test target is named.

use std::path::Path;
use std::process::Output;

use crate::job::{mpirun, text};

const WIDTH: usize = 37;

fn heat(ranks: usize, height: usize, steps: usize, out: &Path) -> Output {
    let tests = std::env::current_exe().unwrap();
    let mut command = mpirun(
        ranks,
        tests.ancestors().nth(2).unwrap().join("examples/heat"),
    );
    for (flag, value) in [("--width", WIDTH), ("--height", height), ("--steps", steps)] {
        command.args([flag, &value.to_string()]);
    }
    command.arg("--out").arg(out).output().unwrap()
}

fn picture(ranks: usize, height: usize, steps: usize) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let output = heat(ranks, height, steps, file.path());
    assert!(output.status.success(), "{}", text(&output));
    std::fs::read(file.path()).unwrap()
}

/// Each cell's heat, from 0 for the cold of the start to 765 for the hottest.
fn heat_of(png: &[u8]) -> Vec<f64> {
    let pixels = image::load_from_memory(png).unwrap().into_rgb8();
    (pixels
        .pixels()
        .map(|pixel| pixel.0.map(f64::from).iter().sum()))
    .collect()
}

#[test]
fn it_agrees_with_plain_rust_and_writes_the_same_bytes_on_any_number_of_ranks() {
    // Five ranks have bands of one row and of two.
    let (height, steps) = (7, 12);
    let alone: Vec<u8> = picture(1, height, steps);
    for ranks in [2, 3, 5] {
        assert!(picture(ranks, height, steps) == alone, "on {ranks} ranks");
    }

    let mut plate: Vec<f64> = heat_of(&picture(1, height, 0));
    assert!(plate.contains(&0.0) && plate.contains(&765.0));
    for _ in 0..steps {
        let at = |x: usize, y: usize| plate[y.min(height - 1) * WIDTH + x.min(WIDTH - 1)];
        let next = |(x, y): (usize, usize)| {
            let around = at(x.saturating_sub(1), y)
                + at(x + 1, y)
                + at(x, y.saturating_sub(1))
                + at(x, y + 1);
            around / 8.0 + at(x, y) / 2.0
        };
        plate = (0..plate.len())
            .map(|i| next((i % WIDTH, i / WIDTH)))
            .collect();
    }
    let hottest: f64 = plate.iter().copied().fold(0.0, f64::max);
    for (drawn, cell) in heat_of(&alone).iter().zip(plate) {
        assert!(
            (drawn - 765.0 * cell / hottest).abs() < 1.1,
            "{drawn} for {cell}"
        );
    }
}

#[test]
fn it_says_why_it_cannot_run() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("missing/heat.png");
    for (height, why) in [(1, "2 ranks cannot share 1 rows"), (7, "cannot write")] {
        let output = heat(2, height, 1, &out);
        assert!(
            !output.status.success() && text(&output).contains(why),
            "{}",
            text(&output)
        );
    }
}
