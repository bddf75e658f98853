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
    ($($variant:ident = $name:literal $takes:ident,)*) => {
        /// One fault or setting.
        #[allow(missing_docs, reason = "a test checks that docs/simulated-drivers.md has each")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Switch {
            $($variant,)*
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
    Batch = "batch" Nothing,
    OwnFlushOnly = "own-flush-only" Nothing,
    Lanes = "lanes" Number,
    BlockingAppend = "blocking-append" Nothing,
    MaxPending = "max-pending" Number,
    RefuseOverflow = "refuse-overflow" Nothing,
    BarrierMissesEvents = "barrier-misses-events" Nothing,
    UnboundedWaitHangs = "unbounded-wait-hangs" Nothing,
    WaitHoldsLock = "wait-holds-lock" Nothing,
    WithholdCallbacks = "withhold-callbacks" Nothing,
    MaxEvents = "max-events" Number,
    InvisibleCopies = "invisible-copies" Nothing,
    StaleHostMemory = "stale-host-memory" Nothing,
    NoCoherentMemory = "no-coherent-memory" Nothing,
    WatchCopy = "watch-copy" Nothing,
    FreeDrains = "free-drains" Nothing,
    PageableDrains = "pageable-drains" Nothing,
    CpuCopies = "cpu-copies" Nothing,
    KeepsPatterns = "keeps-patterns" Number,
    NoInOrderLists = "no-in-order-lists" Nothing,
    NoCopyOffload = "no-copy-offload" Nothing,
    LoadDrains = "load-drains" Nothing,
    WrapOffsets = "wrap-offsets" Nothing,
    TimestampBits = "timestamp-bits" Number,
    BackwardTimestamps = "backward-timestamps" Nothing,
    AbsentTimestamps = "absent-timestamps" Nothing,
    NoProfiling = "no-profiling" Nothing,
    Fault = "fault" Text,
    FaultAfter = "fault-after" Number,
    SilentLoss = "silent-loss" Nothing,
    LossNeedsAsking = "loss-needs-asking" Nothing,
    Stall = "stall" Text,
    StickyNotReady = "sticky-not-ready" Nothing,
    WholeRows = "whole-rows" Nothing,
    RacingBuild = "racing-build" Nothing,
    EarlyMarkers = "early-markers" Nothing,
    KernelGroups = "kernel-groups" Number,
    ReservedLocal = "reserved-local" Nothing,
    LazyBuffers = "lazy-buffers" Nothing,
    WrapFills = "wrap-fills" Nothing,
    SignedFills = "signed-fills" Nothing,
    AddressBits = "address-bits" Number,
    HeldPrintf = "held-printf" Nothing,
    Release = "release" Text,
    BinaryFormat = "binary-format" Number,
    FailedEventKills = "failed-event-kills" Nothing,
    FailCall = "fail-call" Text,
    KeepFailing = "keep-failing" Nothing,
    FailAgain = "fail-again" Nothing,
    FailOneIn = "fail-one-in" Number,
    HoldCall = "hold-call" Text,
    SlowLaunches = "slow-launches" Number,
    SlowUpdates = "slow-updates" Number,
    NoGraphs = "no-graphs" Nothing,
    Integrated = "integrated" Nothing,
    Devices = "devices" Number,
    NoIdentifiers = "no-identifiers" Nothing,
    Drivers = "drivers" Text,
    EmptyPlatform = "empty-platform" Nothing,
    PlatformName = "platform-name" Text,
    SlowInit = "slow-init" Nothing,
    SlowExit = "slow-exit" Nothing,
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
