//! Atomics before each of whose operations another thread may run. Shuttle has its own, but they
//! cannot be laid over existing memory, as a signal's are.
#![allow(missing_docs, clippy::missing_safety_doc, reason = "as in std")]

use std::sync::atomic as real;
pub use std::sync::atomic::Ordering;
use std::time::Duration;

macro_rules! switching {
    ($(fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty;)*) => {$(
        pub fn $name(&self, $($arg: $type),*) -> $result {
            shuttle::thread::sleep(Duration::ZERO);
            self.0.$name($($arg),*)
        }
    )*};
}

macro_rules! atomics {
    ($($name:ident($value:ty) $($counting:ident)*;)*) => {$(
        #[derive(Default)]
        #[repr(transparent)]
        pub struct $name(real::$name);

        impl $name {
            pub const fn new(value: $value) -> Self {
                Self(real::$name::new(value))
            }

            pub unsafe fn from_ptr<'a>(value: *mut $value) -> &'a Self {
                // SAFETY: the type is a transparent wrapper, and the caller vouches for the rest.
                unsafe { &*value.cast() }
            }

            switching! {
                fn load(order: Ordering) -> $value;
                fn store(value: $value, order: Ordering) -> ();
                fn swap(value: $value, order: Ordering) -> $value;
                fn compare_exchange(old: $value, new: $value, won: Ordering, lost: Ordering) -> Result<$value, $value>;
                fn fetch_update(won: Ordering, lost: Ordering, f: impl FnMut($value) -> Option<$value>) -> Result<$value, $value>;
                $(fn $counting(value: $value, order: Ordering) -> $value;)*
            }
        }
    )*};
}

atomics! {
    AtomicBool(bool);
    AtomicU8(u8);
    AtomicU32(u32);
    AtomicU64(u64) fetch_add fetch_sub;
    AtomicUsize(usize) fetch_add fetch_sub fetch_max;
}
