use polyqueue::Device;

use crate::program::Folder;

/// Where kernels cannot see signals, checks that the example says so.
fn is_refused() -> bool {
    let is_host = std::env::var_os("POLYQUEUE_BACKEND").is_none();
    if is_host || Device::open_default().unwrap().info().kernel_signals() {
        return false;
    }
    let outcome = Folder::new().run("worker", &[]);
    outcome.exits_with(1).complains("cannot see signals");
    true
}

#[test]
fn every_job_is_answered_before_and_after_a_restart() {
    if is_refused() {
        return;
    }
    let outcome = Folder::new().run("worker", &[]);
    outcome.exits_with(0);
    outcome.prints("run 1: 100000 answers right, kernel stopped");
    outcome.prints("run 2: 100000 answers right, kernel stopped");
}

#[test]
fn a_kernel_that_is_never_released_is_named_with_its_signals() {
    if is_refused() {
        return;
    }
    let args = ["--jobs", "4321", "--forget-to-stop"];
    let outcome = Folder::new().run_with("worker", &args, &[("POLYQUEUE_TIMEOUT", "5")]);
    outcome.exits_with(1).complains("timed out");
    outcome.complains("kernel serve").complains("4321");
}
