//! Calls a function of the user's when an event has its outcome.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::{Wake, Waker};

use super::{wait, watch};
use crate::error::Result;
use crate::sync::Completion;
use crate::sys::{Mutex, process, unique_id, workers};

type Function = Box<dyn FnOnce(Result<()>) + Send>;

/// The callbacks that have not returned, by id.
static OWED: Mutex<BTreeMap<u64, Arc<Callback>>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// The id of the callback that this thread is running, or 0.
    static CURRENT: Cell<u64> = const { Cell::new(0) };
}

pub struct Callback {
    id: u64,
    pub completions: Vec<Completion>,
    function: Mutex<Option<Function>>,
}

pub fn add(completions: &[Completion], function: Function) {
    if process::is_forked() {
        return std::mem::forget(function);
    }
    let callback = Arc::new(Callback {
        id: unique_id(),
        completions: completions.to_vec(),
        function: Mutex::new(Some(function)),
    });
    OWED.lock().insert(callback.id, callback.clone());
    watch::start(completions, &Waker::from(callback));
}

/// All that have not returned, but for the one that this thread is running.
pub fn owed() -> Vec<Arc<Callback>> {
    let is_other = |callback: &&Arc<Callback>| callback.id != CURRENT.get();
    OWED.lock().values().filter(is_other).cloned().collect()
}

impl Callback {
    pub fn is_owed(&self) -> bool {
        OWED.lock().contains_key(&self.id)
    }
}

impl Wake for Callback {
    fn wake(self: Arc<Self>) {
        let Some(function) = self.function.lock().take() else {
            return;
        };
        workers::spawn(move || {
            CURRENT.set(self.id);
            _ = workers::catch_panic(|| function(wait::until_stalled(&self.completions)));
            CURRENT.set(0);
            OWED.lock().remove(&self.id);
        });
    }
}
