//! Every workaround is needed: some scenario fails without it, and passes with it.

use polyqueue_backends::Workaround;

use crate::child::{Child, HIP, LEVEL_ZERO, OPENCL, on_amd_gpu, on_real, on_rusticl, scenario};

/// How to start a scenario, and what it says without the workaround.
type Proof = (fn() -> Child, &'static str);

fn proofs(workaround: Workaround) -> Vec<Proof> {
    match workaround.name() {
        "flush-sync-event" => vec![
            (
                || scenario(HIP, "windows-rdna4", "wait_on_a_fresh_queue"),
                "timed out",
            ),
            (
                || scenario(LEVEL_ZERO, "aurora", "wait_on_a_fresh_queue"),
                "timed out",
            ),
            (
                || scenario(OPENCL, "mali-g52", "wait_on_a_fresh_queue"),
                "timed out",
            ),
        ],
        "flush-both-queues" => vec![(
            || scenario(OPENCL, "mali-g52", "switch_profiling"),
            "timed out",
        )],
        "unpadded-struct-size" => {
            vec![(|| on_rusticl("pass_a_padded_struct"), "CL_INVALID_ARG_SIZE")]
        }
        "declared-local-memory" => vec![
            (
                || on_rusticl("use_most_local_memory"),
                "bytes of local memory",
            ),
            (
                || {
                    scenario(
                        OPENCL,
                        "platform-name=NVIDIA,reserved-local",
                        "use_all_local_memory",
                    )
                },
                "bytes of local memory",
            ),
        ],
        "copy-last-row-apart" => vec![(
            || scenario(OPENCL, "whole-rows", "copy_the_last_column"),
            "CL_INVALID_VALUE",
        )],
        "renew-updated-graphs" => vec![(
            || on_amd_gpu("7,no-execution", "update_graphs_for_long").env("POLYQUEUE_BATCH", "on"),
            "the process grows",
        )],
        "clear-not-ready" => vec![(
            || {
                scenario(
                    HIP,
                    "sticky-not-ready,stall=doomed",
                    "poll_a_stalled_kernel",
                )
            },
            "the poll left an error behind",
        )],
        "renew-exiting-thread" => vec![(
            || on_amd_gpu("6.3", "exit_on_every_kind_of_thread"),
            "SIGSEGV",
        )],
        "keep-hsa-open" => vec![(
            || on_amd_gpu("7", "end_beside_a_spinning_kernel").env("AMD_DIRECT_DISPATCH", "0"),
            "SIGSEGV",
        )],
        "build-again" => vec![(
            || {
                let switches = "platform-name=Portable,racing-build";
                scenario(OPENCL, switches, "pass_a_padded_struct").env("POLYQUEUE_CACHE", "off")
            },
            "CL_BUILD_PROGRAM_FAILURE",
        )],
        "graphs-need-direct-dispatch" => vec![(
            || on_amd_gpu("6.3", "run_a_graph_behind_launches").env("AMD_DIRECT_DISPATCH", "0"),
            "the steps ran out of order",
        )],
        "host-wait-before-barrier" => vec![(
            || scenario(LEVEL_ZERO, "aurora", "hop_between_queues"),
            "timed out",
        )],
        "copy-waits-for-event" => vec![(
            || {
                scenario(
                    LEVEL_ZERO,
                    "cpu-copies,stall=doomed",
                    "read_behind_a_stalled_kernel",
                )
            },
            "the call did not return",
        )],
        "poll-after-fill" => vec![(
            || scenario(LEVEL_ZERO, "batch,keeps-patterns=2", "fill_many_times"),
            "OUT_OF_DEVICE_MEMORY",
        )],
        "poll-device-status" => vec![(
            || {
                scenario(
                    LEVEL_ZERO,
                    "loss-needs-asking,fault=doomed",
                    "fault_seen_by_a_wait",
                )
            },
            "timed out",
        )],
        "time-a-fill" => vec![(
            || {
                scenario(
                    OPENCL,
                    "platform-name=Intel,early-markers",
                    "time_the_spinning",
                )
            },
            "less than the kernel took",
        )],
        "required-group-fits" => vec![
            (|| on_rusticl("require_a_large_group"), "limit of 32"),
            (
                || {
                    scenario(
                        OPENCL,
                        "platform-name=NVIDIA,kernel-groups=256",
                        "require_a_large_group",
                    )
                },
                "limit of 256",
            ),
        ],
        "commit-buffers" => vec![
            (
                || on_real("pocl", "allocate_beyond_the_address_space"),
                "with no memory",
            ),
            (
                || {
                    scenario(
                        OPENCL,
                        "platform-name=NVIDIA,lazy-buffers",
                        "allocate_what_another_context_holds",
                    )
                },
                "with no memory",
            ),
        ],
        "split-long-transfers" => vec![
            (
                || scenario(LEVEL_ZERO, "wrap-fills", "fill_17_gib"),
                "GiB 2 is not filled",
            ),
            (
                || scenario(OPENCL, "wrap-fills", "fill_17_gib"),
                "GiB 2 is not filled",
            ),
        ],
        "far-fills-by-sub-buffer" => vec![(
            || {
                scenario(
                    OPENCL,
                    "platform-name=NVIDIA,wrap-fills,signed-fills",
                    "fill_17_gib",
                )
            },
            "DeviceLost",
        )],
        "poll-printing-launches" => vec![
            (
                || {
                    scenario(
                        LEVEL_ZERO,
                        "held-printf,stall=doomed",
                        "print_on_a_queue_that_stays_busy",
                    )
                },
                "the output is lost",
            ),
            (
                || scenario(LEVEL_ZERO, "held-printf,stall=doomed", "print_from_a_graph"),
                "the output is lost",
            ),
        ],
        _ => Vec::new(),
    }
}

#[test]
fn every_workaround_has_a_proof() {
    for &workaround in Workaround::ALL {
        assert!(
            !proofs(workaround).is_empty(),
            "nothing shows that {} is needed",
            workaround.name()
        );
    }
}

#[test]
#[ignore = "needs PoCL, rusticl, g++ and the Level Zero loader"]
fn a_scenario_fails_without_each_workaround_and_passes_with_it() {
    std::thread::scope(|scope| {
        for &workaround in Workaround::ALL {
            for (child, complaint) in proofs(workaround) {
                scope.spawn(move || {
                    child().passes();
                    let without = child().env("POLYQUEUE_DISABLE_WORKAROUNDS", workaround.name());
                    let outcome = without
                        .env("POLYQUEUE_TIMEOUT", "2s")
                        .env("SCENARIO_EXPECTS_FAULT", "1")
                        .run();
                    assert_eq!(outcome.status, Some(101), "{outcome}");
                    outcome.says(complaint);
                });
            }
        }
    });
}
