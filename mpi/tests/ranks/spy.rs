//! Sees what MPI is given to send, through the standard's profiling interface.

use std::ffi::{c_int, c_void};
use std::sync::Mutex;

use polyqueue_mpi::mpi::ffi;

/// A send with this tag reaches MPI with a length that it refuses.
pub const SPOILT_TAG: i32 = 666;

pub struct Posted {
    pub address: usize,
    pub tag: i32,
}

static POSTED: Mutex<Vec<Posted>> = Mutex::new(Vec::new());

/// The sends since the last call.
pub fn posted() -> Vec<Posted> {
    std::mem::take(&mut POSTED.lock().unwrap())
}

pub fn posted_tags() -> Vec<i32> {
    posted().iter().map(|send| send.tag).collect()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Isend(
    from: *const c_void,
    len: c_int,
    element: ffi::MPI_Datatype,
    to: c_int,
    tag: c_int,
    among: ffi::MPI_Comm,
    request: *mut ffi::MPI_Request,
) -> c_int {
    let address = from.addr();
    POSTED.lock().unwrap().push(Posted { address, tag });
    let len = if tag == SPOILT_TAG { -1 } else { len };
    // SAFETY: the arguments are the caller's, but for a length that MPI checks.
    unsafe { ffi::PMPI_Isend(from, len, element, to, tag, among, request) }
}
