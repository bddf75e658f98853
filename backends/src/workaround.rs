//! The driver workarounds, by name. Each can be switched off, to learn whether a driver needs it.

macro_rules! workarounds {
    ($($variant:ident, $name:literal, $reason:literal;)*) => {
        /// Something that a backend does only because a driver misbehaves without it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Workaround {
            $(#[doc = $reason] $variant,)*
        }

        impl Workaround {
            /// Every workaround.
            pub const ALL: &[Workaround] = &[$(Self::$variant),*];

            /// Its name in `POLYQUEUE_DISABLE_WORKAROUNDS` and in the manual.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What goes wrong without it.
            pub fn reason(self) -> &'static str {
                match self { $(Self::$variant => $reason,)* }
            }
        }
    };
}

workarounds! {
    FlushSyncEvent, "flush-sync-event",
    "Lazy drivers do not submit an event until its own queue is flushed.";

    FlushBothQueues, "flush-both-queues",
    "After a profiling switch, a lazy OpenCL driver leaves the inactive queue unsubmitted.";

    UnpaddedStructSize, "unpadded-struct-size",
    "rusticl refuses a struct argument unless its size leaves out the tail padding.";

    DeclaredLocalMemory, "declared-local-memory",
    "rusticl reports twice the local memory that a kernel declares, and NVIDIA's OpenCL a byte more.";

    CopyLastRowApart, "copy-last-row-apart",
    "NVIDIA's OpenCL refuses a strided copy unless the buffer holds its last row's whole pitch.";

    TimeAFill, "time-a-fill",
    "Intel's OpenCL GPU driver stamps a marker before the work ahead of it has ended.";

    RequiredGroupFits, "required-group-fits",
    "NVIDIA's OpenCL and rusticl 22 give every kernel one small limit, whatever group it requires.";

    CommitBuffers, "commit-buffers",
    "PoCL and NVIDIA's OpenCL find out only at a buffer's first use that there is no room for it.";

    BuildAgain, "build-again",
    "PoCL can fail a build while another process puts the same program in its cache.";

    SplitLongTransfers, "split-long-transfers",
    "Intel's drivers do only a part of a fill of 16 GiB, and NVIDIA's OpenCL hangs in one of 2 GiB.";

    FarFillsBySubBuffer, "far-fills-by-sub-buffer",
    "NVIDIA's OpenCL faults in a fill that lies over 2 GiB into its buffer.";

    PollPrintingLaunches, "poll-printing-launches",
    "Intel's Level Zero prints a kernel's output only when the host waits for that very launch.";

    ClearNotReady, "clear-not-ready",
    "HIP keeps a poll's \"not ready\" as the thread's last error, which fails other code's checks.";

    RenewExitingThread, "renew-exiting-thread",
    "HIP 6.3 and 6.4 crash at exit on any thread that has called them but did not load them.";

    KeepHsaOpen, "keep-hsa-open",
    "HIP shuts its lower runtime down at exit, under the threads that submit for its streams.";

    GraphsNeedDirectDispatch, "graphs-need-direct-dispatch",
    "Where HIP submits a stream's commands from a thread of its own, a graph overtakes them.";

    RenewUpdatedGraphs, "renew-updated-graphs",
    "HIP keeps the arguments of every update of a graph until that graph is destroyed.";

    HostWaitBeforeBarrier, "host-wait-before-barrier",
    "A Level Zero barrier on Aurora can miss an event that the host never waited on.";

    CopyWaitsForEvent, "copy-waits-for-event",
    "Intel's Level Zero does a small copy inside the call, after waiting for the whole list.";

    PollAfterFill, "poll-after-fill",
    "Intel's Level Zero keeps the pattern of every fill until a poll finds the list idle.";

    PollDeviceStatus, "poll-device-status",
    "Intel's Level Zero reports a hung GPU only from a wait of half a second, or when asked.";
}

/// The workarounds in force; by default, all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Workarounds {
    disabled: u32,
}

impl Workarounds {
    /// The same set without `workaround`.
    #[must_use]
    pub fn without(self, workaround: Workaround) -> Self {
        Self {
            disabled: self.disabled | 1 << workaround as u32,
        }
    }

    /// Whether `workaround` is in force.
    pub fn has(self, workaround: Workaround) -> bool {
        self.disabled & 1 << workaround as u32 == 0
    }
}
