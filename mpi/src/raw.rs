//! MPI's non-blocking calls, with errors returned. The `mpi` crate's own wrappers take only slices, and
//! drop error codes.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::task::Poll;

use mpi::traits::AsRaw;
use mpi::{Count, Rank, Tag, ffi};
use polyqueue::BoxError;

pub type Outcome<T = ()> = Result<T, BoxError>;

pub fn check(call: &str, code: c_int) -> Outcome {
    if code == ffi::MPI_SUCCESS as c_int {
        return Ok(());
    }
    let (mut text, mut len) = ([0 as c_char; ffi::MPI_MAX_ERROR_STRING as usize + 1], 0);
    // SAFETY: there is room for the longest text, and the last byte stays zero.
    let text: &CStr = unsafe {
        ffi::MPI_Error_string(code, text.as_mut_ptr(), &mut len);
        CStr::from_ptr(text.as_ptr())
    };
    Err(format!("{call}: {} (code {code})", text.to_string_lossy()).into())
}

/// Calls a function that fills in its last argument.
///
/// # Safety
/// `function` does so if it succeeds.
unsafe fn output<T>(call: &str, function: impl FnOnce(*mut T) -> c_int) -> Outcome<T> {
    let mut value = MaybeUninit::uninit();
    check(call, function(value.as_mut_ptr()))?;
    // SAFETY: as the caller says.
    Ok(unsafe { value.assume_init() })
}

/// One of MPI's handles, or an address that is for MPI to use.
#[derive(Clone, Copy)]
pub struct Handle<T>(pub T);

// SAFETY: the crate requires `MPI_THREAD_MULTIPLE`, under which any thread may use them.
unsafe impl<T: Copy> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T: Copy> Sync for Handle<T> {}

pub type Address = Handle<*mut c_void>;

/// The address of a polled command's buffer, on a backend whose memory has addresses.
pub fn address(&(base, offset): &(*mut c_void, usize)) -> Address {
    Handle(base.wrapping_byte_add(offset))
}

/// A communicator of our own, on which errors are returned. Its users hold a `drain::Pass`.
pub struct Channel(Handle<ffi::MPI_Comm>);

impl Channel {
    pub fn duplicate(of: &impl AsRaw<Raw = ffi::MPI_Comm>) -> Outcome<Self> {
        // SAFETY: the communicator is alive, and so is the copy that is filled in.
        unsafe {
            let copy = output("MPI_Comm_dup", |to| ffi::MPI_Comm_dup(of.as_raw(), to))?;
            let code = ffi::MPI_Comm_set_errhandler(copy, ffi::RSMPI_ERRORS_RETURN);
            check("MPI_Comm_set_errhandler", code).map(|()| Self(Handle(copy)))
        }
    }

    /// # Safety
    /// It is not used again.
    pub unsafe fn free(&mut self) {
        // SAFETY: the communicator is ours.
        unsafe { ffi::MPI_Comm_free(&mut self.0.0) };
    }

    /// # Safety
    /// The bytes may be read until the request has ended.
    pub unsafe fn send(&self, from: Address, bytes: Count, to: Rank, tag: Tag) -> Outcome<Request> {
        // SAFETY: as the caller says.
        Request::post("MPI_Isend", |request| unsafe {
            ffi::MPI_Isend(
                from.0,
                bytes,
                ffi::RSMPI_UINT8_T,
                to,
                tag,
                self.0.0,
                request,
            )
        })
    }

    /// Takes the next message from `from` with `tag`, if it is there.
    pub fn probe(&self, from: Rank, tag: Tag) -> Outcome<Option<Message>> {
        let (mut is_there, mut status) = (0, MaybeUninit::uninit());
        let status: *mut ffi::MPI_Status = status.as_mut_ptr();
        // SAFETY: each call fills in what it is given, and the status is read only after a match.
        unsafe {
            let mut handle = ffi::RSMPI_MESSAGE_NULL;
            let code = ffi::MPI_Improbe(from, tag, self.0.0, &mut is_there, &mut handle, status);
            check("MPI_Improbe", code)?;
            if is_there == 0 {
                return Ok(None);
            }
            let count = |to| ffi::MPI_Get_count(status, ffi::RSMPI_UINT8_T, to);
            let bytes: Count = output("MPI_Get_count", count)?;
            Ok(Some(Message { handle, bytes }))
        }
    }

    /// # Safety
    /// The bytes may be read on `root`, and written elsewhere, until the request has ended. Every rank
    /// gives the same length.
    pub unsafe fn broadcast(&self, data: Address, bytes: Count, root: Rank) -> Outcome<Request> {
        // SAFETY: as the caller says.
        Request::post("MPI_Ibcast", |request| unsafe {
            ffi::MPI_Ibcast(data.0, bytes, ffi::RSMPI_UINT8_T, root, self.0.0, request)
        })
    }

    /// # Safety
    /// Until the request has ended, `len` elements may be read at `from`, and as many others written at
    /// `to`. Every rank gives the same length and type.
    pub unsafe fn all_reduce(
        &self,
        [from, to]: [Address; 2],
        len: Count,
        element: ffi::MPI_Datatype,
        operation: ffi::MPI_Op,
    ) -> Outcome<Request> {
        // SAFETY: as the caller says.
        Request::post("MPI_Iallreduce", |request| unsafe {
            ffi::MPI_Iallreduce(from.0, to.0, len, element, operation, self.0.0, request)
        })
    }
}

/// A message that has been matched, and that no other receive can take.
pub struct Message {
    handle: ffi::MPI_Message,
    pub bytes: Count,
}

impl Message {
    /// # Safety
    /// All its bytes may be written at `to` until the request has ended.
    pub unsafe fn receive(mut self, to: Address) -> Outcome<Request> {
        // SAFETY: as the caller says.
        Request::post("MPI_Imrecv", |request| unsafe {
            ffi::MPI_Imrecv(
                to.0,
                self.bytes,
                ffi::RSMPI_UINT8_T,
                &mut self.handle,
                request,
            )
        })
    }
}

pub struct Request(Handle<ffi::MPI_Request>);

impl Request {
    fn post(call: &str, function: impl FnOnce(*mut ffi::MPI_Request) -> c_int) -> Outcome<Self> {
        // SAFETY: it is a constant.
        let mut handle = unsafe { ffi::RSMPI_REQUEST_NULL };
        check(call, function(&mut handle)).map(|()| Self(Handle(handle)))
    }

    pub fn test(&mut self) -> Poll<Outcome> {
        let mut has_ended: c_int = 0;
        // SAFETY: the request is ours, and once it has ended it is the null request.
        let code =
            unsafe { ffi::MPI_Test(&mut self.0.0, &mut has_ended, ffi::RSMPI_STATUS_IGNORE) };
        match check("MPI_Test", code) {
            Ok(()) if has_ended == 0 => Poll::Pending,
            outcome => Poll::Ready(outcome),
        }
    }
}
