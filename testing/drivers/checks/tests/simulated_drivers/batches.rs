//! Batches on the simulated HIP driver.

use crate::child::{HIP, Outcome, scenario};

fn run(switches: &str, name: &str, mode: &str) -> Outcome {
    scenario(HIP, switches, name)
        .env("POLYQUEUE_BATCH", mode)
        .passes()
}

#[test]
#[ignore = "needs g++"]
fn the_end_of_a_burst_goes_out_by_itself() {
    run("", "leave_a_burst_behind", "on");
}

#[test]
#[ignore = "needs g++"]
fn a_steady_burst_allocates_nothing() {
    run("", "batch_without_allocating", "on");
}

#[test]
#[ignore = "needs g++"]
fn launches_go_singly_when_a_graph_cannot_be_made_or_updated() {
    for call in [
        "hipGraphAddKernelNode:3",
        "hipGraphInstantiateWithFlags:1",
        "hipGraphExecKernelNodeSetParams:7",
    ] {
        let switches = format!("fail-call={call},fail-again");
        run(&switches, "burst_while_graphs_fail", "on").says("simulated failure");
    }
}

#[test]
#[ignore = "needs g++"]
fn a_refusal_fails_the_queue_from_its_own_launch_on() {
    let switches = "no-graphs,fail-call=hipModuleLaunchKernel:137,fail-again";
    run(switches, "name_a_gathered_launch_that_is_refused", "on");
    run(
        "fail-call=hipGraphLaunch:5",
        "burst_until_a_graph_is_refused",
        "on",
    );
}

#[test]
#[ignore = "needs g++"]
fn the_faster_way_is_kept() {
    let graphs = |switches: &str, mode: &str| {
        let output = run(switches, "keep_the_faster_way_to_launch", mode).output;
        output
            .split_once("decided")
            .unwrap()
            .1
            .matches("hipGraphLaunch")
            .count()
    };
    let slow_graphs = "trace,slow-launches=200,slow-updates=2000";
    assert_ne!(graphs("trace,slow-launches=2000", "auto"), 0);
    assert_eq!(graphs(slow_graphs, "auto"), 0);
    assert_ne!(graphs(slow_graphs, "on"), 0);
    let output = run("trace", "burst_while_graphs_fail", "off").output;
    assert!(output.contains("hipModuleLaunchKernel") && !output.contains("hipGraph"));
}
