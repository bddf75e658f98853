//! Every workaround is needed: some scenario fails without it, and passes with it.

use std::collections::BTreeSet;

use polyqueue_backends::Workaround;

use crate::child::{
    Child, HIP, LEVEL_ZERO, OPENCL, Outcome, on_amd_gpu, on_real, on_rusticl, scenario,
};

/// What a scenario says when its work never starts or ends.
const TIMED_OUT: &str = "timed out";

/// Some workarounds are for races, which a run may survive without them.
const TRIES: usize = 5;

struct Proof {
    workaround: &'static str,
    child: fn() -> Child,
    /// What the scenario says without the workaround.
    complaint: &'static str,
}

macro_rules! proofs {
    ($($workaround:literal { $($child:expr => $complaint:expr,)+ })*) => {
        const PROOFS: &[Proof] = &[$($(
            Proof { workaround: $workaround, child: || $child, complaint: $complaint },
        )+)*];
    };
}

proofs! {
    "flush-sync-event" {
        scenario(HIP, "windows-rdna4", "wait_on_a_fresh_queue") => TIMED_OUT,
        scenario(LEVEL_ZERO, "aurora", "wait_on_a_fresh_queue") => TIMED_OUT,
        scenario(OPENCL, "mali-g52", "wait_on_a_fresh_queue") => TIMED_OUT,
    }
    "flush-both-queues" {
        scenario(OPENCL, "mali-g52", "switch_profiling") => TIMED_OUT,
    }
    "unpadded-struct-size" {
        on_rusticl("pass_a_padded_struct") => "CL_INVALID_ARG_SIZE",
    }
    "declared-local-memory" {
        on_rusticl("use_most_local_memory") => "bytes of local memory",
        scenario(OPENCL, "platform-name=NVIDIA,reserved-local", "use_all_local_memory")
            => "bytes of local memory",
    }
    "copy-last-row-apart" {
        scenario(OPENCL, "whole-rows", "copy_the_last_column") => "CL_INVALID_VALUE",
    }
    "renew-updated-graphs" {
        on_amd_gpu("7,no-execution", "update_graphs_for_long").env("POLYQUEUE_BATCH", "on")
            => "the process grows",
    }
    "clear-not-ready" {
        scenario(HIP, "sticky-not-ready,stall=doomed", "poll_a_stalled_kernel")
            => "the poll left an error behind",
    }
    "renew-exiting-thread" {
        on_amd_gpu("6.3", "exit_on_every_kind_of_thread") => "SIGSEGV",
    }
    "keep-hsa-open" {
        on_amd_gpu("7", "end_beside_a_spinning_kernel").env("AMD_DIRECT_DISPATCH", "0") => "SIGSEGV",
    }
    "build-again" {
        scenario(OPENCL, "platform-name=Portable,racing-build", "pass_a_padded_struct")
            .env("POLYQUEUE_CACHE", "off") => "CL_BUILD_PROGRAM_FAILURE",
    }
    "graphs-need-direct-dispatch" {
        on_amd_gpu("6.3", "run_a_graph_behind_launches").env("AMD_DIRECT_DISPATCH", "0")
            => "the steps are not those, in that order",
    }
    "host-wait-before-barrier" {
        scenario(LEVEL_ZERO, "aurora", "hop_between_queues") => TIMED_OUT,
    }
    "copy-waits-for-event" {
        scenario(LEVEL_ZERO, "cpu-copies,stall=doomed", "read_behind_a_stalled_kernel")
            => "the call did not return",
    }
    "poll-after-fill" {
        scenario(LEVEL_ZERO, "batch,keeps-patterns=2", "fill_many_times") => "OUT_OF_DEVICE_MEMORY",
    }
    "poll-device-status" {
        scenario(LEVEL_ZERO, "loss-needs-asking,fault=doomed", "fault_seen_by_a_wait") => TIMED_OUT,
    }
    "time-a-fill" {
        scenario(OPENCL, "platform-name=Intel,early-markers", "time_the_spinning")
            => "less than the kernel took",
    }
    "required-group-fits" {
        on_rusticl("require_a_large_group") => "limit of 32",
        scenario(OPENCL, "platform-name=NVIDIA,kernel-groups=256", "require_a_large_group")
            => "limit of 256",
    }
    "commit-buffers" {
        on_real("pocl", "allocate_beyond_the_address_space") => "with no memory",
        scenario(OPENCL, "platform-name=NVIDIA,lazy-buffers", "allocate_what_another_context_holds")
            => "with no memory",
    }
    "split-long-transfers" {
        scenario(LEVEL_ZERO, "wrap-fills", "fill_17_gib") => "GiB 2 is not filled",
        scenario(OPENCL, "wrap-fills", "fill_17_gib") => "GiB 2 is not filled",
    }
    "far-fills-by-sub-buffer" {
        scenario(OPENCL, "platform-name=NVIDIA,wrap-fills,signed-fills", "fill_17_gib")
            => "DeviceLost",
    }
    "poll-printing-launches" {
        scenario(LEVEL_ZERO, "held-printf,stall=doomed", "print_on_a_queue_that_stays_busy")
            => "the output is lost",
        scenario(LEVEL_ZERO, "held-printf,stall=doomed", "print_from_a_graph")
            => "the output is lost",
    }
}

impl Proof {
    fn run_without_the_workaround(&self) -> Outcome {
        let child = (self.child)()
            .env("POLYQUEUE_DISABLE_WORKAROUNDS", self.workaround)
            .env("SCENARIO_EXPECTS_FAULT", "1");
        // On a busy machine, any other scenario could time out before it has got to its complaint.
        match self.complaint {
            TIMED_OUT => child.env("POLYQUEUE_TIMEOUT", "2s").run(),
            _ => child.run(),
        }
    }

    fn check(&self) {
        (self.child)().passes();
        let mut outcomes = (0..TRIES).map(|_| self.run_without_the_workaround());
        let Some(outcome) = outcomes.find(|outcome| outcome.status != Some(0)) else {
            panic!("nothing goes wrong without {}", self.workaround);
        };
        assert_eq!(outcome.status, Some(101), "{outcome}");
        outcome.says(self.complaint);
    }
}

#[test]
fn every_workaround_has_a_proof() {
    let proved = BTreeSet::from_iter(PROOFS.iter().map(|proof| proof.workaround));
    let all = BTreeSet::from_iter(Workaround::ALL.iter().map(|workaround| workaround.name()));
    assert_eq!(proved, all);
}

#[test]
#[ignore = "needs PoCL, rusticl, g++ and the Level Zero loader"]
fn a_scenario_fails_without_each_workaround_and_passes_with_it() {
    std::thread::scope(|scope| {
        for proof in PROOFS {
            scope.spawn(|| proof.check());
        }
    });
}
