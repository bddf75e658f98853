use crate::program::Folder;

#[test]
fn graph_computes_what_plain_rust_does() {
    let mut rod = [0.0f64; 64];
    rod[0] = 100.0;
    for _ in 0..1000 {
        let now = rod;
        (1..63).for_each(|i| rod[i] = (now[i - 1] + 2.0 * now[i] + now[i + 1]) / 4.0);
    }
    let outcome = Folder::new().run("graph", &[]);
    outcome
        .exits_with(0)
        .prints(&format!("at {:.1} degrees", rod[32]));
}

#[test]
fn replay_reports_its_passes_and_keeps_the_result() {
    let outcome = Folder::new().run("replay", &[]);
    outcome
        .exits_with(0)
        .prints("pass 2 took")
        .prints("  scale ");
    outcome
        .prints("the total is 3145728")
        .prints("declined, because a copy");
}

#[test]
fn bandwidth_measures_each_kernel() {
    let outcome = Folder::new().run("bandwidth", &["--mib", "1"]);
    outcome.exits_with(0).prints("100% of the triad");
    for kernel in ["axpy", "dot", "sum", "prefix_sum", "transpose"] {
        outcome.prints(&format!("\n{kernel} "));
    }
}

#[test]
fn async_tasks_get_their_own_sums() {
    let outcome = Folder::new().run("async", &[]);
    outcome.exits_with(0).prints("once its signal was set");
    for n in 1..=8 {
        outcome.prints(&format!("of {n} add up to {}\n", n * 50_005_000));
    }
}
