//! polyqueue under AMD's real runtime, on the simulated GPU. `HIP_RELEASE` chooses the release.

use crate::child::{Child, on_amd_gpu};

fn release() -> String {
    std::env::var("HIP_RELEASE").unwrap_or("7".into())
}

fn scenario(name: &str) -> Child {
    on_amd_gpu(&release(), name)
}

/// The work-items along an axis, summed over the grids that follow the set-up. None of them runs.
fn dispatched(name: &str, axis: usize) -> u64 {
    let switches = format!(
        "{},memory-gib=16,no-execution,no-transfers,trace",
        release()
    );
    let output = on_amd_gpu(&switches, name).passes().output;
    let grids = (output.lines().skip_while(|line| *line != "set up"))
        .filter_map(|line| line.split_once("GPU: grid "));
    let sizes = grids.map(|(_, grid)| grid.split(' ').nth(axis).unwrap());
    sizes.map(|size| size.parse::<u64>().unwrap()).sum()
}

macro_rules! tests {
    ($(fn $name:ident() $body:block)*) => {$(
        #[test]
        #[ignore = "needs AMD's HIP runtime and patchelf"]
        fn $name() $body
    )*};
}

tests! {
    fn a_process_exits_cleanly_from_any_thread() {
        scenario("exit_on_every_kind_of_thread").passes();
    }

    fn another_librarys_streams_and_memory_are_shared() {
        scenario("share_the_null_stream").passes();
        scenario("release_nothing_of_another_library").passes();
        scenario("refuse_memory_of_another_device").passes();
    }

    fn a_write_reaches_a_kernel_whoever_shares_its_hardware_queue() {
        for others in 0..8 {
            scenario("release_beside_the_programs_own_streams")
                .env("OTHER_STREAMS", &others.to_string())
                .env("POLYQUEUE_TIMEOUT", "30s")
                .passes();
        }
    }

    fn graphs_behind_a_spinning_kernel_never_block_in_the_driver() {
        scenario("run_graphs_meanwhile").passes();
        scenario("run_graphs_on_many_queues_meanwhile").passes();
    }

    fn order_holds_with_and_without_direct_dispatch() {
        for direct in ["0", "1"] {
            for name in ["run_a_graph_behind_launches", "release_before_the_launch"] {
                scenario(name)
                    .env("AMD_DIRECT_DISPATCH", direct)
                    .env("GPU_MAX_HW_QUEUES", "1")
                    .env("POLYQUEUE_TIMEOUT", "30s")
                    .passes();
            }
        }
    }

    fn every_row_of_a_tall_copy_is_dispatched() {
        assert_eq!(dispatched("copy_over_four_billion_rows", 1), (1 << 32) + 160);
    }

    fn every_item_of_a_long_grid_is_dispatched() {
        assert_eq!(dispatched("launch_over_four_billion_items", 0), (1 << 33) + 1024);
    }

    fn the_programs_own_device_stays_current() {
        scenario("keep_the_programs_own_device").passes();
    }

    fn each_device_has_the_identifiers_that_the_kernel_driver_gives() {
        let outcome = scenario("list_identifiers").passes();
        outcome.says("device 0: 0000000000000001 at 0000:01:00.0");
        outcome.says("device 1: 0000000000000002 at 0000:02:00.0");
    }

    fn halves_waves_and_atomics_are_simulated_rightly() {
        scenario("check_halves_waves_and_atomics").passes();
    }

    fn an_instruction_that_is_not_simulated_is_loud() {
        let outcome = scenario("run_an_instruction_that_is_not_simulated").run();
        assert_eq!(outcome.status, Some(86), "{outcome}");
        outcome.says("this instruction is not simulated: v_cubeid_f32");
    }

    fn an_access_to_unmapped_memory_is_a_fault() {
        let outcome = scenario("write_to_unmapped_memory").run();
        assert_ne!(outcome.status, Some(0), "{outcome}");
        // Earlier runtimes end the process.
        outcome.says(if release() == "7" { "DeviceLost" } else { "Memory access fault" });
    }
}
