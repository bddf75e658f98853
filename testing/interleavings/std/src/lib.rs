//! The standard library, with threads, atomics and channels that shuttle schedules.
//!
//! No timed wait ever times out, so a lost wake-up shows as a deadlock.

pub use std::*;

pub mod atomic;

/// As in `std`.
pub mod prelude {
    /// As in `std`.
    pub mod rust_2024 {
        pub use std::prelude::rust_2024::*;

        pub use crate::thread_local;
    }
}

/// As in `std`.
pub mod sync {
    pub use std::sync::*;

    pub use shuttle::sync::mpsc;

    pub use crate::atomic;
}

/// As in `std`.
pub mod thread {
    use std::cell::{Cell, RefCell};
    use std::sync::Arc;
    use std::time::Duration;

    use shuttle::sync::{Condvar, Mutex};
    pub use shuttle::thread::{AccessError, Builder, sleep, spawn, yield_now};
    pub use std::thread::{available_parallelism, scope};

    /// Unlike shuttle's own, it never wakes by chance, which could hide a lost wake-up.
    #[derive(Clone, Default)]
    pub struct Thread(Arc<(Mutex<bool>, Condvar)>);

    shuttle::thread_local! {
        static CURRENT: Thread = Thread::default();
    }

    /// As in `std`.
    pub fn current() -> Thread {
        CURRENT.with(Thread::clone)
    }

    /// Parks until unparked, whatever the limit.
    pub fn park_timeout(_limit: Duration) {
        let (token, given) = &*current().0;
        *given
            .wait_while(token.lock().unwrap(), |token| !*token)
            .unwrap() = false;
    }

    #[allow(missing_docs, reason = "as in std")]
    impl Thread {
        pub fn name(&self) -> Option<&str> {
            None
        }

        pub fn unpark(&self) {
            *self.0.0.lock().unwrap() = true;
            self.0.1.notify_one();
        }
    }

    /// Shuttle's key, with the shorthands that `std` has.
    pub struct LocalKey<T: 'static>(pub &'static shuttle::thread::LocalKey<T>);

    #[allow(missing_docs, reason = "as in std")]
    impl<T> LocalKey<T> {
        pub fn with<R>(&self, f: impl FnOnce(&T) -> R) -> R {
            self.0.with(f)
        }

        pub fn try_with<R>(&self, f: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
            self.0.try_with(f)
        }
    }

    #[allow(missing_docs, reason = "as in std")]
    impl<T: Copy> LocalKey<Cell<T>> {
        pub fn get(&self) -> T {
            self.with(Cell::get)
        }

        pub fn set(&self, value: T) {
            self.with(|cell| cell.set(value));
        }
    }

    #[allow(missing_docs, reason = "as in std")]
    impl<T> LocalKey<RefCell<T>> {
        pub fn replace(&self, value: T) -> T {
            self.with(|cell| cell.replace(value))
        }

        pub fn set(&self, value: T) {
            self.replace(value);
        }
    }
}

#[doc(hidden)]
pub use shuttle;

/// A value for each of shuttle's threads, which all run on one real thread.
#[macro_export]
macro_rules! thread_local {
    ($($(#[$doc:meta])* static $name:ident: $type:ty = $init:expr;)*) => {$(
        $(#[$doc])*
        static $name: $crate::thread::LocalKey<$type> = {
            $crate::shuttle::thread_local! { static KEY: $type = $init; }
            $crate::thread::LocalKey(&KEY)
        };
    )*};
}
