//! The faults that can be switched on, read once from `POLYQUEUE_SIMULATE`.

use std::sync::LazyLock;

const VARIABLE: &str = "POLYQUEUE_SIMULATE";

/// Each profile, and the switches that it stands for.
pub const PROFILES: &[(&str, &str)] = &[
    ("plain", ""),
    (
        "aurora",
        "batch,barrier-misses-events,unbounded-wait-hangs,timestamp-bits=36",
    ),
    ("mali-g52", "own-flush-only,no-coherent-memory,integrated"),
    (
        "windows-rdna4",
        "batch,invisible-copies,stale-host-memory,lanes=4",
    ),
];

#[derive(Clone, Copy)]
enum Takes {
    Nothing,
    Number,
    Text,
}

macro_rules! switches {
    ($($(#[$doc:meta])* $variant:ident = $name:literal $takes:ident,)*) => {
        /// One fault or setting.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Switch {
            $($(#[$doc])* $variant,)*
        }

        impl Switch {
            /// Every switch.
            pub const ALL: &[Switch] = &[$(Self::$variant),*];

            /// Its name in `POLYQUEUE_SIMULATE`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            fn takes(self) -> Takes {
                match self { $(Self::$variant => Takes::$takes,)* }
            }
        }
    };
}

switches! {
    /// Work is held until its own queue is queried or synchronised.
    Batch = "batch" Nothing,
    /// An OpenCL flush leaves the queues that this one waits for unflushed.
    OwnFlushOnly = "own-flush-only" Nothing,
    /// Queues share this many serial hardware queues.
    Lanes = "lanes" Number,
    /// An enqueue blocks until its wait list is met.
    BlockingAppend = "blocking-append" Nothing,
    /// An enqueue blocks while its queue has this many unfinished commands.
    MaxPending = "max-pending" Number,
    /// Beyond `max-pending`, an enqueue fails instead.
    RefuseOverflow = "refuse-overflow" Nothing,
    /// A Level Zero command never sees another list's event that the host has not waited on.
    BarrierMissesEvents = "barrier-misses-events" Nothing,
    /// A host wait with no limit, on an event that is not complete yet, never returns.
    UnboundedWaitHangs = "unbounded-wait-hangs" Nothing,
    /// A host wait keeps other threads' calls out of its queue.
    WaitHoldsLock = "wait-holds-lock" Nothing,
    /// Driver callbacks never run.
    WithholdCallbacks = "withhold-callbacks" Nothing,
    /// No more than this many events exist at once.
    MaxEvents = "max-events" Number,
    /// A copy into a running kernel's memory lands only after the kernel has ended.
    InvisibleCopies = "invisible-copies" Nothing,
    /// A kernel works on a cached copy of host memory that is not coherent.
    StaleHostMemory = "stale-host-memory" Nothing,
    /// The device has no memory that is coherent with the host.
    NoCoherentMemory = "no-coherent-memory" Nothing,
    /// A wait on a word that the driver did not allocate watches a copy of it.
    WatchCopy = "watch-copy" Nothing,
    /// Freeing memory waits for every queue, as it always does on HIP.
    FreeDrains = "free-drains" Nothing,
    /// A copy of pageable memory waits for its queue, as it always does on HIP.
    PageableDrains = "pageable-drains" Nothing,
    /// Level Zero does a small copy inside the call, after the whole list, unless it waits for an event.
    CpuCopies = "cpu-copies" Nothing,
    /// A Level Zero list runs out of memory after this many fills, unless a poll finds it idle.
    KeepsPatterns = "keeps-patterns" Number,
    /// Level Zero is at version 1.3, so only barriers order the commands of a list.
    NoInOrderLists = "no-in-order-lists" Nothing,
    /// Level Zero is at version 1.10, which refuses the hint to offload copies.
    NoCopyOffload = "no-copy-offload" Nothing,
    /// Loading a kernel waits for every queue, and keeps all other calls out meanwhile.
    LoadDrains = "load-drains" Nothing,
    /// The device has 16 GiB and allows 4 GiB at once. OpenCL wraps offsets into more at 32 bits.
    WrapOffsets = "wrap-offsets" Nothing,
    /// The Level Zero clock has this many bits, and wraps just after the first timestamp.
    TimestampBits = "timestamp-bits" Number,
    /// The clock runs backwards.
    BackwardTimestamps = "backward-timestamps" Nothing,
    /// A query for a time succeeds and writes nothing.
    AbsentTimestamps = "absent-timestamps" Nothing,
    /// OpenCL refuses a profiling queue.
    NoProfiling = "no-profiling" Nothing,
    /// A kernel whose name ends so faults, which loses its context.
    Fault = "fault" Text,
    /// The context is lost at its nth command.
    FaultAfter = "fault-after" Number,
    /// A wait that began before a loss does not notice it.
    SilentLoss = "silent-loss" Nothing,
    /// Level Zero reports a loss only from a wait of half a second, or when asked for the status.
    LossNeedsAsking = "loss-needs-asking" Nothing,
    /// A kernel whose name ends so never completes.
    Stall = "stall" Text,
    /// HIP keeps "not ready" as the thread's last error.
    StickyNotReady = "sticky-not-ready" Nothing,
    /// OpenCL refuses a strided copy unless the buffer holds its last row's whole pitch.
    WholeRows = "whole-rows" Nothing,
    /// OpenCL fails a process's first build, whatever the program.
    RacingBuild = "racing-build" Nothing,
    /// An OpenCL marker has the time at which it was enqueued.
    EarlyMarkers = "early-markers" Nothing,
    /// OpenCL gives this as every kernel's largest group, and still runs larger ones.
    KernelGroups = "kernel-groups" Number,
    /// OpenCL keeps a byte of each kernel's local memory, and pads it to 128 before a `local` argument.
    ReservedLocal = "reserved-local" Nothing,
    /// OpenCL makes a buffer for which there is no room, and fails the commands that use it.
    LazyBuffers = "lazy-buffers" Nothing,
    /// The device has 32 GiB and allows all at once, and a fill counts its words in 32 bits.
    WrapFills = "wrap-fills" Nothing,
    /// An OpenCL fill that ends 2 GiB or more into its buffer loses the context.
    SignedFills = "signed-fills" Nothing,
    /// OpenCL's device has pointers of this many bits. Kernels keep the host's.
    AddressBits = "address-bits" Number,
    /// Kernels' output is dropped without `cl_arm_printf`'s callback. Level Zero holds it until the
    /// host waits for the launch's own event, or finds its list idle.
    HeldPrintf = "held-printf" Nothing,
    /// OpenCL's driver version is "3.0", and only the device's version has this release.
    Release = "release" Text,
    /// Program binaries that were made under another number are refused.
    BinaryFormat = "binary-format" Number,
    /// Failing an OpenCL user event loses its context.
    FailedEventKills = "failed-event-kills" Nothing,
    /// This call fails: the nth of all (`17`), or of one entry point (`hipMalloc:2`).
    FailCall = "fail-call" Text,
    /// Every call after the one that `fail-call` names fails too.
    KeepFailing = "keep-failing" Nothing,
    /// What `fail-call` names as the nth fails at each multiple of n too.
    FailAgain = "fail-again" Nothing,
    /// Once a device has had time to open, one call in this many fails, by chance.
    FailOneIn = "fail-one-in" Number,
    /// A HIP launch takes this many microseconds more.
    SlowLaunches = "slow-launches" Number,
    /// So does the update of a node in a HIP graph.
    SlowUpdates = "slow-updates" Number,
    /// HIP refuses to create an empty graph.
    NoGraphs = "no-graphs" Nothing,
    /// The GPU shares the host's memory.
    Integrated = "integrated" Nothing,
    /// The number of devices.
    Devices = "devices" Number,
    /// Devices have no UUID and no PCI address.
    NoIdentifiers = "no-identifiers" Nothing,
    /// Level Zero's drivers in order, from `gpu`, `npu` and `failing`, joined by `+`.
    Drivers = "drivers" Text,
    /// An OpenCL platform with no device comes first.
    EmptyPlatform = "empty-platform" Nothing,
    /// The OpenCL platform's name, by which a program may choose its calls.
    PlatformName = "platform-name" Text,
    /// The first call takes a while, and other threads find no device meanwhile.
    SlowInit = "slow-init" Nothing,
    /// The exit handler lingers, so that a late call is sure to be caught.
    SlowExit = "slow-exit" Nothing,
    /// Every call is printed.
    Trace = "trace" Nothing,
}

type Values = Vec<Option<String>>;

static VALUES: LazyLock<Values> = LazyLock::new(|| {
    let mut values = vec![None; Switch::ALL.len()];
    if let Err(problem) = parse(&std::env::var(VARIABLE).unwrap_or_default(), &mut values) {
        crate::violation!("{VARIABLE}: {problem}");
    }
    values
});

impl Switch {
    /// Whether it was given.
    pub fn on(self) -> bool {
        self.text().is_some()
    }

    /// What followed its `=`.
    pub fn text(self) -> Option<&'static str> {
        VALUES[self as usize].as_deref()
    }

    /// The number that followed its `=`.
    pub fn number(self) -> Option<usize> {
        self.text()?.parse().ok()
    }
}

/// Reads a list of profiles and switches. A later value replaces an earlier one.
fn parse(list: &str, values: &mut Values) -> Result<(), String> {
    for item in list.split(',').map(str::trim).filter(|s| !s.is_empty()) {
        if let Some((_, switches)) = PROFILES.iter().find(|(name, _)| *name == item) {
            parse(switches, values)?;
            continue;
        }
        let (name, value) = item.split_once('=').unwrap_or((item, ""));
        let Some(&switch) = Switch::ALL.iter().find(|switch| switch.name() == name) else {
            let profiles = PROFILES.iter().map(|(name, _)| *name);
            let known: Vec<_> = profiles
                .chain(Switch::ALL.iter().map(|s| s.name()))
                .collect();
            return Err(format!("`{name}` is none of {}", known.join(", ")));
        };
        match switch.takes() {
            Takes::Nothing if !value.is_empty() => return Err(format!("`{name}` takes no value")),
            Takes::Number if value.parse::<usize>().is_err() => {
                return Err(format!("`{name}` takes a number, as in `{name}=4`"));
            }
            Takes::Text if value.is_empty() => return Err(format!("`{name}` takes a value")),
            _ => values[switch as usize] = Some(value.to_owned()),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(list: &str) -> Result<Values, String> {
        let mut values = vec![None; Switch::ALL.len()];
        parse(list, &mut values).map(|()| values)
    }

    #[test]
    fn a_switch_overrides_its_profile() {
        let values = parsed("windows-rdna4, lanes=2").unwrap();
        assert_eq!(values[Switch::Lanes as usize].as_deref(), Some("2"));
        assert!(values[Switch::Batch as usize].is_some());
        assert!(values[Switch::Trace as usize].is_none());
    }

    #[test]
    fn mistakes_are_named() {
        for (list, complaint) in [
            ("arora", "none of plain, aurora"),
            ("lanes=many", "takes a number"),
            ("batch=1", "takes no value"),
            ("fault", "takes a value"),
        ] {
            assert!(parsed(list).unwrap_err().contains(complaint), "{list}");
        }
    }
}
