//! Keeps MPI alive for as long as a command may call it.
//!
//! `MPI_Finalize` first deletes the attributes of `MPI_COMM_SELF`, and the standard lets a library use
//! MPI from there. So the drain needs no call of the user's, and works whoever finalises.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mpi::ffi;
use polyqueue::{Error, ErrorKind, Event, Result};

use crate::raw::{self, Outcome};

static LEDGER: Mutex<Ledger> = Mutex::new(Ledger {
    is_watching: false,
    is_closed: false,
    next_id: 0,
    users: BTreeMap::new(),
});
static USER_LEFT: Condvar = Condvar::new();

struct Ledger {
    is_watching: bool,
    is_closed: bool,
    next_id: u64,
    users: BTreeMap<u64, User>,
}

#[derive(Clone)]
struct User {
    label: String,
    timeout: Option<Duration>,
    end: Option<Event>,
}

fn ledger() -> MutexGuard<'static, Ledger> {
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn finalised() -> Error {
    Error::new(ErrorKind::Unsupported, "MPI has been finalised")
}

/// MPI is not finalised while this lives.
pub struct Pass {
    pub id: u64,
}

impl Pass {
    pub fn new(label: &str, timeout: Option<Duration>) -> Result<Self> {
        let (label, mut ledger) = (label.to_owned(), ledger());
        if ledger.is_closed {
            return Err(finalised());
        }
        let (id, end) = (ledger.next_id, None);
        ledger.next_id += 1;
        ledger.users.insert(
            id,
            User {
                label,
                timeout,
                end,
            },
        );
        Ok(Self { id })
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        let mut ledger = ledger();
        let _user: Option<User> = ledger.users.remove(&self.id);
        if ledger.is_closed {
            USER_LEFT.notify_all();
        }
    }
}

/// Tells which command has pass `id`, so that the drain can follow its chain.
pub fn note_end(id: u64, end: Event) {
    if let Some(user) = ledger().users.get_mut(&id) {
        user.end = Some(end);
    }
}

pub fn watch_for_finalize() -> Outcome {
    let mut ledger = ledger();
    if !ledger.is_watching {
        let (mut key, nothing) = (0, std::ptr::null_mut());
        // SAFETY: the callbacks live for ever, and take no state.
        unsafe {
            let code =
                ffi::MPI_Comm_create_keyval(Some(never_copy), Some(finalize), &mut key, nothing);
            raw::check("MPI_Comm_create_keyval", code)?;
            let code = ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, nothing);
            raw::check("MPI_Comm_set_attr", code)?;
        }
        ledger.is_watching = true;
    }
    Ok(())
}

unsafe extern "C" fn never_copy(
    _: ffi::MPI_Comm,
    _key: c_int,
    _state: *mut c_void,
    _from: *mut c_void,
    _to: *mut c_void,
    is_copied: *mut c_int,
) -> c_int {
    // SAFETY: MPI gives a place for the answer.
    unsafe { is_copied.write(0) };
    ffi::MPI_SUCCESS as c_int
}

extern "C" fn finalize(_: ffi::MPI_Comm, _key: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    if let Err(stall) = drain() {
        // There is no caller to tell, and going on would hang every other rank.
        eprintln!("polyqueue-mpi cannot finalise MPI, and aborts the job: {stall}");
        // SAFETY: MPI is still alive.
        unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, 1) };
    }
    ffi::MPI_SUCCESS as c_int
}

fn drain() -> Outcome {
    ledger().is_closed = true;
    let oldest = || (ledger().users.first_key_value()).map(|(id, user)| (*id, user.clone()));
    while let Some((id, user)) = oldest() {
        if let Some(Err(error)) = user.end.map(|end| end.wait())
            && matches!(error.kind(), ErrorKind::Timeout | ErrorKind::Deadlock)
        {
            return Err(error.into());
        }
        // A cancelled command's event fails at once, though MPI may still have its request.
        let limit: Duration = user.timeout.unwrap_or(Duration::MAX);
        let waited =
            USER_LEFT.wait_timeout_while(ledger(), limit, |now| now.users.contains_key(&id));
        if waited.unwrap_or_else(PoisonError::into_inner).1.timed_out() {
            let label = user.label;
            return Err(format!("timed out after {limit:?}: the {label} has not ended").into());
        }
    }
    Ok(())
}
