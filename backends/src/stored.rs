//! Copies of a launch's arguments, for backends whose buffers are plain addresses.

use std::ops::Range;

use smallvec::SmallVec;

use crate::{Arg, HostMemory, Place};

/// Arguments up to this number need no allocation.
pub(crate) const INLINE_ARGS: usize = 6;

impl Place<'_> {
    pub(crate) fn device_address(self) -> u64 {
        self.memory.handle + self.offset as u64
    }
}

impl Place<'_, HostMemory> {
    pub(crate) fn device_address(self) -> u64 {
        self.memory.device_address + self.offset as u64
    }
}

/// An [`Arg`] that borrows no memory object. `V` is how a value's bytes are held.
#[derive(Clone)]
pub(crate) enum StoredArg<V> {
    Value(V),
    Memory {
        address: u64,
        #[cfg_attr(not(feature = "host"), allow(dead_code))]
        len: usize,
    },
    Null,
    Local(usize),
}

pub(crate) struct StoredArgs {
    args: SmallVec<[StoredArg<Range<usize>>; INLINE_ARGS]>,
    values: SmallVec<[u8; 32]>,
}

impl StoredArgs {
    pub fn new(args: &[Arg<'_>]) -> Self {
        let mut values = SmallVec::new();
        let memory = |address, len| StoredArg::Memory { address, len };
        let store = |arg: &Arg<'_>| match *arg {
            Arg::Value(bytes) => {
                values.extend_from_slice(bytes);
                StoredArg::Value(values.len() - bytes.len()..values.len())
            }
            Arg::Buffer(place, len) => memory(place.device_address(), len),
            Arg::Signal(place, len) => memory(place.device_address(), len),
            Arg::Null => StoredArg::Null,
            Arg::Local(bytes) => StoredArg::Local(bytes),
        };
        let args = args.iter().map(store).collect();
        Self { args, values }
    }

    pub fn iter(&self) -> impl Iterator<Item = StoredArg<&[u8]>> {
        self.args.iter().map(|arg| match arg.clone() {
            StoredArg::Value(range) => StoredArg::Value(&self.values[range]),
            StoredArg::Memory { address, len } => StoredArg::Memory { address, len },
            StoredArg::Null => StoredArg::Null,
            StoredArg::Local(bytes) => StoredArg::Local(bytes),
        })
    }
}
