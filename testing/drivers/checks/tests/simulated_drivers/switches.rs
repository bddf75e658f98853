//! Each switch breaks a naive program that works without it. Those that are missing here are the
//! ones that a workaround's proof, or an error in a hazard's test, already shows at work.

use simulated_engine::{PROFILES, Switch};

use crate::child::{HIP, LEVEL_ZERO, OPENCL, scenario};

#[test]
fn the_manual_lists_every_switch_and_profile() {
    let manual = include_str!("../../../../../docs/simulated-drivers.md");
    let row = |name: &str| {
        let starts = [format!("| `{name}` |"), format!("| `{name}=")];
        let row = manual
            .lines()
            .find(|line| starts.iter().any(|start| line.starts_with(start)));
        row.unwrap_or_else(|| panic!("the manual lacks `{name}`"))
    };
    Switch::ALL.iter().for_each(|switch| _ = row(switch.name()));
    for (name, switches) in PROFILES {
        assert!(row(name).contains(&switches.replace(',', "`, `")), "{name}");
    }
}

macro_rules! faults {
    ($($name:ident: $driver:expr, $harmless:literal => [$($harmful:literal),*];)*) => {$(
        #[test]
        #[ignore = "needs PoCL, g++ and the Level Zero loader"]
        fn $name() {
            scenario($driver, $harmless, stringify!($name)).passes().says("it worked");
            for switches in [$($harmful),*] {
                let child = scenario($driver, switches, stringify!($name));
                child.env("SCENARIO_EXPECTS_FAULT", "1").passes().says("it went wrong");
            }
        }
    )*};
}

faults! {
    run_a_level_zero_kernel: LEVEL_ZERO, "" => ["batch", "stall=mark"];
    poll_an_unprodded_stream: HIP, "" => ["batch"];
    poll_an_unflushed_queue: OPENCL, "" => ["own-flush-only"];
    pass_a_stuck_stream: HIP, "lanes=5" => ["lanes=4"];
    append_behind_a_gate: LEVEL_ZERO, "" => ["blocking-append"];
    overfill_a_stream: HIP, "" => ["max-pending=8", "max-pending=8,refuse-overflow"];
    wait_without_limit: LEVEL_ZERO, "" => ["unbounded-wait-hangs"];
    enqueue_beside_a_wait: HIP, "" => ["wait-holds-lock"];
    await_a_callback: OPENCL, "" => ["withhold-callbacks"];
    make_many_events: LEVEL_ZERO, "" => ["max-events=8"];
    release_a_kernel_by_copy: HIP, "" => ["invisible-copies"];
    release_a_kernel_by_stream_write: HIP, "invisible-copies,stale-host-memory" => ["lanes=1"];
    release_a_kernel_in_pinned_memory: HIP, "" => ["stale-host-memory"];
    wait_on_an_ordinary_word: HIP, "" => ["watch-copy"];
    free_beside_a_stuck_list: LEVEL_ZERO, "" => ["free-drains"];
    copy_to_ordinary_memory: LEVEL_ZERO, "" => ["pageable-drains"];
    load_beside_a_stuck_stream: HIP, "" => ["load-drains"];
    write_beyond_4_gib: OPENCL, "" => ["wrap-offsets"];
    subtract_timestamps: LEVEL_ZERO, "" => [
        "timestamp-bits=32", "timestamp-bits=64", "backward-timestamps", "absent-timestamps"
    ];
    wait_across_a_fault: HIP, "fault-after=2" => ["fault-after=2,silent-loss"];
    cancel_with_a_failed_event: OPENCL, "" => ["failed-event-kills"];
    initialise_from_two_threads: HIP, "" => ["slow-init"];
}
