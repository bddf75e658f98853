//! Batches on the simulated HIP driver.

use crate::child::{HIP, scenario};

fn run(switches: &str, name: &str, mode: &str) {
    scenario(HIP, switches, name)
        .env("POLYQUEUE_BATCH", mode)
        .passes();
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
        scenario(HIP, &switches, "burst_while_graphs_fail")
            .env("POLYQUEUE_BATCH", "on")
            .env("FAILING_CALL", call)
            .passes()
            .says("simulated failure");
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
fn a_graph_that_is_made_late_names_no_freed_memory() {
    let switches = "hold-call=hipGraphCreate";
    run(switches, "free_a_buffer_while_its_graph_is_made", "on");
}

#[test]
#[ignore = "needs g++"]
fn batches_can_be_switched_off() {
    run("", "make_no_graph", "off");
}

#[test]
#[ignore = "needs g++"]
fn the_faster_way_is_kept() {
    // Launches are a little slow too, or the program might not keep pace with them.
    let slow_graphs = "slow-launches=30,slow-updates=2000";
    run("slow-launches=500", "go_on_with_graphs", "auto");
    run(slow_graphs, "go_on_without_graphs", "auto");
    run(slow_graphs, "go_on_with_graphs", "on");
}
