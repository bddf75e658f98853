use std::fs;

use crate::program::{Folder, Outcome};

/// With `RHS`, its solution is 1, 2, 3.
const SYMMETRIC: &str =
    "%%MatrixMarket matrix coordinate real symmetric\n3 3 5\n1 1 4\n2 1 1\n2 2 3\n3 2 -1\n3 3 2\n";
const RHS: &str = "%%MatrixMarket matrix array real general\n3 1\n6\n4\n4\n";

fn coordinate(kind: &str, body: &str) -> String {
    format!("%%MatrixMarket matrix coordinate {kind}\n{body}")
}

fn solve(matrix: &str, rhs: &str) -> (Folder, Outcome) {
    let folder = Folder::new();
    folder.write("a.mtx", matrix);
    folder.write("b.mtx", rhs);
    let outcome = folder.run("cg", &["a.mtx", "--rhs", "b.mtx", "--out", "x.mtx"]);
    (folder, outcome)
}

fn solution(folder: &Folder) -> Vec<f64> {
    let text = fs::read_to_string(folder.path("x.mtx")).unwrap();
    text.lines()
        .skip(2)
        .map(|line| line.parse().unwrap())
        .collect()
}

#[track_caller]
fn assert_solves(matrix: &str, rhs: &str, expected: [f64; 3]) {
    let (folder, outcome) = solve(matrix, rhs);
    outcome.exits_with(0);
    let x = solution(&folder);
    assert_eq!(x.len(), 3);
    for (x, expected) in x.iter().zip(expected) {
        assert!(
            (x - expected).abs() <= 1e-6 * expected.abs(),
            "{x} for {expected} in {matrix}"
        );
    }
}

#[test]
fn the_poisson_problem_is_solved_in_either_precision() {
    const SIDE: usize = 20;
    for precision in [&[][..], &["--single"]] {
        let folder = Folder::new();
        let outcome = folder.run(
            "cg",
            &[&["--side", "20", "--out", "x.mtx"], precision].concat(),
        );
        outcome
            .exits_with(0)
            .prints("iterations: ")
            .prints("true residual: ")
            .prints("time: ");
        let x = solution(&folder);
        let at = |row: usize, column: usize| {
            let is_inside = (1..=SIDE).contains(&row) && (1..=SIDE).contains(&column);
            if is_inside {
                x[(row - 1) * SIDE + column - 1]
            } else {
                0.0
            }
        };
        for (r, c) in (1..=SIDE).flat_map(|r| (1..=SIDE).map(move |c| (r, c))) {
            let b = 4.0 * at(r, c) - at(r - 1, c) - at(r + 1, c) - at(r, c - 1) - at(r, c + 1);
            assert!((b - 1.0).abs() < 2e-7, "{b} at ({r}, {c})");
        }
    }
}

#[test]
fn every_form_of_one_matrix_gives_one_solution() {
    let general = "3 3 8\n1 1 3\n1 2 1\n2 1 1\n2 2 3\n2 3 -1\n3 2 -1\n3 3 2\n1 1 1\n";
    for matrix in [
        SYMMETRIC.to_owned(),
        format!(
            "\u{feff}{}",
            SYMMETRIC
                .replace('\n', " \r\n\r\n% é\r\n")
                .replace(' ', "\t ")
        ),
        SYMMETRIC.replace('\n', "\r"),
        SYMMETRIC.to_uppercase().replace("1 1 4", "1 1 +0.4D+01"),
        SYMMETRIC
            .replace("2 1 1", "1 2 1")
            .replace("3 2 -1", "2 3 -1"),
        coordinate("integer general", general),
        "%%MatrixMarket matrix array real symmetric\n3 3\n4\n1\n0\n3\n-1\n2".to_owned(),
    ] {
        assert_solves(&matrix, RHS, [1.0, 2.0, 3.0]);
    }
}

#[test]
fn sign_and_scale_do_not_matter() {
    let body = "3 3 3\n1 1 -2e60\n2 2 -4e60\n3 3 -1e60\n";
    let matrix = coordinate("real general", body);
    assert_solves(&matrix, RHS, [-3e-60, -1e-60, -4e-60]);
    assert_solves(SYMMETRIC, &coordinate("real general", "3 1 0"), [0.0; 3]);
}

#[test]
fn what_is_wrong_with_a_file_is_said() {
    let edit = |from, to| SYMMETRIC.replace(from, to);
    for (matrix, complaint) in [
        (
            coordinate("real general", "2 3 1\n1 1 1\n"),
            "not square, but 2 x 3",
        ),
        (
            coordinate("real general", "% only a comment\n"),
            "ends before",
        ),
        (coordinate("real general", "0 0 0\n"), "is empty"),
        (
            coordinate("real general", "99999999999 99999999999 1\n1 1 1"),
            "not positive definite",
        ),
        ("1,2\n3,4\n".to_owned(), "not a Matrix Market file"),
        (edit("real", "complex"), "the matrix is `complex`"),
        (
            edit("3 3 5", "3 3"),
            "line 2: expected `ROWS COLUMNS ENTRIES`",
        ),
        (
            edit("3 3 5", "3 3 6"),
            "announces 6 entries, but the file has 5",
        ),
        (
            edit("3 3 5", "3 3 4"),
            "announces 4 entries, but the file has 5",
        ),
        (
            edit("2 2 3", "2 2 3,5"),
            "line 5: expected `ROW COLUMN VALUE`",
        ),
        (
            edit("1 1 4", "0 0 4"),
            "line 3: expected `ROW COLUMN VALUE`, counting from 1",
        ),
        (edit("3 2 -1", "4 2 -1"), "entry (4, 2) is outside"),
        (edit("2 2 3", "2 2 nan"), "entry (2, 2) is NaN"),
        (edit("3 2 -1", "1 2 1"), "entries in both"),
        (
            edit("2 2 3", "2 2 -3"),
            "-3 at (2, 2), so it is not positive definite",
        ),
    ] {
        let (_, outcome) = solve(&matrix, RHS);
        outcome
            .exits_with(1)
            .complains("a.mtx: ")
            .complains(complaint);
    }
    let (_, outcome) = solve(SYMMETRIC, SYMMETRIC);
    outcome
        .exits_with(1)
        .complains("b.mtx: the right-hand side is 3 x 3");
}

#[test]
fn failure_to_converge_is_said_and_writes_nothing() {
    let indefinite = SYMMETRIC.replace("2 1 1", "2 1 -9");
    let (folder, outcome) = solve(&indefinite, RHS);
    outcome
        .exits_with(1)
        .complains("did not converge: the matrix is not");
    assert!(!folder.path("x.mtx").exists());

    let outcome = folder.run("cg", &["--side", "20", "--max-iterations", "3"]);
    outcome
        .exits_with(1)
        .prints("iterations: 3\n")
        .complains("--max-iterations");
    let outcome = folder.run("cg", &["--side", "7", "--tolerance", "1e-30"]);
    outcome
        .exits_with(1)
        .complains("did not converge: rounding");

    let (_, outcome) = solve(&SYMMETRIC.replace("symmetric", "general"), RHS);
    outcome.complains("not symmetric at (2, 1)");
}

#[test]
fn the_matrix_is_not_overwritten() {
    let folder = Folder::new();
    folder.write("a.mtx", SYMMETRIC);
    let outcome = folder.run("cg", &["a.mtx", "--out", "./a.mtx"]);
    outcome.exits_with(1).complains("would overwrite");
    assert_eq!(fs::read_to_string(folder.path("a.mtx")).unwrap(), SYMMETRIC);
}
